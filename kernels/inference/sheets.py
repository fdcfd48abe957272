"""The memory of plain.py. Rows are laid out as in chart.py, between vectors of zeros."""

from typing import NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.simd import Vector, load, maximum, store
from fastparse.kernels.inference.lanes import LANES, repeat, where_greater
from fastparse.kernels.inference.recursions import (
    GAP,
    LEFT,
    LEFT_MAX,
    LEFT_MIN,
    RIGHT,
    RIGHT_MAX,
    RIGHT_MIN,
)
from fastparse.kernels.inference.semirings import exp

# Rows of `Sheet.notes`. All have a cell for each lane of a vector.
SHIFT = 0  # what is taken from each score
ONLY_WIDTH = 1  # that the goal at start 0 may have, or 0 for any
PEAK = 2  # the greatest sum
RISK = 3  # the most that the floor has added to a marginal
NOTES = 4


class Sheet(NamedTuple):
    """A chart of `lanes` sentences, of which the last may be blank."""

    values: Array
    slopes: Array  # of the log partition, by each item before it is weighted
    band: Array  # scores, and later marginals: a row for each distance from a word to its partner
    notes: Array
    sentences: Array
    sizes: Array  # in positions
    size: int
    lanes: int
    lane_bits: int  # `lanes` is 2 to this power
    stride: int  # with room for a vector at each end of a row
    lowest: float
    floor: float
    most_risk: float  # of a sentence whose marginals are trusted


@inner
def item_row(sheet: Sheet, table: int, width: int) -> int:
    return (table * (sheet.size + 2) + width) * sheet.stride + LANES


@inner
def whole_vectors(sheet: Sheet, width: int) -> int:
    """The columns of a row, rounded up."""
    return (max(sheet.size - width, 0) * sheet.lanes + LANES - 1) & -LANES


@inner
def band_row(sheet: Sheet, distance: int) -> int:
    return (sheet.size + LANES + distance) * sheet.stride


@inner
def scores_row(sheet: Sheet, slot: int, width: int) -> int:
    """Slot 0 is scored from an item's start, and slot 1 from its end."""
    return band_row(sheet, -width) + width * sheet.lanes if slot else band_row(sheet, width)


@inner
def note(sheet: Sheet, row: int) -> Vector:
    return load(sheet.notes, row * LANES, LANES)


@inner
def weight(sheet: Sheet, scores: Vector) -> Vector:
    """0 for a mask, and inf for NaN or too high a score, which then spoils the total."""
    weights = where_greater(scores, -np.inf, exp(maximum(scores, sheet.lowest)), 0.0)
    return where_greater(-sheet.lowest, scores, weights, np.inf)


@inner
def floored(sheet: Sheet, weights: Vector, marginals: Vector) -> Vector:
    """The marginals of the weights that were rounded up."""
    return where_greater(weights, 2 * sheet.floor, 0.0, marginals)


@inner
def edges(sheet: Sheet, rule: Array, width: int) -> tuple[int, int, int, int]:
    """The first split, the number of splits, and the children's rows for the first."""
    shared = width - rule[GAP]
    first = max(rule[LEFT_MIN], shared - rule[RIGHT_MAX])
    count = min(rule[LEFT_MAX], shared - rule[RIGHT_MIN]) + 1 - first
    right = item_row(sheet, rule[RIGHT], shared - first) + (first + rule[GAP]) * sheet.lanes
    return first, count, item_row(sheet, rule[LEFT], first), right


@inner
def start_rows(sheet: Sheet, tables: int, width: int) -> None:
    values, slopes, zero = sheet.values, sheet.slopes, repeat(sheet.values, 0.0)
    columns, start = whole_vectors(sheet, width), repeat(values, sheet.floor if width else 1.0)
    for table in range(tables):
        row = item_row(sheet, table, width)
        store(values, row - LANES, zero)
        store(slopes, row - LANES, zero)
        for at in range(row, row + columns, LANES):
            keep_rolled()
            store(values, at, start)
            store(slopes, at, zero)
        store(values, row + columns, zero)
        store(slopes, row + columns, zero)


@inner
def set_note(sheet: Sheet, row: int, lane: int, value: float) -> None:
    for at in range(lane, LANES, sheet.lanes):
        keep_rolled()
        sheet.notes[row, at] = value
