"""Training a graph-based parser: its pruner, its scorer, its labeller and its confidences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastparse.dependency.graph.features import blank_scorers, node_attributes, quantised
from fastparse.dependency.graph.label_training import train_labeller
from fastparse.dependency.graph.model import LONGEST, ArcModel, GraphModel, GraphSettings, groups
from fastparse.dependency.graph.parts import Graph, Pruner
from fastparse.dependency.graph.search import ARCS, Search
from fastparse.errors import InputError
from fastparse.kernels.arrays import Array, Ints
from fastparse.kernels.dependency.graph.nodes import Attributes
from fastparse.kernels.dependency.graph.parts import ALIKE, DEPENDENT, HEAD
from fastparse.kernels.dependency.graph.scoring import Scorer
from fastparse.kernels.dependency.projective import lift_arcs
from fastparse.kernels.learning.linear import Features
from fastparse.learning.calibration import UNCALIBRATED, Calibrator, calibrate, fit_calibrator
from fastparse.learning.experts import NO_EXPERTS, Experts
from fastparse.learning.linear import Learner, Likelihood, Mira, Perceptron, fit_lbfgs, fit_online
from fastparse.learning.trainer import diet
from fastparse.progress import progress_bar
from fastparse.training import TaggedCorpus

PASSES, BUDGET = 5, 20e6
SMALL_PASSES, SMALL_BUDGET = 10, 1e6  # a small treebank needs more passes
PRUNER_PASSES, PRUNER_BUDGET = 2, 2e6
PRUNER = Likelihood(rate=0.2)
PRUNING_MARGIN = 4.7  # nats below a word's best head
CRF = Likelihood(rate=0.08, margin=3.0)
HYBRID = replace(CRF, rate=0.04)  # the generative models leave less for each feature to learn
PERCEPTRON, MIRA = Perceptron(margin=100), Mira(margin=1.0)
VARIANCE, ITERATIONS = 0.1, 50  # of L-BFGS
WORD_DROPOUT = 3.0
GOLD_SHARE = 0.2  # gold words to each word of a pass, where there is silver data
BATCH = 16  # sentences that are searched together, between updates
CROSSING_SHARE = 0.01  # of arcs, from which `auto` chooses non-projective trees
_POOL = 1024  # sentences that are sorted by length into batches
_HELD_OUT_WORDS = 40_000


class TreeExamples:
    """A graph with its gold trees, as the linear learners see it."""

    def __init__(self, search: Search, heads: Ints, scorer: Scorer, experts: Experts) -> None:
        self.graph, self._scorer, self._experts = search.graph, scorer, experts
        self.best, self.expect = search.best, search.expect
        right = heads[self.graph.arcs[:, DEPENDENT]] == self.graph.arcs[:, HEAD]
        self.gold = search.complete(right)
        self.costs = np.zeros(len(self.gold), np.float32)
        self.costs[: len(right)] = ~right

    def features(self) -> Features:
        return self._experts.extend(self.graph.features(self._scorer))

    def owners(self) -> Array:
        return self.graph.part_owners


class HeadChoice(Search):
    """The pruner's model, in which each word chooses its head alone."""

    def expect(self, scores: Array) -> tuple[Array, Array]:
        starts = self.graph.parts.arcs_of[self.graph.words]
        counts, peaks = np.diff(starts, append=len(scores)), np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - np.repeat(peaks, counts))
        sums = np.add.reduceat(odds, starts)
        return np.bincount(self.graph.owners, peaks + np.log(sums)), odds / np.repeat(sums, counts)


@dataclass(frozen=True)
class Course:
    """The trees that a model learns from."""

    data: TaggedCorpus
    attributes: Attributes
    heads: Ints  # lifted, if the search is projective
    usable: Array  # whether to learn from each sentence
    projective: bool
    random: np.random.Generator

    def graphs(self, batches: list[Array], dropout: float) -> Iterator[tuple[Graph, Ints]]:
        """Each batch of sentences, without parts, and its nodes' gold heads."""
        words, chosen = self.data.sample(np.concatenate(batches), (dropout, self.random))
        heads, at = self.heads[chosen], 0
        for batch in batches:
            bounds = words.sentences[at : at + len(batch) + 1]
            graph, at = Graph(self.attributes, words, bounds[:-1], np.diff(bounds)), at + len(batch)
            yield graph, graph.as_nodes(heads)

    def order(self, passes: float) -> Array:
        """The sentences of all passes."""
        order = diet(self.data.corpus.treebank, passes, GOLD_SHARE, 1, self.random)
        return order[self.usable[order]]

    def pools(self, order: Array, kinds: int) -> Iterator[list[Array]]:
        """Each stretch of the order, as small batches of like length in random order."""
        lengths = np.diff(self.data.corpus.treebank.sentences)
        size = min(BATCH, len(lengths) // 256 + 1)
        for first in range(0, len(order), _POOL):
            pool = groups(lengths, order[first : first + _POOL], kinds)
            batches = [g[k : k + size] for g in pool for k in range(0, len(g), size)]
            yield [batches[k] for k in self.random.permutation(len(batches))]

    def lessons(self, passes: float, kinds: int, title: str) -> Iterator[tuple[float, Graph, Ints]]:
        """Small batches in random order, each with the share of them that has passed."""
        order, done, lengths = self.order(passes), 0, np.diff(self.data.corpus.treebank.sentences)
        with progress_bar(title, int(lengths[order].sum())) as bar:
            for batches in self.pools(order, kinds):
                for graph, heads in self.graphs(batches, WORD_DROPOUT):
                    yield done / len(order), graph, heads
                    done += len(graph.lengths)
                    bar.update(len(graph.words))

    def in_order(self, chosen: Array, kinds: int) -> Iterator[tuple[Graph, Ints]]:
        for group in groups(np.diff(self.data.corpus.treebank.sentences), chosen, kinds):
            yield from self.graphs([group], 0)

    def passes(self, most: float, budget: float) -> float:
        return min(most, max(1.0, budget / len(self.heads)))


def plan_course(data: TaggedCorpus, settings: GraphSettings, random: np.random.Generator) -> Course:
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
    return Course(data, node_attributes(data.corpus), heads, usable, projective, random)


def train_pruner(course: Course, blank: Scorer, most: int, alike: int = ALIKE) -> Pruner:
    def steps() -> Iterator[tuple[float, TreeExamples]]:
        passes = course.passes(PRUNER_PASSES, PRUNER_BUDGET)
        for age, graph, heads in course.lessons(passes, ARCS, "pruner"):
            graph.connect(None, ARCS, heads, alike=alike)
            yield age, TreeExamples(HeadChoice(graph, False), heads, blank, NO_EXPERTS)

    weights = fit_online(PRUNER, len(blank.weights), steps())
    return Pruner(quantised(blank, weights), PRUNING_MARGIN, most)


def _learner(settings: GraphSettings, projective: bool, hybrid: bool) -> Learner:
    intractable = settings.order == 2 and not projective
    if settings.learner == "mira" or (settings.learner == "auto" and intractable):
        return replace(MIRA, k=settings.k if projective else 1)
    return PERCEPTRON if settings.learner == "perceptron" else HYBRID if hybrid else CRF


def train_arcs(course: Course, settings: GraphSettings, experts: Experts = NO_EXPERTS) -> ArcModel:
    kinds = settings.kinds
    blank, scorer = blank_scorers(course.data, course.attributes, kinds)
    pruner, size = train_pruner(course, blank, settings.heads), len(scorer.weights) + experts.size
    experts = experts.placed(len(scorer.weights))

    def examples(graph: Graph, heads: Ints) -> TreeExamples:
        graph.connect(pruner, kinds, heads)
        return TreeExamples(Search(graph, course.projective), heads, scorer, experts)

    if settings.learner == "lbfgs":
        data = [examples(*pair) for pair in course.in_order(np.flatnonzero(course.usable), kinds)]
        weights = fit_lbfgs(size, data, VARIANCE, settings.epochs or ITERATIONS, CRF.margin)
    else:
        passes = max(course.passes(PASSES, BUDGET), course.passes(SMALL_PASSES, SMALL_BUDGET))
        lessons = course.lessons(settings.epochs or passes, kinds, "parser")
        steps = ((age, examples(graph, heads)) for age, graph, heads in lessons)
        weights = fit_online(_learner(settings, course.projective, experts.size > 0), size, steps)
    scorer = quantised(scorer, experts.folded(weights))
    return ArcModel(course.attributes, pruner, scorer, course.projective)


def _calibration(course: Course, train: Callable[[Course], ArcModel]) -> tuple[float, Calibrator]:
    """A temperature and a calibrator, from a twin model's errors on sentences held out from it."""
    treebank = course.data.corpus.treebank
    block = max(min(len(treebank) // 40, 100), 1)  # neighbours share rare words
    held = (np.arange(len(treebank)) // block % 8 == 7) & course.usable
    held[treebank.gold :] = False
    held &= np.cumsum(held * np.diff(treebank.sentences)) <= _HELD_OUT_WORDS
    if not held.any() or not (course.usable & ~held).any():
        return 1.0, UNCALIBRATED
    twin = train(replace(course, usable=course.usable & ~held))
    temperatures = twin.scale * 2.0 ** np.arange(-2, 2.5, 0.5)
    estimates, correct = [], []
    for graph, heads in replace(course, heads=treebank.head).in_order(
        np.flatnonzero(held), twin.kinds
    ):
        graph.connect(twin.pruner, twin.kinds)
        search, scores = Search(graph, twin.projective), twin.scores(graph)
        best = search.best(scores, 1)[0][0]
        arcs = np.flatnonzero(best[: graph.bounds[1]])
        correct.append((graph.heads_of(arcs) == heads)[graph.words])
        estimates.append(
            [search.certainty(scores / np.float32(t), best)[arcs] for t in temperatures]
        )
    right: Array = np.concatenate(correct)
    rows: Array = np.concatenate(estimates, axis=1)
    fits = [fit_calibrator(row, right) for row in rows]
    errors = [
        np.mean((calibrate(fit, row) - right) ** 2) for fit, row in zip(fits, rows, strict=True)
    ]
    return max(float(temperatures[np.argmin(errors)]), 0.01), fits[np.argmin(errors)]


def finish_model(course: Course, settings: GraphSettings, experts: Experts) -> GraphModel:
    def train(course: Course) -> ArcModel:
        return train_arcs(course, settings, experts)

    arcs, labeller = train(course), train_labeller(course.data, course.attributes, course.random)
    calibration = (
        _calibration(course, train) if settings.calibrate == "yes" else (1.0, UNCALIBRATED)
    )
    return GraphModel(arcs, *labeller, *calibration)
