"""The forests of a lattice's sentences, and their best derivations."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from fastparse.arcs import DEPENDENT, HEAD, Graph
from fastparse.arcs.scorer import PartRows
from fastparse.core.dispatch import direct
from fastparse.kernels.arcs.keys import LABELS
from fastparse.kernels.constituency.spine import items
from fastparse.kernels.constituency.spine.chart import PENDING_COLUMNS, TOO_LARGE, add_sentences
from fastparse.kernels.constituency.spine.grammar import HEAD_WORD, SPINE, SpineGrammar
from fastparse.kernels.constituency.spine.items import ARC, ITEM, KINDS, SENSE, SITE, SpineChart
from fastparse.kernels.constituency.spine.pruning import Lattice
from fastparse.kernels.core.arrays import LANES, Array, Floats
from fastparse.kernels.learning.hypergraph import LEAF, new_builder
from fastparse.learning.forests import forest_best

MOST_EDGES, MOST_PARTS = 1 << 23, 1 << 18  # of a sentence; the parts are those of one kind
_ENOUGH_EDGES = 1 << 17  # a forest takes no further sentence, so that it stays in cache
_USUAL_EDGES, _EDGES_A_PART = 1024, 8  # room at first for a word, and for a part of each kind
PRIOR_WEIGHT = 5.0  # a perceptron update changes a weight by 1
_STEPS = 10  # the most nodes of a derivation for each word
_add_sentences = direct(add_sentences)


class SpineForest:
    """The derivations of some sentences of a graph. Their parts are numbered kind by kind."""

    def __init__(self, graph: Graph, chart: SpineChart, sentences: Array, roots: Array) -> None:
        self.counts, self._forest = chart.counts[:KINDS].tolist(), chart.forest.forest(roots)
        self.graph, self.lattice, self.sentences = graph, chart.lattice, sentences
        self.rows = [chart.rows[kind, :count] for kind, count in enumerate(self.counts)]
        self.parts = PartRows(graph.nodes, graph.size, self.rows)
        self.bounds, self._labels = [0, *accumulate(self.counts)], len(chart.grammar.labels)

    def of_kind(self, kind: int) -> slice:
        return slice(*self.bounds[kind : kind + 2])

    def priors(self) -> Floats:
        """A penalty for each part, which grows as the square of the pruner's doubt in nats.

        Without it, a spine or a label too unlikely to have been met in training would cost nothing.
        """
        priors, lattice = np.zeros(self.bounds[-1], np.float32), self.lattice
        for kind, scores in (SENSE, lattice.sense_scores), (ARC, lattice.arc_scores):
            doubts = scores.take(self.rows[kind][:, ITEM])
            priors[self.of_kind(kind)] = -np.float32(PRIOR_WEIGHT) * doubts * doubts
        return priors

    def best(self, scores: Array, k: int) -> tuple[Array, Array]:
        """`chosen[rank, part]`, and `totals[rank, sentence]`, which is -inf past the last."""
        return forest_best(self._forest, scores, k, _STEPS * self.graph.size)

    def senses(self, chosen: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The nodes and spines of some parts among the senses."""
        rows = self.rows[SENSE][chosen]
        return rows[:, DEPENDENT], self.lattice.spines[rows[:, ITEM]]

    def adjunctions(self, chosen: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The modifiers of some parts among the sites, and rows of head, position and label."""
        rows = self.rows[SITE][chosen]
        return rows[:, DEPENDENT], rows[:, [HEAD, LABELS, LABELS + 1]] - (0, 1 + self._labels, 1)

    def read(self, chosen: Array, derivations: Array) -> None:
        """Fill `derivations[rank, node]`, in which heads are nodes."""
        ranks, own = chosen[:, self.of_kind(SENSE)].nonzero()
        nodes, spines = self.senses(own)
        derivations[ranks, nodes, SPINE] = spines
        ranks, own = chosen[:, self.of_kind(SITE)].nonzero()
        nodes, columns = self.adjunctions(own)
        derivations[ranks, nodes, HEAD_WORD:] = columns


def _chart(grammar: SpineGrammar, graph: Graph, lattice: Lattice, edges: int) -> SpineChart:
    parts, senses = min(edges // _EDGES_A_PART, MOST_PARTS), len(lattice.spines)
    return SpineChart(
        grammar,
        lattice,
        new_builder(edges, edges),
        rows=np.empty((KINDS, parts + 1, items.COLUMNS), np.int32),
        counts=np.empty(items.COUNTERS, np.int64),
        outermost=np.empty(edges + 3, np.int32),
        trigrams=np.empty(edges + LANES, np.int32),
        sites=np.empty((parts + 1, items.COLUMNS), np.int32),
        joins=np.empty((parts + 1, 4), np.int32),
        live=np.empty((len(lattice.arcs), items.LIVE_COLUMNS), np.int32),
        active=np.empty(len(lattice.arcs), np.int32),
        pending=np.empty((parts + 1, PENDING_COLUMNS), np.int32),
        cells=np.empty((senses, graph.size, 4), np.int32),
        reach=np.empty((len(graph.free), graph.size), np.bool_),
        holders=np.empty(senses, np.int32),
    )


def forests(
    grammar: SpineGrammar, graph: Graph, lattice: Lattice, too_large: Array
) -> Iterator[SpineForest]:
    """Of the sentences that have a derivation, but for those that it flags as `too_large`.

    They share their memory, so each is good only until the next.
    """
    edges = min(_USUAL_EDGES * len(graph.words), 2 * _ENOUGH_EDGES, MOST_EDGES)
    chart, first = _chart(grammar, graph, lattice, edges), 0
    tops = np.empty(len(graph.lengths), np.int32)
    while first < len(tops):
        end = _add_sentences(chart, graph.nodes, first, _ENOUGH_EDGES, tops)
        if tops[first] == TOO_LARGE and edges < MOST_EDGES:
            chart = _chart(grammar, graph, lattice, edges := min(4 * edges, MOST_EDGES))
            continue
        too_large[first] = tops[first] == TOO_LARGE
        if len(sentences := first + (tops[first:end] > LEAF).nonzero()[0]):
            yield SpineForest(graph, chart, sentences, tops[sentences])
        first = end
