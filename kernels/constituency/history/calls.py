"""Entry points of the history-based bracket parsers: search, and replaying known derivations."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.history.shift_reduce import ShiftReduce
from fastparse.kernels.constituency.history.stack import StackOutput
from fastparse.kernels.core.arrays import LANES, Array, Ints, Shorts
from fastparse.kernels.core.jit import kernel
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.learning.backprop import Learner, learn_decision
from fastparse.kernels.learning.expansions import MAX_BEAM, MAX_OPTIONS
from fastparse.kernels.learning.features import Templates
from fastparse.kernels.learning.network import MAX_WIDTH
from fastparse.kernels.learning.paths import BeamTraining, train_sentence
from fastparse.kernels.learning.scoring import (
    describe,
    legal_actions,
    prepare_scores,
    score_actions,
)
from fastparse.kernels.learning.search import Beam, first_state, search, successor
from fastparse.kernels.learning.states import RESERVED, Arena, Words, clear

# The functions without a decorator are compiled by `specialise`, once for each system.


class Decisions(NamedTuple):
    """The states along some derivations."""

    actions: Ints  # that were taken
    rows: Array  # [decision // LANES, template, decision % LANES]
    places: Ints  # in `members`, of the set of legal actions; and the end
    members: Shorts

    def legal(self) -> Array:
        """Whether the action taken is in its set, which leaves out unlikely ones."""
        matches = self.members == self.actions.repeat(np.diff(self.places))
        matches[self.places[:-1]] = False
        found: Array = np.logical_or.reduceat(matches, self.places[:-1])
        return found


def find_parses(
    system: Any, scorer: Any, beam: Beam, words: Words, order: Ints, arena: Arena, out: StackOutput
) -> None:
    search(system, scorer, beam, words, order, arena, scratch(np.int16, MAX_BEAM, MAX_WIDTH), out)


def replay(
    system: Any, templates: Templates, words: Words, offsets: Ints, arena: Arena, out: Decisions
) -> None:
    """Sentence `k` has the actions `offsets[k] : offsets[k + 1]`."""
    queue, legal = scratch(np.int64, 0, LANES), scratch(np.int32, 0, MAX_OPTIONS)
    clear(arena)
    state, out.places[0] = RESERVED, 0
    for sentence in range(len(offsets) - 1):
        state = first_state(system, words, sentence, arena, state + 1)
        for k in range(offsets[sentence], offsets[sentence + 1]):
            queue[k % LANES], place = state, out.places[k]
            if k % LANES == LANES - 1 or k == offsets[-1] - 1:
                describe(system, templates, arena, queue, k % LANES + 1, out.rows[k // LANES])
            count = out.members[place] = legal_actions(system, arena, state, legal)
            for option in range(count):
                out.members[place + 1 + option] = legal[option]
            out.places[k + 1] = place + 1 + count
            state = successor(system, arena, state, out.actions[k], state + 1)


def score_decisions(scorer: Any, decisions: Decisions, scores: Array) -> None:
    """The raw score of each of the members, and then three spare cells. The rows are used up."""
    hidden, firsts = scratch(np.int16, 0, MAX_WIDTH), scratch(np.int32, 0, LANES)
    places, members = decisions.places, decisions.members
    for block in range(len(decisions.rows)):
        own, rows = places[block * LANES : (block + 1) * LANES + 1], decisions.rows[block]
        for lane in range(len(own) - 1):
            firsts[lane] = members[own[lane] + 1]
        prepare_scores(scorer, rows, firsts[: len(own) - 1])
        for lane in range(len(own) - 1):
            first, last = own[lane] + 1, own[lane + 1]
            score_actions(scorer, rows, lane, members[first:last], hidden, scores[first:])


@kernel
def train_decisions(learner: Learner, decisions: Decisions) -> None:
    for k in range(len(decisions.actions)):
        rows, place = decisions.rows[k // LANES], decisions.places[k]
        if decisions.members[place] > 1:
            learn_decision(learner, rows, k % LANES, decisions.members, place, decisions.actions[k])


@kernel
def train_paths(
    system: ShiftReduce,
    training: BeamTraining,
    beam: Beam,
    words: Words,
    gold: tuple[Ints, Ints],
    arena: Arena,
) -> None:
    for sentence in range(len(words.sentences) - 1):
        train_sentence(system, training, beam, words, sentence, gold, arena)
