"""Training a network by stochastic gradient descent, with AdaGrad's step size for each row."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import Array, Floats, Keys, Matrix, Shorts
from fastparse.kernels.core.hashing import next_random
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.simd import load, minimum, splat, store, total
from fastparse.kernels.learning.features import Templates
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP, Network, activate, cold_tables, dot

NEGLIGIBLE = 0.003  # gradients below this are not worth a pass over the weights
_LINE = 16  # floats in a cache line
DROPPED = 0  # a row of zeros that no template reaches


class Learner(NamedTuple):
    """A network in floating point. A class's vector is the sum of the vectors of its parts."""

    templates: Templates
    rows: Floats
    outputs: Floats  # a vector for each part
    parts: Matrix  # of each class, ended by -1
    row_squares: Floats  # AdaGrad's sums
    output_squares: Floats
    scores: Floats  # workspace, a cell for each class
    noise: Floats  # dropout factors for the hidden layer, read from a random place
    random: Keys
    dropout: float  # of features
    rate: float
    output_rate: float


@inner
def _step(weights: Floats, start: int, size: Any, gradient: Array, width: int) -> None:
    column = 0
    while column < width:
        keep_rolled()
        old = load(weights, start + column, STRIP)
        store(weights, start + column, old - load(gradient, column, STRIP) * size)
        column += STRIP


@inner
def _mean_square(vector: Array, width: int) -> Any:
    sums = splat(np.float32(0), STRIP)
    for column in range(0, width, STRIP):
        sums += load(vector, column, STRIP) * load(vector, column, STRIP)
    return total(sums) / np.float32(width)


@inner
def prefetch_weights(learner: Learner, rows: Array, lane: int) -> None:
    """Ask for a lane's rows of the large tables."""
    width = learner.rows.shape[1]
    for t in range(cold_tables(learner.templates)):
        prefetch(learner.row_squares, rows[t, lane])
        for column in range(0, width, _LINE):
            prefetch(learner.rows, rows[t, lane] * width + column)


@outlined
def forward(learner: Learner, rows: Array, lane: int, layers: Array) -> None:
    """Fill `layers` with a lane's hidden layer under dropout, its slopes, and a zero gradient."""
    threshold = learner.dropout * (1 << 31)
    for t in range(len(learner.templates)):
        rows[t, lane] *= next_random(learner.random) >= threshold
    weights: tuple[Array, Array] = learner.rows, learner.outputs
    activate(Network(learner.templates, *weights, 1.0, 0, 0), rows, lane, layers)
    start = next_random(learner.random) % (len(learner.noise) - MAX_WIDTH)
    for column in range(0, learner.rows.shape[1], STRIP):
        hidden, noise = load(layers, column, STRIP), load(learner.noise, start + column, STRIP)
        store(layers, column, hidden * noise)
        store(layers, MAX_WIDTH + column, minimum(hidden * 1e30, 1) * noise)
        store(layers, 2 * MAX_WIDTH + column, splat(np.float32(0), STRIP))


@inner
def class_score(learner: Learner, hidden: Array, label: int) -> Any:
    score = np.float32(0)
    for k in range(learner.parts.shape[1]):
        if learner.parts[label, k] < 0:
            break
        score += dot(hidden, learner.outputs, learner.parts[label, k])
    return score


@outlined
def push(learner: Learner, layers: Array, label: int, gradient: float) -> None:
    """Descend the gradient of the loss in one class's score, and pass it on to the hidden layer."""
    if abs(gradient) < NEGLIGIBLE:
        return
    width = learner.rows.shape[1]
    square = _mean_square(layers[0], width) * gradient * gradient
    for k in range(learner.parts.shape[1]):
        part = learner.parts[label, k]
        if part < 0:
            break
        _step(layers, 2 * MAX_WIDTH, -gradient, learner.outputs[part], width)
        learner.output_squares[part] += square
        size = learner.output_rate / np.sqrt(learner.output_squares[part])
        _step(learner.outputs, part * width, size * gradient, layers[0], width)


@outlined
def backward(learner: Learner, rows: Array, lane: int, layers: Array) -> None:
    """Pass what `push` has gathered on to the rows of the lane's features."""
    width = learner.rows.shape[1]
    gradient = layers[2]
    for column in range(0, width, STRIP):
        store(gradient, column, load(gradient, column, STRIP) * load(layers[1], column, STRIP))
    square = _mean_square(gradient, width)
    if square == 0:
        return
    for t in range(len(learner.templates)):
        row = rows[t, lane]
        if row != DROPPED:
            learner.row_squares[row] += square
            size = np.float32(learner.rate) / np.sqrt(learner.row_squares[row])
            _step(learner.rows, row * width, size, gradient, width)


@outlined
def learn_class(learner: Learner, layers: Array, members: Shorts, start: int, gold: int) -> Any:
    """Raise the likelihood of `gold`, if it is in the candidate set; return the best class."""
    count, scores = np.int64(members[start]), learner.scores
    best, reachable = 0, False
    for k in range(count):
        scores[k] = class_score(learner, layers, members[start + 1 + k])
        best = k if scores[k] > scores[best] else best
        reachable |= members[start + 1 + k] == gold
    if reachable:
        top, mass = scores[best], 0.0
        for k in range(count):
            scores[k] = np.exp(scores[k] - top)
            mass += scores[k]
        for k in range(count):
            label = members[start + 1 + k]
            push(learner, layers, label, scores[k] / mass - (label == gold))
    return members[start + 1 + best]


@inner
def learn_decision(
    learner: Learner, rows: Array, lane: int, members: Shorts, start: int, gold: int
) -> None:
    layers = scratch(np.float32, 3, MAX_WIDTH)
    forward(learner, rows, lane, layers)
    learn_class(learner, layers, members, start, gold)
    backward(learner, rows, lane, layers)
