"""Penn brackets: from a file to batches, and from a batch to bytes."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastparse import files
from fastparse.batch import NO_STRINGS, Batch, Chunk
from fastparse.constituency.tree import TOP
from fastparse.errors import FastparseError, InputError
from fastparse.formats import chunks
from fastparse.kernels.arrays import PADDING, Array, Strings
from fastparse.kernels.constituency import reader, writer
from fastparse.kernels.constituency.brackets import Brackets
from fastparse.kernels.formats.columns import total_length
from fastparse.kernels.formats.conllu_writer import NEW_DOCUMENT, NEW_PARAGRAPH
from fastparse.strings import distinct, pack, padded, spans_between, take, unpack

_FAULTS = {
    reader.UNCLOSED: "the tree that starts here lacks a closing bracket",
    reader.STRAY_TEXT: "text outside any bracket",
    reader.STRAY_CLOSE: "a closing bracket too many",
    reader.UNTAGGED: "in the tree that starts here, a word has no (TAG word) bracket to itself",
    reader.UNLABELLED: "the tree that starts here has an inner bracket with no label; "
    "does it lack a closing bracket?",
}
_CATEGORY = re.compile(r"-[^-]+-$|.[^-=]*")


class Trees(NamedTuple):
    """Trees as they were read. Each is a document of a `tokens` batch, with the file's labels."""

    batch: Batch
    lines: Array  # where each tree starts
    faults: dict[int, str]  # by tree
    source: Strings  # each tree's text

    def checked(self) -> "Trees":
        for tree, fault in self.faults.items():
            raise InputError(f"{self.locate(tree)}: {fault}")
        return self

    def locate(self, tree: int) -> str:
        return f"{self.batch.chunk.source}, line {self.lines[tree]}"


def category(label: str) -> str:
    """A phrase's label without its function tags and indices."""
    return found[0] if (found := _CATEGORY.match(label)) else label


def scan(data: bytes, source: str, first_line: int = 1) -> Trees:
    text = padded(data + TOP.encode())
    most = data.count(b"(") + data.count(b")") + data.count(b"\n") + 2
    places, forms, tags, spans, labels = np.empty((5, most, 2), np.int32)
    faults, sentences, offsets, stack = np.empty((4, most), np.int32)
    words = Strings(np.zeros(2 * len(data) + PADDING, np.uint8), forms)
    out = reader.Reading(places, faults, sentences, offsets, words, tags, spans, labels, stack)
    count = reader.read_trees(text, len(data), out)
    sentences, offsets = sentences[: count + 1].copy(), offsets[: count + 1].copy()
    labels = labels[: offsets[-1]].copy()
    labels[labels[:, 0] < 0] = len(data), len(data) + len(TOP)

    ends = np.append(0, np.flatnonzero(words.data == 10)[:count] + 1)
    words = Strings(words.data[: ends[-1] + PADDING].copy(), forms[: sentences[-1]].copy())
    chunk = Chunk("tokens", words.data, spans_between(ends, gap=1), source)
    chunk.tags = Strings(text, tags[: sentences[-1]].copy())
    batch = Batch(chunk, np.arange(count + 1, dtype=np.int32), sentences, words.spans, words)
    give_tags(batch)
    batch.labels, batch.heads = batch.lemmas, np.full(sentences[-1], -1, np.int32)
    batch.brackets = Brackets(offsets, spans[: offsets[-1]].copy(), Strings(text, labels))
    lines = first_line + np.searchsorted(np.flatnonzero(text == 10), places[:count, 0])
    messages = {k: _FAULTS[faults[k]] for k in np.flatnonzero(faults[:count]).tolist()}
    return Trees(batch, lines, messages, Strings(text, places[:count].copy()))


def give_tags(batch: Batch) -> None:
    """Make the tags that came with a chunk the batch's XPOS, and its other tags blank."""
    assert batch.chunk.tags is not None
    blank = take(pack(["_"]), np.zeros(len(batch.tokens), np.intp))
    batch.xpos, batch.lemmas, batch.upos, batch.feats = batch.chunk.tags, blank, blank, blank


def _cut(blocks: Iterable[bytes], source: str) -> Iterator[Trees]:
    pending, line, number = b"", 1, 1
    for block in chain(blocks, [None]):
        pending += block or b""
        if block and len(pending) < chunks.CHUNK_BYTES:
            continue
        cut = len(pending) if block is None else reader.last_boundary(padded(pending), len(pending))
        if cut:
            trees = scan(pending[:cut], source, line)
            chunk = trees.batch.chunk
            chunk.first_line = trees.batch.first_number = number  # sentence ids count trees
            chunk.urgent, chunk.opening = not block, NEW_PARAGRAPH if number > 1 else NEW_DOCUMENT
            line, number = line + pending.count(b"\n", 0, cut), number + len(trees.lines)
            pending = pending[cut:]
            if len(trees.lines):
                yield trees
        if len(pending) > chunks.MAX_UNIT_BYTES:
            raise InputError(
                f"{source}, line {line}: no tree ends a line within "
                f"{chunks.MAX_UNIT_BYTES >> 20} MiB; is a closing bracket missing?"
            )


def stream(path: files.FilePath, encoding: str = "utf-8") -> Iterator[Trees]:
    return _cut(files.read_text(path, encoding, keep_line_ends=False), files.name_of(path))


def read(path: files.FilePath, encoding: str = "utf-8") -> Trees:
    """A whole file, with its faults noted."""
    return scan(chunks.whole_file(path, encoding), files.name_of(path))


def relabel(labels: Strings, change: Callable[[str], str]) -> Strings:
    if not len(labels.spans):
        return NO_STRINGS
    values, inverse = distinct(labels)
    return take(pack([change(value) for (value,) in values]), inverse)


def cleaned(batch: Batch) -> Batch:
    """The batch with bare categories for labels, and TOP on every top node."""
    offsets, spans, labels = brackets_of(batch)
    labels = relabel(labels, category)
    top = pack([TOP]).data
    labels = Strings(np.concatenate([top, labels.data]), labels.spans + len(top))
    labels.spans[offsets[:-1][np.diff(offsets) > 0]] = 0, len(TOP)
    return replace(batch, brackets=Brackets(offsets, spans, labels))


def brackets_of(batch: Batch) -> Brackets:
    if batch.brackets is None:
        raise FastparseError("there are no brackets: they need a constituency model")
    return batch.brackets


def lines_of(batch: Batch, first: int = 0, last: int | None = None) -> Strings:
    """The trees of the sentences `first:last`; a line feed follows each in the data."""
    brackets, bounds = brackets_of(batch), slice(first, None if last is None else last + 1)
    sentences, offsets = batch.sentences[bounds], brackets.offsets[bounds]
    words, phrases = slice(sentences[0], sentences[-1]), slice(offsets[0], offsets[-1])
    atoms = batch.forms.spans[words], batch.xpos.spans[words], brackets.labels.spans[phrases]
    size = sum(writer.ESCAPE_BYTES * (total_length(a) + len(a)) for a in atoms)
    count = len(sentences) - 1
    out = Strings(np.empty(size + count + PADDING, np.uint8), np.empty((count, 2), np.int32))
    brackets = brackets._replace(offsets=offsets)
    end = writer.write_trees(sentences, batch.forms, batch.xpos, brackets, out)
    return Strings(out.data[: end + PADDING], out.spans)


def ranked(batch: Batch) -> Iterator[tuple[Batch, Array]]:
    """The batch with the trees at each place in its k-best lists, and their scores."""
    for rank in batch.ranks:
        yield replace(batch, brackets=rank.brackets, xpos=rank.xpos), rank.scores


def _write_lists(batch: Batch, first: int, last: int) -> memoryview:
    lists = [""] * (last - first)
    for trees, scores in ranked(batch):
        for k, line in enumerate(unpack(lines_of(trees, first, last))):
            if line and (score := scores[first + k]) > -np.inf:
                lists[k] += f"{score:.4f}\t{line}\n"
    return memoryview("".join(f"{lines}\n" for lines in lists).encode())


def write(batch: Batch, documents: slice = slice(None)) -> memoryview:
    """A line for each sentence, and an empty one for each empty line of `lines` and `tokens`."""
    first, last, _ = documents.indices(len(batch.documents) - 1)
    bounds = batch.documents[first : last + 1]
    if batch.ranks:
        return _write_lists(batch, bounds[0], bounds[-1])
    data, spans = lines_of(batch, bounds[0], bounds[-1])
    data = data[:-PADDING]
    if batch.chunk.format in ("lines", "tokens"):
        starts = np.append(spans[:, 0], len(data))
        data = np.insert(data, starts[bounds[:-1][np.diff(bounds) == 0] - bounds[0]], 10)
    return data.data
