"""Global training of a network under beam search: a CRF over the paths in the beam."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import LANES, Array, Floats, signed
from fastparse.kernels.core.generic import method, overridable
from fastparse.kernels.core.hashing import next_random
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.learning.backprop import (
    DROPPED,
    NEGLIGIBLE,
    Learner,
    backward,
    forward,
    push,
)
from fastparse.kernels.learning.expansions import (
    EXPANSIONS,
    MAX_BEAM,
    RANKED,
    joined,
    select,
    split,
)
from fastparse.kernels.learning.features import ARITY, MAX_TEMPLATES, OFFSET, Templates
from fastparse.kernels.learning.network import MAX_WIDTH, Network
from fastparse.kernels.learning.scoring import (
    ACTIONS,
    FRONTIER,
    NOTES,
    ROWS,
    Options,
    describe,
    expand,
    list_options,
)
from fastparse.kernels.learning.search import Beam, first_state, is_final, take_action
from fastparse.kernels.learning.states import ACTION, PREVIOUS, RESERVED, Arena, Words, clear

# (arena, state, base, gold, sentence, step): up to three actions, gathered by `with_action`
good_actions = method("good_actions")


@overridable
def learn_step(
    system: Any, learner: Learner, arena: Arena, state: int, slope: float, leads: bool, gold: Any
) -> None:
    """Descend the slope in the action that made a state, which `leads` on the best right path."""
    if abs(slope) > NEGLIGIBLE:
        rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
        layers = scratch(np.float32, 3, MAX_WIDTH)
        revisit(system, learner, arena, arena.states[state, PREVIOUS], rows, layers)
        push(learner, layers, arena.states[state, ACTION], slope)
        backward(learner, rows, 0, layers)


@inner
def revisit(
    system: Any, learner: Learner, arena: Arena, state: int, rows: Array, layers: Array
) -> None:
    queue = scratch(np.int64, 0, LANES)
    queue[0] = state
    describe(system, learner.templates, arena, queue, 1, rows)
    forward(learner, rows, 0, layers)


class BeamTraining(NamedTuple):
    """What global training works with. `learner` and `network` share weights and templates."""

    learner: Learner
    network: Network
    templates: Templates  # as they are without dropout
    dropout: float
    margin: float  # nats by which a wrong turn must lose
    marks: Array  # int64, for each row of the arena: its good actions, or 0 off the correct paths
    slopes: Floats  # for each row of the arena


@inner
def with_action(actions: int, action: int) -> int:
    """Add to a set of actions, which holds each plus one in 16 bits. The empty set is 0."""
    return actions << 16 | action + 1


@inner
def _action_at(actions: int, place: int) -> int:
    return (actions >> 16 * place & 0xFFFF) - 1


@inner
def _is_good(mark: int, action: int) -> bool:
    return action in (_action_at(mark, 0), _action_at(mark, 1), _action_at(mark, 2))


@outlined
def _update(
    system: Any,
    training: BeamTraining,
    arena: Arena,
    origin: int,
    states: Array,
    scores: Array,
    gold: Any,
) -> None:
    """Raise the probability of the correct paths among those from `origin` to the states."""
    marks, slopes, unit = training.marks, training.slopes, training.network.unit
    mass, correct_mass, leader = 0.0, 1e-300, 0
    for k in range(len(states)):
        mass += np.exp(scores[k] * unit)
        correct_mass += np.exp(scores[k] * unit) * (marks[states[k]] != 0)
        leader = leader or states[k] * (marks[states[k]] != 0)
    slopes[origin : states[-1]] = 0
    for k in range(len(states)):
        share = 1 / mass - (marks[states[k]] != 0) / correct_mass
        slopes[states[k]] = np.exp(scores[k] * unit) * share
    for state in range(states[-1], origin, -1):
        if slopes[state] or state == leader:
            previous = signed(arena.states[state, PREVIOUS])
            slope = np.float64(slopes[state])
            slopes[previous] += slope
            learn_step(system, training.learner, arena, state, slope, state == leader, gold)
            leader = previous if state == leader else leader


@inner
def _drop_templates(training: BeamTraining) -> None:
    """Dropout that holds for a whole sentence, so that search and update see one network."""
    learner = training.learner
    for t in range(len(training.templates)):
        kept: Any = next_random(learner.random) >= training.dropout * (1 << 31)
        learner.templates[t, OFFSET] = training.templates[t, OFFSET] if kept else DROPPED
        learner.templates[t, ARITY] = training.templates[t, ARITY] * kept


@inner
def _best_correct(marks: Array, states: Array, expansions: Array) -> tuple[int, bool]:
    """The best correct expansion; or, if none is legal, one made up and False."""
    best, found = 0, False
    for expansion in expansions:
        _, item, action = split(expansion)
        if _is_good(marks[states[item]], action) and (expansion > best or not found):
            best, found = expansion, True
    for item in range(0 if found else len(states)):
        if marks[states[item]]:
            best = joined(0, item, _action_at(marks[states[item]], 0))
    return best, found


@inner
def train_sentence(
    system: Any,
    training: BeamTraining,
    beam: Beam,
    words: Words,
    sentence: int,
    gold: Any,
    arena: Arena,
) -> None:
    """Update whenever the correct paths leave the beam, and resume from the best of them.

    All complete paths must be of one length.
    """
    states, scores = scratch(np.int64, 2, FRONTIER), scratch(np.int64, 0, FRONTIER)
    options = Options(
        scratch(np.uint16, 0, ACTIONS),
        scratch(np.int32, 0, NOTES),
        scratch(np.int32, 0, NOTES),
        scratch(np.uint32, ROWS, LANES),
    )
    hidden = scratch(np.float32, MAX_BEAM, MAX_WIDTH)
    expansions, chosen = scratch(np.int64, 0, EXPANSIONS), scratch(np.int64, 0, RANKED)
    network, marks = training.network, training.marks
    clear(arena)
    _drop_templates(training)
    origin = last = states[0, 0] = first_state(system, words, sentence, arena, RESERVED)
    marks[last] = good_actions(system, arena, last, RESERVED, gold, sentence, 0)
    count, step, scores[0] = 1, 0, 0
    while not is_final(system, arena, last):
        old, new = states[step % 2, :count], states[1 - step % 2]
        list_options(system, network, False, arena, old, options)
        made = expand(network, False, options, 0, scores[:count], hidden, expansions)
        correct, legal = _best_correct(marks, old, expansions[:made])
        count = select(expansions, made, beam.width, int(beam.pruning / network.unit), chosen)
        lost, step = not legal or correct < chosen[count - 1], step + 1
        chosen[count], count = correct, count + lost
        for k in range(count):
            score, item, action = split(chosen[k])
            last = take_action(system, network, hidden[item], arena, old[item], action, last + 1)
            new[k], scores[k], marks[last] = last, score - split(chosen[0])[0], 0
            if _is_good(marks[old[item]], action):
                marks[last] = good_actions(system, arena, last, RESERVED, gold, sentence, step)
            elif marks[old[item]]:
                scores[k] += int(training.margin / network.unit)
        if lost or is_final(system, arena, last):
            if legal:
                _update(system, training, arena, origin, new[:count], scores, gold)
            origin = new[0] = last
            count, scores[0] = 1, 0
