from typing import Any

from numpy.typing import NDArray

from fastparse.kernels.core.simd import Vector

STRIP: int

def pack(first: Vector, second: Vector) -> Vector:
    """16 floats' worth of bits, with the upper half of each of 32 floats, rounded (bfloat16)."""

def unpack(array: NDArray[Any], index: Any) -> Vector:
    """The STRIP floats that were packed at a flat index."""

def transpose(
    source: NDArray[Any],
    first: Any,
    picks: NDArray[Any],
    target: NDArray[Any],
    start: Any,
    places: NDArray[Any],
) -> None:
    """Write the columns of 16 rows of 16, read from `first + picks[k]`, at `start + places[k]`."""
