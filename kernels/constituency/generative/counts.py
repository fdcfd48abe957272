"""The count table of the lexicalised models: smoothed estimates of the decisions in an event.

An event is a row of small integers. A factor estimates one decision from it, by levels of context
that run from the most general: `p = (count(outcome) + mass * p) / (count(context) + mass)`.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import Array, Ints, Keys, Matrix
from fastparse.kernels.core.hashing import VALUE_MASK, find, mix
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import prefetch, scratch
from fastparse.kernels.core.simd import convert, load, total
from fastparse.kernels.learning.tables import FloatMatrix, FloatVector

WIDTH = 32  # fields in an event
MAX_LEVELS = 16  # in a factor
WORD_FIELD, TAG_FIELD = 30, 31  # the word that an event generates, and its tag
# How a level joins the one before: it refines it, it adds its counts to the next, or it starts a
# branch from the levels before the first branch. All branches but the last enter as ratios.
REFINES, POOLS, BRANCHES = range(3)
FIRST_LEVEL, END_LEVEL, OUTCOME, READS = range(4)  # the last two are rows of `hashes`
_STEP, _OFFSET = 2.0**-16, 1 << 23  # of the fixed-point log estimates in a memo


class Counts(NamedTuple):
    table: Keys  # context -> row of `tallies`; context and outcome -> count
    tallies: FloatMatrix  # a context's count, and how many different outcomes it has
    # A weight for each field, and a constant.
    hashes: Annotated[NDArray[np.uint64], np.uint64, (None, WIDTH + 1)]
    joins: Ints  # of each level, whose context is the row of `hashes` with its number
    masses: FloatMatrix  # of each level: a constant, and so much for each different outcome
    factors: Matrix
    floors: FloatVector  # of each factor; 0 stands for `emissions`
    emissions: FloatMatrix  # [word, tag]


@inner
def _hash(hashes: Array, row: int, event: Array) -> Any:
    weights = load(hashes, row * (WIDTH + 1), WIDTH)
    return total(convert(load(event, 0, WIDTH), np.uint64) * weights) + hashes[row, WIDTH]


@inner
def _context(hashes: Array, row: int, event: Array) -> Any:
    return _hash(hashes, row, event) & ~VALUE_MASK


@inner
def _outcome(hashes: Array, row: int, event: Array) -> Any:
    return _hash(hashes, row, event) % VALUE_MASK + np.uint64(1)


@kernel
def event_keys(hashes: Array, level: int, outcome: int, events: Array, keys: Keys) -> None:
    """The context in the high bits and the outcome in the low ones, so that sorting counts both."""
    for k in range(len(events)):
        keys[k] = _context(hashes, level, events[k]) | _outcome(hashes, outcome, events[k])


@outlined
def _estimate(counts: Counts, factor: int, event: Array, ratios: bool) -> Any:
    first, end = counts.factors[factor, FIRST_LEVEL], counts.factors[factor, END_LEVEL]
    outcome = _outcome(counts.hashes, counts.factors[factor, OUTCOME], event)
    keys, mask = scratch(np.uint64, MAX_LEVELS, 2), np.uint64(len(counts.table) - 1)
    for level in range(np.uint32(first), np.uint32(end)):  # so that the cache misses overlap
        context, pair = _context(counts.hashes, level, event), keys[np.uint32(level - first)]
        pair[0], pair[1] = mix(0, context), mix(0, context | outcome)
        prefetch(counts.table, pair[0] & mask)
        prefetch(counts.table, pair[1] & mask)
    p: Any = np.float64(
        counts.floors[factor] or counts.emissions[event[WORD_FIELD], event[TAG_FIELD]]
    )
    trunk, product, seen, contexts, outcomes, kinds = 0.0, 1.0, True, 0.0, 0.0, 0.0
    for level in range(np.uint32(first), np.uint32(end)):
        pair, masses = keys[np.uint32(level - first)], counts.masses[level]
        if counts.joins[level] == BRANCHES:
            trunk = trunk or p
            product, p, seen = product * p / trunk, trunk, True
        if not seen:  # then nor is any refinement
            continue
        row = np.uint64(find(counts.table, pair[0]))
        if row < np.uint64(len(counts.tallies)):
            contexts, kinds = contexts + counts.tallies[row, 0], kinds + counts.tallies[row, 1]
            outcomes += max(find(counts.table, pair[1]), 0)
        if counts.joins[level] != POOLS:
            seen, mass = contexts > 0, masses[0] + masses[1] * kinds
            p = (outcomes + mass * p) / (contexts + mass) if seen else p
            contexts = outcomes = kinds = 0.0
    return math.log(p * product if ratios else p)


@inner
def _slot(memo: Keys, key: Any) -> Any:
    return key & np.uint64(len(memo) - 1)


@inner
def is_known(memo: Keys, key: Any) -> Any:
    """A memo's size is a power of two. It serves one value of `ratios`."""
    return memo[_slot(memo, key)] ^ key <= VALUE_MASK


@inner
def remember(memo: Keys, key: Any, score: float) -> None:
    steps = round(min(max(score, -127.0), 127.0) / _STEP)
    memo[_slot(memo, key)] = key & ~VALUE_MASK | np.uint64(steps + _OFFSET) & VALUE_MASK


@inner
def recall(memo: Keys, key: Any) -> Any:
    return (np.int64(memo[_slot(memo, key)] & VALUE_MASK) - _OFFSET) * _STEP


@kernel
def estimate_all(counts: Counts, factor: int, events: Array, ratios: bool, out: Array) -> None:
    for k in range(len(events)):
        out[k] = _estimate(counts, factor, events[k], ratios)


class Scorer(NamedTuple):
    """The sink of events that sums their factors' log estimates."""

    counts: Counts
    cases: Matrix  # the factors of each, ended by -1
    ratios: bool
    memo: Keys

    def wants(self, case: int) -> Any:
        return self.cases[case, 0] >= 0

    def fire(self, event: Array, case: int) -> Any:
        score, factors, k = 0.0, self.cases[np.uint64(case)], np.uint64(0)
        while factors[k] >= 0:
            factor = np.uint32(factors[k])
            key = mix(0, _hash(self.counts.hashes, self.counts.factors[factor, READS], event))
            if not is_known(self.memo, key):
                remember(self.memo, key, _estimate(self.counts, factor, event, self.ratios))
            score, k = score + recall(self.memo, key), k + np.uint64(1)
        return score
