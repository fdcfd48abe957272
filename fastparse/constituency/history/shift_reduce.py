"""The shift-reduce parser: one network scores the actions, normalised locally or globally."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastparse.constituency.history.nodes import Derivations, Nodes, in_order
from fastparse.constituency.history.parser import (
    HistoryParser,
    HistorySettings,
    beam_setting,
    pruning_setting,
    verify_options,
)
from fastparse.constituency.parses import Categories
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import Array
from fastparse.kernels.constituency.history.shift_reduce import ShiftReduce
from fastparse.kernels.constituency.history.stack import LOOKAHEAD, MAX_UNARIES
from fastparse.kernels.learning.features import MAX_SLOTS
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP, Network
from fastparse.learning.classifier import verify_network
from fastparse.modelfile import require, within
from fastparse.settings import setting
from fastparse.strings import unpack

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

_LABEL_BITS = 13


@dataclass(frozen=True)
class ShiftReduceSettings(HistorySettings):
    beam: int = beam_setting(16)
    pruning: int = pruning_setting(8)
    normalisation: str = setting("global", "of whole paths, or of each step", ("global", "local"))
    lookahead: int = setting(LOOKAHEAD, "words of the queue that features see", range(1, 5))
    width: int = setting(128, "units in the hidden layer", range(STRIP, MAX_WIDTH + 1, STRIP))
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))

    @property
    def local(self) -> bool:
        """The rivals of a lone path are those of its every step."""
        return self.normalisation == "local" or self.beam == 1


class ShiftReduceModel(NamedTuple):
    categories: Categories
    system: ShiftReduce
    scorer: Network
    normalised: bool


def chain_keys(nodes: Nodes) -> Array:
    """For each node, the labels of the phrases over its span from it upward, as one number."""
    keys, unary = np.zeros(len(nodes.first), np.int64), nodes.opens & nodes.closes
    inside = unary | ~nodes.is_word
    node = np.where(nodes.is_word, nodes.parent, np.arange(len(keys)))
    for level in range(MAX_UNARIES):
        inside &= nodes.depth[node] > 0
        keys += ((nodes.label[node].astype(np.int64) + 1) * inside) << _LABEL_BITS * level
        inside &= unary[node]
        node = nodes.parent[node]
    return keys


def chains_of(keys: Array) -> Array:
    labels = keys[:, None] >> _LABEL_BITS * np.arange(MAX_UNARIES)
    return (labels % (1 << _LABEL_BITS) - 1).astype(np.int32)


def _chain_numbers(chains: Array, keys: Array) -> Array:
    known = {tuple(chain): k for k, chain in enumerate(chains.tolist())}
    values, inverse = np.unique(keys, return_inverse=True)
    numbers = [known.get(tuple(chain), -1) for chain in chains_of(values).tolist()]
    if -1 in numbers:
        raise FastparseError("the model has never built such a chain of phrases over one span")
    return np.array(numbers, np.int32)[inverse]


class ShiftReduceParser(HistoryParser[ShiftReduceModel]):
    """Brackets in linear time, greedily or with a beam."""

    kind = "shift-reduce"
    Settings = ShiftReduceSettings
    Model = ShiftReduceModel

    @staticmethod
    def _train(
        data: "TaggedCorpus", random: np.random.Generator, settings: ShiftReduceSettings
    ) -> ShiftReduceModel:
        from fastparse.constituency.history.lessons import Lessons
        from fastparse.constituency.history.shift_reduce_training import train_shift_reduce

        lessons = Lessons(data, HistoryParser._treebank(data, settings))
        return train_shift_reduce(lessons, settings, random)

    @property
    def normalised(self) -> bool:
        return self.model.normalised

    @staticmethod
    def _derive(system: ShiftReduce, nodes: Nodes) -> Derivations:
        """A head takes its siblings outward, those on the left first."""
        keys, split = chain_keys(nodes), system.shift_chains
        words = np.flatnonzero(nodes.is_word)
        rival = nodes.label[words] != nodes.words.tags
        shifts = 2 * _chain_numbers(system.chains[:split], keys[words]) + rival

        heads = (nodes.head == nodes.head[nodes.parent]) & (nodes.depth > 0)
        head_end = np.zeros_like(nodes.end)
        head_end[nodes.parent[heads]] = nodes.end[heads]
        others = np.flatnonzero(nodes.head != nodes.head[nodes.parent])
        parent = nodes.parent[others]
        left = nodes.end[others] < head_end[parent]
        end = np.maximum(nodes.end[others], head_end[parent])
        last = (end == nodes.end[parent]) & (nodes.opens[others] | ~left)
        reductions = 2 * (split + _chain_numbers(system.chains[split:], keys[parent] * last)) + left
        ends, depths = np.append(nodes.end[words], end), nodes.depth[np.append(words, parent)]
        turns = np.append(0 * words, -nodes.first[others])
        return in_order(nodes.words, np.append(shifts, reductions), ends, ends, -depths, turns)

    def _action_names(self) -> list[str]:
        system, names = self.model.system, unpack(self.model.categories.names)
        moves = ("REDUCE-LEFT", "REDUCE-RIGHT"), ("SHIFT", "SHIFT-RIVAL")
        return [
            " ".join([move, *(names[label] for label in chain if label >= 0)])
            for k, chain in enumerate(system.chains.tolist())
            for move in moves[k < system.shift_chains]
        ]

    def _verify(self) -> None:
        super()._verify()
        categories, system, network, _ = self.model
        size, tags, split = len(categories.of_symbol), len(system.traits), system.shift_chains
        require(0 < split < len(system.chains) < 1 << 15, "the actions")
        require(within(system.chains[system.chains != -1] - tags, size - tags), "the actions")
        require(system.shift_sets.shape[1] == tags, "a candidate table")
        require(system.reduce_sets.shape[1:] == (2 * size + 2,) * 2, "a candidate table")
        verify_options(system.shift_sets, system.shifts, split)
        verify_options(system.reduce_sets, system.reductions, 2 * (len(system.chains) - split))
        verify_network(network, MAX_SLOTS, 2 * len(system.chains))
