"""The spine parser's gold derivations, and its training by the averaged perceptron."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastparse.arcs import ARCS, Graph, Scorer
from fastparse.arcs.features import quantised
from fastparse.arcs.scorer import hashers_of
from fastparse.arcs.training import WORD_DROPOUT, TrainingSet
from fastparse.constituency.spine.features import atoms_of
from fastparse.constituency.spine.pruning import node_tags
from fastparse.constituency.spine.search import SpineForest, forests
from fastparse.kernels.arcs.keys import Hasher
from fastparse.kernels.constituency.spine.grammar import HEAD_WORD, SPINE, SpineGrammar
from fastparse.kernels.constituency.spine.items import SENSE, SITE
from fastparse.kernels.constituency.spine.pruning import Lattice
from fastparse.kernels.core.arrays import Array, Matrix
from fastparse.kernels.learning.linear import Features
from fastparse.learning.epochs import shuffled, steps
from fastparse.learning.linear import Perceptron, fit_online

PERCEPTRON = Perceptron(margin=100)
_TIE_BREAK = np.float32(1e-4)  # of the priors, between derivations that are equally near gold
COSTS = np.array([1, 1, 1, 0, 0, 0, 0, 0.5, 0.5], np.float32)  # of a wrong part of each kind


class GoldBatch(NamedTuple):
    graph: Graph
    tags: Matrix  # of each node, with its runner-up
    gold: Matrix  # each node's row of the derivation, with a node for its head


@dataclass(frozen=True)
class DerivationSet(TrainingSet):
    derivations: Matrix  # of the whole treebank

    def halves(self) -> Iterator[tuple["DerivationSet", "DerivationSet"]]:
        """Each half with the other, in runs, as neighbours share rare words."""
        # A lone sentence goes with itself.
        usable = self.usable
        odd = (np.cumsum(usable) - 1) // max(min(usable.sum() // 8, 100), 1) % 2 == 1
        halves = [replace(self, usable=usable & own) for own in (odd, ~odd) if (usable & own).any()]
        return zip(halves, halves[::-1], strict=True)

    def batches(self, passes: float) -> list[Array]:
        return [batch for pool in self.pools(self.order(passes), ARCS) for batch in pool]

    def sample(self, batch: Array) -> GoldBatch:
        """Some sentences, under word dropout of their own."""
        words, places = self.data.sample(batch, (WORD_DROPOUT, self.random))
        graph = Graph(self.attributes, words, words.sentences[:-1], np.diff(words.sentences))
        gold = np.zeros((len(graph.free), self.derivations.shape[1]), np.int32)
        gold[graph.words] = self.derivations[places]
        gold[:, HEAD_WORD] = graph.as_nodes(self.heads[places])
        return GoldBatch(graph, node_tags(graph, words), gold)


class DerivationExamples:
    """Some sentences with their gold derivations, as the perceptron searches them."""

    def __init__(self, candidates: SpineForest, gold: Matrix, hashers: list[Hasher]) -> None:
        """`gold` has a row for each node. The target is the nearest derivation that pruning leaves.

        Putting pruned gold parts back would teach that what the pruner dislikes is always right.
        """
        self._candidates, self._hashers = candidates, hashers
        right = np.zeros(candidates.bounds[-1], np.float32)
        nodes, spines = candidates.senses()
        right[candidates.of_kind(SENSE)] = gold[nodes, SPINE] == spines
        nodes, columns = candidates.adjunctions()
        same = gold[nodes, HEAD_WORD:] == columns
        right[candidates.of_kind(SITE)] = same[:, 0] * (1 + same.sum(1))
        self._priors = candidates.priors()
        self.gold = candidates.best(right + _TIE_BREAK * self._priors, 1)[0][0]
        self.costs = COSTS.repeat(candidates.counts) * ~self.gold

    def best(self, scores: Array, k: int) -> tuple[Array, Array]:
        return self._candidates.best(scores + self._priors, k)

    def features(self) -> Features:
        return self._candidates.parts.features(self._hashers)


def train_scorer(
    gold_set: DerivationSet,
    grammar: SpineGrammar,
    pruned: Sequence[tuple[Array, Lattice]],
    blank: Scorer,
    epochs: int,
) -> Scorer:
    """`pruned` holds batches of sentences with their lattices. They take a new order each epoch."""
    random, hashers = gold_set.random, hashers_of(blank, atoms_of(grammar))
    batches = [pruned[k] for k in shuffled(len(pruned), epochs, random)]

    def examples() -> Iterator[tuple[float, DerivationExamples]]:
        for age, (batch, lattice) in steps("parser", batches):
            graph, _, gold = gold_set.sample(batch)
            for candidates in forests(grammar, graph, lattice, np.zeros(len(batch), np.bool_)):
                yield age, DerivationExamples(candidates, gold, hashers)

    return quantised(blank, fit_online(PERCEPTRON, len(blank.weights), examples()))
