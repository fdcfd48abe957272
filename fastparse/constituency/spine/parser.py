"""The spine parser and its settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastparse.constituency.parser import ConstituencyParser, ConstituencySettings
from fastparse.constituency.parses import Parses, categories_of
from fastparse.constituency.spine.decoding import decode
from fastparse.constituency.spine.derivations import read_grammar
from fastparse.constituency.spine.features import atoms_of, blank_scorers
from fastparse.constituency.spine.lessons import Syllabus
from fastparse.constituency.spine.model import SpineModel, verify_model
from fastparse.constituency.spine.pruner_training import (
    prune_held_out,
    take_inventory,
    train_label_pruner,
)
from fastparse.constituency.spine.training import train_scorer
from fastparse.dependency.graph.features import node_attributes
from fastparse.dependency.graph.training import Course
from fastparse.errors import InputError
from fastparse.kernels.arrays import Ints, Records
from fastparse.kernels.learning.states import Words
from fastparse.settings import setting
from fastparse.training import TaggedCorpus


@dataclass(frozen=True)
class SpineSettings(ConstituencySettings):
    epochs: int = setting(6, "passes of the perceptron", range(1, 101))
    pruning: int = setting(7, "in nats below a word's best adjunction or spine", range(1, 41))


class SpineParser(ConstituencyParser[SpineModel]):
    """A tree is a spine for each word, and a projective tree of adjunctions between spines."""

    kind = "spine"
    Settings = SpineSettings
    Model = SpineModel
    search_settings = ("pruning", "max_length")

    @staticmethod
    def _train(data: TaggedCorpus, random: np.random.Generator, settings: Any) -> SpineModel:
        treebank = SpineParser._treebank(data, settings)
        if not (usable := np.diff(treebank.sentences) <= settings.max_length).any():
            raise InputError(f"the treebank has no sentence of at most {settings.max_length} words")
        grammar, phrases, derivations = read_grammar(treebank.trees())
        symbols = [*(tag[1] for tag in treebank.tags), *phrases]
        categories = categories_of(treebank, symbols, np.arange(len(symbols)) < len(treebank.tags))
        attributes = node_attributes(data.corpus)
        course = Course(data, attributes, treebank.head, usable, True, random)
        syllabus = Syllabus(course, derivations)
        inventory = take_inventory(grammar, derivations, treebank.tag, len(treebank.tags))
        components, blank = blank_scorers(data, attributes, grammar)
        pruner = train_label_pruner(syllabus, inventory, components)
        pruned = [*prune_held_out(syllabus, grammar, inventory, components, settings.pruning)]
        scorer = train_scorer(syllabus, grammar, pruned, blank, settings.epochs)
        return SpineModel(categories, attributes, grammar, atoms_of(grammar), pruner, scorer)

    def _verify(self) -> None:
        verify_model(self.model, len(self.tagger.xpos.spans))

    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        settings, words = self.settings, Words(records, tags, rivals, sentences)
        return decode(self.model, words, settings.pruning, settings.max_length, k)
