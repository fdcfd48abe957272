"""A graph-structured stack (Tomita 1987), and the items that end at the word at hand.

A vertex is a state at a position, and a link joins it to a vertex below. An item is a link to be,
or a reduction that has links left to pop.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import Array, Ints, Matrix, signed
from fastparse.kernels.core.hashing import mix
from fastparse.kernels.core.jit import inner

STATE, BELOW, REDUCTION, LEFT, EDGE, NEXT, _SLOT = range(7)  # of an item
FIRST, SECOND, EARLIER = range(3)  # of its edges
VERTEX_STATE, POSITION, LINK = range(3)
LINK_BELOW, NODE, WORSE = range(3)
_ITEMS, _EDGES, VERTICES, LINKS = range(4)  # the counters


class Stack(NamedTuple):
    """Scores here are for the beam, and include each action's bonus."""

    heights: Ints  # of each symbol's longest chain of unary rules
    levels: int  # one more than the greatest
    vertices: Matrix
    prefixes: Array  # the best score up to each vertex
    links: Matrix  # each vertex has a list of them, from the best down
    link_scores: Array  # the best score up to the top of each
    items: Matrix
    item_scores: Array  # the best inside each
    edges: Matrix
    edge_scores: Array
    slots: Ints  # a hash table of items, counted from 1
    agenda: Ints  # by start and height: a list of items
    tops: Ints  # the latest vertex of each state
    used: Array


class Item(NamedTuple):
    state: int
    below: int
    reduction: int  # or the symbol of a link
    left: int  # links to pop


@inner
def _number(stack: Stack, item: Item, height: int) -> Any:
    """An item's row, which goes on the agenda if it is new."""
    mask = np.uint64(len(stack.slots) - 1)
    slot = mix(item.below << 24 | (item.reduction if item.left else item.state), item.left) & mask
    while stack.slots[slot]:
        k = signed(stack.slots[slot]) - 1
        row = stack.items[np.uint64(k)]
        same = (row[STATE] == item.state) & (row[BELOW] == item.below)
        if same & (row[REDUCTION] == item.reduction) & (row[LEFT] == item.left):
            return k
        slot = (slot + np.uint64(1)) & mask
    k, start = stack.used[_ITEMS], stack.vertices[np.uint64(item.below), POSITION]
    row, queue = stack.items[np.uint64(k)], np.uint64((start + 1) * stack.levels - 1 - height)
    row[STATE], row[BELOW], row[REDUCTION], row[LEFT] = item
    row[EDGE], row[NEXT], row[_SLOT] = -1, stack.agenda[queue], slot
    stack.agenda[queue], stack.slots[slot], stack.used[_ITEMS] = k, k + 1, k + 1
    stack.item_scores[np.uint64(k)] = -np.inf
    return k


@inner
def offer(
    stack: Stack, room: int, item: Item, height: int, inside: float, action: float, children: Any
) -> None:
    """Add an edge, and its item if that is new. There is `room` for only so many edges."""
    edge = stack.used[_EDGES]
    if edge < room and stack.used[_ITEMS] < len(stack.items):
        k, row = np.uint64(_number(stack, item, height)), stack.edges[np.uint64(edge)]
        row[FIRST], row[SECOND] = children
        row[EARLIER], stack.items[k, EDGE] = stack.items[k, EDGE], edge
        stack.edge_scores[np.uint64(edge)], stack.used[_EDGES] = action, edge + 1
        stack.item_scores[k] = max(stack.item_scores[k], inside)


@inner
def free_share(stack: Stack, room: int) -> Any:
    return 1 - max(stack.used[_ITEMS] / len(stack.items), stack.used[_EDGES] / room)


@inner
def clear_items(stack: Stack, position: int) -> None:
    """Make way for the items that end at a position."""
    for k in range(stack.used[_ITEMS]):
        stack.slots[np.uint32(stack.items[k, _SLOT])] = 0
    stack.used[_ITEMS] = stack.used[_EDGES] = 0
    stack.agenda[: position * stack.levels] = -1


@inner
def _vertex(stack: Stack, state: int, position: int) -> Any:
    """A state's vertex at the latest position, which is made if there is none."""
    vertex = signed(stack.tops[np.uint64(state)])
    row = stack.vertices[np.uint64(vertex)]
    if vertex < stack.used[VERTICES] and row[POSITION] == position and row[VERTEX_STATE] == state:
        return vertex
    vertex = stack.tops[np.uint64(state)] = stack.used[VERTICES]
    row, stack.used[VERTICES] = stack.vertices[np.uint64(vertex)], vertex + 1
    row[VERTEX_STATE], row[POSITION], row[LINK] = state, position, -1
    return vertex


@inner
def add_link(stack: Stack, state: int, position: int, below: int, node: int, score: float) -> None:
    vertex, link = np.uint64(_vertex(stack, state, position)), stack.used[LINKS]
    better, worse = -1, signed(stack.vertices[vertex, LINK])
    while worse >= 0 and stack.link_scores[np.uint64(worse)] > score:
        better, worse = worse, signed(stack.links[np.uint64(worse), WORSE])
    if better < 0:
        stack.vertices[vertex, LINK], stack.prefixes[vertex] = link, score
    else:
        stack.links[np.uint64(better), WORSE] = link
    row = stack.links[np.uint64(link)]
    row[LINK_BELOW], row[NODE], row[WORSE] = below, node, worse
    stack.link_scores[np.uint64(link)], stack.used[LINKS] = score, link + 1
