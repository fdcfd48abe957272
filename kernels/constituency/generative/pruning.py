"""The coarse pass of the lexicalised parsers, which lists what is likely enough to build."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.constituency.factored import (
    ChartCells,
    Program,
    cell,
    inside,
    outside,
    set_factors,
)
from fastparse.kernels.constituency.generative.survivors import (
    ABOVE_UNARIES,
    CELLS,
    STATES,
    Survivors,
    add_join,
    add_state,
    has_overflowed,
    mark_cell,
)
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.learning.tables import FloatMatrix

Cube = Annotated[NDArray[np.int32], np.int32, (None, None, None)]


class Coarse(NamedTuple):
    """An unlexicalised Markov grammar over the same symbols. -1 marks what training never had."""

    program: Program
    phrases: Matrix  # the tables of each symbol
    projections: Cube  # [head child, parent, side] -> the table of the state without modifiers
    attachments: Cube  # [side, parent, modifier] -> a row of `operands`
    operands: Matrix  # the tables of a product and of its left and right operands
    priors: FloatMatrix  # [symbol, tag]: the probability of its head's tag


@outlined
def _fill(
    program: Program, cells: ChartCells, slopes: Array, leaves: Array, goal: int, size: int
) -> bool:
    inside(False, program, cells, leaves, size)
    return outside(program, cells, slopes, goal, size)


@inner
def _list_cell(
    coarse: Coarse,
    insides: Ints,
    cells: ChartCells,
    slopes: Array,
    least: float,
    span: tuple[int, int],
    out: Survivors,
) -> None:
    width, start = span
    for table in range(len(insides)):
        if insides[table] >= 0:
            slope = np.float64(slopes[cell(cells, table, width, start)])
            posterior = slope * cells.values[cell(cells, insides[table], width, start)]
            if posterior > least:
                add_state(out, table, slope, posterior)
    for row in range(len(coarse.operands) if width else 0):
        state, left, right = coarse.operands[row]
        place = cell(cells, state, width, start)
        for split in range(width if slopes[place] * cells.values[place] > least else 0):
            share = slopes[place] * cells.factors[split]
            share *= cells.values[cell(cells, left, split, start)]
            share *= cells.values[cell(cells, right, width - 1 - split, start + split + 1)]
            if share > least:
                add_join(out, split, row, share)


@kernel
def prune_sentences(
    coarse: Coarse,
    insides: Ints,
    least: float,
    starts: Array,
    lengths: Array,
    leaves: Array,
    cells: ChartCells,
    slopes: Array,
    out: Survivors,
) -> int:
    """Returns how many of the sentences there was room for.

    `leaves[word, tag]` are the grammar's probabilities; 0 forbids a tag. A state's posterior is
    its outside score times the inside score of `insides[table]`. Tables with -1 are not listed.
    """
    goal, spare = coarse.phrases[-1, ABOVE_UNARIES], coarse.program.tables - 1
    out.used[:], out.sentences[0] = 0, 0
    for index, size in enumerate(lengths):
        parsed = _fill(coarse.program, cells, slopes, leaves[starts[index] :], goal, size)
        for width in range(size if parsed else 0):
            set_factors(cells, width)
            for start in range(size - width):
                if not width or slopes[cell(cells, spare, width, start)] > least:
                    mark_cell(out, start, width)
                    before = out.used[STATES]
                    _list_cell(coarse, insides, cells, slopes, least, (width, start), out)
                    out.used[CELLS] += out.used[STATES] > before
        if has_overflowed(out):
            return index
        mark_cell(out, 0, 0)
        out.sentences[index + 1] = out.used[CELLS]
    return len(lengths)
