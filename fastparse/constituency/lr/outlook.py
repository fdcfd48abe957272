"""What each state must pay to shift each lookahead, which the beam holds against its stacks."""

import numpy as np

from fastparse.constituency.lr.table import lookahead_flags
from fastparse.core.modelfile import require
from fastparse.kernels.constituency.lr.actions import (
    COST_UNIT,
    IMPOSSIBLE,
    NEVER_SEEN,
    SHIFT,
    Actions,
    Outlook,
    bonus_of,
)
from fastparse.kernels.constituency.lr.lalr import LRTable
from fastparse.kernels.core.arrays import Array

NO_OUTLOOK = Outlook(np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.uint8))  # of older files
_HIGHEST = (IMPOSSIBLE - 2) * COST_UNIT


def blank_outlook(table: LRTable) -> Outlook:
    """With no costs, the beam compares only the scores so far."""
    forbidden = np.ascontiguousarray(1 - lookahead_flags(table).T)
    return Outlook(np.zeros((len(forbidden), len(table.moves)), np.uint8), forbidden * IMPOSSIBLE)


def _stored(costs: Array, seen: Array) -> Array:
    """Rounded down, so that they stay bounds."""
    units: Array = (np.minimum(costs, _HIGHEST) / COST_UNIT).astype(np.uint8) | NEVER_SEEN
    units[seen] ^= NEVER_SEEN
    return units


def find_outlook(table: LRTable, actions: Actions, events: Array) -> Outlook:
    """Shortest paths among the states, as if a reduction could reach any state of its symbol.

    `events` are those of `actions.seen`. A reduction's bonus offsets its own cost and no more,
    since a cycle of states would otherwise gain without end.
    """
    outlook, (size, symbols) = blank_outlook(table), table.moves.shape
    owners, parents = np.arange(size).repeat(np.diff(table.reductions)), table.parents[table.rules]
    entries = np.zeros(size + 1, np.int64)  # the symbol that leads into each state
    entries[table.moves] = np.arange(symbols)
    for word, own in enumerate(outlook.reductions):
        allowed, present = np.flatnonzero(own != IMPOSSIBLE), events[:, 1] == word
        shifts, reduces = present & (events[:, 2] == SHIFT), present & (events[:, 2] != SHIFT)
        # The nodes are the states, and then the symbols, through which unseen reductions go.
        costs = np.full(size + symbols, _HIGHEST)
        costs[:size] = np.where(table.moves[:, word] >= 0, -actions.unseen, _HIGHEST)
        costs[events[shifts, 0]] = -actions.seen[shifts]
        reductions = np.append(events[reduces, 2], allowed)
        targets = np.append(events[reduces, 3], size + parents[allowed])
        prices = -np.append(actions.seen[reduces], actions.unseen[owners[allowed]])
        steps, before = np.maximum(prices - bonus_of(actions), 0), np.empty(0)
        while not np.array_equal(costs, before):
            before = costs.copy()
            np.minimum.at(costs, size + entries[:-1], before[:size])
            np.minimum.at(costs, owners[reductions], steps + costs[targets])
        through = np.full(len(own), _HIGHEST)
        np.minimum.at(through, reductions, prices + costs[targets])
        outlook.states[word] = _stored(costs[:size], events[shifts, 0])
        own[allowed] = _stored(through, events[reduces, 2])[allowed]
    return outlook


def verify_outlook(outlook: Outlook, table: LRTable) -> None:
    shapes = [(table.terminals + 1, size) for size in (len(table.moves), len(table.rules))]
    require(not outlook.states.size or [part.shape for part in outlook] == shapes, "the outlook")
