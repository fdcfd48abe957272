"""The coarse pass of the lexicalised parsers, which lists what is likely enough to build.

The outside pass goes from the top down, through likely cells and their likely operands only.
A column is a product, or after those, any other state that the lexicalised chart asks about.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.constituency.factored import Terms
from fastparse.kernels.constituency.generative.coarse_inside import (
    InsideChart,
    Products,
    fill_insides,
    list_splits,
    multiply,
)
from fastparse.kernels.constituency.generative.survivors import (
    CELLS,
    JOINS,
    STATES,
    Survivors,
    add_join,
    add_state,
    has_overflowed,
    mark_cell,
)
from fastparse.kernels.constituency.scaled import halves, power
from fastparse.kernels.constituency.strips import STRIP, unpack
from fastparse.kernels.core.arrays import Array, Floats, Ints, Matrix
from fastparse.kernels.core.bits import lanes_above, trailing_zeros
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import lane, load, splat, store, total
from fastparse.kernels.learning.tables import FloatMatrix

Cube = Annotated[NDArray[np.int32], np.int32, (None, None, None)]

COLUMNS = 64  # that are taken together
_SLIGHT = 0.5  # of the least posterior: a smaller share is not handed on


class CellProgram(NamedTuple):
    tables: int  # the tags come first
    word_steps: Terms  # `target += weight * source`; a wider cell lacks those from tags


class Coarse(NamedTuple):
    """An unlexicalised Markov grammar over the same symbols. -1 marks what training never had."""

    program: CellProgram
    phrases: Matrix  # the tables of each symbol
    projections: Cube  # [head child, parent, side] -> the table of the state without modifiers
    attachments: Cube  # [side, parent, modifier] -> a row of `operands`
    operands: Matrix  # the tables of a product and of its left and right operands
    priors: FloatMatrix  # [symbol, tag]: the probability of its head's tag


class Closure(NamedTuple):
    """The weights of all runs of steps within a cell."""

    products: Products
    goal: int  # the operand that stands for a whole sentence
    down: Floats  # packed [operand, column]
    up: Floats  # packed [product, and then tag; column]
    states: Ints  # the table of each column
    rows: Ints  # of `Coarse.operands`, by product


class OutsideChart(NamedTuple):
    slots: Array  # by cell; 0 if nothing has been handed down to it
    operands: Floats  # [slot, operand]
    columns: Floats  # for the cell at hand, their outsides and their insides
    products: Floats  # its inside sums, then one split's posteriors
    chosen: Array  # spare, for rows of a closure
    amounts: Floats


@inner
def _clear(values: Floats, first: int, count: int) -> None:
    for at in range(first, first + count, STRIP):
        keep_rolled()
        store(values, at, splat(np.float32(0), STRIP))


@inner
def _choose(space: OutsideChart, amounts: Floats, at: int, likely: int, count: int) -> int:
    """Note the `likely` ones of a strip of amounts, after the `count` that have been noted."""
    while likely:
        row, likely = np.uint64(at + trailing_zeros(likely)), likely & (likely - 1)
        space.chosen[np.uint64(count)], space.amounts[np.uint64(count)] = row, amounts[row]
        count += 1
    return count


@inner
def _choose_operands(
    chart: InsideChart, space: OutsideChart, cell: int, least: float
) -> tuple[int, Any]:
    """How many have a posterior above `least`, and the posterior of the cell."""
    outsides, count, whole = space.operands[space.slots[cell]], 0, splat(np.float32(0), STRIP)
    for at in range(0, len(outsides), STRIP):
        shares = load(outsides, at, STRIP) * unpack(chart.operands[cell], at >> 1)
        count, whole = (
            _choose(space, outsides, at, lanes_above(shares, least), count),
            whole + shares,
        )
    return count, total(whole)


@inner
def _choose_products(space: OutsideChart, least: float) -> int:
    insides, count = space.products[0], 0
    for at in range(0, len(insides), STRIP):
        shares = load(insides, at, STRIP) * load(space.columns, at, STRIP)
        count = _choose(space, insides, at, lanes_above(shares, least), count)
    return count


@outlined
def _sum_chosen(space: OutsideChart, rows: Floats, count: int, sums: Floats) -> None:
    for at in range(0, len(sums), COLUMNS):
        first = second = splat(np.float32(0), STRIP)
        for k in range(np.uint64(count)):
            keep_rolled()
            place = space.chosen[k] * rows.shape[1] + (at >> 1)
            first += unpack(rows, place) * space.amounts[k]
            second += unpack(rows, place + STRIP // 2) * space.amounts[k]
        store(sums, at, first)
        store(sums, at + STRIP, second)


@inner
def _open(space: OutsideChart, cell: int, slots: int) -> tuple[Any, int]:
    """Where a cell's outsides start, and the new number of slots."""
    size = space.operands.shape[1]
    if not space.slots[np.uint64(cell)]:
        _clear(space.operands, slots * size, size)
        space.slots[np.uint64(cell)], slots = slots, slots + 1
    return space.slots[np.uint64(cell)] * size, slots


@inner
def _hand_down(
    chart: InsideChart, space: OutsideChart, split: int, count: int, left: int, right: int
) -> None:
    for at in range(0, count, STRIP):
        keep_rolled()
        outside = load(space.columns, at, STRIP) * chart.factors[split]
        for place, other in (
            (left + at, chart.splits[split, 1]),
            (right + at, chart.splits[split, 0]),
        ):
            share = outside * unpack(chart.operands, other + (at >> 1))
            store(space.operands, place, load(space.operands, place, STRIP) + share)


@inner
def _weigh_split(chart: InsideChart, space: OutsideChart, split: int, count: int) -> Any:
    """The split's posterior. It adds to the cell's inside sums."""
    whole, size = splat(np.float32(0), STRIP), space.products.shape[1]
    for at in range(0, count, STRIP):
        keep_rolled()
        inside = multiply(chart, split, at)
        store(space.products, at, load(space.products, at, STRIP) + inside)
        store(space.products, size + at, inside * load(space.columns, at, STRIP))
        whole += inside * load(space.columns, at, STRIP)
    return total(whole)


@outlined
def _split(
    closure: Closure,
    chart: InsideChart,
    space: OutsideChart,
    span: tuple[int, int],
    least: float,
    slots: int,
    out: Survivors,
) -> int:
    """List a cell's joins, and hand its outsides down. Returns the new number of slots."""
    (width, start), size, shares = span, len(closure.rows), space.products[1]
    list_splits(chart, width, start, chart.exponents[chart.rows[width] + start])
    _clear(space.products, 0, size)
    for split in range(width):
        count = closure.products.phrasal if 0 < split < width - 1 else size
        if _weigh_split(chart, space, split, count) > least * _SLIGHT:
            first, second = halves(chart, width, start, split)
            left, slots = _open(space, first, slots)
            right, slots = _open(space, second, slots)
            _hand_down(chart, space, split, count, left, right + size)
            for at in range(0, count, STRIP):
                likely = lanes_above(load(shares, at, STRIP), least)
                while likely:
                    product, likely = np.uint64(at + trailing_zeros(likely)), likely & (likely - 1)
                    add_join(out, split, closure.rows[product], shares[product])
    return slots


@inner
def _choose_tags(space: OutsideChart, leaves: Floats, scale: float, first: int) -> int:
    count = 0
    for tag in range(len(leaves)):
        space.chosen[count], space.amounts[count] = first + tag, leaves[tag] * scale
        count += leaves[tag] > 0
    return count


@inner
def _list_states(closure: Closure, space: OutsideChart, least: float, out: Survivors) -> None:
    outsides, insides = space.columns[0], space.columns[1]
    for at in range(0, len(insides), COLUMNS):
        likely = lanes_above(load(outsides, at, COLUMNS) * load(insides, at, COLUMNS), least)
        while likely:
            k, likely = np.uint64(at + trailing_zeros(likely)), likely & (likely - 1)
            add_state(out, closure.states[k], outsides[k], outsides[k] * insides[k])


@inner
def _list_sentence(
    closure: Closure,
    chart: InsideChart,
    space: OutsideChart,
    leaves: Floats,
    size: int,
    least: float,
    out: Survivors,
) -> None:
    top, outsides, slight = chart.rows[size - 1], space.columns[0], least * _SLIGHT
    whole = lane(
        unpack(chart.operands[top], closure.goal // STRIP * (STRIP // 2)), closure.goal % STRIP
    )
    if not whole > 1e-30:
        return
    space.slots[: top + 1] = 0
    slots = _open(space, top, 1)[1]
    space.operands[1, closure.goal] = 1 / whole
    for width in range(size - 1, -1, -1):
        for start in range(size - width):
            cell: Any = np.uint64(chart.rows[width] + start)
            if not space.slots[cell]:
                continue
            count, posterior = _choose_operands(chart, space, cell, slight)
            if not posterior > least:
                continue
            _sum_chosen(space, closure.down, count, outsides)
            mark_cell(out, start, width)
            states, joins = out.used[STATES], out.used[JOINS]
            if width:
                slots = _split(closure, chart, space, (width, start), least, slots, out)
                count = _choose_products(space, slight)
            else:
                scale = power(-chart.exponents[cell])
                count = _choose_tags(space, leaves[start], scale, len(closure.rows))
            _sum_chosen(space, closure.up, count, space.columns[1])
            _list_states(closure, space, least, out)
            if out.used[STATES] > states:
                out.used[CELLS] += 1
            else:
                out.used[JOINS] = joins


@kernel
def prune_sentences(
    closure: Closure,
    chart: InsideChart,
    space: OutsideChart,
    least: float,
    starts: Array,
    lengths: Array,
    leaves: Floats,
    out: Survivors,
) -> int:
    """Returns how many of the sentences there was room for.

    `leaves[word, tag]` are the grammar's probabilities; 0 forbids a tag.
    """
    out.used[:], out.sentences[0] = 0, 0
    for index, size in enumerate(lengths):
        own = leaves[starts[index] :]
        fill_insides(closure.products, chart, own, size)
        _list_sentence(closure, chart, space, own, size, least, out)
        if has_overflowed(out):
            return index
        mark_cell(out, 0, 0)
        out.sentences[index + 1] = out.used[CELLS]
    return len(lengths)
