"""The moves that a cell has proposed, which are scored together so that cache misses overlap.

Each factor of each event is a question. A memo answers most, and the count table the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.counts import (
    LEVEL_KEYS,
    Counts,
    fetch_levels,
    log_estimate,
    question_key,
)
from fastparse.kernels.constituency.generative.events import copy
from fastparse.kernels.core.arrays import Array, Keys, Matrix, signed
from fastparse.kernels.core.hashing import VALUE_MASK
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import prefetch, scratch

MOVES, QUESTIONS = range(2)
_FACTOR, _MOVE = range(2)  # of a question
_STEP, _OFFSET = 2.0**-16, 1 << 23  # of the fixed-point log estimates in a memo
_TOGETHER = 16  # questions whose counts are on their way at once


class Agenda(NamedTuple):
    """There is as much room for moves as for questions. Past it, the last rows are overwritten."""

    items: Array  # that each move makes
    links: Matrix  # of each move: the table of its coarse state, and its two children
    weights: Array
    move_keys: Keys  # under which to remember each move's whole weight, or 0
    events: Array  # of each question
    questions: Array  # uint32
    keys: Keys  # of each question
    used: Array


class Scorer(NamedTuple):
    """The sink of events that asks their questions on behalf of the next move."""

    counts: Counts
    cases: Matrix  # the factors of each, ended by -1
    ratios: bool
    memo: Keys  # its size is a power of two, and it serves one value of `ratios`
    agenda: Agenda

    def wants(self, case: int) -> Any:
        return self.cases[case, 0] >= 0

    def fire(self, event: Array, case: int) -> None:
        agenda, factors, k = self.agenda, self.cases[np.uint64(case)], 0
        while factors[np.uint64(k)] >= 0:
            at, factor = _next(agenda, QUESTIONS), signed(np.uint32(factors[np.uint64(k)]))
            copy(agenda.events[at], event)
            agenda.questions[at, _FACTOR], agenda.questions[at, _MOVE] = factor, agenda.used[MOVES]
            agenda.keys[at] = question_key(self.counts, factor, event)
            prefetch(self.memo, _slot(self.memo, agenda.keys[at]))
            agenda.used[QUESTIONS], k = agenda.used[QUESTIONS] + 1, k + 1


@inner
def _next(agenda: Agenda, kind: int) -> Any:
    return np.uint64(min(agenda.used[kind], len(agenda.keys) - 1))


@inner
def has_room(agenda: Agenda) -> Any:
    return max(agenda.used[MOVES], agenda.used[QUESTIONS]) < len(agenda.keys)


@inner
def next_move(agenda: Agenda) -> Any:
    return _next(agenda, MOVES)


@inner
def propose(agenda: Agenda, table: int, first: int, second: int, weight: float, key: Any) -> None:
    """End a move, whose weight is `weight` plus the answers to its questions."""
    at = _next(agenda, MOVES)
    agenda.links[at, 0], agenda.links[at, 1], agenda.links[at, 2] = table, first, second
    agenda.weights[at], agenda.move_keys[at] = weight, key
    agenda.used[MOVES] += 1


@inner
def _slot(memo: Keys, key: Any) -> Any:
    return key & np.uint64(len(memo) - 1)


@inner
def is_known(memo: Keys, key: Any) -> Any:
    return memo[_slot(memo, key)] ^ key <= VALUE_MASK


@inner
def remember(memo: Keys, key: Any, score: float) -> None:
    steps = round(min(max(score, -127.0), 127.0) / _STEP)
    memo[_slot(memo, key)] = key & ~VALUE_MASK | np.uint64(steps + _OFFSET) & VALUE_MASK


@inner
def recall(memo: Keys, key: Any) -> Any:
    return (np.int64(memo[_slot(memo, key)] & VALUE_MASK) - _OFFSET) * _STEP


@inner
def answer_questions(scorer: Scorer) -> None:
    """Add each answer to its move's weight."""
    counts, agenda, memo, question = scorer.counts, scorer.agenda, scorer.memo, 0
    waiting, levels = scratch(np.uint32, 0, _TOGETHER), scratch(np.uint64, _TOGETHER, LEVEL_KEYS)
    while question < agenda.used[QUESTIONS]:
        count = 0
        while (count < _TOGETHER) & (question < agenda.used[QUESTIONS]):
            at = waiting[np.uint64(count)] = np.uint32(question)
            known, score = is_known(memo, agenda.keys[at]), recall(memo, agenda.keys[at])
            agenda.weights[agenda.questions[at, _MOVE]] += score * known
            count, question = count + 1 - known, question + 1
        for k in range(np.uint32(count)):
            at = waiting[k]
            fetch_levels(counts, agenda.questions[at, _FACTOR], agenda.events[at], levels[k])
        for k in range(np.uint32(count)):
            at = waiting[k]
            key, factor, event = agenda.keys[at], agenda.questions[at, _FACTOR], agenda.events[at]
            if not is_known(memo, key):  # an earlier one may have been the same
                remember(memo, key, log_estimate(counts, factor, event, levels[k], scorer.ratios))
            agenda.weights[agenda.questions[at, _MOVE]] += recall(memo, key)
