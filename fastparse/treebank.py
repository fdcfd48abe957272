"""A treebank in memory as small integers, about 25 bytes a word."""

import logging
import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np

from fastparse import files
from fastparse.batch import Batch
from fastparse.errors import InputError
from fastparse.formats import conllu, treebank_format
from fastparse.formats.chunks import cut_conllu
from fastparse.kernels.arrays import Array, Ints, Strings
from fastparse.kernels.formats import conllu_reader as reader
from fastparse.progress import progress_bar
from fastparse.strings import distinct, offsets_of, ranges

T = TypeVar("T", bound=Hashable)
Paths = files.FilePath | Iterable[files.FilePath]

MAX_SENTENCE = 5_000  # words in a training sentence
MAX_WORDS = 1 << 30
_WORD_COLUMNS = ("form", "lemma", "tag", "label", "head", "token", "spaced")
_log = logging.getLogger("fastparse")


class Vocabulary(Generic[T]):
    """Numbers for values, in order of appearance."""

    def __init__(self, values: Iterable[T] = ()) -> None:
        self._numbers = {value: number for number, value in enumerate(values)}

    def number(self, value: T) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def numbers(self, values: Iterable[T]) -> Ints:
        return np.array([self.number(value) for value in values], np.int32)

    def values(self) -> list[T]:
        return list(self._numbers)


def by_frequency(values: list[T], ids: Ints) -> tuple[list[T], Ints]:
    """Renumber from the most frequent value, leaving out those that never occur."""
    counts = np.bincount(ids, minlength=len(values))
    order = np.argsort(-counts, kind="stable")
    used = [values[k] for k in order[: np.count_nonzero(counts)].tolist()]
    return used, np.argsort(order).astype(np.int32)[ids]


def as_paths(paths: Paths) -> list[files.FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@dataclass(frozen=True)
class Treebank:
    """Sentences with gold or silver (model-labelled) analyses; the gold ones come first."""

    forms: list[str]  # the values that the columns below number
    lemmas: list[str]
    tags: list[tuple[str, ...]]  # UPOS, XPOS and FEATS
    labels: list[str]
    form: Ints
    lemma: Ints
    tag: Ints
    label: Ints
    head: Ints
    token: Ints  # the form of the token that starts at each word, or -1
    spaced: Array  # whether a space follows each word's token
    sentences: Ints  # offsets into the words
    opens_paragraph: Array  # for each sentence
    gold: int  # how many sentences
    sources: list[dict[str, Any]]

    def __len__(self) -> int:
        return len(self.sentences) - 1

    @classmethod
    def read(
        cls, paths: Paths, silver: Paths = (), *, encoding: str = "utf-8", skip_bad: bool = False
    ) -> "Treebank":
        """Read CoNLL-U or Penn brackets. With `skip_bad`, malformed sentences are left out."""
        paths = as_paths(paths)
        if paths and treebank_format(paths[0]) == "ptb":
            from fastparse.constituency.treebank import read_brackets

            return read_brackets(paths, silver, encoding=encoding, skip_bad=skip_bad)
        builder = _Builder(encoding, skip_bad)
        gold = sum(builder.add_file(path, "gold") for path in as_paths(paths))
        if not gold:
            names = ", ".join(map(files.name_of, as_paths(paths)))
            raise InputError(f"{names or 'the treebank'}: no sentences to train on")
        for path in as_paths(silver):
            builder.add_file(path, "silver")
        return builder.finish(gold)

    def words_of(self, chosen: Array) -> tuple[Array, Ints]:
        """The indices of some sentences' words, and the sentences' offsets among those."""
        lengths = self.sentences[chosen + 1] - self.sentences[chosen]
        return ranges(self.sentences[chosen], lengths)

    def select(self, chosen: Array) -> Self:
        """Some of the sentences, by rising index."""
        words, offsets = self.words_of(chosen)
        return replace(
            self,
            **{name: getattr(self, name)[words] for name in _WORD_COLUMNS},
            sentences=offsets,
            opens_paragraph=self.opens_paragraph[chosen],
            gold=int(np.count_nonzero(chosen < self.gold)),
        )

    def slices(self, chosen: Array, words: int) -> Iterator[Array]:
        """`chosen` in runs of sentences with about so many words."""
        total = int(np.diff(self.sentences)[chosen].sum())
        return iter(np.array_split(chosen, min(-(-total // words), len(chosen)) or 1))


class _Builder:
    def __init__(self, encoding: str, skip_bad: bool) -> None:
        self.encoding, self.skip_bad = encoding, skip_bad
        self.values: dict[str, Vocabulary[tuple[str, ...]]] = {
            name: Vocabulary() for name in ("form", "lemma", "tag", "label")
        }
        self.columns: dict[str, list[Array]] = {
            name: [] for name in (*_WORD_COLUMNS, "length", "opens_paragraph")
        }
        self.sources: list[dict[str, Any]] = []

    def add_file(self, path: files.FilePath, role: str) -> int:
        name = files.name_of(path)
        source: dict[str, Any] = {"file": Path(name).name, "role": role, "sentences": 0, "words": 0}
        self.sources.append(source)
        skipped = 0
        with progress_bar(f"reading {source['file']}") as bar:
            for chunk in cut_conllu(path, self.encoding):
                batch = conllu.scan(chunk, trees=True)
                good = self._check(batch)
                words = self._add(batch, good)
                source["sentences"] += int(good.sum())
                source["words"] += words
                skipped += int((~good).sum())
                bar.update(words)
                if sum(source["words"] for source in self.sources) > MAX_WORDS:
                    raise InputError(f"{name}: more than {MAX_WORDS:,} words to train on")
        if skipped:
            _log.warning("%s: used %d sentences and skipped %d", name, source["sentences"], skipped)
        return int(source["sentences"])

    def _check(self, batch: Batch) -> Array:
        assert batch.table is not None
        faults = conllu.faults(batch)
        for sentence in np.flatnonzero(np.diff(batch.sentences) > MAX_SENTENCE).tolist():
            where = conllu.locate(batch, sentence, batch.table.blocks[sentence])
            faults.setdefault(sentence, f"{where}: more than {MAX_SENTENCE:,} words")
        good = np.ones(len(batch.sentences) - 1, np.bool_)
        for sentence, message in sorted(faults.items()):
            if not self.skip_bad:
                raise InputError(f"{message} (--skip-bad leaves out malformed sentences)")
            _log.warning("skipped %s", message)
            good[sentence] = False
        return good

    def _numbers(self, name: str, *columns: Strings) -> Array:
        values, inverse = distinct(*columns)
        return self.values[name].numbers(values)[inverse]

    def _add(self, batch: Batch, good: Array) -> int:
        table = batch.table
        assert table is not None
        lengths = np.diff(batch.sentences)
        form = self._numbers("form", batch.forms)
        token = np.where(np.diff(table.token_rows, prepend=-1) != 0, form, -1).astype(np.int32)
        ranges = np.flatnonzero((token >= 0) & (table.token_rows != table.word_rows))
        token[ranges] = self._numbers("form", Strings(batch.chunk.text, batch.tokens[ranges]))
        words = {
            "form": form,
            "lemma": self._numbers("lemma", batch.lemmas),
            "tag": self._numbers("tag", batch.upos, batch.xpos, batch.feats),
            "label": self._numbers("label", batch.labels),
            "head": batch.heads,
            "token": token,
            "spaced": conllu.spacing(batch),
        }
        kept = np.repeat(good, lengths)
        for name, column in words.items():
            self.columns[name].append(column[kept])
        # Comments that start with "# newdoc" or "# newpar".
        rows = np.flatnonzero(table.kinds[: table.blocks[-1]] == reader.COMMENT)
        starts = batch.chunk.text[table.cells[reader.ID, rows, :1] + np.arange(8)].view("S8")[:, 0]
        opens = np.zeros(len(good), np.bool_)
        marked = rows[(starts == b"# newdoc") | (starts == b"# newpar")]
        opens[np.searchsorted(table.blocks, marked, "right") - 1] = True
        self.columns["length"].append(lengths[good])
        self.columns["opens_paragraph"].append(opens[good])
        return int(kept.sum())

    def finish(self, gold: int) -> Treebank:
        columns = {name: np.concatenate(self.columns.pop(name)) for name in list(self.columns)}
        forms, lemmas, labels = (
            [value for (value,) in self.values[name].values()]
            for name in ("form", "lemma", "label")
        )
        tags, columns["tag"] = by_frequency(self.values["tag"].values(), columns["tag"])
        labels, columns["label"] = by_frequency(labels, columns["label"])
        columns["sentences"] = offsets_of(columns.pop("length"))
        return Treebank(forms, lemmas, tags, labels, **columns, gold=gold, sources=self.sources)
