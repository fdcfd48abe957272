"""A weighted grammar of binary rules, and of linear steps that stay within a cell."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastparse.kernels.core.arrays import Array

_MAX_STAGES = 8


class Rules(NamedTuple):
    """Its symbols are tables, of which the first are tags. Steps form no cycles."""

    tables: int
    tags: int
    goal: int
    binary: Array  # parent, left, right
    binary_weights: Array
    steps: Array  # target, source
    step_weights: Array

    def stages(self) -> Array:
        """The longest run of steps that leads to each table, up to a bound."""
        stages = np.zeros(self.tables, np.int32)
        for _ in range(_MAX_STAGES):
            np.maximum.at(stages, self.steps[:, 0], stages[self.steps[:, 1]] + 1)
        return stages.clip(max=_MAX_STAGES)


class Runs:
    """Sums over all runs of steps, the empty run included, of values with a row for each table."""

    def __init__(self, rules: Rules) -> None:
        stages, shape, self._stages = rules.stages()[rules.steps[:, 1]], (rules.tables,) * 2, []
        for stage in np.unique(stages):
            own = stages == stage
            step = csr_array((rules.step_weights[own], tuple(rules.steps[own].T)), shape)
            self._stages.append((step, step.T.tocsr()))

    def up(self, values: Array) -> Array:
        for step, _ in self._stages:
            values = values + step @ values
        return values

    def down(self, values: Array) -> Array:
        for _, step in reversed(self._stages):
            values = values + step @ values
        return values
