"""What history-based parsers learn from: gold derivations, replayed to give features."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastparse.constituency.history.nodes import ActionSequences, TreeNodes, nodes_of, numbered
from fastparse.constituency.parser import ConstituencySettings, bracket_treebank
from fastparse.core.modelfile import encode
from fastparse.core.strings import ranges
from fastparse.kernels.constituency.history import calls, stack
from fastparse.kernels.constituency.history.calls import Decisions
from fastparse.kernels.core.arrays import LANES, Array, Ints, Shorts
from fastparse.kernels.core.generic import specialise
from fastparse.kernels.learning.expansions import MAX_OPTIONS
from fastparse.kernels.learning.features import OFFSET, Templates
from fastparse.kernels.learning.states import Words, new_arena
from fastparse.learning.candidates import SetList, candidate_table
from fastparse.learning.templates import Attribute, Feature, parse_templates, template_table
from fastparse.words.tagged import TaggedCorpus

_SLICE_WORDS = 2_000  # whose decisions stay in cache
_TRAITS = {
    stack.BRACKET: ("-LRB-", "-RRB-"),
    stack.COMMA: (",", ":"),
    stack.CONJUNCTION: ("CC",),
    stack.FINITE: ("MD", "VBD", "VBP", "VBZ"),
    stack.VERB: ("VB", "VBG", "VBN"),
}


def replay(system: Any, templates: Templates, words: Words, gold: ActionSequences) -> Decisions:
    count, (offsets, actions) = len(gold.actions), gold
    rows = np.empty((-(-count // LANES), len(templates), LANES), np.uint32)
    members = np.empty(count * (MAX_OPTIONS + 1), np.uint16)
    found = Decisions(actions, rows, np.empty(count + 1, np.int32), members)
    arena = new_arena(stack.rows_needed(system, len(words.tags), len(offsets) - 1, 1))
    specialise(calls.replay, type(system))(system, templates, words, offsets, arena, found)
    return found._replace(members=members[: found.places[-1]])


def by_decision(decisions: Decisions) -> Array:
    """The rows as `[decision, template]`."""
    rows = decisions.rows
    return rows.transpose(0, 2, 1).reshape(-1, rows.shape[1])[: len(decisions.actions)]


class _SmallSets(SetList):
    def place(self, classes: Iterable[int] | Array) -> int:
        return super().place(list(classes)[: stack.LARGEST_SET])


def learn_sets(
    contexts: Sequence[Array],
    shape: Sequence[int],
    classes: Array,
    default: int = 0,
    threshold: float = 0.0005,
) -> tuple[Array, Shorts]:
    """A `candidate_table` in which an unseen value of the first column gets the `default` class."""
    unseen = np.setdiff1d(np.arange(shape[0]), contexts[0])
    padding = [0 * unseen + default, unseen, *[0 * unseen] * (len(shape) - 1)]
    classes, *contexts = map(np.append, (classes, *contexts), padding)
    return candidate_table(contexts, shape, classes, threshold, _SmallSets())


def no_sets(shape: Sequence[int]) -> tuple[Array, Shorts]:
    """What stands in while derivations are replayed to find the contexts."""
    return np.zeros(shape, np.int32), np.array([1, 0], np.uint16)


class Oracle:
    """A treebank's nodes, and then its gold derivations under some system."""

    gold: ActionSequences

    def __init__(self, data: TaggedCorpus, settings: ConstituencySettings) -> None:
        self.data, self.treebank = data, (treebank := bracket_treebank(data, settings))
        self.categories, self._numbers = numbered(treebank)
        self.tags, self.size = len(treebank.tags), len(self.categories.of_symbol)
        self.traits = np.array(
            [sum(t for t, names in _TRAITS.items() if tag[1] in names) for tag in treebank.tags],
            np.uint16,
        )

    def nodes(self) -> TreeNodes:
        data, treebank, phrases = self.data, self.treebank, self.treebank.phrases.copy()
        phrases[:, 2] = self._numbers[phrases[:, 2]]
        words = Words(data.corpus.records, data.tags, data.runners_up, treebank.sentences)
        return nodes_of(words, treebank.tag, self.tags, treebank.phrase_offsets, phrases)

    def _attributes(self, marks: int) -> dict[str, Attribute]:
        """What templates can ask of a word or a tree."""
        tags, labels, traits = self.tags + 1, self.size + 1, 2 * stack.VERB
        fields = {
            "tag": (stack.TAG, tags),
            "runner_up": (stack.RUNNER_UP, tags),
            "label": (stack.LABEL, labels),
            "mark": (stack.MARK, marks),
            "first_child": (stack.FIRST_CHILD, labels),
            "last_child": (stack.LAST_CHILD, labels),
            "head_child": (stack.HEAD_CHILD, labels),
            "rule": (stack.RULE, 1 << 16),
            "siblings": (stack.SIBLINGS, 1 << 16),
            "width": (stack.WIDTH, 12),
            "children": (stack.CHILDREN, 8),
            "traits": (stack.TRAITS, traits),
            "sibling_traits": (stack.SIBLING_TRAITS, traits),
            "next_landmark": (stack.NEXT_LANDMARK, tags),
            "traits_ahead": (stack.TRAITS_AHEAD, traits),
        }
        return self.data.corpus.attributes | {k: Attribute(*pair) for k, pair in fields.items()}

    def room(self, **parts: Any) -> float:
        """The bytes that a size budget leaves beside the categories and some other parts."""
        return self.data.room - len(encode({}, {"categories": self.categories, **parts}))

    def sample(
        self, sentences: Array, dropout: tuple[float, np.random.Generator] | None = None
    ) -> tuple[Words, ActionSequences]:
        starts = self.gold.offsets[sentences]
        places, offsets = ranges(starts, self.gold.offsets[sentences + 1] - starts)
        words = self.data.sample(sentences, dropout)[0]
        return words, ActionSequences(offsets, self.gold.actions[places])

    def slices(self, sentences: Array | None = None) -> Iterable[Array]:
        chosen = np.arange(len(self.treebank)) if sentences is None else sentences
        return self.treebank.slices(chosen, _SLICE_WORDS)

    def features(
        self,
        system: Any,
        text: str,
        marks: int,
        most_rows: float = math.inf,
        rows: int | None = None,
        **more: Attribute,
    ) -> list[Feature]:
        return parse_templates(text, system.slots, self._attributes(marks) | more, most_rows, rows)

    def values(self, system: Any, atoms: str, marks: int) -> dict[str, Ints]:
        """Some atoms, such as `s0.label`, at every decision."""
        features = self.features(system, atoms, marks)[:-1]
        table = template_table(features)
        parts = [by_decision(replay(system, table, *self.sample(part))) for part in self.slices()]
        columns = (np.concatenate(parts) - table[:, OFFSET]).view(np.int32).T
        return {".".join(f.atoms[0]): column for f, column in zip(features, columns, strict=True)}
