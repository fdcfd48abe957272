"""A PCFG with its unary rules collapsed into chains, so that a span has two layers of symbols."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from fastparse.constituency.notation import Productions
from fastparse.constituency.rules import Rules
from fastparse.core.strings import offsets_of
from fastparse.inference.unaries import Chains
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.learning.tables import FloatVector

_LEAST_CHAIN = 1e-9


class UnaryChains(NamedTuple):
    """A model keeps these, as its features go by their numbers, which ties could change."""

    offsets: Ints
    members: Ints  # of the likeliest chain from each top to each bottom, sorted
    sums: FloatVector  # over all chains between the same ends


def unary_chains(productions: Productions) -> UnaryChains:
    unary, size = productions.unary, len(productions.symbols.spans)
    scores = np.log(productions.weights[len(productions.binary) :].clip(1e-300, 1))
    closed, (symbols, local) = Chains(unary, scores, summed=True), np.unique(unary, False, True)
    parents, children = local.reshape(-1, 2).T.astype(np.int32)
    costs = csr_array((1e-6 - scores, (parents, children)), (len(symbols), len(symbols)))
    above, names = csgraph.dijkstra(costs, return_predecessors=True)[1], symbols.tolist()
    found: dict[tuple[int, ...], float] = {(symbol,): 1.0 for symbol in range(size)}
    tops, bottoms = (symbols.searchsorted(ends).tolist() for ends in (closed.tops, closed.bottoms))
    for top, bottom, total in zip(tops, bottoms, np.exp(closed.scores).tolist(), strict=True):
        if total > _LEAST_CHAIN:
            path = [bottom]
            while path[0] != top:
                path.insert(0, above[top, path[0]])
            found[tuple(names[member] for member in path)] = total
    chains = sorted(found)
    members = np.array([member for chain in chains for member in chain], np.int32)
    sums = np.array([found[chain] for chain in chains], np.float32)
    return UnaryChains(offsets_of([*map(len, chains)]), members, sums)


def upper_tables(productions: Productions) -> Array:
    """Each symbol's table above a chain. Without unary rules, that is its own table."""
    uppers, parents = np.arange(len(productions.symbols.spans)), np.unique(productions.unary[:, 0])
    uppers[parents] = len(uppers) + np.arange(len(parents))
    return uppers


def layered(productions: Productions, chains: UnaryChains) -> tuple[Rules, Array]:
    """Binary rules build a symbol's own table from upper ones. Also the chain of each step."""
    binary, uppers = productions.binary, upper_tables(productions)
    tops, bottoms = chains.members[chains.offsets[:-1]], chains.members[chains.offsets[1:] - 1]
    steps = np.flatnonzero(uppers[tops] != tops)
    return Rules(
        int(uppers.max()) + 1,
        productions.emissions.shape[1],
        int(uppers[productions.start]),
        np.column_stack([binary[:, 0], uppers[binary[:, 1:]]]),
        productions.weights[: len(binary)],
        np.column_stack([uppers[tops], bottoms])[steps],
        chains.sums[steps].astype(float),
    ), steps
