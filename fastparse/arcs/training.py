"""Batches of gold trees as graphs of candidate arcs, and training the pruner on them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastparse.arcs.features import quantised
from fastparse.arcs.parts import ARCS, Graph, Pruner
from fastparse.arcs.scorer import Scorer
from fastparse.arcs.search import TreeSearch, groups
from fastparse.formats.treebank import Treebank
from fastparse.kernels.arcs.candidates import ALIKE, CONTEXTS, PAIRS, count_contexts
from fastparse.kernels.arcs.nodes import Attributes
from fastparse.kernels.core.arrays import Array, Ints, Keys
from fastparse.kernels.learning.linear import Features
from fastparse.learning.epochs import sized_steps, training_order
from fastparse.learning.linear import Choices, Likelihood, fit_online
from fastparse.learning.naive_bayes import NaiveBayes
from fastparse.learning.trainer import default_passes
from fastparse.words.tagged import TaggedCorpus

PRUNER_PASSES, PRUNER_BUDGET = 3, 2e6
PRUNER = Likelihood(rate=0.2)
PRUNING_MARGIN = 4.7  # nats below a word's best head
RAREST = 1 / 400  # share of right arcs, below which a context is not even scored
WORD_DROPOUT = 3.0
BATCH = 16  # sentences that are searched together, between updates
_POOL = 1024  # sentences that are sorted by length into batches


class TreeExamples:
    """A graph with its gold trees, as the linear learners see it."""

    def __init__(self, search: TreeSearch, heads: Ints, scorer: Scorer, bayes: NaiveBayes) -> None:
        self.graph, self._scorer, self._bayes = search.graph, scorer, bayes
        self.best, self.expect = search.best, search.expect
        self.gold = search.complete(right := self.graph.agree(heads))
        self.costs = np.zeros(len(self.gold), np.float32)
        self.costs[: len(right)] = ~right

    def features(self) -> Features:
        return self._bayes.extend(self.graph.features(self._scorer))

    def owners(self) -> Array:
        return self.graph.part_owners


@dataclass(frozen=True)
class TrainingSet:
    """The trees that a model learns from."""

    data: TaggedCorpus
    attributes: Attributes
    heads: Ints  # lifted, if the search is projective
    usable: Array  # whether to learn from each sentence
    projective: bool
    random: np.random.Generator

    @property
    def treebank(self) -> Treebank:
        return self.data.corpus.treebank

    def graphs(self, batches: list[Array], dropout: float) -> Iterator[tuple[Graph, Ints]]:
        """Each batch of sentences, without parts, and its nodes' gold heads."""
        words, chosen = self.data.sample(np.concatenate(batches), (dropout, self.random))
        heads, at = self.heads[chosen], 0
        for batch in batches:
            bounds = words.sentences[at : at + len(batch) + 1]
            graph, at = Graph(self.attributes, words, bounds[:-1], np.diff(bounds)), at + len(batch)
            yield graph, graph.as_nodes(heads)

    def order(self, passes: float) -> Array:
        """The sentences of all passes."""
        order = training_order(self.treebank, passes, self.random)
        return order[self.usable[order]]

    def pools(self, order: Array, kinds: int) -> Iterator[list[Array]]:
        """Each stretch of the order, as small batches of like length in random order."""
        lengths = np.diff(self.treebank.sentences)
        size = min(BATCH, len(lengths) // 256 + 1)
        for first in range(0, len(order), _POOL):
            pool = groups(lengths, order[first : first + _POOL], kinds)
            batches = [g[k : k + size] for g in pool for k in range(0, len(g), size)]
            yield [batches[k] for k in self.random.permutation(len(batches))]

    def minibatches(
        self, passes: float, kinds: int, title: str
    ) -> Iterator[tuple[float, tuple[Graph, Ints]]]:
        """Small batches in random order, each after the share of them that has passed."""
        pools = self.pools(order := self.order(passes), kinds)
        graphs = (pair for batches in pools for pair in self.graphs(batches, WORD_DROPOUT))
        return sized_steps(title, graphs, lambda pair: len(pair[0].lengths), len(order), "trees")

    def in_order(self, chosen: Array, kinds: int) -> Iterator[tuple[Graph, Ints]]:
        """The sentences that `chosen` flags, in large groups and without dropout."""
        for group in groups(np.diff(self.treebank.sentences), np.flatnonzero(chosen), kinds):
            yield from self.graphs([group], 0)


def likely_contexts(train_set: TrainingSet) -> Keys:
    """All but those that the treebank shows to be hopeless. A small one rules out few."""
    counts = np.zeros((PAIRS, CONTEXTS, 2), np.int64)
    chosen = train_set.usable & (train_set.treebank.sentences[:-1] < PRUNER_BUDGET)
    for graph, heads in train_set.in_order(chosen, ARCS):
        graph.connect(None, ARCS)
        count_contexts(graph.nodes, graph.arcs, heads, counts)
    likely = counts[..., 1] + 1 >= RAREST * counts.sum(2)
    contexts: Keys = (likely << np.arange(CONTEXTS, dtype=np.uint64)).sum(1, np.uint64)
    return contexts


def train_pruner(train_set: TrainingSet, blank: Scorer, most: int, alike: int = ALIKE) -> Pruner:
    """In the pruner's model, each word chooses its head alone."""

    def choices(graph: Graph, heads: Ints) -> Choices:
        graph.connect(None, ARCS, heads, alike=alike)
        return Choices(graph.features(blank), graph.parts.arcs_of[graph.words], graph.agree(heads))

    passes = default_passes(train_set.treebank, PRUNER_PASSES, PRUNER_BUDGET, least=1)
    steps = ((age, choices(*pair)) for age, pair in train_set.minibatches(passes, ARCS, "pruner"))
    weights = fit_online(PRUNER, len(blank.weights), steps)
    return Pruner(quantised(blank, weights), PRUNING_MARGIN, most)
