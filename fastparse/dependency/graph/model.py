"""What a graph-based parser stores, its settings, and how it groups sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastparse.dependency.graph.parts import Graph, Pruner
from fastparse.dependency.graph.search import ARCS, GRANDCHILDREN, SIBLINGS, Search
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import Array, Floats, Strings
from fastparse.kernels.dependency.graph import labels
from fastparse.kernels.dependency.graph.labels import Labeller
from fastparse.kernels.dependency.graph.nodes import COARSE_TAGS, Attributes
from fastparse.kernels.dependency.graph.scoring import MOST_BETWEEN, MOST_TEMPLATES, SLOTS, Scorer
from fastparse.kernels.dependency.transition import UPOS
from fastparse.kernels.learning.features import OFFSET
from fastparse.kernels.learning.linear import MAX_CONSTRAINTS
from fastparse.learning.calibration import Calibrator, verify_calibrator
from fastparse.learning.classifier import verify_candidates, verify_network
from fastparse.learning.templates import verify_templates
from fastparse.modelfile import require, within
from fastparse.settings import Settings, setting

LONGEST = {ARCS: 250, SIBLINGS: 128, GRANDCHILDREN: 128}  # words that are searched as a whole
MOST_HEADS = 16
_BONUS, _SOFTNESS = 1.5, 2.0  # in units of the largest weight
_YES_NO = ("yes", "no")
_GROUP_CELLS = {ARCS: 1 << 17, SIBLINGS: 1 << 20, GRANDCHILDREN: 1 << 19}
_GROUP_WORDS = 4096


@dataclass(frozen=True)
class GraphSettings(Settings):
    order: int = setting(1, "2 adds sibling parts", range(1, 3))
    grandchildren: str = setting("no", "adds grandchild parts at order 2", _YES_NO)
    decoder: str = setting(
        "auto",
        "auto allows crossing arcs where they are common",
        ("auto", "projective", "nonprojective"),
    )
    learner: str = setting(
        "auto",
        "auto is crf where that is tractable, else mira",
        ("auto", "crf", "perceptron", "mira", "lbfgs"),
    )
    k: int = setting(5, "MIRA's constraints, for projective trees", range(1, MAX_CONSTRAINTS + 1))
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))
    heads: int = setting(10, "the most that pruning leaves a word", range(1, MOST_HEADS + 1))
    calibrate: str = setting("yes", "learns confidences, by training twice", _YES_NO)

    def __post_init__(self) -> None:
        if self.grandchildren == "yes" and self.order == 1:
            raise FastparseError("grandchildren=yes needs order=2")
        if self.projective_only and self.decoder == "nonprojective":
            raise FastparseError(
                "second-order sums over non-projective trees are intractable; "
                "choose learner=mira or learner=perceptron"
            )

    @property
    def projective_only(self) -> bool:
        return self.order == 2 and self.learner in ("crf", "lbfgs")

    @property
    def kinds(self) -> int:
        return (
            ARCS if self.order == 1 else GRANDCHILDREN if self.grandchildren == "yes" else SIBLINGS
        )


class ArcModel(NamedTuple):
    """All that finding unlabelled trees takes."""

    attributes: Attributes
    pruner: Pruner
    scorer: Scorer
    projective: bool

    @property
    def kinds(self) -> int:
        return len(self.scorer.sections) // 2

    @property
    def scale(self) -> float:
        """The largest weight, which depends on the learner."""
        return 127 * self.scorer.unit

    def scores(self, graph: Graph) -> Floats:
        """No part can tell whether its arc crosses another, yet most arcs in any language do not.

        So a non-projective model gives each arc a bonus for its marginal among projective trees.
        """
        scores = graph.scores(self.scorer)
        if not self.projective:
            scale, arcs = np.float32(self.scale), graph.bounds[1]
            marginals = Search(graph, True).expect(scores / (_SOFTNESS * scale))[1]
            scores[:arcs] += _BONUS * scale * marginals[:arcs]
        return scores


class GraphModel(NamedTuple):
    arcs: ArcModel
    labeller: Labeller
    labels: Strings
    temperature: float  # divides scores, for marginals
    calibrator: Calibrator


def groups(lengths: Array, chosen: Array, kinds: int) -> Iterator[Array]:
    """Some sentences, longest first, in groups whose charts stay in cache."""
    order, done = chosen[np.argsort(-lengths[chosen], kind="stable")], 0
    while done < len(order):
        size = int(lengths[order[done]]) + 1
        count = min(_GROUP_CELLS[kinds] // size ** (2 + (kinds > ARCS)), _GROUP_WORDS // size) or 1
        count -= count % 16 * (count > 16)  # whole vectors of sentences
        yield order[done : done + count]
        done += count


def verify_scorer(scorer: Scorer, kinds: set[int]) -> None:
    templates, sections, weights, unit = scorer
    require(len(sections) % 2 and len(sections) // 2 in kinds, "a scorer")
    require(sections[0] == 0 and sections[-1] == len(templates), "a scorer")
    require(within(np.diff(sections), MOST_TEMPLATES + 1), "a scorer")
    require(within(np.diff(sections)[1::2], MOST_BETWEEN + 1), "a scorer")
    verify_templates(templates, len(SLOTS), len(weights), MOST_TEMPLATES)
    require(templates[:, OFFSET].all() and 1e-12 < unit < 1e3, "a scorer")


def verify_pruner(attributes: Attributes, pruner: Pruner, tags: int, most: int) -> None:
    require(len(attributes.tags) == tags and within(attributes.tags[:, UPOS], COARSE_TAGS), "a tag")
    require(len(attributes.prefixes) and attributes.prefixes.shape[1] == 2, "a cluster")
    require(within(attributes.prefixes, 1 << 16), "a cluster")
    verify_scorer(pruner.scorer, {ARCS})
    require(0 < pruner.most <= most and pruner.margin >= 0, "the pruner")


def verify_model(model: GraphModel, tags: int) -> None:
    verify_pruner(model.arcs.attributes, model.arcs.pruner, tags, MOST_HEADS)
    verify_scorer(model.arcs.scorer, {*LONGEST})
    require(len(model.labels.spans) > 1 and 1e-3 < model.temperature < 1e6, "the parser")
    verify_candidates(model.labeller.candidates, len(model.labels.spans))
    verify_network(model.labeller.network, len(labels.SLOTS), len(model.labels.spans))
    verify_calibrator(model.calibrator)
