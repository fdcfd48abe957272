"""Ratnaparkhi's (1999) three passes, and the log-linear models of its four procedures.

The actions are the tags; Start and Join of each label for CHUNK, where Start TOP stands for Other;
the same for BUILD; and CHECK's no and yes. A mark is an action, counted from 1 after the tags.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.constituency.history.stack import (
    CHILD,
    FIRST,
    LABEL,
    MARK,
    MAX_UNARIES,
    OTHER,
    add_set,
    close,
    copy_tree,
    end_queue,
    made_by,
    mark,
    may_grow,
    shift,
    shift_word,
    split_action,
    stack_system,
    tag_actions,
    words_remain,
)
from fastparse.kernels.core.arrays import LANES, Array, Ints, Shorts, signed
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.core.simd import convert, load, splat, store
from fastparse.kernels.learning.features import TERMS
from fastparse.kernels.learning.scoring import procedure_of
from fastparse.kernels.learning.states import BELOW, END, FRONT, Arena
from fastparse.kernels.trees.heads import HeadTable

TAGGING, CHUNKING, BUILDING, CHECKING = range(4)
MOST_TERMS = 9  # three trees' words, labels and marks
_OTHER_MARK = 1
SCATTER = 0x9E3779B1
_RUN, _MOST_IN_RUNS = 32, 512  # actions whose weights are summed at once, and in all


@outlined
def _next_pass(system: Any, arena: Arena, top: int, current: int) -> int:
    """Queue the stack's words, or the chunks that they are marked as, in the rows after `top`."""
    records, states = arena
    end, tree = top + 1, top
    while records[tree, LABEL]:
        end, tree = end + 1, signed(states[tree, BELOW])
    front, tree = end, top
    while records[tree, LABEL]:
        front -= 1
        if records[tree, MARK] > _OTHER_MARK:
            label = len(system.traits) + split_action(records[tree, MARK] - 1)[0]
            close(system.heads, arena, tree, label, front, end)
        else:
            copy_tree(arena, tree, front)
            records[front, MARK] = 0
        tree = signed(states[front, BELOW])
    state = end_queue(arena, front, end, states[states[top, END], FIRST])
    records[end, MARK] = current + 1  # the row that ends a queue says which pass reads it
    if current == TAGGING:
        return state
    shift(arena, state, state + 1)
    return state + 1


@inner
def _is_flat(arena: Arena, tree: int) -> bool:
    states, first = arena.states, arena.states[tree, OTHER]
    while tree != first and not states[tree, CHILD]:
        tree = signed(states[tree, BELOW])
    return not states[tree, CHILD]


@inner
def _join_action(tags: int, mark: int) -> int:
    """The Join that continues the phrase of a tree with this mark."""
    return tags + 2 * split_action(mark - 1)[0] + 1


@inner
def _chunk_actions(system: Any, arena: Arena, state: int, actions: Array) -> Any:
    tags, before = len(system.traits), arena.records[state, MARK]
    start = system.sets[0, arena.records[arena.states[state, FRONT], LABEL] - 1]
    count = add_set(system.labels, start, 2, tags, actions, 0)
    actions[count] = _join_action(tags, before)
    return count + (before > _OTHER_MARK)


@inner
def _build_actions(system: Any, arena: Arena, state: int, actions: Array) -> Any:
    (records, states), top, count = arena, system.bounds[BUILDING], 0
    before, more = records[states[state, BELOW], MARK], words_remain(states, state)
    if more or may_grow(arena, state):
        start = system.sets[2 - more, records[state, LABEL] - 1]
        for k in range(add_set(system.labels, start, 2, top, actions, 0)):
            actions[count] = actions[k]
            count += actions[k] != top or (more and not before)
    actions[count] = _join_action(len(system.traits), before) if before else top
    return count + (before != 0 or not more)


@inner
def _check_actions(system: Any, arena: Arena, state: int, actions: Array) -> Any:
    actions[0], actions[1] = system.bounds[CHECKING], system.bounds[CHECKING] + 1
    if not words_remain(arena.states, state):
        actions[0] = actions[1]
        return 1
    is_top = len(system.traits) + arena.records[state, MARK] - 1 <= system.bounds[BUILDING] + 1
    alone = arena.states[state, OTHER] == state
    return 2 - (is_top or _is_flat(arena, state) or (alone and not may_grow(arena, state)))


@stack_system(rows_per_word=4 * MAX_UNARIES + 10)
class Passes(NamedTuple):
    traits: Shorts  # of each tag
    heads: HeadTable
    bounds: Ints  # of the procedures' actions
    # The labels that a tree of each category may start: as a chunk, a phrase, and at the end.
    sets: Annotated[NDArray[np.int32], np.int32, (3, None)]
    labels: Shorts  # sets of them, counted from TOP

    def is_final(self, arena: Arena, state: int) -> Any:
        return arena.records[state, LABEL] == len(self.traits) + 1

    def legal_actions(self, arena: Arena, state: int, actions: Array) -> Any:
        current = arena.records[arena.states[state, END], MARK]
        if current == TAGGING:
            return tag_actions(arena, state, actions)
        if current == CHUNKING:
            return _chunk_actions(self, arena, state, actions)
        if arena.records[state, MARK]:
            return _check_actions(self, arena, state, actions)
        return _build_actions(self, arena, state, actions)

    def successor(self, arena: Arena, state: int, action: int, new: int) -> Any:
        procedure, tags = procedure_of(self.bounds, action), len(self.traits)
        if procedure == TAGGING:
            shift_word(self.traits, arena, state, action, new)
        elif procedure == BUILDING:
            copy_tree(arena, state, new)
        elif action == self.bounds[CHECKING] + 1:
            built = tags + arena.records[state, MARK] - 1
            label = tags + split_action(built - self.bounds[BUILDING])[0]
            close(self.heads, arena, state, label, new, new + 1)
        else:
            shift(arena, state, new)
        if procedure in (CHUNKING, BUILDING):
            mark(arena, new, action - tags + 1, split_action(action - tags)[1] == 1)
        if procedure < BUILDING and not words_remain(arena.states, new):
            new = _next_pass(self, arena, new, procedure)
        return made_by(arena, new, state, action)


@inner
def _place(rows: Array, template: int, lane: int) -> int:
    return signed(with_width(rows, LANES)[np.uint64(template), np.uint64(lane)])


class LogLinear(NamedTuple):
    """A feature is a row and an action. Its weight is so many places after where the row hashes."""

    templates: Annotated[NDArray[np.uint32], np.uint32, (None, TERMS + 3 * MOST_TERMS)]
    bounds: Ints  # of the procedures' actions
    ranges: Ints  # of their templates
    weights: Annotated[NDArray[np.int16], np.int16, (None,)]
    shift: int  # of a 32-bit hash
    unit: float

    def prepare_scores(self, rows: Array, firsts: Ints) -> None:
        """Turn rows into places among the weights."""
        for t in range(len(self.templates)):
            store(rows, t * LANES, load(rows, t * LANES, LANES) * SCATTER >> self.shift)
        for lane in range(len(firsts)):
            procedure = procedure_of(self.bounds, firsts[lane])
            offset = firsts[lane] - self.bounds[procedure]
            for t in range(self.ranges[procedure], self.ranges[procedure + 1]):
                prefetch(self.weights, _place(rows, t, lane) + offset)

    def score_actions(
        self, rows: Array, lane: int, actions: Array, hidden: Array, scores: Array
    ) -> None:
        procedure = procedure_of(self.bounds, actions[0])
        first, last = self.ranges[procedure], self.ranges[procedure + 1]
        origin, end = self.bounds[procedure], self.bounds[procedure + 1]
        # The weights end in a spare cell for each action, which a run must not overshoot.
        if len(actions) > 2 and end - origin + _RUN <= min(self.bounds[-1], _MOST_IN_RUNS):
            sums, highest = scratch(np.int32, 0, _MOST_IN_RUNS), 0
            for action in actions:
                keep_rolled()
                highest = max(highest, action - origin)
            for start in range(0, highest + 1, _RUN):
                run = splat(np.int32(0), _RUN)
                for t in range(first, last):
                    run += convert(load(self.weights, _place(rows, t, lane) + start, _RUN), sums)
                store(sums, start, run)
            for k in range(len(actions)):
                keep_rolled()
                scores[k] = sums[np.uint64(actions[k] - origin)]
            return
        for k in range(0, len(actions), 2):
            one, other = actions[k] - origin, actions[min(k + 1, len(actions) - 1)] - origin
            sum_of_one = sum_of_other = 0
            for t in range(first, last):
                keep_rolled()
                sum_of_one += self.weights[np.uint64(_place(rows, t, lane) + one)]
                sum_of_other += self.weights[np.uint64(_place(rows, t, lane) + other)]
            scores[k], scores[k + 1] = sum_of_one, sum_of_other
