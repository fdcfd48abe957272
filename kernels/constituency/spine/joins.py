"""Joining the spans between the two ends of an arc, for each site at which it can adjoin."""

from typing import Any

import numpy as np

from fastparse.kernels.arcs.nodes import MOST_NODES, NOTHING
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD
from fastparse.kernels.constituency.spine.grammar import (
    FURTHER,
    MODIFIER,
    SISTER,
    TYPE,
    adjoins,
    top_of,
)
from fastparse.kernels.constituency.spine.items import (
    ARC,
    BLOCK,
    FITS,
    INNER,
    ITEM,
    JOIN_NODE,
    JOIN_SENSE,
    JOIN_SITE,
    JOIN_SLOT,
    JOINS_FROM,
    JOINS_TO,
    JOINS_USED,
    PAIR,
    RANK,
    SIBLING,
    SITE,
    SITES_USED,
    STATE,
    TRIGRAMS_USED,
    SpineChart,
    bound,
    give_up,
    holder,
    position_atoms,
    senses_of,
    set_row,
    trigrams,
)
from fastparse.kernels.constituency.spine.pruning import ARC_LABEL, MOST_SPINES
from fastparse.kernels.core.arrays import LANES, Ints, signed
from fastparse.kernels.core.bits import trailing_zeros
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import splat, store
from fastparse.kernels.learning.hypergraph import LEAF, add_edge, end_node, is_full

ANY_STATE = 0, 0


@inner
def _fitting(chart: SpineChart, word: int, label: int) -> Any:
    """A bit for each sense of the word that can be the label's modifier."""
    fits = 0
    senses = senses_of(chart, word)
    wanted = chart.grammar.labels[np.uint64(label), MODIFIER]
    for sense in senses:
        keep_rolled()
        top = top_of(chart.grammar, chart.lattice.spines[np.uint64(sense)])
        fits |= signed(top == wanted) << (sense - senses.start)
    return fits


@inner
def _positions(chart: SpineChart, sense: int, rooted: bool) -> Any:
    """Those of a sense's spine that can take modifiers."""
    starts, spine = chart.grammar.starts, chart.lattice.spines[np.uint64(sense)]
    foot, end = signed(starts[np.uint32(spine)]), signed(starts[np.uint32(spine + 1)])
    return range(foot, foot + 1) if rooted else range(foot + 1, end)


@inner
def _new_blocks(chart: SpineChart, word: int, head: int) -> tuple[int, int, int]:
    """Where an arc's SIBLING, INNER and OUTER trigrams start."""
    arcs_of, first = chart.lattice.arcs_of, chart.counts[TRIGRAMS_USED]
    own = arcs_of[np.uint64(word + 1)] - arcs_of[np.uint64(word)] + 1
    end = first + arcs_of[np.uint64(head + 1)] - arcs_of[np.uint64(head)] + 1 + 2 * own
    if end + LANES > len(chart.trigrams):
        give_up(chart)
        end = first
    for at in range(first, end, LANES):
        keep_rolled()
        store(chart.trigrams, at, splat(np.int32(0), LANES))
    chart.counts[TRIGRAMS_USED] = end
    return first, end - 2 * own, end - own


@inner
def _face(chart: SpineChart, live: Ints, block: int, splits: Ints, modifier: Any) -> int:
    """Fill `modifier`: its senses that fit, and their spans towards the head at each split.

    Returns the number of those senses.
    """
    (senses, facing), fits, slots = modifier, signed(live[FITS]), 0
    first, step = senses_of(chart, live[DEPENDENT]).start, 1 if live[DEPENDENT] > live[HEAD] else -1
    while fits:
        senses[np.uint64(slots)] = first + trailing_zeros(fits)
        sense = np.uint32(senses[np.uint64(slots)])
        for k in range(np.uint64(len(splits))):
            cell = chart.cells[sense, np.uint64(splits[k] + step)]
            node = trigrams(chart, INNER, live, block, cell, ANY_STATE, chart.holders[sense])
            facing[k, np.uint64(slots)] = node
        slots, fits = slots + 1, fits & (fits - 1)
    return slots


@inner
def _add_site(chart: SpineChart, live: Ints, label: int, state: int) -> Any:
    site, first = chart.counts[SITES_USED], chart.lattice.arcs_of[np.uint32(live[HEAD])]
    row = chart.sites[np.uint64(site)]
    set_row(row, (0, 0, live[DEPENDENT]), 0, 0, label + 1)
    row[STATE], row[RANK], chart.counts[SITES_USED] = state, live[ITEM] + 1 - first, site + 1
    return site


@inner
def _join_site(
    chart: SpineChart, root: int, live: Ints, site: Any, head: Any, modifier: Any
) -> None:
    """`site` is its number and its sense, and `head` is the splits with the head's spans there."""
    (splits, behind), (senses, facing), word = head, modifier, live[DEPENDENT]
    step = 1 if word > live[HEAD] else -1
    for slot in range(np.uint64(len(senses))):
        for k in range(np.uint64(len(splits))):
            if (behind[k] != LEAF) & (facing[k, slot] != LEAF):
                part = bound(chart, root, word, senses[slot], splits[k] + step, -step)
                add_edge(chart.forest, behind[k], facing[k, slot], part)
        join = chart.joins[np.uint32(live[JOINS_TO])]
        join[JOIN_NODE], join[JOIN_SLOT] = end_node(chart.forest), slot
        join[JOIN_SITE], join[JOIN_SENSE] = site
        live[JOINS_TO] += join[JOIN_NODE] != LEAF


@inner
def _join(chart: SpineChart, root: int, arc: int, splits: Ints, pair: int, live: Ints) -> Any:
    """Fill `live` for one arc. The head's spans end at `splits`. Returns the node of the pair."""
    grammar, row = chart.grammar, chart.lattice.arcs[np.uint64(arc)]
    word, head, label = row[DEPENDENT], row[HEAD], row[ARC_LABEL]
    senses, behind = scratch(np.int32, 0, MOST_SPINES), scratch(np.int32, 0, MOST_NODES)
    facing = scratch(np.int32, MOST_NODES, MOST_SPINES)
    words, kind = (word, head, NOTHING), grammar.labels[np.uint32(label), TYPE]
    set_row(live, words, arc, label + 1, 0)
    live[FITS], live[STATE], live[RANK] = _fitting(chart, word, label), 0, 0
    live[JOINS_FROM] = live[JOINS_TO] = chart.counts[JOINS_USED]
    labelled = slots = siblings = inners = 0
    for sense in senses_of(chart, head) if live[FITS] else range(0, 0):
        for position in _positions(chart, sense, head == root):
            if head != root and not adjoins(grammar, label, position):
                continue
            if not labelled:  # what all the sites share waits for the first, as many arcs have none
                siblings, inners, live[BLOCK] = _new_blocks(chart, word, head)
            if max(chart.counts[SITES_USED], live[JOINS_TO] + MOST_SPINES) >= len(chart.sites):
                give_up(chart)
            if is_full(chart.forest):
                return pair
            if not labelled:
                slots = _face(chart, live, inners, splits, (senses, facing))
                pair = pair or holder(chart, PAIR, words, arc, (0, 0), LEAF)
                labelled = holder(chart, ARC, words, arc, (label + 1, 0), pair)
            atoms = position_atoms(grammar, position), label + 1
            sited = holder(chart, SITE, words, arc, atoms, labelled)
            # Positions never descend, a sister cannot follow a copy, and FURTHER must follow one.
            state = 2 * position + (kind != SISTER)
            states = state if kind == FURTHER else -1, state
            for k in range(np.uint64(len(splits))):
                cell = chart.cells[np.uint64(sense), np.uint32(splits[k])]
                behind[k] = trigrams(chart, SIBLING, live, siblings, cell, states, sited)
            site = _add_site(chart, live, label, state), sense
            _join_site(chart, root, live, site, (splits, behind), (senses[:slots], facing))
    chart.counts[JOINS_USED] = live[JOINS_TO]
    return pair


@inner
def join_pair(chart: SpineChart, root: int, head: int, word: int, arc: int, live: int) -> Any:
    """Join the arcs between two words, from `arc` outward, into the rows from `live` on.

    Returns the next arc and the next row.
    """
    lattice, splits, count = chart.lattice, scratch(np.int32, 0, MOST_NODES), 0
    first, last = lattice.arcs_of[np.uint64(head)], lattice.arcs_of[np.uint64(head + 1)]
    near, far = chart.reach[np.uint64(head)], chart.reach[np.uint64(word)]
    step, pair = 1 if word > head else -1, LEAF
    for k in range(abs(word - head)):
        keep_rolled()
        split = splits[np.uint64(count)] = head - root + k * step
        count += near[np.uint64(split)] & far[np.uint64(split + step)]
    while first <= arc < last and lattice.arcs[np.uint64(arc), DEPENDENT] == word:
        if count:
            row = chart.live[np.uint64(live)]
            pair = _join(chart, root, arc, splits[:count], pair, row)
            live += row[JOINS_TO] > row[JOINS_FROM]
        arc += step
    return arc, live
