"""The anchored rules to which a PCFG gives a posterior above some least one, as a packed forest.

A span has two layers of nodes: symbols as a binary rule builds them, and symbols above one chain
of unary rules, which may be empty. A word is a chain with no child.
"""

import math
from typing import NamedTuple

import numpy as np

from fastparse.kernels.constituency.anchored import AnchoredBuilder, add_anchored, end_sentence
from fastparse.kernels.constituency.guide import START, WIDTH
from fastparse.kernels.constituency.sparse import (
    BEST,
    FIRST_EDGE,
    FIRST_ITEM,
    ITEMS,
    LABEL,
    LAST_EDGE,
    LAST_ITEM,
    LEFT,
    OPEN_CELLS,
    PARENT,
    RIGHT,
    SLOT,
    TABLE,
    SparseChart,
    SparseGrammar,
    fill_chart,
    put_edge,
    span,
)
from fastparse.kernels.core.arrays import Array, Floats, Ints, signed
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.learning.hypergraph import LEAF, NODES, end_node

_LOWER, _UPPER, _FIRST = range(3)  # of an item: its nodes, and 1 + its first edge


class Layers(NamedTuple):
    """A forest's labels are the binary rules, and then the chains."""

    grammar: SparseGrammar
    labels: Ints  # of each of the sparse grammar's
    empties: Ints  # by table: the empty chain, if the table is both layers of its symbol; else -1
    scores: Floats  # by label


class PruningBuffers(NamedTuple):
    chart: SparseChart
    masses: Array  # by item
    nodes: Array  # likewise
    links: Array  # by edge: 1 + the next edge of its item


@outlined
def keep_likely_edges(chart: SparseChart, masses: Array, root: int, least: float) -> None:
    """Put the items' posteriors in `masses`, and narrow each cell's range to the edges kept.

    Those are the edges under the root with a posterior above `least`, and the best edge of each of
    their items. Afterwards `peaks` is 1 for those items, and otherwise 0.
    """
    needed, insides = chart.peaks, chart.insides
    masses[: chart.used[ITEMS]] = needed[: chart.used[ITEMS]] = 0
    masses[root] = needed[root] = 1
    for slot in chart.guide.order[: chart.used[OPEN_CELLS]]:
        row, wanted = chart.slots[slot], 0.0
        for item in span(chart.slots, slot, FIRST_ITEM, LAST_ITEM):
            wanted += needed[item]
        at = signed(row[LAST_EDGE]) - 1
        for place in range(at, signed(row[FIRST_EDGE]) - 1 if wanted else at, -1):
            edge = chart.edges[np.uint64(place)]
            parent, left, right = edge[PARENT], edge[LEFT], edge[RIGHT]
            mass = masses[parent] * (chart.values[np.uint64(place)] / insides[parent])
            kept = (needed[parent] > 0) & ((mass > least) | (chart.items[parent, BEST] == place))
            for child in (left, right):
                masses[child] += mass
                needed[child] = max(needed[child], np.float64(kept))
            put_edge(chart, at, left, right, edge[LABEL], mass)
            chart.edges[np.uint64(at), PARENT], at = parent, at - kept
        row[FIRST_EDGE] = at + 1


@inner
def _word(chart: SparseChart, leaves: Floats, word: int, item: int) -> float:
    """The score of the word, if the item is its tag."""
    table = chart.items[item, TABLE]
    return math.log(leaves[word, table]) if item and table < leaves.shape[1] else 0.0


@inner
def _copy_cell(
    layers: Layers, space: PruningBuffers, slot: int, leaves: Floats, out: AnchoredBuilder
) -> None:
    chart, nodes, cells = space.chart, space.nodes, space.chart.guide.cells
    start, end = cells[slot, START], cells[slot, START] + cells[slot, WIDTH] + 1
    row = chart.slots[slot]
    for edge in range(signed(row[LAST_EDGE]) - 1, signed(row[FIRST_EDGE]) - 1, -1):
        own = nodes[chart.edges[np.uint64(edge), PARENT]]
        space.links[np.uint64(edge)], own[_FIRST] = own[_FIRST], edge + 1
    for item in span(chart.slots, slot, FIRST_ITEM, LAST_ITEM):
        if not chart.peaks[item]:
            continue
        table, link = chart.items[item, TABLE], nodes[item, _FIRST]
        while link:
            edge, link = chart.edges[np.uint32(link - 1)], space.links[np.uint32(link - 1)]
            label, left, right = layers.labels[edge[LABEL]], edge[LEFT], edge[RIGHT]
            split = cells[chart.items[right, SLOT], START] if right else start
            score = layers.scores[label] + _word(chart, leaves, start, left if not right else 0)
            first = nodes[left, _UPPER if right else _LOWER]
            add_anchored(out, first, nodes[right, _UPPER], score, (start, split, end, label))
        nodes[item, _LOWER] = nodes[item, _UPPER] = end_node(out.forest)
        empty = layers.empties[table]
        if empty >= 0:
            score = layers.scores[empty] + _word(chart, leaves, start, item)
            add_anchored(out, nodes[item, _LOWER], LEAF, score, (start, start, end, empty))
            nodes[item, _UPPER] = end_node(out.forest)


@outlined
def _copy(layers: Layers, space: PruningBuffers, leaves: Floats, out: AnchoredBuilder) -> None:
    chart = space.chart
    space.nodes[: chart.used[ITEMS]] = LEAF
    for slot in chart.guide.order[: chart.used[OPEN_CELLS]][::-1]:
        if (
            chart.slots[slot, FIRST_EDGE] < chart.slots[slot, LAST_EDGE]
            or not chart.guide.cells[slot, WIDTH]
        ):
            _copy_cell(layers, space, slot, leaves, out)


@kernel
def prune(
    layers: Layers,
    space: PruningBuffers,
    least_built: float,
    least: float,
    starts: Array,
    lengths: Array,
    leaves: Floats,
    out: AnchoredBuilder,
) -> int:
    """Returns how many sentences there was room for. `leaves[word, tag]` are probabilities."""
    for sentence, size in enumerate(lengths):
        own, first, root = leaves[starts[sentence] :], out.forest.used[NODES], signed(LEAF)
        item = fill_chart(layers.grammar, space.chart, own, size, least_built)
        if item:
            keep_likely_edges(space.chart, space.masses, item, least)
            _copy(layers, space, own, out)
            root = signed(space.nodes[item, _UPPER])
        if not end_sentence(out, sentence, first, root):
            return sentence
    return len(lengths)
