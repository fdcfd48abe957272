"""The spine parser of Carreras, Collins and Koo (2008)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastparse.arcs import (
    ARCS,
    Attributes,
    Graph,
    Scorer,
    groups,
    verify_pruner,
    verify_scorer,
)
from fastparse.arcs.features import node_attributes
from fastparse.arcs.parts import pruner_defaults
from fastparse.arcs.scorer import hashers_of
from fastparse.constituency.parser import (
    ConstituencyModel,
    ConstituencyParser,
    ConstituencySettings,
    bracket_treebank,
)
from fastparse.constituency.parses import Parses, categories_of, verify_categories
from fastparse.constituency.spine.derivations import phrases_of, read_grammar, verify_grammar
from fastparse.constituency.spine.features import atoms_of, blank_scorers
from fastparse.constituency.spine.pruner_training import (
    prune_held_out,
    take_inventory,
    train_label_pruner,
)
from fastparse.constituency.spine.pruning import (
    MOST_HEADS,
    LabelPruner,
    node_tags,
    offers_of,
    prune,
    verify_label_pruner,
)
from fastparse.constituency.spine.search import forests
from fastparse.constituency.spine.training import DerivationSet, train_scorer
from fastparse.core.errors import InputError
from fastparse.core.modelfile import require
from fastparse.core.settings import setting
from fastparse.core.strings import ranges
from fastparse.kernels.arcs.keys import Hasher
from fastparse.kernels.constituency.spine.grammar import HEAD_WORD, SPINE, TAG, SpineGrammar
from fastparse.kernels.constituency.spine.items import KINDS
from fastparse.kernels.constituency.spine.pruning import Offers
from fastparse.kernels.core.arrays import Array, Matrix
from fastparse.kernels.learning.states import Words
from fastparse.words.tagged import TaggedCorpus

_ATTEMPTS = 4
_WIDER, _NARROWER = 1.5, 0.6  # the next margin, after a forest that is empty or too large
RUNNER_UP_HANDICAP = 2.0  # nats by which a spine must favour the tagger's second choice


@dataclass(frozen=True)
class SpineSettings(ConstituencySettings):
    epochs: int = setting(6, "passes of the perceptron", range(1, 101))
    pruning: int = setting(
        7, "nats by which an adjunction or spine may trail the best", range(1, 41)
    )


@dataclass(frozen=True)
class SpineModel(ConstituencyModel[SpineSettings]):
    """The symbols of its categories are the tags, then the grammar's phrases."""

    Settings = SpineSettings
    search_settings = ("pruning", "max_length")
    added_parts = pruner_defaults("pruner.heads")

    attributes: Attributes
    grammar: SpineGrammar
    atoms: Matrix
    pruner: LabelPruner
    scorer: Scorer

    @classmethod
    def train(
        cls, data: TaggedCorpus, settings: SpineSettings, random: np.random.Generator
    ) -> Self:
        treebank = bracket_treebank(data, settings)
        if not (usable := np.diff(treebank.sentences) <= settings.max_length).any():
            raise InputError(f"the treebank has no sentence of at most {settings.max_length} words")
        grammar, phrases, derivations = read_grammar(treebank.trees())
        symbols = [*(tag[1] for tag in treebank.tags), *phrases]
        categories = categories_of(treebank, symbols, np.arange(len(symbols)) < len(treebank.tags))
        attributes = node_attributes(data.corpus)
        gold_set = DerivationSet(data, attributes, treebank.head, usable, True, random, derivations)
        inventory = take_inventory(grammar, derivations, treebank.tag, len(treebank.tags))
        components, blank = blank_scorers(data, attributes, grammar)
        pruner = train_label_pruner(gold_set, inventory, components)
        pruned = [*prune_held_out(gold_set, grammar, inventory, components, settings.pruning)]
        scorer = train_scorer(gold_set, grammar, pruned, blank, settings.epochs)
        return cls(settings, categories, attributes, grammar, atoms_of(grammar), pruner, scorer)

    @cached_property
    def _hashers(self) -> list[Hasher]:
        return hashers_of(self.scorer, self.atoms)

    @cached_property
    def _offers(self) -> Offers:
        return offers_of(self.grammar, self.pruner.inventory)

    def _parses(self, graph: Graph, tags: Matrix, derivations: Array, totals: Array) -> Parses:
        """From `derivations[rank, node]` and `totals[rank, sentence]`, by the graph's numbers."""
        ranks, sentences = (totals > -np.inf).nonzero()
        lengths = graph.lengths[sentences]
        nodes, offsets = ranges(graph.nodes.roots[sentences] + 1, lengths)
        words, pairs = derivations[ranks.repeat(lengths), nodes], tags[nodes]
        words[:, HEAD_WORD] = graph.nodes.positions[words[:, HEAD_WORD]] - 1
        priors = self.pruner.inventory.spines[pairs, words[:, SPINE, None]]
        own = np.where(priors[:, 1] > priors[:, 0] + RUNNER_UP_HANDICAP, pairs[:, 1], pairs[:, 0])
        rows, sizes = phrases_of(self.grammar, words, offsets)
        is_tag = rows[:, 2] == TAG
        rows[:, 2] += len(self.categories.punctuation) - 1
        rows[is_tag, 2] = own
        return Parses(sentences, totals[ranks, sentences], sizes, rows)

    def _search(
        self, words: Words, group: Array, k: int, margin: float, tries: int
    ) -> Iterator[Parses]:
        """Of some sentences, longest first. Those that get no derivation are pruned differently."""
        firsts = words.sentences[group]
        graph = Graph(self.attributes, words, firsts, words.sentences[group + 1] - firsts)
        tags, too_large = node_tags(graph, words), np.zeros(len(group), np.bool_)
        derivations = np.empty((k, len(tags), 4), np.int32)
        totals = np.full((k, len(group)), -np.inf)
        lattice = prune(self.grammar, self.pruner, self._offers, graph, tags, margin)
        for candidates in forests(self.grammar, graph, lattice, too_large):
            scores = candidates.parts.scores(self._hashers, self.scorer) + candidates.priors()
            chosen, totals[:, candidates.sentences] = candidates.best(scores, k)
            candidates.read(chosen, derivations)
        parses = self._parses(graph, tags, derivations, totals)
        yield parses._replace(sentences=group[parses.sentences])
        if tries > 1 and (failed := totals[0] == -np.inf).any():
            for again, factor in (too_large, _NARROWER), (failed & ~too_large, _WIDER):
                if again.any():
                    yield from self._search(words, group[again], k, margin * factor, tries - 1)

    def search(self, words: Words, k: int, scored: bool = False) -> Parses:
        lengths, parts = np.diff(words.sentences), list[Parses]()
        for group in groups(lengths, self.searchable(lengths), ARCS):
            parts += self._search(words, group, k, self.settings.pruning, _ATTEMPTS)
        return Parses.join(parts)

    def verify(self, tags: int) -> None:
        symbols = self.categories.of_symbol
        verify_categories(self.categories, tags, len(symbols))
        require(np.array_equal(symbols[:tags], np.arange(tags)), "the tags")
        require(not np.isin(symbols[tags:], np.arange(tags)).any(), "the labels")
        verify_grammar(self.grammar, len(symbols) - tags)
        require(np.array_equal(self.atoms, atoms_of(self.grammar)), "the labels")
        verify_pruner(self.attributes, self.pruner.heads, tags, MOST_HEADS)
        verify_label_pruner(self.pruner, self.grammar, tags)
        verify_scorer(self.scorer, {KINDS})


class SpineParser(ConstituencyParser[SpineModel]):
    """Carreras, Collins and Koo's parser, which joins the chains of phrases that words head."""

    kind = "spine"
    Model = SpineModel
