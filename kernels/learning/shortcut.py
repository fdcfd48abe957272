"""A linear model of a network's commonest actions, which answers for it where it is sure.

A row of its weights is half a cache line, and its sum needs no output layer.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import LANES, Array, Floats, Ints
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import lane, load, splat, store, total
from fastparse.kernels.core.sums import add_saturating, clear_leader
from fastparse.kernels.learning.backprop import NEGLIGIBLE
from fastparse.kernels.learning.features import Templates

CLASSES = 32  # of which the last stands for all rarer actions
UNSURE = -1


class Shortcut(NamedTuple):
    templates: Templates  # none, if the network makes every decision
    rows: Annotated[NDArray[np.int8], np.int8, (None, CLASSES)]
    actions: Annotated[NDArray[np.int32], np.int32, (CLASSES + 1,)]  # the last is for no leader
    margin: int  # by which a class must lead all others


@inner
def _plus_row(scores: Any, shortcut: Shortcut, rows: Array, at: int) -> Any:
    row = lane(load(rows, at, 1), 0)
    return add_saturating(scores, load(shortcut.rows, row * CLASSES, CLASSES))


@inner
def sure_actions(shortcut: Shortcut, rows: Array, count: int, actions: Array) -> None:
    """The action of each of the first `count` lanes, from their `rows`, or UNSURE."""
    scores = scratch(np.int8, LANES, CLASSES)
    for first in range(0, count, 4):  # several at once, so that their cache misses overlap
        a = b = c = d = splat(np.int8(0), CLASSES)
        for t in range(len(shortcut.templates)):
            keep_rolled()
            at = t * LANES + first
            a, b = _plus_row(a, shortcut, rows, at), _plus_row(b, shortcut, rows, at + 1)
            c, d = _plus_row(c, shortcut, rows, at + 2), _plus_row(d, shortcut, rows, at + 3)
        store(scores, first * CLASSES, a)
        store(scores, (first + 1) * CLASSES, b)
        store(scores, (first + 2) * CLASSES, c)
        store(scores, (first + 3) * CLASSES, d)
    for item in range(count):
        leader = clear_leader(load(scores, item * CLASSES, CLASSES), shortcut.margin)
        actions[item] = shortcut.actions[np.uint64(leader)]


@kernel
def train_shortcut(
    examples: Array, classes: Ints, rate: float, weights: Floats, squares: Floats
) -> None:
    """One pass of AdaGrad on the likelihood. Each example is the rows of its features."""
    slopes = scratch(np.float32, 0, CLASSES)
    for i in range(len(classes)):
        scores = splat(np.float32(0), CLASSES)
        for row in examples[i]:
            scores += load(weights, row * CLASSES, CLASSES)
        store(slopes, 0, scores)
        top = slopes[0]
        for k in range(CLASSES):
            top = max(top, slopes[k])
        for k in range(CLASSES):
            slopes[k] = np.exp(slopes[k] - top)
        odds = load(slopes, 0, CLASSES)
        store(slopes, 0, odds / total(odds))
        slopes[classes[i]] -= 1
        if -slopes[classes[i]] < NEGLIGIBLE**2:
            continue
        gradient = load(slopes, 0, CLASSES)
        square = total(gradient * gradient)
        for row in examples[i]:
            squares[row] += square
            step = gradient * (rate / np.sqrt(squares[row]))
            store(weights, row * CLASSES, load(weights, row * CLASSES, CLASSES) - step)
