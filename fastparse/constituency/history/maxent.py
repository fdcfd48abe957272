"""Ratnaparkhi's (1999) parser: four locally normalised log-linear models under one beam."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastparse.constituency.history.nodes import Derivations, Nodes, in_order
from fastparse.constituency.history.parser import (
    HistoryParser,
    HistorySettings,
    beam_setting,
    pruning_setting,
    verify_heads,
    verify_options,
)
from fastparse.constituency.parses import Categories
from fastparse.kernels.arrays import Ints
from fastparse.kernels.constituency.history.maxent import (
    BUILDING,
    CHECKING,
    CHUNKING,
    TAGGING,
    LogLinear,
    Passes,
)
from fastparse.kernels.learning.features import MAX_SLOTS
from fastparse.learning.templates import verify_templates
from fastparse.modelfile import require, within
from fastparse.settings import setting
from fastparse.strings import offsets_of, unpack

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus


@dataclass(frozen=True)
class MaxentSettings(HistorySettings):
    beam: int = beam_setting(20)
    pruning: int = pruning_setting(7)
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))


class MaxentModel(NamedTuple):
    categories: Categories
    system: Passes
    scorer: LogLinear


def action_bounds(tags: int, categories: int) -> Ints:
    return offsets_of([tags, 2 * (categories - tags), 2 * (categories - tags), 2])


class MaxentParser(HistoryParser[MaxentModel]):
    """Tags, then chunks, then the phrases above them."""

    kind = "maxent"
    Settings = MaxentSettings
    Model = MaxentModel

    @staticmethod
    def _train(
        data: "TaggedCorpus", random: np.random.Generator, settings: MaxentSettings
    ) -> MaxentModel:
        from fastparse.constituency.history.lessons import Lessons
        from fastparse.constituency.history.maxent_training import train_maxent

        return train_maxent(
            Lessons(data, HistoryParser._treebank(data, settings)), settings, random
        )

    @staticmethod
    def _derive(system: Passes, nodes: Nodes) -> Derivations:
        bounds, phrases = system.bounds, ~nodes.is_word
        is_chunk = phrases & (nodes.depth > 0)
        is_chunk[nodes.parent[phrases]] = False
        chunked, words = is_chunk[nodes.parent], np.flatnonzero(nodes.is_word)
        marks = 2 * (nodes.label[nodes.parent] - len(system.traits)) + ~nodes.opens
        trees = np.flatnonzero(~chunked & (nodes.depth > 0))
        steps = {
            TAGGING: (words, nodes.label),
            CHUNKING: (words, marks * chunked),
            BUILDING: (trees, marks),
            CHECKING: (trees, nodes.closes),
        }
        node = np.concatenate([chosen for chosen, _ in steps.values()])
        actions = np.concatenate(
            [bounds[k] + values[chosen] for k, (chosen, values) in steps.items()]
        )
        return in_order(
            nodes.words, actions, nodes.end[node], np.digitize(actions, bounds[1:3]), node, actions
        )

    def _action_names(self) -> list[str]:
        names, tags = unpack(self.model.categories.names), len(self.model.system.traits)
        marks = [f"{mark} {name}" for name in names[tags:] for mark in ("Start", "Join")]
        return [
            *(f"TAG {name}" for name in names[:tags]),
            *(f"CHUNK {mark}" for mark in ["Other", *marks[1:]]),
            *(f"BUILD {mark}" for mark in marks),
            *("CHECK No", "CHECK Yes"),
        ]

    def _verify(self) -> None:
        super()._verify()
        categories, system, (templates, bounds, ranges, weights, shift, _) = self.model
        size, tags = len(categories.of_symbol), len(system.traits)
        for found in (system.bounds, bounds):
            require(np.array_equal(found, action_bounds(tags, size)), "the actions")
        verify_heads(system.heads, categories)
        require(system.sets.shape[1] == size, "a candidate table")
        verify_options(system.sets, system.labels, size - tags)
        verify_templates(templates, MAX_SLOTS, 1 << 32)
        require(len(ranges) == len(bounds) and within(ranges, len(templates) + 1), "the templates")
        require(0 < shift < 32 and len(weights) >= (1 << 32 - shift) + bounds[-1], "the weights")
