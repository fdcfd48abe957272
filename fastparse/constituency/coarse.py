"""The coarse grammar that prunes the lexicalised chart: a first-order Markov grammar, factored.

A state is a parent, a side, and the last child taken, which at first is the head. Rare children
share a state. Each side's next modifier backs off from the state to the parent's family.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from fastparse.constituency.charts import Step, terms_of
from fastparse.core.modelfile import require, within
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.generative.events import LEFT, RIGHT
from fastparse.kernels.constituency.generative.pruning import CellProgram, Coarse
from fastparse.kernels.core.arrays import Array

State = tuple[int, int, bool, int]  # parent, side, whether it has modifiers, and the last child

OWN_STATES = 300
_MAX_TABLES = 1 << 16
_RARE, _TURNED = -1, -2  # last children: any rare one; none, after modifiers on the right
_STOP = (-1, -1, False, -1)
_KIN = 2.0  # counts that a symbol borrows from its family
_LEAST_MOVE = 3  # rarer transitions are left to the back-off
_LEAST_CHAIN, _LEAST_BORROWED = 1e-6, 1e-3


class HeadedRule(NamedTuple):
    parent: int
    head: int
    sides: tuple[tuple[int, ...], tuple[int, ...]]  # the modifiers to the right and left, outward


def _path(rule: HeadedRule) -> list[list[State]]:
    parent, firsts = rule.parent, (rule.head, _TURNED if rule.sides[RIGHT] else rule.head)
    return [
        [(parent, side, False, firsts[side]), *((parent, side, True, child) for child in children)]
        for side, children in enumerate(rule.sides)
    ]


def _smoothed(counts: Array, families: Array) -> Array:
    """P(child | parent) from `counts[parent, child]`."""
    kin = (families[:, None] == families) @ counts
    kin /= np.maximum(kin.sum(1, keepdims=True), 1)
    counts = counts + _KIN * kin * (kin > _LEAST_BORROWED)
    return counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)  # type: ignore[no-any-return]


class _MarkovStates:
    def __init__(self, rules: Mapping[HeadedRule, int], tags: int, families: Array) -> None:
        self.tags, self.size = tags, len(families)
        visits, children = Counter[State](), np.zeros((3, self.size, self.size))
        paths = [(_path(rule), times) for rule, times in rules.items()]
        for rule, (path, times) in zip(rules, paths, strict=True):
            for kind, members in enumerate((*rule.sides, [rule.head])):
                for child in members:
                    children[kind, rule.parent, child] += times
            for state in (*path[RIGHT], *path[LEFT]):
                visits[state] += times
        self.own = {state for state, _ in visits.most_common(OWN_STATES)}
        *self.modifiers, self.heads = (_smoothed(counts, families) for counts in children)
        self.moves: dict[State, Counter[State]] = defaultdict(Counter)
        for path, times in paths:
            for states in path:
                for old, new in pairwise([*map(self.state, states), _STOP]):
                    self.moves[old][new] += times
        self.tables = Vocabulary[Hashable](range(tags))

    def state(self, state: State) -> State:
        return state if state in self.own or state[3] == _TURNED else (*state[:3], _RARE)

    def table(self, *name: Hashable) -> int:
        return self.tables.number(name)

    def symbol(self, stage: str, symbol: int) -> int:
        return symbol if symbol < self.tags else self.table(stage, symbol)

    def turned(self, symbol: int) -> int:
        return symbol if symbol < self.tags else self.table(symbol, LEFT, False, _TURNED)

    def stop(self, state: State) -> float:
        moves = self.moves[state]
        goes_on = self.modifiers[state[1]][state[0]].any()
        return (moves[_STOP] + 0.1) / (moves.total() + 0.2) if goes_on else 1.0

    def step(self, target: int, state: State, weight: float) -> Step:
        return target, self.table(*state), weight

    def continuations(self, states: Iterable[State], anything: int) -> list[Step]:
        """From each state of one parent and side to the operands that await a modifier."""
        steps = []
        for state in states:
            moves = {new: times for new, times in self.moves[state].items() if new != _STOP}
            direct = {new: times for new, times in moves.items() if times >= _LEAST_MOVE}
            unit = (1 - self.stop(state)) / (sum(moves.values()) + len(moves) + 1)
            for new, times in direct.items():
                steps.append(self.step(self.table("awaits", *new), state, unit * times))
            rest = 1 - self.stop(state) - unit * sum(direct.values())
            steps.append(self.step(anything, state, rest))
        return steps


def coarse_grammar(
    rules: Mapping[HeadedRule, int], tags: int, families: Array, priors: Array
) -> Coarse:
    """Symbols are numbered with the tags first; those of one family differ only in context."""
    b, size = _MarkovStates(rules, tags, families), len(families)
    projections, attachments = np.full((size, size, 2), -1), np.full((2, size, size), -1)
    unaries, numbers = np.zeros((size, size)), count()
    products: list[tuple[int, int, int]] = []
    turns, closes, stops, opens, onward, backed_off = (list[Step]() for _ in range(6))
    for parent in range(tags, size):
        states: list[dict[State, None]] = [{}, {(parent, LEFT, False, _TURNED): None}]
        for head in np.flatnonzero(b.heads[parent]).tolist():
            right, left = (b.state((parent, side, False, head)) for side in (RIGHT, LEFT))
            p, source = b.heads[parent, head], b.symbol("top", head)
            states[RIGHT][right] = states[LEFT][left] = None
            opens.append((b.table(*right), source, p))
            opens.append((b.table(*left), source, p * b.stop(right)))
            unaries[parent, head] = min(p * b.stop(right) * b.stop(left), 0.99 * p)
            projections[head, parent] = b.table(*right), b.table(*left)
        turned, built = (parent, LEFT, False, _TURNED), b.symbol("built", parent)
        stops.append(b.step(built, turned, b.stop(turned)))
        for side in (RIGHT, LEFT):
            members: dict[State, list[int]] = defaultdict(list)
            for child in np.flatnonzero(shares := b.modifiers[side][parent]).tolist():
                members[b.state((parent, side, True, child))].append(child)
            for state, children in members.items():
                operand, total = b.symbol("top", children[0]), shares[children].sum()
                if len(children) > 1:
                    operand = b.table("modifier", *state)
                    opens += [(operand, b.symbol("top", c), shares[c] / total) for c in children]
                pair = b.table("awaits", *state), operand
                backed_off.append((pair[0], b.table("any", parent, side), total))
                products.append((b.table(*state), pair[side], pair[1 - side]))
                attachments[side, parent, children] = next(numbers)
                target = built if side == LEFT else b.turned(parent)
                (closes if side == LEFT else turns).append(b.step(target, state, b.stop(state)))
            if members:
                onward += b.continuations([*states[side], *members], b.table("any", parent, side))

    chains = np.linalg.inv(np.eye(size) - unaries)
    closure = [
        (b.symbol("top", top), b.symbol("built", bottom), chains[top, bottom])
        for bottom, top in np.argwhere(chains.T > _LEAST_CHAIN).tolist()
        if top >= tags
    ]
    phrases = [(b.symbol("built", s), b.turned(s), b.symbol("top", s)) for s in range(size)]
    steps = np.array([*turns, *closes, *stops, *closure, *opens, *onward, *backed_off])
    program = CellProgram(len(b.tables.values()), terms_of(steps))
    operands = np.array(products).reshape(-1, 3)
    arrays = (np.array(a, np.int32) for a in (phrases, projections, attachments, operands))
    return Coarse._make((program, *arrays, priors))


def verify_coarse(coarse: Coarse, size: int, tags: int) -> None:
    steps, weights = coarse.program.word_steps
    require(coarse.program.tables < _MAX_TABLES and within(weights, 1 << 20), "the coarse grammar")
    require(len(weights) and steps.shape == (len(weights), 2), "the coarse grammar")
    operands, projections = coarse.operands, coarse.projections
    shapes = (size, 3), (size, size, 2), (2, size, size), (len(operands), 3), (size, tags)
    require(tuple(array.shape for array in coarse[1:]) == shapes, "the coarse grammar")
    known = projections[(projections >= 0).any(2)]
    for tables in (steps, coarse.phrases, operands, known, np.array(tags)):
        require(within(tables, coarse.program.tables), "the coarse grammar")
    require(within(coarse.attachments + 1, len(operands) + 1), "the coarse grammar")
