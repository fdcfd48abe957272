"""Joining the chunks of a long text, for a parser so quick that the cost of each chunk shows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fastparse.core.batch import Chunk, one_document
from fastparse.formats.lines import is_running_text
from fastparse.kernels.core.arrays import PADDING
from fastparse.kernels.formats.conllu_writer import NEW_PARAGRAPH

_MOST_JOINED, _MOST_IN_ALL_THREADS = 4, 6
_EARLIER = 4  # chunks that must have gone before for each one added, so that threads end together


def _joined(parts: list[Chunk]) -> Iterator[Chunk]:
    if len(parts) <= 1:
        yield from parts
        return
    whole = one_document(b"".join(part.text[:-PADDING].data for part in parts))
    closed, urgent = parts[-1].closed, parts[-1].urgent
    yield replace(parts[0], text=whole.text, extents=whole.extents, closed=closed, urgent=urgent)


def lengthened(stream: Iterable[Chunk], threads: int) -> Iterator[Chunk]:
    """The same input, where chunks of whole paragraphs are joined to those that continue them."""
    most, held = min(_MOST_JOINED, _MOST_IN_ALL_THREADS // max(threads, 1)), list[Chunk]()
    try:
        for count, chunk in enumerate(stream):
            plain = is_running_text(chunk) and not any(chunk.context)
            if not plain or chunk.opening != NEW_PARAGRAPH:
                yield from _joined(held)
                held = []
            held.append(chunk)
            full = len(held) >= min(most, 1 + count // _EARLIER)
            if full or not plain or chunk.closed or chunk.urgent:
                yield from _joined(held)
                held = []
    except Exception:  # the text before an error still gets its results
        yield from _joined(held)
        raise
    yield from _joined(held)
