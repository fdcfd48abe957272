"""What the coarse pass lists, against the plain inside-outside recursions."""

from collections import defaultdict

import numpy as np
import pytest
from pytest import approx

from fastparse.constituency.coarse_pass import CoarsePass


def plain(coarse, leaves):
    """The posteriors of states by (start, width, table), and of joins by split and row too."""
    steps, size, (targets, lefts, rights) = (
        coarse.program.word_steps,
        len(leaves),
        coarse.operands.T,
    )
    matrix = np.eye(coarse.program.tables)
    np.subtract.at(matrix, tuple(steps.tables.T), steps.weights)
    runs, joins = np.linalg.inv(matrix), {}
    insides, outsides = (defaultdict(lambda: np.zeros(len(runs))) for _ in range(2))
    spans = [(start, width) for width in range(size) for start in range(size - width)]

    def splits(start, width):
        return [((start, k), (start + k + 1, width - k - 1)) for k in range(width)]

    for span in spans:
        own = insides[span]
        own[: leaves.shape[1]] = leaves[span[0]] * (span[1] == 0)
        for left, right in splits(*span):
            own[targets] += insides[left][lefts] * insides[right][rights]
        own[:] = runs @ own
    outsides[spans[-1]][coarse.phrases[-1, 2]] = 1 / insides[spans[-1]][coarse.phrases[-1, 2]]
    for span in spans[::-1]:
        own = outsides[span] = runs.T @ outsides[span]
        for left, right in splits(*span):
            np.add.at(outsides[left], lefts, own[targets] * insides[right][rights])
            np.add.at(outsides[right], rights, own[targets] * insides[left][lefts])
            shares = own[targets] * insides[left][lefts] * insides[right][rights]
            joins |= {(*span, left[1], row): share for row, share in enumerate(shares)}
    below = np.arange(len(runs))
    below[coarse.phrases[:, 0]] = coarse.phrases[:, 2]
    tables = {*targets, *coarse.phrases[:, :2].flat, *coarse.projections.flat} - {-1}
    states = {(*s, t): outsides[s][t] * insides[s][below[t]] for s in spans for t in tables}
    return states, joins


def listed(coarse, leaves, least):
    ((_, left),) = CoarsePass(coarse).prune(np.int32([0]), np.int32([len(leaves)]), leaves, least)
    states, joins, rows = {}, {}, left.cells[: left.sentences[1] + 1].tolist()
    for (*span, first, join), (_, _, end, last) in zip(rows, rows[1:], strict=False):
        states |= {(*span, left.tables[k]): np.exp(left.scores[k, 1]) for k in range(first, end)}
        joins |= {(*span, *left.joins[k]): np.exp(left.shares[k]) for k in range(join, last)}
    return states, joins


@pytest.mark.parametrize("size", [1, 2, 7, 35])  # the last total is below the range of float32
def test_posteriors(trained, size):
    coarse = trained("collins").model.chart.coarse
    leaves = np.random.default_rng(size).random((size, coarse.priors.shape[1]), np.float32) ** 4 / 9
    if size < 7:  # the toy grammar has no sentence so short, so let any phrase be one
        phrases = coarse.phrases.copy()
        phrases[-1] = phrases[coarse.priors.shape[1]]
        coarse = coarse._replace(phrases=phrases)
    exact, wide, narrow = plain(coarse, leaves), *(listed(coarse, leaves, t) for t in (1e-9, 1e-3))
    assert len(exact[0]) > len(narrow[0]) > 0
    for expected, found, few in zip(exact, wide, narrow, strict=True):
        likely = {key: value for key, value in expected.items() if value > 1e-6}
        assert {key: found[key] for key in likely} == approx(likely, rel=0.1)  # rough logs
        assert all(expected[key] > 0.9e-3 for key in few)
        assert all(key in few for key, value in expected.items() if value > 0.02)
