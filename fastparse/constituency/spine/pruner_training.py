"""Training the pruner: what the treebank offers, and the three first-order CRFs."""

from collections.abc import Iterator

import numpy as np

from fastparse.arcs import ARCS, Graph, Scorer, features, train_pruner
from fastparse.constituency.spine.pruning import (
    ALIKE,
    MOST_HEADS,
    LabelPruner,
    component_marginals,
    offers_of,
    prune,
)
from fastparse.constituency.spine.training import DerivationSet
from fastparse.core.modelfile import aligned_buffer
from fastparse.kernels.constituency.spine import components as kernels
from fastparse.kernels.constituency.spine.grammar import (
    CHILD,
    HEAD_WORD,
    LABEL,
    MODIFIER,
    PARENT,
    POSITION,
    SIDE,
    SISTER,
    SPINE,
    TYPE,
    SpineGrammar,
)
from fastparse.kernels.constituency.spine.pruning import Inventory, Lattice
from fastparse.kernels.core.arrays import Array, Floats, Ints, Matrix
from fastparse.kernels.core.generic import specialise
from fastparse.learning.arrays import row_numbers
from fastparse.learning.epochs import steps
from fastparse.learning.trainer import default_passes

PASSES, BUDGET = 8, 1e6  # words
RATE, DAMPING = 0.2, 1.0
HEAD_MARGIN = 7.0
_NEGLIGIBLE = 1e-4  # a smaller squared gradient in an arc's scores is not worth an update
_PRIOR = 0.01  # occurrences without modifiers, of each position


def _classes(values: Array, counts: Array) -> Array:
    """Number the values by frequency."""
    ranks = np.argsort(np.argsort(-np.bincount(values, counts), kind="stable"))
    return np.minimum(ranks, kernels.CLASSES - 1)[values]


def take_inventory(grammar: SpineGrammar, derivations: Matrix, tags: Ints, size: int) -> Inventory:
    """`tags` are those of the words of `derivations`, out of `size`."""
    column = grammar.labels.T
    kind, side = column[TYPE], column[SIDE]
    labels, heads, spines = derivations[:, [LABEL, HEAD_WORD, SPINE]].T
    counts, copies = np.bincount(labels), kind != SISTER
    components = column[PARENT], row_numbers(column[CHILD] * ~copies, kind), column[MODIFIER]
    classes = np.column_stack([_classes(values, counts) for values in components]).astype(np.int32)
    cells = row_numbers(classes, side)

    offered = np.zeros((size, len(grammar.starts) - 1))
    np.add.at(offered, (tags, spines), 1)

    totals = np.repeat(offered.sum(0), np.diff(grammar.starts))
    modified = np.unique(derivations[heads >= 0][:, [HEAD_WORD, POSITION]], axis=0)[:, 1]
    bare = (totals - np.bincount(modified, minlength=len(totals)) + _PRIOR) / (totals + _PRIOR)
    with np.errstate(divide="ignore"):
        priors = np.log(offered / np.maximum(offered.sum(1, keepdims=True), 1))
    return Inventory(
        classes,
        np.log(counts / np.bincount(cells, counts)[cells]).astype(np.float32),
        priors.astype(np.float32),
        np.log(bare).astype(np.float32),
    )


def likelihood_slopes(graph: Graph, scores: Floats, heads: Ints, classes: Array) -> Floats:
    """The gradient in `scores` of the CRFs' log likelihoods of the gold heads and `classes`."""
    _, marginals, sums = component_marginals(graph, odds := scores.copy())
    slopes: Floats = np.exp(odds) * (-marginals / sums).T.repeat(kernels.CLASSES, 1)
    right = np.flatnonzero(graph.agree(heads))
    slopes[right[:, None], classes + kernels.CLASSES * np.arange(kernels.COMPONENTS)] += 1
    return slopes


def train_label_pruner(gold_set: DerivationSet, inventory: Inventory, blank: Scorer) -> LabelPruner:
    rows = len(blank.weights)
    heads = features.blank_scorers(gold_set.data, gold_set.attributes, ARCS)[0]
    first = train_pruner(gold_set, heads, MOST_HEADS, ALIKE)._replace(margin=HEAD_MARGIN)
    state = aligned_buffer(4 * kernels.WIDTH * rows).view(np.float32).reshape(rows, kernels.WIDTH)
    state[:], squares = 0, np.full(rows, DAMPING, np.float32)
    passes = default_passes(gold_set.treebank, PASSES, BUDGET, least=1)
    for _, batch in steps("label pruner", gold_set.batches(passes)):
        graph, _, gold = gold_set.sample(batch)
        graph.connect(first, ARCS, kept := gold[:, HEAD_WORD].copy(), alike=ALIKE)
        own, scores = graph.features(blank), np.empty((len(graph.arcs), kernels.WIDTH), np.float32)
        specialise(kernels.sum_rows, np.float32)(own, state, 1.0, scores)
        classes = inventory.classes[gold[graph.words, LABEL]]
        slopes = likelihood_slopes(graph, scores, kept, classes)
        kernels.climb_rows(own, slopes, _NEGLIGIBLE, RATE, state, squares)
    scorer = features.quantised(blank, state.ravel())
    weights = scorer.weights.reshape(rows, kernels.WIDTH)
    return LabelPruner(first, scorer._replace(weights=blank.weights), weights, inventory)


def prune_held_out(
    gold_set: DerivationSet,
    grammar: SpineGrammar,
    inventory: Inventory,
    blank: Scorer,
    margin: float,
) -> Iterator[tuple[Array, Lattice]]:
    """Batches of all sentences, each with the lattice of a pruner that has not seen it.

    A pruner is too sure of its own training data, and would hide the errors that parsing will meet.
    """
    offers = offers_of(grammar, inventory)
    for half, others in gold_set.halves():
        pruner = train_label_pruner(others, inventory, blank)
        for _, batch in steps("pruning", half.batches(1)):
            graph, tags, _ = half.sample(batch)
            yield batch, prune(grammar, pruner, offers, graph, tags, margin)
