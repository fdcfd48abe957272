"""Beam search over any system of actions.

A system is a named tuple with the methods named below and in `scoring`. States are rows of an
arena, and never change: an action makes a new one.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import LANES, Array, Ints
from fastparse.kernels.core.generic import method, overridable
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.learning.expansions import EXPANSIONS, MAX_BEAM, RANKED, select, split
from fastparse.kernels.learning.scoring import (
    ACTIONS,
    FRONTIER,
    NOTES,
    ROWS,
    Options,
    expand,
    list_options,
)
from fastparse.kernels.learning.states import RESERVED, Arena, Words, by_rows, clear

LONGEST_SEARCH = 10_000  # words; longer sentences keep one path, which bounds memory
GROUP_WORDS = 512  # sentences of at most so many words in all are searched side by side
_BASE, _COUNT, _OFFSET, _FOUND = range(4)  # what is kept for each sentence of a group
_FINALS = 2 * MAX_BEAM + 2

first_state = method("first_state")  # (words, sentence, arena, base): the last row that it used
successor = method("successor")  # (arena, state, action, first free row): the last row that it used
is_final = method("is_final")  # (arena, state)
read_out = method("read_out")  # (arena, state, base, sentence, score, out)


class Beam(NamedTuple):
    width: int
    pruning: float  # paths that trail the best by more nats are dropped
    wanted: int = 1  # complete paths
    normalised: bool = False  # whether the scores of a state's actions are made to sum to 1


@overridable
def take_action(
    system: Any, scorer: Any, hidden: Array, arena: Arena, state: int, action: int, new: int
) -> Any:
    """For a system that settles part of an action only once it has survived."""
    return successor(system, arena, state, action, new)


@overridable
def observe(
    system: Any, arena: Arena, states: Array, expansions: Array, base: int, sentence: int, out: Any
) -> None:
    """Sees every expansion of a beam."""


@inner
def _keep_final(finals: Array, found: int, wanted: int, state: int, score: int) -> int:
    """`finals` holds scores and states in turn, best first."""
    place = found
    while place and finals[2 * place - 2] < score:
        finals[2 * place], finals[2 * place + 1] = finals[2 * place - 2], finals[2 * place - 1]
        place -= 1
    finals[2 * place], finals[2 * place + 1] = score, state
    return min(found + 1, wanted)


@outlined
def _search_group(
    system: Any,
    scorer: Any,
    beam: Beam,
    words: Words,
    group: Ints,
    arena: Arena,
    hidden: Array,
    out: Any,
) -> None:
    """Sentences step together, which fills the lanes and overlaps their cache misses."""
    states, scores = scratch(np.int64, 2, FRONTIER), scratch(np.int64, 2, FRONTIER)
    arena = by_rows(arena)
    notes, finals = scratch(np.int64, LANES, 4), scratch(np.int64, LANES, _FINALS)
    options = Options(
        scratch(np.uint16, 0, ACTIONS),
        scratch(np.int32, 0, NOTES),
        scratch(np.int32, 0, NOTES),
        scratch(np.uint32, ROWS, LANES),
    )
    expansions, chosen = scratch(np.int64, 0, EXPANSIONS), scratch(np.int64, 0, RANKED)
    free, size, now, reach = RESERVED, len(group), 0, int(beam.pruning / scorer.unit)
    for k in range(size):
        notes[k, _BASE], notes[k, _COUNT], notes[k, _OFFSET], notes[k, _FOUND] = free, 1, 0, 0
        states[0, k], scores[0, k] = first_state(system, words, group[k], arena, free), 0
        free = states[0, k] + 1
    while size:
        list_options(system, scorer, beam.normalised, arena, states[now, :size], options)
        last = size = 0
        for k in range(len(group)):
            own, first, last = notes[k], last, last + notes[k, _COUNT]
            if first == last:
                continue
            items, priors = states[now, first:last], scores[now, first:last]
            made = expand(scorer, beam.normalised, options, first, priors, hidden, expansions)
            observe(system, arena, items, expansions[:made], own[_BASE], group[k], out)
            kept = select(expansions, made, beam.width, reach, chosen)
            best, start = split(chosen[0])[0], size
            for expansion in chosen[:kept]:
                score, item, action = split(expansion)
                total = own[_OFFSET] + score
                if own[_FOUND] == beam.wanted and total <= finals[k, 2 * beam.wanted - 2]:
                    break  # paths differ in length only where scores can only fall
                new = take_action(system, scorer, hidden[item], arena, items[item], action, free)
                free = new + 1
                if is_final(system, arena, new):
                    own[_FOUND] = _keep_final(finals[k], own[_FOUND], beam.wanted, new, total)
                else:
                    states[1 - now, size], scores[1 - now, size], size = new, score - best, size + 1
            own[_COUNT] = size - start
            own[_OFFSET] += best
        now = 1 - now
    for k in range(len(group)):
        for rank in range(notes[k, _FOUND]):
            total, state = finals[k, 2 * rank], finals[k, 2 * rank + 1]
            read_out(system, arena, state, notes[k, _BASE], group[k], total * scorer.unit, out)


@inner
def search(
    system: Any,
    scorer: Any,
    beam: Beam,
    words: Words,
    order: Ints,
    arena: Arena,
    hidden: Array,
    out: Any,
) -> None:
    """Give `read_out` the best paths of the sentences in `order`, none of which is empty."""
    clear(arena)
    first = size = 0
    for k in range(len(order) + 1):
        length = words.sentences[order[k] + 1] - words.sentences[order[k]] if k < len(order) else 0
        full = k - first == min(LANES, FRONTIER // beam.width) or size + length > GROUP_WORDS
        if k > first and (full or k == len(order)):
            width = 1 if size > LONGEST_SEARCH else beam.width
            limits = Beam(width, beam.pruning, beam.wanted, beam.normalised)
            _search_group(system, scorer, limits, words, order[first:k], arena, hidden, out)
            first, size = k, 0
        size += length
