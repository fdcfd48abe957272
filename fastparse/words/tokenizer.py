"""From text to sentences, tokens and words."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from fastparse.core.batch import Batch, Chunk, one_document
from fastparse.core.dispatch import direct
from fastparse.core.errors import InputError
from fastparse.core.files import MAX_TEXT_BYTES
from fastparse.core.modelfile import require, verify_table, within
from fastparse.core.strings import BYTE, INT, SHORT, lengths_of, offsets_of, split_lines
from fastparse.kernels.core.arrays import PADDING, Bytes, Ints, Keys, Records, Spans, Strings
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words import segment
from fastparse.kernels.words.affixes import Affixes, describe_affixes
from fastparse.kernels.words.characters import LAST_GAP, Characters
from fastparse.kernels.words.dictionary import match_words
from fastparse.kernels.words.edits import CASING, NO_SLICE, Edits, Splits, expand
from fastparse.kernels.words.lexicon import Lexicon
from fastparse.kernels.words.lines import LINE_COLUMNS
from fastparse.kernels.words.passage import CASINGS, HABITS, RULES, USUAL_CASE, Passage
from fastparse.kernels.words.rules import TOKEN, Habits, Rules, apply_rules
from fastparse.kernels.words.segment import Pieces, Segments
from fastparse.kernels.words.surroundings import describe_surroundings
from fastparse.learning.classifier import classify, verify_classifier, verify_sets
from fastparse.words.lexicon import describe, describe_in_place

MAX_WORDS_IN_TOKEN = 32
NO_KEYS: Keys = np.zeros(1, np.uint64)
NO_RULES = Rules(np.zeros(RULES, np.uint8), np.zeros((1, HABITS), np.uint8), NO_KEYS)
NO_AFFIXES = Affixes(
    NO_KEYS, NO_KEYS, np.zeros((1, 1), np.int32), np.array([1, 0], np.uint16), NO_KEYS, 0
)
_find_pieces = direct(segment.find_pieces)
_join_pieces = direct(segment.join_pieces)
_describe_surroundings = direct(describe_surroundings)
_apply_rules = direct(apply_rules)
_expand = direct(expand)


class Tokenizer(NamedTuple):
    gaps: Classifier  # what follows each piece: BREAK, JOIN or STOP
    tokens: Classifier  # which of the splits each token takes
    splits: Splits
    most_words: int  # that a split makes
    rules: Rules
    dictionary: Keys  # of words, if spaces do not show them
    affixes: Affixes  # if unseen tokens may have several words


def _segments(items: int, documents: int) -> Segments:
    return Segments(
        np.empty((items, 2), INT),
        np.empty(items, INT),
        np.empty(items + 1, INT),
        np.empty(documents + 1, INT),
    )


def _trimmed(segments: Segments, count: int, sentences: int) -> Segments:
    spans, sources = segments.spans[:count], segments.sources[:count]
    return Segments(spans, sources, segments.sentences[: sentences + 1], segments.documents)


def find_pieces(
    characters: Characters, text: Bytes, extents: Spans, by_line: bool = False
) -> Pieces:
    most = len(text)
    spans, gaps, paragraphs, documents = out = Pieces(
        np.empty((most, 2), INT),
        np.empty(most, BYTE),
        np.empty(most, INT),
        np.empty(len(extents) + 1, INT),
    )
    count, last = _find_pieces(characters, text, np.ascontiguousarray(extents), by_line, out)
    return Pieces(spans[:count], gaps[:count], paragraphs[: last + 1], documents)


def passage_of(
    text: Bytes, pieces: Pieces, records: Records, habits: Habits, dictionary: Keys
) -> Passage:
    """What the classifier of gaps and the rules see, given the pieces' spelling."""
    described, alerts = np.empty(records.shape, SHORT), np.empty(len(pieces.gaps), BYTE)
    passage = Passage(text, pieces.spans, pieces.gaps, described, alerts)
    _describe_surroundings(habits, records, passage, np.empty((len(records), LINE_COLUMNS), INT))
    if len(dictionary) > 1:
        match_words(dictionary, passage)
    return passage


def correct(passage: Passage, rules: Rules, own: Keys, labels: Ints) -> Spans:
    """Apply the rules to the labels; give the offset and the split of each token that they fix."""
    splits = np.empty((len(labels) + 1, 2), INT)
    return splits[: _apply_rules(passage, rules, own, labels, splits)]


class _Labelled(NamedTuple):
    pieces: Pieces
    records: Records
    labels: Ints
    splits: Spans  # from `correct`


def _label(lexicon: Lexicon, tokenizer: Tokenizer, own: Keys, chunk: Chunk) -> _Labelled:
    pieces = find_pieces(lexicon.characters, chunk.text, chunk.extents, chunk.by_line)
    records = describe(lexicon, Strings(chunk.text, pieces.spans))
    passage = passage_of(chunk.text, pieces, records, tokenizer.rules.habits, tokenizer.dictionary)
    labels, _ = classify(tokenizer.gaps, passage.records, pieces.paragraphs)
    return _Labelled(pieces, records, labels, correct(passage, tokenizer.rules, own, labels))


def _label_in_context(lexicon: Lexicon, tokenizer: Tokenizer, own: Keys, chunk: Chunk) -> _Labelled:
    """The labels that a stretch of a paragraph has within the whole."""
    (before, after), size = chunk.context, int(chunk.extents[0, 1])
    whole = one_document(b"".join((before, chunk.text[:size].data, after)))
    whole.by_line = chunk.by_line
    found = _label(lexicon, tokenizer, own, whole)
    spans, splits = found.pieces.spans, found.splits
    first, last = np.searchsorted(spans[:, 0], np.array([0, size], np.int32) + len(before)).tolist()
    spans -= len(before)
    splits[:, 0] -= len(before)
    gaps, bounds = found.pieces.gaps[first:last], np.array([0, last - first], np.int32)
    gaps[-1:] = LAST_GAP
    pieces = Pieces(spans[first:last], gaps, bounds, bounds)
    inside = (splits[:, 0] >= 0) & (splits[:, 0] < size)
    return _Labelled(pieces, found.records[first:], found.labels[first:last], splits[inside])


def tokenize(
    lexicon: Lexicon, tokenizer: Tokenizer, own: Keys, chunk: Chunk
) -> tuple[Batch, Records]:
    """The words of `text` or `lines`, and their records. `own` lists the user's strings."""
    text, splits = chunk.text, tokenizer.splits
    found = (_label_in_context if any(chunk.context) else _label)(lexicon, tokenizer, own, chunk)

    tokens = _segments(len(found.labels), len(chunk.extents))
    sizes = _join_pieces(found.pieces, found.labels, chunk.format == "text", tokens)
    tokens = _trimmed(tokens, *sizes)
    forms, records = Strings(text, tokens.spans), found.records
    if len(records) != len(tokens.spans) + 1 or len(records) != len(found.labels) + 1:
        records = describe_in_place(lexicon, forms, tokens.sources, records)
    if tokenizer.affixes.places.size > 1:
        describe_affixes(lexicon.characters, tokenizer.affixes, splits, forms, records)
    labels, _ = classify(tokenizer.tokens, records, tokens.sentences)
    if len(found.splits):
        owner = np.searchsorted(tokens.spans[:, 0], found.splits[:, 0], "right") - 1
        labels[owner] = found.splits[:, 1]

    if not (split := int(np.count_nonzero(labels))):  # usual for one sentence, where calls count
        return Batch(chunk, tokens.documents, tokens.sentences, tokens.spans, forms), records
    most = len(labels) + split * tokenizer.most_words
    words, owners = _segments(most, 0), np.empty((most, 2), INT)
    # Room for each stem, and for the longest literal in each word.
    longest = int(lengths_of(splits.edits.literals.spans).max())
    data = np.empty(2 * len(text) + split * tokenizer.most_words * longest, np.uint8)
    data[: len(text)] = text
    count, size = _expand(
        lexicon.characters, splits, data, len(text), tokens, labels, words, owners
    )
    words = _trimmed(words, count, len(tokens.sentences) - 1)
    forms = Strings(data[: size + PADDING], words.spans)
    batch = Batch(chunk, tokens.documents, words.sentences, owners[:count], forms)
    return batch, describe(lexicon, forms, words.sources, records)


def split_on_spaces(chunk: Chunk) -> Batch:
    # A token and the space after it take two bytes, but no space need follow a document's last.
    tokens = _segments(len(chunk.text) // 2 + len(chunk.extents), len(chunk.extents))
    tokens = _trimmed(tokens, *segment.split_on_spaces(chunk.text, chunk.extents, tokens))
    forms = Strings(chunk.text, tokens.spans)
    return Batch(chunk, tokens.documents, tokens.sentences, tokens.spans, forms)


def given_tokens(sentences: Sequence[Sequence[str]]) -> Batch:
    """One document whose text is the tokens with a space after each."""
    if isinstance(sentences, str) or any(map(isinstance, sentences, repeat(str))):
        raise TypeError("expected a list of sentences, each a list of tokens, not a string")
    offsets = offsets_of([*map(len, sentences)])
    data = "\n".join([*map("\n".join, filter(len, sentences)), ""]).encode(errors="surrogatepass")
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"the tokens are longer than {MAX_TEXT_BYTES >> 20} MiB")
    forms = split_lines(data)
    bad = segment.find_bad_token(forms.data, forms.spans)
    if bad >= 0 or len(forms.spans) != offsets[-1]:
        tokens = [*chain.from_iterable(sentences)]
        bad = next((k for k, token in enumerate(tokens) if "\n" in token), bad)
        sentence = int(np.searchsorted(offsets, bad, "right")) - 1
        raise InputError(
            f"sentence {sentence}, token {bad - offsets[sentence]}: {tokens[bad][:40]!r} is empty, "
            "or has a control character, a lone surrogate, or white space at an edge or doubled"
        )
    forms.data[forms.spans[:, 1]] = ord(" ")
    chunk = Chunk("tokens", forms.data, np.array([[0, max(len(data) - 1, 0)]], np.int32))
    return Batch(chunk, np.array([0, len(sentences)], np.int32), offsets, forms.spans, forms)


def verify_edits(edits: Edits) -> None:
    slices, literals = edits
    require(0 < len(slices) == len(literals.spans) and within(slices[:, CASING], 4), "an edit")
    require(lengths_of(literals.spans)[slices[:, CASING] == NO_SLICE].all(), "an edit")
    require(within(abs(slices.astype(int)), 1 << 16) and len(literals.data) >= PADDING, "an edit")
    spelling = literals.data.tobytes()
    require(spelling.decode(errors="ignore").encode() == spelling, "an edit")
    require((literals.data[literals.spans] & 0xC0 != 0x80).all(), "an edit")


def _verify_affixes(affixes: Affixes, splits: int) -> None:
    require(0 < affixes.places.size <= 1 << 16, "the clitics")
    for table, size in zip(affixes[:2], affixes.places.shape, strict=True):
        verify_table(table, size, "the clitics")
    verify_sets(affixes.places.ravel(), affixes.members, splits)
    verify_table(affixes.words, 1 << 16, "the clitics")


def verify_tokenizer(tokenizer: Tokenizer) -> None:
    offsets, multiword, edits = tokenizer.splits
    verify_edits(edits)
    require(len(offsets) == len(multiword) + 1 > 1 and offsets[0] == offsets[1], "a split")
    require(0 <= tokenizer.most_words <= MAX_WORDS_IN_TOKEN, "a split")
    require(within(offsets, len(edits.slices) + 1), "a split")
    require(within(np.diff(offsets), tokenizer.most_words + 1), "a split")
    verify_classifier(tokenizer.gaps, 3)
    verify_classifier(tokenizer.tokens, len(multiword))
    enabled, habits, listed = tokenizer.rules
    require(len(enabled) == RULES and len(habits), "the tokeniser's rules")
    require(within(habits[:, USUAL_CASE], CASINGS), "the words' habits")
    verify_table(listed, TOKEN + len(multiword), "the word list")
    verify_table(tokenizer.dictionary, 1 << 16, "the dictionary")
    _verify_affixes(tokenizer.affixes, len(multiword))
