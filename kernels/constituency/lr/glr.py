"""Generalised LR parsing (Tomita 1987) with a beam, from a graph-structured stack to a forest.

Each link of the stack is a node of the forest. So is each reduction that has popped only some of
its links, which keeps time cubic. The beam compares promises: a stack's score so far, less the
least that it can cost to shift the lookahead from its state.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.anchored import (
    MOST_EDGES,
    AnchoredBuilder,
    add_anchored,
    end_sentence,
)
from fastparse.kernels.constituency.lr.actions import (
    IMPOSSIBLE,
    SHIFT,
    Actions,
    Outlook,
    bonus_of,
    log_probability,
    nats,
)
from fastparse.kernels.constituency.lr.lalr import LRTable
from fastparse.kernels.constituency.lr.stack import (
    BELOW,
    EARLIER,
    EDGE,
    FIRST,
    LEFT,
    LINK,
    LINK_BELOW,
    LINKS,
    NEXT,
    NODE,
    POSITION,
    REDUCTION,
    SECOND,
    STATE,
    VERTEX_STATE,
    VERTICES,
    WORSE,
    Item,
    Stack,
    add_link,
    clear_items,
    free_share,
    offer,
)
from fastparse.kernels.core.arrays import Array, Ints, signed
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.learning.hypergraph import EDGES, LEAF, NODES, end_node, is_full

NO_ACTION = 0xFFFF  # the label of an edge that pops a link, but does not finish its reduction
_UNARY_DISCOUNT = 1.0  # nats off the bonus, as such a reduction leaves the stack as deep
_CROWDED_BEAM = 16.0  # once half the room is taken
_MOST_WIDENING = 24.0  # of the beam at one word
_WIDTH, _LEADER, _SHIFTED = range(3)  # the cells of a beam

_bonus_of = inner(bonus_of)


class _Step(NamedTuple):
    table: LRTable
    actions: Actions
    stack: Stack
    position: int
    lookahead: int
    state_costs: Array  # the outlook for that lookahead
    reduction_costs: Array
    bonus: float
    room: int  # for edges that end at one word
    beam: Array  # its width, the best promise, and the best score after a shift


@inner
def _shift_score(step: _Step, state: int, reached: int) -> Any:
    cost = step.state_costs[np.uint64(state)]
    return log_probability(step.actions, state, step.lookahead, SHIFT, reached, cost)


@inner
def _least(beam: Array) -> Any:
    return beam[_LEADER] - beam[_WIDTH]


@inner
def _admits(beam: Array, promise: float) -> Any:
    """Whether a new item is within the beam, which it may raise."""
    beam[_LEADER] = max(beam[_LEADER], promise)
    return promise >= _least(beam)


@inner
def _pop(step: _Step, item: Item, node: int, inside: float, cost: int) -> None:
    """Go on with a reduction that has come to a vertex. `cost` is its outlook."""
    (state, vertex, reduction, left), table, stack = item, step.table, step.stack
    parent = signed(table.parents[np.uint32(table.rules[np.uint64(reduction)])])
    link = signed(stack.vertices[np.uint64(vertex), LINK]) if left else 0
    bonus = step.bonus if left else step.bonus - _UNARY_DISCOUNT
    while link >= 0:
        below, child, score = vertex, signed(LEAF), stack.prefixes[np.uint64(vertex)] + inside
        if left:
            row, score = stack.links[np.uint64(link)], stack.link_scores[np.uint64(link)] + inside
            below, child, link = signed(row[LINK_BELOW]), signed(row[NODE]), signed(row[WORSE])
        else:
            link = -1  # a unary rule takes one turn
        if score + bonus - nats(cost) < _least(step.beam):
            break
        new, height, action = Item(state, below, reduction, left - 1), 0, 0.0
        if left <= 1:
            origin = stack.vertices[np.uint64(below), VERTEX_STATE]
            reached = signed(table.moves[np.uint32(origin), np.uint64(parent)])
            if reached < 0:  # only in a corrupt table
                continue
            action = log_probability(step.actions, state, step.lookahead, reduction, reached, cost)
            score += action + bonus
            if not _admits(step.beam, score - nats(step.state_costs[np.uint64(reached)])):
                continue
            new = Item(reached, below, parent, signed(0))
            height = signed(stack.heights[np.uint64(parent)])
        score -= stack.prefixes[np.uint64(below)]
        offer(stack, step.room, new, height, score, action, (child, node))


@inner
def _make_node(step: _Step, row: Array, out: AnchoredBuilder) -> Any:
    stack, edge = step.stack, signed(row[EDGE])
    start = stack.vertices[np.uint32(row[BELOW]), POSITION]
    anchor = start, start, step.position, NO_ACTION if row[LEFT] else row[REDUCTION]
    while edge >= 0:
        own = stack.edges[np.uint64(edge)]
        add_anchored(out, own[FIRST], own[SECOND], stack.edge_scores[np.uint64(edge)], anchor)
        edge = signed(own[EARLIER])
    return end_node(out.forest)


@inner
def _try_shift(step: _Step, state: int, below: int, node: int, score: float) -> None:
    """Keep an item as a link if it can shift the lookahead, within the beam."""
    reached, beam = step.table.moves[np.uint64(state), np.uint64(step.lookahead)], step.beam
    if reached >= 0:
        shifted = score + _shift_score(step, state, reached)
        beam[_SHIFTED] = max(beam[_SHIFTED], shifted)
        if shifted >= beam[_SHIFTED] - beam[_WIDTH]:
            add_link(step.stack, state, step.position, below, node, score)


@inner
def _settle(step: _Step, k: int, out: AnchoredBuilder) -> None:
    """Make a node of an item that has all its edges, and take the actions that follow from it."""
    table, stack, beam = step.table, step.stack, step.beam
    row, inside = stack.items[np.uint64(k)], stack.item_scores[np.uint64(k)]
    state, below, left = signed(row[STATE]), signed(row[BELOW]), signed(row[LEFT])
    score = stack.prefixes[np.uint64(below)] + inside
    free = free_share(stack, step.room)
    if free < 0.5:
        beam[_WIDTH] = min(beam[_WIDTH], 2 * free * _CROWDED_BEAM)
    first, stop = signed(row[REDUCTION]), signed(row[REDUCTION]) + 1
    promise = score - nats(step.state_costs[np.uint64(state)])
    if left:
        promise = score + step.bonus - nats(step.reduction_costs[np.uint64(first)])
    if promise < _least(beam):
        return
    node = _make_node(step, row, out)
    if not left:
        _try_shift(step, state, below, node, score)
        first = signed(table.reductions[np.uint64(state)])
        stop = signed(table.reductions[np.uint64(state + 1)])
    for reduction in range(first, stop):
        cost = step.reduction_costs[np.uint64(reduction)]
        if score + step.bonus - nats(cost) >= _least(beam) and cost != IMPOSSIBLE:
            rule = signed(table.rules[np.uint64(reduction)])
            rest = table.bodies[np.uint64(rule + 1)] - table.bodies[np.uint64(rule)] - 1
            _pop(step, Item(state, below, reduction, left or signed(rest)), node, inside, cost)


@inner
def _shift(step: _Step, vertices: tuple[int, int], next_costs: Array) -> None:
    """Start the items of the next position, from a range of vertices."""
    stack, word = step.stack, step.lookahead
    clear_items(stack, step.position + 1)
    step.beam[_LEADER] = step.beam[_SHIFTED] = -np.inf
    for vertex in range(vertices[0], vertices[1]):
        state = stack.vertices[np.uint64(vertex), VERTEX_STATE]
        reached = signed(step.table.moves[np.uint32(state), np.uint64(word)])
        if reached < 0:
            continue
        action = _shift_score(step, state, reached)
        inside, cost = action + step.bonus, nats(next_costs[np.uint64(reached)])
        if _admits(step.beam, stack.prefixes[np.uint64(vertex)] + inside - cost):
            item, children = Item(reached, vertex, word, signed(0)), (signed(LEAF), signed(LEAF))
            offer(stack, step.room, item, 0, inside, action, children)


@inner
def _reduce(step: _Step, out: AnchoredBuilder) -> None:
    stack = step.stack
    for queue in range(step.position * stack.levels - 1, -1, -1):
        while stack.agenda[np.uint64(queue)] >= 0 and not is_full(out.forest):
            k = stack.agenda[np.uint64(queue)]
            stack.agenda[np.uint64(queue)] = stack.items[np.uint32(k), NEXT]
            _settle(step, k, out)


@inner
def _advance(before: _Step, step: _Step, first: int, width: float, out: AnchoredBuilder) -> None:
    """Shift a word from the vertices that start at `first`, and make the next position's.

    If the best promise was not nearly kept, it has crowded out better stacks. The beam then widens.
    """
    used, beam = step.stack.used, step.beam
    stop, links, beam[_WIDTH] = used[VERTICES], used[LINKS], width
    nodes, edges = out.forest.used[NODES], out.forest.used[EDGES]
    for _ in range(2):
        used[VERTICES], used[LINKS] = stop, links
        out.forest.used[NODES], out.forest.used[EDGES] = nodes, edges
        _shift(before, (first, stop), step.state_costs)
        _reduce(step, out)
        shortfall = beam[_LEADER] - beam[_SHIFTED]
        if not shortfall > width * 2 / 3:
            break
        beam[_WIDTH] = width + min(shortfall, _MOST_WIDENING)


@inner
def _accept(step: _Step, vertex: Array, out: AnchoredBuilder) -> Any:
    """Only one state shifts the end of the sentence, and it has only one link."""
    node, action = step.stack.links[vertex[LINK], NODE], _shift_score(step, vertex[VERTEX_STATE], 0)
    add_anchored(out, node, LEAF, action, (0, 0, step.position, step.lookahead))
    return end_node(out.forest)


@kernel
def parse_glr(
    table: LRTable,
    actions: Actions,
    outlook: Outlook,
    stack: Stack,
    width: float,
    starts: Array,
    lengths: Array,
    words: Ints,
    out: AnchoredBuilder,
) -> int:
    """Returns how many sentences there was room for.

    An edge has the label of the symbol that it shifts or reduces to, and that action's score.
    """
    beam, bonus = scratch(np.float64, 0, 3), _bonus_of(actions)
    for sentence, size in enumerate(lengths):
        oldest, first, word = out.forest.used[NODES], signed(0), signed(words[starts[sentence]])
        stack.vertices[0], stack.vertices[0, LINK], stack.prefixes[0] = 0, -1, 0.0
        stack.used[VERTICES], stack.used[LINKS] = 1, 0
        room = min(len(stack.edges), MOST_EDGES // (size + 1))
        costs = outlook.states[word], outlook.reductions[word]
        step = _Step(table, actions, stack, signed(0), word, *costs, bonus, room, beam)
        for position in range(1, size + 1):
            word = words[starts[sentence] + position] if position < size else table.terminals
            before, stop = step, stack.used[VERTICES]
            costs = outlook.states[word], outlook.reductions[word]
            step = _Step(table, actions, stack, position, signed(word), *costs, bonus, room, beam)
            _advance(before, step, first, width, out)
            first = stop
        root = _accept(step, stack.vertices[first], out) if first < stack.used[VERTICES] else LEAF
        if not end_sentence(out, sentence, oldest, root):
            return sentence
    return len(lengths)
