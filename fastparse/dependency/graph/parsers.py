"""The graph-based parsers: from a tagged batch to its labelled trees."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fastparse.arcs import DEPENDENT, TreeSearch, verify_scorer
from fastparse.arcs.parts import ARCS, SIBLINGS, Graph, Pruner, pruner_defaults, verify_pruner
from fastparse.arcs.search import SPARSE
from fastparse.core.batch import Batch
from fastparse.core.modelfile import require
from fastparse.core.strings import ranges
from fastparse.dependency.graph.constraints import (
    Constraints,
)
from fastparse.dependency.graph.labels import label
from fastparse.dependency.graph.model import LONGEST, MOST_HEADS, ArcModel, GraphSettings
from fastparse.dependency.graph.trees import RankedTrees
from fastparse.kernels.core.arrays import Array, Strings
from fastparse.kernels.dependency.labels import SLOTS, Labeller
from fastparse.kernels.learning.states import Words
from fastparse.learning.calibration import UNCALIBRATED, Calibrator, calibrate, verify_calibrator
from fastparse.learning.classifier import verify_candidates, verify_network
from fastparse.learning.naive_bayes import NO_NAIVE_BAYES
from fastparse.parser import Parser
from fastparse.parser.model import Request, TreeModel
from fastparse.words.tagged import TaggedCorpus


class _Trees(RankedTrees):
    def __init__(self, model: "MSTModel", words: Words, request: Request) -> None:
        super().__init__(words, request, LONGEST[model.arcs.kinds])
        self.model = model

    def solve(self, group: Array, constraints: Constraints | None, crossing: bool) -> None:
        pruner = self.model.arcs.pruner
        if constraints:  # a fixed head can make good use of arcs that are otherwise unlikely
            self._solve(group, pruner.loosened(), constraints, crossing)
            return
        self._solve(group, pruner, None, crossing)
        if not pruner.chained and len(short := group[self.totals[-1, group] == -np.inf]):
            self._widen(short, pruner.loosened())

    def _widen(self, group: Array, pruner: Pruner) -> None:
        """Search again where pruning left too few trees. A best tree that was found stays first."""
        lengths, tables = self.pieces.lengths[group], (self.heads, self.classes, self.confidence)
        words, offsets = ranges(self.pieces.firsts[group], lengths)
        before, totals = [table[:, words] for table in tables], self.totals[:, group]
        self._solve(group, pruner, None, False)
        found, moved = totals[0] > -np.inf, before[0][0] != self.heads[0, words]
        overtaken = found & np.logical_or.reduceat(moved, offsets[:-1])
        self.totals[:, group[overtaken]], undone = totals[:, overtaken], overtaken.repeat(lengths)
        for table, old in zip(tables, before, strict=True):
            table[:, words[undone]] = old[:, undone]
        kept = found.repeat(lengths)
        self.confidence[0, words[kept]] = before[2][0, kept]

    def _solve(
        self, group: Array, pruner: Pruner, constraints: Constraints | None, crossing: bool
    ) -> None:
        model, arcs = self.model, self.model.arcs
        firsts, lengths = self.pieces.firsts[group], self.pieces.lengths[group]
        graph = Graph(arcs.attributes, self.words, firsts, lengths)
        graph.connect(pruner, arcs.kinds, *(constraints.of(graph) if constraints else ()))
        search, scores = TreeSearch(graph, arcs.projective and not crossing), arcs.scores(graph)
        chosen, self.totals[:, group] = search.best(scores, len(self.heads))
        if self.request.confidence:
            certainty = search.certainty(scores / np.float32(model.temperature), chosen[0])
        for rank, parts in enumerate(chosen):
            taken = parts[: graph.bounds[1]].nonzero()[0]
            heads = graph.heads_of(taken)
            positions = graph.nodes.positions[heads[graph.words]]
            self.heads[rank, graph.sources] = np.maximum(positions, 0)
            self.classes[rank, graph.sources] = label(model.labeller, graph, heads)
            if self.request.confidence:
                places = graph.sources[np.searchsorted(graph.words, graph.arcs[taken, DEPENDENT])]
                self.confidence[rank, places] = calibrate(model.calibrator, certainty[taken])


@dataclass(frozen=True)
class MSTModel(TreeModel[GraphSettings]):
    Settings = GraphSettings
    added_parts = pruner_defaults("arcs.pruner")

    arcs: ArcModel
    labeller: Labeller
    labels: Strings
    temperature: float  # divides scores, for marginals
    calibrator: Calibrator

    @classmethod
    def train(
        cls, data: TaggedCorpus, settings: GraphSettings, random: np.random.Generator
    ) -> Self:
        from fastparse.dependency.graph import label_training, training

        train_set, bayes = training.training_set(data, settings, random), NO_NAIVE_BAYES
        if data.unlabelled:
            bayes = training.train_naive_bayes(train_set, settings, data.unlabelled())
        train_arcs = partial(training.train_arcs, settings=settings, bayes=bayes)
        arcs = train_arcs(train_set)
        labeller, labels = label_training.train_labeller(data, train_set.attributes, random)
        temperature, calibrator = 1.0, UNCALIBRATED
        if settings.calibrate == "yes":
            temperature, calibrator = training.calibration(train_set, train_arcs)
        return cls(settings, arcs, labeller, labels, temperature, calibrator)

    def offers(self) -> set[str]:
        return {"k_best", "keep_heads", *["confidence"] * bool(len(self.calibrator.shares))}

    def decode(self, batch: Batch, words: Words, request: Request) -> None:
        kinds = self.arcs.kinds
        sized_as = ARCS if kinds == SIBLINGS else kinds  # pruned siblings take a square's room too
        if kinds == ARCS and self.arcs.projective and request == Request():
            sized_as = SPARSE
        _Trees(self, words, request).decode(batch, self.labels, sized_as)

    def verify(self, tags: int) -> None:
        verify_pruner(self.arcs.attributes, self.arcs.pruner, tags, MOST_HEADS)
        verify_scorer(self.arcs.scorer, {*LONGEST})
        require(len(self.labels.spans) > 1 and 1e-3 < self.temperature < 1e6, "the parser")
        verify_candidates(self.labeller.candidates, len(self.labels.spans))
        verify_network(self.labeller.network, len(SLOTS), len(self.labels.spans))
        verify_calibrator(self.calibrator)


class SSCMModel(MSTModel):
    semi_supervised = True


class MSTParser(Parser[MSTModel]):
    """McDonald's parser, which finds the tree whose arcs, or pairs of arcs, score highest."""

    kind = "mst"
    Model = MSTModel


class SSCMParser(MSTParser):
    """Suzuki's graph-based parser, which also learns features from unlabelled text."""

    kind = "sscm"
    Model = SSCMModel
