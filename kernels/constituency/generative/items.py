"""The packed forest of the lexicalised chart.

Items that agree in all that the model still reads are one node.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.events import CLOSED, LEFT, SIDE, SYMBOL, copy
from fastparse.kernels.core.arrays import Array, Ints, Keys, Matrix
from fastparse.kernels.core.jit import inner
from fastparse.kernels.inference.forest import Walk

NODES, EDGES, FIRST_NODE = range(3)  # of `used`; the last is of the cell at hand
INSIDE, MERIT, PROMISE = range(3)  # of a node's scores
_FIRST, _SECOND, _NEXT, _PARENT = range(4)  # of an edge
_START, _END, _BEST_EDGE, _LAST_EDGE = range(4)  # of a node


class ItemForest(NamedTuple):
    items: Array
    nodes: Matrix
    scores: Array
    keys: Keys
    edges: Matrix
    weights: Array
    used: Array
    slots: Ints  # a cache from an item's key to its node

    def best_edge(self, node: int) -> Any:
        return np.int64(self.nodes[node, _BEST_EDGE])

    def children(self, node: int, edge: int) -> Any:
        return np.int64(self.edges[edge, _FIRST]), np.int64(self.edges[edge, _SECOND]), -1

    def expand(self, node: int, walk: Walk) -> Any:
        edge, count = self.nodes[node, _LAST_EDGE], 0
        while edge >= 0:
            walk.options[count], walk.scores[count] = edge, _through(self, edge)
            edge, count = self.edges[edge, _NEXT], count + 1
        return count

    def describe(self, node: int) -> Any:
        symbol = np.int64(self.items[node, SYMBOL]) if self.items[node, SIDE] == CLOSED else -1
        return np.int64(self.nodes[node, _START]), np.int64(self.nodes[node, _END]), symbol


@inner
def inside_of(forest: ItemForest, node: int) -> Any:
    return forest.scores[np.uint64(node), INSIDE] if node >= 0 else 0.0


@inner
def _through(forest: ItemForest, edge: int) -> Any:
    first, second = forest.edges[edge, _FIRST], forest.edges[edge, _SECOND]
    return forest.weights[edge] + inside_of(forest, first) + inside_of(forest, second)


@inner
def is_full(forest: ItemForest) -> Any:
    return forest.used[EDGES] == len(forest.weights)


@inner
def _new_node(forest: ItemForest, start: int, end: int) -> Any:
    node = np.uint64(forest.used[NODES])
    forest.used[NODES] += 1
    forest.nodes[node, _START], forest.nodes[node, _END] = start, end
    forest.nodes[node, _LAST_EDGE] = -1
    forest.scores[node, INSIDE] = forest.scores[node, MERIT] = -np.inf
    return np.uint32(node)


@inner
def node_of(forest: ItemForest, item: Array, key: Any, start: int, end: int) -> Any:
    """The node of the cell at hand that has this key, which is added if there is none."""
    slot = key & np.uint64(len(forest.slots) - 1)
    node = np.uint32(forest.slots[slot])
    if not (forest.used[FIRST_NODE] <= node < forest.used[NODES] and forest.keys[node] == key):
        node = _new_node(forest, start, end)
        forest.slots[slot], forest.keys[node] = node, key
        copy(forest.items[node], item)
    return node


@inner
def add_edge(forest: ItemForest, node: int, weight: float, first: int, second: int) -> None:
    edge, score = np.uint64(forest.used[EDGES]), weight + inside_of(forest, first)
    score += inside_of(forest, second)
    forest.used[EDGES] += 1
    forest.edges[edge, _FIRST], forest.edges[edge, _SECOND] = first, second
    forest.edges[edge, _NEXT], forest.edges[edge, _PARENT] = forest.nodes[node, _LAST_EDGE], node
    forest.weights[edge], forest.nodes[node, _LAST_EDGE] = weight, edge
    if score > forest.scores[node, INSIDE]:
        forest.scores[node, INSIDE], forest.nodes[node, _BEST_EDGE] = score, edge


@inner
def add_root(forest: ItemForest, top: int, size: int) -> int:
    """A node above the last cell's top nodes, if they span the sentence. Otherwise -1."""
    root = _new_node(forest, 0, size)
    forest.items[root, SIDE] = LEFT  # so that it has no row in a derivation
    for node in range(forest.used[FIRST_NODE], root):
        item, width = forest.items[node], forest.nodes[node, _END] - forest.nodes[node, _START]
        if item[SYMBOL] == top and item[SIDE] == CLOSED and width == size and not is_full(forest):
            add_edge(forest, root, 0.0, node, -1)
    return int(root) if forest.nodes[root, _LAST_EDGE] >= 0 else -1


@inner
def log_total(forest: ItemForest, root: int) -> Any:
    """A node's edges all come before those that it is a child of."""
    forest.scores[: root + 1, INSIDE] = -np.inf
    for edge in range(forest.used[EDGES]):
        own = forest.scores[forest.edges[edge, _PARENT]]
        own[INSIDE] = np.logaddexp(own[INSIDE], _through(forest, edge))
    return forest.scores[root, INSIDE]
