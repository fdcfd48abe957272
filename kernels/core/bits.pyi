from typing import Any

from fastparse.kernels.core.simd import Vector

def lanes_above(vector: Vector, bound: Any) -> int:
    """A bit for each lane of floats that exceeds `bound`."""

def trailing_zeros(bits: Any) -> int:
    """The place of the lowest bit that is set."""

def count_bits(bits: Any) -> int: ...
