"""A sparse chart, which builds only what a guide finds likely, and sums its insides.

An item is a table in a cell. Its merit is its inside sum times the guide's estimate of its outside.
Merits compare only within one cell, so they share out the guide's posterior of the cell.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.guide import (
    COSTS_A_BIT,
    EITHER,
    FIRST_SPLIT,
    LAST_SPLIT,
    ROOT,
    START,
    WIDTH,
    Guide,
    GuideChart,
    estimate_outsides,
    fill_insides,
    open_cells,
)
from fastparse.kernels.constituency.scaled import power
from fastparse.kernels.core.arrays import Array, signed
from fastparse.kernels.core.bits import count_bits
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled

PARENT, LEFT, RIGHT, LABEL = range(4)  # the columns of an edge. A step has no right child.
TABLE, SLOT, BEST = range(3)  # of an item; item 0 stands for none
# Of a slot: its items, its edges, and the three bounds of its left and right operands.
FIRST_ITEM, LAST_ITEM, FIRST_EDGE, LAST_EDGE, _FIRST_OPERAND = range(5)
SLOT_COLUMNS = _FIRST_OPERAND + 3
OPEN_CELLS, ITEMS, EDGES, _OPERANDS = range(4)  # the counts in `SparseChart.used`
NO_OPERAND = 0xFFFFFFFF
PAIR_BITS = np.uint32(32)

_OUTSIDES = 2.0 ** (-np.arange(256) / COSTS_A_BIT)
_FULL = -1
_SPLIT, _ROLE = 3.0, 0.3  # the least posteriors in the guide, as multiples of that of an edge
_NEAR_BEST = 0.3  # of the greatest merit in a cell
_WIDER = 0.03  # for a sentence that has no tree
_NARROWER, _NARROW = 8.0, 1e-6  # for one that there is no room for


class SparseGrammar(NamedTuple):
    """Its labels are binary rules in order of their children, then steps in order of source.

    No step leads to another.
    """

    guide: Guide
    keys: Array  # [side, table]: numbers whose sum is a pair's, or NO_OPERAND
    pairs: Array  # for each PAIR_BITS pairs, which have rules, and how many earlier ones have
    rules: Array  # where the labels of each pair that has any start
    steps: Array  # where the labels of each source start
    parents: Array  # by label
    weights: Array
    goal: int


class SparseChart(NamedTuple):
    guide: GuideChart
    costs: Array
    slots: Array
    items: Array
    insides: Array
    peaks: Array  # the inside sum of each item's best edge
    edges: Array
    values: Array  # the inside sum of each edge
    operands: Array  # an item and its key
    latest: Array  # each table's last item
    queue: Array  # for one split, the pairs of items that rules have, with their keys
    used: Array


@inner
def span(table: Array, row: int, first: int, last: int) -> Any:
    return range(np.uint64(table[np.uint64(row), first]), np.uint64(table[np.uint64(row), last]))


@inner
def _outside(chart: SparseChart, side: int, table: int) -> Any:
    return _OUTSIDES[chart.costs[side, np.uint64(table)]]


@inner
def _bound(whole: float, peak: float, share: float) -> float:
    """The least merit in a cell. However unlikely the cell is, its best edges stay."""
    return min(whole * share, peak * _NEAR_BEST)


@inner
def put_edge(chart: SparseChart, at: int, left: int, right: int, label: int, value: float) -> None:
    edge = chart.edges[np.uint64(at)]
    edge[LEFT], edge[RIGHT], edge[LABEL], chart.values[np.uint64(at)] = left, right, label, value


@inner
def _match(grammar: SparseGrammar, chart: SparseChart, left: int, right: int) -> int:
    """Queue the pairs of operands in two cells that some rule has, with their keys."""
    count, operands = 0, chart.operands
    for a in span(chart.slots, left, _FIRST_OPERAND, _FIRST_OPERAND + 1):
        for b in span(chart.slots, right, _FIRST_OPERAND + 1, _FIRST_OPERAND + 2):
            keep_rolled()
            key, row = np.uint32(operands[a, 1] + operands[b, 1]), chart.queue[np.uint64(count)]
            row[0], row[1], row[2] = operands[a, 0], operands[b, 0], key
            count += signed(grammar.pairs[key // PAIR_BITS, 0] >> key % PAIR_BITS & 1)
    return count


@inner
def _propose(
    grammar: SparseGrammar, chart: SparseChart, slot: int, share: float
) -> tuple[int, Any]:
    """Write a cell's binary edges, less most of the unlikely. Returns their end and least merit."""
    at, whole, peak, splits = signed(chart.used[EDGES]), 0.0, 0.0, chart.guide.splits
    for split in span(chart.guide.cells, slot, FIRST_SPLIT, LAST_SPLIT):
        if at + len(grammar.parents) > len(chart.values):
            return _FULL, 0.0
        for hit in range(np.uint64(_match(grammar, chart, splits[split, 0], splits[split, 1]))):
            left, right, key = chart.queue[hit, 0], chart.queue[hit, 1], chart.queue[hit, 2]
            word = grammar.pairs[key // PAIR_BITS]
            pair = word[1] + count_bits(signed(word[0]) & ((1 << signed(key % PAIR_BITS)) - 1))
            both = chart.insides[left] * chart.insides[right] * chart.guide.factors[split]
            bound = _bound(whole, peak, share)
            for label in range(grammar.rules[np.uint64(pair)], grammar.rules[np.uint64(pair + 1)]):
                keep_rolled()
                value = both * grammar.weights[np.uint64(label)]
                merit = value * _outside(chart, EITHER, grammar.parents[np.uint64(label)])
                put_edge(chart, at, left, right, label, value)
                at, whole, peak = at + (merit > bound), whole + merit, max(peak, merit)
    return at, _bound(whole, peak, share)


@inner
def _link(grammar: SparseGrammar, chart: SparseChart, slot: int, end: int) -> None:
    """Give the edges that have been written, up to `end`, to their items."""
    first, count = signed(chart.slots[slot, FIRST_ITEM]), signed(chart.used[ITEMS])
    for edge in range(np.uint64(chart.used[EDGES]), np.uint64(end)):
        table, spare = grammar.parents[chart.edges[edge, LABEL]], np.uint64(count)
        chart.items[spare, TABLE], chart.items[spare, SLOT] = table, slot
        chart.insides[spare] = chart.peaks[spare] = 0
        known = signed(chart.latest[table])
        item = np.uint64(count if known < first else known)
        chart.latest[table] = chart.edges[edge, PARENT] = item
        value, peak, best = chart.values[edge], chart.peaks[item], chart.items[item, BEST]
        chart.items[item, BEST] = np.uint32(edge) if value > peak else best
        chart.peaks[item], count = max(value, peak), count + (known < first)
        chart.insides[item] += value
    chart.used[ITEMS], chart.used[EDGES] = count, end


@inner
def _keep_likely(grammar: SparseGrammar, chart: SparseChart, end: int, bound: float) -> int:
    at = signed(chart.used[EDGES])
    for edge in range(np.uint64(at), np.uint64(end)):
        keep_rolled()
        row, value = chart.edges[edge], chart.values[edge]
        put_edge(chart, at, row[LEFT], row[RIGHT], row[LABEL], value)
        at += value * _outside(chart, EITHER, grammar.parents[row[LABEL]]) > bound
    return at


@inner
def _add_tags(chart: SparseChart, slot: int, leaves: Array, share: float) -> float:
    """Returns the least merit in the cell."""
    word, whole, peak = chart.guide.cells[slot, START], 0.0, 0.0
    for tag in range(leaves.shape[1]):
        if leaves[word, tag] > 0:
            item = chart.latest[tag] = chart.used[ITEMS]
            chart.items[item, TABLE], chart.items[item, SLOT] = tag, slot
            chart.used[ITEMS] += 1
            chart.insides[item] = leaves[word, tag] * power(-chart.guide.exponents[word])
            merit = chart.insides[item] * _outside(chart, EITHER, tag)
            whole, peak = whole + merit, max(peak, merit)
    return _bound(whole, peak, share)


@inner
def _take_steps(grammar: SparseGrammar, chart: SparseChart, slot: int, bound: float) -> None:
    at = signed(chart.used[EDGES])
    for source in range(np.uint32(chart.slots[slot, FIRST_ITEM]), np.uint32(chart.used[ITEMS])):
        table, inside = chart.items[source, TABLE], chart.insides[source]
        for label in range(grammar.steps[table], grammar.steps[np.uint32(table + 1)]):
            keep_rolled()
            value = inside * grammar.weights[np.uint64(label)]
            put_edge(chart, at, source, 0, label, value)
            at += value * _outside(chart, EITHER, grammar.parents[np.uint64(label)]) > bound
    _link(grammar, chart, slot, at)


@inner
def _list_operands(grammar: SparseGrammar, chart: SparseChart, slot: int, bound: float) -> None:
    at = chart.slots[slot, _FIRST_OPERAND] = signed(chart.used[_OPERANDS])
    for side in range(2):
        for item in span(chart.slots, slot, FIRST_ITEM, LAST_ITEM):
            table, row = chart.items[item, TABLE], chart.operands[np.uint64(at)]
            row[0], row[1] = item, grammar.keys[side, table]
            likely = chart.insides[item] * _outside(chart, side, table) > bound
            at += likely & (row[1] != NO_OPERAND)
        chart.slots[slot, _FIRST_OPERAND + 1 + side] = chart.used[_OPERANDS] = at


@outlined
def _fill(grammar: SparseGrammar, chart: SparseChart, leaves: Array, least: float) -> int:
    """The root's item; 0 if there is none, or _FULL."""
    used = chart.used
    chart.latest[:], used[ITEMS], used[EDGES], used[_OPERANDS] = 0, 1, 0, 0
    for slot in chart.guide.order[: chart.used[OPEN_CELLS]][::-1]:
        row, share = chart.slots[slot], least / chart.guide.posteriors[slot]
        if used[ITEMS] + len(chart.latest) >= len(chart.insides):
            return _FULL
        row[FIRST_ITEM], row[FIRST_EDGE] = used[ITEMS], used[EDGES]
        estimate_outsides(grammar.guide, chart.guide, slot, chart.costs)
        end, bound = _propose(grammar, chart, slot, share)
        if end == _FULL or end + len(grammar.parents) > len(chart.values):
            return _FULL
        if not chart.guide.cells[slot, WIDTH]:
            bound = _add_tags(chart, slot, leaves, share)
        _link(grammar, chart, slot, _keep_likely(grammar, chart, end, bound))
        _take_steps(grammar, chart, slot, bound)
        row[LAST_ITEM], row[LAST_EDGE] = used[ITEMS], used[EDGES]
        _list_operands(grammar, chart, slot, bound)
    root = signed(chart.latest[grammar.goal])
    return root if root >= chart.slots[ROOT, FIRST_ITEM] else 0


@inner
def fill_chart(
    grammar: SparseGrammar, chart: SparseChart, leaves: Array, size: int, least: float
) -> int:
    """The root's item, or 0. Edges with an estimated posterior below `least` are left out.

    That bound falls once if there is no tree, and rises if there is no room.
    """
    fill_insides(grammar.guide, chart.guide, leaves, size)
    may_widen = True
    while True:
        chart.used[OPEN_CELLS] = open_cells(
            grammar.guide, chart.guide, size, least * _SPLIT, least * _ROLE
        )
        root = _fill(grammar, chart, leaves, least) if chart.used[OPEN_CELLS] else _FULL
        if root == _FULL and least < 1:
            least, may_widen = max(least * _NARROWER, _NARROW), False
        elif not root and may_widen:
            least, may_widen = least * _WIDER, False
        else:
            return max(root, 0)
