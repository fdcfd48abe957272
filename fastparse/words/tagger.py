"""Tagging and lemmatising. A tag is a word's UPOS, XPOS and FEATS together."""

from typing import NamedTuple

import numpy as np

from fastparse.core.batch import Batch
from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, verify_table, within
from fastparse.core.strings import BYTE, INT, NO_INTS, distinct, lengths_of, offsets_of, unpack
from fastparse.kernels.core.arrays import PADDING, Array, Ints, Records, Strings
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words import lemmas
from fastparse.kernels.words.characters import Characters
from fastparse.kernels.words.edits import NO_SLICE
from fastparse.kernels.words.guesses import CASED_KINDS, Guesser, Stems
from fastparse.kernels.words.lemmas import Lemmatizer
from fastparse.kernels.words.rules import Habits
from fastparse.learning.classifier import classify, verify_classifier
from fastparse.words.tokenizer import NO_KEYS, verify_edits

_USUAL_BYTES = 8  # of a lemma, at most, on average
NO_STEMS = Stems(NO_KEYS, NO_KEYS, NO_KEYS)
NO_GUESSER = Guesser(
    NO_INTS, NO_INTS, np.zeros((0, CASED_KINDS), np.int32), NO_KEYS, NO_KEYS, NO_STEMS
)
_lemmatize = direct(lemmas.lemmatize)


class Tagger(NamedTuple):
    classifier: Classifier
    upos: Strings  # of each tag
    xpos: Strings
    feats: Strings
    lemmatizer: Lemmatizer
    longest_literal: int  # that an edit adds to a lemma, in bytes
    guesser: Guesser


def lemmatize(
    characters: Characters,
    tagger: Tagger,
    habits: Habits,
    forms: Strings,
    records: Records,
    tags: Ints,
) -> Strings:
    spans, room = np.empty((len(tags), 2), INT), _USUAL_BYTES * (len(tags) + 256)
    while True:
        out = Strings(np.empty(room + tagger.longest_literal + PADDING, BYTE), spans)
        size = _lemmatize(
            characters, tagger.lemmatizer, tagger.guesser, habits, forms, records, tags, room, out
        )
        if size >= 0:
            return Strings(out.data[: size + PADDING], spans)
        room *= 4


def tag(tagger: Tagger, batch: Batch, records: Records, keep: bool) -> tuple[Ints, Ints]:
    """Each word's tag and its runner-up. With `keep`, the batch's own tags guide them."""
    if not keep:
        return classify(tagger.classifier, records, batch.sentences)
    classifier, sets = constrained(tagger, batch)
    return classify(classifier, records, batch.sentences, sets)


def fill_columns(tagger: Tagger, batch: Batch, lemmas: Strings, spans: Array, keep: bool) -> None:
    """Give the batch its lemmas, and the tags with these `spans` of UPOS, XPOS and FEATS.

    With `keep`, what it already has stays.
    """
    upos, xpos = Strings(tagger.upos.data, spans[0]), Strings(tagger.xpos.data, spans[1])
    columns = [lemmas, upos, xpos, Strings(tagger.feats.data, spans[2])]
    if keep:
        given, tagged = (batch.lemmas, batch.upos, batch.xpos, batch.feats), has_value(batch.upos)
        columns = [
            either(tagged | has_value(old), old, new)
            for old, new in zip(given, columns, strict=True)
        ]
    batch.lemmas, batch.upos, batch.xpos, batch.feats = columns


def has_value(column: Strings) -> Array:
    filled: Array = (lengths_of(column.spans) > 1) | (column.data[column.spans[:, 0]] != ord("_"))
    return filled


def either(first: Array, old: Strings, new: Strings) -> Strings:
    if first.all():
        return old
    spans = np.where(first[:, None], old.spans, new.spans + len(old.data))
    return Strings(np.concatenate([old.data, new.data]), spans)


def constrained(tagger: Tagger, batch: Batch) -> tuple[Classifier, Ints]:
    """A candidate set for each tagged word: the model's tags that agree most with what is given."""
    known = [np.array(unpack(column)) for column in (tagger.upos, tagger.xpos, tagger.feats)]
    rows, inverse = distinct(batch.upos, batch.xpos, batch.feats)
    candidates = tagger.classifier.candidates
    sets: list[Array] = [candidates.members]
    for row in rows:
        fits = np.ones(len(known[0]), np.bool_)
        for column, value in zip(known, row, strict=True):
            # Beside an XPOS, FEATS of "_" means no features, rather than unknown ones.
            stated = value != "_" or (column is known[2] and row[1] != "_")
            if stated and (narrower := fits & (column == value)).any():
                fits = narrower
        sets.append(np.append(fits.sum(), np.flatnonzero(fits)).astype(np.uint16))
    places = offsets_of([*map(len, sets)])[1:-1]
    places[[k for k, members in enumerate(sets[1:]) if members[0] == len(known[0])]] = -1
    extended = candidates._replace(members=np.concatenate(sets))
    return tagger.classifier._replace(candidates=extended), places[inverse]


def verify_tagger(tagger: Tagger) -> None:
    rules, upos, lemma_edits = tagger.lemmatizer
    count = len(upos)
    require(
        all(len(c.spans) == count for c in (tagger.upos, tagger.xpos, tagger.feats)), "the tags"
    )
    verify_classifier(tagger.classifier, count)
    verify_edits(lemma_edits)
    verify_table(rules, len(lemma_edits.slices), "the lemma rules")
    require(
        tagger.longest_literal == lengths_of(lemma_edits.literals.spans).max(), "the lemma rules"
    )
    guesser, classes = tagger.guesser, len(tagger.guesser.depths)
    require(len(guesser.classes) in (0, count) and within(guesser.classes, classes), "the guesser")
    require(guesser.casings.shape == (len(guesser.classes), CASED_KINDS), "the guesser")
    require(within(guesser.casings, NO_SLICE), "the guesser")
    for table in (guesser.endings, guesser.words, guesser.stems.beginnings, guesser.stems.table):
        verify_table(table, len(lemma_edits.slices), "the guesser")
    verify_table(guesser.stems.bases, 0x110000, "the guesser")
