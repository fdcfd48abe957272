"""What a spine parser stores."""

from typing import NamedTuple

import numpy as np

from fastparse.constituency.parses import Categories, verify_categories
from fastparse.constituency.spine.derivations import verify_grammar
from fastparse.constituency.spine.features import atoms_of
from fastparse.constituency.spine.pruning import MOST_HEADS, LabelPruner
from fastparse.dependency.graph.model import verify_pruner, verify_scorer
from fastparse.dependency.graph.search import ARCS
from fastparse.kernels.arrays import Matrix
from fastparse.kernels.constituency.spine.chart import KINDS
from fastparse.kernels.constituency.spine.grammar import SIDE, Grammar
from fastparse.kernels.constituency.spine.pruning import CLASSES, GROUPS
from fastparse.kernels.dependency.graph.nodes import Attributes
from fastparse.kernels.dependency.graph.scoring import Scorer
from fastparse.modelfile import require, within


class SpineModel(NamedTuple):
    categories: Categories  # the symbols are the tags, then the grammar's phrases
    attributes: Attributes
    grammar: Grammar
    atoms: Matrix
    pruner: LabelPruner
    scorer: Scorer


def _verify_label_pruner(pruner: LabelPruner, grammar: Grammar, tags: int) -> None:
    classes, members, members_of, shares, spines, bare = pruner.inventory
    verify_scorer(pruner.scorer, {ARCS})
    require(len(pruner.weights) == len(pruner.scorer.weights), "the pruner")
    require(len(classes) == len(members) == len(shares) == len(grammar.labels), "the pruner")
    require(within(classes, CLASSES) and within(members, len(members)), "the pruner")
    sides = np.searchsorted(members_of, np.arange(len(members)), "right") - 1
    require(len(members_of) == GROUPS + 1 and within(members_of, len(members) + 1), "the pruner")
    require(within(np.diff(members_of), len(members) + 1), "the pruner")
    require(np.array_equal(sides // CLASSES**2, grammar.labels[members, SIDE]), "the pruner")
    require(spines.shape == (tags, len(grammar.starts) - 1), "the spines")
    require(len(bare) == len(grammar.phrases), "the spines")
    require((spines <= 0).all() and np.isfinite(np.append(shares, bare)).all(), "the spines")


def verify_model(model: SpineModel, tags: int) -> None:
    symbols = model.categories.of_symbol
    verify_categories(model.categories, tags, len(symbols))
    require(np.array_equal(symbols[:tags], np.arange(tags)), "the tags")
    require(not np.isin(symbols[tags:], np.arange(tags)).any(), "the labels")
    verify_grammar(model.grammar, len(symbols) - tags)
    require(np.array_equal(model.atoms, atoms_of(model.grammar)), "the labels")
    verify_pruner(model.attributes, model.pruner.heads, tags, MOST_HEADS)
    _verify_label_pruner(model.pruner, model.grammar, tags)
    verify_scorer(model.scorer, {KINDS})
