"""A group of sentences as a graph of candidate parts, and checks of what scores and prunes them."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastparse.arcs.scorer import PartRows, Scorer, room_for_keys, verify_scorer
from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, within
from fastparse.core.strings import NO_INTS
from fastparse.kernels.arcs import parts as kernels
from fastparse.kernels.arcs import pruning
from fastparse.kernels.arcs.candidates import ALIKE, PAIRS, Candidates, list_arcs
from fastparse.kernels.arcs.nodes import COARSE_TAGS, Attributes, Nodes, fill_nodes
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, Parts
from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Floats, Ints, Keys, Matrix
from fastparse.kernels.learning.linear import Features
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.tags import UPOS

ARCS, SIBLINGS, GRANDCHILDREN = 1, 2, 4  # how many kinds of part a model has
NO_MATRIX: Matrix = np.empty((0, 0), np.int32)
ALL_CONTEXTS: Keys = ~np.zeros(PAIRS, np.uint64)
_fill_nodes, _prune_arcs = direct(fill_nodes), direct(pruning.prune_arcs)


class Pruner(NamedTuple):
    """`pruning.Sieve` explains the fields."""

    scorer: Scorer  # of each word's head, in nats
    margin: float
    most: int
    contexts: Keys = ALL_CONTEXTS
    chained: bool = True

    def loosened(self) -> "Pruner":
        """One that keeps as many arcs as it may, and always leaves a tree.

        Its contexts stay, since the parser has learnt nothing of arcs in the others.
        """
        return self._replace(margin=np.inf, chained=True)


def pruner_defaults(name: str) -> dict[str, Any]:
    """The fields of a stored pruner that the files of format 1 lack."""
    return {f"{name}.{field}": value for field, value in Pruner._field_defaults.items()}


class Graph:
    """Sentences with the words `firsts[k] : firsts[k] + lengths[k]`. `connect` adds the parts."""

    parts: Parts
    bounds: list[int]  # where each kind of part starts, and the last ends

    def __init__(self, attributes: Attributes, words: Words, firsts: Ints, lengths: Ints) -> None:
        counts = lengths.tolist()
        size, places = sum(counts) + 2 * len(counts) + 1, np.empty((2, sum(counts)), np.int32)
        self.lengths, self.size = lengths, max(counts) + 1
        self.nodes = Nodes(
            np.empty((size, FIELDS), np.uint16),
            np.empty((size, COARSE_TAGS), np.uint8),
            np.empty(len(counts) + 1, np.int32),
            np.empty(size, np.int32),
            np.empty(size, np.int32),
        )
        _fill_nodes(attributes, words, firsts, lengths, self.nodes, places)
        self.words, self.sources = places[0], places[1]  # their nodes, and their places in `words`
        self.free = np.zeros(size, np.int32)

    def as_nodes(self, heads: Array) -> Ints:
        """From heads of all words, counted within sentences, to a node for each node."""
        nodes = self.free.copy()
        nodes[self.words] = self.nodes.roots[self.nodes.owners[self.words]] + heads[self.sources]
        return nodes

    def connect(
        self,
        pruner: Pruner | None,
        kinds: int,
        kept: Ints | None = None,
        fixed: Ints | None = None,
        alike: int = ALIKE,
    ) -> None:
        """List the parts. Arcs from `kept` heads survive pruning, and `fixed` ones are alone.

        A far head is a candidate only if fewer than `alike` words like it come between.
        """
        kept, fixed = (self.free if heads is None else heads for heads in (kept, fixed))
        candidates = Candidates(kept, fixed, alike)
        arcs_of = np.empty(len(kept) + 1, np.int32)
        most = min(pruner.most + 2, self.size) if pruner else self.size
        rows = np.empty((len(self.words) * most + 1, 4), np.int32)
        if pruner:
            scorer = pruner.scorer
            sieve = pruning.Sieve(scorer.hashers[0], scorer.weights, scorer.unit, *pruner[1:])
            room = room_for_keys(scorer.hashers, self.size)
            arcs = _prune_arcs(self.nodes, candidates, sieve, room, rows, arcs_of)
        else:
            arcs = list_arcs(self.nodes, candidates, rows, arcs_of)
        self.parts = Parts(rows[:arcs], arcs_of, NO_MATRIX, NO_INTS, NO_INTS)
        self.bounds = [0, arcs]
        if kinds > 1:
            self._add_second_order(kinds)

    def _add_second_order(self, kinds: int) -> None:
        arcs, arcs_of = self.parts[:2]
        children, offsets = np.empty(len(arcs), np.int32), np.zeros(len(arcs_of) + 1, np.int32)
        kernels.index_children(arcs, children, offsets)
        counts = np.diff(offsets[:-1]).astype(np.int64)
        most = counts @ counts + (counts @ np.diff(arcs_of) if kinds > 2 else 0) + kinds * len(arcs)
        rows, starts = np.empty((most + 1, 4), np.int32), np.zeros((kinds, len(arcs) + 1), np.int32)
        rows[: len(arcs)] = arcs
        parts = Parts(rows, arcs_of, starts, children, offsets)
        self.parts = parts._replace(rows=rows[: kernels.list_second_order(self.nodes, parts)])
        self.bounds += starts[1:, -1].tolist()

    @property
    def arcs(self) -> Matrix:
        return self.parts.rows[: self.bounds[1]]

    @cached_property
    def part_owners(self) -> Ints:
        return self.nodes.owners[self.parts.rows[:, DEPENDENT]]

    def _by_kind(self) -> PartRows:
        kinds = [self.parts.rows[first:last] for first, last in pairwise(self.bounds)]
        return PartRows(self.nodes, self.size, kinds)

    def scores(self, scorer: Scorer) -> Floats:
        return self._by_kind().scores(scorer.hashers, scorer)

    def features(self, scorer: Scorer) -> Features:
        return self._by_kind().features(scorer.hashers)

    def agree(self, heads: Ints) -> Array:
        """Whether each arc is right, given a head node for each node."""
        return np.equal(heads[self.arcs[:, DEPENDENT]], self.arcs[:, HEAD])

    def heads_of(self, arcs: Array) -> Ints:
        """A head node for each node, given the arcs of some trees."""
        heads, rows = self.free.copy(), self.parts.rows.take(arcs, axis=0)
        heads[rows[:, DEPENDENT]] = rows[:, HEAD]
        return heads


def verify_pruner(attributes: Attributes, pruner: Pruner, tags: int, most: int) -> None:
    require(len(attributes.tags) == tags and within(attributes.tags[:, UPOS], COARSE_TAGS), "a tag")
    require(len(attributes.prefixes) and attributes.prefixes.shape[1] == 2, "a cluster")
    require(within(attributes.prefixes, 1 << 16), "a cluster")
    verify_scorer(pruner.scorer, {ARCS})
    require(0 < pruner.scorer.sections[1] == len(pruner.scorer.templates) <= LANES, "the pruner")
    require(len(pruner.contexts) == PAIRS, "the pruner")
    require(0 < pruner.most <= most and pruner.margin >= 0, "the pruner")
