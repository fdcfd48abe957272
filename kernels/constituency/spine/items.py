"""The items of the spine parser's chart, and the parts that its edges carry.

A sense is a word with one of its spines. A site is a labelled arc with a sense of its head and a
position in that spine. A complete span is a sense with its descendants on one side. It records its
outermost site, which is both the state of that side's automaton and what the trigram parts need.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.keys import LABELS
from fastparse.kernels.arcs.nodes import NOTHING, element
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, OTHER, OTHER_ARC
from fastparse.kernels.constituency.spine.grammar import SpineGrammar
from fastparse.kernels.constituency.spine.pruning import Lattice
from fastparse.kernels.core.arrays import Array, Ints, Matrix, signed
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.core.simd import load, store
from fastparse.kernels.learning.hypergraph import (
    EDGES,
    LEAF,
    LIMIT,
    ForestBuilder,
    add_edge,
    end_node,
    set_edge,
)

# Kinds of part. A pair is an unlabelled arc. The trigrams are an arc with the head's previous
# modifier on that side, or the modifier's outermost one towards the head or away from it. The last
# two are a sense with the first and the last word of its highest phrase.
SENSE, PAIR, ARC, SITE, SIBLING, INNER, OUTER, FIRST, LAST = range(9)
KINDS = 9
KIND_BITS = 4  # until a forest is finished, a part's number is its row and then its kind
# A part is a row of three nodes, the sense or arc that it stands for, and two rows of atoms. Those
# are 0 for nothing, then one for each label, then one for each position.
ITEM, COLUMNS = OTHER_ARC, 8
# A site's row is what it adds to a trigram as the third word: its modifier and its label. It also
# has the site's state, which is twice its position, plus 1 if that phrase has been copied; and the
# rank of its arc among the head's, from 1. Site 0 stands for none.
STATE, RANK = LABELS + 2, LABELS + 3
# A join is the node of the two spans between the ends of a site's arc. Its slot counts the
# modifier's senses that fit the arc.
JOIN_NODE, JOIN_SLOT, JOIN_SITE, JOIN_SENSE = range(4)
# A live arc is one with joins. Its row starts with what it adds to a trigram. FITS has a bit for
# each sense of the modifier that fits, and the arc's OUTER trigrams start at BLOCK.
FITS, BLOCK, JOINS_FROM, JOINS_TO, LIVE_COLUMNS = range(COLUMNS, COLUMNS + 5)
SPANS_FROM, SPANS_TO, BOUNDS = range(3)  # of a cell: its nodes, then its FIRST and LAST parts
SITES_USED, JOINS_USED, TRIGRAMS_USED, COUNTERS = range(KINDS, KINDS + 4)  # of one sentence


class SpineChart(NamedTuple):
    """Room for a forest and its parts. Positions count from a sentence's root."""

    grammar: SpineGrammar
    lattice: Lattice
    forest: ForestBuilder
    rows: Array  # [kind, row, column]; at the last row a kind is full
    counts: Array  # of the rows of each kind, then the counters
    outermost: Ints  # the site of each forest node that is a complete span
    trigrams: Ints  # the parts of each arc, by the rank of the third word's arc; or 0
    sites: Matrix
    joins: Matrix
    live: Matrix  # a head's arcs on one side, from where the lattice has its first
    active: Ints  # those that can reach the end that is being tried
    pending: Matrix  # their joins again, each with the rest of its edge
    cells: Array  # [sense, far end, column]
    reach: Array  # [node, far end]: whether any sense has such a span
    holders: Ints  # the forest node that holds each sense's part


@inner
def senses_of(chart: SpineChart, node: int) -> Any:
    offsets, own = chart.lattice.senses_of, np.uint64(node)
    return range(signed(offsets[own]), signed(offsets[own + np.uint64(1)]))


@inner
def give_up(chart: SpineChart) -> None:
    """Some table has no room, so the forest counts as full."""
    chart.forest.used[EDGES] = chart.forest.used[LIMIT]


@inner
def set_row(row: Ints, words: Any, item: int, first: int, second: int) -> None:
    row[DEPENDENT], row[HEAD], row[OTHER], row[ITEM] = words[0], words[1], words[2], item
    row[LABELS], row[LABELS + 1] = first, second


@inner
def _part(chart: SpineChart, kind: int, known: int, words: Any, item: int, atoms: Any) -> Any:
    """A new part, unless it is `known`. It has no branch, since that would be hard to predict."""
    at = chart.counts[np.uint64(kind)]
    set_row(chart.rows[np.uint64(kind), np.uint64(at)], words, item, atoms[0], atoms[1])
    chart.counts[np.uint64(kind)] = min(at + (known == 0), chart.rows.shape[1] - 1)
    return known | (at << KIND_BITS | kind) * (known == 0)


@inner
def holder(chart: SpineChart, kind: int, words: Any, item: int, atoms: Any, below: int) -> Any:
    """A node for a new part. An edge has one part, so it takes any other as a child node."""
    add_edge(chart.forest, below, LEAF, _part(chart, kind, 0, words, item, atoms))
    return end_node(chart.forest)


@inner
def position_atoms(grammar: SpineGrammar, position: int) -> Any:
    return 1 + len(grammar.labels) + position


@inner
def spine_atoms(chart: SpineChart, sense: int) -> Any:
    spine = np.uint32(chart.lattice.spines[np.uint64(sense)])
    return position_atoms(chart.grammar, chart.grammar.starts[spine])


@inner
def bound(chart: SpineChart, root: int, word: int, sense: int, end: int, step: int) -> Any:
    """The part for a modifier whose phrase runs to `end` in the direction `step`."""
    cell, side = chart.cells[np.uint64(sense), np.uint64(end)], signed(step > 0)
    words, atoms = (word, root + end, NOTHING), (spine_atoms(chart, sense), 0)
    part = _part(chart, FIRST + side, cell[np.uint64(BOUNDS + side)], words, sense, atoms)
    cell[np.uint64(BOUNDS + side)] = part
    return part


@inner
def trigrams(
    chart: SpineChart, kind: int, arc: Ints, block: int, cell: Ints, states: Any, beside: int
) -> Any:
    """A node of a cell's spans, each with the node `beside` and its trigram with a live arc.

    A sibling's state must lie within `states`.
    """
    forest, sites, own = chart.forest, chart.sites, load(arc, 0, COLUMNS)
    edges, at, limit = with_width(forest.edges, 3), forest.used[EDGES], forest.used[LIMIT]
    count, rows = chart.counts[kind], chart.rows[kind]
    for span in range(np.uint64(cell[SPANS_FROM]), np.uint64(cell[SPANS_TO])):
        keep_rolled()
        site = signed(chart.outermost[span]) * COLUMNS
        state, place = element(sites, site + STATE), np.uint64(block + element(sites, site + RANK))
        allowed = (kind != SIBLING) | (states[0] <= state) & (state <= states[1])
        new = signed(allowed & (chart.trigrams[place] == 0))
        store(rows, count * COLUMNS, own + load(sites, site, COLUMNS))
        part = chart.trigrams[place] = chart.trigrams[place] | (count << KIND_BITS | kind) & -new
        set_edge(edges, at, signed(span), beside, part)
        at, count = min(at + allowed, limit), min(count + new, len(rows) - 1)
    forest.used[EDGES], chart.counts[kind] = at, count
    return end_node(forest)
