from typing import Any

from fastparse.kernels.core.simd import Vector

def trailing_zeros(bits: int) -> int:
    """The place of the lowest bit that is set."""

def lanes_above(vector: Vector, bound: Any) -> int:
    """A bit for each lane of floats that is greater than `bound`. There are at most 32 lanes."""
