"""The inside sums of the coarse grammar, exactly.

The grammar is a few hundred products of two operands, and linear steps within a cell from products
to operands. A cell stores only its operands, the left ones and then the right, so vectors run over
products at each split. For the steps, which are sparse, they run over the cells of one width.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.scaled import halves, lay_out, magnitude, power, scale_of
from fastparse.kernels.constituency.strips import STRIP, pack, transpose, unpack
from fastparse.kernels.core.arrays import Array, Floats, signed
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load, maximum, splat, store
from fastparse.kernels.inference.lanes import LANES, where_greater

GROUP = 4  # tables whose steps are taken together
_NEGLIGIBLE = 1e-20  # beside a cell's greatest product; it keeps subnormal floats away


class Steps(NamedTuple):
    """Groups of tables, each a weighted sum of earlier ones. A table is given as its offset."""

    targets: Array  # [group, member]
    bounds: Array  # of each group's terms
    sources: Array  # [term, member]
    weights: Array


class Products(NamedTuple):
    targets: Array  # the offset of each one's table
    operands: Array  # likewise, the left ones and then the right
    phrasal: int  # so many come first; each of the others has an operand that only a word has
    word_steps: Steps
    steps: Steps


class InsideChart(NamedTuple):
    rows: Array
    exponents: Array
    operands: Floats  # packed, with a row for each cell
    tables: Floats  # [table, lane], for the cells at hand; the tags come first
    products: Floats  # [lane, product], likewise
    splits: Array  # for one cell, the offsets of both children's operands
    factors: Floats  # from the children's scales to their parent's


@inner
def list_splits(chart: InsideChart, width: int, start: int, bits: int) -> None:
    """Fill `splits` and `factors` for a cell with the given exponent."""
    size, rights = chart.operands.shape[1], chart.products.shape[1] >> 1
    for split in range(np.uint64(width)):
        keep_rolled()
        left, right = halves(chart, width, start, signed(split))
        chart.splits[split, 0], chart.splits[split, 1] = left * size, right * size + rights
        chart.factors[split] = power(scale_of(chart, left, right) - bits)


@inner
def multiply(chart: InsideChart, split: int, at: int) -> Any:
    """A strip of the products at one of the listed splits."""
    row = chart.splits[np.uint64(split)]
    left = unpack(chart.operands, row[0] + (at >> 1)) * chart.factors[np.uint64(split)]
    return left * unpack(chart.operands, row[1] + (at >> 1))


@inner
def _sum_splits(products: Products, chart: InsideChart, width: int, start: int, lane: int) -> None:
    count, guess, peak = len(products.targets), -(1 << 30), splat(np.float32(0), STRIP)
    for split in range(width):
        keep_rolled()
        guess = max(guess, scale_of(chart, *halves(chart, width, start, split)))
    list_splits(chart, width, start, guess)
    for at in range(0, count, STRIP):
        sums = multiply(chart, 0, at)
        for split in range(1 if at < products.phrasal else max(width - 1, 1), width):
            keep_rolled()
            sums += multiply(chart, split, at)
        store(chart.products, lane * count + at, sums)
        peak = maximum(peak, sums)
    bits = magnitude(peak)
    chart.exponents[chart.rows[width] + start] = guess + bits
    for at in range(lane * count, (lane + 1) * count, STRIP):
        sums = load(chart.products, at, STRIP) * power(-bits)
        store(chart.products, at, where_greater(sums, _NEGLIGIBLE, sums, 0.0))


@inner
def _term(steps: Steps, tables: Floats, term: Any, member: int) -> Any:
    return load(tables, steps.sources[term, member], LANES) * steps.weights[term, member]


@outlined
def _take_steps(steps: Steps, tables: Floats) -> None:
    for group in range(np.uint64(len(steps.targets))):
        a = b = c = d = splat(np.float32(0), LANES)
        for term in range(steps.bounds[group], steps.bounds[group + np.uint64(1)]):
            keep_rolled()
            a, b = a + _term(steps, tables, term, 0), b + _term(steps, tables, term, 1)
            c, d = c + _term(steps, tables, term, 2), d + _term(steps, tables, term, 3)
        store(tables, steps.targets[group, 0], a)
        store(tables, steps.targets[group, 1], b)
        store(tables, steps.targets[group, 2], c)
        store(tables, steps.targets[group, 3], d)


@inner
def _spaced(offsets: Array, step: int) -> None:
    for lane in range(LANES):
        offsets[lane] = lane * step


@inner
def _load_products(products: Products, chart: InsideChart) -> None:
    lanes = scratch(np.uint32, 0, LANES)
    _spaced(lanes, len(products.targets))
    for at in range(0, len(products.targets), LANES):
        transpose(chart.products, at, lanes, chart.tables, 0, products.targets[at:])


@inner
def _store_operands(products: Products, chart: InsideChart, cell: int) -> None:
    square, size = scratch(np.float32, LANES, LANES), chart.operands.shape[1]
    rows, cells = scratch(np.uint32, 0, LANES), scratch(np.uint32, 0, LANES)
    _spaced(rows, LANES)
    _spaced(cells, size)
    for at in range(0, len(products.operands), STRIP):
        for k in range(LANES):
            first, second = (
                products.operands[np.uint64(at + k)],
                products.operands[np.uint64(at + k + LANES)],
            )
            store(
                square,
                k * LANES,
                pack(load(chart.tables, first, LANES), load(chart.tables, second, LANES)),
            )
        transpose(square, 0, rows, chart.operands, cell * size + (at >> 1), cells)


@inner
def _set_word(chart: InsideChart, leaves: Floats, word: int, lane: int) -> None:
    peak = np.float32(0)
    for tag in range(leaves.shape[1]):
        peak = max(peak, leaves[word, tag])
    chart.exponents[word] = magnitude(splat(peak, 1))
    for tag in range(leaves.shape[1]):
        chart.tables[tag, lane] = leaves[word, tag] * power(-chart.exponents[word])


@outlined
def fill_insides(products: Products, chart: InsideChart, leaves: Floats, size: int) -> None:
    """`leaves[word, tag]` are probabilities. The last row of cells overruns by up to LANES."""
    lay_out(chart, size)
    for width in range(size):
        for at in range(0, chart.tables.size if width < 2 else 0, LANES):
            store(chart.tables, at, splat(np.float32(0), LANES))
        for first in range(0, size - width, LANES):
            for lane in range(min(LANES, size - width - first)):
                if width:
                    _sum_splits(products, chart, width, first + lane, lane)
                else:
                    _set_word(chart, leaves, first + lane, lane)
            if width:
                _load_products(products, chart)
            _take_steps(products.steps if width else products.word_steps, chart.tables)
            _store_operands(products, chart, chart.rows[width] + first)
