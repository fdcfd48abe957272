"""Scoring the trees of a list under a linear model.

The trees share most of their nodes. A node's score in a scope depends only on the terms that the
scope reads, so it is remembered under a hash of those.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.reranking.features import (
    SCOPES,
    NodeTemplates,
    feature_key,
    reach,
)
from fastparse.kernels.constituency.reranking.nodes import CandidateTrees, NodeTable, describe
from fastparse.kernels.core.arrays import Array, Floats, Ints, Keys
from fastparse.kernels.core.hashing import find, mix
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import prefetch


class LinearModel(NamedTuple):
    templates: NodeTemplates
    table: Keys  # a feature's key -> its place in `weights`
    weights: Floats  # and last of all a 0, for the other features
    offsets: Ints  # of each scope's different terms
    terms: Array  # uint32: place and attribute
    factors: Keys  # of each term in a hash


class ScoreMemo(NamedTuple):
    keys: Keys  # their number is a power of two
    scores: Array
    reached: Array  # uint32: the node at each place
    features: Keys  # room for one of each template


@inner
def _context(model: LinearModel, scope: int, values: Array, reached: Array) -> Any:
    key = np.uint64(scope + 1)
    for term in range(np.uint32(model.offsets[scope]), np.uint32(model.offsets[scope + 1])):
        value = values[reached[model.terms[term, 0]], model.terms[term, 1]]
        key += np.uint64(value) * model.factors[term]
    return mix(key, 0)


@inner
def _sum_weights(model: LinearModel, scope: int, values: Array, memo: ScoreMemo) -> Any:
    first, last = model.templates.scopes[scope], model.templates.scopes[scope + 1]
    for template in range(np.uint32(first), np.uint32(last)):  # so that the cache misses overlap
        memo.features[template] = feature_key(model.templates, template, values, memo.reached)
        prefetch(model.table, memo.features[template] & np.uint64(len(model.table) - 1))
    total = 0.0
    for key in memo.features[first:last]:
        total += model.weights[find(model.table, key)]
    return total


@kernel
def score_trees(
    candidates: CandidateTrees, model: LinearModel, nodes: NodeTable, memo: ScoreMemo, out: Array
) -> None:
    for number in range(len(candidates.origins)):
        for tree in range(candidates.lists[number], candidates.lists[number + 1]):
            total = 0.0
            for node in range(1, describe(candidates, number, tree, nodes) + 1):
                applies = reach(model.templates, nodes, node, memo.reached)
                for scope in range(SCOPES):
                    if applies[scope]:
                        key = _context(model, scope, nodes.values, memo.reached)
                        slot = key & np.uint64(len(memo.keys) - 1)
                        if memo.keys[slot] != key:
                            score = _sum_weights(model, scope, nodes.values, memo)
                            memo.keys[slot], memo.scores[slot] = key, score
                        total += memo.scores[slot]
            out[tree] = total
