"""The candidates of the log-linear grammar: pruned forests, with features on their edges."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastparse.constituency.crf.features import label_records, tag_traits, text_of
from fastparse.constituency.crf.pruning import Pruner, UnaryChains
from fastparse.constituency.forests import Anchored
from fastparse.constituency.generative.pcfg import PCFGModel
from fastparse.constituency.parser import groups_of
from fastparse.constituency.transforms import original
from fastparse.kernels.arrays import Array
from fastparse.kernels.constituency.anchored import END
from fastparse.kernels.constituency.crf.anchor_features import Extractor, Text, extract
from fastparse.kernels.learning.linear import Features, score_parts
from fastparse.kernels.learning.states import Words
from fastparse.learning.forests import forest_best, forest_marginals
from fastparse.learning.linear import ALL_ONES
from fastparse.strings import ranges, unpack

_WIDER = 5  # nats, for a sentence that has failed once


@dataclass
class Candidates:
    """The trees of a few sentences. Scores that are given add to the PCFG's log probabilities."""

    packed: Anchored
    text: Text
    origins: Array  # of the sentences in the text
    extractor: Extractor

    def features(self) -> Features:
        parts, most = len(self.packed.scores), int(np.diff(self.extractor.kinds).max())
        out = Features(np.empty(parts + 1, np.int64), np.empty(parts * most, np.uint32), ALL_ONES)
        bounds = self.packed.bounds()
        extract(self.extractor, self.text, self.origins, bounds, self.packed.anchors, out)
        return out

    def scores(self, weights: Array) -> Array:
        scores = np.empty_like(self.packed.scores)
        score_parts(self.features(), weights.reshape(-1, 1), scores)
        return scores

    def owners(self) -> Array:
        return self.packed.owners()

    def best(self, scores: Array, k: int) -> tuple[Array, Array]:
        steps = 4 * int(self.packed.anchors[:, END].max())
        return forest_best(self.packed.forest, scores + self.packed.scores, k, steps)

    def expect(self, scores: Array) -> tuple[Array, Array]:
        return forest_marginals(self.packed.forest, scores + self.packed.scores)


class Generator:
    def __init__(self, pcfg: PCFGModel, chains: UnaryChains) -> None:
        self.pcfg, self.pruner = pcfg, Pruner(pcfg.productions, chains)
        symbols = unpack(pcfg.productions.symbols)
        self.labels = label_records(self.pruner, symbols)
        self.constituents = np.array([original(symbol) is not None for symbol in symbols])
        self._traits = tag_traits(unpack(pcfg.categories.names)[: len(pcfg.categories.punctuation)])

    def candidates(
        self, words: Words, sentences: Array, extractor: Extractor, settings: Any
    ) -> Iterator[Candidates]:
        """For those of the `sentences` that are short enough and have a tree."""
        (categories, terminals, productions), lengths = self.pcfg, np.diff(words.sentences)
        known, emissions = terminals.number(words.records), productions.emissions
        usable = (lengths[sentences] > 0) & (lengths[sentences] <= settings.max_length)
        for pending in groups_of(sentences[usable], lengths):
            for again in (False, True):
                places, offsets = ranges(words.sentences[pending], lengths[pending])
                tags, rivals = words.tags[places], words.rivals[places]
                text, origins = text_of(self._traits, offsets, words.records[places], tags, rivals)
                choice = "all" if again else settings.tags
                allowed = terminals.allowed(known[places], tags, rivals, choice)
                leaves = emissions[known[places]]
                leaves *= allowed[:, categories.of_symbol[: emissions.shape[1]]]
                failed = np.ones(len(pending), np.bool_)
                for packed in self.pruner.forests(
                    offsets, leaves, settings.pruning + _WIDER * again
                ):
                    failed[own := packed.sentences] = False
                    packed = packed._replace(sentences=pending[own])
                    yield Candidates(packed, text, origins[own], extractor)
                if not len(pending := pending[failed]):
                    break
