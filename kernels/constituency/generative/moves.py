"""The moves that fill a cell of the lexicalised chart, in the order in which they are tried."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.agenda import (
    Agenda,
    Scorer,
    is_known,
    next_move,
    propose,
    recall,
)
from fastparse.kernels.constituency.generative.beam import (
    Cell,
    Grammar,
    is_alive,
    is_likely,
    promise,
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
    leaf,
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
from fastparse.kernels.core.jit import inner

MAX_UNARIES = 6  # in a chain
_EMPTY_FRAME = 0  # the list in `Grammar.frames` that has no other
_NO_KEY = np.uint64(0)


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
    return (unit == 0) | (subcat & (unit * MAX_COMPLEMENTS) != 0)


@inner
def _begin(agenda: Agenda, item: Array) -> Any:
    """The row of the next move, which starts from a copy of `item`."""
    copy(agenda.items[next_move(agenda)], item)
    return next_move(agenda)


@inner
def tag_all(here: Cell, sentence: TaggedSentence, sink: Scorer, tables: Array) -> None:
    for table in tables:
        if table < here.grammar.priors.shape[1]:
            leaf(sentence, sink, sink.agenda.items[next_move(sink.agenda)], here.start, table)
            propose(sink.agenda, table, -1, -1, 0.0, _NO_KEY)


@inner
def attach_all(
    here: Cell, sentence: TaggedSentence, sink: Scorer, chart: Chart, join: Array, share: float
) -> None:
    grammar, items = here.grammar, here.forest.items
    split, row = np.uint32(join[0]), np.uint32(join[1])
    side, parent, table = grammar.rows[row, 0], grammar.rows[row, 1], grammar.rows[row, 2]
    gap = here.start + signed(split) + 1
    heads = chart.bounds[np.uint64(here.start), split]
    others = chart.bounds[np.uint64(gap), np.uint64(here.end - gap - 1)]
    heads, others = (others, heads) if side == LEFT else (heads, others)
    for j in range(others[CLOSED], others[CLOSED + 1]):
        other, symbol = chart.kept[j, 0], chart.kept[j, 1]
        if grammar.attachments[side, parent, symbol] != row:
            continue
        least, unit = here.search.least - share, grammar.symbols[symbol, COMPLEMENT]
        for k in range(heads[side], heads[side + 1]):
            head, promised = chart.kept[k, 0], chart.promises[j] + chart.promises[k]
            fits = (chart.kept[k, 1] == parent) & (promised > least)
            if fits & _is_wanted(items[head, SUBCAT], unit):
                item = sink.agenda.items[_begin(sink.agenda, items[head])]
                attach(sentence, sink, item, items[other], gap)
                first, second = (other, head) if side == LEFT else (head, other)
                propose(sink.agenda, table, first, second, 0.0, _NO_KEY)


@inner
def _frames(grammar: Grammar, side: int, parent: int, head: int) -> Any:
    return np.int64(grammar.subcats[side, grammar.symbols[parent, CATEGORY], head])


@inner
def turn_all(here: Cell, sink: Scorer) -> None:
    grammar, forest = here.grammar, here.forest
    for node in range(np.uint32(forest.used[FIRST_NODE]), np.uint32(forest.used[NODES])):
        old = forest.items[node]
        table = grammar.phrases[old[SYMBOL], TURNED]
        done = is_alive(here, node, RIGHT) & (old[SUBCAT] == 0)
        if done & is_likely(here, table, promise(here, node)):
            frame = _frames(grammar, LEFT, old[SYMBOL], old[HEAD])
            while grammar.frames[frame] >= 0:
                turn(sink, sink.agenda.items[_begin(sink.agenda, old)], grammar.frames[frame])
                propose(sink.agenda, table, node, -1, 0.0, _NO_KEY)
                frame += 1


@inner
def close_all(here: Cell, sink: Scorer) -> None:
    grammar, forest = here.grammar, here.forest
    for node in range(np.uint32(forest.used[FIRST_NODE]), np.uint32(forest.used[NODES])):
        table = grammar.phrases[forest.items[node, SYMBOL], BUILT]
        done = is_alive(here, node, LEFT) & (forest.items[node, SUBCAT] == 0)
        if done & is_likely(here, table, promise(here, node)):
            close(sink, sink.agenda.items[_begin(sink.agenda, forest.items[node])])
            propose(sink.agenda, table, node, -1, 0.0, _NO_KEY)


@inner
def _lift(here: Cell, sink: Scorer, node: int, table: int, move: tuple[int, int, int]) -> None:
    """`move` is the parent, side and frame. Its events read only three fields of the child."""
    child = here.forest.items[np.uint64(node)]
    item = sink.agenda.items[_begin(sink.agenda, child)]
    head = np.int64(child[CATEGORY]) << 32 | np.int64(child[TAG]) << 16 | child[WORD]
    key = mix(mix(0, move[0] << 32 | move[1] << 16 | move[2]), head)
    if is_known(sink.memo, key):
        lift(here.grammar.symbols, Silent(0), item, *move)
        propose(sink.agenda, table, node, -1, recall(sink.memo, key), _NO_KEY)
    else:
        lift(here.grammar.symbols, sink, item, *move)
        propose(sink.agenda, table, node, -1, 0.0, key)


@inner
def lift_all(here: Cell, sink: Scorer, tables: Array, first: int) -> None:
    """Put the parents that `tables` stand for over the closed nodes from `first` on."""
    grammar, forest = here.grammar, here.forest
    for node in range(np.uint32(first), np.uint32(forest.used[NODES])):
        child, promised = forest.items[node], promise(here, node)
        for table in tables[: len(tables) * is_alive(here, node, CLOSED)]:
            side, parent = np.uint32(grammar.roles[table, 0]), np.uint32(grammar.roles[table, 1])
            state, unary = grammar.projections[child[SYMBOL], parent, side & LEFT], side == CLOSED
            fits = (state == table) | unary & (state >= 0) & (child[DEPTH] < MAX_UNARIES)
            if fits & is_likely(here, table, promised):
                frame = (
                    _EMPTY_FRAME
                    if unary
                    else _frames(grammar, signed(side), signed(parent), child[CATEGORY])
                )
                while grammar.frames[frame] >= 0:
                    move = signed(parent), signed(side), signed(grammar.frames[frame])
                    _lift(here, sink, node, table, move)
                    frame += 1
