"""The best trees of a treebank grammar, from its factored chart."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.derivations import KBestOutput, emit_best
from fastparse.kernels.constituency.factored import ChartCells, Program, cell, inside
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.inference.chart import pack_edge, unpack_edge
from fastparse.kernels.inference.forest import Walk, argmax
from fastparse.kernels.inference.items import pack, unpack
from fastparse.kernels.inference.recursions import ANY


class RulesByParent(NamedTuple):
    """The grammar as it was before factoring. A symbol's table has its number."""

    starts: Array  # of each parent's rules
    children: Array  # the second is -1 in a unary rule
    weights: Array
    tags: int  # how many symbols stand for words; they have no rules
    start: int


@inner
def _list_edges(rules: RulesByParent, cells: ChartCells, node: int, walk: Walk) -> int:
    symbol, width, start = unpack(node)
    walk.options[0], walk.scores[0], count = -1, 0.0, int(symbol < rules.tags)
    for rule in range(rules.starts[symbol], rules.starts[symbol + 1]):
        left, right = rules.children[rule, 0], rules.children[rule, 1]
        first = width if right < 0 else max(width - 1, 0) if right < rules.tags else 0
        for split in range(first, min(1 if left < rules.tags else ANY, width + (right < 0))):
            score = rules.weights[rule] + cells.values[cell(cells, left, split, start)]
            if right >= 0:
                score += cells.values[cell(cells, right, width - 1 - split, start + split + 1)]
            walk.options[count], walk.scores[count] = pack_edge(rule, split), score
            count += 1
    return count


class _ViterbiForest(NamedTuple):
    rules: RulesByParent
    cells: ChartCells
    spare: Walk

    def best_edge(self, node: int) -> Any:
        count = _list_edges(self.rules, self.cells, node, self.spare)
        return self.spare.options[argmax(self.spare.scores, count)]

    def expand(self, node: int, walk: Walk) -> Any:
        return _list_edges(self.rules, self.cells, node, walk)

    def children(self, node: int, edge: int) -> Any:
        if edge < 0:
            return -1, -1, -1
        (_, width, start), (rule, split) = unpack(node), unpack_edge(edge)
        left, right = self.rules.children[rule, 0], self.rules.children[rule, 1]
        second = pack(right, width - 1 - split, start + split + 1) if right >= 0 else -1
        return pack(left, split, start), second, -1

    def describe(self, node: int) -> Any:
        symbol, width, start = unpack(node)
        return start, start + width + 1, symbol


@kernel
def parse_best(
    program: Program,
    rules: RulesByParent,
    starts: Array,
    lengths: Array,
    leaves: Array,
    cells: ChartCells,
    spare: Walk,
    out: KBestOutput,
) -> None:
    for sentence, size in enumerate(lengths):
        inside(program, cells, leaves[starts[sentence] :], size)
        score = np.float64(cells.values[cell(cells, rules.start, size - 1, 0)])
        if score > -np.inf:
            root = pack(rules.start, size - 1, 0)
            emit_best(_ViterbiForest(rules, cells, spare), root, score, sentence, out)
