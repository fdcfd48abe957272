"""Packed forests of a few sentences each, whose edges are anchored to words."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastparse.constituency.parses import Parses
from fastparse.kernels.constituency.anchored import END, MOST_EDGES, START, AnchoredBuilder
from fastparse.kernels.core.arrays import Array, Floats
from fastparse.kernels.learning.hypergraph import LEAF, LIMIT, Hypergraph, new_builder

FEW_WORDS = 256
_EDGES_A_WORD = 256  # at first


class Anchored(NamedTuple):
    """Each edge is a part of its own, and each sentence's edges are together."""

    sentences: Array  # those that have a derivation
    forest: Hypergraph
    anchors: Array  # [edge]: first word, split, end and label
    scores: Floats

    def bounds(self) -> Array:
        """Of each sentence's edges. A root is its last node."""
        return np.append(0, self.forest.starts[self.forest.roots + 1])

    def owners(self) -> Array:
        return np.arange(len(self.sentences)).repeat(np.diff(self.bounds()))

    def preorder(self, chosen: Array) -> tuple[Array, Array]:
        """The edges in `chosen[rank, edge]`, after the `rank * sentences + sentence` of each."""
        ranks, edges = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
        trees = ranks * len(self.sentences) + np.searchsorted(self.bounds()[1:], edges, "right")
        anchors = self.anchors[edges].astype(np.int32)
        order = np.lexsort((-edges, -anchors[:, END], anchors[:, START], trees))
        return trees[order], edges[order]

    def parses(self, totals: Array, trees: Array, nodes: Array) -> Parses:
        """From `totals[rank, sentence]`, and rows of nodes with their trees, as in `preorder`."""
        found, sizes = np.unique(trees, return_counts=True)
        sentences = self.sentences[found % len(self.sentences)]
        return Parses(sentences, totals.ravel()[found], sizes, nodes.astype(np.int32))


def _new_builder(edges: int, sentences: int) -> AnchoredBuilder:
    anchors, scores = np.empty((edges + 1, 4), np.uint16), np.empty(edges + 1, np.float32)
    numbers, roots = np.empty(edges + 2, np.int32), np.empty(sentences, np.int32)
    return AnchoredBuilder(new_builder(edges, edges), anchors, scores, numbers, roots)


def build_forests(
    fill: Callable[[Array, AnchoredBuilder], int],
    sentences: Array,
    lengths: Array,
    words: int = FEW_WORDS,
) -> Iterator[Anchored]:
    """`fill` adds the sentences that it is given, and returns how many there was room for.

    A forest has about so many `words`. A sentence that needs over `MOST_EDGES` has none.
    """
    out, at, ends = _new_builder(_EDGES_A_WORD * words, words), 0, np.cumsum(lengths[sentences])
    while at < len(sentences):
        out.forest.clear()
        done = fill(chosen := sentences[at : np.searchsorted(ends, ends[at] + words)], out)
        if len(parsed := np.flatnonzero(out.roots[:done] != LEAF)):
            forest = Hypergraph(*map(np.copy, out.forest.forest(out.roots[parsed])))
            anchors, scores = (a[: len(forest.edges)].copy() for a in (out.anchors, out.scores))
            yield Anchored(chosen[parsed], forest, anchors, scores)
        at += done
        if done < len(chosen) and (room := int(out.forest.used[LIMIT])) < MOST_EDGES:
            out = _new_builder(4 * room, words)
        elif not done:
            at += 1
