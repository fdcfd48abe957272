"""Mending what a tagger and a tree model decide apart: see `kernels.words.clauses`."""

import numpy as np

from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, verify_table, within
from fastparse.core.strings import INT, NO_INTS, NO_SPANS, pack
from fastparse.kernels.core.arrays import Ints, Matrix, Spans, Strings
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.clauses import RANKS, SLOTS, Clauses, Trees, mend_clauses

_NO_KEYS = np.zeros(1, np.uint64)
NO_CLAUSES = Clauses(NO_INTS, NO_INTS, _NO_KEYS, NO_INTS, _NO_KEYS, pack(["dep"]))
_mend = direct(mend_clauses)


def mend(
    clauses: Clauses,
    words: Words,
    heads: Ints,
    labels: Strings,
    table: Spans = NO_SPANS,
    feats: Spans = NO_SPANS,
    slots: Matrix | None = None,
) -> Strings:
    """Labels by which no word has two subjects or two objects.

    Verbs' `feats`, which were taken from `table`, are changed in place. `slots` is filled if given.
    """
    trees = Trees(words.sentences, words.records, words.tags, heads, labels)
    work = np.empty((len(heads), SLOTS), INT) if slots is None else slots
    changes = np.empty((len(heads), 2), INT)
    if not (count := _mend(clauses, trees, table, feats, work, slots is not None, changes)):
        return labels
    (changed, new), spans = changes[:count].T, labels.spans.copy()
    spans[changed] = clauses.labels.spans[new] + len(labels.data)
    return Strings(np.concatenate([labels.data, clauses.labels.data]), spans)


def verify_clauses(clauses: Clauses, tags: int) -> None:
    sizes = {len(clauses.paradigms), len(clauses.persons), len(clauses.upos)}
    require(sizes in ({0}, {tags}) and within(clauses.upos, tags), "the clauses")
    require(len(clauses.labels.spans), "the clauses")
    verify_table(clauses.agreement, tags + 1, "the clauses")
    verify_table(clauses.relabelling, RANKS * len(clauses.labels.spans), "the clauses")
