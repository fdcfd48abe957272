"""Grammars for the sparse chart, and the memory that it works in."""

import numpy as np

from fastparse.constituency.rules import Rules
from fastparse.core.strings import offsets_of
from fastparse.inference.inputs import buffers
from fastparse.kernels.constituency.guide import BATCH, ROLES, Guide, GuideChart
from fastparse.kernels.constituency.sparse import (
    NO_OPERAND,
    PAIR_BITS,
    SLOT_COLUMNS,
    SparseChart,
    SparseGrammar,
)
from fastparse.kernels.core.arrays import Array

_SPLITS_A_WORD, _ITEMS_A_WORD, _EDGES_A_WORD = 1000, 4000, 16_000  # beyond these, search narrows


def sparse_grammar(rules: Rules, guide: Guide) -> tuple[SparseGrammar, Array]:
    """Also each label's place among the binary rules and then the steps, which form one stage."""
    lefts, rights = (np.unique(rules.binary[:, side]) for side in (1, 2))
    keys = np.full((2, rules.tables), NO_OPERAND, np.uint32)
    keys[0, lefts], keys[1, rights] = np.arange(len(lefts)) * len(rights), np.arange(len(rights))
    own, sources = keys[0, rules.binary[:, 1]] + keys[1, rules.binary[:, 2]], rules.steps[:, 1]
    order = np.append(own.argsort(kind="stable"), len(own) + sources.argsort(kind="stable"))
    found, sizes = np.unique(own, return_counts=True)
    words, bits = np.divmod(found, PAIR_BITS)
    pairs = np.zeros((len(lefts) * len(rights) // PAIR_BITS + 1, 2), np.uint32)
    np.add.at(pairs[:, 0], words, np.uint32(1) << bits)
    pairs[words, 1] = np.searchsorted(words, words)
    return SparseGrammar(
        guide,
        keys,
        pairs,
        offsets_of(sizes),
        offsets_of(np.bincount(sources, minlength=rules.tables)) + np.int32(len(own)),
        np.append(rules.binary[:, 0], rules.steps[:, 0])[order].astype(np.uint32),
        np.append(rules.binary_weights, rules.step_weights)[order].astype(np.float32),
        int(rules.goal),
    ), order


def _new_guide_chart(longest: int) -> GuideChart:
    cells, splits = longest * (longest + 1) // 2 + BATCH, _SPLITS_A_WORD * longest
    insides, outsides = buffers([cells * ROLES] * 2, np.float32)
    return GuideChart(
        rows=np.empty(longest, np.int64),
        insides=insides,
        exponents=np.empty(cells, np.int32),
        slots=np.empty(cells, np.uint32),
        outsides=outsides.reshape(cells, ROLES),
        cells=np.empty((cells, 4), np.uint32),
        posteriors=np.empty(cells),
        roles=np.empty((cells, 2), np.int64),
        order=np.empty(cells + longest, np.uint32),
        splits=np.empty((splits, 2), np.uint32),
        factors=np.empty(splits, np.float32),
        shares=np.empty(longest),
    )


def new_chart(grammar: SparseGrammar, longest: int) -> SparseChart:
    guide, tables, labels = _new_guide_chart(longest), grammar.keys.shape[1], len(grammar.parents)
    items, edges = _ITEMS_A_WORD * longest + 2 * tables, _EDGES_A_WORD * longest + 2 * labels
    costs = buffers([3 * grammar.guide.costs.shape[1] // 4], np.uint32)[0].view(np.uint8)
    return SparseChart(
        guide,
        costs=costs.reshape(3, -1),
        slots=np.empty((len(guide.slots), SLOT_COLUMNS), np.uint32),
        items=np.empty((items, 3), np.uint32),
        insides=np.empty(items),
        peaks=np.empty(items),
        edges=np.empty((edges + 1, 4), np.uint32),
        values=np.empty(edges),
        operands=np.empty((2 * items, 2), np.uint32),
        latest=np.empty(tables, np.uint32),
        queue=np.empty((labels + 1, 3), np.uint32),
        used=np.zeros(4, np.int64),
    )
