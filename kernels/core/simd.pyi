from typing import Any, Self

from numpy.typing import NDArray

class Vector:
    """Lanes of one type. A scalar operand is converted to that type and repeated."""

    def __add__(self, other: Any) -> Self: ...
    def __sub__(self, other: Any) -> Self: ...
    def __mul__(self, other: Any) -> Self: ...
    def __truediv__(self, other: Any) -> Self: ...
    def __and__(self, other: Any) -> Self: ...
    def __or__(self, other: Any) -> Self: ...
    def __xor__(self, other: Any) -> Self: ...
    def __lshift__(self, other: Any) -> Self: ...
    def __rshift__(self, other: Any) -> Self: ...

def load(array: NDArray[Any], index: Any, count: int) -> Vector:
    """`count` (a constant) elements from a flat index; no alignment is needed."""

def load_like(other: Vector, array: NDArray[Any], index: Any) -> Vector:
    """As many elements as `other` has."""

def store(array: NDArray[Any], index: Any, vector: Vector) -> None: ...
def splat(value: Any, count: int) -> Vector: ...
def lane(vector: Vector, index: int) -> Any: ...
def convert(vector: Vector, dtype: Any) -> Vector:
    """Each lane as a NumPy scalar type, or as the element type of an array."""

def maximum(a: Vector, b: Any) -> Vector:
    """`a` where `a > b`, else `b`."""

def minimum(a: Vector, b: Any) -> Vector: ...
def total(vector: Vector) -> Any:
    """The sum of the lanes, whose number is a power of two."""

def reinterpret(vector: Vector, dtype: Any) -> Vector:
    """The same bits, as lanes of another type."""

def count_below(vector: Vector, bound: Any) -> int:
    """How many leading lanes of an unsigned vector are below `bound`."""

def multiply_pairs(a: Vector, b: Vector) -> Vector:
    """Half as many lanes, whose total is the dot product; int16 gives int32."""

def widen(vector: Vector) -> Vector:
    """int8 lanes as int16, so that they can be summed; other types as they are."""
