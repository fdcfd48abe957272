"""The cubic steps of abreast.py: removing the words one at a time, and putting them back."""

from typing import NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import Vector, convert, lane, load, maximum, minimum, splat, store
from fastparse.kernels.inference.lanes import (
    LANES,
    exponent,
    mantissa,
    repeat,
    where_greater,
)
from fastparse.kernels.inference.semirings import Pair
from fastparse.kernels.inference.tiles import add_scaled, fold

TILE = LANES * LANES
_QUARTER = TILE // 4
_PANEL = 4  # words whose removals share one pass over the matrix


class Room(NamedTuple):
    """Each cell is a vector. The first two are `[dependent, head]`, and the next three, rows."""

    weights: Array
    cells: Array  # the weights as words are removed; then, as they return, the derivatives
    scales: Array  # the inverse of each word's pivot
    shares: Array  # two rows, as in `flow`
    flow: Array
    tile: Array


class Graphs(NamedTuple):
    room: Room
    sentences: Array
    lengths: Array
    longest: int
    stride: int
    single_root: bool


@inner
def cell(array: Array, index: int) -> Vector:
    return load(array, index, LANES)


@inner
def _copy_row(graphs: Graphs, word: int, place: int) -> None:
    """A word's cells for the earlier heads, to `shares`, in whole tiles."""
    cells, shares = graphs.room.cells, graphs.room.shares
    store(shares, place + (word - 1) // LANES * TILE, splat(lane(repeat(cells, 0.0), 0), TILE))
    for at in range(0, word * LANES, LANES):
        keep_rolled()
        store(shares, place + at, cell(cells, word * graphs.stride + at))


@inner
def _share_out(graphs: Graphs, word: int, sizes: Vector) -> Vector:
    """Divide a word's row by its pivot, and return that."""
    _, cells, scales, shares, _, _ = graphs.room
    _copy_row(graphs, word, 0)
    if graphs.single_root and word > 1:
        store(shares, 0, repeat(cells, 0.0))
    sums = load(shares, 0, TILE)
    for at in range(TILE, word * LANES, TILE):
        keep_rolled()
        sums += load(shares, at, TILE)
    pivot = where_greater(word, sizes, 1.0, fold(sums))
    scale = repeat(cells, 1.0) / pivot
    store(scales, word * LANES, scale)
    for at in range(word * graphs.stride, word * (graphs.stride + LANES), LANES):
        keep_rolled()
        store(cells, at, cell(cells, at) * scale)
    return pivot


@inner
def _reroute(graphs: Graphs, dependent: int, word: int, first_head: int) -> None:
    cells, row, shares = graphs.room.cells, dependent * graphs.stride, word * graphs.stride
    arc = cell(cells, row + word * LANES)
    for at in range(first_head * LANES, word * LANES, LANES):
        keep_rolled()
        store(cells, row + at, cell(cells, row + at) + arc * cell(cells, shares + at))


@inner
def _reroute_panel(graphs: Graphs, dependent: int, low: int) -> None:
    """`_reroute` for the _PANEL words from `low`, the last first."""
    cells, stride, row = graphs.room.cells, graphs.stride, dependent * graphs.stride
    own = row + low * LANES
    a, b = cell(cells, own + 3 * LANES), cell(cells, own + 2 * LANES)
    c, d = cell(cells, own + LANES), cell(cells, own)
    for head in range(0, low * LANES, LANES):
        keep_rolled()
        shares = low * stride + head
        value = cell(cells, row + head) + a * cell(cells, shares + 3 * stride)
        value += b * cell(cells, shares + 2 * stride)
        value += c * cell(cells, shares + stride)
        store(cells, row + head, value + d * cell(cells, shares))


@inner
def eliminate(graphs: Graphs, sizes: Vector) -> tuple[Vector, Vector, Vector]:
    """The product of the pivots, as exponents and mantissas, and the least pivot."""
    exponents, mantissas, least = sizes * 0.0, splat(1.0, LANES), sizes * np.inf
    for high in range(graphs.longest, 0, -_PANEL):
        low = max(high + 1 - _PANEL, 1)
        for word in range(high, low - 1, -1):
            pivot = _share_out(graphs, word, sizes)
            exponents, least = exponents + exponent(pivot), minimum(least, maximum(pivot, 0.0))
            mantissas *= convert(mantissa(pivot), np.float64)
            for dependent in range(low, word):
                _reroute(graphs, dependent, word, 0)
        for dependent in range(1, low):
            for word in range(low + _PANEL - 1, low, -1):
                _reroute(graphs, dependent, word, low)
            _reroute_panel(graphs, dependent, low)
    return exponents, mantissas, least


@inner
def _own(graphs: Graphs, word: int) -> int:
    """Where a word's `shares` and `flow` start. Two words are put back in one pass."""
    return (word & 1) * graphs.stride


@inner
def _sweep(graphs: Graphs, word: int, rows: tuple[int, int], arcs: Pair, quarter: int) -> Pair:
    """Add a quarter of each tile of two rows to `flow`, and sum those quarters against `shares`.

    It is loads that take the time, and more of two rows would not fit in the registers.
    """
    (_, cells, _, shares, flow, _), own = graphs.room, _own(graphs, word)
    upper = lower = splat(lane(repeat(cells, 0.0), 0), _QUARTER)
    for at in range(quarter * _QUARTER, word * LANES, TILE):
        keep_rolled()
        a, b = load(cells, rows[0] + at, _QUARTER), load(cells, rows[1] + at, _QUARTER)
        part, sums = load(shares, own + at, _QUARTER), load(flow, own + at, _QUARTER)
        upper, lower = upper + a * part, lower + b * part
        store(flow, own + at, add_scaled(add_scaled(sums, a, arcs[0]), b, arcs[1]))
    return upper, lower


@inner
def _attach(graphs: Graphs, word: int, dependent: int) -> None:
    """Replace the arcs from a word to a dependent and the next one by their derivatives."""
    cells, count = graphs.room.cells, (word & 1) * LANES
    rows = dependent * graphs.stride, min(dependent + 1, word - 1) * graphs.stride
    arcs = cell(cells, rows[0] + word * LANES), cell(cells, rows[1] + word * LANES)
    arcs = arcs[0], arcs[1] * (rows[1] > rows[0])  # an odd row is its own partner, with no arc
    first, second = _sweep(graphs, word, rows, arcs, 0), _sweep(graphs, word, rows, arcs, 1)
    third, fourth = _sweep(graphs, word, rows, arcs, 2), _sweep(graphs, word, rows, arcs, 3)
    upper = fold((first[0] + third[0]) + (second[0] + fourth[0]))
    lower = fold((first[1] + third[1]) + (second[1] + fourth[1]))
    store(cells, rows[0] + word * LANES, upper)
    store(cells, rows[1] + word * LANES, lower)
    store(
        graphs.room.tile, count, cell(graphs.room.tile, count) + upper * arcs[0] + lower * arcs[1]
    )


@inner
def _finish(graphs: Graphs, word: int) -> None:
    """Replace a word's row by its derivatives."""
    _, cells, scales, _, flow, tile = graphs.room
    row, own = word * graphs.stride, _own(graphs, word)
    rest, scale = repeat(cells, 1.0) - cell(tile, (word & 1) * LANES), cell(scales, word * LANES)
    for at in range(0, word * LANES, LANES):
        keep_rolled()
        store(cells, row + at, (cell(flow, own + at) + rest) * scale)
    if graphs.single_root and word > 1:
        store(cells, row, cell(flow, own) * scale)
    store(cells, row + word * LANES, repeat(cells, 0.0))


@inner
def put_back(graphs: Graphs, odd: int) -> None:
    """A word and the next, if there is one. `tile` counts the dependents that each expects."""
    room, stop = graphs.room, min(odd + 2, graphs.longest + 1)
    nothing = splat(lane(repeat(room.cells, 0.0), 0), TILE)
    store(room.tile, 0, nothing)
    for word in range(odd, stop):
        _copy_row(graphs, word, _own(graphs, word))
        for at in range(0, word * LANES, TILE):
            store(room.flow, _own(graphs, word) + at, nothing)
    for dependent in range(1, odd + 1, 2):
        for word in range(odd, stop):
            keep_rolled()
            if dependent < word:
                _attach(graphs, word, dependent)
            if dependent == odd:
                _finish(graphs, word)
