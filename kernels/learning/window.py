"""Classifying each item of a sequence by a window of records around it."""

from typing import NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Ints, Records, Shorts
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.simd import load, splat, store
from fastparse.kernels.learning.backprop import Learner, learn_decision, prefetch_weights
from fastparse.kernels.learning.features import MAX_SLOTS, MAX_TEMPLATES, Templates, slot_rows
from fastparse.kernels.learning.network import (
    MAX_WIDTH,
    SET_BLOCK,
    CandidateSets,
    Network,
    activate_all,
    find_sets,
    rank_sets,
    unranked,
)

CLOSE = 2.0  # nats from the best class within which the runner-up is reported
_IN_ORDER = np.arange(LANES, dtype=np.int32)


class Classifier(NamedTuple):
    reach: int  # the slots are the items from -reach to +reach
    network: Network
    candidates: CandidateSets


@inner
def _window_rows(
    templates: Templates, reach: int, records: Records, queue: Array, count: int, rows: Array
) -> None:
    """`queue[:, lane]` is an item and the bounds of its sequence. The last record is blank."""
    slots = scratch(np.int32, MAX_SLOTS, LANES)
    items, blank = load(queue, 0, LANES), len(records) - 1
    firsts, lasts = load(queue, LANES, LANES), load(queue, 2 * LANES, LANES) - 1
    unused = (splat(np.int32(count - 1), LANES) - load(_IN_ORDER, 0, LANES)) >> 31
    for slot in range(2 * reach + 1):
        places = items + (slot - reach)
        outside = ((places - firsts) | (lasts - places)) >> 31 | unused  # all ones, or none
        store(slots, slot * LANES, places ^ (places ^ blank) & outside)
    slot_rows(templates, records, slots, 2 * reach + 1, rows)


@inner
def _decide(
    classifier: Classifier, records: Records, queue: Array, count: int, out: tuple[Ints, Ints]
) -> None:
    """Score the items of a `queue` for `_window_rows`, whose last row has their candidate sets."""
    network, members = classifier.network, classifier.candidates.members
    rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
    hidden, top = scratch(np.int16, LANES, MAX_WIDTH), scratch(np.int64, 2, LANES)
    _window_rows(network.templates, classifier.reach, records, queue, count, rows)
    activate_all(network, rows, count, hidden)
    rank_sets(network.outputs, hidden, members, (_IN_ORDER, queue[3], count), top[0], top[1])
    for lane in range(count):
        (score, best), (lower, second) = unranked(top[0, lane]), unranked(top[1, lane])
        item, far = np.uint64(queue[0, lane]), (score - lower) * network.unit >= CLOSE
        out[0][item], out[1][item] = best, second | -np.int64(far)


@kernel
def classify(
    classifier: Classifier,
    records: Records,
    bounds: Ints,
    sets: Ints,
    labels: Ints,
    runners_up: Ints,
) -> None:
    """Label the items of the sequences `bounds[k] : bounds[k + 1]`; a missing runner-up is -1.

    Where `sets` is not empty and `sets[i]` is not negative, it replaces the candidate set.
    """
    members, queue = classifier.candidates.members, scratch(np.int32, 4, LANES)
    starts, waiting = scratch(np.int64, 0, SET_BLOCK), scratch(np.int64, 0, SET_BLOCK)
    sequence = count = 0
    for first in range(0, len(labels), SET_BLOCK):
        size, doubtful = min(SET_BLOCK, len(labels) - first), 0
        find_sets(classifier.candidates, records[first:], size, starts)
        for k in range(size if len(sets) else 0):
            starts[k] = sets[first + k] if sets[first + k] >= 0 else starts[k]
        for k in range(size):
            keep_rolled()
            i, start = np.uint64(first + k), np.uint64(starts[k])
            prefetch(records, min(first + k + SET_BLOCK, len(labels)) * FIELDS)
            labels[i], runners_up[i] = members[start + np.uint64(1)], -1
            waiting[np.uint64(doubtful)] = k
            doubtful += members[start] > 1
        last = first + size == len(labels)
        for place in range(doubtful + last):
            if place < doubtful:
                k = waiting[place]
                while first + k >= bounds[np.uint64(sequence + 1)]:
                    sequence += 1
                lane, count = np.uint64(count), count + 1
                queue[0, lane], queue[3, lane] = first + k, starts[np.uint64(k)]
                queue[1, lane] = bounds[np.uint64(sequence)]
                queue[2, lane] = bounds[np.uint64(sequence + 1)]
            if count == LANES or (count and place == doubtful):
                _decide(classifier, records, queue, count, (labels, runners_up))
                count = 0


@kernel
def candidate_sets(candidates: CandidateSets, records: Records, sets: Ints) -> None:
    for first in range(0, len(sets), SET_BLOCK):
        find_sets(candidates, records[first:], min(SET_BLOCK, len(sets) - first), sets[first:])


@kernel
def train_window(
    learner: Learner, reach: int, members: Shorts, records: Records, examples: Array
) -> None:
    """Each example is an item, the bounds of its sequence, its candidate set and its class."""
    queue = scratch(np.int32, 3, LANES)
    rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
    for first in range(0, len(examples), LANES):
        count = min(LANES, len(examples) - first)
        for lane in range(LANES):
            for k in range(3):
                queue[k, lane] = examples[first + min(lane, count - 1), k]
        _window_rows(learner.templates, reach, records, queue, count, rows)
        for lane in range(count):
            example = examples[first + lane]
            prefetch_weights(learner, rows, min(lane + 1, count - 1))
            learn_decision(learner, rows, lane, members, example[3], example[4])
