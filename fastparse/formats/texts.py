"""Checking the texts that callers give to the library, often straight from a data frame."""

import sys
from collections.abc import Iterable, Mapping

import numpy as np

# Classes of tables have one of these, and classes of columns have none.
_TABLE_ATTRIBUTES = ("columns", "column_names", "schema")


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or the NA or NaT of pandas or NumPy."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(np.isnan(value))
    pandas = sys.modules.get("pandas")  # none of its values exist unless it has been imported
    return value is None or any(value is getattr(pandas, name, None) for name in ("NA", "NaT"))


def refuse_table(value: object) -> None:
    """Raise for a table or a mapping, since iterating over one gives its column names or rows."""
    kind = type(value)
    if isinstance(value, Mapping) or any(hasattr(kind, name) for name in _TABLE_ATTRIBUTES):
        values = " or data.values()" if isinstance(value, Mapping) else ""
        raise TypeError(
            f"expected texts, not a whole {kind.__name__}; "
            f'pass one column of it, such as data["text"]{values}'
        )


def check_texts(texts: object) -> None:
    """Raise for what can be iterated over but is no collection of texts."""
    if isinstance(texts, str | bytes):
        raise TypeError("expected an iterable of texts, not one text; use parse for one text")
    refuse_table(texts)


def as_text(value: object, source: str) -> str:
    """A value as a string, which is empty if the value is missing."""
    if isinstance(value, str):
        return value
    if hasattr(type(value), "as_py"):  # an item of an Arrow array
        return as_text(getattr(value, "as_py")(), source)  # noqa: B009
    if is_missing(value):
        return ""
    message = f"{source} is of type {type(value).__name__}, not str"
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        message += '; pipe takes a list or one column of texts, such as data["text"]'
    raise TypeError(message)
