"""LALR(1) lookaheads of an LR(0) automaton, by the relations of DeRemer and Pennello (1982)."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import Array, Ints, Matrix, signed
from fastparse.kernels.core.jit import inner, kernel

BITS = 64


class LRTable(NamedTuple):
    """Symbols are the terminals, the end of the sentence, then the others. No rule is empty.

    A reduction is a rule that some state has completed. Shifting the end accepts, into state 0.
    """

    terminals: int
    parents: Ints  # of each rule, sorted
    bodies: Ints  # where each rule's children start
    children: Ints
    moves: Matrix  # [state, symbol]: shifts and gotos, or -1
    reductions: Ints  # where each state's start
    rules: Ints  # of each reduction, sorted within a state
    lookaheads: Annotated[NDArray[np.uint64], np.uint64, (None, None)]  # of each reduction, as bits


@inner
def _reduction(table: LRTable, state: int, rule: int) -> Any:
    low, high = signed(table.reductions[state]), signed(table.reductions[state + 1])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if table.rules[middle] <= rule else (low, middle)
    return low


@inner
def _include(target: Array, source: Array) -> bool:
    changed = False
    for word in range(len(target)):
        changed |= (source[word] & ~target[word]) != 0
        target[word] |= source[word]
    return changed


@kernel
def find_lookaheads(
    table: LRTable, firsts: Array, gotos: Array, follow: Array, stale: Array, reached: Array
) -> None:
    """Fill `table.lookaheads`, and count in `reached[0]` the states that each reduction leads to.

    `gotos` has each pair of a state and a symbol, sorted by their move, and `firsts` where each
    symbol's rules start. `follow[state, symbol]`, where terminals do not count as symbols, starts
    as what the move can shift. `stale` is as large and true, and `reached[1]` starts at -1.
    """
    base, pending = table.terminals + 1, True
    while pending:
        pending = False
        for pair in range(len(gotos)):
            origin, parent = signed(gotos[pair, 0]), gotos[pair, 1]
            if not stale[origin, parent - base]:
                continue
            stale[origin, parent - base], after = False, follow[origin, parent - base]
            for rule in range(firsts[parent], firsts[parent + 1]):
                state, last = origin, table.children[table.bodies[rule + 1] - 1]
                for at in range(table.bodies[rule], table.bodies[rule + 1] - 1):
                    state = signed(table.moves[state, table.children[at]])
                if last >= base and _include(follow[state, last - base], after):
                    stale[state, last - base] = pending = True
    for pair in range(len(gotos)):
        origin, parent = signed(gotos[pair, 0]), gotos[pair, 1]
        for rule in range(firsts[parent], firsts[parent + 1]):
            state = origin
            for at in range(table.bodies[rule], table.bodies[rule + 1]):
                state = signed(table.moves[state, table.children[at]])
            reduction, target = _reduction(table, state, rule), table.moves[origin, parent]
            _include(table.lookaheads[reduction], follow[origin, parent - base])
            reached[0, reduction] += reached[1, reduction] != target
            reached[1, reduction] = target
