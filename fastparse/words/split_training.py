"""Training the classifier that splits tokens into words."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from fastparse.core.strings import digests, hash_table, offsets_of, pack, unpack
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.core.arrays import Array, Keys, Records
from fastparse.kernels.learning.network import CandidateSets
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words import affixes as fields
from fastparse.kernels.words.affixes import FREQUENCIES, PARTS_OF_SPEECH, Affixes, describe_affixes
from fastparse.kernels.words.edits import NO_SLICE, Splits
from fastparse.kernels.words.lexicon import SUFFIX2, UNKNOWN, WORD
from fastparse.learning.candidates import SetList, count_events
from fastparse.learning.classifier import window_slots
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.learning.trainer import Hyperparameters, Trainer, default_passes
from fastparse.learning.windows import learn_candidates, train_sample
from fastparse.words.corpus import Corpus, Split
from fastparse.words.dictionary import spread_of
from fastparse.words.edits import folded, kept_by
from fastparse.words.tokenizer import NO_AFFIXES

TEMPLATES = """
    w.frequent, w.shape, w.prefix2, w.suffix2, w.suffix3 /1024, w.length,
    l1.common, l1.suffix2, l1.kind, r1.common, r1.suffix2, r1.kind
"""
AFFIX_TEMPLATES = """,
    w.affixes /2048, w.clitic, w.whole, w.stem_split, w.stem, w.stem_split w.stem /2048,
    w.prefix4, w.suffix4, w.suffix1, l1.prefix2, r1.prefix2, l1.stem_split, r1.stem_split
"""
SETTINGS = Hyperparameters(gold_share=0.5)
THRESHOLD = 0.01
SHARE = 0.012  # of a size budget
PASSES, BUDGET = 20, 20e6
_ROWS_A_WORD = 1  # so that size follows the data
_NEEDED_SHARE = 0.01  # of the tokens that occur once, the fewest that are cut between letters
_MOST_AFFIXES = 255  # at each edge
_SETTLED, _COMMON = 3, 20  # occurrences from which a token takes no new split, and needs no stem
_FREQUENCY_BOUNDS = (1, 2, 4, 10, 50)
_SIGN = re.compile(r"['’.\d-]")

Patterns = dict[tuple[int, int], tuple[str, str]]  # by form and split, the text around the stem


def _patterns(texts: Sequence[str], splits: Sequence[Split], events: Sequence[Array]) -> Patterns:
    patterns = {}
    for form, split in zip(*(column[events[1] > 0].tolist() for column in events), strict=True):
        for edit in splits[split][1]:
            if edit.casing != NO_SLICE and edit.start >= 0 >= edit.end:
                kept = kept_by(edit, text := texts[form])
                patterns[form, split] = folded(text[: kept.start]), folded(text[kept.stop :])
    return patterns


def _has_clitics(texts: Sequence[str], patterns: Patterns, totals: Array) -> bool:
    """Whether rare tokens are often split where no sign, such as an apostrophe, shows it."""
    unmarked = sum(
        totals[form] == 1 and any(map(str.isalpha, texts[form])) and not _SIGN.search(texts[form])
        for form, _ in patterns
    )
    return bool(unmarked > _NEEDED_SHARE * np.count_nonzero(totals == 1))


def _edge_table(affixes: Sequence[str], step: int) -> Keys:
    """Each start of an affix, with the longest affix in it. A `step` of -1 reads from the end."""
    numbers = {affix[::step]: number for number, affix in enumerate(affixes)}
    entries = {}
    for affix in numbers:
        longest = 0
        for length in range(1, len(affix) + 1):
            entries[affix[:length][::step]] = longest = numbers.get(affix[:length], longest)
    return hash_table(digests(pack(list(entries))), np.array(list(entries.values()), np.int32))


def _word_table(corpus: Corpus, texts: Sequence[str], held_out: bool) -> Keys:
    """Each word's entry. If `held_out`, it is what the rest of the treebank would give."""
    treebank = corpus.treebank
    parts = Vocabulary[str]().numbers(tag[0] for tag in treebank.tags)[treebank.tag]
    (forms, parts), counts = count_events(treebank.form, np.minimum(parts, PARTS_OF_SPEECH - 1))
    order = np.argsort(-counts, kind="stable")
    spread = spread_of(corpus, treebank.form) - held_out
    order = order[spread[forms[order]] > 0][: corpus.table_words]
    keys = digests(pack([folded(texts[form]) for form in forms[order].tolist()]))
    frequencies = np.searchsorted(_FREQUENCY_BOUNDS, spread[forms[order]], "right")
    keys, first = np.unique(keys, return_index=True)
    return hash_table(keys, (frequencies * PARTS_OF_SPEECH + parts[order])[first])


def _fitting_splits(patterns: Patterns, sets: SetList) -> tuple[Keys, Keys, Array]:
    """The tables of prefixes and suffixes, and the place of the splits that fit each pair."""
    prefixes, suffixes = (
        ["", *(affix for affix, _ in Counter(filter(None, side)).most_common(_MOST_AFFIXES))]
        for side in zip(*patterns.values(), strict=True)
    )
    fitting: dict[tuple[int, int], set[int]] = defaultdict(set)
    for split, prefix, suffix in {(split, *pattern) for (_, split), pattern in patterns.items()}:
        columns = [k for k, longer in enumerate(suffixes) if longer.endswith(suffix)]
        for row in (k for k, longer in enumerate(prefixes) if longer.startswith(prefix)):
            for column in columns if prefix or suffix else ():
                fitting[row, column].add(split)
    places = np.zeros((len(prefixes), len(suffixes)), np.int32)
    for pair in sorted(fitting):
        places[pair] = sets.place([0, *sorted(fitting[pair])])
    return _edge_table(prefixes, 1), _edge_table(suffixes, -1), places


def _by_word(
    words: Array, classes: Array, counts: Array, fits: Array, sets: SetList
) -> Mapping[int, int]:
    """The place of each known token's own splits, if it is settled or has an irregular one."""
    seen: dict[int, set[int]] = defaultdict(set)
    totals, irregular = np.bincount(words, counts), np.bincount(words, ~fits)
    for word, split in zip(words.tolist(), classes.tolist(), strict=True):
        if word != UNKNOWN and (totals[word] >= _SETTLED or irregular[word]):
            seen[word].add(split)
    return {word: sets.place(sorted(splits)) for word, splits in seen.items()}


def _evidence(
    corpus: Corpus, splits: Sequence[Split], table: Splits
) -> tuple[Affixes, CandidateSets, Records]:
    """The clitics if any are needed, the splits worth scoring, and the record of each form."""
    starts, texts = corpus.unit >= 0, unpack(corpus.forms)
    (forms, classes), counts = count_events(corpus.unit[starts], corpus.split[starts])
    patterns = _patterns(texts, splits, (forms, classes))
    if not _has_clitics(texts, patterns, np.bincount(forms, counts)):
        # A split into nothing but literals suits only the token that it was seen with.
        productive = [not edits or any(e.casing != NO_SLICE for e in edits) for _, edits in splits]
        candidates = learn_candidates(
            corpus.records[forms],
            [SUFFIX2, WORD],
            classes,
            counts,
            THRESHOLD,
            productive=np.array(productive),
        )
        return NO_AFFIXES, candidates, corpus.records
    sets = SetList()
    sets.place([0])
    prefixes, suffixes, places = _fitting_splits(patterns, sets)
    common = int(np.count_nonzero(corpus.word_counts[:UNKNOWN] >= _COMMON))
    held_out = _word_table(corpus, texts, True)
    affixes = Affixes(prefixes, suffixes, places, sets.members(), held_out, common)
    records = corpus.records.copy()
    describe_affixes(corpus.characters, affixes, table, corpus.forms, records)

    pairs = zip(forms.tolist(), classes.tolist(), strict=True)
    fits = np.array([not split or any(patterns.get((form, split), ())) for form, split in pairs])
    own = _by_word(records[forms, WORD], classes, counts, fits, sets)
    by_word = np.full(max(own, default=0) + 1, -1, np.int32)
    by_word[list(own)] = list(own.values())
    candidates = CandidateSets(
        np.array([WORD, fields.AFFIXES], np.int32),
        offsets_of([len(by_word), places.size]),
        np.append(by_word, places),
        sets.members(),
    )
    return affixes._replace(words=_word_table(corpus, texts, False)), candidates, records


def train_splits(
    corpus: Corpus, splits: Sequence[Split], table: Splits, random: np.random.Generator
) -> tuple[Classifier, Affixes]:
    treebank, starts = corpus.treebank, corpus.unit >= 0
    affixes, candidates, described = _evidence(corpus, splits, table)
    attributes = corpus.attributes | {
        "affixes": Attribute(fields.AFFIXES, affixes.places.size),
        "clitic": Attribute(fields.SUFFIX, affixes.places.shape[1]),
        "whole": Attribute(fields.WHOLE, FREQUENCIES * PARTS_OF_SPEECH),
        "stem_split": Attribute(fields.STEM_SPLIT, len(splits)),
        "stem": Attribute(fields.STEM, FREQUENCIES * PARTS_OF_SPEECH),
    }
    # Where every token has one split, nothing is ever scored.
    rows = _ROWS_A_WORD * len(treebank.form) * (len(splits) > 1)
    features = parse_templates(
        TEMPLATES + AFFIX_TEMPLATES * (affixes is not NO_AFFIXES),
        window_slots(1),
        attributes,
        min(SHARE * corpus.budget / SETTINGS.width, rows),
    )
    # Splits share what they learn about any split, and about each of their words.
    parts = [[split, len(split[1]) > 0, *split[1][:3]] for split in splits]
    trainer = Trainer(features, parts, SETTINGS, random)
    passes = default_passes(treebank, PASSES, BUDGET, least=0)
    for _, sample in trainer.samples(treebank, passes, "words"):
        words, offsets = treebank.words_of(sample)
        units = words[starts[words]]
        records = described[np.append(corpus.unit[units], -1)]
        corpus.hide_words(records, SETTINGS.word_dropout, random)
        bounds = offsets_of(starts[words])[offsets]
        train_sample(trainer, 1, candidates, records, bounds, corpus.split[units])
    return Classifier(1, trainer.network(), candidates), affixes
