"""A classifier over a window of records: the tokeniser's decisions, and the tagger's."""

import numpy as np

from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, within
from fastparse.core.strings import INT, NO_INTS
from fastparse.kernels.core.arrays import FIELDS, Array, Ints, Records, Shorts
from fastparse.kernels.learning import window
from fastparse.kernels.learning.features import MAX_SLOTS
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP, CandidateSets, Network
from fastparse.kernels.learning.window import Classifier
from fastparse.learning.templates import verify_templates

_classify = direct(window.classify)


def window_slots(reach: int) -> list[str]:
    """`l2 l1 w r1 r2` for a reach of 2."""
    left = [f"l{k}" for k in range(reach, 0, -1)]
    return [*left, "w", *(f"r{k}" for k in range(1, reach + 1))]


def classify(
    classifier: Classifier, records: Records, bounds: Ints, sets: Ints = NO_INTS
) -> tuple[Ints, Ints]:
    """The best class of each record but the blank last one, and its close runner-up or -1."""
    labels, runners_up = np.empty(len(records) - 1, INT), np.empty(len(records) - 1, INT)
    _classify(classifier, records, bounds, sets, labels, runners_up)
    return labels, runners_up


def verify_network(network: Network, slots: int, classes: int) -> None:
    rows, width = network.rows.shape
    require(0 < width <= MAX_WIDTH and width % STRIP == 0, "a network's width")
    require(network.outputs.shape == (classes, width), "an output layer")
    require(1e-12 < network.unit < 1e3, "an output layer")
    require(0 <= network.coarse <= len(network.templates) and 0 <= network.boost < 256, "a scale")
    verify_templates(network.templates, slots, rows)


def verify_sets(places: Array, members: Shorts, classes: int) -> None:
    """Every place starts a set that has members, all of them classes."""
    starts = np.unique(places)
    require(within(starts, len(members)), "a candidate set")
    ends = starts + 1 + members[starts]
    require(within(ends, len(members) + 1) and members[starts].all(), "a candidate set")
    strays = np.cumsum(members >= classes)
    require((strays[ends - 1] == strays[starts]).all(), "a candidate set")


def verify_candidates(candidates: CandidateSets, classes: int) -> None:
    fields, bounds, sets = candidates.fields, candidates.bounds, candidates.sets
    require(within(fields, FIELDS) and len(bounds) == len(fields) + 1, "a candidate table")
    require(len(sets) and within(bounds, len(sets) + 1), "a candidate table")
    verify_sets(np.append(sets[sets >= 0], 0), candidates.members, classes)


def verify_classifier(classifier: Classifier, classes: int) -> None:
    require(0 <= 2 * classifier.reach < MAX_SLOTS, "a window")
    verify_candidates(classifier.candidates, classes)
    verify_network(classifier.network, 2 * classifier.reach + 1, classes)
