"""Which items a cell of the lexicalised chart keeps.

An item's merit is its inside score plus the coarse grammar's outside score. Merits compare only
within a cell, but the cell's coarse posterior turns them into rough posteriors. An item's promise
is how far that lies below the posterior of its coarse state. A move is not even scored if its own
coarse posterior, with the promises of its parts, is too low.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.counts import WIDTH, Counts
from fastparse.kernels.constituency.generative.events import (
    BASE,
    CLOSED,
    KIND,
    SIDE,
    SYMBOL,
    TAG,
    TOP_NODE,
    WORD,
)
from fastparse.kernels.constituency.generative.items import (
    MERIT,
    PROMISE,
    ItemForest,
    add_edge,
    inside_of,
    is_full,
    node_of,
)
from fastparse.kernels.constituency.generative.survivors import OUTSIDE, POSTERIOR, rough_log
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.kernels.core.hashing import mix
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.simd import convert, load, total

BEST, LIKELIEST = range(2)  # of `Cell.peaks`


class Grammar(NamedTuple):
    """A model's arrays and those of its coarse grammar, with two indices of the latter."""

    symbols: Matrix
    counts: Counts
    cases: Matrix
    signatures: Array
    subcats: Array
    frames: Ints
    generative: int
    phrases: Matrix
    projections: Array
    attachments: Array
    priors: Array
    roles: Matrix  # of each table: the side that it opens, or CLOSED, or -1; and its symbol
    rows: Array  # uint32, of each attachment: the side, the parent, and the table of the result


class Thresholds(NamedTuple):
    least: float  # log posterior of a move that is scored
    beam: float  # in nats
    trust: float  # the factor on promises, which know nothing of the words outside the span
    sums: bool  # whether to sum trees, under normalised estimates, rather than list them


class Cell(NamedTuple):
    grammar: Grammar
    search: Thresholds
    forest: ItemForest
    outlook: Array  # the scores of each table's state in this cell, with -inf for no posterior
    peaks: Array  # the greatest merit so far, and the greatest coarse posterior
    start: int
    end: int


@inner
def _within_beam(here: Cell, merit: float) -> Any:
    return merit >= here.peaks[BEST] - here.search.beam


@inner
def is_alive(here: Cell, node: int, side: int) -> Any:
    merit = here.forest.scores[np.uint64(node), MERIT]
    return (here.forest.items[np.uint64(node), SIDE] == side) & _within_beam(here, merit)


@inner
def promise(here: Cell, node: int) -> Any:
    """Of a node in the cell at hand."""
    lead = here.forest.scores[np.uint64(node), PROMISE] - here.peaks[BEST]
    return here.search.trust * min(lead + here.peaks[LIKELIEST], 0.0)


@inner
def is_likely(here: Cell, table: int, promised: float) -> Any:
    return here.outlook[np.uint64(table), POSTERIOR] + promised > here.search.least


@inner
def offer(here: Cell, item: Array, table: int, weight: float, first: int, second: int) -> None:
    """Add an edge, and its node if that is new. A full forest takes no more.

    A conditional model's scores leave out the words, so its merits use the coarse posterior.
    """
    grammar, forest, state = here.grammar, here.forest, here.outlook[np.uint64(table)]
    merit = weight + inside_of(forest, first) + inside_of(forest, second)
    merit += state[OUTSIDE if grammar.generative else POSTERIOR]
    if grammar.generative and item[KIND] != TOP_NODE:  # the item has not yet paid for its head
        emission = np.float64(grammar.counts.emissions[item[WORD], item[TAG]])
        merit += rough_log(emission * grammar.priors[item[SYMBOL], item[TAG]])
    if is_full(forest) or not _within_beam(here, merit):
        return
    row = 2 if item[SIDE] == CLOSED else int(item[KIND] == BASE)
    weights = load(grammar.signatures, row * WIDTH, WIDTH)
    key = mix(0, total(convert(load(item, 0, WIDTH), np.uint64) * weights))
    node = node_of(forest, item, key, here.start, here.end)
    add_edge(forest, node, weight, first, second)
    if merit > forest.scores[node, MERIT]:
        forest.scores[node, MERIT], forest.scores[node, PROMISE] = merit, merit - state[POSTERIOR]
        here.peaks[BEST] = max(here.peaks[BEST], merit)
