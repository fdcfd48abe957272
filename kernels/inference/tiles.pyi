from typing import Any

from numpy.typing import NDArray

from fastparse.kernels.core.simd import Vector

def transpose(
    source: NDArray[Any], first: int, step: int, target: NDArray[Any], place: int, stride: int
) -> None:
    """Transpose LANES vectors, `step` apart from `first`, to be `stride` apart from `place`.

    The two arrays may hold floats of different widths.
    """

def fold(tile: Vector) -> Vector:
    """The sum of the vectors of LANES that make up a long one, in the order that `total` has."""

def add_scaled(sums: Vector, tile: Vector, factor: Vector) -> Vector:
    """`sums + tile * factor`, where each vector of LANES in the tile has the same factor."""

def has_wide_registers() -> bool:
    """Whether a register holds LANES floats. It is a constant, so a branch on it costs nothing."""

def flush_subnormals() -> int:
    """Round subnormal results to zero on x86, where they can be very slow. Returns the old mode."""

def restore_subnormals(mode: int) -> None: ...
