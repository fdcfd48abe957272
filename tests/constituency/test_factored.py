"""The coarse pass's sums against the plain recursion, and its slopes against finite differences."""

from functools import cache

import numba
import numpy as np
from pytest import approx

from fastparse.constituency import charts
from fastparse.kernels.constituency import factored

TAGS, TABLES, GOAL = 2, 6, 4
PRODUCTS = [(2, 4, 5, 0.3), (2, 0, 4, 0.02), (3, 5, 1, 0.05), (3, 0, 1, 0.4), (3, 4, 4, 0.1)]
STEPS = [(4, 2, 0.5), (4, 3, 0.2), (4, 0, 0.01), (5, 4, 0.3), (5, 1, 0.02)]


def plain(leaves):
    @cache
    def cell(first, end):
        values = np.zeros(TABLES)
        values[:TAGS] = leaves[first] * (end == first + 1)
        for split in range(first + 1, end):
            for target, left, right, weight in PRODUCTS:
                values[target] += weight * cell(first, split)[left] * cell(split, end)[right]
        for target, source, weight in STEPS:
            values[target] += weight * values[source]
        return values

    return np.log(cell(0, len(leaves))[GOAL])


@numba.njit
def passes(program, cells, slopes, leaves):
    factored.inside(False, program, cells, leaves, len(leaves))
    return factored.outside(program, cells, slopes, GOAL, len(leaves))


def test_sums_and_slopes():
    program, random = charts.program_of(TABLES, TAGS, PRODUCTS, STEPS), np.random.default_rng(0)
    for size in (1, 3, 17, 40):  # the last total is below the range of float32
        leaves = random.uniform(0.01, 0.2, (size, TAGS))
        cells, slopes = charts.new_cells(program, size), charts.chart_memory(program, size)
        assert passes(program, cells, slopes, leaves.astype(np.float32))
        area = cells.rows[-1]
        total = np.log(cells.values[GOAL * area + cells.rows[size - 1]]) + cells.scales[size - 1]
        assert total == approx(plain(leaves), abs=1e-3)
        for word, tag in ((0, 0), (size // 2, 1), (size - 1, 0)):
            moved = leaves.copy()
            moved[word, tag] += 1e-7
            slope = (plain(moved) - plain(leaves)) / 1e-7
            assert slopes[tag * area + word] == approx(slope, rel=2e-3, abs=1e-5)
