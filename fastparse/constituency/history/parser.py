"""What the history-based parsers share: beam search, and the decisions behind a tree."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastparse.constituency.history.nodes import ActionSequences, TreeNodes, nodes_of
from fastparse.constituency.history.settings import HistorySettings
from fastparse.constituency.parser import ConstituencyModel, ConstituencyParser, groups_of
from fastparse.constituency.parses import Categories, Parses, verify_categories
from fastparse.core.errors import FastparseError
from fastparse.core.modelfile import require
from fastparse.core.strings import unpack
from fastparse.kernels.constituency.history import calls, stack
from fastparse.kernels.constituency.history.maxent import Passes
from fastparse.kernels.constituency.history.spatter import Extensions
from fastparse.kernels.core.arrays import LANES, Array, Shorts
from fastparse.kernels.core.generic import specialise
from fastparse.kernels.learning.expansions import MAX_BEAM
from fastparse.kernels.learning.search import GROUP_WORDS, Beam
from fastparse.kernels.learning.states import Words, new_arena
from fastparse.learning.classifier import verify_sets
from fastparse.trees.brackets import brackets_of, cleaned
from fastparse.trees.heads import heads_of
from fastparse.trees.tree import Tree, batch_of

_LIST_PRUNING = 30  # nats, where k-best lists are wanted


class Decision(NamedTuple):
    action: str  # that was taken
    scores: dict[str, float]  # of every legal action; log probabilities in a local model


S = TypeVar("S", bound=HistorySettings)


def verify_options(places: Array, members: Shorts, classes: int) -> None:
    verify_sets(places, members, classes)
    require(members[places].max() <= stack.LARGEST_SET, "a candidate set")


def verify_labels(system: Passes | Extensions, categories: Categories) -> None:
    size, tags = len(categories.of_symbol), len(system.traits)
    require(all(map(np.array_equal, system.heads, categories.heads)), "the head rules")
    require(system.sets.shape[1] == size, "a candidate table")
    verify_options(system.sets, system.labels, size - tags)


@dataclass(frozen=True)
class HistoryModel(ConstituencyModel[S]):
    """Scores each decision of a derivation given those before it."""

    search_settings = ("beam", "pruning", "max_length")

    system: Any  # a tuple of arrays with `legal_actions`, `successor` and `is_final`
    scorer: Any

    @property
    def local(self) -> bool:
        """Whether each decision's probabilities sum to 1."""
        return True

    @staticmethod
    @abstractmethod
    def derive(system: Any, nodes: TreeNodes) -> ActionSequences:
        """The one derivation of each tree."""

    @abstractmethod
    def action_names(self) -> list[str]: ...

    def search(self, words: Words, k: int, scored: bool = False) -> Parses:
        settings, system, scorer = self.settings, self.system, self.scorer
        width, pruning, k = settings.beam, settings.pruning, min(k, MAX_BEAM)
        if k > 1:
            width, pruning = max(width, k), max(pruning, _LIST_PRUNING)
        # One path is chosen alike whether or not its scores are normalised.
        normalised = self.local and (width > 1 or scored)
        beam = Beam(width, float(pruning), k, normalised)
        usable = self.searchable(lengths := np.diff(words.sentences))
        find, parts = specialise(calls.find_parses, type(system)), []
        for group in groups_of(usable[np.argsort(lengths[usable], kind="stable")], lengths):
            longest, total = int(lengths[group[-1]]), int(lengths[group].sum())
            together = max(longest, min(total, GROUP_WORDS))
            arena = new_arena(stack.rows_needed(system, together, min(len(group), LANES), width))
            out = stack.new_output(k * len(group), k * total, longest)
            find(system, scorer, beam, words, group.astype(np.int32), arena, out)
            parts.append(Parses.of(out.parses))
        return Parses.join(parts)

    def verify(self, tags: int) -> None:
        verify_categories(self.categories, tags, len(self.categories.names.spans))
        require(len(self.system.traits) == tags, "the parser's tags")
        require(1e-7 < self.scorer.unit < 1e3, "the scale of scores")


M = TypeVar("M", bound=HistoryModel[Any])


class HistoryParser(ConstituencyParser[M]):
    """A parser that can show the decisions behind a tree."""

    def _nodes(self, tree: Tree) -> TreeNodes:
        batch, categories = cleaned(batch_of([tree])), self.model.categories
        names, top = unpack(categories.names), len(categories.punctuation)
        offsets, spans, labels = brackets_of(batch)
        if unknown := set(unpack(labels)[1:]) - set(names[top:]):
            raise FastparseError(f"the model has no phrase label {min(unknown)!r}")
        words = self.pipeline.predict_tags(batch)
        known = dict(zip(names, range(top), strict=False))
        own = np.array([*map(known.get, unpack(batch.xpos), words.tags.tolist())], np.int32)
        numbers = np.array([top, *(names.index(n, top) for n in unpack(labels)[1:])], np.int32)
        heads = heads_of(categories.heads, batch, own, numbers)[0]
        return nodes_of(words, own, top, offsets, np.column_stack([spans, numbers, heads]))

    def decisions(self, tree: Tree) -> list[Decision]:
        """Return the decisions that build a tree, each with the scores of all legal actions.

        A word keeps its tag if that is one of the tagger's two choices, and else takes the first.
        """
        from fastparse.constituency.history.oracle import replay

        system, scorer, nodes = self.model.system, self.model.scorer, self._nodes(tree)
        found = replay(system, scorer.templates, nodes.words, self.model.derive(system, nodes))
        raw, names = np.empty(len(found.members) + 3, np.int64), self.model.action_names()
        specialise(calls.score_decisions, type(scorer))(scorer, found, raw)
        result = []
        for k, action in enumerate(found.actions.tolist()):
            options = slice(found.places[k] + 1, found.places[k + 1])
            scores = raw[options] * scorer.unit
            values = (scores - np.logaddexp.reduce(scores) * self.model.local).tolist()
            legal = (names[option] for option in found.members[options])
            result.append(Decision(names[action], dict(zip(legal, values, strict=True))))
        return result

    def score(self, tree: Tree) -> float:
        """Return the summed score of a tree's decisions, or -inf if one of them is not legal."""
        return sum(step.scores.get(step.action, -np.inf) for step in self.decisions(tree))
