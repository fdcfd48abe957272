"""The arc features, pruning and search that `mst`, `sscm` and `spine` share."""

from fastparse.arcs.parts import ARCS, Graph, Pruner, verify_pruner
from fastparse.arcs.scorer import Scorer, verify_scorer
from fastparse.arcs.search import TreeSearch, groups
from fastparse.arcs.training import TrainingSet, train_pruner
from fastparse.kernels.arcs.nodes import Attributes
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD

__all__ = [
    "ARCS",
    "DEPENDENT",
    "HEAD",
    "Attributes",
    "Graph",
    "Pruner",
    "Scorer",
    "TrainingSet",
    "TreeSearch",
    "groups",
    "train_pruner",
    "verify_pruner",
    "verify_scorer",
]
