"""Scoring the legal actions of many states, in stages that each keep the processor busy.

A scorer is a `Network`, or a tuple with the methods that are overridable here.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import LANES, Array, Ints, signed
from fastparse.kernels.core.generic import method, overridable
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.learning.expansions import MAX_OPTIONS, joined
from fastparse.kernels.learning.features import MAX_TEMPLATES
from fastparse.kernels.learning.network import activate, four_from, four_scores, prefetch_rows
from fastparse.kernels.learning.states import Arena, by_rows

FRONTIER = 128  # states that are scored together
ROWS = FRONTIER // LANES * MAX_TEMPLATES
ACTIONS = FRONTIER * MAX_OPTIONS
NOTES = FRONTIER + 1
_SCORES = MAX_OPTIONS + 3
_STEPS, _NEGLIGIBLE = 32, 20  # entries of the tables for each unit, and nats
_EXPONENTIALS = np.exp(-np.arange(_NEGLIGIBLE * _STEPS + 1) / _STEPS).astype(np.float32)
_LOGARITHMS = np.log(np.arange(MAX_OPTIONS * _STEPS + 1).clip(1) / _STEPS).astype(np.float32)

describe = method("describe")  # (templates, arena, states, count, rows): a state to a lane
legal_actions = method("legal_actions")  # (arena, state, actions): their number


class Options(NamedTuple):
    """What the states of a frontier may do next. The arrays have ACTIONS, NOTES and ROWS items."""

    actions: Array  # uint16
    places: Ints  # of each state's first action, and the end
    lanes: Ints  # of each state, or -1 if it needs no scores
    rows: Array  # [lane // LANES * templates + template, lane % LANES]


@overridable
def prepare_scores(scorer: Any, rows: Array, firsts: Ints) -> None:
    """Start on a block of lanes, given the first legal action of each. It may change the rows."""
    prefetch_rows(scorer.templates, scorer.rows, rows, len(firsts))


@overridable
def score_actions(
    scorer: Any, rows: Array, lane: int, actions: Array, hidden: Array, scores: Array
) -> None:
    """`scores` has three spare cells."""
    activate(scorer, rows, lane, hidden)
    last = len(actions) - 1
    for k in range(0, len(actions), 4):
        four = four_scores(hidden, scorer.outputs, four_from(actions, k, last))
        for offset in range(4):
            scores[np.uint64(k + offset)] = four[offset]


@inner
def procedure_of(bounds: Ints, action: int) -> int:
    """`bounds` are the first actions of the procedures, and the number of actions."""
    procedure = 0
    for k in range(1, len(bounds) - 1):
        keep_rolled()
        procedure += action >= bounds[k]
    return procedure


@inner
def log_mass(scores: Array, unit: float) -> int:
    """What must be taken from the scores for their probabilities to sum to 1.

    Tables and short series are right to five places, and several times as fast as `exp` and `log`.
    """
    best, mass = signed(scores[0]), 0.0
    for score in scores:
        keep_rolled()
        best = max(best, score)
    for score in scores:
        keep_rolled()
        steps = min((best - score) * (unit * _STEPS), _NEGLIGIBLE * _STEPS)
        rest = (steps - int(steps)) * (1 / _STEPS)
        mass += _EXPONENTIALS[np.uint64(int(steps))] * (1 - rest * (1 - rest / 2))
    steps, whole = mass * _STEPS, int(mass * _STEPS)
    nats = _LOGARITHMS[np.uint64(whole)] + 2 * (steps - whole) / (steps + whole)
    return best + int(nats * (1 / unit))


@outlined
def list_options(
    system: Any, scorer: Any, normalised: bool, arena: Arena, states: Array, options: Options
) -> None:
    """Where scores are normalised, a state with only one action needs none."""
    queue, firsts = scratch(np.int64, 0, NOTES), scratch(np.int32, 0, NOTES)
    (actions, places, lanes, rows), arena = options, by_rows(arena)
    used = place = places[0] = 0
    for k in range(len(states)):
        count = legal_actions(system, arena, states[k], actions[np.uint64(place) :])
        scored = (count > 1) | (not normalised)
        queue[np.uint64(used)], firsts[np.uint64(used)] = states[k], actions[np.uint64(place)]
        lanes[k], used, place = used if scored else -1, used + scored, place + count
        places[k + 1] = place
    for first in range(0, used, LANES):
        count, block = min(LANES, used - first), rows[first // LANES * len(scorer.templates) :]
        describe(system, scorer.templates, arena, queue[first:], count, block)
        prepare_scores(scorer, block, firsts[first : first + count])


@inner
def expand(
    scorer: Any,
    normalised: bool,
    options: Options,
    first: int,
    priors: Array,
    hidden: Array,
    out: Array,
) -> int:
    """List the expansions of a beam: the states from `first` on, whose scores are the `priors`."""
    scores, made = scratch(np.int32, 0, _SCORES), 0
    for item in range(len(priors)):
        state, prior = np.uint64(first + item), priors[item]
        start, lane = np.uint32(options.places[state]), signed(options.lanes[state])
        actions = options.actions[start : np.uint32(options.places[state + np.uint64(1)])]
        scores[0] = 0
        if lane >= 0:
            block = options.rows[np.uint64(lane // LANES * len(scorer.templates)) :]
            score_actions(scorer, block, lane % LANES, actions, hidden[item], scores)
            if normalised:
                prior -= log_mass(scores[: len(actions)], scorer.unit)
        for k in range(len(actions)):
            keep_rolled()
            out[np.uint64(made + k)] = joined(prior + scores[k], item, actions[k])
        made += len(actions)
    return made
