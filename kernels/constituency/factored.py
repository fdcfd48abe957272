"""CKY for a factored grammar: few products over split points, then linear steps within a cell.

Markov grammars have many rules that differ in one child only. Combining those children once for
each cell leaves a small share of the rules to run over every split. A table is a triangle with a
row for each width, whose columns are the starts: vectors run along rows.
Scores are logs.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import Array
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import Vector, load, maximum, store
from fastparse.kernels.inference.lanes import LANES, greatest, repeat
from fastparse.kernels.learning.tables import FloatVector

# The columns of a term. A step has two; a product with a word has the word's table as RIGHT.
TARGET, LEFT, RIGHT, NEXT_WORD = range(4)
_TILE, _UNTILED = 5, 10  # the second is a multiple of the first


class Terms(NamedTuple):
    tables: Annotated[NDArray[np.int32], np.int32, (None, None)]
    weights: FloatVector


class Program(NamedTuple):
    """The first tables are the words' own."""

    tables: int
    products: Terms  # `target = max(target, weight + left + right)`, over every split
    word_first: Terms  # products in which one operand is a word, in runs that share it
    word_last: Terms
    word_steps: Terms  # the same without `right`, in order, in the cells of one word
    steps: Terms  # the same in wider cells


class ChartCells(NamedTuple):
    values: Array
    rows: Array  # where each width's starts in a table; then, last of all, a table's size


def row_length(columns: int) -> int:
    return (columns + LANES - 1) // LANES * LANES


_row_length = inner(row_length)


@inner
def cell(cells: ChartCells, table: int, width: int, start: int) -> Any:
    """`width` counts the words after the first."""
    return np.uint64(table * cells.rows[-1] + cells.rows[np.uint64(width)] + start)


@inner
def _raise(values: Array, at: int, score: Vector) -> None:
    store(values, at, maximum(load(values, at, LANES), score))


@inner
def _splits(cells: ChartCells, left: int, right: int, width: int, first: int, stop: int) -> Any:
    values, rows, best = cells.values, cells.rows, repeat(cells.values, -np.inf)
    for split in range(first, stop):
        keep_rolled()
        a = load(values, left + rows[np.uint64(split)], LANES)
        b = load(values, right + rows[np.uint64(width - 1 - split)] + split + 1, LANES)
        best = maximum(best, a + b)
    return best


@inner
def _multiply(products: Terms, cells: ChartCells, width: int, size: int) -> None:
    """Large charts outgrow the cache, so one pass over two operands serves _TILE widths.

    The few splits that need rows from within the tile follow later.
    """
    late = width % _TILE if width > _UNTILED else 0
    done, area = width - late, cells.rows[-1]
    ahead = min(width + (_TILE if width >= _UNTILED and not late else 1), size)
    for term in range(np.uint64(len(products.weights))):
        row = products.tables[term]
        for wider in range(width, ahead):
            for at in range(0, size - wider, LANES):
                left, right = row[LEFT] * area + at, row[RIGHT] * area + at
                best = _splits(cells, left, right, wider, wider - width, late or width)
                if late:
                    best = maximum(best, _splits(cells, left, right, wider, done, width))
                best += products.weights[term]
                _raise(cells.values, row[TARGET] * area + cells.rows[wider] + at, best)


@inner
def _multiply_words(terms: Terms, last: bool, cells: ChartCells, width: int, at: int) -> None:
    values, area, target, run = cells.values, cells.rows[-1], cells.rows[width] + at, 0
    word, other = at + width * last, cells.rows[width - 1] + at + 1 - last
    while run < len(terms.weights):
        scores = load(values, terms.tables[run, RIGHT] * area + word, LANES)
        end = int(terms.tables[run, NEXT_WORD])
        for term in range(run, end if greatest(scores) > -np.inf else run):
            keep_rolled()
            row, weight = terms.tables[np.uint64(term)], terms.weights[np.uint64(term)]
            product = load(values, row[LEFT] * area + other, LANES) + scores
            _raise(values, row[TARGET] * area + target, product + weight)
        run = end


@inner
def _take_steps(steps: Terms, values: Array, area: int, at: int) -> None:
    for term in range(np.uint64(len(steps.weights))):
        keep_rolled()
        row, weight = steps.tables[term], steps.weights[term]
        _raise(values, row[TARGET] * area + at, load(values, row[LEFT] * area + at, LANES) + weight)


@inner
def inside(program: Program, cells: ChartCells, leaves: Array, size: int) -> None:
    """Fill the chart of a sentence, given the scores `leaves[word, table]`."""
    values, area = cells.values, 0
    for width in range(size):
        cells.rows[width], area = area, area + _row_length(size - width)
    cells.rows[-1] = area = area | LANES  # an odd number of cache lines, so tables do not alias
    for at in range(0, program.tables * area + LANES, LANES):
        store(values, at, repeat(values, -np.inf))
    for word in range(size):
        for table in range(leaves.shape[1]):
            values[table * area + word] = leaves[word, table]
    for width in range(size):
        if width:
            _multiply(program.products, cells, width, size)
        for at in range(0, size - width, LANES):
            if width:
                _multiply_words(program.word_first, False, cells, width, at)
                _multiply_words(program.word_last, True, cells, width, at)
            steps = program.steps if width else program.word_steps
            _take_steps(steps, values, area, cells.rows[width] + at)
