"""Scoring: sum one row of weights for each feature, rectify, and dot with each class's vector.

A trained network holds integers, so its decisions are the same on every CPU. Its rows are summed
in bytes that saturate, which takes one instruction for a cache line.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Ints, Records, Shorts, signed
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.core.simd import (
    convert,
    lane,
    load,
    load_like,
    maximum,
    multiply_pairs,
    splat,
    store,
    total,
    widen,
)
from fastparse.kernels.core.sums import add_saturating, four_totals
from fastparse.kernels.learning.features import OFFSET, Templates

STRIP = 64  # widths are multiples of this: a cache line of int8
_HALF_STRIP, _DOUBLE_STRIP = STRIP // 2, 2 * STRIP
MAX_WIDTH = 512
SET_BLOCK = 256  # items whose candidate sets are found together
FLOAT_UNIT = 2.0**-16
LOWEST = -(1 << 40)
_NOTHING = LOWEST << 16  # ranks below every class
_COLD_ROWS = 1024  # tables larger than this are unlikely to stay in the nearest caches


class Network(NamedTuple):
    templates: Templates  # largest table first
    rows: Annotated[NDArray[np.int8], np.int8, (None, None)]
    outputs: Annotated[NDArray[np.int16], np.int16, (None, None)]  # a vector for each class
    unit: float  # of scores, in nats
    # A network of format 1 has a `boost`. Its rows are summed in 16 bits, and those of its last
    # `coarse` tables are multiplied by that.
    coarse: int = 0
    boost: int = 0


class CandidateSets(NamedTuple):
    """The classes worth scoring, chosen by the most specific field whose value is known."""

    fields: Ints
    bounds: Ints  # field `k` has the entries `bounds[k] : bounds[k + 1]` of `sets`
    sets: Ints  # a place in `members`, or -1
    members: Shorts  # each set is its size and then its classes; the default set comes first


@inner
def find_sets(candidates: CandidateSets, records: Records, count: int, chosen: Array) -> None:
    """The sets of the first records, at most SET_BLOCK.

    Those that a field does not place are queued for the next, since a branch would be hard to
    predict.
    """
    waiting, left = scratch(np.uint32, 0, SET_BLOCK), count
    for i in range(count):
        waiting[i] = i
    for level in range(len(candidates.fields)):
        sets = candidates.sets[candidates.bounds[level] : candidates.bounds[level + 1]]
        if not len(sets):
            continue
        field, count, left = np.uint64(candidates.fields[level]), left, 0
        for k in range(count):
            keep_rolled()
            i = waiting[k]
            value = signed(with_width(records, FIELDS)[i, field])
            place = signed(sets[np.uint64(min(value, len(sets) - 1))])
            chosen[i], waiting[np.uint64(left)] = place, i
            left -= (place | (len(sets) - 1 - value)) >> 63
    for k in range(left):
        keep_rolled()
        chosen[waiting[k]] = 0


@inner
def _row_number(rows: Array, template: int, item: int) -> Any:
    return lane(load(rows, template * LANES + item, 1), 0)


@inner
def cold_tables(templates: Templates) -> int:
    """How many of the first tables are large."""
    for t in range(len(templates) - 1):
        if templates[t + 1, OFFSET] - templates[t, OFFSET] <= _COLD_ROWS:
            return t
    return len(templates) - 1


@inner
def prefetch_rows(templates: Templates, weights: Array, rows: Array, count: int) -> None:
    """Ask for the rows that `count` lanes need from the large tables."""
    width = weights.shape[1]
    for t in range(cold_tables(templates)):
        for column in range(0, width, STRIP):
            for first in range(0, count, 4):
                keep_rolled()
                for item in range(first, first + 4):
                    prefetch(weights, _row_number(rows, t, item) * width + column)


@inner
def _row(weights: Array, rows: Array, template: int, at: Any, like: Any) -> Any:
    """`at` is a lane and a column."""
    return load_like(like, weights, _row_number(rows, template, at[0]) * weights.shape[1] + at[1])


@outlined
def _activate_wide(network: Network, rows: Array, item: int, hidden: Array) -> None:
    fine = len(network.templates) - network.coarse
    for column in range(0, network.rows.shape[1], STRIP):
        strip = convert(splat(np.int16(0), STRIP), hidden)
        for t in range(fine, len(network.templates)):
            strip += widen(_row(network.rows, rows, t, (item, column), strip))
        strip *= network.boost
        for t in range(fine):
            strip += widen(_row(network.rows, rows, t, (item, column), strip))
        store(hidden, column, maximum(strip, 0))


@inner
def _activate_strip(network: Network, rows: Array, at: Any, hidden: Array, like: Any) -> None:
    strip = _row(network.rows, rows, 0, at, like)
    for t in range(1, len(network.templates)):
        strip = add_saturating(strip, _row(network.rows, rows, t, at, like))
    store(hidden, at[1], widen(maximum(strip, 0)))


@inner
def activate(network: Network, rows: Array, item: int, hidden: Array) -> None:
    """The hidden layer of the lane `item`, from its `rows`."""
    if network.boost:
        _activate_wide(network, rows, item, hidden)
        return
    width, column = network.rows.shape[1], 0
    while column + _DOUBLE_STRIP <= width:
        _activate_strip(network, rows, (item, column), hidden, splat(np.int8(0), _DOUBLE_STRIP))
        column += _DOUBLE_STRIP
    if column < width:
        _activate_strip(network, rows, (item, column), hidden, splat(np.int8(0), STRIP))


@inner
def activate_all(network: Network, rows: Array, count: int, hidden: Array) -> None:
    """The hidden layers of the first `count` lanes."""
    prefetch_rows(network.templates, network.rows, rows, count)
    for item in range(count):
        activate(network, rows, item, hidden[item])


@inner
def activate_some(network: Network, rows: Array, items: Array, count: int, hidden: Array) -> None:
    """The hidden layers of the lanes `items[:count]`."""
    cold, width = cold_tables(network.templates), network.rows.shape[1]
    for k in range(count):
        for column in range(0, width, STRIP):
            for t in range(cold):
                prefetch(network.rows, _row_number(rows, t, items[k]) * width + column)
    for k in range(count):
        activate(network, rows, items[k], hidden[items[k]])


@inner
def dot(hidden: Array, outputs: Array, label: int) -> Any:
    width = outputs.shape[1]
    sums = multiply_pairs(load(hidden, 0, STRIP), load(outputs, label * width, STRIP))
    column = STRIP
    while column < width:
        keep_rolled()
        vector = load(outputs, label * width + column, STRIP)
        sums += multiply_pairs(load(hidden, column, STRIP), vector)
        column += STRIP
    return total(sums)


@inner
def _products(hidden: Array, outputs: Array, label: int, column: int) -> Any:
    start, half = label * outputs.shape[1] + column, _HALF_STRIP
    low = multiply_pairs(load(hidden, column, _HALF_STRIP), load(outputs, start, _HALF_STRIP))
    return low + multiply_pairs(
        load(hidden, column + half, _HALF_STRIP), load(outputs, start + half, _HALF_STRIP)
    )


@inner
def _fixed(score: Any) -> Any:
    return np.int64(score / FLOAT_UNIT) if isinstance(score, np.float32) else np.int64(score)


@inner
def four_scores(hidden: Array, outputs: Array, labels: Any) -> tuple[int, int, int, int]:
    """The scores of four classes as integers, also for a network still in floating point."""
    a, b = _products(hidden, outputs, labels[0], 0), _products(hidden, outputs, labels[1], 0)
    c, d = _products(hidden, outputs, labels[2], 0), _products(hidden, outputs, labels[3], 0)
    column = STRIP
    while column < outputs.shape[1]:
        keep_rolled()
        a += _products(hidden, outputs, labels[0], column)
        b += _products(hidden, outputs, labels[1], column)
        c += _products(hidden, outputs, labels[2], column)
        d += _products(hidden, outputs, labels[3], column)
        column += STRIP
    sums = four_totals(a, b, c, d)
    return (
        _fixed(lane(sums, 0)),
        _fixed(lane(sums, 1)),
        _fixed(lane(sums, 2)),
        _fixed(lane(sums, 3)),
    )


@inner
def four_from(classes: Array, at: int, last: int) -> tuple[Any, Any, Any, Any]:
    """Four of the classes, where `classes[last]` stands for any beyond it."""
    return (
        np.int64(classes[np.uint64(at)]),
        np.int64(classes[np.uint64(min(at + 1, last))]),
        np.int64(classes[np.uint64(min(at + 2, last))]),
        np.int64(classes[np.uint64(min(at + 3, last))]),
    )


@inner
def _ranked(score: int, label: int) -> int:
    """One integer for both, so that choosing the best takes no branch."""
    return score << 16 | label


@inner
def unranked(entry: int) -> tuple[int, int]:
    """The score and the class."""
    return entry >> 16, entry & 0xFFFF


@inner
def _admit(top: tuple[int, int], entry: int) -> tuple[int, int]:
    best, second = top
    return max(best, entry), max(second, min(best, entry) + _NOTHING * (entry == best))


@inner
def _best_of_four(top: Any, hidden: Array, outputs: Array, labels: Any) -> tuple[int, int]:
    scores = four_scores(hidden, outputs, labels)
    top = _admit(_admit(top, _ranked(scores[0], labels[0])), _ranked(scores[1], labels[1]))
    return _admit(_admit(top, _ranked(scores[2], labels[2])), _ranked(scores[3], labels[3]))


@inner
def best_class(outputs: Array, hidden: Array, members: Shorts, start: int) -> int:
    """The best class of a candidate set."""
    top, last = (_NOTHING, _NOTHING), start + members[start]
    for at in range(start + 1, last + 1, 4):
        top = _best_of_four(top, hidden, outputs, four_from(members, at, last))
    return unranked(top[0])[1]


@inner
def rank_sets(
    outputs: Array, hidden: Array, members: Shorts, queue: Any, bests: Array, seconds: Array
) -> None:
    """The two best entries of some candidate sets, for `unranked`.

    `queue` is their rows of `hidden`, their places, and their number. One loop serves all the
    sets, so that their sizes cost no mispredicted branches.
    """
    lanes, starts, count = queue
    top, item, done = (_NOTHING, _NOTHING), 0, 0
    while item < count:
        k = np.uint64(item)
        start = signed(starts[k])
        at, last = start + 1 + done, start + members[np.uint64(start)]
        top = _best_of_four(top, hidden[np.uint64(lanes[k])], outputs, four_from(members, at, last))
        bests[k], seconds[k] = top
        stays = (at + 3 - last) >> 63  # all ones, or none
        top = top[0] & stays | _NOTHING & ~stays, top[1] & stays | _NOTHING & ~stays
        item, done = item + 1 + stays, (done + 4) & stays
