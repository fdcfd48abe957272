"""Inside-outside with a tiny grammar, which tells a sparse chart where to search.

The guide knows only the class of each binary rule, and draws a rule's two children independently
given that class. A split is therefore one product of two vectors. A role is a side and the class
of the parent. The cells are those of `scaled`.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.constituency.scaled import halves, lay_out, magnitude, power, scale_of
from fastparse.kernels.core.arrays import Array, signed
from fastparse.kernels.core.bits import lanes_above, trailing_zeros
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import (
    Vector,
    convert,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    store,
    total,
)

CLASSES = 64
ROLES = 2 * CLASSES  # the root has one more, after these
BATCH = 4  # cells that share each load of the guide's matrix
COSTS = 64  # a row of costs is a multiple of this long
COSTS_A_BIT, MOST_COST = 2, 127  # a cost is a rounded negative log; the sum of two fits a byte
START, WIDTH, FIRST_SPLIT, LAST_SPLIT = range(4)  # the columns of an open cell
EITHER = 2  # the side of a table that may be on either
ROOT = 1  # its slot. A closed cell has slot 0.

_STRIP = 32
_UNIT_COST = 2 * 127 + MOST_COST // 2  # less a float's top bits, it is that float's cost
_SURE_SHARE = 0.5 / ROLES  # of a cell's posterior, which some role must exceed

ByRole = Annotated[NDArray[np.float32], np.float32, (None, ROLES)]
ByClass = Annotated[NDArray[np.float32], np.float32, (None, CLASSES)]


class Guide(NamedTuple):
    """Probabilities of a child, given its role."""

    children: ByRole  # [class, and then tag; role]
    parents: ByClass  # [role, class]
    costs: Annotated[NDArray[np.uint8], np.uint8, (None, None)]  # [role, table of the full grammar]


class GuideChart(NamedTuple):
    rows: Array  # where each width's cells start
    insides: Array  # [cell, role]
    exponents: Array  # by cell
    slots: Array  # by cell. The other arrays go by slot, or by split.
    outsides: Array  # [slot, role]
    cells: Array
    posteriors: Array
    roles: Array  # [slot, side]: those that matter, as bits
    order: Array  # the slots, each before its children's
    splits: Array  # the slots of both children
    factors: Array  # from the children's scales to their parent's
    shares: Array  # spare, for the splits of one cell


@inner
def _side(values: Array, row: int, side: int) -> Vector:
    return load(values, row * ROLES + side * CLASSES, CLASSES)


@inner
def _fill_word(guide: Guide, chart: GuideChart, leaves: Array, word: int) -> None:
    sums, peak = splat(np.float32(0), ROLES), np.float32(0)
    for tag in range(leaves.shape[1]):
        if leaves[word, tag] > 0:
            sums += load(guide.children, (CLASSES + tag) * ROLES, ROLES) * leaves[word, tag]
            peak = max(peak, leaves[word, tag])
    chart.exponents[word] = magnitude(splat(peak, 1))
    store(chart.insides, word * ROLES, sums * power(-chart.exponents[word]))


@inner
def _sum_splits(chart: GuideChart, width: int, start: int) -> Any:
    first, last = halves(chart, width, start, 0), halves(chart, width, start, width - 1)
    guess = max(scale_of(chart, first[0], first[1]), scale_of(chart, last[0], last[1]))
    sums = splat(np.float32(0), CLASSES)
    for split in range(width):
        keep_rolled()
        left, right = halves(chart, width, start, split)
        scaled = _side(chart.insides, left, 0) * power(scale_of(chart, left, right) - guess)
        sums += scaled * _side(chart.insides, right, 1)
    bits = magnitude(sums)
    chart.exponents[np.uint64(chart.rows[width] + start)] = guess + bits
    return sums * power(-bits)


@inner
def _lift(guide: Guide, sums: Array, insides: Array, cell: int) -> None:
    """From the classes of BATCH cells to their roles."""
    for at in range(0, ROLES, _STRIP):
        keep_rolled()
        a = b = c = d = splat(np.float32(0), _STRIP)
        for kind in range(CLASSES):
            row = load(guide.children, kind * ROLES + at, _STRIP)
            a, b = a + row * sums[0, kind], b + row * sums[1, kind]
            c, d = c + row * sums[2, kind], d + row * sums[3, kind]
        store(insides, cell * ROLES + at, a)
        store(insides, (cell + 1) * ROLES + at, b)
        store(insides, (cell + 2) * ROLES + at, c)
        store(insides, (cell + 3) * ROLES + at, d)


@outlined
def fill_insides(guide: Guide, chart: GuideChart, leaves: Array, size: int) -> None:
    """`leaves[word, tag]` are probabilities, times any constant for each word."""
    sums = scratch(np.float32, BATCH, CLASSES)
    sums[:] = 0
    lay_out(chart, size)
    for word in range(size):
        _fill_word(guide, chart, leaves, word)
    for width in range(1, size):
        for first in range(0, size - width, BATCH):
            for k in range(min(BATCH, size - width - first)):
                store(sums, k * CLASSES, _sum_splits(chart, width, first + k))
            _lift(guide, sums, chart.insides, chart.rows[width] + first)


@inner
def _hand_down(
    chart: GuideChart, cell: int, side: int, outside: Vector, sibling: int, count: int
) -> int:
    """Add to a cell's outside, and open it if need be. Returns the number of slots in use."""
    if not chart.slots[np.uint64(cell)]:
        store(chart.outsides, count * ROLES, splat(np.float32(0), ROLES))
        chart.slots[np.uint64(cell)], count = count, count + 1
    slot, share = chart.slots[np.uint64(cell)], outside * _side(chart.insides, sibling, 1 - side)
    store(chart.outsides, slot * ROLES + side * CLASSES, _side(chart.outsides, slot, side) + share)
    return count


@inner
def _choose_roles(chart: GuideChart, cell: int, slot: int, least: float) -> None:
    left = _side(chart.outsides, slot, 0) * _side(chart.insides, cell, 0)
    right = _side(chart.outsides, slot, 1) * _side(chart.insides, cell, 1)
    chart.posteriors[slot] = posterior = total(left + right)
    bound = min(least, posterior * _SURE_SHARE)
    chart.roles[slot, 0], chart.roles[slot, 1] = lanes_above(left, bound), lanes_above(right, bound)


@inner
def _lower(guide: Guide, chart: GuideChart, slot: int) -> Vector:
    """From the outsides of a cell's roles to those of its classes."""
    sums = load(guide.parents, ROLES * CLASSES, CLASSES) * np.float32(slot == ROOT)
    for side in range(2):
        roles = chart.roles[slot, side]
        while roles:
            role, roles = np.uint64(side * CLASSES + trailing_zeros(roles)), roles & (roles - 1)
            sums += load(guide.parents, role * CLASSES, CLASSES) * chart.outsides[slot, role]
    return sums


@inner
def _choose_splits(
    chart: GuideChart, outside: Vector, width: int, start: int, least: float, chosen: Array
) -> tuple[int, Any]:
    """How many are likely, of which the best is one, and the sum of their shares."""
    bits, peak, whole = chart.exponents[chart.rows[width] + start], 0.0, 0.0
    for split in range(width):
        keep_rolled()
        left, right = halves(chart, width, start, split)
        both = _side(chart.insides, left, 0) * _side(chart.insides, right, 1)
        share = np.float64(total(both * outside)) * power(scale_of(chart, left, right) - bits)
        chart.shares[np.uint64(split)], peak, whole = share, max(peak, share), whole + share
    count, kept, bound = 0, 0.0, min(least * whole, peak)
    for split in range(width):
        keep_rolled()
        likely = chart.shares[np.uint64(split)] >= bound
        chosen[np.uint64(count)], count = split, count + likely
        kept += chart.shares[np.uint64(split)] * likely
    return count, kept


@outlined
def open_cells(guide: Guide, chart: GuideChart, size: int, least: float, least_role: float) -> int:
    """Open the likely cells from the top down. Returns how many, or 0 if room runs out.

    The splits that are kept share out all of their cell's posterior, so that it never fades away.
    """
    chosen, top = chart.order[len(chart.order) - size :], chart.rows[size - 1]
    chart.slots[:top], chart.slots[top] = 0, ROOT
    chart.posteriors[ROOT], chart.roles[ROOT, 0], chart.roles[ROOT, 1] = 1, 0, 0
    slots, done, splits = ROOT + 1, 0, 0
    for width in range(size - 1, -1, -1):
        for start in range(size - width):
            cell = chart.rows[width] + start
            slot = signed(chart.slots[np.uint64(cell)])
            if not slot:
                continue
            if splits + width > len(chart.factors):
                return 0
            if slot != ROOT:
                _choose_roles(chart, cell, slot, least_role)
            row, chart.order[done], done = chart.cells[slot], slot, done + 1
            row[START], row[WIDTH], row[FIRST_SPLIT] = start, width, splits
            if width:
                above, posterior = _lower(guide, chart, slot), chart.posteriors[slot]
                count, kept = _choose_splits(chart, above, width, start, least / posterior, chosen)
                above *= posterior / kept
                for split in chosen[:count]:
                    left, right = halves(chart, width, start, split)
                    factor = power(scale_of(chart, left, right) - chart.exponents[cell])
                    slots = _hand_down(chart, left, 0, above * factor, right, slots)
                    slots = _hand_down(chart, right, 1, above * factor, left, slots)
                    chart.splits[splits, 0] = chart.slots[left]
                    chart.splits[splits, 1], chart.factors[splits] = chart.slots[right], factor
                    splits += 1
            row[LAST_SPLIT] = splits
    return done


@inner
def estimate_outsides(guide: Guide, chart: GuideChart, slot: int, costs: Array) -> None:
    """Fill `costs[side, table]` for a cell by its best role there, and `costs[EITHER]`."""
    size, own = costs.shape[1], scratch(np.uint8, 0, CLASSES)
    for side in range(2):
        bits = reinterpret(_side(chart.outsides, slot, side), np.int32) >> 22
        store(
            own,
            0,
            convert(
                minimum(maximum(splat(np.int32(_UNIT_COST), CLASSES) - bits, 0), MOST_COST),
                np.uint8,
            ),
        )
        for at in range(0, size, COSTS):
            store(costs[side], at, splat(np.uint8(255), COSTS))
        roles = chart.roles[slot, side]
        while roles:
            kind, roles = trailing_zeros(roles), roles & (roles - 1)
            first, cost = (side * CLASSES + kind) * size, own[np.uint64(kind)]
            for at in range(0, size, COSTS):
                keep_rolled()
                through = load(guide.costs, first + at, COSTS) + cost
                store(costs[side], at, minimum(load(costs[side], at, COSTS), through))
    for at in range(0, size, COSTS):
        either = minimum(load(costs, at, COSTS), load(costs, size + at, COSTS))
        root = load(guide.costs, ROLES * size + at, COSTS)
        store(costs, EITHER * size + at, root if slot == ROOT else either)
