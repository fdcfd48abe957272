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
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import prefetch, scratch
from fastparse.kernels.core.simd import convert, count_below, load, minimum, total
from fastparse.kernels.learning.tables import FloatMatrix, FloatVector

WIDTH = 32  # fields in an event
MAX_LEVELS = 16  # in a factor
_PROBES = 8
LEVEL_KEYS = 2 * MAX_LEVELS
WORD_FIELD, TAG_FIELD = 30, 31  # the word that an event generates, and its tag
# How a level joins the one before: it refines it, it adds its counts to the next, or it starts a
# branch from the levels before the first branch. All branches but the last enter as ratios.
REFINES, POOLS, BRANCHES = range(3)
FIRST_LEVEL, END_LEVEL, OUTCOME, READS = range(4)  # the last two are rows of `hashes`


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


@inner
def question_key(counts: Counts, factor: int, event: Array) -> Any:
    """A hash of all that a factor's estimate depends on."""
    return mix(0, _hash(counts.hashes, counts.factors[factor, READS], event))


@inner
def fetch_levels(counts: Counts, factor: int, event: Array, keys: Array) -> None:
    """Hash each level's context, alone and with the outcome, and start to load their counts."""
    first, end = counts.factors[factor, FIRST_LEVEL], counts.factors[factor, END_LEVEL]
    outcome = _outcome(counts.hashes, counts.factors[factor, OUTCOME], event)
    mask = np.uint64(len(counts.table) - 1)
    for level in range(np.uint32(first), np.uint32(end)):
        context, at = _context(counts.hashes, level, event), np.uint32(2 * (level - first))
        keys[at], keys[at + 1] = mix(0, context), mix(0, context | outcome)
        for key in (keys[at], keys[at + 1]):
            prefetch(counts.table, key & mask)
            prefetch(counts.table, key + np.uint64(_PROBES - 1) & mask)


@inner
def _find(table: Keys, key: Any) -> Any:
    """Like `find`, but the first few slots take no branches, which would be mispredicted."""
    slot = key & np.uint64(len(table) - 1)
    if slot + np.uint64(_PROBES) <= np.uint64(len(table)):
        entries = load(table, slot, _PROBES)
        others = count_below(minimum(entries ^ key, entries) ^ ~np.uint64(0), ~VALUE_MASK)
        if others < _PROBES:
            return np.int64(table[slot + np.uint64(others)] & VALUE_MASK) - 1
    return find(table, key)


@inner
def log_estimate(counts: Counts, factor: int, event: Array, keys: Array, ratios: bool) -> Any:
    """`keys` are from `fetch_levels`."""
    first, end = counts.factors[factor, FIRST_LEVEL], counts.factors[factor, END_LEVEL]
    p: Any = np.float64(
        counts.floors[factor] or counts.emissions[event[WORD_FIELD], event[TAG_FIELD]]
    )
    trunk, product, seen, contexts, outcomes, kinds = 0.0, 1.0, True, 0.0, 0.0, 0.0
    for level in range(np.uint32(first), np.uint32(end)):
        if counts.joins[level] == BRANCHES:
            trunk = trunk or p
            product, p, seen = product * p / trunk, trunk, True
        if not seen:  # then nor is any refinement
            continue
        at = np.uint32(2 * (level - first))
        row = np.uint64(_find(counts.table, keys[at]))
        if row < np.uint64(len(counts.tallies)):
            contexts, kinds = contexts + counts.tallies[row, 0], kinds + counts.tallies[row, 1]
            outcomes += max(_find(counts.table, keys[at + 1]), 0)
        if counts.joins[level] != POOLS:
            seen, mass = contexts > 0, counts.masses[level, 0] + counts.masses[level, 1] * kinds
            p = (outcomes + mass * p) / (contexts + mass) if seen else p
            contexts = outcomes = kinds = 0.0
    return math.log(p * product if ratios else p)


@kernel
def estimate_all(counts: Counts, factor: int, events: Array, ratios: bool, out: Array) -> None:
    keys = scratch(np.uint64, 0, LEVEL_KEYS)
    for k in range(len(events)):
        fetch_levels(counts, factor, events[k], keys)
        out[k] = log_estimate(counts, factor, events[k], keys, ratios)
