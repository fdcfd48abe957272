"""The best projective tree of a first-order model, by Eisner's algorithm over the arcs kept.

With k heads a word it takes O(kn²) steps, where the full chart takes O(n³). A complete span is a
head with its descendants on one side, out to some end. Spans come by their right ends.
Ties are broken as in `inference`, so the tree is also the first of a k-best list.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.nodes import MOST_NODES, Nodes, element
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, Parts
from fastparse.kernels.core.arrays import Array, Floats, Ints, Matrix, signed
from fastparse.kernels.core.bits import lanes_above, trailing_zeros
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load, maximum, store
from fastparse.kernels.inference.lanes import LANES, greatest, repeat, where_greater

_ALL_LANES = (1 << LANES) - 1


class SparseChart(NamedTuple):
    """Tables have a row for each head's position, and a column for each end and a vector more."""

    leftward: Floats  # the scores of complete spans
    rightward: Floats
    outermost: Matrix  # the arcs of those on both sides
    joined: Floats  # of each arc: its score, with the best two spans between its ends
    splits: Ints  # the end of the left one of those
    links: Ints  # of a leftward arc: the next one of its head
    rightward_arcs: Matrix  # the usable ones so far, with where the rows of their two ends start


@inner
def _join(chart: SparseChart, arc: int, score: Any, left: int, right: int) -> Any:
    first, second = chart.rightward[np.uint64(left)], chart.leftward[np.uint64(right)]
    best, split = np.float32(-np.inf), left
    for at in range(left, right, LANES):
        keep_rolled()
        sums = load(first, at, LANES) + load(second, at + 1, LANES)
        peak = greatest(sums)
        place = at + trailing_zeros(lanes_above(peak - sums, 0) ^ _ALL_LANES)
        best, split = max(best, peak), place if peak > best else split
    chart.joined[np.uint64(arc)], chart.splits[np.uint64(arc)] = best + score, split
    return best + score


@inner
def _extend_rightward(chart: SparseChart, count: int, end: int) -> None:
    """The latest arcs go first, so that a word's span is finished before its head needs it."""
    spans, outermost, arcs = chart.rightward, chart.outermost, chart.rightward_arcs
    for k in range(count - 1, -1, -1):
        keep_rolled()
        arc, head = element(arcs, 3 * k), element(arcs, 3 * k + 1) + end
        word = element(arcs, 3 * k + 2) + end
        old, new = load(spans, head, 1), load(spans, word, 1) + load(chart.joined, arc, 1)
        store(outermost, head, where_greater(old, new, load(outermost, head, 1), arc))
        store(spans, head, maximum(new, old))


@inner
def _fill(chart: SparseChart, parts: Parts, scores: Floats, root: int, length: int) -> None:
    waiting, rows, count = scratch(np.int32, 0, MOST_NODES), parts.rows, 0
    stride = chart.rightward.shape[1]
    for word in range(length + 1):
        waiting[word] = -1
        for at in range(0, length + LANES + 1, LANES):
            keep_rolled()
            store(chart.leftward[word], at, repeat(scores, -np.inf))
            store(chart.rightward[word], at, repeat(scores, -np.inf))
        chart.leftward[word, word] = chart.rightward[word, word] = 0
    for right in range(1, length + 1):
        own, choices = chart.leftward[np.uint64(right)], chart.outermost[np.uint64(right)]
        arc = signed(waiting[np.uint64(right)])
        while arc >= 0:
            left = rows[np.uint64(arc), DEPENDENT] - root
            score = _join(chart, arc, scores[np.uint64(arc)], left, right)
            for at in range(0, left + 1, LANES):
                keep_rolled()
                old = load(own, at, LANES)
                new = load(chart.leftward[np.uint64(left)], at, LANES) + score
                store(choices, at, where_greater(old, new, load(choices, at, LANES), arc))
                store(own, at, maximum(new, old))
            arc = signed(chart.links[np.uint64(arc)])
        for arc in range(
            parts.arcs_of[np.uint64(root + right)], parts.arcs_of[np.uint64(root + right + 1)]
        ):
            head = rows[np.uint64(arc), HEAD] - root
            if head > right:
                chart.links[np.uint64(arc)] = waiting[np.uint64(head)]
                waiting[np.uint64(head)] = arc
            elif head:
                row = chart.rightward_arcs[np.uint64(count)]
                row[0], row[1], row[2] = arc, head * stride, right * stride
                count += _join(chart, arc, scores[np.uint64(arc)], head, right) > -np.inf
        _extend_rightward(chart, count, right)


@inner
def _choose(
    chart: SparseChart, rows: Matrix, root: int, top: int, length: int, chosen: Array
) -> None:
    """Mark the arcs below the word at `top`."""
    spans, count = scratch(np.int32, MOST_NODES, 2), 0
    for end in (1, length):
        spans[count, 0], spans[count, 1], count = top, end, count + (end != top)
    while count:
        count -= 1
        head, end = signed(spans[np.uint64(count), 0]), signed(spans[np.uint64(count), 1])
        arc = np.uint32(chart.outermost[np.uint64(head), np.uint64(end)])
        word, split, chosen[arc] = rows[arc, DEPENDENT] - root, signed(chart.splits[arc]), True
        for near, far in ((word, end), (min(word, head), split), (max(word, head), split + 1)):
            spans[np.uint64(count), 0], spans[np.uint64(count), 1] = near, far
            count += near != far


@kernel
def best_projective(
    nodes: Nodes, parts: Parts, scores: Floats, chart: SparseChart, chosen: Array, totals: Array
) -> None:
    """Mark each sentence's best tree in `chosen`. Its total is -inf if it has none."""
    for sentence in range(len(totals)):
        root = signed(nodes.roots[sentence])
        length, best, top = nodes.roots[sentence + 1] - root - 2, np.float32(-np.inf), -1
        _fill(chart, parts, scores, root, length)
        for word in range(1, length + 1):
            arc = signed(parts.arcs_of[np.uint64(root + word)])  # that from the root would be first
            score = scores[np.uint64(arc)] + chart.leftward[word, 1] + chart.rightward[word, length]
            if (parts.rows[np.uint64(arc), HEAD] == root) & (score > best):
                best, top = score, arc
        totals[sentence] = best
        if top >= 0:
            chosen[top] = True
            _choose(chart, parts.rows, root, parts.rows[top, DEPENDENT] - root, length, chosen)
