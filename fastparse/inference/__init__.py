"""Exact inference over trees, for any scorer. See docs/reference/inference.md."""

from fastparse.inference.dense import DenseMarginals, dense_cky, dense_inside, dense_marginals
from fastparse.inference.grammar import Grammar, GrammarMarginals
from fastparse.inference.inputs import MAX_BYTES, MAX_TREES, MAX_WORDS
from fastparse.inference.nonprojective import matrix_tree, mst, mst_min_risk, mst_sample
from fastparse.inference.projective import (
    eisner,
    eisner_k_best,
    eisner_marginals,
    eisner_min_risk,
    eisner_sample,
    sibling_marginals,
)
from fastparse.inference.spans import cky, cky_k_best, cky_marginals, cky_min_risk, cky_sample

__all__ = [
    "DenseMarginals",
    "Grammar",
    "GrammarMarginals",
    "MAX_BYTES",
    "MAX_TREES",
    "MAX_WORDS",
    "cky",
    "cky_k_best",
    "cky_marginals",
    "cky_min_risk",
    "cky_sample",
    "dense_cky",
    "dense_inside",
    "dense_marginals",
    "eisner",
    "eisner_k_best",
    "eisner_marginals",
    "eisner_min_risk",
    "eisner_sample",
    "matrix_tree",
    "mst",
    "mst_min_risk",
    "mst_sample",
    "sibling_marginals",
]
