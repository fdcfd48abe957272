"""Choosing the adjunctions and the spines that are worth searching."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.arcs.nodes import Nodes
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, Parts
from fastparse.kernels.constituency.spine.components import CLASSES, COMPONENTS
from fastparse.kernels.constituency.spine.grammar import (
    MODIFIER,
    ON_LEFT,
    ON_RIGHT,
    TO_ROOT,
    SpineGrammar,
    adjoins,
    top_of,
)
from fastparse.kernels.core.arrays import Floats, Ints, Matrix, signed
from fastparse.kernels.core.bits import lanes_above, trailing_zeros
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load
from fastparse.kernels.learning.linear import entries
from fastparse.kernels.learning.tables import FloatMatrix, FloatVector

ARC_LABEL = 2  # the column of a labelled arc after DEPENDENT and HEAD
MOST_ARCS, MOST_SPINES = 64, 16  # that a word keeps


class Inventory(NamedTuple):
    """What the treebank has shown of labels and spines."""

    classes: Annotated[NDArray[np.int32], np.int32, (None, COMPONENTS)]  # of each label
    shares: FloatVector  # of each label among those with its classes
    spines: FloatMatrix  # [tag, spine]: log P, or -inf
    bare: FloatVector  # of the phrases at each position that have no modifiers


class Offers(NamedTuple):
    """The inventory in the order of search. A cell is a side and a class of each component."""

    labels: Ints  # by cell
    labels_of: Ints
    shares: Floats  # the greatest in each cell, or -inf
    spines: Matrix  # for each tag, from the likeliest down


class Lattice(NamedTuple):
    """What pruning leaves. A sense is a word with one of its spines, and a root has one sense."""

    arcs: Matrix  # by head, and then by dependent
    arc_scores: Floats  # the pruner's, less the best of the dependent
    arcs_of: Ints  # offsets by node
    spines: Ints  # of each sense
    sense_scores: Floats
    senses_of: Ints


class Shortlist(NamedTuple):
    """The best items of one word, best first, and as many as the arrays hold."""

    items: Any
    scores: Floats
    margin: float  # by which an item may trail the best


@inner
def _enter(best: Shortlist, count: int, item: int, score: Any) -> tuple[int, Any]:
    """Insert an item that beats the last. Returns their number, and what the next must beat."""
    items, scores, margin = best
    count = min(count + 1, len(items))
    at = count - 1
    while at and scores[np.uint64(at - 1)] < score:
        here, above = np.uint64(at), np.uint64(at - 1)
        items[here], scores[here], at = items[above], scores[above], at - 1
    items[np.uint64(at)], scores[np.uint64(at)] = item, score
    last = scores[np.uint64(count - 1)] if count == len(items) else np.float32(-np.inf)
    return count, max(scores[0] - np.float32(margin), last)


@inner
def _survivors(best: Shortlist, count: int) -> int:
    while count and best.scores[np.uint64(count - 1)] <= best.scores[0] - np.float32(best.margin):
        count -= 1
    return count


@inner
def _enter_labels(
    inventory: Inventory, offers: Offers, arc: Any, best: Shortlist, count: int, floor: Any
) -> tuple[int, Any]:
    """Enter the labels of one arc, given as its head, its side, its peak and its classes."""
    head, side, peak, classes = arc
    parents = lanes_above(load(classes, 0, CLASSES) + peak, floor)
    while parents:
        parent, parents = trailing_zeros(parents), parents & (parents - 1)
        one = peak + classes[np.uint64(parent)]
        children = lanes_above(load(classes, CLASSES, CLASSES) + one, floor)
        while children:
            child, children = trailing_zeros(children), children & (children - 1)
            cells = ((side * CLASSES + parent) * CLASSES + child) * CLASSES
            two = one + classes[np.uint64(CLASSES + child)]
            ceilings = (
                load(classes, 2 * CLASSES, CLASSES) + two + load(offers.shares, cells, CLASSES)
            )
            modifiers = lanes_above(ceilings, floor)
            while modifiers:
                modifier, modifiers = trailing_zeros(modifiers), modifiers & (modifiers - 1)
                three = two + classes[np.uint64(2 * CLASSES + modifier)]
                for k in entries(offers.labels_of, cells + modifier):
                    label = offers.labels[k]
                    score = three + inventory.shares[np.uint32(label)]
                    if score > floor:
                        count, floor = _enter(best, count, signed(head) << 32 | label, score)
    return count, floor


@kernel
def choose_labels(
    inventory: Inventory,
    offers: Offers,
    nodes: Nodes,
    parts: Parts,
    peaks: Floats,
    classes: Floats,
    margin: float,
    most: int,
    rows: Matrix,
    scores: Floats,
) -> int:
    """List each modifier's best labelled arcs in `rows` and `scores`, and return how many in all.

    A label scores its arc's peak, plus three of the arc's `classes`, none of which is above 0.
    """
    items, values = scratch(np.int64, 0, MOST_ARCS), scratch(np.float32, 0, MOST_ARCS)
    best, at = Shortlist(items[:most], values[:most], margin), 0
    for word in range(len(parts.arcs_of) - 1):
        first, last = parts.arcs_of[word], parts.arcs_of[word + 1]
        count, floor = 0, np.float32(-np.inf)
        likeliest = signed(first)
        for arc in range(first, last):
            likeliest = arc if peaks[np.uint64(arc)] > peaks[np.uint64(likeliest)] else likeliest
        for turn in range(first, last):  # the likeliest arc goes first, to raise the floor
            arc = likeliest if turn == first else turn - (turn <= likeliest)
            peak, head = peaks[np.uint64(arc)], parts.rows[np.uint64(arc), HEAD]
            side = ON_LEFT if word < head else ON_RIGHT
            side = side if nodes.positions[np.uint32(head)] else TO_ROOT
            own = head, side, peak, classes[np.uint64(arc)]
            count, floor = _enter_labels(inventory, offers, own, best, count, floor)
        for k in range(_survivors(best, count)):
            keep_rolled()
            row, scores[np.uint64(at)] = rows[np.uint64(at)], values[k] - values[0]
            row[DEPENDENT], row[HEAD], row[ARC_LABEL] = word, items[k] >> 32, items[k] & 0xFFFFFFFF
            at += 1
    return at


@inner
def _support(grammar: SpineGrammar, bare: Floats, lattice: Lattice, node: int, spine: int) -> Any:
    """Each phrase of a spine needs a modifier, or else it pays for standing bare."""
    score = np.float32(0)
    for position in range(grammar.starts[spine] + 1, grammar.starts[spine + 1]):
        support = bare[np.uint64(position)]
        for arc in range(np.uint64(lattice.arcs_of[node]), np.uint64(lattice.arcs_of[node + 1])):
            keep_rolled()
            own = lattice.arc_scores[arc]
            fits = adjoins(grammar, lattice.arcs[arc, ARC_LABEL], position)
            support = own if fits & (own > support) else support
        score += support
    return score


@kernel
def choose_spines(
    grammar: SpineGrammar,
    inventory: Inventory,
    offers: Offers,
    nodes: Nodes,
    tags: Matrix,
    tops: Floats,
    margin: float,
    most: int,
    lattice: Lattice,
) -> int:
    """Fill the lattice's senses, by their priors and the scores of the arcs that they could use.

    `tags[node]` are a tag and its runner-up, and `tops[node, phrase]` starts at -inf.
    Returns the number of senses.
    """
    items, values = scratch(np.int64, 0, MOST_SPINES), scratch(np.float32, 0, MOST_SPINES)
    best, at = Shortlist(items[:most], values[:most], margin), 0
    for arc in range(len(lattice.arcs)):
        word, _, label = lattice.arcs[arc]
        cell = np.uint32(word), np.uint32(grammar.labels[np.uint32(label), MODIFIER])
        tops[cell] = max(tops[cell], lattice.arc_scores[arc])
    for node in range(len(tags)):
        lattice.senses_of[node], count, floor = at, 0, np.float32(-np.inf)
        if nodes.positions[node] == 0:
            count, floor = _enter(best, count, 0, np.float32(0))  # a root takes any spine
        for turn in range((nodes.positions[node] > 0) * (1 + (tags[node, 0] != tags[node, 1]))):
            own, other = inventory.spines[tags[node, turn]], inventory.spines[tags[node, 1 - turn]]
            for spine in offers.spines[tags[node, turn]]:
                prior, rival = own[np.uint32(spine)], other[np.uint32(spine)]
                if prior <= floor:
                    break
                score = prior + tops[node, np.uint32(top_of(grammar, spine))]
                if (score > floor) & (prior > rival if turn else prior >= rival):
                    score += _support(grammar, inventory.bare, lattice, node, spine)
                    if score > floor:
                        count, floor = _enter(best, count, spine, score)
        for k in range(_survivors(best, count)):
            keep_rolled()
            lattice.spines[at], lattice.sense_scores[at] = items[k], values[k] - values[0]
            at += 1
    lattice.senses_of[len(tags)] = at
    return at
