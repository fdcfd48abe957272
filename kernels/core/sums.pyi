from typing import Any

def add_saturating(a: Any, b: Any) -> Any:
    """`a + b`, where signed integers stop at the ends of their range."""

def four_totals(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each of four vectors, as a vector, for a third of the work."""

def clear_leader(scores: Any, margin: int) -> int:
    """The lane of signed integers that leads all others by a positive margin, else their number."""
