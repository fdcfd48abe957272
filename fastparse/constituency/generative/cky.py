"""The two searches of a treebank PCFG: an exact one, and a faster one that a guide prunes."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph, csr_array

from fastparse.constituency import charts
from fastparse.constituency.chains import layered, unary_chains
from fastparse.constituency.notation import Productions
from fastparse.constituency.parses import Parses
from fastparse.constituency.sparse import new_chart, sparse_grammar
from fastparse.core.strings import offsets_of
from fastparse.kernels.constituency.generative.guided import Labels, parse_guided
from fastparse.kernels.constituency.generative.viterbi import RulesByParent, parse_best
from fastparse.kernels.constituency.guide import Guide
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.inference.forest import new_walk


def _logs(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.minimum(np.log(probabilities), 0)


def _unary_steps(rules: Array, scores: Array) -> list[charts.Step]:
    """Each rule once for each place that it has, from the bottom, in some best chain."""
    symbols, local = np.unique(rules, return_inverse=True)
    parents, children = local.reshape(-1, 2).T.astype(np.int32)
    graph = csr_array((1e-9 - scores, (children, parents)), (len(symbols), len(symbols)))
    below = csgraph.dijkstra(graph, return_predecessors=True)[1]
    steps, reached = list[charts.Step](), np.eye(len(symbols), dtype=np.bool_)
    while (chosen := (reached[:, children] & (below[:, parents] == children))).any():
        used = np.flatnonzero(chosen.any(0))
        steps += zip(*rules[used].T.tolist(), scores[used].tolist(), strict=True)
        bottoms, rows = np.nonzero(chosen)
        reached[:] = False
        reached[bottoms, parents[rows]] = True
    return steps


class FactoredCKY:
    """Exact search with a grammar that is factored so that few rules run over every split."""

    def __init__(self, productions: Productions) -> None:
        binary, unary, scores = productions.binary, productions.unary, _logs(productions.weights)
        size, tags = len(productions.symbols.spans), productions.emissions.shape[1]
        rules = [*map(charts.Product, *binary.T.tolist(), scores.tolist())]
        tables, products, steps = charts.factored(rules, size, tags)
        steps = _unary_steps(unary, scores[len(binary) :]) + steps
        self._program = charts.program_of(tables, tags, products, steps)

        order = np.argsort(parents := productions.parents(), kind="stable")
        children = np.vstack([binary[:, 1:], np.insert(unary[:, 1:], 1, -1, 1)])[order]
        starts = np.searchsorted(parents[order], np.arange(size + 1))
        self._rules = RulesByParent(starts, children, scores[order], tags, productions.start)

    def derive(self, starts: Array, lengths: Array, leaves: Array, k: int) -> Parses:
        """`leaves[word, tag]` are probabilities."""
        longest = int(lengths.max())
        fan = int(np.diff(self._rules.starts).max()) * longest + 1
        cells, out = charts.new_cells(self._program, longest), charts.new_output(lengths, k, fan)
        spare = new_walk(0, fan)
        parse_best(self._program, self._rules, starts, lengths, _logs(leaves), cells, spare, out)
        return Parses.of(out.parses)


class GuidedCKY:
    """Search for the one best tree in a sparse chart."""

    def __init__(self, productions: Productions, guide: Guide) -> None:
        chains, binary = unary_chains(productions), productions.binary
        rules, steps = layered(productions, chains)
        self._grammar, order = sparse_grammar(rules, guide)
        scores, members = _logs(productions.weights).tolist(), chains.members.tolist()
        unary = dict(
            zip(map(tuple, productions.unary.tolist()), scores[len(binary) :], strict=True)
        )
        labels = [*zip(scores, binary[:, :1].tolist(), strict=False)]
        for start, end in zip(chains.offsets[steps], chains.offsets[steps + 1], strict=True):
            chain = members[start:end]
            labels.append((sum(unary[rule] for rule in pairwise(chain)), chain[:-1]))
        scores, symbols = zip(*(labels[label] for label in order.tolist()), strict=True)
        flat = np.array([symbol for own in symbols for symbol in own], np.int32)
        self._labels = Labels(np.array(scores, float), offsets_of([*map(len, symbols)]), flat)

    def derive(self, starts: Array, lengths: Array, leaves: Array, pruning: float) -> Parses:
        chart, out = new_chart(self._grammar, int(lengths.max())), charts.new_parses(lengths, 1)
        least = math.exp(-pruning)
        parse_guided(self._grammar, self._labels, chart, least, starts, lengths, leaves, out)
        return Parses.of(out)
