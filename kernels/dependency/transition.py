"""The arc-hybrid transition system (Kuhlmann et al. 2011) and its dynamic oracle.

States never change: a move makes a new one that points to the old, so greedy and beam search share
this code. A sentence of n words takes 2n - 1 moves, and the word left on the stack is the root.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Ints, Records, Shorts
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.core.simd import load, splat, store
from fastparse.kernels.dependency.context import describe_words
from fastparse.kernels.learning.features import MAX_ATOMS, Templates, find_rows, gather_atoms
from fastparse.kernels.learning.network import best_class
from fastparse.kernels.learning.states import (
    ACTION,
    BELOW,
    END,
    FRONT,
    PREVIOUS,
    Arena,
    Words,
    by_rows,
)
from fastparse.kernels.words.lexicon import WORD
from fastparse.kernels.words.tags import TAG, UPOS

# The network's first classes are the moves; the others are labels, each with a direction.
SHIFT, LEFT, RIGHT, MOVES = range(4)
ILLEGAL = 1 << 30
MOVE_BITS = 2

# Fields of a word's children on one side, outermost first; the right side follows at SIDE.
CHILD_TAG, CHILD_WORD, CHILD_LABEL, INNER_WORD, INNER_LABEL, VALENCY, LABELS, EDGE_WORD = range(8)
SIDE = 8
# Fields of a state.
FRONT_DISTANCE, STACK_DISTANCE, REMAINING = range(3)

# The slots: stack words, buffer words, the children of s1, s0 and b0, and the state.
SLOTS = ("s2", "s1", "s0", "b0", "b1", "b2", "b3", "c1", "c0", "cb", "state")
_SLOT_COUNT = len(SLOTS)
_LOOKAHEAD = 4
_LOOKAHEAD_CELLS = _LOOKAHEAD * FIELDS

TOP, TOP_CHILDREN, FRONT_CHILDREN = 0, 1, 4  # columns of a state
OVERHEAD = _LOOKAHEAD + 2  # rows that a sentence needs besides its words and moves

_DISTANCES = np.array([0, 1, 2, 3, 4, 5, 6, 6, 7, 7, 7, 8, 8, 8, 8, 8, 9], np.uint16)


class System(NamedTuple):
    """What the moves know of tags and labels."""

    tag_fields: Records
    # By move, and by the UPOS of dependent and head.
    label_sets: Annotated[NDArray[np.int32], np.int32, (2, None, None)]
    members: Shorts
    relations: Shorts  # of each class, from 1; 0 for the moves
    lifts: Shorts  # the relation of the true head, where the class marks a lifted arc


@outlined
def start_sentence(system: System, words: Words, sentence: int, arena: Arena, base: int) -> int:
    """Copy the words to the rows from `base` on, and return the initial state."""
    first, last = words.sentences[sentence], words.sentences[sentence + 1]
    row: int = base + last - first
    describe_words(system.tag_fields, words, first, last, arena.records[base:])
    store(arena.records, row * FIELDS, splat(np.uint16(0), _LOOKAHEAD_CELLS))
    state = row + _LOOKAHEAD
    store(arena.states, state * 8, splat(np.uint32(0), 8))
    arena.states[state, FRONT], arena.states[state, END] = base, row
    return state


@inner
def move_set(shift: Any, left: Any, right: Any) -> Any:
    """A set of moves, as a bit for each."""
    return shift << SHIFT | left << LEFT | right << RIGHT


@inner
def has_move(moves: int, move: int) -> int:
    return moves >> move & 1


@inner
def with_move(value: Any, move: int) -> Any:
    """A label or a score and a move as one integer, which is ordered as the value is."""
    return value << MOVE_BITS | move


@inner
def split_move(packed: int) -> tuple[int, int]:
    return packed >> MOVE_BITS, packed & (1 << MOVE_BITS) - 1


@inner
def _with_relation(relations: int, relation: int) -> int:
    """A set of relations, in which the rarest share the last bit."""
    return relations | 1 << min(relation - 1, 15)


@inner
def legal_moves(states: Array, state: Any) -> Any:
    """A `move_set`, which is empty in a final state."""
    state = np.uint64(state)
    more = states[state, FRONT] < states[state, END]
    left = more & (states[state, TOP] != 0)
    return move_set(more, left, states[states[state, BELOW], TOP] != 0)


@inner
def _by_side(move: int, left: int, right: int) -> Any:
    """The value for a LEFT or a RIGHT move, with no branch to mispredict."""
    return np.uint32(left ^ (left ^ right) & LEFT - move)


@inner
def arc_of(states: Array, state: Any, move: int) -> tuple[Any, Any]:
    """The rows of the dependent and the head that a move would join."""
    state = np.uint64(state)
    head = _by_side(move, states[state, FRONT], states[states[state, BELOW], TOP])
    return states[state, TOP], head


@inner
def label_set(system: System, arena: Arena, state: int, move: int) -> Any:
    dependent, head = arc_of(arena.states, state, move)
    side = np.uint64(move - LEFT)
    return system.label_sets[side, arena.records[dependent, UPOS], arena.records[head, UPOS]]


@inner
def best_label(
    system: System, outputs: Array, hidden: Array, arena: Arena, state: int, move: int
) -> Any:
    if move == SHIFT:
        return 0
    return best_class(outputs, hidden, system.members, label_set(system, arena, state, move))


@inner
def shift(states: Array, state: Any, new: Any) -> None:
    """Write to row `new` the state after SHIFT."""
    state, new = np.uint64(state), np.uint64(new)
    front, children, end = states[state, FRONT], states[state, FRONT_CHILDREN], states[state, END]
    row = states[new]
    row[TOP], row[TOP_CHILDREN], row[BELOW] = front, children, state
    row[FRONT], row[FRONT_CHILDREN], row[END] = front + 1, 0, end
    row[PREVIOUS], row[ACTION] = state, SHIFT


@inner
def attach(system: System, arena: Arena, state: Any, move: int, label: int, new: Any) -> None:
    """Write to row `new` the state after LEFT or RIGHT."""
    records, states = by_rows(arena)
    state, new = np.uint64(state), np.uint64(new)
    before, row = states[state], states[new]
    below, child, own = states[before[BELOW]], records[before[TOP]], records[before[TOP_CHILDREN]]
    ahead, behind = before[FRONT_CHILDREN], below[TOP_CHILDREN]
    row[TOP], row[TOP_CHILDREN], row[BELOW] = below[TOP], _by_side(move, behind, new), below[BELOW]
    row[FRONT], row[FRONT_CHILDREN], row[END] = (
        before[FRONT],
        _by_side(move, new, ahead),
        before[END],
    )
    row[PREVIOUS], row[ACTION] = state, with_move(label, move)

    source, side = _by_side(move, ahead, behind), (move - LEFT) & 1
    relation, word = system.relations[np.uint64(label)], child[WORD]
    store(records, new * FIELDS, load(records, source * FIELDS, FIELDS))
    old, children = records[source, SIDE * side :], records[new, SIDE * side :]
    edge = own[np.uint64(SIDE * side + EDGE_WORD)]
    children[CHILD_TAG], children[CHILD_WORD], children[CHILD_LABEL] = child[TAG], word, relation
    children[INNER_WORD], children[INNER_LABEL] = old[CHILD_WORD], old[CHILD_LABEL]
    children[VALENCY] = min(old[VALENCY] + 1, 7)
    children[LABELS] = _with_relation(old[LABELS], relation)
    children[EDGE_WORD] = edge | word * (edge == 0)


@inner
def advance(system: System, arena: Arena, state: int, move: int, label: int, new: int) -> None:
    """Make any move; `label` is ignored for SHIFT."""
    if move == SHIFT:
        shift(arena.states, state, new)
    else:
        attach(system, arena, state, move, label, new)


@inner
def _distance(left: int, right: int) -> Any:
    return _DISTANCES[np.uint64(min(right - left, len(_DISTANCES) - 1))] * (left != 0)


@outlined
def state_atoms(arena: Arena, queue: Array, count: int, atoms: Array) -> None:
    """The atoms of the states `queue[:count]`, one to a lane."""
    records, states = by_rows(arena)
    slots = scratch(np.int32, _SLOT_COUNT, LANES)
    for slot in range(_SLOT_COUNT):
        store(slots, slot * LANES, splat(np.int32(0), LANES))
    for lane in range(count):
        state = np.uint64(queue[lane])
        top, front, below = states[state, TOP], states[state, FRONT], states[state, BELOW]
        slots[0, lane] = states[states[below, BELOW], TOP]
        slots[1, lane], slots[2, lane] = states[below, TOP], top
        for ahead in range(_LOOKAHEAD):
            slots[3 + ahead, lane] = front + ahead
        slots[7, lane], slots[8, lane] = states[below, TOP_CHILDREN], states[state, TOP_CHILDREN]
        slots[9, lane], slots[10, lane] = states[state, FRONT_CHILDREN], 1 + lane
        records[1 + lane, FRONT_DISTANCE] = _distance(top, front)
        records[1 + lane, STACK_DISTANCE] = _distance(states[below, TOP], top)
        records[1 + lane, REMAINING] = _distance(front, states[state, END])
    gather_atoms(records, slots, _SLOT_COUNT, atoms)


@outlined
def state_rows(templates: Templates, arena: Arena, queue: Array, count: int, rows: Array) -> None:
    """Their feature rows."""
    atoms = scratch(np.uint16, MAX_ATOMS, LANES)
    state_atoms(arena, queue, count, atoms)
    find_rows(templates, atoms, rows)


@outlined
def read_tree(states: Array, state: int, base: int, heads: Ints, labels: Ints) -> None:
    """The tree of a final state, with heads counted from 1; the root has head 0 and class 0."""
    root = states[state, TOP] - base
    heads[root] = labels[root] = 0
    while states[state, PREVIOUS]:
        (label, move), state = split_move(states[state, ACTION]), states[state, PREVIOUS]
        if move != SHIFT:
            dependent, head = arc_of(states, state, move)
            heads[dependent - base], labels[dependent - base] = head - base + 1, label


@outlined
def best_moves(states: Array, state: int, base: int, gold: Ints) -> Any:
    """The set of moves that lose fewest arcs of a projective tree (Goldberg and Nivre 2013)."""
    costs = scratch(np.int64, 0, MOVES)
    top, front = states[state, TOP] - base + 1, states[state, FRONT] - base + 1
    second = states[states[state, BELOW], TOP] - base + 1  # positions below 1 mean no word
    legal = legal_moves(states, state)
    costs[SHIFT] = costs[LEFT] = costs[RIGHT] = ILLEGAL
    if top > 0:
        orphans, head = 0, gold[top - 1]
        for word in range(front - 1, len(gold)):
            orphans += gold[word] == top
        if has_move(legal, LEFT):
            costs[LEFT] = orphans + (head > front or head == max(second, 0))
        if has_move(legal, RIGHT):
            costs[RIGHT] = orphans + (head >= front)
    if has_move(legal, SHIFT):
        head = gold[front - 1]
        costs[SHIFT] = head == 0 and top > 0
        while states[state, TOP]:
            word = states[state, TOP] - base + 1
            costs[SHIFT] += (gold[word - 1] == front) + (word == head and word != top)
            state = states[state, BELOW]
    least = min(costs[SHIFT], costs[LEFT], costs[RIGHT])
    return move_set(costs[SHIFT] == least, costs[LEFT] == least, costs[RIGHT] == least)
