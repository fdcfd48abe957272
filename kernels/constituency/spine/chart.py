"""Eisner's chart over spines, with siblings and grandchildren, as a forest. See items.py."""

from typing import Any

import numpy as np

from fastparse.kernels.arcs.nodes import MOST_NODES, Nodes
from fastparse.kernels.arcs.parts import DEPENDENT
from fastparse.kernels.constituency.spine.items import (
    BLOCK,
    COLUMNS,
    FITS,
    JOIN_NODE,
    JOIN_SENSE,
    JOIN_SITE,
    JOIN_SLOT,
    JOINS_FROM,
    JOINS_TO,
    JOINS_USED,
    KIND_BITS,
    KINDS,
    LIVE_COLUMNS,
    OUTER,
    SENSE,
    SITES_USED,
    SPANS_FROM,
    SPANS_TO,
    STATE,
    TRIGRAMS_USED,
    SpineChart,
    bound,
    give_up,
    holder,
    senses_of,
    spine_atoms,
    trigrams,
)
from fastparse.kernels.constituency.spine.joins import ANY_STATE, join_pair
from fastparse.kernels.constituency.spine.pruning import MOST_SPINES
from fastparse.kernels.core.arrays import Ints, signed
from fastparse.kernels.core.bits import trailing_zeros
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.core.simd import load, splat, store
from fastparse.kernels.learning.hypergraph import (
    EDGES,
    LEAF,
    LIMIT,
    NODES,
    PART,
    add_edge,
    end_node,
    is_full,
    set_edge,
)

TOO_LARGE = -1
BEYOND, BOUND, PENDING_COLUMNS = range(4, 7)  # follow the columns of a join
_KIND_CODES = 1 << KIND_BITS


@inner
def _add_pending(chart: SpineChart, root: int, live: Ints, end: int, step: int, count: int) -> Any:
    """Add the joins of a live arc whose modifier has spans away from the head, out to `end`."""
    beyond, bounds = scratch(np.int32, 0, MOST_SPINES), scratch(np.int32, 0, MOST_SPINES)
    fits, slot, first = signed(live[FITS]), 0, senses_of(chart, live[DEPENDENT]).start
    while fits:
        sense = first + trailing_zeros(fits)
        cell = chart.cells[np.uint64(sense), np.uint64(end)]
        node = beyond[np.uint64(slot)] = trigrams(
            chart, OUTER, live, live[BLOCK], cell, ANY_STATE, LEAF
        )
        bounds[np.uint64(slot)] = (
            bound(chart, root, live[DEPENDENT], sense, end, step) if node else 0
        )
        slot, fits = slot + 1, fits & (fits - 1)
    for join in range(live[JOINS_FROM], live[JOINS_TO]):
        keep_rolled()
        row = with_width(chart.pending, PENDING_COLUMNS)[np.uint64(count)]
        store(row, 0, load(chart.joins, 4 * join, 4))
        own = np.uint32(with_width(chart.joins, 4)[np.uint64(join), JOIN_SLOT])
        row[BEYOND], row[BOUND], count = beyond[own], bounds[own], count + (beyond[own] != LEAF)
    return count


@inner
def _add_spans(chart: SpineChart, sense: int, count: int, cell: Ints) -> None:
    """A node for each site of the sense among the pending joins. It has no branches."""
    forest, previous = chart.forest, 0
    node, at, edges = forest.used[NODES], forest.used[EDGES], with_width(forest.edges, 3)
    cell[SPANS_FROM] = node
    for k in range(np.uint64(count)):
        keep_rolled()
        row = with_width(chart.pending, PENDING_COLUMNS)[k]
        site, own = signed(row[JOIN_SITE]), row[JOIN_SENSE] == sense
        forest.starts[np.uint64(node)], chart.outermost[np.uint64(node)] = at, site
        set_edge(edges, at, row[JOIN_NODE], row[BEYOND], row[BOUND])
        node, at, previous = node + (own & (site != previous)), at + own, site
    forest.starts[np.uint64(node)] = forest.used[EDGES] = at
    cell[SPANS_TO] = forest.used[NODES] = node


@inner
def _extend(chart: SpineChart, root: int, head: int, end: int, step: int, last: int) -> None:
    """Make the complete spans of a head out to `end`, from its live arcs before row `last`."""
    forest, live, active, count = chart.forest, with_width(chart.live, LIVE_COLUMNS), 0, 0
    for at in range(np.uint64(chart.lattice.arcs_of[np.uint64(head)]), np.uint64(last)):
        keep_rolled()
        chart.active[np.uint64(active)] = at
        active += chart.reach[np.uint32(live[at, DEPENDENT]), np.uint64(end)]
    for k in range(np.uint64(active)):
        count = _add_pending(chart, root, live[np.uint32(chart.active[k])], end, step, count)
    if forest.used[EDGES] + count >= forest.used[LIMIT]:
        give_up(chart)
    elif count:
        chart.reach[np.uint64(head), np.uint64(end)] = True
        for sense in senses_of(chart, head):
            _add_spans(chart, sense, count, chart.cells[np.uint64(sense), np.uint64(end)])


@inner
def _start(chart: SpineChart, root: int, length: int) -> None:
    """Clear a sentence's tables, and give each sense its part and its spans without modifiers."""
    chart.counts[SITES_USED], chart.counts[JOINS_USED], chart.counts[TRIGRAMS_USED] = 1, 0, 0
    store(chart.sites, 0, splat(np.int32(0), COLUMNS))
    chart.sites[0, STATE], chart.outermost[LEAF] = -1, 0
    for word in range(root, root + length + 1):
        for end in range(length + 1):
            chart.reach[np.uint64(word), np.uint64(end)] = end == word - root
        window = word, word - 1, min(word + 2, root + length + 1)
        for sense in senses_of(chart, word):
            cells = chart.cells[np.uint64(sense)]
            for end in range(length + 1):
                store(cells, 4 * end, splat(np.int32(0), 4))
            cells[word - root, SPANS_TO] = LEAF + 1
            if word > root:
                atoms = spine_atoms(chart, sense), 0
                chart.holders[sense] = holder(chart, SENSE, window, sense, atoms, LEAF)


@outlined
def _add_sentence(chart: SpineChart, root: int, length: int) -> Any:
    """Add the nodes of one sentence, and return the last, which is its root.

    Spans come by their right end, and then by width. So each head takes its arcs in order, first
    all those on its left and then those on its right.
    """
    lattice, forest = chart.lattice, chart.forest
    arcs, lives = scratch(np.int32, 0, MOST_NODES), scratch(np.int32, 0, MOST_NODES)  # the next
    _start(chart, root, length)
    arcs[0] = lives[0] = lattice.arcs_of[root]
    for right in range(1, length + 1):
        first = rightward = signed(lattice.arcs_of[root + right])
        for arc in range(first, lattice.arcs_of[root + right + 1]):
            rightward += lattice.arcs[np.uint64(arc), DEPENDENT] < root + right
        arcs[right], lives[right] = rightward - 1, first
        for turn in range(2 * right - 1, 0, -1):  # the root is no modifier
            left, step = turn >> 1, 1 if turn & 1 else -1
            near, end = np.uint64(left if turn & 1 else right), right if turn & 1 else left
            head, arc = root + signed(near), signed(arcs[near])
            listed = 0 <= arc < len(lattice.arcs)
            if listed and lattice.arcs[np.uint64(arc), DEPENDENT] == root + end:
                arcs[near], lives[near] = join_pair(chart, root, head, root + end, arc, lives[near])
                if is_full(forest):
                    return LEAF
            if head > root or end == length:  # the root has one modifier
                _extend(chart, root, head, end, step, lives[near])
        arcs[right], lives[right] = rightward, first
    whole = chart.cells[lattice.senses_of[root], length]
    for span in range(whole[SPANS_FROM], whole[SPANS_TO]):
        add_edge(forest, span, LEAF, -1)
    return end_node(forest)


@inner
def _renumber(chart: SpineChart) -> None:
    starts, edges = scratch(np.int32, 0, _KIND_CODES), with_width(chart.forest.edges, 3)
    starts[0] = starts[-1] = 0  # the last leaves -1, for no part, as it is
    for kind in range(1, KINDS):
        starts[kind] = starts[kind - 1] + chart.counts[kind - 1]
    for edge in range(np.uint64(chart.forest.used[EDGES])):
        keep_rolled()
        part = edges[edge, PART]
        edges[edge, PART] = (part >> KIND_BITS) + starts[np.uint64(part & (_KIND_CODES - 1))]


@kernel
def add_sentences(chart: SpineChart, nodes: Nodes, first: int, enough: int, tops: Ints) -> int:
    """Build a forest from sentence `first` on, until it has `enough` edges. Returns the next.

    `tops[sentence]` gets its root, or LEAF if it has no derivation, or TOO_LARGE if it cannot fit
    even by itself. Parts end up numbered kind by kind.
    """
    forest, counts, end = chart.forest, chart.counts, first
    forest.starts[0] = forest.starts[1] = forest.used[EDGES] = 0
    forest.used[NODES] = 1
    store(counts, 0, splat(np.int64(0), KINDS))
    while end < len(tops) and forest.used[EDGES] <= enough:
        used, parts, root = load(forest.used, 0, 2), load(counts, 0, KINDS), nodes.roots[end]
        top, full = _add_sentence(chart, root, nodes.roots[end + 1] - root - 2), is_full(forest)
        for kind in range(KINDS):
            full |= counts[kind] == chart.rows.shape[1] - 1
        if full or top == LEAF:
            store(forest.used, 0, used)
            store(counts, 0, parts)
        if full and end > first:
            break
        tops[end], end = TOO_LARGE if full else top, end + 1
        if full:
            break
    _renumber(chart)
    return end
