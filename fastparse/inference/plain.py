"""Marginals in plain floats, which are right for most sentences and say when they are not."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fastparse.core.dispatch import direct
from fastparse.inference.inputs import buffers, share_out
from fastparse.kernels.core.generic import Array, specialise
from fastparse.kernels.inference.bands import line_length
from fastparse.kernels.inference.chart import SLOTS, row_stride
from fastparse.kernels.inference.lanes import LANES
from fastparse.kernels.inference.plain import Range, plain_marginals
from fastparse.kernels.inference.recursions import SIBLINGS, Recursion
from fastparse.kernels.inference.sheets import NOTES

Bind = Callable[[Array, Array], Any]  # makes a problem from its lines and its room for edges

MOST_POSITIONS = 512  # sums over longer sentences seldom stay in range
_COLUMNS = 512  # sentences times positions: more would not stay in the cache
_SIBLING_CELLS = 1_200_000  # likewise, for sentences times the cube of their positions
_RANGES: dict[Any, dict[Any, Range]] = {  # by the type of the scores, the types to sum in
    np.float32: {
        np.float32: Range(lowest=-81.0, drift=30.0, risk=2.0**-36, offset=2.0**14),
        np.float64: Range(lowest=-700.0, drift=400.0, risk=2.0**-60, offset=2.0**14, inherits=True),
    },
    np.float64: {np.float64: Range(lowest=-700.0, drift=200.0, risk=2.0**-200, offset=1e11)},
}
_direct: Callable[[Any], Callable[..., None]] = cache(direct)


def solve(recursion: Recursion, bind: Bind, sizes: Array, dtype: Any, threads: int) -> Array:
    """Each sentence's log partition, or NaN if its marginals must be found another way."""
    totals, tables = np.full(len(sizes), np.nan), len(recursion.tables) - 1

    def attempt(part: Array, floats: Any, allowed: Range) -> None:
        order, ordered = np.zeros((2, len(part) + LANES), np.int64)
        order[:-LANES], ordered[:-LANES] = part, sizes[part]
        size = int(ordered[0])
        most = min(_COLUMNS, _SIBLING_CELLS // size**2) if recursion is SIBLINGS else _COLUMNS
        columns = max(size, min(most, size * min(LANES, 4 * len(part) // 3)))
        stride = row_stride(columns + LANES)
        table, band = (size + 2) * stride, 2 * (size + LANES) * stride
        edges = (columns // 3 // LANES + 2) * size**2 * LANES if recursion is SIBLINGS else 0
        rooms = [(tables + SLOTS) * table, tables * table, band, NOTES * LANES, edges]
        *arrays, notes, weights, lines = buffers([*rooms, LANES * line_length(size)], floats)
        problem, sheet = bind(lines.view(dtype), weights), (*arrays, notes.reshape(NOTES, LANES))
        run = _direct(specialise(plain_marginals, type(problem), dtype, floats))
        run(problem, recursion, sheet, allowed, order, ordered, columns, totals)

    def work(part: Array) -> None:
        for floats, allowed in _RANGES[dtype].items():
            attempt(part, floats, allowed)
            if not len(part := part[np.isnan(totals[part])]):
                break

    by_size = (-sizes).argsort(kind="stable")
    share_out(work, by_size, threads, LANES if sizes[by_size[0]] < 64 else 1)
    return totals
