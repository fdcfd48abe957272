"""The scores of a linear model whose features are all counts of templates."""

from itertools import pairwise

import numpy as np

from fastparse.constituency.reranking.features import Weights
from fastparse.constituency.reranking.lists import KBestLists
from fastparse.core.strings import hash_table, mixed, offsets_of
from fastparse.kernels.constituency.reranking.features import NodeTemplates
from fastparse.kernels.constituency.reranking.scoring import LinearModel, ScoreMemo, score_trees
from fastparse.kernels.core.arrays import Array

_MEMO = 1 << 13


def linear_model(templates: NodeTemplates, weights: Weights) -> LinearModel:
    bounds = pairwise(templates.offsets[templates.scopes])
    scopes = [np.unique(templates.terms[first:last], axis=0) for first, last in bounds]
    terms = np.concatenate(scopes)
    return LinearModel(
        templates,
        hash_table(weights.keys, np.arange(len(weights.keys))),
        np.append(weights.values, np.float32(0)),
        offsets_of([*map(len, scopes)]),
        terms,
        mixed(np.arange(1, len(terms) + 1)) | np.uint64(1),
    )


def linear_scores(model: LinearModel, lists: KBestLists) -> Array:
    reached = np.empty(len(model.templates.places) + 1, np.uint32)
    features, scores = np.empty_like(model.templates.seeds), np.empty(len(lists.parses.sizes))
    memo = ScoreMemo(np.zeros(_MEMO, np.uint64), np.empty(_MEMO), reached, features)
    score_trees(lists.candidates, model, lists.room(), memo, scores)
    return scores
