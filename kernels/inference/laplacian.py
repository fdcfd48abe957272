"""The Matrix-Tree theorem (Koo et al. 2007), by eliminating one word at a time.

Removing word k reroutes each arc d <- k to k's heads, in proportion to their weights, and
multiplies the partition by their sum. That is Gaussian elimination of the Laplacian without a
subtraction (Grassmann, Taksar and Heyman 1985), so strong cycles cost no precision. The marginals
are its derivatives. With a single root, the root counts only in the sum of the last word left.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array, method
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.simd import Vector, convert, lane, load, maximum, minimum, store, total
from fastparse.kernels.inference.lanes import (
    LANES,
    greatest,
    ldexp,
    load_some,
    numbered,
    repeat,
    store_some,
    where_greater,
)
from fastparse.kernels.inference.semirings import (
    HIGHEST_SCORE,
    LOWEST_TOTAL,
    Pair,
    Scaled,
    as_real,
    exp,
    inverse,
    log_value,
    normalise,
    plus,
    read,
    times,
    weight,
    write,
    zero,
)

UNSAFE = np.inf  # the total of a sentence that needs a wider range
_LOWEST_FLOAT32 = -(2.0**20)  # below this sum of log pivots, its exponents may not be exact

spread = method("spread")  # one cell, in every lane
gather = method("gather")  # the sum of the lanes, in every lane
put = method("put")  # the first lane, into one cell
keep = method("keep")  # a value where a vector is positive, else zero
constant = method("constant")
add_to = method("add_to")  # some cells, whose sums need not be normalised
settle = method("settle")  # normalise one cell


class Real(NamedTuple):
    """Plain floats: fast, but right only while no weight that matters underflows."""

    values: Array
    floor: float  # the lowest log weight

    def zero(self) -> Vector:
        return repeat(self.values, 0.0)

    def constant(self, value: float) -> Vector:
        return repeat(self.values, value)

    def weight(self, scores: Vector) -> Vector:
        # Rounding a weight up, not to zero, lets its derivative show whether it matters.
        return exp(where_greater(scores, -np.inf, maximum(scores, self.floor), scores))

    def read(self, cell: int) -> Vector:
        return load(self.values, cell, LANES)

    def write(self, cell: int, value: Vector) -> None:
        store(self.values, cell, value)

    def times(self, a: Vector, b: Vector) -> Vector:
        return a * b

    def plus(self, a: Vector, b: Vector) -> Vector:
        return a + b

    def inverse(self, a: Vector) -> Vector:
        return repeat(self.values, 1.0 / lane(a, 0))

    def spread(self, cell: int) -> Vector:
        return repeat(self.values, self.values[np.uint64(cell)])

    def gather(self, value: Vector) -> Vector:
        return repeat(self.values, total(value))

    def put(self, cell: int, value: Vector) -> None:
        self.values[np.uint64(cell)] = lane(value, 0)

    def add_to(self, cell: int, value: Vector) -> None:
        store(self.values, cell, load(self.values, cell, LANES) + value)

    def settle(self, cell: int) -> None:
        pass

    def keep(self, value: Vector, sign: Vector) -> Vector:
        return where_greater(sign, 0.0, value, 0.0)

    def log_value(self, cell: int) -> float:
        return math.log(np.float64(self.values[cell]))

    def as_real(self, value: Vector) -> Vector:
        return value


class Wide(NamedTuple):
    """`Scaled` numbers, for any range."""

    exponents: Array
    mantissas: Array
    floor: float = -np.inf

    def constant(self, value: float) -> Pair:
        return repeat(self.exponents, 0.0), repeat(self.exponents, value)

    def spread(self, cell: int) -> Pair:
        exponents, mantissas = self.exponents, self.mantissas
        return repeat(exponents, exponents[cell]), repeat(mantissas, mantissas[cell])

    def gather(self, value: Pair) -> Pair:
        top = repeat(self.exponents, greatest(value[0]))
        return normalise(top, repeat(self.mantissas, total(ldexp(value[1], value[0] - top))))

    def put(self, cell: int, value: Pair) -> None:
        self.exponents[cell], self.mantissas[cell] = lane(value[0], 0), lane(value[1], 0)

    def add_to(self, cell: int, value: Pair) -> None:
        exponents, mantissas = plus(self, read(self, cell), value)
        store(self.exponents, cell, exponents)
        store(self.mantissas, cell, mantissas)

    def settle(self, cell: int) -> None:
        put(self, cell, normalise(*spread(self, cell)))

    def keep(self, value: Pair, sign: Vector) -> Pair:
        return where_greater(sign, 0.0, value[0], -np.inf), where_greater(sign, 0.0, value[1], 1.0)


# A named tuple cannot inherit methods.
for _name in ("zero", "weight", "times", "plus", "inverse", "write", "log_value", "as_real"):
    setattr(Wide, _name, getattr(Scaled, _name))


class _Graph(NamedTuple):
    """Rows of the ring: arc weights, then their derivatives, then the three named here."""

    scores: Array  # [dependent, head]
    length: int
    single_root: bool
    stride: int
    slopes: int
    pivots: int
    shares: int  # of the word being removed, among its heads
    flow: int  # the derivatives of those shares


@inner
def _arcs(graph: _Graph, like: Array, word: int, at: int) -> Vector:
    """Some of a word's scores, with -inf for the cells that are no arc."""
    values = load_some(graph.scores, word * graph.scores.shape[1] + at, graph.length + 1 - at)
    distance = numbered(repeat(like, at - word))
    return where_greater(distance * distance, 0.0, convert(values, like), -np.inf)


@inner
def _weights(ring: Any, graph: _Graph, word: int, at: int, shifts: Array) -> Any:
    """The subtraction is in the type of `shifts`."""
    return weight(ring, _arcs(graph, shifts, word, at) - shifts[word])


@inner
def _swap(ring: Any, row: int, last: int) -> None:
    first, other = spread(ring, row + 1), spread(ring, row + last)
    put(ring, row + 1, other)
    put(ring, row + last, first)


@inner
def _place(word: int, last: int) -> int:
    """Word `last` trades places with word 1, which is removed last."""
    return 1 if word == last else last if word == 1 else word


@inner
def _shift(graph: _Graph, like: Array, shifts: Array) -> tuple[float, int]:
    """Find each word's best score. Returns their sum, and the word that most prefers the root."""
    sum_, last, lead = 0.0, 1, -np.inf
    for word in range(1, graph.length + 1):
        best = repeat(like, -np.inf)
        for at in range(0, graph.stride, LANES):
            best = maximum(best, minimum(_arcs(graph, like, word, at), np.inf))
        shifts[word] = shift = greatest(best)
        sum_ += shift if shift < HIGHEST_SCORE else np.nan
        if graph.scores[word, 0] - shift > lead:
            last, lead = word, graph.scores[word, 0] - shift
    return sum_, last


@inner
def _counted(ring: Any, graph: _Graph, value: Any, word: int, at: int) -> Any:
    """The lanes of a row that count in a word's sum."""
    numbers = numbered(repeat(ring[0], at))
    lowest = 0.0 if graph.single_root and word > 1 else -1.0
    return keep(ring, value, (numbers - lowest) * (repeat(ring[0], word) - numbers))


@inner
def _shares(ring: Any, graph: _Graph, word: int, scale: Any) -> None:
    for at in range(0, word, LANES):
        earlier = numbered(repeat(ring[0], at - word)) * -1.0
        row = keep(ring, read(ring, word * graph.stride + at), earlier)
        write(ring, graph.shares + at, times(ring, row, scale))


@inner
def _eliminate(ring: Any, graph: _Graph) -> tuple[float, int]:
    """The log partition; or -inf and a word whose sum is too small."""
    log_z = 0.0
    for word in range(graph.length, 0, -1):
        pivot = zero(ring)
        for at in range(0, word, LANES):
            row = _counted(ring, graph, read(ring, word * graph.stride + at), word, at)
            pivot = plus(ring, pivot, row)
        pivot = gather(ring, pivot)
        put(ring, graph.pivots + word, pivot)
        _shares(ring, graph, word, inverse(ring, pivot))
        for dependent in range(1, word):
            settle(ring, dependent * graph.stride + word)
        for at in range(0, word, LANES):
            shares = read(ring, graph.shares + at)
            row = word * graph.stride
            while row > graph.stride:  # downwards, as the next pivot waits for the first of these
                row -= graph.stride
                add_to(ring, row + at, times(ring, spread(ring, row + word), shares))
    for word in range(graph.length, 0, -1):
        log_pivot = log_value(ring, graph.pivots + word)
        if not log_pivot > ring.floor:
            return -np.inf, word
        log_z += log_pivot
    return log_z, 0


@inner
def _differentiate(ring: Any, graph: _Graph) -> None:
    """Put the words back, and find the derivative of the log partition by each weight."""
    for word in range(1, graph.length + 1):
        scale = inverse(ring, spread(ring, graph.pivots + word))
        _shares(ring, graph, word, scale)
        for at in range(0, graph.stride, LANES):
            write(ring, graph.flow + at, zero(ring))
            write(ring, graph.slopes + word * graph.stride + at, zero(ring))
        dependents = zero(ring)  # how many the word expects
        for dependent in range(1, word):
            row = dependent * graph.stride
            arc, slope = spread(ring, row + word), zero(ring)
            for at in range(0, word, LANES):
                slopes = read(ring, graph.slopes + row + at)
                slope = plus(ring, slope, times(ring, slopes, read(ring, graph.shares + at)))
                add_to(ring, graph.flow + at, times(ring, slopes, arc))
            slope = gather(ring, slope)
            dependents = plus(ring, dependents, times(ring, slope, arc))
            put(ring, graph.slopes + row + word, slope)
        rest = times(ring, dependents, constant(ring, -1.0))
        rest = plus(ring, constant(ring, 1.0), rest)
        for at in range(0, word, LANES):
            slopes = plus(ring, read(ring, graph.flow + at), _counted(ring, graph, rest, word, at))
            write(ring, graph.slopes + word * graph.stride + at, times(ring, slopes, scale))


@inner
def too_steep(slope: float, floor: float, itemsize: int) -> bool:
    """Weights near the floor are inexact, so their marginals must be lost in rounding."""
    return slope > math.exp(-5 * itemsize - floor)


@inner
def tree_marginals(
    ring: Any, scores: Array, length: int, single_root: bool, shifts: Array, out: Array
) -> float:
    """Fill `out[dependent, head]` and return the log partition; or -inf, NaN or UNSAFE.

    Each array of the ring holds `2 * length + 5` rows of `length + 1`, padded to whole vectors.
    `shifts` are float64 for `Wide` numbers, whose weights may matter however low they are.
    """
    stride, like = (length + LANES) // LANES * LANES, ring[0]
    size = (length + 1) * stride
    spare = 2 * size, 2 * size + stride, 2 * size + 2 * stride
    graph = _Graph(scores, length, single_root, stride, size, *spare)
    shift, last = _shift(graph, like, shifts)
    if not shift > LOWEST_TOTAL:
        return np.nan if np.isnan(shift) else -np.inf
    log_z = -np.inf
    for _ in range(2):  # a word with no way to the others must be the root's child: go again
        for word in range(1, length + 1):
            row = _place(word, last) * stride
            for at in range(0, stride, LANES):
                write(ring, row + at, _weights(ring, graph, word, at, shifts))
            _swap(ring, row, last)
        log_z, stuck = _eliminate(ring, graph)
        if not stuck:
            break
        if ring.floor > -np.inf:
            return UNSAFE
        last = _place(stuck, last)
    if shift + log_z < LOWEST_TOTAL:
        return -np.inf
    if like.itemsize == 4 and log_z < _LOWEST_FLOAT32:
        return UNSAFE
    _differentiate(ring, graph)
    steepest = repeat(like, 0.0)
    for word in range(1, length + 1):
        _swap(ring, size + _place(word, last) * stride, last)
    for word in range(1, length + 1):
        for at in range(0, stride, LANES):
            slopes = read(ring, size + _place(word, last) * stride + at)
            steepest = maximum(steepest, minimum(as_real(ring, slopes), np.inf))
            arcs = _weights(ring, graph, word, at, shifts)
            shares = minimum(maximum(as_real(ring, times(ring, slopes, arcs)), 0.0), 1.0)
            store_some(out, word * out.shape[1] + at, length + 1 - at, convert(shares, out))
    if ring.floor > -np.inf and too_steep(greatest(steepest), ring.floor, like.itemsize):
        return UNSAFE
    return shift + log_z


def all_marginals(
    ring: Any,
    scores: Array,
    lengths: Array,
    order: Array,
    single_root: bool,
    shifts: Array,
    out: Array,
    totals: Array,
) -> None:
    for b in order:
        totals[b] = tree_marginals(ring, scores[b], lengths[b], single_root, shifts, out[b])
