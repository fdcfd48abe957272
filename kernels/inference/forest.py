"""The best, the k best and sampled derivations of any packed forest whose inside scores are known.

A forest is a named tuple with the three methods below. Nodes and edges are integers, and a negative
node is none. It may have cycles, as long as following best edges ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array, method
from fastparse.kernels.core.jit import inner

_MOST_CHILDREN = 3
best_edge = method("best_edge")  # (forest, node) -> edge
children = method("children")  # (forest, node, edge) -> three nodes
expand = method("expand")  # (forest, node, walk) -> count; fills walk.options and walk.scores


class Walk(NamedTuple):
    """Buffers. A derivation is its nodes, breadth first, and the edge taken at each."""

    nodes: Array
    edges: Array
    below: Array  # where each node's children start
    spare: Array
    options: Array  # the edges of one node
    scores: Array  # their inside scores, less any constant


class Ranking(NamedTuple):
    """Buffers for `next_best`, with a row for each derivation found so far."""

    edges: Array  # and in the last column, which no derivation reaches, how many there are
    detours: Array  # at each step, the best edge not yet tried there
    scores: Array  # the score of the best derivation that takes that detour
    promise: Array  # the greatest score in each row


def new_walk(steps: int, fan: int, *lanes: int) -> Walk:
    """Room for derivations of `steps` nodes, in a forest whose nodes have at most `fan` edges."""
    nodes, edges, below = np.empty((3, *lanes, steps + _MOST_CHILDREN), np.int64)
    spare, options = np.empty(steps + _MOST_CHILDREN, np.int64), np.empty(fan, np.int64)
    return Walk(nodes, edges, below, spare, options, np.empty(fan))


def new_ranking(walk: Walk, k: int) -> Ranking:
    edges, detours = np.empty((2, k, len(walk.spare)), np.int64)
    return Ranking(edges, detours, np.empty(edges.shape), np.empty(k))


@inner
def argmax(values: Array, count: int) -> int:
    best = 0
    for index in range(1, count):
        if values[index] > values[best]:
            best = index
    return best


@inner
def advance(forest: Any, walk: Walk, step: int, count: int, fixed: bool) -> int:
    """Queue the children of node `step` of `count`. The new count, or -1 if there is no room."""
    nodes, at = walk.nodes, np.uint64(step)
    if count + _MOST_CHILDREN > len(nodes):
        return -1
    edge = walk.edges[at] if fixed else best_edge(forest, nodes[at])
    walk.edges[at], walk.below[at] = edge, count
    first, second, third = children(forest, nodes[at], edge)
    nodes[np.uint64(count)] = first  # branches here would be mispredicted
    count += first >= 0
    nodes[np.uint64(count)] = second
    count += second >= 0
    nodes[np.uint64(count)] = third
    count += third >= 0
    return int(count)


@inner
def derive(forest: Any, root: int, walk: Walk, fixed: int) -> int:
    """Follow the first `fixed` of `walk.edges`, then best edges. The length, or -1 if too long."""
    walk.nodes[0], step, count = root, 0, 1
    while step < count:
        count = advance(forest, walk, step, count, step < fixed)
        step += 1
    return count


@inner
def _detour(forest: Any, node: int, taken: int, walk: Walk) -> tuple[int, float]:
    """The edge that ranks next after `taken`, and the change in score. The best edge is first."""
    count, best = expand(forest, node, walk), best_edge(forest, node)
    place = 0
    while walk.options[place] != taken:
        place += 1
    current, found, found_score = walk.scores[place], -1, -np.inf
    for index in range(count):
        score = walk.scores[index]
        later = taken == best or score < current or (score == current and index > place)
        if later and score > found_score and walk.options[index] != best:
            found, found_score = walk.options[index], score
    return found, min(found_score - current, 0.0)


@inner
def next_best(
    forest: Any, root: int, score: float, rank: int, walk: Walk, ranking: Ranking
) -> tuple[int, float]:
    """Put the derivation of a rank in `walk`. Call it for ranks 0, 1, ... with the best score.

    Returns what `derive` does, or 0 if there are no more, and the derivation's score. This is
    Lawler's (1972) partition: each derivation leaves an earlier one at one step, then is greedy.
    """
    step = -1
    if rank:
        source = argmax(ranking.promise, rank)
        score, scores = ranking.promise[source], ranking.scores[source]
        if score == -np.inf:
            return 0, score
        step = argmax(scores, ranking.edges[source, -1])
        scores[step] = -np.inf
        ranking.promise[source] = scores[argmax(scores, ranking.edges[source, -1])]
        for earlier in range(step):
            walk.edges[earlier] = ranking.edges[source, earlier]
        walk.edges[step] = ranking.detours[source, step]
    count = derive(forest, root, walk, step + 1)
    scores = ranking.scores[rank]
    scores[0], ranking.edges[rank, -1] = -np.inf, count
    for at in range(count):
        ranking.edges[rank, at], scores[at] = walk.edges[at], -np.inf
        if step <= at:
            ranking.detours[rank, at], loss = _detour(forest, walk.nodes[at], walk.edges[at], walk)
            scores[at] = score + loss
    ranking.promise[rank] = scores[argmax(scores, count)]
    return count, score


@inner
def _uniform(state: Array) -> Any:
    """The next number in [0, 1) from SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


class Sampler(NamedTuple):
    """A forest of summed scores whose "best" edge is drawn at random, so that `derive` samples."""

    forest: Any
    walk: Walk
    state: Array  # one uint64

    def best_edge(self, node: int) -> Any:
        count, scores = expand(self.forest, node, self.walk), self.walk.scores
        best = argmax(scores, count)
        shift, mass = scores[best], 0.0
        for index in range(count):
            mass += math.exp(scores[index] - shift)
            scores[index] = mass
        target = _uniform(self.state) * mass
        for index in range(count):
            if scores[index] > target:
                return self.walk.options[index]
        return self.walk.options[best]

    def children(self, node: int, edge: int) -> Any:
        return children(self.forest, node, edge)
