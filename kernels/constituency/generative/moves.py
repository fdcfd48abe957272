"""The moves that fill a cell of the lexicalised chart, in the order in which they are tried."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.beam import (
    Cell,
    Grammar,
    is_alive,
    is_likely,
    offer,
    promise,
)
from fastparse.kernels.constituency.generative.counts import (
    WIDTH,
    Scorer,
    is_known,
    recall,
    remember,
)
from fastparse.kernels.constituency.generative.events import (
    CATEGORY,
    CLOSED,
    COMPLEMENT,
    DEPTH,
    HEAD,
    LEFT,
    MAX_COMPLEMENTS,
    RIGHT,
    SUBCAT,
    SYMBOL,
    TAG,
    WORD,
    Silent,
    TaggedSentence,
    attach,
    close,
    copy,
    lift,
    turn,
)
from fastparse.kernels.constituency.generative.items import (
    FIRST_NODE,
    NODES,
)
from fastparse.kernels.constituency.generative.survivors import (
    BUILT,
    TURNED,
)
from fastparse.kernels.core.arrays import Array, signed
from fastparse.kernels.core.hashing import mix
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import scratch

MAX_UNARIES = 6  # in a chain
EMPTY_FRAME = 0  # the list in `Grammar.frames` that has no other


class Chart(NamedTuple):
    """Room for one sentence, besides its forest."""

    kept: Array  # uint32: the nodes within their cells' beams, each with its symbol
    promises: Array  # of those
    bounds: Array  # uint32 [start, width, side] -> a range of `kept`
    outlook: Array  # as in `Cell`
    parents: Array  # uint32 [side] -> the tables of the cell at hand that have this role


@inner
def _is_wanted(subcat: int, unit: int) -> bool:
    """Whether a frame still needs the class of complement that is counted in `unit`s."""
    return not unit or subcat & (unit * MAX_COMPLEMENTS) != 0


@inner
def attach_all(
    here: Cell, sentence: TaggedSentence, sink: Scorer, chart: Chart, join: Array, share: float
) -> None:
    grammar, items, item = here.grammar, here.forest.items, scratch(np.uint16, 0, WIDTH)
    split, row = np.uint32(join[0]), np.uint32(join[1])
    (side, parent, table), gap = grammar.rows[row], here.start + split + 1
    heads = chart.bounds[np.uint64(here.start), split]
    others = chart.bounds[np.uint64(gap), np.uint64(here.end - gap - 1)]
    heads, others = (others, heads) if side == LEFT else (heads, others)
    for j in range(others[CLOSED], others[CLOSED + 1]):
        other, symbol = chart.kept[j]
        if grammar.attachments[side, parent, symbol] != row:
            continue
        least, unit = (
            here.search.least - share - chart.promises[j],
            grammar.symbols[symbol, COMPLEMENT],
        )
        for k in range(heads[side], heads[side + 1]):
            head = chart.kept[k, 0]
            fits = (chart.kept[k, 1] == parent) & (chart.promises[k] > least)
            if fits and _is_wanted(items[head, SUBCAT], unit):
                copy(item, items[head])
                weight = attach(sentence, sink, item, items[other], gap)
                first, second = (other, head) if side == LEFT else (head, other)
                offer(here, item, table, weight, first, second)


@inner
def _frames(grammar: Grammar, side: int, parent: int, head: int) -> Any:
    return np.int64(grammar.subcats[side, grammar.symbols[parent, CATEGORY], head])


@inner
def turn_all(here: Cell, sink: Scorer) -> None:
    grammar, forest, item = here.grammar, here.forest, scratch(np.uint16, 0, WIDTH)
    for node in range(np.uint32(forest.used[FIRST_NODE]), np.uint32(forest.used[NODES])):
        old = forest.items[node]
        table = grammar.phrases[old[SYMBOL], TURNED]
        done = is_alive(here, node, RIGHT) & (old[SUBCAT] == 0)
        if done & is_likely(here, table, promise(here, node)):
            frame = _frames(grammar, LEFT, old[SYMBOL], old[HEAD])
            while grammar.frames[frame] >= 0:
                copy(item, old)
                offer(here, item, table, turn(sink, item, grammar.frames[frame]), node, -1)
                frame += 1


@inner
def close_all(here: Cell, sink: Scorer) -> None:
    grammar, forest, item = here.grammar, here.forest, scratch(np.uint16, 0, WIDTH)
    for node in range(np.uint32(forest.used[FIRST_NODE]), np.uint32(forest.used[NODES])):
        table = grammar.phrases[forest.items[node, SYMBOL], BUILT]
        done = is_alive(here, node, LEFT) & (forest.items[node, SUBCAT] == 0)
        if done & is_likely(here, table, promise(here, node)):
            copy(item, forest.items[node])
            offer(here, item, table, close(sink, item), node, -1)


@outlined
def _score_lift(symbols: Array, sink: Scorer, child: Array, move: tuple[int, int, int]) -> Any:
    item = scratch(np.uint16, 0, WIDTH)
    copy(item, child)
    return lift(symbols, sink, item, *move)


@inner
def _lift(here: Cell, sink: Scorer, node: int, table: int, move: tuple[int, int, int]) -> None:
    """`move` is the parent, side and frame. Its events read only three fields of the child."""
    child, item = here.forest.items[np.uint64(node)], scratch(np.uint16, 0, WIDTH)
    head = np.int64(child[CATEGORY]) << 32 | np.int64(child[TAG]) << 16 | child[WORD]
    key = mix(mix(0, move[0] << 32 | move[1] << 16 | move[2]), head)
    if not is_known(sink.memo, key):
        remember(sink.memo, key, _score_lift(here.grammar.symbols, sink, child, move))
    copy(item, child)
    lift(here.grammar.symbols, Silent(0.0), item, *move)
    offer(here, item, table, recall(sink.memo, key), node, -1)


@inner
def lift_all(here: Cell, sink: Scorer, tables: Array) -> None:
    """Put the parents that `tables` stand for over the closed items, new ones included."""
    grammar, forest, node = here.grammar, here.forest, here.forest.used[FIRST_NODE]
    while node < forest.used[NODES]:
        child, promised = forest.items[np.uint64(node)], promise(here, node)
        for table in tables[: len(tables) * is_alive(here, node, CLOSED)]:
            side, parent = np.uint32(grammar.roles[table, 0]), np.uint32(grammar.roles[table, 1])
            state, unary = grammar.projections[child[SYMBOL], parent, side & LEFT], side == CLOSED
            fits = (state == table) | unary & (state >= 0) & (child[DEPTH] < MAX_UNARIES)
            if fits & is_likely(here, table, promised):
                frame = EMPTY_FRAME if unary else _frames(grammar, side, parent, child[CATEGORY])
                while grammar.frames[frame] >= 0:
                    move = signed(parent), signed(side), signed(grammar.frames[frame])
                    _lift(here, sink, node, table, move)
                    frame += 1
        node += 1
