"""Training the lemmatiser on a treebank, a lexicon of inflections and the words of raw text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastparse.core.own_words import Lemma
from fastparse.core.strings import hash_table, lengths_of, pack, unpack
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.core.arrays import Array, Ints, Keys, Matrix, Records
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words import lemmas as kernels
from fastparse.kernels.words.edits import NO_SLICE
from fastparse.kernels.words.guesses import (
    ATTESTED,
    CASED_KINDS,
    EXCEPTION,
    FACTS,
    LEMMA,
    LONGEST_ENDING,
    Guesser,
)
from fastparse.kernels.words.lemmas import Lemmatizer
from fastparse.kernels.words.lexicon import KIND, UNKNOWN, WORD
from fastparse.kernels.words.passage import ACRONYM, NAME, USUAL_CASE
from fastparse.kernels.words.rules import Habits
from fastparse.learning.candidates import count_events
from fastparse.words.background import Background
from fastparse.words.corpus import Corpus
from fastparse.words.edits import Edit, edit_table, folded, lemma_edit
from fastparse.words.lemma_patterns import Examples, caseless_edit, learn_patterns, table_of
from fastparse.words.lexicon import describe
from fastparse.words.tagger import NO_GUESSER, Tagger, lemmatize

_GOLD_VOTES = 1000  # a teacher repeats its mistakes, so one gold lemma outweighs many silver ones
_QUICK_LEMMAS = 32_000  # words and tags whose rule is stored, which saves guessing it
_BASE_SHARE = 0.85  # of a base form's tag, the words that are their own lemmas
_CHANGED_SHARE = 0.04  # of base forms, the most that differ from their lemmas if none is guessed
_IRREGULAR_SHARE = 0.02  # of a class's words, the most that share an irregular edit
_ATTESTED_WORDS, _ATTESTED_COUNT = 20_000, 3
_ROOMY = 15e6  # under a smaller budget, fewer words are kept
_ADDRESS = re.compile(r"\w[@/.]\w{2}")  # whose lemma is itself, whatever a treebank has
_QUOTES = frozenset("'\"")
_NO_LEMMA = Edit(casing=NO_SLICE, literal="_")

Changes = dict[tuple[str, int], Edit]  # the edit of a word of a class


class _Events(NamedTuple):
    """The different words of a treebank, with their tags and lemmas."""

    forms: Array
    tags: Ints
    counts: Array
    pairs: list[tuple[str, str]]  # form and lemma


def _events(corpus: Corpus) -> _Events:
    """The most frequent come first. A lemma of "_" is a gap in the annotation."""
    treebank = corpus.treebank
    trust = np.full(treebank.sentences[treebank.gold], _GOLD_VOTES)
    (forms, tags, lemmas), counts = count_events(
        treebank.form, treebank.tag, treebank.lemma, weights=trust
    )
    blank = np.array([lemma == "_" for lemma in treebank.lemmas])[lemmas]
    usable = ~blank & (counts[blank].sum() <= counts.sum() / 2)
    order = np.flatnonzero(usable)[np.argsort(-counts[usable], kind="stable")]
    pairs = [
        (treebank.forms[f], treebank.lemmas[k])
        for f, k in zip(forms[order], lemmas[order], strict=True)
    ]
    return _Events(forms[order], tags[order].astype(np.int32), counts[order], pairs)


def _classes(groups: Ints, upos: Ints, events: _Events) -> Ints:
    """The inflection class of each tag. The tags of a group are judged together."""
    same = np.array([folded(form) == folded(lemma) for form, lemma in events.pairs], np.bool_)
    words = np.bincount(groups[events.tags], minlength=len(groups))
    bases = np.bincount(groups[events.tags], same, len(groups))
    inflected = (bases + 0.5) / (words + 1) < _BASE_SHARE
    return np.asarray(2 * upos + inflected[groups], np.int32)


def _casings(corpus: Corpus, habits: Habits, events: _Events, groups: Ints, upos: Ints) -> Matrix:
    """The usual casing of lemmas by tag and kind of form. Known names need no rule."""
    records = corpus.records[events.forms]
    casings = np.array([lemma_edit(*pair).casing for pair in events.pairs], np.int32)
    usual = habits[np.minimum(records[:, WORD], len(habits) - 1), USUAL_CASE]
    weights = np.where(np.isin(usual, (NAME, ACRONYM)), 0.01, 1)
    kinds = np.minimum(records[:, KIND], CASED_KINDS - 1)
    by_group, by_upos = np.zeros((2, len(groups), CASED_KINDS, NO_SLICE + 1))
    np.add.at(by_group, (groups[events.tags], kinds, casings), weights)
    np.add.at(by_upos, (upos[events.tags], kinds, casings), weights)
    votes = by_group[groups] + by_upos[upos] / (by_upos[upos].sum(2, keepdims=True) + 1)
    return np.asarray(votes[..., :NO_SLICE].argmax(2), np.int32)


def _word_edit(form: str, lemma: str) -> Edit:
    """Curly and straight quotes count as one word, so such a lemma is spelt out."""
    quoted = not _QUOTES.isdisjoint(lemma) and not any(map(str.isdigit, lemma))
    return Edit(casing=NO_SLICE, literal=lemma) if quoted else lemma_edit(form, lemma)


def _word_rules(
    records: Records,
    tags: Ints,
    pairs: Sequence[tuple[str, str]],
    upos: Ints,
    edits: Vocabulary[Edit],
    most: int,
) -> Keys:
    """The first edit of each word under each tag, given each one's form and lemma."""
    keys = np.empty(len(tags), np.uint64)
    kernels.rule_keys(records, tags, upos, keys)
    plain = np.array([not _ADDRESS.search(form) for form, _ in pairs], np.bool_)
    known = np.flatnonzero((records[: len(tags), WORD] != UNKNOWN) & plain)
    first = np.sort(known[np.unique(keys[known], return_index=True)[1]])[:most]
    return hash_table(keys[first], edits.numbers(_word_edit(*pairs[k]) for k in first))


def _examples(
    events: _Events, classes: Ints, background: Background, upos: Mapping[str, int]
) -> tuple[Examples, set[tuple[str, int]]]:
    """The words to learn from, and the known lemmas with their UPOS.

    The treebank's conventions prevail over the lexicon, but not what it has only once.
    """
    examples: Examples = {}
    lemmas, listed = set(), dict[tuple[str, int], str]()
    for entry in background.inflections:
        word, lemma = folded(entry.form), folded(entry.lemma)
        for number in [n for name, n in upos.items() if entry.upos in (name, "")]:
            lemmas.add((lemma, number))
            if word != lemma:
                listed.setdefault((word, 2 * number + 1), lemma)
    groups, used = classes[events.tags].tolist(), set(classes.tolist())
    for (form, lemma), group, count in zip(
        events.pairs, groups, events.counts.tolist(), strict=True
    ):
        if count > _GOLD_VOTES or (folded(form), group) not in listed:
            examples.setdefault((folded(form), group), folded(lemma))
            if group | 1 in used:
                lemmas.add((folded(lemma), group // 2))
    return {key: lemma for key, lemma in listed.items() if key[1] in used} | examples, lemmas


def _mistakes(
    corpus: Corpus, background: Background, tagger: Tagger, examples: Examples
) -> list[tuple[str, int]]:
    """The examples whose lemma is guessed wrongly."""
    forms = pack([word for word, _ in examples])
    tag_of = {group: tag for tag, group in enumerate(tagger.guesser.classes.tolist())}
    tags = np.array([tag_of[group] for _, group in examples], np.int32)
    records = describe(corpus.lexicon, forms)
    found = unpack(lemmatize(corpus.characters, tagger, background.habits, forms, records, tags))
    return [
        key for key, lemma in zip(examples, found, strict=True) if folded(lemma) != examples[key]
    ]


def _irregular(
    changes: Changes,
    mistakes: list[tuple[str, int]],
    lemmas: set[tuple[str, int]],
    lexicon: Sequence[Lemma],
) -> Changes:
    """The lexicon's irregular forms as words of the base class, as taggers often take them."""
    listed = {folded(entry.form) for entry in lexicon}
    sizes = Counter(group for _, group in changes)
    shared = Counter((group, edit, word[-1:]) for (word, group), edit in changes.items())
    rare = [
        (word, group)
        for (word, group), edit in changes.items()
        if shared[group, edit, word[-1:]] <= _IRREGULAR_SHARE * sizes[group]
    ]
    return {
        (word, group - 1): changes[word, group]
        for word, group in [*rare, *mistakes]
        if group % 2 and word in listed
        if (word, group // 2) not in lemmas and (word, group - 1) not in changes
    }


def _changing(changes: Changes, classes: int) -> Array:
    """Whether enough of each class's words differ from their lemmas to be worth a guess."""
    groups = np.array([group for _, group in changes])
    changed = np.bincount(groups, [edit != Edit() for edit in changes.values()], classes)
    return np.asarray(changed > _CHANGED_SHARE * np.bincount(groups, minlength=classes))


def _attested(background: Background, examples: Examples, most: int) -> list[str]:
    """The commonest words of raw text that may be lemmas."""
    inflected = {word for (word, _), lemma in examples.items() if word != lemma}
    counts = background.usage.words().most_common()
    words = (folded(word) for word, count in counts if count >= _ATTESTED_COUNT and word.islower())
    return [word for word in words if word not in inflected][:most]


def with_lemmatizer(
    classifier: Classifier,
    corpus: Corpus,
    background: Background,
    met: Sequence[tuple[str, int]] = (),
) -> Tagger:
    """The tagger that has this classifier of the treebank's tags, and a new lemmatiser.

    `met` lists forms of other text with their tags, commonest first. Their guesses are stored.
    """
    tags, events, names = corpus.treebank.tags, _events(corpus), Vocabulary[str]()
    upos = names.numbers(tag[0] for tag in tags)
    groups = Vocabulary[tuple[str, ...]]().numbers(t[:2] if t[1] != "_" else t for t in tags)
    classes = _classes(groups, upos, events)
    edits = Vocabulary([Edit() if events.pairs else _NO_LEMMA])
    scale = min(corpus.budget / _ROOMY, 1)

    def tagger_of(guesser: Guesser, rules: Keys = NO_GUESSER.words) -> Tagger:
        table = edit_table(edits.values())
        coarse, fine, feats = (pack(column) for column in zip(*tags, strict=True))
        lemmatizer, longest = Lemmatizer(rules, upos, table), lengths_of(table.literals.spans).max()
        return Tagger(classifier, coarse, fine, feats, lemmatizer, int(longest), guesser)

    casings = _casings(corpus, background.habits, events, groups, upos)
    depths = np.arange(2 * len(names.values()), dtype=np.int32) % 2 * LONGEST_ENDING
    guesser = NO_GUESSER._replace(classes=classes, depths=depths, casings=casings)
    if not events.pairs:
        return tagger_of(guesser._replace(depths=0 * depths))

    numbers = {name: number for number, name in enumerate(names.values())}
    examples, lemmas = _examples(events, classes, background, numbers)
    changes = {key: caseless_edit(key[0], lemma) for key, lemma in examples.items()}
    attested = _attested(background, examples, int(_ATTESTED_WORDS * scale))
    facts = {(lemma, number * FACTS + LEMMA): 0 for lemma, number in sorted(lemmas)}
    facts |= {(word, ATTESTED): 0 for word in attested}
    # A lexicon that outweighs the treebank leaves few lemmas to be found by their stems.
    by_stems = len(background.inflections) < int(np.count_nonzero(events.counts >= _GOLD_VOTES))
    if by_stems:
        depths[_changing(changes, len(depths))] = LONGEST_ENDING
    endings, stems = learn_patterns(examples, depths, corpus.table_words * by_stems, edits)
    guesser = guesser._replace(endings=endings, words=table_of(facts), stems=stems)

    mistakes = _mistakes(corpus, background, tagger_of(guesser), examples)
    exceptions = {key: changes[key] for key in mistakes}
    exceptions |= _irregular(changes, mistakes, lemmas, background.inflections)
    for (word, group), edit in exceptions.items():
        facts[word, group * FACTS + EXCEPTION] = edits.number(edit)
    guesser = guesser._replace(words=table_of(facts))
    forms = [form for form, _ in met]
    guessed = np.array([tag for _, tag in met], np.int32)
    records = describe(corpus.lexicon, packed := pack(forms))
    tagger = tagger_of(guesser)
    found = lemmatize(corpus.characters, tagger, background.habits, packed, records, guessed)
    rules = _word_rules(
        np.concatenate([corpus.records[events.forms], records]),
        np.append(events.tags, guessed),
        [*events.pairs, *zip(forms, unpack(found), strict=True)],
        upos,
        edits,
        int(_QUICK_LEMMAS * scale) * (2 if met else 1),
    )
    return tagger_of(guesser, rules)
