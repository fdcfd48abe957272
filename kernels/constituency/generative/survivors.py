"""What the coarse pass leaves of some sentences, for the lexicalised chart to read."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.kernels.core.jit import inner

CELL_START, CELL_WIDTH, FIRST_STATE, FIRST_JOIN = range(4)  # of a cell
BUILT, TURNED, ABOVE_UNARIES = range(3)  # the columns of `Coarse.phrases`
OUTSIDE, POSTERIOR = range(2)  # of a state
CELLS, STATES, JOINS = range(3)
_LOG_STEP, _ONE = math.log(2) / (1 << 52), 1023 << 52
_MOST_ERROR = 0.06


class Survivors(NamedTuple):
    """A state is a table of the coarse grammar in a cell. Scores are rough logs."""

    sentences: Ints  # the offsets of each one's cells
    cells: Matrix  # from wide to narrow, and then a row that ends the last one's ranges
    tables: Ints  # of each state
    scores: Array  # of each state; outside scores compare only within a cell
    joins: Matrix  # the width of the left part, and a value of `Coarse.attachments`
    shares: Array  # the posterior of each join
    used: Array  # how many cells, states and joins


@inner
def rough_log(value: float) -> Any:
    """A little above the log. A float's bits are close enough to that for pruning."""
    return (np.float64(value).view(np.int64) - _ONE) * _LOG_STEP + _MOST_ERROR


@inner
def mark_cell(out: Survivors, start: int, width: int) -> None:
    """Begin a cell, and so end the one before. It counts once `out.used[CELLS]` is raised."""
    row = out.cells[out.used[CELLS]]
    row[CELL_START], row[CELL_WIDTH] = start, width
    row[FIRST_STATE], row[FIRST_JOIN] = out.used[STATES], out.used[JOINS]


@inner
def has_overflowed(out: Survivors) -> Any:
    return out.used[STATES] == len(out.tables) or out.used[JOINS] == len(out.shares)


@inner
def add_state(out: Survivors, table: int, outside: float, posterior: float) -> None:
    state = out.used[STATES]
    if state < len(out.tables):
        out.tables[state], out.used[STATES] = table, state + 1
        out.scores[state, OUTSIDE] = rough_log(outside)
        out.scores[state, POSTERIOR] = rough_log(posterior)


@inner
def add_join(out: Survivors, split: int, row: int, posterior: float) -> None:
    join = out.used[JOINS]
    if join < len(out.shares):
        out.joins[join, 0], out.joins[join, 1] = split, row
        out.shares[join], out.used[JOINS] = rough_log(posterior), join + 1
