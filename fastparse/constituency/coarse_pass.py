"""Running the coarse grammar, which leaves the lexicalised chart a few states of a few spans."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array

from fastparse.constituency.rules import Rules, Runs
from fastparse.inference.inputs import buffers, check_memory
from fastparse.kernels.constituency.generative.coarse_inside import (
    GROUP,
    InsideChart,
    Products,
    Steps,
)
from fastparse.kernels.constituency.generative.pruning import (
    COLUMNS,
    Closure,
    Coarse,
    OutsideChart,
    prune_sentences,
)
from fastparse.kernels.constituency.generative.survivors import (
    ABOVE_UNARIES,
    BUILT,
    TURNED,
    Survivors,
)
from fastparse.kernels.constituency.strips import STRIP
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.inference.lanes import LANES

_FIRST_ROOM, _GROWTH = 500, 8  # a word's share of states, and the factor on too little
_RUN_STATES = 1 << 18  # few enough to stay in the cache between the passes
_MOST_STATES = 1 << 25  # a sentence that needs more gets the fallback


def _packed_size(count: int) -> int:
    """An odd number of cache lines, so that rows do not compete for places in the cache."""
    return count // 2 | LANES


def _packed(values: Array) -> Array:
    """Rows as `strips.pack` leaves them."""
    bits = (np.ascontiguousarray(values, np.float32).view(np.uint32) + 0x8000) >> 16
    halves = bits.reshape(len(bits), -1, 2, LANES)
    both = (halves[:, :, 0] << 16 | halves[:, :, 1]).reshape(len(bits), -1)
    rows = _floats(len(bits), _packed_size(bits.shape[1]))
    rows.view(np.uint32)[:, : both.shape[1]] = both
    return rows


def _floats(rows: int, columns: int) -> Array:
    return buffers([rows * columns], np.float32)[0].reshape(rows, columns)


def _grouped(rules: Rules, usable: Array, zero: int, spare: int) -> Steps:
    """The steps from `usable` tables, in groups of like length within each stage."""
    own, stages = usable[rules.steps[:, 1]], rules.stages()
    terms = csr_array((rules.step_weights[own], tuple(rules.steps[own].T)), (rules.tables,) * 2)
    firsts, sizes, parts = np.pad(terms.indptr, (0, 1)), np.pad(np.diff(terms.indptr), (0, 2)), []
    for stage in np.unique(stages):
        members = np.flatnonzero((stages == stage) & (sizes[: rules.tables] > 0))
        members = members[np.argsort(sizes[members], kind="stable")]
        parts.append(np.pad(members, (-len(members) % GROUP, 0), constant_values=spare))
    targets = np.concatenate(parts).reshape(-1, GROUP)
    bounds = np.append(0, sizes[targets].max(1).cumsum())
    groups = np.arange(len(targets)).repeat(np.diff(bounds))
    ranks, members = (np.arange(bounds[-1]) - bounds[groups])[:, None], targets[groups]
    places = np.where(ranks < sizes[members], firsts[members] + ranks, -1)
    sources, weights = np.append(terms.indices, zero)[places], np.append(terms.data, 0)[places]
    offsets = (array.astype(np.uint32) for array in (targets * LANES, bounds, sources * LANES))
    return Steps._make((*offsets, weights.astype(np.float32)))


def _columns(coarse: Coarse, products: Array, zero: int) -> tuple[Array, Array]:
    """The table of each column's outside score, and that of its inside score."""
    phrases, projections, insides = coarse.phrases, coarse.projections, np.arange(zero + 1)
    others = np.unique([*projections[projections >= 0], *phrases[:, [BUILT, TURNED]].flat])
    columns = np.append(products, others)
    columns = np.pad(columns, (0, -len(columns) % COLUMNS), constant_values=zero)
    # A phrase counts wherever it stands in a chain of unary rules.
    insides[phrases[:, BUILT]] = phrases[:, ABOVE_UNARIES]
    return columns, insides[columns]


def _weights(follow: Callable[[Array], Array], tables: int, rows: Array, columns: Array) -> Array:
    """Of the runs of steps from some tables to others. The one after the last has none."""
    reached = follow((np.arange(tables)[:, None] == rows).astype(np.float32))
    return _packed(np.pad(reached, ((0, 1), (0, 0)))[columns].T)


def _closure(coarse: Coarse) -> Closure:
    """Two more tables pad the vectors: one that stays `zero`, and a `spare` one to write to."""
    steps, tags, zero = coarse.program.word_steps, coarse.priors.shape[1], coarse.program.tables
    goal, spare, binary = int(coarse.phrases[-1, ABOVE_UNARIES]), zero + 1, coarse.operands
    rules = Rules(zero, tags, goal, binary, np.ones(len(binary)), steps.tables, steps.weights)
    runs, marks = Runs(rules), np.zeros(zero)
    marks[binary[:, 0]] = 1
    in_phrases = runs.up(marks) > 0
    phrasal = in_phrases[binary[:, 1:]].all(1)
    rows = np.argsort(~phrasal, kind="stable").astype(np.int32)
    # One more product, which builds nothing, has the whole sentence as an operand.
    padding = (0, 1 + -(len(rows) + 1) % STRIP)
    targets, lefts, rights = np.pad(binary[rows].T, ((0, 0), padding), constant_values=zero)
    lefts[len(rows)] = goal
    products = Products(
        (np.where(targets == zero, spare, targets) * LANES).astype(np.uint32),
        ((operands := np.append(lefts, rights)) * LANES).astype(np.uint32),
        int(phrasal.sum() + -phrasal.sum() % STRIP),
        _grouped(rules, marks < 1, zero, spare),
        _grouped(rules, in_phrases, zero, spare),
    )
    (outsides, insides), sources = _columns(coarse, targets, zero), np.append(targets, range(tags))
    check_memory(12 * zero * len(operands))
    down = _weights(runs.down, zero, operands, outsides)
    up = _weights(runs.up, zero, sources, insides)
    return Closure(products, len(rows), down, up, outsides.astype(np.int32), np.pad(rows, padding))


def _new_charts(closure: Closure, tables: int, longest: int) -> tuple[InsideChart, OutsideChart]:
    cells, operands = longest * (longest + 1) // 2 + LANES, len(closure.down)
    check_memory(8 * cells * operands)
    rows, products = max(operands, len(closure.up)), _floats(LANES, operands // 2)
    products[:] = 0
    return InsideChart(
        np.empty(longest, np.int64),
        np.empty(cells, np.int32),
        _floats(cells, _packed_size(operands)),
        _floats(tables + 2, LANES),
        products,
        np.empty((longest, 2), np.int64),
        np.empty(longest, np.float32),
    ), OutsideChart(
        np.empty(cells, np.uint32),
        _floats(cells, operands),
        _floats(2, len(closure.states)),
        _floats(2, operands // 2),
        np.empty(rows, np.uint32),
        np.empty(rows, np.float32),
    )


def _new_survivors(sentences: int, size: int) -> Survivors:
    return Survivors(
        np.empty(sentences + 1, np.int32),
        np.empty((size + 1, 4), np.int32),
        np.empty(size, np.int32),
        np.empty((size, 2), np.float32),
        np.empty((size, 2), np.int32),
        np.empty(size, np.float32),
        np.empty(3, np.int64),
    )


class CoarsePass:
    def __init__(self, coarse: Coarse) -> None:
        self._closure, self._tables = _closure(coarse), coarse.program.tables

    def prune(
        self, starts: Array, lengths: Array, leaves: Array, least: float
    ) -> Iterator[tuple[int, Survivors]]:
        """Each run's first sentence, and what is left of the run, which the next overwrites."""
        charts, first = _new_charts(self._closure, self._tables, int(lengths.max())), 0
        left = _new_survivors(len(lengths), min(_FIRST_ROOM * len(leaves), _RUN_STATES))
        while first < len(lengths):
            rest = starts[first:], lengths[first:], leaves
            if done := prune_sentences(self._closure, *charts, least, *rest, left):
                yield first, left._replace(sentences=left.sentences[: done + 1])
                first += done
            elif (size := len(left.tables)) < _MOST_STATES:
                left = _new_survivors(len(lengths), min(_GROWTH * size, _MOST_STATES))
            else:
                first += 1
