"""Sibling scores as a problem for plain.py. They are laid out as in arcs.py.

An arc's siblings are contiguous, and a chart wants the arcs side by side. So tiles of scores are
transposed on their way into the inside pass, and tiles of marginals on their way out of the outside
pass, while they are in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import signed
from fastparse.kernels.core.generic import Array
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.simd import Vector, convert, load, minimum, store
from fastparse.kernels.inference.bands import PlainArcs, column_of, trusted
from fastparse.kernels.inference.lanes import LANES, load_some, repeat, store_some, where_greater
from fastparse.kernels.inference.recursions import GAP, LEFT_ARC, PARENT, RIGHT_ARC
from fastparse.kernels.inference.sheets import (
    RISK,
    Sheet,
    edges,
    floored,
    item_row,
    note,
    weight,
    whole_vectors,
)
from fastparse.kernels.inference.tiles import transpose

_fill_arcs, _emit_arcs = inner(PlainArcs.fill), inner(PlainArcs.emit)


class _Arcs(NamedTuple):
    """One table's arcs in the first LANES columns."""

    cells: Vector  # of their first siblings' scores, were their width 0
    overruns: Vector  # how far past its sentence each would end, were its width 0
    most: Vector  # siblings, which are fewer at the root
    by_width: int  # how far the cells move
    by_start: int


class _Edges(NamedTuple):
    """One rule's, at one width."""

    first: int  # the sibling of the first split, counted in cells
    stop: int
    left: int
    right: int


@inner
def _arcs(problem: Any, sheet: Sheet, table: int) -> _Arcs:
    side, rows, leftward = problem.siblings.shape[1], scratch(np.int64, 3, 16), table == LEFT_ARC
    at_root = 0 if leftward else 1 if problem.arcs.single_root else side
    for line in range(LANES):
        keep_rolled()
        sentence, size, start = column_of(sheet, line)
        rows[0, line] = ((sentence * side + start) * side + start) * side + start + leftward
        rows[1, line], rows[2, line] = start - size, side if start else at_root
    cells, overruns, most = (
        load(rows[0], 0, LANES),
        load(rows[1], 0, LANES),
        load(rows[2], 0, LANES),
    )
    return _Arcs(cells, overruns, most, side if leftward else side * side, (side + 1) * side + 1)


@inner
def _locate(sheet: Sheet, arcs: _Arcs, width: int, at: int, cells: Array) -> Vector:
    """Set the `cells` of a vector of arcs, and return how many siblings each has.

    An arc that does not fit gets cell 0, where no score is used and each marginal is 0.
    """
    start = at >> sheet.lane_bits
    fits = (arcs.overruns + width + start) >> 63
    store(cells, 0, (arcs.cells + (width * arcs.by_width + start * arcs.by_start)) & fits)
    return minimum(arcs.most + at * width, width) & fits


@inner
def _tile_start(done: int, width: int) -> int:
    """The last tile overlaps the one before, since even unused lanes would fetch their memory."""
    return max(min(done, width - LANES), 0)


@inner
def _fetch(array: Array, cells: Array, offset: int) -> None:
    """Rows are too short for the processor to foresee."""
    for line in range(LANES):
        prefetch(array, min(cells[line] + offset, array.size - 1))


@inner
def _weigh(problem: Any, sheet: Sheet, arcs: _Arcs, width: int, at: int, block: int) -> None:
    """Put the weights of a vector of arcs at `block`: a vector for each sibling, from the left."""
    scores, cells, later = problem.siblings, scratch(np.int64, 0, 16), scratch(np.int64, 0, 16)
    rows, columns = scratch(scores, 16, 16), scratch(scores, 16, 16)
    used = convert(_locate(sheet, arcs, width, at, cells), scores)
    _locate(sheet, arcs, width + 1, at, later)
    _fetch(scores, later, max(width, LANES - 1))
    for done in range(0, width, LANES):
        keep_rolled()
        first = _tile_start(done, width)
        for line in range(LANES):
            store(rows, line * LANES, load_some(scores, cells[line] + first, width))
        transpose(rows, 0, LANES, columns, 0, LANES)
        for line in range(LANES):
            keep_rolled()
            prefetch(scores, later[line] + done)  # one at a time, so that the sums go on
            if done <= first + line < width:
                column = load(columns, line * LANES, LANES)
                column = convert(
                    where_greater(used, first + line, column, -np.inf), problem.weights
                )
                store(problem.weights, block + (first + line) * LANES, weight(sheet, column))


@inner
def _write(problem: Any, sheet: Sheet, arcs: _Arcs, width: int, at: int) -> None:
    """Copy out the marginals of a vector of arcs, which are in `lines` as its weights would be."""
    out, cells, later = problem.out, scratch(np.int64, 0, 16), scratch(np.int64, 0, 16)
    rows = scratch(out, 16, 16)
    _locate(sheet, arcs, width, at, cells)
    _locate(sheet, arcs, max(width - 1, 1), at, later)
    _fetch(out, later, max(width - 2, LANES - 1))
    for done in range(0, width, LANES):
        keep_rolled()
        _fetch(out, later, done)
        first = _tile_start(done, width)
        transpose(problem.arcs.lines, first * LANES, LANES, rows, 0, LANES)
        for line in range(LANES):
            store_some(out, cells[line] + first, width, load(rows, line * LANES, LANES))


@inner
def _edges(sheet: Sheet, rule: Array, width: int) -> _Edges:
    split, count, left, right = edges(sheet, rule, width)
    first = split if rule[PARENT] == RIGHT_ARC else split + rule[GAP] - 1
    return _Edges(first * LANES, (first + count) * LANES, left, right)


@inner
def _block(problem: Any, table: int, width: int, at: int) -> int:
    """Where the weights of a vector of arcs start."""
    start, stop = problem.starts[np.uint64(width)], problem.starts[np.uint64(width + 1)]
    return signed(start if table == LEFT_ARC else (start + stop) >> 1) + at * width


@inner
def _sum(problem: Any, sheet: Sheet, own: _Edges, at: int, block: int, sum_: Vector) -> Vector:
    values, left, right = sheet.values, own.left + at, own.right + at
    for sibling in range(own.first, own.stop, LANES):
        keep_rolled()
        pair = load(values, left, LANES) * load(values, right, LANES) + sheet.floor
        sum_ += pair * load(problem.weights, block + sibling, LANES)
        left, right = left + sheet.stride, right + sheet.lanes - sheet.stride
    return sum_


@inner
def _share(
    problem: Any, sheet: Sheet, own: _Edges, at: int, blocks: tuple[int, int], parent: Vector
) -> Vector:
    """Add to the children's slopes, and put the marginals in `lines`. Returns the added risk."""
    values, slopes, left, right = sheet.values, sheet.slopes, own.left + at, own.right + at
    steepness = risk = repeat(slopes, 0.0)
    (block, narrower), lines = blocks, problem.arcs.lines
    doubt = repeat(slopes, 2 * sheet.most_risk)  # the sentence's own risk is not yet known
    for sibling in range(own.first, own.stop, LANES):
        keep_rolled()
        weights = load(problem.weights, block + sibling, LANES)
        prefetch(problem.weights, narrower + sibling)
        slope = parent * weights
        a, b = load(values, left, LANES), load(values, right, LANES)
        store(slopes, left, load(slopes, left, LANES) + slope * b)
        store(slopes, right, load(slopes, right, LANES) + slope * a)
        marginals = a * b * slope
        store(lines, sibling, convert(trusted(marginals, doubt), lines))
        steepness, risk = steepness + slope, risk + floored(sheet, weights, marginals)
        left, right = left + sheet.stride, right + sheet.lanes - sheet.stride
    return risk + steepness * sheet.floor


class PlainSiblings(NamedTuple):
    """Each table of arcs has two rules: for a head's first arc on that side, and for the others."""

    arcs: PlainArcs
    siblings: Array
    out: Array
    weights: Array  # of the edges that build arcs
    starts: Array  # of each width's weights

    def first_shift(self) -> float:
        return 0.25

    def scores_edges(self, table: int) -> bool:
        return table == LEFT_ARC or table == RIGHT_ARC

    def fill(self, sheet: Sheet) -> None:
        _fill_arcs(self.arcs, sheet)
        self.starts[1] = 0
        for width in range(1, sheet.size):
            self.starts[width + 1] = self.starts[width] + 2 * width * whole_vectors(sheet, width)

    def edges_up(self, sheet: Sheet, rules: Array, width: int) -> None:
        table = rules[0, PARENT]
        arcs, row = _arcs(self, sheet, table), item_row(sheet, table, width)
        first, others = _edges(sheet, rules[0], width), _edges(sheet, rules[1], width)
        for at in range(0, whole_vectors(sheet, width), LANES):
            keep_rolled()
            block = _block(self, table, width, at)
            _weigh(self, sheet, arcs, width, at, block)
            sum_ = _sum(self, sheet, first, at, block, load(sheet.values, row + at, LANES))
            store(sheet.values, row + at, _sum(self, sheet, others, at, block, sum_))

    def edges_down(self, sheet: Sheet, rules: Array, width: int) -> None:
        table, risk = rules[0, PARENT], note(sheet, RISK)
        arcs, row = _arcs(self, sheet, table), item_row(sheet, table, width)
        first, others = _edges(sheet, rules[0], width), _edges(sheet, rules[1], width)
        for at in range(0, whole_vectors(sheet, width), LANES):
            keep_rolled()
            blocks = _block(self, table, width, at), _block(self, table, max(width - 1, 1), at)
            parent = load(sheet.slopes, row + at, LANES)
            risk += _share(self, sheet, first, at, blocks, parent)
            risk += _share(self, sheet, others, at, blocks, parent)
            _write(self, sheet, arcs, width, at)
        store(sheet.notes, RISK * LANES, risk)

    def emit(self, sheet: Sheet) -> None:
        _emit_arcs(self.arcs, sheet)
