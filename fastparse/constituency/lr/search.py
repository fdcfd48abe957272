"""The trees of an LR table whose actions have the greatest geometric mean probability."""

from functools import partial

import numpy as np

from fastparse.constituency.forests import Anchored, build_forests
from fastparse.constituency.lr.table import unary_heights
from fastparse.constituency.parses import Parses
from fastparse.kernels.constituency.anchored import END, LABEL, START, AnchoredBuilder
from fastparse.kernels.constituency.lr.actions import Actions, Outlook
from fastparse.kernels.constituency.lr.glr import NO_ACTION, parse_glr
from fastparse.kernels.constituency.lr.lalr import LRTable
from fastparse.kernels.constituency.lr.stack import Stack
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.learning.forests import forest_best

MAX_ITEMS = 1 << 15  # that end at one word; from half of these on, the beam narrows
_EDGES_AN_ITEM = 8
_WIDER = 0, 6, 12, 20  # nats, at each try at a sentence
_SETTLED, _MOST_TURNS = 1e-9, 100


def _new_stack(table: LRTable, heights: Ints, longest: int) -> Stack:
    links, levels = MAX_ITEMS * (longest + 1), int(heights.max()) + 1

    edges = _EDGES_AN_ITEM * MAX_ITEMS
    return Stack(
        heights,
        levels,
        vertices=np.empty((links, 3), np.int32),
        prefixes=np.empty(links),
        links=np.empty((links, 3), np.int32),
        link_scores=np.empty(links),
        items=np.empty((MAX_ITEMS, 7), np.int32),
        item_scores=np.empty(MAX_ITEMS),
        edges=np.empty((edges, 3), np.int32),
        edge_scores=np.empty(edges),
        slots=np.zeros(2 * MAX_ITEMS, np.int32),
        agenda=np.zeros((longest + 1) * levels, np.int32),
        tops=np.zeros(len(table.moves), np.int32),
        used=np.zeros(4, np.int64),
    )


def _ranked(packed: Anchored, k: int, guess: float, steps: int) -> Parses:
    """Dinkelbach's (1967) method: take a mean from each action, search, and raise that mean.

    Once it is the k-th tree's own, no tree outside the list has a greater one.
    """
    count = len(packed.sentences)
    owners = packed.owners()
    acts = packed.anchors[:, LABEL] != NO_ACTION
    floors = np.full(count, guess)
    for turn in range(_MOST_TURNS):
        chosen = forest_best(packed.forest, packed.scores - floors[owners] * acts, k, steps)[0]
        trees, edges = packed.preorder(chosen & acts)
        sizes = np.bincount(trees, minlength=k * count)
        means = np.bincount(trees, packed.scores[edges], k * count) / np.maximum(sizes, 1)
        least = np.where(sizes > 0, means, 0).reshape(k, count).min(0)
        if not (moves := (least > floors + _SETTLED) | (turn == 0)).any():
            break
        floors = np.where(moves, least, floors)
    means = np.where(sizes > 0, means, -np.inf).reshape(k, count)
    order = np.argsort(-means, axis=0, kind="stable")
    trees = np.argsort(order, axis=0).ravel()[trees] * count + trees % count
    rows = np.argsort(trees, kind="stable")
    nodes = packed.anchors[edges[rows]][:, [START, END, LABEL]]
    return packed.parses(np.take_along_axis(means, order, 0), trees[rows], nodes)


class GLRSearch:
    def __init__(self, table: LRTable, actions: Actions, outlook: Outlook) -> None:
        self.table, self.actions, self.outlook = table, actions, outlook
        self._heights = unary_heights(table)

    def derive(self, offsets: Ints, words: Ints, sentences: Array, k: int, beam: float) -> Parses:
        """A derivation starts with a node for the end of the sentence, and scores its mean log."""
        table, actions, lengths, parts = self.table, self.actions, np.diff(offsets), []
        longest = int(lengths[sentences].max(initial=0))
        stack = _new_stack(table, self._heights, longest)
        steps = 2 * longest * (stack.levels + 1) + 2

        def fill(width: float, chosen: Array, out: AnchoredBuilder) -> int:
            starts, sizes = offsets[chosen], lengths[chosen]
            return parse_glr(table, actions, self.outlook, stack, width, starts, sizes, words, out)

        for wider in _WIDER:
            forests = build_forests(partial(fill, float(beam + wider)), sentences, lengths)
            found = [_ranked(packed, k, actions.mean, steps) for packed in forests]
            parts += found
            if not len(sentences := np.setdiff1d(sentences, Parses.join(found).sentences)):
                break
        return Parses.join(parts)
