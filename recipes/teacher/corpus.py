"""A CoNLL-U file as flat columns of words, and the windows in which the encoder reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
WINDOW_WORDS = 100

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass
class Corpus:
    rows: list[list[str]]  # ten fields for each word
    ranges: dict[int, list[str]]  # each multiword token's fields, by its first word
    starts_sentence: Flags
    starts_paragraph: Flags
    starts_token: Flags
    spaced: Flags  # white space comes before the word

    @classmethod
    def read(cls, path: Path) -> "Corpus":
        rows: list[list[str]] = []
        ranges, flags = {}, []
        sentence = paragraph = spaced = True
        token_end = 0
        with xopen(path, encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                row = line.rstrip("\r\n").split("\t")
                if line.startswith("#"):
                    paragraph |= line.startswith(("# newpar", "# newdoc"))
                elif line.isspace():
                    sentence = True
                elif len(row) != 10:
                    raise ValueError(f"{path}:{number}: expected 10 columns, found {len(row)}")
                elif "-" in row[ID]:
                    first, last = map(int, row[ID].split("-"))
                    ranges[len(rows)] = row
                    token_end = len(rows) + last - first + 1
                elif "." not in row[ID]:
                    token = ranges.get(len(rows), row if len(rows) >= token_end else None)
                    flags.append((sentence, paragraph, bool(token), bool(token) and spaced))
                    if token:
                        spaced = "SpaceAfter=No" not in token[MISC]
                    rows.append(row)
                    sentence = paragraph = False
        return cls(rows, ranges, *np.array(flags, bool).reshape(-1, 4).T)

    @classmethod
    def of_words(cls, sentences: list[list[str]]) -> "Corpus":
        """Each sentence is a paragraph, with a space between any two words."""
        rows = [["_", form] for words in sentences for form in words]
        starts = np.array([not place for words in sentences for place in range(len(words))], bool)
        return cls(rows, {}, starts, starts, np.ones_like(starts), np.ones_like(starts))

    def column(self, field: int) -> list[str]:
        return [row[field] for row in self.rows]

    def windows(self, rng: np.random.Generator | None = None) -> Ints:
        """(start, end) of runs of whole sentences within a paragraph; `rng` varies their size."""
        cuts, limit = [0], WINDOW_WORDS
        for start, end in spans(self.starts_sentence).tolist()[1:]:
            if self.starts_paragraph[start] or end - cuts[-1] > limit:
                cuts.append(start)
                limit = int(rng.integers(20, WINDOW_WORDS)) if rng else WINDOW_WORDS
        return np.array(list(pairwise([*cuts, len(self.rows)])))


def spans(starts: Flags) -> Ints:
    """(start, end) of the runs that begin at each true flag."""
    edges = np.append(np.flatnonzero(starts), len(starts))
    return np.stack([edges[:-1], edges[1:]], axis=1)


def by_length(lengths: Ints, cells: int) -> Iterator[Ints]:
    """Indices in groups of similar length, each at most `cells` long in all when padded."""
    order = np.argsort(lengths, kind="stable")
    first = 0
    for last, length in enumerate(lengths[order].tolist()):
        if last > first and (last - first + 1) * length > cells:
            yield order[first:last]
            first = last
    if len(order):
        yield order[first:]


def padded(ranges: Ints) -> tuple[Ints, Flags]:
    """The indices in each (start, end), padded with its last, and a mask of the real ones."""
    starts, ends = ranges[:, :1], ranges[:, 1:]
    indices = starts + np.arange((ends - starts).max())
    return np.minimum(indices, ends - 1), indices < ends
