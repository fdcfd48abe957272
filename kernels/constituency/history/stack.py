"""A stack of trees and a queue of words: what all history-based bracket parsers work on.

A row of the arena is a tree, and also the state that has this tree on top of its stack.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastparse.kernels.constituency.derivations import ParseBuffer, end_parse, new_parse_buffer
from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Shorts, signed
from fastparse.kernels.core.generic import overridable
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load, splat, store
from fastparse.kernels.learning.expansions import MAX_OPTIONS
from fastparse.kernels.learning.features import MAX_SLOTS, Templates, slot_rows
from fastparse.kernels.learning.states import (
    ACTION,
    BELOW,
    END,
    FRONT,
    PREVIOUS,
    RESERVED,
    Arena,
    Words,
    by_rows,
)
from fastparse.kernels.trees.heads import STACK_COLUMNS, HeadTable, add_child, head_of, open_phrase
from fastparse.kernels.words.lexicon import SPELLED

MAX_UNARIES = 4  # phrases over one span, TOP apart
LOOKAHEAD = 4
LARGEST_SET = MAX_OPTIONS // 3  # of actions; a state offers at most three sets
_NODES_PER_WORD = 2 * MAX_UNARIES + 2

# Columns, besides those of any state. CHILD is a phrase's last child; the others lie BELOW it.
FIRST, CHILD, OTHER = 0, 1, 4
# A tree's record is its head word's, with these for its affixes. Tags and labels count from 1.
FIRST_CHILD, LAST_CHILD, HEAD_CHILD, RULE, SIBLINGS, SIBLING_TRAITS = range(2, SPELLED)
TAG, RUNNER_UP, LABEL, MARK, WIDTH, CHILDREN, TRAITS = range(SPELLED, SPELLED + 7)
NEXT_LANDMARK, TRAITS_AHEAD = WIDTH, CHILDREN  # of a word in the queue
# Traits say what a tree holds. BRACKET is set by an odd number of brackets.
BRACKET, COMMA, CONJUNCTION, FINITE, VERB = (1 << k for k in range(5))
OPEN = 0xFFFF  # the mark of a phrase that has no label yet, and is no part of the result

# Trees of the stack, items of the queue, first and last words of trees, and their OTHER trees.
SLOTS = ("s2", "s1", "s0", "b0", "b1", "b2", "b3", "f0", "l0", "f1", "l1", "l2", "o0", "o1")
WIDTH_STEPS = (0, 1, 2, 3, 4, 5, 7, 10, 14, 20, 30)
_WIDTHS = np.searchsorted(WIDTH_STEPS, np.arange(32)).astype(np.uint16)
_PADDING_CELLS = LOOKAHEAD * FIELDS

S = TypeVar("S")


class StackOutput(NamedTuple):
    parses: ParseBuffer
    pending: Array  # workspace: a tree and its end, for each word


def new_output(parses: int, words: int, longest: int) -> StackOutput:
    pending = np.empty((longest, 2), np.int64)
    return StackOutput(new_parse_buffer(parses, _NODES_PER_WORD * words + 1), pending)


def rows_needed(system: Any, words: int, sentences: int, width: int) -> int:
    """For any paths. Few of them are ever touched, so they cost no memory."""
    path: int = system.rows_per_word * words + 2 * (LOOKAHEAD + 2) * sentences
    return RESERVED + 2 * words + (LOOKAHEAD + 3) * sentences + width * path


@inner
def joined_traits(left: int, right: int) -> int:
    return (left | right) & ~(left & right & BRACKET)


@inner
def extended_rule(rule: int, label: int) -> int:
    return (rule * 40503 + label) * 24107 >> 3 & 0xFFFF


@inner
def copy_tree(arena: Arena, source: int, new: int) -> None:
    store(arena.records, new * FIELDS, load(arena.records, source * FIELDS, FIELDS))
    store(arena.states, new * 8, load(arena.states, source * 8, 8))


@inner
def end_queue(arena: Arena, front: int, end: int, next_word: int) -> int:
    """Pad a queue, and return a state in which the stack is empty."""
    records, states = arena
    store(records, end * FIELDS, splat(np.uint16(0), _PADDING_CELLS))
    states[end, FIRST], state = next_word, end + LOOKAHEAD
    copy_tree(arena, 0, state)
    states[state, FRONT], states[state, END] = front, end
    return state


def _first_state(system: Any, words: Words, sentence: int, arena: Arena, base: int) -> int:
    return _queue_words(system.traits, words, sentence, arena, base)


@outlined
def _queue_words(traits: Shorts, words: Words, sentence: int, arena: Arena, base: int) -> int:
    """Copy a sentence to the rows after `base`, and return its first state."""
    records, first, last = arena.records, words.sentences[sentence], words.sentences[sentence + 1]
    copy_tree(arena, 0, base)
    landmark = ahead = 0
    for i in range(last - 1, first - 1, -1):
        row, tag = base + 1 + i - first, words.tags[i]
        store(records, row * FIELDS, load(words.records, i * FIELDS, FIELDS))
        records[row, TAG], records[row, RUNNER_UP] = tag + 1, words.runners_up[i] + 1
        records[row, LABEL] = records[row, MARK] = 0
        records[row, NEXT_LANDMARK], records[row, TRAITS_AHEAD] = landmark, ahead
        records[row, TRAITS], arena.states[row, FIRST] = traits[tag], row
        landmark, ahead = tag + 1 if traits[tag] else landmark, joined_traits(ahead, traits[tag])
    end = base + 1 + last - first
    return end_queue(arena, base + 1, end, end)


@inner
def words_remain(states: Array, state: int) -> Any:
    return states[state, FRONT] < states[state, END]


@inner
def shift(arena: Arena, state: int, new: int) -> None:
    """Move the first item of the queue to the stack."""
    states = arena.states
    copy_tree(arena, states[state, FRONT], new)
    states[new, BELOW], states[new, OTHER] = state, 0
    states[new, FRONT], states[new, END] = states[state, FRONT] + 1, states[state, END]


@inner
def shift_word(traits: Shorts, arena: Arena, state: int, tag: int, new: int) -> None:
    records = arena.records
    shift(arena, state, new)
    for field in range(FIRST_CHILD, SPELLED):
        records[new, field] = 0
    arena.states[new, CHILD] = 0
    records[new, TAG] = records[new, LABEL] = tag + 1
    records[new, WIDTH], records[new, CHILDREN], records[new, TRAITS] = 1, 0, traits[tag]


@inner
def tag_actions(arena: Arena, state: int, actions: Array) -> Any:
    """The tagger's choice for the next word, and its runner-up if it has one."""
    word = arena.records[arena.states[state, FRONT]]
    actions[0], actions[1] = word[TAG] - 1, word[RUNNER_UP] - 1
    return 1 + (word[RUNNER_UP] != 0)


@inner
def gather(arena: Arena, first: int, head: int, last: int, new: int) -> None:
    """Replace the trees from `first` to `last`, the top, by a phrase that still lacks its label."""
    records, states = arena
    copy_tree(arena, last, new)
    store(records, new * FIELDS, load(records, head * FIELDS, FIELDS))
    states[new, FIRST], states[new, BELOW] = states[first, FIRST], states[first, BELOW]
    states[new, CHILD] = last
    width = states[states[last, FRONT], FIRST] - signed(states[first, FIRST])
    records[new, WIDTH] = _WIDTHS[min(width, len(_WIDTHS) - 1)]
    records[new, FIRST_CHILD] = records[first, LABEL]
    records[new, LAST_CHILD] = records[last, LABEL]
    records[new, HEAD_CHILD], records[new, MARK] = records[head, LABEL], 0


@inner
def mark(arena: Arena, tree: int, value: int, joins: bool) -> None:
    """Mark a new tree as a first child, or as joining the one below. OTHER is the first child."""
    records, states = arena
    below = states[tree, BELOW] * joins
    records[tree, MARK], states[tree, OTHER] = value, states[below, OTHER] if joins else tree
    records[tree, SIBLINGS] = extended_rule(records[below, SIBLINGS], records[tree, LABEL])
    traits = joined_traits(records[below, SIBLING_TRAITS], records[tree, TRAITS])
    records[tree, SIBLING_TRAITS] = traits


@outlined
def close(table: HeadTable, arena: Arena, last: int, label: int, new: int, spare: int) -> None:
    """Make a phrase of a marked tree and its siblings. Rows from `spare` on are overwritten."""
    records, states = arena
    search = scratch(np.int32, 0, STACK_COLUMNS)
    first, child, count = signed(states[last, OTHER]), last, 1
    states[spare, 0] = last
    while child != first:
        child = states[spare + count, 0] = signed(states[child, BELOW])
        count += 1
    open_phrase(search)
    for k in range(count - 1, -1, -1):
        child = signed(states[spare + k, 0])
        add_child(table, search, label, records[child, LABEL] - 1, child)
    gather(arena, first, head_of(search), last, new)
    records[new, LABEL], records[new, CHILDREN] = label + 1, count
    records[new, RULE] = records[last, SIBLINGS]
    records[new, TRAITS] = records[last, SIBLING_TRAITS]
    records[new, SIBLINGS] = records[new, SIBLING_TRAITS] = states[new, OTHER] = 0


@inner
def may_grow(arena: Arena, tree: int) -> bool:
    """Whether another phrase may stand over the same span."""
    for _ in range(MAX_UNARIES - 1):
        if arena.records[tree, CHILDREN] != 1:
            return True
        tree = signed(arena.states[tree, CHILD])
    return not arena.records[tree, CHILDREN]


@inner
def add_set(members: Shorts, start: int, scale: int, add: int, actions: Array, count: int) -> Any:
    for k in range(members[start]):
        keep_rolled()
        actions[np.uint64(count + k)] = members[np.uint64(start + 1 + k)] * scale + add
    return count + members[start]


@inner
def split_action(action: int) -> tuple[int, int]:
    """Of actions that come in pairs, the number of the pair and which of the two this is."""
    return action >> 1, action & 1


@inner
def made_by(arena: Arena, new: int, state: int, action: int) -> int:
    arena.states[new, PREVIOUS], arena.states[new, ACTION] = state, action
    return new


@overridable
def own_slots(system: Any, states: Array, state: int) -> Any:
    """The last two slots. Here they are the trees before the first siblings of s0 and of s1."""
    return states[states[state, OTHER], BELOW], states[states[states[state, BELOW], OTHER], BELOW]


def _describe_stacks(
    system: Any, templates: Templates, arena: Arena, queue: Array, count: int, rows: Array
) -> None:
    _describe(system, templates, arena, queue, count, rows)


@outlined
def _describe(
    system: Any, templates: Templates, arena: Arena, queue: Array, count: int, rows: Array
) -> None:
    slots = scratch(np.int32, MAX_SLOTS, LANES)
    states = by_rows(arena).states
    for slot in range(MAX_SLOTS):
        store(slots, slot * LANES, splat(np.int32(0), LANES))
    for lane in range(count):
        keep_rolled()
        top = np.uint64(queue[lane])
        below, front = states[top, BELOW], states[top, FRONT]
        slots[0, lane], slots[1, lane], slots[2, lane] = states[below, BELOW], below, top
        for ahead in range(LOOKAHEAD):
            slots[3 + ahead, lane] = front + ahead
        slots[7, lane], slots[8, lane] = states[top, FIRST], states[front, FIRST] - 1
        slots[9, lane], slots[10, lane] = states[below, FIRST], max(states[top, FIRST] - 1, 0)
        slots[11, lane] = max(states[below, FIRST] - 1, 0)
        slots[12, lane], slots[13, lane] = states[top, OTHER], states[below, OTHER]
        slots[14, lane], slots[15, lane] = own_slots(system, states, top)
    slot_rows(templates, arena.records, slots, MAX_SLOTS, rows)


def _read_brackets(
    system: Any, arena: Arena, state: int, base: int, sentence: int, score: float, out: StackOutput
) -> None:
    """Append a tree's nodes in preorder."""
    (records, states), pending, nodes = arena, out.pending, out.parses.nodes
    at, depth = out.parses.used[1], 1
    pending[0, 0], pending[0, 1] = state, states[states[state, END], FIRST]
    while depth:
        depth -= 1
        tree, end = pending[depth, 0], pending[depth, 1]
        first, child = signed(states[tree, FIRST]), signed(states[tree, CHILD])
        nodes[at, 0], nodes[at, 1] = first - base - 1, end - base - 1
        nodes[at, 2] = records[tree, LABEL] - 1
        at += records[tree, MARK] != OPEN
        while child and end > first:
            pending[depth, 0], pending[depth, 1], depth = child, end, depth + 1
            child, end = signed(states[child, BELOW]), signed(states[child, FIRST])
    end_parse(out.parses, sentence, score, at)


def stack_system(rows_per_word: int, own_slots: tuple[str, str] = ("p0", "p1")) -> Callable[[S], S]:
    """Give a named tuple of `traits` and more what search needs besides its actions."""

    def complete(system: Any) -> Any:
        system.rows_per_word, system.slots = rows_per_word, (*SLOTS, *own_slots)
        system.first_state, system.describe = _first_state, _describe_stacks
        system.read_out = _read_brackets
        return system

    return complete
