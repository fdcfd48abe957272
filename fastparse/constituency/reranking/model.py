"""A trained reranker, and the scores that it gives to lists."""

import math
from typing import NamedTuple

import numpy as np

from fastparse.constituency.reranking.features import FeatureFunction, Weights, extract
from fastparse.constituency.reranking.lists import KBestLists
from fastparse.constituency.reranking.scoring import linear_model, linear_scores
from fastparse.constituency.reranking.templates import compiled
from fastparse.constituency.reranking.tree_kernel import SubtreeDAG, verify_support
from fastparse.core.errors import FastparseError
from fastparse.core.modelfile import require
from fastparse.core.strings import unpack
from fastparse.kernels.constituency.reranking.scoring import LinearModel
from fastparse.kernels.constituency.reranking.subtrees import Support
from fastparse.kernels.core.arrays import Array, Strings


class Reranker(NamedTuple):
    """It has weights of features, or else a support of trees."""

    base_weight: float
    templates: Strings
    custom: bool  # whether it was trained with features written in Python
    binary: bool  # whether a feature counts once in a tree, however often it occurs
    weights: Weights
    decay: float
    support: Support

    def tabulated(self) -> LinearModel | None:
        """The weights in a form that scores faster, if a tree's score is a sum over its nodes."""
        if self.custom or self.binary or not len(self.weights.keys):
            return None
        return linear_model(compiled(tuple(unpack(self.templates))), self.weights)

    def score(
        self, lists: KBestLists, function: FeatureFunction | None, tabulated: LinearModel | None
    ) -> Array:
        """Of each tree, less some constant for each list."""
        scores = self.base_weight * lists.base_scores
        if len(scores) and tabulated:
            scores += linear_scores(tabulated, lists)
        elif len(scores) and len(self.weights.keys):
            templates = compiled(tuple(unpack(self.templates)))
            scores += self.weights.score(extract(lists, templates, function, self.binary))
        if len(scores) and len(self.support.weights):
            scores += SubtreeDAG.of(lists).similarity(self.support, self.decay)
        return scores

    def verify(self) -> None:
        keys, values = self.weights
        require(len(keys) == len(values) and (keys[1:] > keys[:-1]).all(), "a feature")
        require(np.isfinite(values).all() and 0 < self.base_weight < math.inf, "a weight")
        require(0 <= self.decay <= 1, "the kernel's decay")
        verify_support(self.support)
        try:
            compiled(tuple(unpack(self.templates)))
        except (FastparseError, UnicodeError):
            require(False, "a template")
