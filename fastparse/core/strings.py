"""Between Python's strings and the columns of bytes that kernels work on."""

from collections.abc import Callable, Sequence

import numpy as np

from fastparse.kernels.core import hashing
from fastparse.kernels.core.arrays import PADDING, Array, Bytes, Ints, Keys, Spans, Strings
from fastparse.kernels.core.numbering import number_keys
from fastparse.kernels.core.strings import concatenate
from fastparse.kernels.formats.columns import join_lines

# NumPy allocates a fifth faster from a dtype than from a class, which shows in a short sentence.
BYTE, SHORT, INT = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int32)
NO_INTS: Ints = np.empty(0, np.int32)
NO_SPANS: Spans = np.empty((0, 2), np.int32)
_PAD = bytes(PADDING)


def padded(data: bytes | bytearray | memoryview) -> Bytes:
    return np.frombuffer(bytearray().join((data, _PAD)), BYTE)


def offsets_of(lengths: Array | Sequence[int]) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> tuple[Array, Ints]:
    """The indices in some ranges, one after another, and each range's offset among them."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets


def spans_between(offsets: Array, gap: int = 0) -> Spans:
    """The span from each offset to `gap` bytes before the next."""
    spans = np.empty((len(offsets) - 1, 2), np.int32)
    spans[:, 0], spans[:, 1] = offsets[:-1], offsets[1:] - gap
    return spans


def lengths_of(spans: Spans) -> Ints:
    return spans[:, 1] - spans[:, 0]


def split_lines(data: bytes) -> Strings:
    """The lines of a text in which every line ends with a line feed."""
    text = padded(data)
    return Strings(text, spans_between(np.append(-1, np.flatnonzero(text == 10)) + 1, gap=1))


def pack(values: Sequence[str]) -> Strings:
    """A column of strings that hold no line feed."""
    return split_lines("\n".join([*values, ""]).encode())


def spread(strings: Strings, gaps: Array | int, filler: int) -> Strings:
    """A copy with the strings in order, each followed by `gaps` bytes of `filler`."""
    lengths = lengths_of(strings.spans)
    offsets = offsets_of(lengths + gaps)
    data = np.empty(offsets[-1] + PADDING, np.uint8)
    concatenate(strings, offsets, filler, data)
    return Strings(data, np.stack([offsets[:-1], offsets[:-1] + lengths], axis=1))


def as_lines(strings: Strings) -> str:
    data, spans = strings
    size = min(48 * len(spans), 1 << 24)  # a guess, so that one call is enough for most columns
    while (needed := join_lines(data, spans, out := np.empty(size + PADDING, np.uint8))) > size:
        size = needed
    return str(out.data[:needed], "utf-8")


def unpack(strings: Strings) -> list[str]:
    (values := as_lines(strings).split("\n")).pop()
    return values


def take(strings: Strings, indices: Array) -> Strings:
    return Strings(strings.data, strings.spans.take(indices, 0))


def digests(strings: Strings) -> Keys:
    keys = np.empty(len(strings.spans), np.uint64)
    hashing.digest_all(strings, keys)
    return keys


def mixed(*columns: Array) -> Keys:
    """A hash of each row of some columns of integers."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashing.mix_all(keys, column.astype(np.uint64))
    return keys


def numbered(keys: Keys) -> tuple[Ints, Array]:
    """Where each different hash first occurs, and each one's number in that order."""
    table = np.zeros(2 << len(keys).bit_length(), np.int32)
    firsts, numbers = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    return firsts[: number_keys(np.ascontiguousarray(keys), table, firsts, numbers)], numbers


def distinct(*columns: Strings) -> tuple[list[tuple[str, ...]], Array]:
    """The different rows of some columns in order of appearance, and each row's number."""
    firsts, numbers = numbered(mixed(*map(digests, columns)))
    values = zip(*(unpack(take(column, firsts)) for column in columns), strict=True)
    return list(values), numbers


def mapped(column: Strings, function: Callable[[str], int]) -> Keys:
    """A number for each string, with one call for each different string."""
    firsts, numbers = numbered(digests(column))
    return np.array([*map(function, unpack(take(column, firsts)))], np.uint64)[numbers]


def hash_table(keys: Keys, values: Array, fullest: float = 0.5) -> Keys:
    """A table for `hashing.find`."""
    table = np.zeros(1 << int(len(keys) / fullest).bit_length(), np.uint64)
    hashing.fill_table(np.ascontiguousarray(keys), values.astype(np.int32), table)
    return table


def sentence_numbers(offsets: Ints) -> Ints:
    """The sentence of each word or phrase."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
