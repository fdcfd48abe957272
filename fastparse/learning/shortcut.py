"""Fitting a `Shortcut` to the actions that a network took."""

from collections.abc import Sequence

import numpy as np

from fastparse.core.modelfile import aligned_buffer, require
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.learning.features import MAX_TERMS, TERMS
from fastparse.kernels.learning.shortcut import CLASSES, UNSURE, Shortcut, train_shortcut
from fastparse.learning.templates import FIRST_ROW, Feature, template_table, verify_templates

NO_SHORTCUT = Shortcut(
    np.zeros((0, TERMS + 3 * MAX_TERMS), np.uint32),
    np.zeros((0, CLASSES), np.int8),
    np.full(CLASSES + 1, UNSURE, np.int32),
    1,
)
_HELD_OUT, _PASSES, _RATE, _DAMPING = 0.15, 3, 0.5, 1.0
_UNIT = 0.16  # nats
_LEAST_LEAD = 24  # units, for odds of about 50 to 1
_FEWEST_EXAMPLES = 20_000  # fewer cannot show that errors are rare


def _rounded(weights: Array) -> Array:
    rows = aligned_buffer(weights.size).view(np.int8).reshape(weights.shape)
    rows[:] = np.rint(weights / _UNIT).clip(-127, 127)
    return rows


def _margin(rows: Array, examples: Array, classes: Ints, tolerance: float) -> int:
    """The least lead from which the leader is seldom wrong."""
    scores = np.zeros((len(classes), CLASSES), np.int16)
    for column in examples.T:
        scores = (scores + rows[column]).clip(-128, 127)
    leaders, ordered = scores.argmax(1), np.sort(scores, axis=1)
    wrong = (leaders < CLASSES - 1) & (leaders != classes)
    leads = np.sort(ordered[wrong, -1] - ordered[wrong, -2])[::-1]
    allowed = int(tolerance * len(classes))
    lead = int(leads[allowed]) + 1 if len(leads) > allowed else 0
    return min(max(lead, _LEAST_LEAD), 255)


def fit_shortcut(
    features: Sequence[Feature],
    examples: Array,
    actions: Ints,
    tolerance: float,
    random: np.random.Generator,
) -> Shortcut:
    """Each example is the rows of its features. The last ones are held out to set the margin.

    `tolerance` is the share of them in which the shortcut may give another action.
    """
    if len(actions) < _FEWEST_EXAMPLES:
        return NO_SHORTCUT
    values, inverse, counts = np.unique(actions, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    classes = np.minimum(np.argsort(order), CLASSES - 1).astype(np.int32)[inverse]
    table, common = NO_SHORTCUT.actions.copy(), values[order[: CLASSES - 1]]
    table[: len(common)] = common
    size, learnt = FIRST_ROW + sum(f.rows for f in features), int(len(actions) * (1 - _HELD_OUT))
    weights, squares = np.zeros((size, CLASSES), np.float32), np.full(size, _DAMPING, np.float32)
    for _ in range(_PASSES):
        chosen = random.permutation(learnt)
        train_shortcut(examples[chosen], classes[chosen], _RATE, weights, squares)
    rows = _rounded(weights)
    margin = _margin(rows, examples[learnt:], classes[learnt:], tolerance)
    return Shortcut(template_table(features), rows, table, margin)


def verify_shortcut(shortcut: Shortcut, slots: int) -> None:
    require(0 < shortcut.margin < 256, "a shortcut")
    if len(shortcut.templates):
        verify_templates(shortcut.templates, slots, len(shortcut.rows))
