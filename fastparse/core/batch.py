"""The units of work: a chunk of input, and the batch of flat arrays that it becomes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from threading import Event
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastparse.core.parallel import ordered_map
from fastparse.core.strings import INT, NO_INTS, offsets_of, pack, padded
from fastparse.kernels.core.arrays import PADDING, Array, Bytes, Floats, Ints, Spans, Strings
from fastparse.kernels.formats.columns import code_point_spans
from fastparse.kernels.formats.conllu_reader import Table
from fastparse.kernels.formats.conllu_writer import NEW_DOCUMENT, Columns
from fastparse.kernels.trees.brackets import Brackets

R = TypeVar("R")
Numberer = Callable[["Batch"], None]

NO_STRINGS = pack([])
WORD_STRINGS = ("forms", "lemmas", "upos", "xpos", "feats", "labels")  # a batch's such columns
_PREDICTED = WORD_STRINGS[1:]


@dataclass(slots=True)
class Chunk:
    """Whole documents, whole lines or sentences, or a stretch of one long document."""

    format: str  # text, lines, tokens or conllu
    text: Bytes
    extents: Spans  # of its documents; each line of `lines` and `tokens` is one
    source: str = "<text>"
    first_line: int = 1
    names: Sequence[str] = ()  # of its documents, where an output holds several
    opening: int = NEW_DOCUMENT
    closed: bool = True  # whether its last document ends here
    offset: int = 0  # code points of its first document that came before it
    apart: bool = False  # whether its documents are separate texts, rather than lines of one file
    urgent: bool = False  # more input may be long in coming
    tags: Strings | None = None  # of its words, if it was read from brackets
    columns: int = 10  # that a row had before it was rewritten as CoNLL-U
    by_line: bool = False  # whether each line of its text is a paragraph
    context: tuple[bytes, bytes] = (b"", b"")  # text before and after a cut within a paragraph


def one_document(data: bytes | memoryview, form: str = "text") -> Chunk:
    return Chunk(form, padded(data), np.array((0, len(data)), INT, ndmin=2))


class Rank(NamedTuple):
    """The trees at one place in the k-best lists of a batch."""

    heads: Ints
    labels: Strings
    scores: Array  # of each sentence; -inf where it has no more trees
    confidence: Floats | None
    brackets: Brackets | None = None
    xpos: Strings = NO_STRINGS  # with brackets, whose parsers choose the tags too


@dataclass(slots=True)
class Batch:
    """The words of a chunk as columns. Stages fill those that they predict."""

    chunk: Chunk
    documents: Ints  # offsets into the sentences
    sentences: Ints  # offsets into the words
    tokens: Spans  # of each word in the chunk's text; a multiword token's words share one
    forms: Strings
    table: Table | None = None  # the rows, if the chunk is CoNLL-U
    parsed: bool = False
    first_number: int = 1  # for sentence ids
    lemmas: Strings = NO_STRINGS
    upos: Strings = NO_STRINGS
    xpos: Strings = NO_STRINGS
    feats: Strings = NO_STRINGS
    labels: Strings = NO_STRINGS
    heads: Ints = field(default_factory=lambda: NO_INTS)
    confidence: Floats | None = None  # that each word's head is right, if it was asked for
    fallback: Array | None = None  # whether a fallback built each sentence; None if it built none
    foreign: int = 0  # how many of its sentences are in text that the model mostly does not know
    ranks: Sequence[Rank] = ()  # if k-best lists were asked for
    brackets: Brackets | None = None  # from a constituency parser or treebank
    first_numbers: Sequence[int] = ()  # of each document, if they were copied from another batch

    def first_number_of(self, document: int) -> int:
        """The number in the id of a document's first sentence."""
        if self.first_numbers:
            return self.first_numbers[document]
        is_line = self.chunk.format != "text" and not self.chunk.apart
        return self.first_number + (document if is_line else 0)

    def fallbacks(self) -> Array:
        return (
            np.zeros(len(self.sentences) - 1, np.bool_) if self.fallback is None else self.fallback
        )

    def columns(self, words: slice | None = None) -> Columns:
        strings = (self.forms, self.lemmas, self.upos, self.xpos, self.feats, self.labels)
        if words is None:
            return Columns(*strings, self.heads)
        parts = (Strings(column.data, column.spans[words]) for column in strings)
        return Columns._make([*parts, self.heads[words]])

    def words_of(self, first: int, last: int) -> slice:
        """The words of the documents `first:last`."""
        word, sentence = self.sentences.item, self.documents.item
        return slice(word(sentence(first)), word(sentence(last)))

    def ranges(self, first: int, last: int) -> Spans:
        """The tokens of some documents in code points, counted from the start of their extents."""
        words = self.sentences[self.documents[first : last + 1]]
        ranges = np.empty((words[-1] - words[0], 2), np.int32)
        code_point_spans(
            self.chunk.text, self.chunk.extents[first:last], words, self.tokens, ranges
        )
        return ranges


def _join_strings(columns: Sequence[Strings], padding: int = 0) -> Strings:
    """One column from several; those that share their bytes, as tags do, go on sharing them."""
    if all(column.data is columns[0].data for column in columns):
        return Strings(columns[0].data, np.concatenate([column.spans for column in columns]))
    data = [column.data[: len(column.data) - padding] for column in columns[:-1]]
    shifts = np.cumsum([0, *map(len, data)]).tolist()
    spans = [column.spans + shift for column, shift in zip(columns, shifts, strict=True)]
    return Strings(np.concatenate([*data, columns[-1].data]), np.concatenate(spans))


def _join_confidences(parts: Sequence[Batch] | Sequence[Rank]) -> Floats | None:
    columns = [part.confidence for part in parts if part.confidence is not None]
    return np.concatenate(columns) if columns else None


def _join_brackets(parts: Sequence[Batch] | Sequence[Rank]) -> Brackets | None:
    if not (present := [part.brackets for part in parts if part.brackets is not None]):
        return None
    offsets, spans, labels = zip(*present, strict=True)
    sizes = np.concatenate([*map(np.diff, offsets)])
    return Brackets(offsets_of(sizes), np.concatenate(spans), _join_strings(labels))


def _join_ranks(parts: Sequence[Rank]) -> Rank:
    return Rank(
        heads=np.concatenate([part.heads for part in parts]),
        labels=_join_strings([part.labels for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        confidence=_join_confidences(parts),
        brackets=_join_brackets(parts),
        xpos=_join_strings([part.xpos for part in parts]),
    )


def analyses_of(parts: Sequence[Batch]) -> dict[str, Any]:
    """The fields that parsing fills, for the sentences of all the parts together."""
    fallback = np.concatenate([part.fallbacks() for part in parts])
    return {
        **{name: _join_strings([getattr(part, name) for part in parts]) for name in _PREDICTED},
        "heads": np.concatenate([part.heads for part in parts]),
        "confidence": _join_confidences(parts),
        "brackets": _join_brackets(parts),
        "fallback": fallback if fallback.any() else None,
        "ranks": [*map(_join_ranks, zip(*(part.ranks for part in parts), strict=True))],
    }


def _join(parts: list[Batch]) -> Batch:
    text, tokens = _join_strings([Strings(part.chunk.text, part.tokens) for part in parts], PADDING)
    shifts = np.cumsum([0, *(len(part.tokens) for part in parts)], dtype=np.int32)
    starts: list[Array] = [part.sentences[:-1] + shifts[k] for k, part in enumerate(parts)]
    sentences = np.concatenate([*starts, shifts[-1:]])
    extents = np.array([[0, len(text) - PADDING]], np.int32)
    return replace(
        parts[0],
        chunk=replace(parts[0].chunk, text=text, extents=extents, closed=True),
        documents=np.array([0, len(sentences) - 1], np.int32),
        sentences=sentences,
        tokens=tokens,
        forms=_join_strings([part.forms for part in parts]),
        foreign=sum(part.foreign for part in parts),
        **analyses_of(parts),
    )


def whole_documents(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Put the stretches of each long document together again."""
    parts: list[Batch] = []
    for batch in batches:
        parts.append(batch)
        if batch.chunk.closed:
            yield _join(parts) if len(parts) > 1 else batch
            parts = []


def numbered_map(
    work: Callable[[Chunk, Numberer], R], chunks: Iterable[Chunk], threads: int
) -> Iterator[R]:
    """`ordered_map`, where `work` also gets a function that numbers its batch's sentences.

    That function waits for the chunk before, so call it as soon as the sentences are known. One
    thread can then take a chunk all the way to its output, while it is still in that core's cache.
    """
    following = 1

    def run(job: tuple[Chunk, tuple[Event, Event]]) -> R:
        chunk, (before, after) = job

        def number(batch: Batch) -> None:
            nonlocal following
            before.wait()
            if chunk.format in ("lines", "tokens"):
                batch.first_number = chunk.first_line
            else:
                batch.first_number = 1 if chunk.opening == NEW_DOCUMENT else following
                following = batch.first_number + len(batch.sentences) - 1
            after.set()

        try:
            return work(chunk, number)
        finally:
            after.set()

    (start := Event()).set()
    jobs = zip(chunks, pairwise(chain([start], iter(Event, None))), strict=False)
    return ordered_map(run, jobs, threads, lambda job: job[0].urgent)
