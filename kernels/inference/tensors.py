"""The heavy steps on dense rule tensors: exponentials, and many small matrix products."""

from functools import cache
from typing import Any

import numba
import numpy as np

from fastparse.kernels.core.generic import Array, specialise
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import load, maximum, minimum, splat, store
from fastparse.kernels.inference.lanes import LANES, greatest, load_some, repeat, store_some
from fastparse.kernels.inference.semirings import LOWEST_TOTAL, Pair, exp, peak
from fastparse.kernels.inference.tiles import has_wide_registers

_WIDE = 4 * LANES


@inner
def shift_of(scores: Array, start: int, count: int) -> float:
    """The greatest of some scores, or inf if one is NaN."""
    best, whole = splat(peak(scores, start, 0), _WIDE), count - count % _WIDE
    for at in range(start, start + whole, _WIDE):  # one vector would wait for each maximum
        best = maximum(best, minimum(load(scores, at, _WIDE), np.inf))
    rest = peak(scores, start + whole, count - whole)
    return max(np.float64(greatest(best)), np.float64(rest), LOWEST_TOTAL)


@inner
def exponentials(scores: Array, start: int, shift: float, out: Array) -> None:
    """Fill `out` with `exp(score - shift)`, from a flat index."""
    whole = out.size - out.size % LANES
    for at in range(0, whole, LANES):
        store(out, at, exp(load(scores, start + at, LANES) - shift))
    rest = out.size - whole
    store_some(out, whole, rest, exp(load_some(scores, start + whole, rest) - shift))


def scale_rows(scores: Array, rows: Array, out: Array, shifts: Array) -> None:
    """`out[i] = exp(scores[rows[i]] - shifts[i])`, with the row's greatest score as its shift."""
    count = scores.shape[1]
    for index, row in enumerate(rows):
        shifts[index] = shift_of(scores, row * count, count)
        exponentials(scores, row * count, shifts[index], out[index])


@inner
def _add_product(sums: Pair, factor: float, values: Pair) -> Pair:
    return sums[0] + values[0] * factor, sums[1] + values[1] * factor


@inner
def _multiply_block(a: Array, b: Array, out: Array, top: int, left: int) -> None:
    """Six rows by two vectors of `a @ b`, or by one. Rows past the end repeat the last."""
    (height, width), zero = out.shape, (repeat(out, 0.0), repeat(out, 0.0))
    end, step = height - 1, b.strides[0] // b.itemsize
    rows = (
        top,
        min(top + 1, end),
        min(top + 2, end),
        min(top + 3, end),
        min(top + 4, end),
        min(top + 5, end),
    )
    sums, at, count = (zero, zero, zero, zero, zero, zero), left, width - left
    for k in range(a.shape[1]):
        keep_rolled()
        values, column = (
            (load_some(b, at, count), load_some(b, at + LANES, count - LANES)),
            a[:, np.uint64(k)],
        )
        sums = (
            _add_product(sums[0], column[np.uint64(rows[0])], values),
            _add_product(sums[1], column[np.uint64(rows[1])], values),
            _add_product(sums[2], column[np.uint64(rows[2])], values),
            _add_product(sums[3], column[np.uint64(rows[3])], values),
            _add_product(sums[4], column[np.uint64(rows[4])], values),
            _add_product(sums[5], column[np.uint64(rows[5])], values),
        )
        at += step
    for index in range(6):
        store_some(out, rows[index] * width + left, count, sums[index][0])
        if has_wide_registers():  # otherwise the second sums are compiled away
            store_some(out, rows[index] * width + left + LANES, count - LANES, sums[index][1])


@inner
def multiply(a: Array, b: Array, out: Array) -> None:
    for left in range(0, out.shape[1], 2 * LANES if has_wide_registers() else LANES):
        for top in range(0, out.shape[0], 6):
            _multiply_block(a, b, out, top, left)


def _multiply(a: Array, b: Array, out: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            x = a[min(i, a.shape[0] - 1), min(j, a.shape[1] - 1)]
            y = b[min(i, b.shape[0] - 1), min(j, b.shape[1] - 1)]
            multiply(x, y, out[i, j])


@cache
def _multiplier(dtype: np.dtype[Any]) -> Any:
    """One signature, for views of any strides."""
    entry: Any = specialise(_multiply, dtype.type)
    types: Any = numba.types
    view = types.Array(getattr(types, dtype.name), 4, "A", readonly=True)
    entry.compile((view, view, view.copy(layout="C", readonly=False)))
    entry.disable_compile()
    return entry


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` for arrays of four axes. At these sizes BLAS is slower, and would start threads."""
    if b.strides[3] != b.itemsize:
        b = np.ascontiguousarray(b)
    batch = max(len(a), len(b)), max(a.shape[1], b.shape[1])
    out = np.empty((*batch, a.shape[2], b.shape[3]), a.dtype)
    _multiplier(a.dtype)(a, b, out)
    return out
