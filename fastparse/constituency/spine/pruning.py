"""Pruning by the marginals of three first-order CRFs, one for each component of a label."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.arcs import ARCS, Graph, Pruner, Scorer, TreeSearch, verify_scorer
from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, within
from fastparse.core.strings import offsets_of
from fastparse.kernels.arcs.parts import index_children
from fastparse.kernels.constituency.spine import components
from fastparse.kernels.constituency.spine import pruning as kernels
from fastparse.kernels.constituency.spine.components import CLASSES, COMPONENTS, WIDTH
from fastparse.kernels.constituency.spine.grammar import MODIFIER, SIDE, SpineGrammar
from fastparse.kernels.constituency.spine.pruning import (
    MOST_ARCS,
    MOST_SPINES,
    Inventory,
    Lattice,
    Offers,
)
from fastparse.kernels.core.arrays import Array, Floats, Matrix
from fastparse.kernels.core.generic import specialise
from fastparse.kernels.learning.states import Words

ALIKE = 256  # any word is a candidate head: the last comma of a list is far from its first noun
MOST_HEADS = 32  # that the first pass leaves a word
_HEAD_SHARE = 0.9  # the first pass's margin, to that of labelled arcs
_ARCS_A_NAT = 4  # that a word keeps; a spine for each nat
_FAINTEST = 1e-15  # marginal of an unlabelled arc, so that logs stay finite
_choose_labels, _choose_spines = direct(kernels.choose_labels), direct(kernels.choose_spines)


class LabelPruner(NamedTuple):
    heads: Pruner  # a cheap first pass, over unlabelled arcs
    scorer: Scorer  # for its templates and its unit
    weights: Annotated[NDArray[np.int8], np.int8, (None, WIDTH)]
    inventory: Inventory


def offers_of(grammar: SpineGrammar, inventory: Inventory) -> Offers:
    sizes = 3, *[CLASSES] * COMPONENTS
    cells = np.ravel_multi_index((grammar.labels[:, SIDE], *inventory.classes.T), sizes)
    shares = np.full(math.prod(sizes), -np.inf, np.float32)
    np.maximum.at(shares, cells, inventory.shares)
    return Offers(
        np.argsort(cells, kind="stable").astype(np.int32),
        offsets_of(np.bincount(cells, minlength=len(shares))),
        shares,
        np.argsort(-inventory.spines, axis=1, kind="stable").astype(np.int32),
    )


def component_marginals(graph: Graph, scores: Floats) -> tuple[Array, Floats, Floats]:
    """Each CRF's log partitions over labelled projective trees, and `marginals[component, arc]`.

    It takes from `scores[arc, component * CLASSES + class]` the best of each component. The
    exponential of what is left, over the `sums[component, arc]` that come last, is a class's share.
    """
    peaks, sums = np.empty((2, COMPONENTS, len(scores)), np.float32)
    components.sum_classes(scores, peaks, sums)
    log_z, marginals = TreeSearch(graph, True).expect_each(peaks + np.log(sums))
    return log_z, np.maximum(marginals, np.float32(_FAINTEST)), sums


def node_tags(graph: Graph, words: Words) -> Matrix:
    """Each node's tag and runner-up, with the tag again where it has no runner-up."""
    tags, runners_up = words.tags[graph.sources], words.runners_up[graph.sources]
    both = np.zeros((len(graph.free), 2), np.int32)
    both[graph.words, 0], both[graph.words, 1] = tags, np.where(runners_up < 0, tags, runners_up)
    return both


def _likely_arcs(
    pruner: LabelPruner, offers: Offers, graph: Graph, margin: float
) -> tuple[Matrix, Floats]:
    """By modifier."""
    graph.connect(pruner.heads._replace(margin=_HEAD_SHARE * margin), ARCS, alike=ALIKE)
    classes = np.empty((len(graph.arcs), WIDTH), np.float32)
    features = graph.features(pruner.scorer)
    specialise(components.sum_rows, np.int8)(features, pruner.weights, pruner.scorer.unit, classes)
    _, marginals, sums = component_marginals(graph, classes)
    # The plain product would cube the marginal of the unlabelled arc, and lose too many heads.
    peaks = np.log(marginals).sum(0) / np.float32(COMPONENTS) - np.log(sums.prod(0))
    most = max(round(min(_ARCS_A_NAT * margin, MOST_ARCS)), 1)
    room = most * len(graph.words)
    rows, scores = np.empty((room, 3), np.int32), np.empty(room, np.float32)
    count = _choose_labels(
        pruner.inventory,
        offers,
        graph.nodes,
        graph.parts,
        peaks,
        classes,
        margin,
        most,
        rows,
        scores,
    )
    return rows[:count], scores[:count]


def prune(
    grammar: SpineGrammar,
    pruner: LabelPruner,
    offers: Offers,
    graph: Graph,
    tags: Matrix,
    margin: float,
) -> Lattice:
    """Keep the labelled arcs within `margin` nats of their word's best, and spines to suit them."""
    (arcs, scores), nodes = _likely_arcs(pruner, offers, graph, margin := float(margin)), len(tags)
    order, arcs_of = np.empty(len(arcs), np.int32), np.zeros(nodes + 2, np.int32)
    index_children(arcs, order, arcs_of)
    most = max(round(min(margin, MOST_SPINES)), 1)
    lattice = Lattice(
        arcs.take(order, 0),
        scores.take(order),
        arcs_of[:-1],
        np.empty(most * nodes, np.int32),
        np.empty(most * nodes, np.float32),
        np.empty(nodes + 1, np.int32),
    )
    phrases = max(grammar.labels[:, MODIFIER].max(), grammar.phrases.max()) + 1
    tops = np.full((nodes, phrases), -np.inf, np.float32)
    count = _choose_spines(
        grammar, pruner.inventory, offers, graph.nodes, tags, tops, margin, most, lattice
    )
    spines, scores = lattice.spines[:count].copy(), lattice.sense_scores[:count].copy()
    return lattice._replace(spines=spines, sense_scores=scores)


def verify_label_pruner(pruner: LabelPruner, grammar: SpineGrammar, tags: int) -> None:
    classes, shares, spines, bare = pruner.inventory
    verify_scorer(pruner.scorer, {ARCS})
    require(len(pruner.weights) == len(pruner.scorer.weights), "the pruner")
    require(len(classes) == len(shares) == len(grammar.labels), "the pruner")
    require(within(classes, CLASSES), "the pruner")
    require(spines.shape == (tags, len(grammar.starts) - 1), "the spines")
    require(len(bare) == len(grammar.phrases), "the spines")
    require((spines <= 0).all() and np.isfinite(np.append(shares, bare)).all(), "the spines")
