"""A PCFG with its unary rules collapsed into chains, and the forests that its posteriors leave."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from fastparse.constituency import charts
from fastparse.constituency.forests import Anchored, build_forests
from fastparse.constituency.grammar import Productions
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import Array
from fastparse.kernels.trees.anchored import END, LABEL, START, Builder
from fastparse.kernels.trees.pruning import Layers, Space, prune
from fastparse.strings import offsets_of, ranges

MAX_SYMBOLS, MAX_LABELS = 4096, 0xFFFF
_LEAST_CHAIN = 1e-9


def _chains(unary: Array, weights: Array, size: int) -> tuple[list[list[int]], Array]:
    """The likeliest chain from each top to each bottom, and the sum over all such chains."""
    symbols, local = np.unique(unary, return_inverse=True)
    steps = np.zeros((len(symbols), len(symbols)))
    np.add.at(steps, tuple(local.reshape(-1, 2).T), np.minimum(weights, 1 - 1e-12))
    sums = np.linalg.pinv(np.eye(len(symbols)) - steps, 1e-15)
    costs = 1e-6 - np.log(steps.clip(max=1), out=np.full_like(steps, -np.inf), where=steps > 0)
    above = csgraph.dijkstra(costs, return_predecessors=True)[1]
    found: dict[tuple[int, ...], float] = {(symbol,): 1.0 for symbol in range(size)}
    for top, bottom in np.argwhere(sums > _LEAST_CHAIN).tolist():
        path = [bottom]
        while top != path[0] >= 0:
            path.insert(0, above[top, path[0]])
        if path[0] == top:
            found[tuple(symbols[path].tolist())] = sums[top, bottom]
    return [*map(list, sorted(found))], np.array([found[chain] for chain in sorted(found)])


class Pruner:
    """Labels are the binary `rules`, then the `chains`, each a list of symbols from the top.

    As in a treebank's grammar, no symbol may have both words and rules.
    """

    def __init__(self, productions: Productions) -> None:
        symbols, start, binary, unary, weights, emissions = productions
        size, tags = len(symbols.spans), emissions.shape[1]
        if size > MAX_SYMBOLS:
            raise FastparseError(f"the grammar has more than {MAX_SYMBOLS:,} symbols")
        order = np.argsort(pairs := binary[:, 1] * size + binary[:, 2], kind="stable")
        self.rules, (self.chains, sums) = (
            binary[order],
            _chains(unary, weights[len(binary) :], size),
        )
        if len(weights := np.append(weights[order], sums).astype(np.float32)) > MAX_LABELS:
            raise FastparseError(f"the grammar has more than {MAX_LABELS:,} rules and chains")
        tops, bottoms = np.array([(chain[0], chain[-1]) for chain in self.chains]).T

        uppers, parents = np.arange(size, dtype=np.int32), np.unique(unary[:, 0])
        uppers[parents] = size + np.arange(len(parents))
        columns = self.rules[:, 0], *uppers[self.rules[:, 1:]].T, weights
        rules = [*zip(*(column.tolist() for column in columns), strict=False)]
        tables, products, steps = charts.factored(rules, size + len(parents), tags, 1.0)
        links = zip(uppers[tops].tolist(), bottoms.tolist(), sums.tolist(), strict=True)
        steps = charts.interleaved([link for link in links if link[0] >= size]) + steps
        self._layers = Layers(
            charts.program_of(tables, tags, products, steps),
            uppers,
            offsets_of(np.bincount(pairs, minlength=size * size)),
            offsets_of(np.bincount(tops)) + np.int32(len(binary)),
            np.append(self.rules[:, 0], bottoms).astype(np.int32),
            weights,
            np.log(np.maximum(weights, np.float32(1e-37))),
            start,
        )
        self._members = np.concatenate(self.chains)
        self._offsets = offsets_of([0] * len(binary) + [*map(len, self.chains)])

    def nodes(self, anchors: Array) -> tuple[Array, Array]:
        """First word, end and symbol of what some edges build, after the edge of each."""
        first = self._offsets[anchors[:, LABEL]]
        sizes = self._offsets[1:][anchors[:, LABEL]] - first
        edges, symbols = (
            np.arange(len(anchors)).repeat(sizes),
            self._members[ranges(first, sizes)[0]],
        )
        return edges, np.column_stack([anchors[edges, START], anchors[edges, END], symbols])

    def forests(self, offsets: Array, leaves: Array, pruning: float) -> Iterator[Anchored]:
        """Of the sentences that have a tree, given `leaves[word, tag]`."""
        layers, lengths = self._layers, np.diff(offsets).astype(np.int64)
        longest, program = int(lengths.max()), layers.program
        space = Space(
            charts.new_cells(program, longest),
            charts.chart_memory(program, longest),
            np.empty((longest * (longest + 1) // 2 * len(layers.uppers), 2), np.int32),
            np.empty((longest, longest, 2), np.int32),
            np.empty(len(layers.uppers), np.int32),
            np.empty((longest * len(self.rules), 5), np.int32),
        )
        logs = np.log(leaves, out=np.full_like(leaves, -np.inf), where=leaves > 0)
        leaves = leaves / np.maximum(leaves.max(1, keepdims=True), np.float32(1e-30))

        def fill(chosen: Array, out: Builder) -> None:
            prune(
                layers, space, float(pruning), offsets[chosen], lengths[chosen], leaves, logs, out
            )

        return build_forests(fill, np.arange(len(lengths)), lengths)
