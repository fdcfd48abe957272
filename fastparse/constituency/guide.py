"""Learning a guide from a grammar alone, by sorting its binary rules into a few classes.

This is multilevel coarse-to-fine parsing (Charniak et al. 2006) with a projected grammar (Petrov
and Klein 2007). The classes keep as much as they can of the mutual information between a rule and
its children, as Brown's classes of words do.
"""

from functools import cached_property

import numpy as np

from fastparse.constituency.rules import Rules, Runs
from fastparse.core.modelfile import require, within
from fastparse.kernels.constituency.guide import (
    CLASSES,
    COSTS,
    COSTS_A_BIT,
    MOST_COST,
    ROLES,
    Guide,
)
from fastparse.kernels.core.arrays import Array

NO_GUIDE = Guide(
    np.empty((0, ROLES), np.float32), np.empty((0, CLASSES), np.float32), np.empty((0, 0), np.uint8)
)

_DEPTH, _SETTLED = 200, 1e-3  # of the sums over all trees
_TINY = 1e-30
_FLOOR = 1e-9  # of the guide's probabilities, which keeps its charts within the range of floats
_RULES_SORTED = 5000  # the others then join the nearest class
_NEW_A_ROUND, _SPARE_ROUNDS = 8, 5
_LOOSE, _TIGHT = 1e-2, 1e-3  # smoothing, while classes are founded and while they are merged


def _shares(counts: Array) -> Array:
    return np.asarray(counts / np.maximum(counts.sum(1, keepdims=True), _TINY))


def _entropies(counts: Array) -> Array:
    """Of each row, times its total."""
    return np.asarray(-(counts * np.log(_shares(counts) + _TINY)).sum(1))


class _Flows(Runs):
    """How often a grammar uses each rule, in the trees that it generates."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.rules, self.columns = rules, np.ascontiguousarray(rules.binary.T, np.intp)

    def _by_table(self, tables: Array, values: Array) -> Array:
        return np.bincount(tables, values, self.rules.tables)

    @cached_property
    def insides(self) -> Array:
        """The weight of all that each table derives. It is 1 throughout a treebank's PCFG."""
        (parents, lefts, rights), rules = self.columns, self.rules
        insides = self.up(words := 1.0 * (np.arange(rules.tables) < rules.tags))
        for _ in range(_DEPTH):
            built = self._by_table(parents, rules.binary_weights * insides[lefts] * insides[rights])
            insides, old = np.minimum(self.up(words + built), 1e3), insides
            if (insides <= old * (1 + _SETTLED)).all():
                break
        return np.maximum(insides, _TINY)

    @cached_property
    def products(self) -> Array:
        """The inside weight of each rule."""
        return self.rules.binary_weights * self.insides[self.columns[1:]].prod(0)  # type: ignore[no-any-return]

    @cached_property
    def counts(self) -> Array:
        (parents, lefts, rights), rules = self.columns, self.rules
        visits = root = 1.0 * (np.arange(rules.tables) == rules.goal)
        for _ in range(_DEPTH):
            counts = self.down(visits / self.insides)[parents] * self.products
            visits, old = (
                root + self._by_table(lefts, counts) + self._by_table(rights, counts),
                visits,
            )
            if (visits <= old * (1 + _SETTLED)).all() or visits.max() > 1e9:
                break
        return np.maximum(counts, _TINY)  # type: ignore[no-any-return]


class _Projection:
    """What lies below and above each table, in terms of the classes of some of the rules."""

    def __init__(self, flows: _Flows, chosen: Array, classes: Array, size: int) -> None:
        rules, (parents, *children) = flows.rules, flows.columns[:, chosen]

        def tally(tables: Array, amounts: Array) -> Array:
            sums = np.bincount(tables * size + classes, amounts[chosen], rules.tables * size)
            return sums.reshape(-1, size)

        words, root = np.eye(rules.tables, rules.tags), np.eye(rules.tables, 1, -rules.goal)
        operands = np.hstack([*(tally(tables, flows.counts) for tables in children), root])
        self.below = _shares(flows.up(np.hstack([tally(parents, flows.products), words])))
        self.above = flows.down(operands / flows.insides[:, None])  # [table, role]
        self.pairs = pairs = operands.T @ self.below  # [role, class or tag]
        self._contexts = pairs[:, :size].T, pairs[:size], pairs[size:-1]  # of each class

    def divergences(self, columns: Array, smoothing: float) -> Array:
        """[rule, class]: how badly the class stands for the rule's parent and two children."""
        result = np.where(self._contexts[1].any(1), np.float32(0), np.float32(np.inf))
        owns = _shares(self.above), self.below, self.below
        for tables, own, centres in zip(columns, owns, self._contexts, strict=True):
            entropies = (own * np.log(own + smoothing)).sum(1, keepdims=True)
            losses = entropies - own @ np.log(_shares(centres) + smoothing).T
            result = result + losses.astype(np.float32)[tables]
        return result

    def merged(self, count: int) -> Array:
        """Each class's new number, once the `count` pairs that lose least have been merged."""
        numbers = np.arange(len(self._contexts[0]))
        firsts, seconds = np.triu_indices(len(numbers), 1)
        losses, free = np.zeros(len(firsts)), set(numbers.tolist())
        for counts in self._contexts:
            own = _entropies(counts := counts.astype(np.float32))
            losses += _entropies(counts[firsts] + counts[seconds]) - own[firsts] - own[seconds]
        for pair in losses.argsort(kind="stable"):
            if count and (both := {int(firsts[pair]), int(seconds[pair])}) <= free:
                numbers[seconds[pair]], free, count = firsts[pair], free - both, count - 1
        return numbers


def _found_classes(classes: Array, losses: Array, size: int) -> None:
    """Give a few unused classes to the rules that fit worst, each from another class."""
    unused = np.flatnonzero(np.bincount(classes, minlength=size) == 0)
    worst = np.argsort(-np.bincount(classes, losses), kind="stable")[:_NEW_A_ROUND]
    for new, old in zip(unused, worst, strict=False):
        if len(members := np.flatnonzero(classes == old)) > 1:
            classes[members[losses[members].argmax()]] = new


def _sort_rules(flows: _Flows) -> Array:
    """By k-means, which founds twice the classes that are wanted, and then merges them."""
    chosen = np.argsort(-flows.counts, kind="stable")[:_RULES_SORTED]
    columns, classes = flows.columns[:, chosen], np.zeros(len(chosen), np.intp)
    if len(chosen) <= CLASSES:
        return chosen.argsort()
    size = min(2 * CLASSES, len(chosen))
    for _ in range(size // _NEW_A_ROUND + _SPARE_ROUNDS):
        losses = _Projection(flows, chosen, classes, size).divergences(columns, _LOOSE)
        _found_classes(classes := losses.argmin(1), losses.min(1) * flows.counts[chosen], size)
    while True:
        used, classes = np.unique(classes, return_inverse=True)
        projection = _Projection(flows, chosen, classes, size := len(used))
        if size <= CLASSES:
            return np.asarray(projection.divergences(flows.columns, _TIGHT).argmin(1))
        classes = projection.merged(max((size - CLASSES) // 3, 1))[classes]
        classes = _Projection(flows, chosen, classes, size).divergences(columns, _TIGHT).argmin(1)


def learn_guide(rules: Rules) -> Guide:
    flows = _Flows(rules)
    final = _Projection(flows, np.arange(len(rules.binary)), _sort_rules(flows), CLASSES)
    children = np.clip(_shares(final.pairs), _FLOOR, 1).astype(np.float32)
    outsides = final.above / np.maximum(final.pairs.sum(1), _TINY)
    costs = np.rint(-COSTS_A_BIT * np.log2(outsides.T + _TINY)).clip(0, MOST_COST).astype(np.uint8)
    costs = np.pad(costs, ((0, 0), (0, -rules.tables % COSTS)), constant_values=MOST_COST)
    arrays = children[:ROLES].T, children[:, :CLASSES], costs
    return Guide._make(map(np.ascontiguousarray, arrays))


def verify_guide(guide: Guide, tables: int, tags: int) -> None:
    lengths = CLASSES + tags, ROLES + 1, ROLES + 1
    require((len(guide.children), len(guide.parents), len(guide.costs)) == lengths, "the guide")
    require(guide.costs.shape[1] == tables + -tables % COSTS, "the guide")
    require(within(guide.children, 2) and within(guide.parents, 2), "the guide")
