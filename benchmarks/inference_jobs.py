"""Seeded inputs for the functions of `fastparse.inference`."""

import numpy as np

JOBS = (
    "eisner",
    "eisner_marginals",
    "sibling_marginals",
    "mst",
    "matrix_tree",
    "cky",
    "cky_marginals",
    "dense_inside",
)
NONTERMINALS, PRETERMINALS = 30, 60


def inputs_of(job, lengths, scale=1.0):
    """The arguments: float32 scores with a standard deviation of `scale`, then the lengths."""
    random, lengths = np.random.default_rng(0), np.array(lengths)
    batch, n, symbols = len(lengths), lengths.max(), NONTERMINALS + PRETERMINALS
    shapes = [(n, n, 1)] if job.startswith("cky") else [(n + 1, n + 1)]
    if job.startswith("sibling"):
        shapes.append((n + 1,) * 3)
    if job.startswith("dense"):
        shapes = [(n, PRETERMINALS), (NONTERMINALS, symbols, symbols), (NONTERMINALS,)]
    return *(scale * random.standard_normal((batch, *s), np.float32) for s in shapes), lengths
