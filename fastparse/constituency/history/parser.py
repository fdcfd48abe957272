"""What the history-based parsers share: beam search, and the decisions behind a tree."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from fastparse.constituency.convert import batch_of
from fastparse.constituency.heads import heads_of
from fastparse.constituency.history.nodes import Derivations, Nodes, nodes_of
from fastparse.constituency.parser import ConstituencyParser, ConstituencySettings, groups_of
from fastparse.constituency.parses import Categories, Parses, verify_categories
from fastparse.constituency.tree import Tree
from fastparse.errors import FastparseError
from fastparse.formats import ptb
from fastparse.kernels.arrays import LANES, Array, Ints, Records, Shorts
from fastparse.kernels.constituency.heads import HeadTable
from fastparse.kernels.constituency.history import calls, stack
from fastparse.kernels.generic import specialise
from fastparse.kernels.learning.search import GROUP_WORDS, LONGEST_SEARCH, MAX_BEAM, Beam
from fastparse.kernels.learning.states import Words, new_arena
from fastparse.learning.classifier import classify, verify_sets
from fastparse.modelfile import require
from fastparse.settings import setting
from fastparse.strings import unpack
from fastparse.words.lexicon import describe

_LIST_PRUNING = 30  # nats, where k-best lists are wanted


def beam_setting(default: int) -> int:
    return setting(default, "paths kept at each step", range(1, MAX_BEAM + 1))


def pruning_setting(default: int) -> int:
    return setting(default, "nats by which a path may trail the best", range(1, 1001))


@dataclass(frozen=True)
class HistorySettings(ConstituencySettings):
    max_length: int = setting(
        LONGEST_SEARCH, "words; longer sentences get a flat tree", range(1, LONGEST_SEARCH + 1)
    )


class Decision(NamedTuple):
    action: str  # that was taken
    scores: dict[str, float]  # of every legal action; log probabilities in a local model


class _Model(Protocol):
    @property
    def categories(self) -> Categories: ...
    @property
    def system(self) -> Any: ...
    @property
    def scorer(self) -> Any: ...


M = TypeVar("M", bound=_Model)


def verify_options(places: Array, members: Shorts, classes: int) -> None:
    verify_sets(places, members, classes)
    require(members[places].max() <= stack.LARGEST_SET, "a candidate set")


def verify_heads(table: HeadTable, categories: Categories) -> None:
    require(all(map(np.array_equal, table, categories.heads)), "the head rules")


class HistoryParser(ConstituencyParser[M]):
    """A parser that scores each decision of a derivation given those before it."""

    search_settings: tuple[str, ...] = ("beam", "pruning", "max_length")

    @property
    def normalised(self) -> bool:
        """Whether each decision's probabilities sum to 1."""
        return True

    @staticmethod
    @abstractmethod
    def _derive(system: Any, nodes: Nodes) -> Derivations:
        """The one derivation of each tree."""

    @abstractmethod
    def _action_names(self) -> list[str]: ...

    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        settings, system, scorer = self.settings, self.model.system, self.model.scorer
        width, pruning, k = settings.beam, settings.pruning, min(k, MAX_BEAM)
        if k > 1:
            width, pruning = max(width, k), max(pruning, _LIST_PRUNING)
        # One path is chosen alike whether or not its scores are normalised.
        normalised = self.normalised and (width > 1 or self.request.k_best > 0)
        beam = Beam(width, float(pruning), k, normalised)
        words, lengths = Words(records, tags, rivals, sentences), np.diff(sentences)
        usable = np.flatnonzero((lengths > 0) & (lengths <= settings.max_length))
        find, parts = specialise(calls.find_parses, type(system)), []
        for group in groups_of(usable[np.argsort(lengths[usable], kind="stable")], lengths):
            longest, total = int(lengths[group[-1]]), int(lengths[group].sum())
            together = max(longest, min(total, GROUP_WORDS))
            arena = new_arena(stack.rows_needed(system, together, min(len(group), LANES), width))
            out = stack.new_output(k * len(group), k * total, longest)
            find(system, scorer, beam, words, group.astype(np.int32), arena, out)
            parses, nodes = out.filled
            columns = out.sentences[:parses], out.scores[:parses], out.sizes[:parses]
            parts.append(Parses(*columns, out.nodes[:nodes]))
        return Parses.join(parts)

    def _nodes(self, tree: Tree) -> Nodes:
        batch, categories = ptb.cleaned(batch_of([tree])), self.model.categories
        names, top = unpack(categories.names), len(categories.punctuation)
        offsets, spans, labels = ptb.brackets_of(batch)
        if unknown := set(unpack(labels)[1:]) - set(names[top:]):
            raise FastparseError(f"the model has no phrase label {min(unknown)!r}")
        records = describe(self.lexicon, batch.forms)
        tags, rivals = classify(self.tagger.classifier, records, batch.sentences)
        known = dict(zip(names, range(top), strict=False))
        own = np.array([*map(known.get, unpack(batch.xpos), tags.tolist())], np.int32)
        numbers = np.array([top, *(names.index(n, top) for n in unpack(labels)[1:])], np.int32)
        heads = heads_of(categories.heads, batch, own, numbers)[0]
        words = Words(records, tags, rivals, batch.sentences)
        return nodes_of(words, own, top, offsets, np.column_stack([spans, numbers, heads]))

    def decisions(self, tree: Tree) -> list[Decision]:
        """The derivation of a tree, with the scores of all legal actions at each step.

        A word keeps its tag if that is one of the tagger's two choices, and else takes the first.
        """
        from scipy.special import log_softmax

        from fastparse.constituency.history.lessons import replay

        system, scorer, nodes = self.model.system, self.model.scorer, self._nodes(tree)
        found = replay(system, scorer.templates, nodes.words, self._derive(system, nodes))
        raw, names = np.empty(len(found.members), np.int64), self._action_names()
        specialise(calls.score_decisions, type(scorer))(scorer, found, raw)
        result = []
        for k, action in enumerate(found.actions.tolist()):
            options = slice(found.places[k] + 1, found.places[k + 1])
            scores = raw[options] * scorer.unit
            values = (log_softmax(scores) if self.normalised else scores).tolist()
            legal = (names[option] for option in found.members[options])
            result.append(Decision(names[action], dict(zip(legal, values, strict=True))))
        return result

    def score(self, tree: Tree) -> float:
        """The sum of the scores of a tree's decisions; -inf if one is not legal."""
        return sum(step.scores.get(step.action, -np.inf) for step in self.decisions(tree))

    def _verify(self) -> None:
        categories, tags = self.model.categories, len(self.tagger.upos.spans)
        verify_categories(categories, tags, len(categories.names.spans))
        require(len(self.model.system.traits) == tags, "the parser's tags")
        require(1e-7 < self.model.scorer.unit < 1e3, "the scale of scores")
