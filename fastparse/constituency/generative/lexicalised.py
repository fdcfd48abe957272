"""What the lexicalised parsers share. Each adds only a transform of trees and a list of factors."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from fastparse.constituency.coarse import verify_coarse
from fastparse.constituency.generative.counts import Factor, verify_counts
from fastparse.constituency.generative.lexicalised_training import Model, train_model
from fastparse.constituency.generative.model import GenerativeModel, GenerativeSettings, Sentences
from fastparse.constituency.generative.search import TwoPasses
from fastparse.constituency.language_model import LanguageModel
from fastparse.constituency.parser import ConstituencyParser, bracket_treebank, groups_of
from fastparse.constituency.parses import Parses, categories_of, verify_categories
from fastparse.constituency.symbols import (
    MAX_SYMBOLS,
    Derivations,
    choose_symbols,
    flatten,
    number_symbols,
    symbol_table,
)
from fastparse.constituency.terminals import learn_terminals, verify_terminals
from fastparse.constituency.transforms import MARK, TAG
from fastparse.core.errors import InputError
from fastparse.core.modelfile import require, within
from fastparse.core.settings import setting
from fastparse.core.strings import as_lines, pack, ranges, unpack
from fastparse.kernels.constituency.generative import events
from fastparse.kernels.constituency.generative.beam import Thresholds
from fastparse.kernels.constituency.generative.counts import estimate_all
from fastparse.kernels.core.arrays import Array, Strings
from fastparse.trees.heads import HeadRules
from fastparse.trees.penn import TOP
from fastparse.trees.tree import Tree, batch_of, trees_of
from fastparse.words.tagged import TaggedCorpus

MERGES = f"{MARK}merges"  # see `Categories.merges`
_RAREST_PARENT = 3000  # a label remembers a parent that it has once in so many words
_TRUST = 0.3, 0.7  # a conditional model's scores are sharper than a generative one's probabilities
# The nats added to `pruning` and `beam`, and the factor on `trust`, until a sentence has a tree.
# The steps are small because the widest search of a long sentence takes seconds.
_FIRST_TRIES = (0.0, 0.0, 1.0), (1.5, 2.0, 1.0), (3.0, 4.0, 1.0)
_SECOND_TRIES = (4.0, 5.0, 1.0), (7.0, 5.0, 0.0), (0.0, 100.0, 0.0)


def pruning_setting(default: int) -> int:
    return setting(
        default, "phrases whose coarse posterior is below exp(-pruning) are dropped", range(1, 100)
    )


def beam_setting(default: int) -> int:
    return setting(default, "nats by which an item may trail the best of its span", range(1, 1000))


@dataclass(frozen=True)
class LexicalisedSettings(GenerativeSettings):
    pruning: int = pruning_setting(8)
    beam: int = beam_setting(9)


S = TypeVar("S", bound=LexicalisedSettings)


@dataclass(frozen=True)
class LexicalisedModel(GenerativeModel[S]):
    search_settings = (*GenerativeModel.search_settings, "pruning", "beam")
    added_parts: ClassVar[dict[str, Any]] = {"trust": 0.0}

    labels: Strings  # of the symbols
    head_rules: Strings  # their lines
    chart: Model
    trust: float  # see `Thresholds`

    @staticmethod
    @abstractmethod
    def transform(tree: Tree, rules: HeadRules, settings: S) -> Tree:
        """From a tree with function tags and heads to one with this model's labels, in place."""

    @staticmethod
    @abstractmethod
    def factors(settings: S) -> list[Factor]: ...

    @classmethod
    def train(cls, data: TaggedCorpus, settings: S, random: np.random.Generator) -> Self:
        treebank = bracket_treebank(data, settings)
        rules, trees = treebank.head_rules, treebank.trees(function_tags=True)
        found, nodes = flatten(cls.transform(tree, rules, settings) for tree in trees)
        least = len(treebank.form) // _RAREST_PARENT
        labels = choose_symbols(found, np.bincount(nodes[:, 0]), least)
        if len(labels) > MAX_SYMBOLS:
            raise InputError(f"the treebank gives more than {MAX_SYMBOLS:,} tags and labels")
        nodes[:, 0] = number_symbols(labels, found)[nodes[:, 0]]
        is_tag = np.array([TAG in label for label in labels])
        categories = categories_of(treebank, labels, is_tag, (MERGES in label for label in labels))

        terminals, words = learn_terminals(data.corpus, settings.rare)
        derivations = Derivations(np.diff(treebank.sentences), nodes, words)
        emissions = terminals.emissions_of(words, derivations.tags, categories.of_symbol[is_tag])
        symbols = symbol_table(labels, rules)
        chart = train_model(cls.factors(settings), symbols, derivations, emissions, random)
        text = pack(rules.text.split("\n"))
        return cls(
            settings, categories, terminals, pack(labels), text, chart, _TRUST[chart.generative]
        )

    @cached_property
    def rules(self) -> HeadRules:
        return HeadRules(as_lines(self.head_rules))

    @cached_property
    def passes(self) -> TwoPasses:
        return TwoPasses(self.chart)

    def run(self, sentences: Sentences, k: int, again: bool, sums: bool) -> tuple[Parses, Array]:
        emissions, settings = self.chart.counts.emissions, self.settings
        tag_of = self.categories.of_symbol[: emissions.shape[1]]
        leaves = emissions[sentences.words] * sentences.allowed[:, tag_of]
        tags = (leaves * (tag_of == sentences.tags[:, None])).argmax(1).astype(np.int32)
        leaves /= np.maximum(leaves.max(1, keepdims=True), 1e-30)
        leaves, starts, lengths = np.ascontiguousarray(leaves), sentences.starts, sentences.lengths
        totals, left, parts = np.full(len(lengths), -np.inf), np.arange(len(lengths)), []
        last = None if self.trust else -1  # the fallbacks of older files stay as they were
        for pruning, beam, trust in _SECOND_TRIES[:last] if again else _FIRST_TRIES:
            trust *= self.trust * (not sums)  # a sum needs the unlikely trees too
            search = Thresholds(-settings.pruning - pruning, settings.beam + beam, trust, sums)
            chosen = sentences._replace(starts=starts[left], lengths=lengths[left])
            found, totals[left] = self.passes.run(chosen, tags, leaves, search, k)
            parts.append(found._replace(sentences=left[found.sentences]))
            if not len(left := left[totals[left] == -np.inf]):
                break
        return Parses.join(parts), totals

    def derive(self, sentences: Sentences, k: int, again: bool) -> Parses:
        return self.run(sentences, k, again, sums=False)[0]

    def verify(self, tags: int) -> None:
        categories, terminals, chart = self.categories, self.terminals, self.chart
        symbols, counts, cases = chart.symbols, chart.counts, chart.cases
        subcats, frames, coarse = chart.subcats, chart.frames, chart.coarse
        size, (words, lexical) = len(self.labels.spans), counts.emissions.shape
        verify_terminals(terminals, tags)
        verify_categories(categories, tags, size)
        verify_counts(counts)
        verify_coarse(coarse, size, lexical)
        require(0 <= self.trust <= 1, "the pruning")
        require(words == len(terminals.keys), "the vocabulary")
        require(0 < lexical < size, "the tags")
        require(within(categories.of_symbol[:lexical], len(categories.punctuation)), "the tags")
        require(symbols.shape == (size, events.SYMBOL_COLUMNS) and size <= MAX_SYMBOLS, "a symbol")
        tops = np.flatnonzero(symbols[:, events.KIND] == events.TOP_NODE).tolist()
        require(tops == [size - 1] and within(symbols[:, events.KIND], 3), "a symbol")
        require(len(cases) == 2 * events.CASES and cases.size and cases[:, -1].max() < 0, "a case")
        require(within(cases + 1, len(counts.factors) + 1), "a case")
        require(len(subcats) == 2 and within(subcats, len(frames)) and frames[-1:] < 0, "a frame")
        require(within(symbols[:, events.CATEGORY], min(subcats.shape[1:])), "a frame")


class LexicalisedParser(ConstituencyParser[LexicalisedModel[Any]]):
    def _events(self, tree: Tree) -> Array | None:
        """Those of a tree's one derivation; None if the grammar lacks one of its labels."""
        batch, model, chart = batch_of([tree]), self.model, self.model.chart
        tree = next(trees_of(batch, heads=model.rules.apply(batch)[0]))
        tree.label, words = TOP, model.terminals.encode(self.pipeline, [tree.words()])[1]
        found, nodes = flatten([model.transform(tree, model.rules, model.settings)])
        nodes[:, 0] = number_symbols(unpack(model.labels), found)[nodes[:, 0]]
        if not len(words) or nodes[:, 0].min() < 0:
            return None
        derivation = Derivations(np.array([len(words)], np.int32), nodes, words)
        return derivation.events(chart.symbols, chart.cases[:, 0] >= 0)

    def score(self, tree: Tree, normalised: bool = False) -> float:
        """Return the log score of a tree with its words, or -inf if it has an unknown label.

        With `normalised`, the ratios of Charniak's model are left out, as for a language model.
        """
        if (rows := self._events(tree)) is None:
            return -np.inf
        chart, total = self.model.chart, 0.0
        for factor in range(len(chart.counts.factors)):
            own = rows[(chart.cases == factor).any(1)[rows[:, events.CASE]]]
            estimate_all(chart.counts, factor, own, not normalised, scores := np.empty(len(own)))
            total += scores.sum()
        return float(total)


class MarkovParser(LexicalisedParser, LanguageModel):
    """A lexicalised model that generates its words."""

    def log_probabilities(self, sentences: Iterable[Sequence[str]]) -> Array:
        """Return a lower bound on the natural log of each sentence's probability.

        The sum covers only the trees that pruning leaves. A word may take any tag.
        """
        offsets, words = self.model.terminals.encode(self.pipeline, sentences)
        lengths, tags = np.diff(offsets), len(self.pipeline.tagger.xpos.spans)
        totals = np.full(len(lengths), -np.inf)
        for again in (False, True):
            for group in groups_of(self.model.searchable(lengths * (totals == -np.inf)), lengths):
                places, starts = ranges(offsets[group], lengths[group])
                own, allowed = words[places], np.ones((len(places), tags), np.bool_)
                chosen = Sentences(starts[:-1], lengths[group], own, 0 * own, allowed)
                totals[group] = self.model.run(chosen, 1, again, sums=True)[1]
        return totals
