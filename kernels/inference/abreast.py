"""laplacian.py in plain floats for LANES sentences at once, with one in each lane of a vector.

No step then waits for a sum across lanes. Every sum is taken in the same order as there, so a
sentence's marginals do not depend on which of the two it meets.
"""

import math

import numpy as np

from fastparse.kernels.core.generic import Array
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled, prefetch
from fastparse.kernels.core.simd import Vector, convert, lane, load, maximum, minimum, splat, store
from fastparse.kernels.inference.lanes import (
    LANES,
    greatest,
    load_some,
    repeat,
    store_some,
    where_greater,
)
from fastparse.kernels.inference.laplacian import UNSAFE, Real, too_steep
from fastparse.kernels.inference.removals import TILE, Graphs, Room, cell, eliminate, put_back
from fastparse.kernels.inference.semirings import HIGHEST_SCORE, LN2, LOWEST_TOTAL, weight
from fastparse.kernels.inference.tiles import transpose

MOST_WORDS = 127  # beyond this, the matrices outgrow the cache


def stride_of(longest: int) -> int:
    """Whole tiles, in an odd number of cache lines so that rows do not alias."""
    return (longest // LANES + 1) * TILE + LANES


_stride_of = inner(stride_of)


@inner
def _rows(graphs: Graphs, side: int, word: int, head: int, line: int) -> tuple[int, int]:
    """Where a lane's sentence has an arc, and how many cells of its row are used from there."""
    length = graphs.lengths[np.uint64(line)]
    start = graphs.sentences[np.uint64(line)] * (side * side) + (word * side + head)
    return start, (length + 1 - head) * (word <= length)


@inner
def _weigh(graphs: Graphs, scores: Array, floor: float, sizes: Vector) -> tuple[Vector, Vector]:
    """Returns the sum of the words' best scores, and the word that most prefers the root."""
    weights, cells, _, _, _, tile = graphs.room
    shifts, last, lead = splat(0.0, LANES), repeat(cells, 1.0), repeat(cells, -np.inf)
    for word in range(1, graphs.longest + 1):
        row, best = word * graphs.stride, repeat(cells, -np.inf)
        for head in range(0, graphs.longest + 1, LANES):
            for line in range(LANES):
                start, count = _rows(graphs, scores.shape[1], word, head, line)
                prefetch(scores, min(start + 2 * scores.shape[1], scores.size - 1))
                store(tile, line * LANES, load_some(scores, start, count))
            transpose(tile, 0, LANES, weights, row + head * LANES, LANES)
        store(weights, row + word * LANES, best)
        stop = row + (graphs.longest + 1) * LANES
        for at in range(row, stop, LANES):
            best = maximum(best, minimum(cell(weights, at), np.inf))
        best = where_greater(word, sizes, 0.0, best)
        shifts += convert(where_greater(HIGHEST_SCORE, best, best, np.nan), np.float64)
        root = cell(weights, row) - best
        last, lead = where_greater(root, lead, word, last), maximum(root, lead)
        for at in range(row, stop, LANES):
            values = weight(Real(cells, floor), cell(weights, at) - best)
            store(weights, at, values)
            store(cells, at, values)
        for at in range(stop, row + graphs.stride, LANES):
            store(cells, at, repeat(cells, 0.0))
    return shifts, last


@inner
def _trade_places(graphs: Graphs, last: Vector) -> None:
    """Of each sentence's word 1, which is removed last, and the word chosen for that."""
    cells, stride = graphs.room.cells, graphs.stride
    for line in range(LANES):
        other = int(lane(last, line))
        for k in range((graphs.lengths[line] + 1) * (other > 1)):
            a, b = (
                np.uint64(stride + k * LANES + line),
                np.uint64(other * stride + k * LANES + line),
            )
            cells[a], cells[b] = cells[b], cells[a]
        for k in range(1, (graphs.lengths[line] + 1) * (other > 1)):
            a, b = (
                np.uint64(k * stride + LANES + line),
                np.uint64(k * stride + other * LANES + line),
            )
            cells[a], cells[b] = cells[b], cells[a]


@inner
def _emit(graphs: Graphs, out: Array) -> Vector:
    """Returns the greatest derivative."""
    weights, cells, _, shares, _, tile = graphs.room
    steepest = repeat(cells, 0.0)
    for word in range(1, graphs.longest + 1):
        row, steep = word * graphs.stride, repeat(cells, 0.0)
        for at in range(0, (graphs.longest + 1) * LANES, LANES):
            keep_rolled()
            slopes = cell(cells, row + at)
            steep = maximum(steep, minimum(slopes, np.inf))
            store(shares, at, minimum(maximum(slopes * cell(weights, row + at), 0.0), 1.0))
        steepest = maximum(steepest, steep)
        for head in range(0, graphs.longest + 1, LANES):
            transpose(shares, head * LANES, LANES, tile, 0, LANES)
            for line in range(LANES):
                start, count = _rows(graphs, out.shape[1], word, head, line)
                prefetch(out, min(start + 2 * out.shape[1], out.size - 1))
                store_some(out, start, count, cell(tile, line * LANES))
    return steepest


@inner
def _solve(graphs: Graphs, scores: Array, floor: float, out: Array, totals: Array) -> None:
    sizes = convert(load(graphs.lengths, 0, LANES), scores)
    shifts, last = _weigh(graphs, scores, floor, sizes)
    _trade_places(graphs, last)
    exponents, mantissas, least = eliminate(graphs, sizes)
    steepest = least * np.inf
    if greatest(least) > math.exp(floor):  # else all are unsafe already
        for odd in range(1, graphs.longest + 1, 2):
            put_back(graphs, odd)
        _trade_places(graphs, last)
        steepest = _emit(graphs, out)
    for line in range(LANES):
        log_z = lane(shifts, line) + lane(exponents, line) * LN2 + math.log(lane(mantissas, line))
        safe = lane(least, line) > math.exp(floor) and log_z > LOWEST_TOTAL
        safe &= not too_steep(lane(steepest, line), floor, scores.itemsize)
        totals[graphs.sentences[line]] = log_z if safe else UNSAFE


def marginals_abreast(
    room: Room,
    floor: float,
    scores: Array,
    lengths: Array,
    order: Array,
    single_root: bool,
    out: Array,
    totals: Array,
) -> None:
    """Solve those of the sentences `order` that have enough neighbours of like length.

    `lengths` are theirs, and descend. A total is UNSAFE if a sentence needs any special care.
    """
    done = 0
    while done + LANES <= len(order):
        longest, work = lengths[done], 0
        for length in lengths[done : done + LANES]:
            work += length**3
        if longest <= MOST_WORDS and 2 * work > LANES * longest**3:
            shape = longest, _stride_of(longest), single_root
            _solve(Graphs(room, order[done:], lengths[done:], *shape), scores, floor, out, totals)
            done += LANES
        else:
            done += 1
