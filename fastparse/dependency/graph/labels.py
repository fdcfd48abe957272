"""The second stage, which labels a finished tree (McDonald, Lerman and Pereira 2006)."""

import numpy as np

from fastparse.arcs import Graph
from fastparse.core.dispatch import direct
from fastparse.kernels.core.arrays import FIELDS, Ints, Matrix, Records
from fastparse.kernels.dependency.labels import SLOTS, Labeller, describe_arcs, label_arcs

ROOT, STITCH = range(2)  # the classes `root` and `dep`; the treebank's other labels follow
_describe_arcs, _label_arcs = direct(describe_arcs), direct(label_arcs)


def surroundings(graph: Graph, heads: Ints, words: Ints) -> tuple[Records, Matrix]:
    """Records, and the slots of the arcs to some words, given a head node for each node."""
    records = np.empty((len(heads) + len(words), FIELDS), np.uint16)
    records[: len(heads)] = graph.nodes.records
    slots = np.empty((len(SLOTS), len(words)), np.int32)
    _describe_arcs(graph.nodes, words, heads, np.zeros((len(heads), 4), np.int32), records, slots)
    return records, slots


def label(labeller: Labeller, graph: Graph, heads: Ints) -> Ints:
    classes = np.empty(len(graph.words), np.int32)
    _label_arcs(labeller, *surroundings(graph, heads, graph.words), classes)
    return np.where(graph.nodes.positions[heads[graph.words]] > 0, classes, np.int32(ROOT))
