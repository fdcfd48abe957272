"""Decision trees whose questions ask whether a feature's value lies in a range."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.kernels.core.arrays import LANES, Array, Ints, Matrix, signed
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.learning.features import Templates
from fastparse.kernels.learning.scoring import procedure_of

# Columns of a node. Its children are NO and NO + 1. In a leaf, NO is minus its row of scores.
FEATURE, LOW, HIGH, NO = range(4)
Nodes = Annotated[NDArray[np.int32], np.int32, (None, 4)]
_LEVELS = 4  # that lanes descend before those at a leaf are set aside


@inner
def _child(nodes: Nodes, node: int, value: int) -> int:
    """A leaf is its own."""
    at = np.uint64(node)
    no, low = signed(nodes[at, NO]), nodes[at, LOW]
    yes = np.uint32(value - low) < np.uint32(nodes[at, HIGH] - low)
    return no + int(yes) if no > 0 else node


class DecisionTrees(NamedTuple):
    """A tree for each procedure. Values are rows of the templates."""

    templates: Templates
    bounds: Ints  # of the procedures' actions
    nodes: Nodes  # node `k` is the root of procedure `k`
    scores: Annotated[NDArray[np.int16], np.int16, (None, None)]  # [leaf, action of the procedure]
    unit: float

    def prepare_scores(self, rows: Array, firsts: Ints) -> None:
        """Put each lane's leaf in its first row.

        The lanes take turns to go down one level, so that none waits for its own node to load.
        """
        lanes, reached = scratch(np.uint32, 0, LANES), scratch(np.uint32, 0, LANES)
        nodes, values, count = with_width(self.nodes, 4), with_width(rows, LANES), len(firsts)
        for lane in range(count):
            lanes[lane], reached[lane] = lane, procedure_of(self.bounds, firsts[lane])
        while count:
            for _ in range(_LEVELS):
                for lane in lanes[:count]:
                    keep_rolled()
                    node = reached[lane]
                    value = values[np.uint32(nodes[node, FEATURE]), lane]
                    reached[lane] = _child(nodes, node, value)
            walking, count = lanes[:count], 0
            for lane in walking:
                keep_rolled()
                lanes[np.uint64(count)] = lane
                count += nodes[reached[lane], NO] > 0
        for lane in range(len(firsts)):
            keep_rolled()
            values[0, lane] = -nodes[reached[lane], NO]
            prefetch(self.scores, values[0, lane] * self.scores.shape[1])

    def score_actions(
        self, rows: Array, lane: int, actions: Array, hidden: Array, scores: Array
    ) -> None:
        origin, leaf = self.bounds[procedure_of(self.bounds, actions[0])], rows[0, lane]
        for k in range(len(actions)):
            keep_rolled()
            scores[k] = self.scores[leaf, np.uint64(actions[k] - origin)]


@kernel
def find_leaves(nodes: Nodes, events: Array, leaves: Ints) -> None:
    for i in range(len(leaves)):
        node = 0
        while nodes[node, NO] > 0:
            node = _child(nodes, node, events[i, nodes[node, FEATURE]])
        leaves[i] = node


class Growth(NamedTuple):
    """The data that a tree grows from, and its workspace."""

    events: Array  # [event, feature]: values, in ranges that no two features share
    outcomes: Ints
    questions: Matrix  # feature, low and high
    least_gain: float  # in nats, over a node's events
    n_log_n: Array  # of every count
    order: Ints  # the events, those of a node together
    spans: Matrix  # of each node in `order`
    by_value: Matrix  # [value + 1, outcome], zero between nodes
    sums: Matrix  # running sums of the rows of `by_value` that are not zero
    places: Ints  # in `sums`, of the total below each value


@inner
def _entropy(growth: Growth, low: int, high: int, totals: Array, size: int) -> Any:
    """Of the outcomes, summed over the events on both sides of a question."""
    table, result, inside = growth.n_log_n, 0.0, 0
    for outcome in range(len(totals)):
        count = growth.sums[high, outcome] - growth.sums[low, outcome]
        result -= table[np.uint64(count)] + table[np.uint64(totals[outcome] - count)]
        inside += count
    return result + table[inside] + table[size - inside]


@outlined
def _best_question(growth: Growth, members: Ints, totals: Array) -> int:
    by_value, sums, places = growth.by_value, growth.sums, growth.places
    places[:] = 0
    for event in members:
        for value in growth.events[event]:
            by_value[value + 1, growth.outcomes[event]] += 1
            places[value + 1] = 1
    seen, sums[0] = 0, 0
    for value in range(len(places)):
        if places[value]:
            for outcome in range(len(totals)):
                sums[seen + 1, outcome] = sums[seen, outcome] + by_value[value, outcome]
                by_value[value, outcome] = 0
            seen += 1
        places[value] = seen
    best, least = -1, _entropy(growth, 0, 0, totals, len(members)) - growth.least_gain
    for question in range(len(growth.questions)):
        row = growth.questions[question]
        low, high = places[row[LOW]], places[row[HIGH]]
        entropy = _entropy(growth, low, high, totals, len(members)) if low < high else least
        if entropy < least:
            best, least = question, entropy
    return best


@kernel
def grow(growth: Growth, first: int, last: int, size: int, nodes: Nodes, counts: Matrix) -> int:
    """Split the nodes `first:last`, of `size` so far, by gain in entropy; return the new size."""
    for node in range(first, last):
        start, end = growth.spans[node, 0], growth.spans[node, 1]
        members, nodes[node], counts[node] = growth.order[start:end], 0, 0
        most = 0
        for event in members:
            counts[node, growth.outcomes[event]] += 1
            most = max(most, counts[node, growth.outcomes[event]])
        if most == len(members) or size + 2 > len(nodes):
            continue
        question = _best_question(growth, members, counts[node])
        if question < 0:
            continue
        for column in range(NO):
            nodes[node, column] = growth.questions[question, column]
        others = 0
        for k in range(len(members)):
            value = growth.events[members[k], nodes[node, FEATURE]]
            if value < nodes[node, LOW] or value >= nodes[node, HIGH]:
                members[k], members[others] = members[others], members[k]
                others += 1
        growth.spans[size, 0], growth.spans[size, 1] = start, start + others
        growth.spans[size + 1, 0], growth.spans[size + 1, 1] = start + others, end
        nodes[node, NO], size = size, size + 2
    return size
