"""The forests that a PCFG's posteriors leave."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastparse.constituency.chains import UnaryChains, layered, upper_tables
from fastparse.constituency.forests import FEW_WORDS, Anchored, build_forests
from fastparse.constituency.guide import learn_guide
from fastparse.constituency.notation import Productions
from fastparse.constituency.sparse import new_chart, sparse_grammar
from fastparse.core.errors import FastparseError
from fastparse.core.modelfile import require, within
from fastparse.core.strings import ranges
from fastparse.kernels.constituency.anchored import END, LABEL, START, AnchoredBuilder
from fastparse.kernels.constituency.crf.pruning import Layers, PruningBuffers, prune
from fastparse.kernels.constituency.guide import Guide
from fastparse.kernels.core.arrays import Array

MAX_LABELS = 0xFFFF


class Purpose(NamedTuple):
    words: int  # about so many make a forest
    margin: float  # on the least posterior, while the chart is built from the guide's estimates


# Training must meet the rules that the guide underrates, or the model would rely on their absence.
TRAINING, SEARCH = Purpose(FEW_WORDS, 0.005), Purpose(2048, 0.3)


def verify_chains(chains: UnaryChains, productions: Productions) -> None:
    (offsets, members, sums), size = chains, len(productions.symbols.spans)
    require(0 < len(sums) <= MAX_LABELS - len(productions.binary), "a chain")
    require(len(offsets) == len(sums) + 1 and (np.diff(offsets) > 0).all(), "a chain")
    require(offsets[0] == 0 and offsets[-1] == len(members) and within(members, size), "a chain")
    require(within(sums, 1 << 20), "a chain")


class RulePruner:
    """Labels are the binary `rules`, then the `chains`, each a list of symbols from the top.

    As in a treebank's grammar, no symbol may have both words and rules.
    """

    def __init__(self, productions: Productions, chains: UnaryChains, guide: Guide) -> None:
        binary, size = productions.binary, len(productions.symbols.spans)
        order = np.argsort(binary[:, 1].astype(np.int64) * size + binary[:, 2], kind="stable")
        (offsets, self._members, sums), self.rules = chains, binary[order]
        self.chains = [chain.tolist() for chain in np.split(self._members, offsets[1:-1])]
        weights = np.append(productions.weights[order], sums).astype(np.float32)
        if len(weights) > MAX_LABELS:
            raise FastparseError(f"the grammar has more than {MAX_LABELS:,} rules and chains")
        rules, steps = layered(productions, chains)
        grammar, places = sparse_grammar(rules, guide if guide.costs.size else learn_guide(rules))
        labels = np.append(order.argsort(), len(binary) + steps)[places].astype(np.int32)
        tops, empties = self._members[offsets[:-1]], np.full(rules.tables, -1, np.int32)
        alone = np.flatnonzero(upper_tables(productions)[tops] == tops)
        empties[tops[alone]] = len(binary) + alone
        self._layers = Layers(grammar, labels, empties, np.log(weights.clip(1e-37)))
        self._offsets = np.pad(offsets, (len(binary), 0))

    def nodes(self, anchors: Array) -> tuple[Array, Array]:
        """First word, end and symbol of what some edges build, after the edge of each."""
        first = self._offsets[anchors[:, LABEL]]
        sizes = self._offsets[1:][anchors[:, LABEL]] - first
        edges = np.arange(len(anchors)).repeat(sizes)
        symbols = self._members[ranges(first, sizes)[0]]
        return edges, np.column_stack([anchors[edges, START], anchors[edges, END], symbols])

    def forests(
        self, offsets: Array, leaves: Array, pruning: float, purpose: Purpose
    ) -> Iterator[Anchored]:
        """Of the sentences that have a tree, given probabilities `leaves[word, tag]`."""
        layers, lengths, least = self._layers, np.diff(offsets).astype(np.int64), math.exp(-pruning)
        chart = new_chart(layers.grammar, int(lengths.max()))
        nodes, links = np.empty_like(chart.items), np.empty(len(chart.edges), np.uint32)
        space = PruningBuffers(chart, np.empty_like(chart.insides), nodes, links)

        def fill(chosen: Array, out: AnchoredBuilder) -> int:
            given = offsets[chosen], lengths[chosen], leaves
            return prune(layers, space, least * purpose.margin, least, *given, out)

        return build_forests(fill, np.arange(len(lengths)), lengths, purpose.words)
