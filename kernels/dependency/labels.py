"""Labelling the arcs of finished trees with a network that sees each arc's surroundings."""

from typing import NamedTuple

import numpy as np

from fastparse.kernels.arcs.nodes import COARSE_TAGS, NOTHING, Nodes, distance_of
from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Ints, Matrix, Records, Shorts
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.core.simd import splat, store
from fastparse.kernels.learning.backprop import Learner, learn_decision
from fastparse.kernels.learning.features import MAX_TEMPLATES, Templates, slot_rows
from fastparse.kernels.learning.network import (
    MAX_WIDTH,
    CandidateSets,
    Network,
    activate_all,
    find_sets,
    rank_sets,
    unranked,
)
from fastparse.kernels.words.tags import UPOS

# The dependent, head and grandparent; the dependent's neighbours, first two and last children,
# previous and next siblings; the head's first child; and a record of the arc.
SLOTS = ("m", "h", "g", "ml", "mr", "c1", "c2", "cl", "sp", "sn", "h1", "a")
DISTANCE, SIDE_TAG, SIDE_TAGS, LEFT_CHILDREN, RIGHT_CHILDREN = range(5)  # the arc's fields
_SLOT_COUNT = len(SLOTS)
_IN_ORDER = np.arange(LANES)
_FIRST, _LAST, _PREVIOUS, _NEXT = range(4)


class Labeller(NamedTuple):
    network: Network
    candidates: CandidateSets


@kernel
def describe_arcs(
    nodes: Nodes, words: Ints, heads: Ints, links: Matrix, records: Records, slots: Matrix
) -> None:
    """`heads` has a node for each node, and `links` starts at 0. `records` has those of the nodes,
    and then gets one for the arc of each of `words`; `slots[:, k]` gets indices into it.
    """
    size = len(heads)
    for word in range(1, size):
        head = heads[word]
        if head == NOTHING:
            continue
        previous = links[word, _PREVIOUS] = links[head, _LAST]
        links[previous if previous else head, _NEXT if previous else _FIRST] = word
        links[head, _LAST] = word
    for k, word in enumerate(words):
        head, first, arc = heads[word], links[word, _FIRST], size + k
        slots[0, k], slots[1, k], slots[2, k] = word, head, heads[head]
        slots[3, k], slots[4, k] = word - 1, word + 1
        slots[5, k], slots[6, k], slots[7, k] = first, links[first, _NEXT], links[word, _LAST]
        slots[8, k], slots[9, k] = links[word, _PREVIOUS], links[word, _NEXT]
        slots[10, k], slots[11, k] = links[head, _FIRST], arc
        store(records, arc * FIELDS, splat(np.uint16(0), FIELDS))
        records[arc, DISTANCE] = distance_of(word - nodes.positions[word], word, head)
        records[arc, SIDE_TAG] = (head > word) * COARSE_TAGS + records[word, UPOS]
        records[arc, SIDE_TAGS] = records[arc, SIDE_TAG] * COARSE_TAGS + records[head, UPOS]
        while first:
            records[arc, LEFT_CHILDREN + (first > word)] += 1
            first = links[first, _NEXT]


@inner
def _rows(templates: Templates, records: Records, slots: Matrix, first: int, rows: Array) -> int:
    picks = scratch(np.int32, _SLOT_COUNT, LANES)
    count = min(LANES, slots.shape[1] - first)
    for slot in range(_SLOT_COUNT):
        for lane in range(LANES):
            picks[slot, lane] = slots[slot, np.uint64(first + min(lane, count - 1))]
    slot_rows(templates, records, picks, _SLOT_COUNT, rows)
    return count


@kernel
def label_arcs(labeller: Labeller, records: Records, slots: Matrix, labels: Ints) -> None:
    """The records of the arcs are the last ones, in order."""
    (network, candidates), starts = labeller, scratch(np.int64, 0, LANES)
    rows, hidden = scratch(np.uint32, MAX_TEMPLATES, LANES), scratch(np.int16, LANES, MAX_WIDTH)
    top = scratch(np.int64, 2, LANES)
    for first in range(0, len(labels), LANES):
        count = _rows(network.templates, records, slots, first, rows)
        find_sets(candidates, records[slots[-1, first] :], count, starts)
        activate_all(network, rows, count, hidden)
        rank_sets(
            network.outputs, hidden, candidates.members, (_IN_ORDER, starts, count), top[0], top[1]
        )
        for lane in range(count):
            labels[np.uint64(first + lane)] = unranked(top[0, lane])[1]


@kernel
def train_labels(
    learner: Learner, members: Shorts, records: Records, slots: Matrix, sets: Ints, labels: Ints
) -> None:
    rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
    for first in range(0, len(labels), LANES):
        for lane in range(_rows(learner.templates, records, slots, first, rows)):
            learn_decision(learner, rows, lane, members, sets[first + lane], labels[first + lane])
