"""The cells of a chart of sums, each of which is scaled by its own power of two.

A chart has `rows`, where each width's cells start, and `exponents` by cell. A width counts the
words after the first, and a split is the width of the left child.
"""

from typing import Any

import numpy as np

from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.simd import Vector, maximum, minimum
from fastparse.kernels.inference.lanes import exponent, greatest

_REACH = 63
_POWERS = (2.0 ** np.arange(-_REACH, _REACH + 1)).astype(np.float32)


@inner
def power(bits: int) -> Any:
    """Two to that power, within bounds that keep products finite."""
    return _POWERS[np.uint64(min(max(bits, -_REACH), _REACH) + _REACH)]


@inner
def magnitude(values: Vector) -> Any:
    """The exponent of the greatest."""
    return np.int64(greatest(minimum(maximum(exponent(values), -_REACH), _REACH)))


@inner
def lay_out(chart: Any, size: int) -> None:
    for width in range(size):
        chart.rows[width] = width * size - width * (width - 1) // 2


@inner
def halves(chart: Any, width: int, start: int, split: int) -> tuple[Any, Any]:
    right = chart.rows[np.uint64(width - 1 - split)] + start + split + 1
    return chart.rows[np.uint64(split)] + start, right


@inner
def scale_of(chart: Any, left: int, right: int) -> Any:
    """The exponent of a product of two cells."""
    return chart.exponents[np.uint64(left)] + chart.exponents[np.uint64(right)]
