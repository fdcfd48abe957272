"""Training a graph-based parser: its scorer, its confidences, and models of unlabelled text."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from fastparse.arcs import ARCS, Graph, TreeSearch, groups
from fastparse.arcs.features import blank_scorers, node_attributes, quantised
from fastparse.arcs.parts import GRANDCHILDREN, SIBLINGS
from fastparse.arcs.training import TrainingSet, TreeExamples, likely_contexts, train_pruner
from fastparse.core.errors import InputError
from fastparse.core.progress import progress_bar
from fastparse.dependency.graph.model import LONGEST, ArcModel, GraphSettings
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.dependency.projective import lift_arcs
from fastparse.kernels.learning.features import OFFSET
from fastparse.kernels.learning.linear import count_features
from fastparse.kernels.learning.states import Words
from fastparse.learning.calibration import UNCALIBRATED, Calibrator, calibrate, fit_calibrator
from fastparse.learning.linear import (
    Likelihood,
    Mira,
    OnlineLearner,
    Perceptron,
    fit_lbfgs,
    fit_online,
)
from fastparse.learning.naive_bayes import NO_NAIVE_BAYES, NaiveBayes, fit_naive_bayes
from fastparse.learning.trainer import FEW, default_passes
from fastparse.words.tagged import TaggedCorpus

PASSES, BUDGET = 5, 20e6
SMALL_PASSES, SMALL_BUDGET = 10, 1e6  # a small treebank needs more passes
CRF = Likelihood(rate=0.08, margin=3.0)
HYBRID = replace(CRF, rate=0.04)  # the generative models leave less for each feature to learn
PERCEPTRON, MIRA = Perceptron(margin=100), Mira(margin=1.0)
VARIANCE, ITERATIONS = 0.1, 50  # of L-BFGS
MARGINS = {ARCS: 3.3, SIBLINGS: 4.2, GRANDCHILDREN: 4.7}  # of the pruner in nats, after training
FEW_MARGIN = 4.0  # the least, for a small treebank, whose pruner is right less often
CROSSING_SHARE = 0.01  # of arcs, from which `auto` chooses non-projective trees
_HELD_OUT_WORDS = 40_000
_Learner = OnlineLearner[TreeExamples]


def training_set(
    data: TaggedCorpus, settings: GraphSettings, random: np.random.Generator
) -> TrainingSet:
    treebank, longest = data.corpus.treebank, LONGEST[settings.kinds]
    usable = np.diff(treebank.sentences) <= longest
    if not usable.any():
        raise InputError(f"the treebank has no sentence of at most {longest} words")
    lifted = treebank.head.copy()
    lift_arcs(treebank.sentences, lifted)
    projective = settings.decoder == "projective" or settings.projective_only
    if settings.decoder == "auto" and not projective:
        projective = bool(np.mean(lifted != treebank.head) < CROSSING_SHARE)
    heads = lifted if projective else treebank.head
    return TrainingSet(data, node_attributes(data.corpus), heads, usable, projective, random)


def _learner(settings: GraphSettings, projective: bool, hybrid: bool) -> _Learner:
    intractable = settings.order == 2 and not projective
    if settings.learner == "mira" or (settings.learner == "auto" and intractable):
        return replace(MIRA, k=settings.k if projective else 1)
    return PERCEPTRON if settings.learner == "perceptron" else HYBRID if hybrid else CRF


def train_arcs(
    train_set: TrainingSet, settings: GraphSettings, bayes: NaiveBayes = NO_NAIVE_BAYES
) -> ArcModel:
    kinds = settings.kinds
    blank, scorer = blank_scorers(train_set.data, train_set.attributes, kinds)
    pruner = train_pruner(train_set, blank, settings.heads)
    pruner = pruner._replace(contexts=likely_contexts(train_set))
    bayes, size = bayes.placed(len(scorer.weights)), len(scorer.weights) + bayes.size

    def examples(graph: Graph, heads: Ints) -> TreeExamples:
        graph.connect(pruner, kinds, heads)
        return TreeExamples(TreeSearch(graph, train_set.projective), heads, scorer, bayes)

    if settings.learner == "lbfgs":
        data = [examples(*pair) for pair in train_set.in_order(train_set.usable, kinds)]
        weights = fit_lbfgs(size, data, VARIANCE, settings.epochs or ITERATIONS, CRF.margin)
    else:
        small = default_passes(train_set.treebank, SMALL_PASSES, SMALL_BUDGET, least=1)
        passes = default_passes(train_set.treebank, PASSES, BUDGET, least=1)
        batches = train_set.minibatches(settings.epochs or max(passes, small), kinds, "parser")
        steps = ((age, examples(*pair)) for age, pair in batches)
        weights = fit_online(_learner(settings, train_set.projective, bayes.size > 0), size, steps)
    scorer = quantised(scorer, bayes.folded(weights))
    if train_set.projective:  # parsing can prune harder, since it tries again where it must
        least = FEW_MARGIN if len(train_set.treebank.form) < FEW else 0
        pruner = pruner._replace(margin=max(MARGINS[kinds], least), chained=False)
    return ArcModel(train_set.attributes, pruner, scorer, train_set.projective)


def calibration(
    train_set: TrainingSet, train: Callable[[TrainingSet], ArcModel]
) -> tuple[float, Calibrator]:
    """A temperature and a calibrator, from a twin model's errors on sentences held out from it."""
    treebank = train_set.treebank
    block = max(min(len(treebank) // 40, 100), 1)  # neighbours share rare words
    held = (np.arange(len(treebank)) // block % 8 == 7) & train_set.usable
    held[treebank.gold :] = False
    held &= np.cumsum(held * np.diff(treebank.sentences)) <= _HELD_OUT_WORDS
    if not held.any() or not (train_set.usable & ~held).any():
        return 1.0, UNCALIBRATED
    twin = train(replace(train_set, usable=train_set.usable & ~held))
    temperatures = twin.scale * 2.0 ** np.arange(-2, 2.5, 0.5)
    estimates, correct = [], []
    unlifted = replace(train_set, heads=treebank.head)
    for graph, heads in unlifted.in_order(held, twin.kinds):
        graph.connect(twin.pruner, twin.kinds)
        search, scores = TreeSearch(graph, twin.projective), twin.scores(graph)
        best = search.best(scores, 1)[0][0]
        arcs = np.flatnonzero(best[: graph.bounds[1]])
        correct.append(graph.agree(heads)[arcs])
        tempered = (scores / np.float32(temperature) for temperature in temperatures)
        estimates.append([search.certainty(own, best)[arcs] for own in tempered])
    right: Array = np.concatenate(correct)
    rows: Array = np.concatenate(estimates, axis=1)
    fits = [fit_calibrator(row, right) for row in rows]
    best_fit = np.argmin([np.mean((p - right) ** 2) for p in map(calibrate, fits, rows)])
    return max(float(temperatures[best_fit]), 0.01), fits[best_fit]


def posterior_counts(model: ArcModel, text: Iterable[Words]) -> Array:
    """For each feature, its expected count in the text's trees and its count in all candidates."""
    counts = np.zeros((len(model.scorer.weights), 2))
    with progress_bar("unlabelled text") as bar:
        for words in text:
            lengths = np.diff(words.sentences)
            chosen = np.flatnonzero((lengths > 0) & (lengths <= LONGEST[ARCS]))
            for group in groups(lengths, chosen, ARCS):
                graph = Graph(model.attributes, words, words.sentences[group], lengths[group])
                graph.connect(model.pruner, ARCS)
                amounts = np.ones((2, graph.bounds[1]))
                search = TreeSearch(graph, model.projective)
                amounts[0] = search.expect(graph.scores(model.scorer))[1]
                count_features(graph.features(model.scorer), amounts, counts)
            bar.update(len(words.tags))
    return counts


def train_naive_bayes(
    train_set: TrainingSet, settings: GraphSettings, text: Iterable[Words]
) -> NaiveBayes:
    """Suzuki et al.'s (2009) models, one for each template, from a first-order CRF's marginals."""
    plain = replace(settings, order=1, grandchildren="no", learner="crf", epochs=0)
    first = train_arcs(train_set, plain)
    counts = posterior_counts(first, text)
    if not counts.any():
        raise InputError(f"the unlabelled text has no sentence of at most {LONGEST[ARCS]} words")
    return fit_naive_bayes(counts, np.append(first.scorer.templates[:, OFFSET], len(counts)))
