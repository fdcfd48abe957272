"""The best tree of a treebank grammar among those that a sparse chart has."""

import math
from typing import NamedTuple

import numpy as np

from fastparse.kernels.constituency.derivations import ParseBuffer, end_parse
from fastparse.kernels.constituency.guide import START, WIDTH
from fastparse.kernels.constituency.sparse import (
    BEST,
    EDGES,
    ITEMS,
    LABEL,
    LEFT,
    PARENT,
    RIGHT,
    SLOT,
    TABLE,
    SparseChart,
    SparseGrammar,
    fill_chart,
)
from fastparse.kernels.core.arrays import Array, Floats, Ints, signed
from fastparse.kernels.core.jit import inner, kernel


class Labels(NamedTuple):
    """What each label of a sparse grammar adds to a tree."""

    scores: Array
    offsets: Ints
    symbols: Ints  # a binary rule's parent, or all but the bottom of a chain


@inner
def _viterbi(chart: SparseChart, scores: Array, leaves: Floats) -> None:
    """Put each item's best score in `peaks`."""
    items, bests = chart.items, chart.peaks
    bests[0] = 0
    for item in range(np.uint64(1), np.uint64(chart.used[ITEMS])):
        table, word = items[item, TABLE], chart.guide.cells[items[item, SLOT], START]
        bests[item] = math.log(leaves[word, table]) if table < leaves.shape[1] else -np.inf
    for edge in range(np.uint64(chart.used[EDGES])):
        row = chart.edges[edge]
        score, parent = scores[row[LABEL]] + bests[row[LEFT]] + bests[row[RIGHT]], row[PARENT]
        best = items[parent, BEST]
        items[parent, BEST] = np.uint32(edge) if score > bests[parent] else best
        bests[parent] = max(score, bests[parent])


@inner
def _write(chart: SparseChart, labels: Labels, tags: int, root: int, out: ParseBuffer) -> int:
    """The end of the tree's nodes, or 0 if there is no room for them."""
    stack, at, depth = chart.guide.order, signed(out.used[1]), 1
    stack[0] = root
    while depth:
        item, depth = chart.items[stack[depth - 1]], depth - 1
        cell, symbols = chart.guide.cells[item[SLOT]], labels.symbols[:1]
        if item[TABLE] >= tags:
            edge = chart.edges[item[BEST]]
            symbols = labels.symbols[labels.offsets[edge[LABEL]] : labels.offsets[edge[LABEL] + 1]]
            stack[depth], depth = edge[RIGHT], depth + (edge[RIGHT] > 0)
            stack[depth], depth = edge[LEFT], depth + 1
        if at + len(symbols) > len(out.nodes):
            return 0
        for symbol in symbols:
            out.nodes[at, 0], out.nodes[at, 1] = cell[START], cell[START] + cell[WIDTH] + 1
            out.nodes[at, 2], at = symbol if item[TABLE] >= tags else signed(item[TABLE]), at + 1
    return at


@kernel
def parse_guided(
    grammar: SparseGrammar,
    labels: Labels,
    chart: SparseChart,
    least: float,
    starts: Array,
    lengths: Array,
    leaves: Floats,
    out: ParseBuffer,
) -> None:
    """`leaves[word, tag]` are probabilities."""
    for sentence, size in enumerate(lengths):
        own = leaves[starts[sentence] :]
        root = fill_chart(grammar, chart, own, size, least)
        if root:
            _viterbi(chart, labels.scores, own)
            end = _write(chart, labels, leaves.shape[1], root, out)
            if end:
                end_parse(out, sentence, chart.peaks[root], end)
