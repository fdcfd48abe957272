"""Briscoe and Carroll's (1993) probabilities, from the histories of trees in an LR table."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastparse.constituency.lr.outlook import find_outlook
from fastparse.constituency.lr.table import lookahead_flags
from fastparse.core.strings import hash_table, mixed
from fastparse.kernels.constituency.lr.actions import SHIFT, Actions, Outlook
from fastparse.kernels.constituency.lr.lalr import LRTable
from fastparse.kernels.core.arrays import Array

Event = tuple[int, int, int, int]  # a state, the lookahead, a reduction or SHIFT, the state reached


class LRDerivation(NamedTuple):
    words: list[int]
    steps: list[int]  # SHIFT, or a rule's number


def history(table: LRTable, derivation: LRDerivation) -> list[Event]:
    """The actions that build a tree of the grammar, the last of which accepts it."""
    stack, events, words = [0], [], iter(derivation.words)
    word = next(words)
    for rule in (*derivation.steps, SHIFT):
        state, lookahead, symbol, action = stack[-1], word, word, SHIFT
        if rule == SHIFT:
            word = next(words, table.terminals)
        else:
            first, last = table.reductions[state : state + 2].tolist()
            symbol = table.parents[rule]
            action = first + table.rules[first:last].tolist().index(rule)
            del stack[table.bodies.item(rule) - table.bodies.item(rule + 1) :]
        stack.append(table.moves.item(stack[-1], symbol))
        events.append((state, lookahead, action, stack[-1]))
    return events


def estimate(
    table: LRTable, reached: Array, derivations: Iterable[LRDerivation]
) -> tuple[Actions, Outlook]:
    """Each state is one distribution. Its unseen events share one count between them."""
    counts, states = Counter[Event](), len(table.moves)
    for derivation in derivations:
        counts.update(history(table, derivation))
    events = np.array([*counts], np.int64).reshape(-1, 4)
    times = np.array([*counts.values()], float)
    owners = np.arange(states).repeat(np.diff(table.reductions))
    possible = np.bincount(owners, lookahead_flags(table).sum(1) * reached, states)
    possible += (table.moves[:, : table.terminals + 1] >= 0).sum(1)
    missing = possible - np.bincount(events[:, 0], minlength=states)
    totals = np.maximum(np.bincount(events[:, 0], times, states) + (missing > 0), 1)
    seen, unseen = np.log(times / totals[events[:, 0]]), -np.log(totals * np.maximum(missing, 1))
    mean = float(seen @ times / times.sum()) if len(times) else 0.0
    keys = hash_table(mixed(*events.T), np.arange(len(events)))
    actions = Actions(keys, seen.astype(np.float32), unseen.astype(np.float32), mean)
    return actions, find_outlook(table, actions, events)
