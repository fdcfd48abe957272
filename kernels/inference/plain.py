"""Inside-outside for a `Recursion` in plain floats, where an edge is one multiply-add.

Leaves weigh 1, and a goal of width w has w scored items, so one shift of a sentence's scores keeps
its sums near 1 at every width. Every sum is rounded up to a floor, not down to zero, so that its
derivative shows whether the floor mattered. If it did, the sentence needs a wider range.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array, method, overridable
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import Vector, load, maximum, store, total
from fastparse.kernels.inference.chart import row_stride
from fastparse.kernels.inference.lanes import LANES, repeat, where_greater
from fastparse.kernels.inference.recursions import (
    FIRST_RULE,
    LEFT,
    LEFT_MIN,
    PARENT,
    RIGHT,
    RIGHT_MIN,
    SLOT,
    Recursion,
)
from fastparse.kernels.inference.sheets import (
    ONLY_WIDTH,
    PEAK,
    RISK,
    SHIFT,
    Sheet,
    band_row,
    floored,
    item_row,
    note,
    scores_row,
    set_note,
    start_rows,
    weight,
    whole_vectors,
)
from fastparse.kernels.inference.sweeps import from_children, from_parents
from fastparse.kernels.inference.tiles import flush_subnormals, restore_subnormals

_MOST_FAILURES = 0.35  # as a share of the sentences so far


class Range(NamedTuple):
    """What a float type allows."""

    lowest: float  # the log of the floor
    drift: float  # the log of how far from 1 the sums may stray before the shift changes
    risk: float  # the most that the floor may change a marginal by
    offset: float  # the most that the scores which every tree has may add up to
    inherits: bool = False  # whether a chart starts from the mean shift of the one before


fill = method("fill")  # the band, whose row 0 gets the scores that every tree has
emit = method("emit")
first_shift = method("first_shift")


_row_stride = inner(row_stride)


@overridable
def scores_edges(problem: Any, table: int) -> bool:
    """Whether the problem sums a table's edges itself, in `edges_up` and `edges_down`."""
    return False


@overridable
def edges_up(problem: Any, sheet: Sheet, rules: Array, width: int) -> None:
    """Add the edges of a table's rules to their parents' values."""


@overridable
def edges_down(problem: Any, sheet: Sheet, rules: Array, width: int) -> None:
    """Add to the slopes of those rules' children."""


@inner
def _only_whole(sheet: Sheet, cells: Array, row: int, width: int) -> None:
    """With a single root, a goal that is not the whole sentence is part of no tree."""
    only = note(sheet, ONLY_WIDTH)
    distance = only - width
    store(cells, row, where_greater(distance * distance * only, 0.0, 0.0, load(cells, row, LANES)))


@inner
def _weights_row(recursion: Recursion, sheet: Sheet, slot: int, width: int) -> int:
    """The weights of each slot are kept for the outside pass, after the tables of values."""
    return item_row(sheet, len(recursion.tables) - 1 + slot, width)


@inner
def _inside(problem: Any, recursion: Recursion, sheet: Sheet, width: int) -> Vector:
    """Fill the rows of one width. Returns the greatest of the scored items."""
    (rules, tables), values = recursion, sheet.values
    best, peak, shift = repeat(values, 0.0), note(sheet, PEAK), note(sheet, SHIFT)
    for ahead in range(0 if width == 1 else width, width + 2 if width & 1 else 0):
        start_rows(sheet, len(tables) - 1, ahead)
    for table in range(len(tables) - 1):
        row, slot = item_row(sheet, table, width), tables[table, SLOT]
        first, stop = tables[table, FIRST_RULE], tables[table + 1, FIRST_RULE]
        if not scores_edges(problem, table):
            for rule in range(first, stop):
                from_children(sheet, rules[rule], width)
        else:
            edges_up(problem, sheet, rules[first:stop], width)
        scores, kept = scores_row(sheet, slot, width), _weights_row(recursion, sheet, slot, width)
        for at in range(0, whole_vectors(sheet, width), LANES):
            keep_rolled()
            sum_ = load(values, row + at, LANES)
            peak = maximum(sum_, peak)
            if slot >= 0:
                weights = weight(sheet, load(sheet.band, scores + at, LANES) - shift)
                value = sum_ * weights + sheet.floor
                store(values, row + at, value)
                store(values, kept + at, weights)
                best = maximum(value, best)
    _only_whole(sheet, values, item_row(sheet, len(tables) - 2, width), width)
    store(sheet.notes, PEAK * LANES, maximum(best, peak))
    return best


@inner
def _outside(problem: Any, recursion: Recursion, sheet: Sheet, width: int) -> None:
    """Find the slopes of one width, and put its marginals in place of its scores."""
    (rules, tables), slopes = recursion, sheet.slopes
    steepness = risk = repeat(slopes, 0.0)
    for table in range(len(tables) - 2, -1, -1):
        for index in range(len(rules)):
            rule = rules[index]
            for side in range(LEFT, LEFT if scores_edges(problem, rule[PARENT]) else RIGHT + 1):
                bounds = LEFT_MIN if side == LEFT else RIGHT_MIN
                if rule[side] == table and rule[bounds] <= width <= rule[bounds + 1]:
                    from_parents(sheet, rule, side, width)
        row, slot = item_row(sheet, table, width), tables[table, SLOT]
        if table == len(tables) - 2:
            _only_whole(sheet, slopes, row, width)
        scores, kept = scores_row(sheet, slot, width), _weights_row(recursion, sheet, slot, width)
        for at in range(0, (sheet.size - width) * sheet.lanes, LANES):
            keep_rolled()
            slope = load(slopes, row + at, LANES)
            steepness += slope
            if slot >= 0:
                weights = load(sheet.values, kept + at, LANES)
                marginals = slope * load(sheet.values, row + at, LANES)
                store(sheet.band, scores + at, marginals)
                store(slopes, row + at, slope * weights)
                steepness += slope * weights
                risk += floored(sheet, weights, marginals)
        if scores_edges(problem, table):
            first, stop = tables[table, FIRST_RULE], tables[table + 1, FIRST_RULE]
            edges_down(problem, sheet, rules[first:stop], width)
    store(sheet.notes, RISK * LANES, note(sheet, RISK) + risk + steepness * sheet.floor)


@inner
def _steer(sheet: Sheet, best: Vector, width: int, drift: float) -> bool:
    """Change the shifts under which the sums would stray too far by twice this width."""
    store(sheet.notes, RISK * LANES, best)
    changed = False
    for lane in range(sheet.lanes):
        greatest, longest = 0.0, min(sheet.sizes[lane] - 1, 2 * width)
        for at in range(lane, LANES, sheet.lanes):
            keep_rolled()
            greatest = max(greatest, sheet.notes[RISK, at])
        growth = math.log(greatest) / width
        if longest > width and drift < abs(growth) * longest < np.inf:
            set_note(sheet, SHIFT, lane, sheet.notes[SHIFT, lane] + growth)
            changed = True
    return changed


@inner
def _sum_up(problem: Any, recursion: Recursion, sheet: Sheet, drift: float) -> None:
    width, checkpoint = 1, 2
    while width < max(sheet.size, 2):
        if width == 1:
            sheet.notes[PEAK] = 0
        best = _inside(problem, recursion, sheet, width)
        width += 1
        if width > checkpoint:
            if _steer(sheet, best, checkpoint, drift):
                width = 1
            checkpoint *= 2


@inner
def _goal(sheet: Sheet, table: int, lane: int) -> int:
    return item_row(sheet, table, max(sheet.sizes[lane] - 1, 0)) + lane


@inner
def _start_down(sheet: Sheet, table: int) -> int:
    """Give the goals their slopes. Returns how many sentences are already known to fail."""
    sheet.notes[RISK], doomed = 0, 0
    for lane in range(sheet.lanes):
        goal = _goal(sheet, table, lane)
        sheet.slopes[goal] = slope = 1 / sheet.values[goal]
        safe = (slope + sheet.notes[PEAK, lane]) * sheet.floor < sheet.most_risk
        doomed += sheet.sizes[lane] > 0 and not safe
    return doomed


@inner
def _total(sheet: Sheet, lane: int, goal: int, allowed: Range) -> float:
    """The log partition, or NaN if it is not to be trusted. Leaves the risk in all its lanes."""
    risk = offset = extent = 0.0
    for at in range(lane, LANES, sheet.lanes):  # a slope that underflows loses its item's value
        risk += sheet.notes[RISK, at] + sheet.notes[PEAK, at] * sheet.floor
    set_note(sheet, RISK, lane, 2 * risk)
    for position in range(sheet.sizes[lane]):
        score = sheet.band[np.uint64(band_row(sheet, 0) + position * sheet.lanes + lane)]
        offset, extent = offset + score, extent + abs(score)
    offset += (sheet.sizes[lane] - 1) * np.float64(sheet.notes[SHIFT, lane])
    safe = risk < allowed.risk and extent < allowed.offset and sheet.values[goal] < np.inf
    return offset + math.log(np.float64(sheet.values[goal])) if safe else np.nan


def plain_marginals(
    problem: Any,
    recursion: Recursion,
    arrays: tuple[Array, Array, Array, Array],
    allowed: Range,
    order: Array,
    sizes: Array,
    columns: int,
    totals: Array,
) -> None:
    """Solve the sentences `order`, whose `sizes` descend, in charts of at most `columns` columns.

    Both arrays end in LANES zeros. A total is NaN where these floats will not do. If that happens
    so often that trying costs more than it saves, it stops, and leaves the other totals alone.
    """
    mode, done, last = flush_subnormals(), 0, len(recursion.tables) - 2
    failures, shift = 0, first_shift(problem)
    while sizes[done] and failures <= _MOST_FAILURES * done:
        size, floor, left = sizes[done], math.exp(allowed.lowest), len(order) - LANES - done
        lanes, bits = LANES, 4
        while lanes > 1 and (lanes * size > columns or 3 * lanes > 4 * left):
            lanes, bits = lanes // 2, bits - 1
        values, slopes, band, notes = arrays
        stride = _row_stride(size * lanes + LANES)
        rest = size, lanes, bits, stride, allowed.lowest, floor, allowed.risk
        sheet = Sheet(values, slopes, band, notes, order[done:], sizes[done:], *rest)
        sheet.notes[SHIFT], sheet.notes[ONLY_WIDTH] = shift, 0
        fill(problem, sheet)
        _sum_up(problem, recursion, sheet, allowed.drift)
        done += min(lanes, left)
        if allowed.inherits:
            shift = total(note(sheet, SHIFT)) / LANES
        if failures + _start_down(sheet, last) > _MOST_FAILURES * done:
            break
        for width in range(size - 1, 0, -1):
            _outside(problem, recursion, sheet, width)
        for lane in range(lanes):
            if sheet.sizes[lane]:
                log_z = _total(sheet, lane, _goal(sheet, last, lane), allowed)
                totals[sheet.sentences[lane]] = log_z
                if np.isnan(log_z):
                    sheet.sizes[lane], failures = 0, failures + 1  # so that nothing is emitted
        emit(problem, sheet)
    restore_subnormals(mode)
