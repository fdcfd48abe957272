"""The lexicalised chart: bottom-up, in what the coarse pass leaves, with a beam in each cell."""

import numpy as np

from fastparse.kernels.constituency.derivations import KBestOutput, emit_best
from fastparse.kernels.constituency.generative.agenda import (
    MOVES,
    QUESTIONS,
    Agenda,
    Scorer,
    answer_questions,
    has_room,
    remember,
)
from fastparse.kernels.constituency.generative.beam import (
    BEST,
    LIKELIEST,
    Cell,
    Grammar,
    Thresholds,
    is_alive,
    offer,
    promise,
)
from fastparse.kernels.constituency.generative.events import (
    CLOSED,
    SYMBOL,
    TaggedSentence,
    sentence_at,
)
from fastparse.kernels.constituency.generative.items import (
    EDGES,
    FIRST_NODE,
    INSIDE,
    NODES,
    ItemForest,
    add_root,
    is_full,
    log_total,
)
from fastparse.kernels.constituency.generative.moves import (
    Chart,
    attach_all,
    close_all,
    lift_all,
    tag_all,
    turn_all,
)
from fastparse.kernels.constituency.generative.survivors import (
    CELL_START,
    CELL_WIDTH,
    FIRST_JOIN,
    FIRST_STATE,
    OUTSIDE,
    POSTERIOR,
    Survivors,
)
from fastparse.kernels.core.arrays import Array, Keys, signed
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import scratch

_BUILD, _TURN, _CLOSE, _CHAIN, _OPEN = range(5)  # a cell's stages; chains grow a level at a time


@inner
def _enter(here: Cell, chart: Chart, left: Survivors, first: int, end: int) -> tuple[int, int]:
    """Spread out a cell's states. Returns how many of them open a phrase, and close one."""
    opening, closing, likeliest = 0, 0, -np.inf
    for state in range(np.uint32(first), np.uint32(end)):
        table, posterior = np.uint32(left.tables[state]), left.scores[state, POSTERIOR]
        here.outlook[table, OUTSIDE] = left.scores[state, OUTSIDE]
        here.outlook[table, POSTERIOR], likeliest = posterior, max(likeliest, posterior)
        role = here.grammar.roles[table, 0]
        chart.parents[0, np.uint64(opening)] = chart.parents[1, np.uint64(closing)] = table
        opening, closing = opening + (0 <= role < CLOSED), closing + (role == CLOSED)
    here.forest.used[FIRST_NODE] = here.forest.used[NODES]
    here.peaks[BEST], here.peaks[LIKELIEST] = -np.inf, min(likeliest, 0.0)
    return opening, closing


@inner
def _keep(here: Cell, chart: Chart, kept: int) -> int:
    forest = here.forest
    bounds = chart.bounds[np.uint64(here.start), np.uint64(here.end - here.start - 1)]
    for side in range(CLOSED + 1):
        bounds[side] = kept
        for node in range(np.uint32(forest.used[FIRST_NODE]), np.uint32(forest.used[NODES])):
            at = np.uint64(kept)
            chart.kept[at, 0], chart.kept[at, 1] = node, forest.items[node, SYMBOL]
            chart.promises[at] = promise(here, node)
            kept += is_alive(here, node, side)
    bounds[CLOSED + 1] = kept
    return kept


@inner
def _settle(here: Cell, sink: Scorer) -> None:
    """Score the agenda's moves and offer them. Too many of them count as a full forest."""
    agenda = sink.agenda
    if has_room(agenda):
        answer_questions(sink)
        for move in range(np.uint32(agenda.used[MOVES])):
            weight, links = agenda.weights[move], agenda.links[move]
            if agenda.move_keys[move]:
                remember(sink.memo, agenda.move_keys[move], weight)
            offer(here, agenda.items[move], links[0], weight, links[1], links[2])
    else:
        here.forest.used[EDGES] = len(here.forest.weights)
    agenda.used[MOVES] = agenda.used[QUESTIONS] = 0


@inner
def _fill_cell(
    here: Cell, sentence: TaggedSentence, sink: Scorer, chart: Chart, left: Survivors, cell: int
) -> None:
    own, following, used = left.cells[cell], left.cells[cell + 1], here.forest.used
    opening, closing = _enter(here, chart, left, own[FIRST_STATE], following[FIRST_STATE])
    stage, unlifted = _BUILD, used[FIRST_NODE]
    while stage <= _OPEN:  # a loop, so that `_settle` is compiled once
        if stage == _BUILD:
            tag_all(here, sentence, sink, chart.parents[1, : closing * (own[CELL_WIDTH] == 0)])
            for join in range(np.uint32(own[FIRST_JOIN]), np.uint32(following[FIRST_JOIN])):
                attach_all(here, sentence, sink, chart, left.joins[join], left.shares[join])
        elif stage == _TURN:
            turn_all(here, sink)
        elif stage == _CLOSE:
            close_all(here, sink)
        else:
            chains = stage == _CHAIN
            tables = chart.parents[1, :closing] if chains else chart.parents[0, :opening]
            lift_all(here, sink, tables, unlifted if chains else used[FIRST_NODE])
            unlifted = used[NODES]
        _settle(here, sink)
        stage += stage != _CHAIN or used[NODES] == unlifted
    for table in left.tables[own[FIRST_STATE] : following[FIRST_STATE]]:
        here.outlook[np.uint32(table), POSTERIOR] = -np.inf


@outlined
def _emit(forest: ItemForest, root: int, sentence: int, out: KBestOutput) -> None:
    emit_best(forest, root, forest.scores[root, INSIDE], sentence, out)


@kernel
def parse_lexicalised(
    grammar: Grammar,
    search: Thresholds,
    words: TaggedSentence,
    starts: Array,
    lengths: Array,
    first: int,
    left: Survivors,
    chart: Chart,
    forest: ItemForest,
    agenda: Agenda,
    memo: Keys,
    out: KBestOutput,
    totals: Array,
) -> int:
    """Parse the sentences from `first` on, of which the coarse pass has `left` something.

    Returns how many were done before one filled the forest.
    """
    sink = Scorer(grammar.counts, grammar.cases, not search.sums, memo, agenda)
    peaks = scratch(np.float64, 0, 2)
    for done in range(len(left.sentences) - 1):
        size, kept = lengths[first + done], 0
        sentence = sentence_at(words, starts[first + done], size)
        forest.used[NODES] = forest.used[EDGES] = forest.used[FIRST_NODE] = 0
        for start in range(size):
            chart.bounds[start, : size - start] = 0
        for cell in range(left.sentences[done + 1] - 1, left.sentences[done] - 1, -1):
            start = signed(left.cells[cell, CELL_START])
            end = start + left.cells[cell, CELL_WIDTH] + 1
            here = Cell(grammar, search, forest, chart.outlook, peaks, start, end)
            _fill_cell(here, sentence, sink, chart, left, cell)
            kept = _keep(here, chart, kept)
        root = add_root(forest, len(grammar.symbols) - 1, size)
        if is_full(forest):
            return done
        if root >= 0 and search.sums:
            totals[first + done] = log_total(forest, root)
        elif root >= 0:
            _emit(forest, root, first + done, out)
    return len(left.sentences) - 1
