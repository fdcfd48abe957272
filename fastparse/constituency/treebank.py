"""A treebank of Penn brackets, with the text and the dependencies that other stages learn from."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from fastparse import files
from fastparse.constituency import penn
from fastparse.constituency.heads import HeadRules
from fastparse.constituency.tree import TOP, Tree, build
from fastparse.errors import InputError
from fastparse.formats import ptb
from fastparse.kernels.arrays import Array, Ints, Matrix, Strings
from fastparse.strings import distinct, offsets_of
from fastparse.treebank import MAX_SENTENCE, Paths, Treebank, Vocabulary, as_paths, by_frequency

_log = logging.getLogger("fastparse")


@dataclass(frozen=True)
class BracketTreebank(Treebank):
    phrase_labels: list[str]  # with their function tags
    phrases: Matrix  # in preorder: first word, end, label and head word
    phrase_offsets: Ints  # of each sentence
    head_rules: HeadRules

    def select(self, chosen: Array) -> Self:
        sizes = np.diff(self.phrase_offsets)
        rows = np.repeat(np.isin(np.arange(len(self)), chosen), sizes)
        offsets = offsets_of(sizes[chosen])
        return replace(super().select(chosen), phrases=self.phrases[rows], phrase_offsets=offsets)

    def trees(self, function_tags: bool = False) -> Iterator[Tree]:
        """Each sentence under TOP, with its heads marked."""
        names = self.phrase_labels if function_tags else [*map(ptb.category, self.phrase_labels)]
        for sentence in range(len(self)):
            words = slice(*self.sentences[sentence : sentence + 2])
            pairs = zip(self.tag[words].tolist(), self.form[words].tolist(), strict=True)
            leaves = [Tree(self.tags[tag][1], (), self.forms[form]) for tag, form in pairs]
            rows = self.phrases[slice(*self.phrase_offsets[sentence : sentence + 2])].tolist()
            tree = build(leaves, ((row[:2], names[row[2]], row[3]) for row in rows))
            tree.label = TOP
            yield tree


def _usable(trees: ptb.Trees, skip_bad: bool) -> Array:
    lengths = np.diff(trees.batch.sentences)
    for tree in np.flatnonzero(lengths > MAX_SENTENCE).tolist():
        trees.faults[tree] = f"more than {MAX_SENTENCE:,} words"
    for tree, fault in sorted(trees.faults.items()):
        if not skip_bad:
            raise InputError(
                f"{trees.locate(tree)}: {fault} (--skip-bad leaves out malformed trees)"
            )
        _log.warning("skipped %s: %s", trees.locate(tree), fault)
    usable: Array = (lengths > 0) & (lengths <= MAX_SENTENCE)
    return usable


def _numbers(vocabulary: Vocabulary[str], column: Strings, spell: bool = False) -> Ints:
    values, inverse = distinct(column)
    return vocabulary.numbers(penn.plain(value) if spell else value for (value,) in values)[inverse]


def _spacing(forms: list[str], tags: list[str], form: Ints, tag: Ints, sentences: Ints) -> Array:
    """Brackets do not record spaces, so put them where English text has them."""
    pairs, inverse = np.unique(form.astype(np.int64) * len(tags) + tag, return_inverse=True)
    joins = [penn.joins(forms[k // len(tags)], tags[k % len(tags)]) for k in pairs.tolist()]
    before, after = np.array(joins)[inverse].T
    spaced: Array = ~(after | np.roll(before, -1))
    folded = np.array([word.lower() for word in forms], object)
    for first, second in penn.CUT_WORDS:
        spaced &= ~((folded == first)[form] & np.roll((folded == second)[form], -1))
    spaced[sentences[1:] - 1] = True
    return spaced


def read_brackets(
    paths: Paths,
    silver: Paths = (),
    *,
    encoding: str = "utf-8",
    skip_bad: bool = False,
    rules: HeadRules | None = None,
) -> BracketTreebank:
    rules = rules or HeadRules.load()
    forms, tags, labels = Vocabulary[str](), Vocabulary[str](), Vocabulary[str]()
    parts, sources = [], []
    for role, group in (("gold", paths), ("silver", silver)):
        for path in as_paths(group):
            sentences = words = 0
            for trees in ptb.stream(path, encoding):
                batch, usable = trees.batch, _usable(trees, skip_bad)
                offsets, spans, names = ptb.brackets_of(batch)
                if not usable.any():
                    continue
                lengths, sizes = np.diff(batch.sentences), np.diff(offsets)
                phrase_heads, heads = rules.apply(batch)
                columns = [_numbers(forms, batch.forms, True), _numbers(tags, batch.xpos), heads]
                rows = np.column_stack([spans, _numbers(labels, names), phrase_heads])
                kept = np.column_stack(columns)[usable.repeat(lengths)]
                parts.append((kept, rows[usable.repeat(sizes)], lengths[usable], sizes[usable]))
                sentences, words = sentences + int(usable.sum()), words + len(kept)
            name = Path(files.name_of(path)).name
            sources.append({"file": name, "role": role, "sentences": sentences, "words": words})
        if not parts:
            listed = ", ".join(map(files.name_of, as_paths(paths)))
            raise InputError(f"{listed or 'the treebank'}: no sentences to train on")
        if role == "gold":
            gold = sum(len(part[2]) for part in parts)

    table, phrases, lengths, sizes = map(np.concatenate, zip(*parts, strict=True))
    (form, tag, head), offsets = table.T.copy(), offsets_of(lengths)
    xpos, tag = by_frequency(tags.values(), tag)
    marks = np.array([name in rules.punctuation for name in xpos])[tag]
    relations, label = by_frequency(["dep", "punct", "root"], np.where(head == 0, 2, marks))
    return BracketTreebank(
        forms.values(),
        ["_"],
        [(penn.UPOS.get(name, "X"), name, "_") for name in xpos],
        relations,
        *(form, np.zeros_like(form), tag, label, head, form),
        _spacing(forms.values(), xpos, form, tag, offsets),
        offsets,
        np.roll(~marks[offsets[1:] - 1], 1),  # what ends in no punctuation is a heading
        gold,
        sources,
        *(labels.values(), phrases, offsets_of(sizes), rules),
    )
