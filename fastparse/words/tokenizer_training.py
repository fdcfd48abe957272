"""Training the tokeniser on the text that a treebank's tokens and spacing spell out."""

from random import Random
from typing import NamedTuple

import numpy as np

from fastparse.core.strings import offsets_of
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.core.arrays import Array, Bytes, Ints, Keys, Records, Strings
from fastparse.kernels.learning.network import CandidateSets
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words.dictionary import (
    CROSSING,
    CROSSINGS,
    ENDING_WORD,
    LENGTHS,
    MATCHES,
    STARTING_WORD,
)
from fastparse.kernels.words.edits import Splits
from fastparse.kernels.words.lexicon import KIND, KINDS, WORD
from fastparse.kernels.words.lines import FITS, HEADING, LINES, NEIGHBOURHOODS
from fastparse.kernels.words.passage import (
    ALPHANUMERIC,
    AT_LINE_BREAK,
    CASE_HABIT,
    CASINGS,
    CHUNK_PLACE,
    CHUNK_SIGNS,
    CHUNK_WORD,
    CUE,
    ENDING_HABIT,
    ENDINGS,
    FINAL_SIGNS,
    FIT,
    IN_PROSE,
    JUNCTION,
    LINE,
    LINKS,
    LISTING,
    NEIGHBOURS,
    RULES,
    SIGNS,
    SPACED,
    UNSPACED_LETTERS,
    Passage,
)
from fastparse.kernels.words.rules import TOKEN, Habits, Rules
from fastparse.kernels.words.segment import BREAK, JOIN, STOP
from fastparse.kernels.words.surroundings import CUES
from fastparse.learning.candidates import SetList
from fastparse.learning.classifier import window_slots
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.learning.trainer import Hyperparameters, Trainer, default_passes
from fastparse.learning.windows import train_sample
from fastparse.words.background import Background
from fastparse.words.corpus import Corpus, Split, extent_of
from fastparse.words.dictionary import learn_dictionary
from fastparse.words.edits import Edit, edit_table, split_edits
from fastparse.words.layouts import PAGE, training_text
from fastparse.words.lexicon import describe
from fastparse.words.split_training import train_splits
from fastparse.words.tokenizer import NO_KEYS, NO_RULES, Tokenizer, correct, find_pieces, passage_of
from fastparse.words.word_list import AFTER_NUMBERS, WordList, flag_starts, listed_table

# The decision is about the gap between the pieces `w` and `r1`.
GAP_REACH = 3
GAP_TEMPLATES = """
    w.frequent, r1.frequent, l1.frequent, r2.frequent, l2.common, r3.common,
    w.frequent r1.frequent /{pairs}, l1.frequent w.frequent /{pairs},
    r1.frequent r2.frequent /{pairs},
    l2.kind l2.spaced, l1.kind l1.spaced, w.kind w.spaced, r1.kind r1.spaced, r2.kind r2.spaced,
    r3.kind r3.spaced, l1.length, w.length, r1.length,
    l1.kind w.kind r1.kind /2048, w.kind r1.kind r2.kind /2048,
    w.casing w.kind r1.casing r1.kind /2048, r1.casing r1.kind, l1.casing w.casing r1.casing,
    l2.casing r2.casing r3.casing, l1.ending w.ending, r1.ending r2.ending,
    r1.common r1.kind w.kind /2048, w.common w.kind r1.kind /2048, l3.kind l3.spaced,
    w.fit w.line, w.fit w.neighbours w.listing, w.fit r1.kind,
"""
SPELLING_TEMPLATES = "w.chunk, w.signs, w.place, l1.suffix2, w.suffix2, r1.suffix2"
DICTIONARY_TEMPLATES = """
    l1.matches, w.matches, r1.matches, l1.crossing, w.crossing, r1.crossing,
    w.ending_word, r1.starting_word, l1.ending_word, r2.starting_word
"""
GAP_SETTINGS = Hyperparameters(word_dropout=1, gold_share=0.5, averaged=0.7)
GAP_THRESHOLD, CUE_THRESHOLD = 0.003, 0.005
GAP_SHARE = 0.041  # of a size budget
GAP_PASSES, UNPUNCTUATED_PASSES, BUDGET = 20, 30, 20e6
_HIDDEN_SPACES, _HIDDEN_GAPS = 0.5, 0.75  # the second is for text without final signs
_ROWS_A_WORD = 1.5  # so that size follows the data
_TOLD_WORDS, _TOLD_PIECES = 2048, 4096  # in a dictionary and its words; rarer ones count alike
_RULE_WORDS = 300_000  # on which the rules are tried
# Of the labels that a rule fixes, so many and such a share may be wrong. A rule that only tidies up
# after the classifier has less to offer, so it must be nearly always right.
_TOLERATED, _TOLERATED_SHARE, _TIDYING_SHARE = 5, 0.3, 0.03
_LOST_ENDS_SHARE = 0.03


class _Sample(NamedTuple):
    passage: Passage
    paragraphs: Ints
    classes: Ints


def _gap_sample(
    corpus: Corpus,
    habits: Habits,
    sentences: Array,
    random: np.random.Generator | None,
    dictionary: Keys = NO_KEYS,
) -> _Sample:
    """The pieces of some sentences: under word dropout in made-up layouts, or else as they are."""
    varied = Random(int(random.integers(1 << 62))) if random else None
    text, classes = training_text(corpus, sentences, varied)
    pieces = find_pieces(corpus.characters, text, extent_of(text))
    records = describe(corpus.lexicon, Strings(text, pieces.spans))
    passage = passage_of(text, pieces, records, habits, dictionary)
    if random:
        corpus.hide_words(passage.records, GAP_SETTINGS.word_dropout, random)
    return _Sample(passage, pieces.paragraphs, classes[pieces.spans[:, 1]].astype(np.int32))


def _prior(by_junction: Array) -> Array:
    """One example's worth of evidence for each junction, from those that start as it does.

    Without evidence, a token goes on only between letters and digits, or a sign and its like, and
    a final sign ends its sentence.
    """
    counts = by_junction.reshape(KINDS, KINDS, 2, 3)
    overall = counts.sum((0, 1)) / np.maximum(counts.sum((0, 1, 3))[:, None], 1)
    by_first = counts.sum(1, keepdims=True) + overall
    prior = np.broadcast_to(
        by_first / np.maximum(by_first.sum(3, keepdims=True), 1), counts.shape
    ).copy()
    in_words = ALPHANUMERIC | UNSPACED_LETTERS
    prior[~(np.outer(in_words, in_words) | np.eye(KINDS, dtype=bool)), :, JOIN] = 0
    prior[..., BREAK] += GAP_THRESHOLD * 2
    prior[FINAL_SIGNS & ~counts.any((1, 2, 3)), :, 1] = np.arange(3) == STOP
    return np.asarray(prior.reshape(-1, 3))


def _gap_candidates(corpus: Corpus, habits: Habits, random: np.random.Generator) -> CandidateSets:
    """The classes worth scoring at each gap.

    They depend on the CUE if it is common enough, and otherwise on the JUNCTION.
    """
    treebank = corpus.treebank
    by_junction, by_cue = np.zeros((2 * KINDS * KINDS, 3)), np.zeros((CUES, 3))
    for part in treebank.slices(np.arange(len(treebank)), 500_000):
        for varied in (None, random):
            passage, _, classes = _gap_sample(corpus, habits, part, varied)
            junctions, cues = passage.records[:-1, JUNCTION], passage.records[:-1, CUE]
            np.add.at(by_junction, (junctions, classes), passage.records[:-1, FIT] == 0)
            np.add.at(by_cue, (cues, classes), 1)
    sets = SetList()
    sets.place([BREAK])

    def places(counts: Array, threshold: float) -> Ints:
        likely = counts >= np.maximum(threshold * counts.sum(1, keepdims=True), 1e-9)
        rows, inverse = np.unique(likely, axis=0, return_inverse=True)
        found = [sets.place(np.flatnonzero(row)) if row.any() else 0 for row in rows]
        return np.array(found, np.int32)[inverse]

    cued = np.where(by_cue.sum(1) >= 2 / CUE_THRESHOLD, places(by_cue, CUE_THRESHOLD), -1)
    cued[[0, AT_LINE_BREAK, IN_PROSE]] = -1, sets.place([BREAK, STOP]), sets.place([BREAK])
    levels = [cued, places(by_junction + _prior(by_junction), GAP_THRESHOLD)]
    fields, bounds = np.array([CUE, JUNCTION], np.int32), offsets_of([*map(len, levels)])
    return CandidateSets(fields, bounds, np.concatenate(levels, dtype=np.int32), sets.members())


def _favour_stops(
    records: Records, classes: Ints, unpunctuated: bool, random: np.random.Generator
) -> None:
    """Hide some gaps that might end a sentence but do not, under a cue that leaves no choice.

    Text that was learnt by heart makes a classifier too slow to end sentences in other text.
    """
    inner = (records[:, SPACED] == 2) | (UNSPACED_LETTERS[records[:, KIND]] & unpunctuated)
    inner &= (classes != STOP) & (records[:, FIT] == 0)
    share = _HIDDEN_GAPS if unpunctuated else _HIDDEN_SPACES
    records[inner & (random.random(len(classes)) < share), CUE] = IN_PROSE


def _train_gaps(
    corpus: Corpus, habits: Habits, dictionary: Keys, random: np.random.Generator
) -> Classifier:
    treebank, spaced = corpus.treebank, len(dictionary) == 1
    candidates = _gap_candidates(corpus, habits, random)
    attributes = corpus.attributes | {
        "spaced": Attribute(SPACED, 3),
        "chunk": Attribute(CHUNK_WORD, corpus.attributes["frequent"].size),
        "signs": Attribute(CHUNK_SIGNS, 16),
        "place": Attribute(CHUNK_PLACE, 64),
        "casing": Attribute(CASE_HABIT, CASINGS),
        "ending": Attribute(ENDING_HABIT, ENDINGS),
        "fit": Attribute(FIT, FITS),
        "line": Attribute(LINE, LINES),
        "neighbours": Attribute(NEIGHBOURS, NEIGHBOURHOODS),
        "listing": Attribute(LISTING, HEADING + 1),
        "matches": Attribute(MATCHES, LENGTHS**3),
        "crossing": Attribute(CROSSING, CROSSINGS),
        "ending_word": Attribute(ENDING_WORD, _TOLD_WORDS),
        "starting_word": Attribute(STARTING_WORD, _TOLD_WORDS),
    }
    # Where spaces do not mark words, pairs of characters must, and they need far more rows.
    if not spaced:
        attributes["frequent"] = Attribute(WORD, min(attributes["word"].size, _TOLD_PIECES))
    templates = GAP_TEMPLATES.format(pairs=4096 if spaced else 32768)
    templates += SPELLING_TEMPLATES if spaced else DICTIONARY_TEMPLATES
    features = parse_templates(
        templates,
        window_slots(GAP_REACH),
        attributes,
        min(GAP_SHARE * corpus.budget / GAP_SETTINGS.width, _ROWS_A_WORD * len(treebank.form)),
    )
    trainer = Trainer(features, [[BREAK], [JOIN], [STOP]], GAP_SETTINGS, random)
    finals = corpus.records[treebank.form[treebank.sentences[1:] - 1], KIND]
    unpunctuated = bool((ALPHANUMERIC | UNSPACED_LETTERS)[finals].mean() > 0.5)
    most = UNPUNCTUATED_PASSES if unpunctuated else GAP_PASSES
    passes = default_passes(treebank, most, BUDGET, least=0)
    for _, sample in trainer.samples(treebank, passes, "tokeniser", PAGE):
        passage, paragraphs, classes = _gap_sample(corpus, habits, sample, random, dictionary)
        _favour_stops(passage.records[:-1], classes, unpunctuated, random)
        train_sample(trainer, GAP_REACH, candidates, passage.records, paragraphs, classes)
    return Classifier(GAP_REACH, trainer.network(), candidates)


def _agreeable(corpus: Corpus, rules: Rules) -> Bytes:
    """Whether the treebank's conventions allow each rule. Without evidence, they do."""
    treebank = corpus.treebank
    sentences = np.flatnonzero(treebank.sentences[: treebank.gold] < _RULE_WORDS)
    passage, _, gold = _gap_sample(corpus, rules.habits, sentences, None)
    # The labels that a rule fixes are those that it changes from one of these.
    starts = [gold, *(np.full_like(gold, label) for label in (BREAK, JOIN, STOP))]
    starts += [(np.arange(len(gold), dtype=np.int32) + shift) % 2 for shift in (BREAK, JOIN)]

    def corrected(enabled: Bytes) -> Array:
        results = np.array(starts)
        for labels in results:
            correct(passage, rules._replace(enabled=enabled), NO_RULES.listed, labels)
        return results

    enabled = np.zeros(RULES, np.uint8)
    before = corrected(enabled)
    for rule in range(RULES):
        enabled[rule] = 1
        after = corrected(enabled)
        spoilt = (after[0] != gold) & (before[0] == gold)
        wrong, lost_ends = np.count_nonzero(spoilt), np.count_nonzero(spoilt & (gold == STOP))
        share = _TIDYING_SHARE if rule in (SIGNS, LINKS) else _TOLERATED_SHARE
        enabled[rule] = wrong <= _TOLERATED + share * (after != before).any(0).sum()
        # Sentence ends are few among the gaps, so the count above can hide the loss of many.
        enabled[rule] &= lost_ends <= _TOLERATED + _LOST_ENDS_SHARE * np.count_nonzero(gold == STOP)
        before = after if enabled[rule] else before
    return enabled


def _listed_splits(corpus: Corpus, word_list: WordList) -> tuple[list[Split], dict[str, int]]:
    """The treebank's splits and then the list's, and the entries for the list's tokens."""
    splits, entries = Vocabulary(corpus.splits), {}
    multiword = any(is_multiword for is_multiword, _ in corpus.splits)
    for words in word_list.splits:
        token = "".join(words)
        entries[token] = TOKEN + splits.number((multiword, split_edits(token, words)))
    return splits.values(), entries


def train_tokenizer(
    corpus: Corpus, background: Background, random: np.random.Generator
) -> Tokenizer:
    splits, kinds = _listed_splits(corpus, background.word_list)
    kinds = background.usage.abbreviations() | kinds | background.word_list.kinds
    starts = (word for word, kind in kinds.items() if kind not in AFTER_NUMBERS)
    habits = flag_starts(background.habits, corpus.lexicon, starts)
    rules = NO_RULES._replace(habits=habits, listed=listed_table(corpus.characters, kinds))
    sizes = [len(edits) for _, edits in splits]
    table = Splits(
        offsets_of(sizes),
        np.array([multiword for multiword, _ in splits], np.uint8),
        edit_table([edit for _, edits in splits for edit in edits] or [Edit()]),
    )
    dictionary, held_out = learn_dictionary(corpus)
    gaps = _train_gaps(corpus, habits, held_out, random)
    tokens, affixes = train_splits(corpus, splits, table, random)
    rules = rules._replace(enabled=_agreeable(corpus, rules))
    return Tokenizer(gaps, tokens, table, max(sizes), rules, dictionary, affixes)
