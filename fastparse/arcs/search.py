"""The best trees and the marginals of a graph's parts, for each order and class of tree."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastparse import inference
from fastparse.arcs.parts import ARCS, GRANDCHILDREN, SIBLINGS, Graph
from fastparse.core.dispatch import direct
from fastparse.inference.projective import Projective
from fastparse.kernels.arcs.carreras import GrandchildChart, build_forest
from fastparse.kernels.arcs.eisner import SparseChart, best_projective
from fastparse.kernels.arcs.families import climb, mark_tree
from fastparse.kernels.arcs.parts import DEPENDENT, chart_cells, mark_arcs, sibling_cells
from fastparse.kernels.core.arrays import LANES, Array, Ints
from fastparse.kernels.learning.hypergraph import Hypergraph, new_builder
from fastparse.learning.forests import forest_best, forest_marginals

SPARSE = 0  # sizes a group for the best first-order projective trees, which need no full chart
_GROUP_CELLS = {ARCS: 1 << 17, SIBLINGS: 1 << 20, GRANDCHILDREN: 1 << 19}
_GROUP_WORDS, _SPARSE_WORDS = 4096, 1 << 14
_chart_cells, _mark_arcs = direct(chart_cells), direct(mark_arcs)
_best_projective = direct(best_projective)


class _Subproblem(NamedTuple):
    """The trees that have the `fixed` heads and none of the `banned` arcs, and the best of them."""

    cost: float
    order: int  # breaks ties
    tree: Array
    fixed: Array
    banned: Array


def mst_k_best(scores: Array, k: int) -> list[tuple[Array, float]]:
    """One sentence's k best non-projective trees, by Lawler's (1972) partition."""
    size, found = len(scores), list[tuple[Array, float]]()
    queue: list[_Subproblem] = []
    problems, fixed, banned = scores[None], np.full(size, -1), np.empty((0, 2), int)
    splits = [(fixed, banned)]
    while len(found) < k:
        trees, totals = inference.mst(problems)
        for index in np.flatnonzero(totals > -np.inf).tolist():
            order = len(found) * size + index
            heapq.heappush(queue, _Subproblem(-totals[index], order, trees[index], *splits[index]))
        if not queue:
            break
        best = heapq.heappop(queue)
        tree, fixed, banned = best.tree, best.fixed, best.banned
        found.append((tree, -best.cost))
        # Each split keeps the tree's heads before one word, and bans that word's.
        words, before = np.arange(1, size), np.tri(size - 1, size, dtype=np.bool_)
        heads = np.where(before, tree, fixed)
        allowed = (heads[..., None] < 0) | (heads[..., None] == np.arange(size))
        allowed[:, banned[:, 0], banned[:, 1]] = allowed[words - 1, words, tree[1:]] = False
        problems = np.where(allowed, scores, -np.inf)
        splits = [(heads[w - 1], np.vstack([banned, (w, tree[w])])) for w in range(1, size)]
    return found


def best_arborescences(scores: Array, lengths: Array, k: int) -> tuple[Array, Array]:
    """What `inference.eisner_k_best` gives, for trees whose arcs may cross."""
    if k == 1:
        heads, totals = inference.mst(scores, lengths)
        return heads[:, None], totals[:, None]
    heads = np.full((len(scores), k, scores.shape[1]), -1)
    totals = np.full((len(scores), k), -np.inf)
    for sentence, size in enumerate((lengths + 1).tolist()):
        for rank, found in enumerate(mst_k_best(scores[sentence, :size, :size], k)):
            heads[sentence, rank, :size], totals[sentence, rank] = found
    return heads, totals


class TreeSearch:
    """Trees are given as `chosen[rank, part]`, with `totals[rank, sentence]` -inf for none."""

    def __init__(self, graph: Graph, projective: bool) -> None:
        self.graph, self.projective, self.kinds = graph, projective, len(graph.bounds) - 1

    @cached_property
    def _cells(self) -> Array:
        graph, cells = self.graph, np.empty(self.graph.bounds[1], np.int64)
        _chart_cells(graph.nodes, graph.arcs, graph.size, cells)
        return cells

    @cached_property
    def _most_heads(self) -> int:
        return int(np.diff(self.graph.parts.arcs_of).max())

    @cached_property
    def _sibling_cells(self) -> Array:
        graph = self.graph
        cells = np.empty(graph.bounds[2] - graph.bounds[1], np.int64)
        sibling_cells(graph.nodes, graph.parts, graph.size, self._most_heads, cells)
        return cells

    def _arcs(self, scores: Array) -> Array:
        shape = len(self.graph.lengths), self.graph.size, self.graph.size
        dense = np.full(shape, -np.inf, scores.dtype)
        dense.ravel()[self._cells] = scores[: self.graph.bounds[1]]
        return dense

    def _chart(self, scores: Array) -> Projective:
        lengths, size, siblings = self.graph.lengths, self.graph.size, None
        if self.kinds == SIBLINGS:
            siblings = np.zeros((len(lengths), size, self._most_heads, size), scores.dtype)
            siblings.ravel()[self._sibling_cells] = scores[self.graph.bounds[1] :]
        return Projective(self._arcs(scores), lengths, True, siblings, 1, packed=True)

    @cached_property
    def _forest(self) -> Hypergraph:
        graph, arcs = self.graph, self.graph.bounds[1]
        roots = np.empty(len(graph.lengths), np.int32)
        nodes = arcs * (2 * graph.size + 1) + len(roots) + 1
        builder = new_builder(nodes, (graph.bounds[-1] + arcs) * graph.size)
        tables = np.zeros((arcs, graph.size), np.int32), np.zeros(arcs, np.int32)
        build_forest(graph.nodes, GrandchildChart(graph.parts, builder, *tables), roots)
        return builder.forest(roots)

    def _tree(self, chosen: Array) -> Ints:
        """Each node's arc, or -1."""
        arcs = np.flatnonzero(chosen[: self.graph.bounds[1]])
        tree = np.full(len(self.graph.free), -1, np.int32)
        tree[self.graph.arcs[arcs, DEPENDENT]] = arcs
        return tree

    def _marked(self, tree: Ints) -> Array:
        chosen = np.zeros(self.graph.bounds[-1], np.bool_)
        mark_tree(self.graph.parts, tree, chosen)
        return chosen

    def complete(self, arcs: Array) -> Array:
        """All the parts of the trees that have these arcs."""
        return arcs if self.kinds == ARCS else self._marked(self._tree(arcs))

    def _from_heads(self, heads: Array, totals: Array) -> tuple[Array, Array]:
        """From `heads[sentence, rank, dependent]`."""
        graph = self.graph
        chosen = np.empty((heads.shape[1], graph.bounds[-1]), np.bool_)
        for rank in range(len(chosen)):
            _mark_arcs(graph.nodes, graph.arcs, np.ascontiguousarray(heads[:, rank]), chosen[rank])
            if self.kinds != ARCS:
                chosen[rank] = self.complete(chosen[rank])
        return chosen, totals.T

    def _best_first_order(self, scores: Array) -> tuple[Array, Array]:
        graph, arcs = self.graph, len(scores)
        shape = graph.size, (graph.size // LANES + 2) * LANES
        chart = SparseChart(
            leftward=np.empty(shape, np.float32),
            rightward=np.empty(shape, np.float32),
            outermost=np.empty(shape, np.int32),
            joined=np.empty(arcs, np.float32),
            splits=np.empty(arcs, np.int32),
            links=np.empty(arcs, np.int32),
            rightward_arcs=np.empty((arcs, 3), np.int32),
        )
        chosen, totals = np.zeros((1, arcs), np.bool_), np.empty((1, len(graph.lengths)))
        scores = np.ascontiguousarray(scores, np.float32)
        _best_projective(graph.nodes, graph.parts, scores, chart, chosen[0], totals[0])
        return chosen, totals

    def _best_projective(self, scores: Array, k: int) -> tuple[Array, Array]:
        if self.kinds == GRANDCHILDREN:
            return forest_best(self._forest, scores, k, 4 * self.graph.size)
        if k > 1:
            return self._from_heads(*self._chart(scores).k_best(k))
        if self.kinds == ARCS:
            return self._best_first_order(scores)
        heads, totals = self._chart(scores).best()
        return self._from_heads(heads[:, None], totals[:, None])

    def _best_arborescences(self, scores: Array, k: int) -> tuple[Array, Array]:
        """By the scores of arcs alone."""
        return self._from_heads(*best_arborescences(self._arcs(scores), self.graph.lengths, k))

    def _climb(self, scores: Array, chosen: Array) -> tuple[Array, Array]:
        """The trees at the top of the hill, and each arc's gain there."""
        graph, tree, gains = self.graph, self._tree(chosen), np.zeros(self.graph.bounds[1])
        climb(graph.nodes, graph.parts, scores.astype(float), tree, np.empty(len(tree)), gains)
        return self._marked(tree), gains

    def _best_climbed(self, scores: Array, k: int) -> tuple[Array, Array]:
        """The best projective tree after climbing, then the best projective ones as they are."""
        (chosen, totals), owners = self._best_projective(scores, k), self.graph.part_owners
        if (stuck := totals[0] == -np.inf).any():  # fixed heads cross
            chosen = np.where(stuck[owners], self._best_arborescences(scores, 1)[0], chosen)
            chosen[1:, stuck[owners]] = False
        top = self._climb(scores, chosen[0])[0]
        moved = np.bincount(owners[top != chosen[0]], minlength=len(stuck)) > 0
        chosen[1:] = np.where(moved[owners], chosen[:-1], chosen[1:])
        totals[1:] = np.where(moved, totals[:-1], totals[1:])
        chosen[0], totals[0] = top, np.bincount(owners[top], scores[top], len(stuck))
        return chosen, totals

    def best(self, scores: Array, k: int) -> tuple[Array, Array]:
        if self.projective:
            return self._best_projective(scores, k)
        return (self._best_arborescences if self.kinds == ARCS else self._best_climbed)(scores, k)

    def expect(self, scores: Array) -> tuple[Array, Array]:
        """Log partitions and marginals. Second-order ones are over projective trees."""
        if self.kinds == GRANDCHILDREN:
            return forest_marginals(self._forest, scores)
        if self.kinds == ARCS:
            solve = inference.eisner_marginals if self.projective else inference.matrix_tree
            log_z, arcs = solve(self._arcs(scores), self.graph.lengths)
            return log_z, arcs.ravel()[self._cells]
        log_z, (arcs, parts) = self._chart(scores).marginals()
        return log_z, np.append(arcs.ravel()[self._cells], parts.ravel()[self._sibling_cells])

    def expect_each(self, scores: Array) -> tuple[Array, Array]:
        """`expect` for each row of scores of arcs, over projective trees and in one pass."""
        lengths, size, rows = self.graph.lengths, self.graph.size, len(scores)
        dense = np.full((rows, len(lengths) * size * size), -np.inf, scores.dtype)
        for row, own in zip(dense, scores, strict=True):
            row[self._cells] = own
        all_lengths = np.concatenate([lengths] * rows)
        log_z, arcs = inference.eisner_marginals(dense.reshape(-1, size, size), all_lengths)
        return log_z.reshape(rows, -1), arcs.reshape(rows, -1).take(self._cells, 1)

    def certainty(self, scores: Array, best: Array) -> Array:
        """Each arc's marginal. Where that is intractable, those of the changes to the best tree."""
        if self.projective or self.kinds == ARCS:
            return self.expect(scores)[1][: self.graph.bounds[1]]
        gains = self._arcs(self._climb(scores, best)[1].astype(np.float32))
        marginals: Array = inference.matrix_tree(gains, self.graph.lengths)[1].ravel()[self._cells]
        return marginals


def groups(lengths: Array, chosen: Array, kinds: int) -> Iterator[Array]:
    """Some sentences, longest first, in groups whose charts stay in cache."""
    order, done = chosen[(-lengths[chosen]).argsort(kind="stable")], 0
    while done < len(order):
        size = int(lengths[order[done]]) + 1
        if kinds == SPARSE:
            count = _SPARSE_WORDS // size
        else:
            cells = size ** (2 + (kinds > ARCS))
            count = min(_GROUP_CELLS[kinds] // cells, _GROUP_WORDS // size) or 1
        count -= count % 16 * (count > 16)  # whole vectors of sentences
        yield order[done : done + count]
        done += count
