"""The candidates of the log-linear grammar: pruned forests, with features on their edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastparse.constituency.chains import UnaryChains
from fastparse.constituency.crf.features import label_records, tag_traits, text_of
from fastparse.constituency.crf.pruning import Purpose, RulePruner
from fastparse.constituency.forests import Anchored
from fastparse.constituency.generative.pcfg import PCFGModel, PCFGSettings
from fastparse.constituency.transforms import original
from fastparse.core.settings import setting
from fastparse.core.strings import ranges, unpack
from fastparse.kernels.constituency.anchored import END
from fastparse.kernels.constituency.crf.anchor_features import Extractor, PaddedText, extract
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.learning.linear import Features
from fastparse.kernels.learning.states import Words
from fastparse.learning.forests import forest_best, forest_marginals
from fastparse.learning.linear import ALL_ONES

_WIDER = 5  # nats, for a sentence that has failed once


@dataclass(frozen=True)
class CRFSettings(PCFGSettings):
    vertical: int = setting(1, "the vertical Markov order; 2 adds the parent's label", range(1, 5))
    pruning: int = setting(
        9, "rules whose posterior is below exp(-pruning) are dropped", range(1, 100)
    )
    passes: int = setting(3, "passes over the treebank; with 0 the model is its PCFG", range(1000))
    margin: int = setting(0, "in training, half-nats that each error adds to a tree", range(10))


@dataclass
class RuleForest:
    """The trees of a few sentences. Scores that are given add to the PCFG's log probabilities."""

    packed: Anchored
    text: PaddedText
    origins: Array  # of the sentences in the text
    extractor: Extractor

    def features(self) -> Features:
        parts, most = len(self.packed.scores), int(np.diff(self.extractor.kinds).max())
        out = Features(np.empty(parts + 1, np.int64), np.empty(parts * most, np.uint32), ALL_ONES)
        bounds = self.packed.bounds()
        extract(self.extractor, self.text, self.origins, bounds, self.packed.anchors, out)
        return out

    def __len__(self) -> int:
        return len(self.origins)

    def best(self, scores: Array, k: int) -> tuple[Array, Array]:
        steps = 4 * int(self.packed.anchors[:, END].max())
        return forest_best(self.packed.forest, scores + self.packed.scores, k, steps)

    def expect(self, scores: Array) -> tuple[Array, Array]:
        return forest_marginals(self.packed.forest, scores + self.packed.scores)


class ForestGenerator:
    def __init__(self, pcfg: PCFGModel, chains: UnaryChains) -> None:
        self.pcfg, self.pruner = pcfg, RulePruner(pcfg.productions, chains, pcfg.guide)
        symbols = unpack(pcfg.productions.symbols)
        self.labels = label_records(self.pruner, symbols)
        self.constituents = np.array([original(symbol) is not None for symbol in symbols])
        self._traits = tag_traits(unpack(pcfg.categories.names)[: len(pcfg.categories.punctuation)])

    def candidates(
        self,
        words: Words,
        sentences: Array,
        extractor: Extractor,
        settings: CRFSettings,
        purpose: Purpose,
    ) -> Iterator[RuleForest]:
        """For those of the `sentences` that are short enough and have a tree."""
        pcfg, lengths = self.pcfg, np.diff(words.sentences)
        usable = sentences[(lengths[sentences] > 0) & (lengths[sentences] <= settings.max_length)]
        parsed = np.zeros(len(lengths), np.bool_)
        for group, chosen, again in pcfg.attempts(words, usable, settings.tags, parsed):
            places, offsets = ranges(words.sentences[group], lengths[group])
            records, runners_up = words.records[places], words.runners_up[places]
            text, origins = text_of(self._traits, offsets, records, chosen.tags, runners_up)
            leaves, pruning = pcfg.leaves(chosen), settings.pruning + _WIDER * again
            for packed in self.pruner.forests(offsets, leaves, pruning, purpose):
                parsed[own := group[packed.sentences]] = True
                starts = origins[packed.sentences]
                yield RuleForest(packed._replace(sentences=own), text, starts, extractor)
