"""Factors declared as data, and counting a treebank's events for them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastparse.core.modelfile import require, within
from fastparse.core.strings import hash_table, mixed
from fastparse.kernels.constituency.generative import counts as kernels
from fastparse.kernels.constituency.generative.counts import BRANCHES, POOLS, REFINES, WIDTH, Counts
from fastparse.kernels.constituency.generative.events import CASE, CASE_NAMES, CASES, FIELD_NAMES
from fastparse.kernels.core.arrays import Array, Keys, Matrix
from fastparse.kernels.core.hashing import VALUE_MASK

Mass = tuple[float, float]  # of the back-off: a constant, and so much for each different outcome

_JOINS = {">": REFINES, "+": POOLS, "*": BRANCHES}
_WORD = "m_word"


class Factor(NamedTuple):
    """One decision, as an outcome given levels of context, from the most general.

    A level is a sign and the fields that it adds. `>` refines the level before; `+` pools its
    counts with the next level, which does not inherit its fields; `*` starts a branch, as
    kernels/constituency/generative/counts.py explains. A word backs off at last to P(word | tag).
    """

    cases: str  # in which it applies; a capital letter means within a base noun phrase
    outcome: str
    levels: Sequence[str]
    mass: Mass | list[Mass] = (0, 5)  # of every level, or of each
    cooccurrence: bool = False  # whether contexts are counted over links that could have been

    def case_numbers(self) -> list[int]:
        names = self.cases.split()
        return [CASE_NAMES.index(name.lower()) + CASES * name.istitle() for name in names]

    def contexts(self) -> list[list[str]]:
        contexts, fields, trunk = [], list[str](), None
        for sign, *added in map(str.split, self.levels):
            if sign == "*":
                fields = trunk = fields if trunk is None else trunk
            contexts.append(fields + added)
            fields = fields if sign == "+" else contexts[-1]
        return contexts

    def masses(self) -> list[Mass]:
        return self.mass if isinstance(self.mass, list) else [self.mass] * len(self.levels)

    def fields(self) -> set[str]:
        read = {*self.outcome.split(), *(name for level in self.contexts() for name in level)}
        return read | {"m_tag"} if self.outcome == _WORD else read


def hash_weights(fields: Iterable[str], random: np.random.Generator) -> Keys:
    """A row for hashing those fields of an event."""
    used = np.append(np.isin(FIELD_NAMES, [*fields]), True)
    return np.where(used, random.integers(1 << 64, size=WIDTH + 1, dtype=np.uint64), 0)


def case_table(factors: Sequence[Factor]) -> Matrix:
    table = np.full((2 * CASES, len(factors) + 1), -1, np.int32)
    for number, factor in enumerate(factors):
        for case in factor.case_numbers():
            table[case, table[case].argmin()] = number
    return table


def _events_of(factor: Factor, events: Array) -> Array:
    return events[np.isin(events[:, CASE], factor.case_numbers())]


def _keys(hashes: Array, level: int, outcome: int, events: Array) -> Keys:
    keys = np.empty(len(events), np.uint64)
    kernels.event_keys(hashes, level, outcome, events, keys)
    return keys


def _contexts(keys: Keys) -> Keys:
    return keys & ~VALUE_MASK


class _LevelCounts(NamedTuple):
    """One level's counts, by sorted key."""

    keys: Keys
    counts: Array
    contexts: Keys
    totals: Array
    kinds: Array


def _tally(keys: Keys, possible: Keys | None = None) -> _LevelCounts:
    keys, counts = np.unique(keys, return_counts=True)
    if possible is not None:
        contexts, totals = np.unique(_contexts(possible), return_counts=True)
        # Most pairs meet once or twice, unlinked. That says little, and would fill the table.
        kept = (totals > 2) | np.isin(contexts, _contexts(keys), kind="sort")
        return _LevelCounts(keys, counts, contexts[kept], totals[kept], np.ones_like(totals[kept]))
    contexts = _contexts(keys)
    starts = np.flatnonzero(np.diff(contexts, prepend=~contexts[:1]))
    totals, kinds = np.add.reduceat(counts, starts), np.diff(starts, append=len(keys))
    return _LevelCounts(keys, counts, contexts[starts], totals, kinds)


def count_events(
    factors: Sequence[Factor],
    events: Array,
    possible: Callable[[], Iterable[Array]],
    sizes: Mapping[str, int],
    emissions: Array,
    random: np.random.Generator,
) -> Counts:
    """`sizes` are the numbers of values of the outcomes' fields."""
    contexts = [context for factor in factors for context in factor.contexts()]
    hashes = [hash_weights(context, random) for context in contexts]
    rows, floors, level = [], [], 0
    for factor in factors:
        radices, size = np.zeros(WIDTH + 1, np.uint64), 1
        for name in factor.outcome.split():
            radices[FIELD_NAMES.index(name)], size = size, size * sizes[name]
        rows.append((level, level := level + len(factor.levels), len(hashes), len(hashes) + 1))
        hashes += [radices, hash_weights(factor.fields(), random)]
        floors.append(0 if factor.outcome == _WORD else 1 / size)
    table, tallies = np.array(hashes), []

    for factor, row in zip(factors, rows, strict=True):
        first, end, outcome = row[kernels.FIRST_LEVEL], row[kernels.END_LEVEL], row[kernels.OUTCOME]
        levels = range(first, end)
        own, others = _events_of(factor, events), list[list[Keys]]()
        for part in possible() if factor.cooccurrence else ():
            part = _events_of(factor, part)
            others.append([_keys(table, level, outcome, part) for level in levels])
        for place, level in enumerate(levels):
            pairs = np.concatenate([part[place] for part in others]) if others else None
            tallies.append(_tally(_keys(table, level, outcome, own), pairs))

    every = _LevelCounts._make(map(np.concatenate, zip(*tallies, strict=True)))
    shape = every.totals.max(initial=0) + 1, every.kinds.max(initial=0) + 1
    pairs = np.ravel_multi_index((every.totals, every.kinds), shape)
    pairs, numbers = np.unique(pairs, return_inverse=True)
    values = np.append(np.minimum(every.counts, int(VALUE_MASK) - 1), numbers)
    return Counts(
        hash_table(mixed(np.append(every.keys, every.contexts)), values, fullest=0.75),
        np.column_stack(np.unravel_index(pairs, shape)).astype(np.float32),
        table,
        np.array([_JOINS[text[0]] for factor in factors for text in factor.levels], np.int32),
        np.array([mass for factor in factors for mass in factor.masses()], np.float32),
        np.array(rows, np.int32),
        np.array(floors, np.float32),
        emissions,
    )


def verify_counts(counts: Counts) -> None:
    table, factors, levels = counts.table, counts.factors, len(counts.joins)
    require(len(table).bit_count() == 1 and not table.all(), "the count table")
    require(counts.tallies.shape[1] == 2 and counts.masses.shape == (levels, 2), "the count table")
    require(factors.shape == (len(counts.floors), 4) and levels < len(counts.hashes), "the factors")
    require(within(factors, len(counts.hashes)) and within(factors[:, :2], levels + 1), "a factor")
    require(within(np.diff(factors[:, :2]), kernels.MAX_LEVELS + 1), "a factor")
