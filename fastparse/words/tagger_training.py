"""Training the tagger, and jackknifing the tags that parsers learn from."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from fastparse.core.parallel import ordered_map
from fastparse.formats.treebank import Treebank
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.learning.window import Classifier
from fastparse.kernels.words.lexicon import CLUSTER, SPARE, SUFFIX1, SUFFIX2, UNKNOWN, WORD
from fastparse.learning.candidates import count_events
from fastparse.learning.classifier import classify, window_slots
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.learning.trainer import FEW, HUGE, LARGE, Hyperparameters, Trainer, default_passes
from fastparse.learning.windows import learn_candidates, train_sample
from fastparse.words.background import Background
from fastparse.words.corpus import Corpus
from fastparse.words.lemma_training import with_lemmatizer
from fastparse.words.tagger import Tagger

REACH = 3
TEMPLATES = """
    w.word, w.shape, w.prefix2, w.prefix4, w.suffix1, w.suffix2, w.suffix3, w.suffix4, w.length,
    l1.frequent, l1.suffix2, l1.shape, r1.frequent, r1.suffix2, r1.shape,
    l2.frequent, l2.kind, r2.frequent, r2.kind, l3.common, r3.common,
    l1.frequent w.frequent, w.frequent r1.frequent
"""
# A large treebank does without these, and its model is faster for it.
SMALL_TEMPLATES = ", l2.suffix2, r2.suffix2, l1.suffix3, r1.suffix3"
CLUSTER_TEMPLATES = """,
    l2.cluster, l1.cluster, w.cluster, r1.cluster, r2.cluster,
    l1.bits4, w.bits4, r1.bits4, l1.bits6, w.bits6, r1.bits6, l1.bits10, w.bits10, r1.bits10
"""
_PREFIXES = (4, 6, 10)  # their rows help rare clusters in training, and are then folded in
SETTINGS = Hyperparameters()
# In a large treebank, rare tags are mostly noise, and dropout is little needed.
LARGE_THRESHOLD = 0.002
LARGE_SETTINGS = Hyperparameters(rate=0.15, damping=3, feature_dropout=0.05, hidden_dropout=0.03)
HUGE_SETTINGS = replace(
    LARGE_SETTINGS, damping=1, feature_dropout=0.03, hidden_dropout=0.01, warm_up=6, gold_share=0.05
)
# After few words, unknown ones are common. More dropout and passes help, and so does trusting a
# word's ending to rule tags out.
FEW_THRESHOLD, FEW_PASSES = 0.002, 24
FEW_SETTINGS = Hyperparameters(word_dropout=3)
SHARE = 0.2  # of a size budget
THRESHOLD = 0.0005
PASSES, BUDGET = 12, 30e6
FEWEST_PASSES = 4
FOLD_PASSES, FOLD_BUDGET = 5, 5e6


def _tag_parts(tag: tuple[str, ...]) -> list[Hashable]:
    upos, xpos, feats = tag
    return [
        tag,
        ("upos", upos),
        ("xpos", xpos),
        *(feat for feat in feats.split("|") if feat != "_"),
    ]


def _train_classifier(
    corpus: Corpus, treebank: Treebank, passes: float, title: str, random: np.random.Generator
) -> Classifier:
    large = len(corpus.treebank.form) >= LARGE
    settings, threshold = (LARGE_SETTINGS, LARGE_THRESHOLD) if large else (SETTINGS, THRESHOLD)
    if len(corpus.treebank.form) >= HUGE:
        settings = HUGE_SETTINGS
    if len(corpus.treebank.form) < FEW:
        settings, threshold = FEW_SETTINGS, FEW_THRESHOLD
    (forms, tags), counts = count_events(treebank.form, treebank.tag)
    candidates = learn_candidates(
        corpus.records[forms], [SUFFIX1, SUFFIX2, WORD], tags, counts, threshold
    )
    prefixes = {f"bits{n}": corpus.cluster_prefixes(n) for n in _PREFIXES if corpus.paths}
    attributes = corpus.attributes | {
        name: Attribute(field, int(values.max()) + 1)
        for field, (name, values) in enumerate(prefixes.items(), SPARE)
    }
    templates = TEMPLATES + SMALL_TEMPLATES * (not large) + CLUSTER_TEMPLATES * bool(prefixes)
    width = corpus.settings.tagger_width
    rows, size = SHARE * corpus.budget / width, len(treebank.form)
    features = parse_templates(templates, window_slots(REACH), attributes, rows, examples=size)
    trainer = Trainer(
        features, [*map(_tag_parts, treebank.tags)], replace(settings, width=width), random
    )
    for _, sample in trainer.samples(treebank, passes, title):
        words, offsets = treebank.words_of(sample)
        records = corpus.records_of(treebank.form[words])
        corpus.hide_words(records, settings.word_dropout, random)
        for field, values in enumerate(prefixes.values(), SPARE):
            records[:, field] = values.take(records[:, CLUSTER], mode="clip")
        train_sample(trainer, REACH, candidates, records, offsets, treebank.tag[words])
    derived = {name: ("cluster", values) for name, values in prefixes.items()}
    return Classifier(REACH, trainer.network(derived), candidates)


def train_tagger(corpus: Corpus, background: Background, random: np.random.Generator) -> Tagger:
    treebank = corpus.treebank
    most = FEW_PASSES if len(treebank.form) < FEW else PASSES
    passes = default_passes(treebank, most, BUDGET, FEWEST_PASSES)
    classifier = _train_classifier(corpus, treebank, passes, "tagger", random)
    return with_lemmatizer(classifier, corpus, background)


def folds_of(treebank: Treebank) -> list[Array]:
    """Parts to hold out in turn. Neighbouring sentences share rare words, so they go together."""
    count = 5 if len(treebank.form) < LARGE else 2
    block = max(min(len(treebank) // (4 * count), 100), 1)
    fold = np.arange(len(treebank)) // block % count
    return [np.flatnonzero(fold == k) for k in np.unique(fold)]


def tag_held_out(corpus: Corpus, fold: Array, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The tags and runners-up of a fold's words, from a tagger that has not seen them."""
    treebank = corpus.treebank
    others = np.setdiff1d(np.arange(len(treebank)), fold)
    rest = treebank.select(others if len(others) else fold)
    passes = min(FOLD_PASSES, max(1.0, FOLD_BUDGET / len(rest.form)))
    classifier = _train_classifier(corpus, rest, passes, "held-out tags", random)
    seen = np.zeros(UNKNOWN + 1, np.bool_)
    seen[corpus.records[np.unique(rest.form), WORD]] = True
    results = []
    for part in treebank.slices(fold, 500_000):
        words, offsets = treebank.words_of(part)
        records = corpus.records_of(treebank.form[words])
        records[:-1, WORD][~seen[records[:-1, WORD]]] = UNKNOWN
        results.append(classify(classifier, records, offsets))
    tags, runners_up = map(np.concatenate, zip(*results, strict=True))
    return tags, runners_up


def jackknife(corpus: Corpus, random: np.random.Generator, threads: int) -> tuple[Ints, Ints]:
    """Each word's two best tags, from a tagger that has not seen its sentence."""
    treebank = corpus.treebank
    tags, runners_up = np.empty((2, len(treebank.form)), np.int32)
    folds = folds_of(treebank)
    jobs = zip(folds, random.spawn(len(folds)), strict=True)
    results = ordered_map(lambda job: tag_held_out(corpus, *job), jobs, threads)
    for fold, result in zip(folds, results, strict=True):
        words = treebank.words_of(fold)[0]
        tags[words], runners_up[words] = result
    return tags, runners_up
