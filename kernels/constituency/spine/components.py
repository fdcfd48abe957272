"""The scores of the three components of labels, and their training."""

from typing import Any

import numpy as np

from fastparse.kernels.core.arrays import Array, Floats
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, prefetch
from fastparse.kernels.core.simd import convert, load, maximum, store, total, widen
from fastparse.kernels.inference.lanes import greatest
from fastparse.kernels.inference.semirings import exp
from fastparse.kernels.learning.linear import Features, entries

COMPONENTS = 3  # of a label: its parent, its head child with its type, and its modifier
CLASSES = 16  # of a component; its rarest values share the last
WIDTH = COMPONENTS * CLASSES
_LOOK_AHEAD = 48  # features
_FAINTEST = -50.0  # score of a class, less that of the best


@inner
def _classes(table: Array, feature: int, component: int) -> Any:
    return widen(load(table, feature * WIDTH + component * CLASSES, CLASSES))


def sum_rows(features: Features, table: Array, unit: float, sums: Floats) -> None:
    """`specialise` compiles it for the floats of training, and for quantised weights."""
    ids, last = features.ids, np.uint64(len(features.ids) - 1)
    for part in range(len(sums)):
        parents = children = modifiers = _classes(table, 0, 0) * 0
        for k in entries(features.starts, part):
            keep_rolled()
            coming = ids[min(k + np.uint64(_LOOK_AHEAD), last)] * WIDTH
            prefetch(table, coming)
            prefetch(table, coming + WIDTH - 1)  # half of the rows straddle two cache lines
            parents += _classes(table, ids[k], 0)
            children += _classes(table, ids[k], 1)
            modifiers += _classes(table, ids[k], 2)
        for component, own in enumerate((parents, children, modifiers)):
            store(sums, part * WIDTH + component * CLASSES, convert(own, np.float32) * unit)


@kernel
def sum_classes(scores: Floats, peaks: Floats, sums: Floats) -> None:
    """Take from `scores[arc, component * CLASSES + class]` the `peaks[component, arc]`.

    `sums[component, arc]` gets the sum of the exponentials of what is left.
    """
    for arc in range(len(scores)):
        for component in range(COMPONENTS):
            at = arc * WIDTH + component * CLASSES
            peak = greatest(load(scores, at, CLASSES))
            own = maximum(load(scores, at, CLASSES) - peak, _FAINTEST)
            store(scores, at, own)
            peaks[component, arc], sums[component, arc] = peak, total(exp(own))


@kernel
def climb_rows(
    features: Features, slopes: Floats, least: float, rate: float, state: Floats, squares: Floats
) -> None:
    """AdaGrad with one rate for each row. It skips parts whose squared slope is below `least`."""
    for part in range(len(slopes)):
        square = np.float32(0)
        for component in range(COMPONENTS):
            some = load(slopes, part * WIDTH + component * CLASSES, CLASSES)
            square += total(some * some)
        if square < least:
            continue
        slope = load(slopes, part * WIDTH, WIDTH)
        for feature in features.ids[features.starts[part] : features.starts[part + 1]]:
            squares[feature] += square
            step = np.float32(rate) / np.sqrt(squares[feature])
            store(state, feature * WIDTH, load(state, feature * WIDTH, WIDTH) + slope * step)
