"""SPATTER (Magerman 1995): decision trees over the history of a bottom-up derivation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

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
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import Ints, Strings
from fastparse.kernels.constituency.history.spatter import LEFT, RIGHT, ROOT, UNARY, UP, Extensions
from fastparse.kernels.learning.decision_trees import FEATURE, NO, DecisionTrees
from fastparse.kernels.learning.features import MAX_SLOTS
from fastparse.learning.templates import verify_templates
from fastparse.modelfile import require, within
from fastparse.settings import setting
from fastparse.strings import offsets_of, unpack

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

PROCEDURES = ("tag", "label", "extension")
EXTENSIONS = ("right", "up", "left", "unary", "root")


@dataclass(frozen=True)
class SpatterSettings(HistorySettings):
    beam: int = beam_setting(32)
    pruning: int = pruning_setting(9)
    classes: int = setting(256, "Brown clusters to make, if none are given", range(2, 5001))


class SpatterModel(NamedTuple):
    categories: Categories
    system: Extensions
    scorer: DecisionTrees
    questions: Strings  # in words
    asked: Ints  # at each node


def action_bounds(tags: int, categories: int) -> Ints:
    return offsets_of([tags, categories - tags, len(EXTENSIONS)])


class SpatterParser(HistoryParser[SpatterModel]):
    """One decision tree tags words, one labels phrases, and one extends both towards a parent."""

    kind = "spatter"
    Settings = SpatterSettings
    Model = SpatterModel

    @classmethod
    def train(
        cls, treebank: Any, *, silver: Any = (), clusters: Any = None, **options: Any
    ) -> Self:
        """Without `clusters`, the treebank's own words are clustered."""
        from fastparse.constituency.history.spatter_training import own_clusters
        from fastparse.treebank import Treebank

        given = {k: v for k, v in options.items() if k not in ("threads", "unlabelled")}
        settings = SpatterSettings.parse(given)
        if not isinstance(treebank, Treebank):
            treebank, silver = cls.read_treebank(treebank, silver, settings), ()
        clusters = own_clusters(treebank, settings.classes) if clusters is None else clusters
        return super().train(treebank, silver=silver, clusters=clusters, **options)

    @staticmethod
    def _train(
        data: "TaggedCorpus", random: np.random.Generator, settings: SpatterSettings
    ) -> SpatterModel:
        from fastparse.constituency.history.lessons import Lessons
        from fastparse.constituency.history.spatter_training import train_spatter

        return train_spatter(Lessons(data, HistoryParser._treebank(data, settings)))

    @staticmethod
    def _derive(system: Extensions, nodes: Nodes) -> Derivations:
        """TOP is built only where it branches."""
        whole = nodes.opens & nodes.closes
        extensions = np.select(
            [whole & (nodes.depth <= 1), whole, nodes.opens, nodes.closes],
            [ROOT, UNARY, RIGHT, LEFT],
            UP,
        )
        built = np.ones(len(whole), np.bool_)
        built[nodes.parent[whole & (nodes.depth == 1)]] = False
        actions = np.column_stack([nodes.label, system.sets.shape[1] + extensions - 1])[built]
        return in_order(nodes.words, actions.ravel(), nodes.end[built].repeat(2))

    def _action_names(self) -> list[str]:
        names = [*unpack(self.model.categories.names), *EXTENSIONS]
        kinds = np.repeat(PROCEDURES, np.diff(self.model.scorer.bounds))
        return [f"{kind} {name}" for kind, name in zip(kinds, names, strict=True)]

    def decision_tree(self, procedure: str, depth: int | None = None) -> str:
        """The `tag`, `label` or `extension` tree as text, down to so many questions."""
        if procedure not in PROCEDURES:
            raise FastparseError(f"the trees are {', '.join(PROCEDURES)}, not {procedure!r}")
        _, _, trees, questions, asked = self.model
        texts, root = unpack(questions), PROCEDURES.index(procedure)
        actions = self._action_names()[slice(*trees.bounds[root : root + 2])]
        lines, pending = [], [(root, 0, "")]
        while pending:
            node, level, answer = pending.pop()
            if (no := trees.nodes[node, NO]) <= 0:
                shares = np.exp(trees.scores[-no, : len(actions)] * trees.unit)
                likely = [k for k in np.argsort(-shares, kind="stable") if shares[k] >= 0.005]
                text = ", ".join(f"{actions[k].partition(' ')[2]} {shares[k]:.2f}" for k in likely)
            elif level == depth:
                text = "..."
            else:
                text = texts[asked[node]]
                pending += [(no, level + 1, "no: "), (no + 1, level + 1, "yes: ")]
            lines.append(f"{'  ' * level}{answer}{text}\n")
        return "".join(lines)

    def _verify(self) -> None:
        super()._verify()
        categories, system, (templates, bounds, nodes, scores, _), questions, asked = self.model
        size, tags = len(categories.of_symbol), len(system.traits)
        require(np.array_equal(bounds, action_bounds(tags, size)), "the actions")
        verify_heads(system.heads, categories)
        require(system.sets.shape[1] == size, "a candidate table")
        verify_options(system.sets, system.labels, size - tags)
        verify_templates(templates, MAX_SLOTS, 1 << 32)
        inner = np.flatnonzero(nodes[:, NO] > 0)
        require(len(PROCEDURES) <= len(nodes) == len(asked), "a decision tree")
        require((nodes[inner, NO] > inner).all(), "a decision tree")
        require(within(nodes[inner, NO], len(nodes) - 1), "a decision tree")
        require(within(nodes[:, FEATURE], len(templates)), "a question")
        require(within(asked, len(questions.spans)), "a question")
        require(within(-np.delete(nodes[:, NO], inner).astype(int), len(scores)), "a leaf")
        require(scores.shape[1] == np.diff(bounds).max(), "a leaf")
