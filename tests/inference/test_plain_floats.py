"""The fast paths in plain floats, beside the general ones that enumeration checks."""

import numpy as np
import pytest
from enumeration import Truth, span_trees

from fastparse import inference
from fastparse.inference import charts, inputs, nonprojective, plain

LENGTHS = np.array([70, 47, 33, 32, 31, 17, 16, 15, 1, *range(1, 24)])


@pytest.fixture(autouse=True)
def spoilt_memory(monkeypatch):
    def buffers(sizes, dtype):
        arrays = inputs.buffers(sizes, dtype)
        for array in arrays:
            array.fill(np.nan)
        return arrays

    for module in (plain, nonprojective):
        monkeypatch.setattr(module, "buffers", buffers)


def draw(function, lengths, scale=1.0, mean=0.0, masked=0.0):
    random, n = np.random.default_rng(0), max(lengths)
    shapes = [(n, n, 1)] if function is inference.cky_marginals else [(n + 1,) * 2, (n + 1,) * 3]
    arrays = []
    for shape in shapes[: 1 + (function is inference.sibling_marginals)]:
        scores = mean + scale * random.standard_normal((len(lengths), *shape), np.float32)
        arrays.append(np.where(random.random(scores.shape, np.float32) < masked, -np.inf, scores))
    return arrays


every = pytest.mark.parametrize(
    "function", [inference.eisner_marginals, inference.sibling_marginals, inference.cky_marginals]
)


@every
@pytest.mark.parametrize("scale, masked", [(1, 0), (3, 0.03), (1, 0.3), (12, 0), (40, 0), (400, 0)])
def test_both_kinds_of_chart_agree(function, scale, masked, monkeypatch):
    arrays = draw(function, LENGTHS, scale, masked=masked)
    found = function(*arrays, LENGTHS)
    monkeypatch.setattr(plain, "MOST_POSITIONS", 0)
    for actual, expected in zip(found, function(*arrays, LENGTHS), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-5)
        assert scale > 3 or not actual[expected == 0].any()  # parts that no tree has


@every
@pytest.mark.parametrize("scale, mean", [(1, 0), (2, 8), (2, -8)])
def test_ordinary_scores_need_no_second_chart(function, scale, mean, monkeypatch):
    monkeypatch.setattr(charts.ChartProblem, "_solve", None)
    arrays = draw(function, LENGTHS, scale, mean)
    found = function(*arrays, LENGTHS)
    for b in (0, 2, 8, 20):
        alone = function(*(array[b, None] for array in arrays), LENGTHS[b, None])
        for part, own in zip(found, alone, strict=True):
            np.testing.assert_allclose(part[b], own[0], rtol=1e-6)


@every
@pytest.mark.parametrize("scale, mean", [(20, 0), (30, -30)])
def test_peaked_scores_need_only_wider_floats(function, scale, mean, monkeypatch):
    arrays = draw(function, LENGTHS, scale, mean)
    monkeypatch.setattr(plain, "MOST_POSITIONS", 0)
    expected = function(*arrays, LENGTHS)
    monkeypatch.undo()
    monkeypatch.setattr(charts.ChartProblem, "_solve", None)
    for actual, wanted in zip(function(*arrays, LENGTHS, threads=2), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-6, atol=1e-5)


def test_a_failed_attempt_leaves_no_labels_behind(monkeypatch):
    scores = np.random.default_rng(0).standard_normal((40, 20, 20, 3), np.float32)
    scores[::5] *= 25  # too few to stop the first attempt
    found = inference.cky_marginals(scores)[1]
    monkeypatch.setattr(plain, "MOST_POSITIONS", 0)
    np.testing.assert_allclose(found, inference.cky_marginals(scores)[1], atol=2e-5)


@pytest.mark.parametrize("single_root", [True, False])
def test_unused_siblings_are_not_read_and_get_no_marginals(single_root, monkeypatch):
    arcs, siblings = draw(inference.sibling_marginals, LENGTHS[2:])
    word, head, sibling = np.ogrid[tuple(map(slice, siblings.shape[1:]))]
    between = ((sibling - head) * (word - sibling) > 0) & (head >= single_root)
    used = (between | (sibling == head) & (head != word)) & (word > 0)
    used = used & (np.maximum(word, head) <= LENGTHS[2:, None, None, None])
    monkeypatch.setattr(charts.ChartProblem, "_solve", None)
    _, whole, parts = inference.sibling_marginals(
        arcs, np.where(used, siblings, np.nan), LENGTHS[2:], single_root
    )
    assert not parts[~used].any()
    np.testing.assert_allclose(parts.sum(3), whole, atol=1e-6)


def test_a_tree_of_two_parts_that_both_underflow_is_found():
    scores = np.full((1, 8, 8, 1), -np.inf, np.float32)
    scores[0, range(8), range(8)] = scores[0, range(7), 7] = 0  # branching to the right
    for first in (0, 4):  # the rival's halves start far too low, and make up for it
        scores[0, first, first + 1 : first + 4, 0] = -110, 60, 60
    log_z, marginals = inference.cky_marginals(scores)
    Truth(span_trees(8, 1), scores[0]).check_sums(log_z[0], [marginals[0]], 1e-4)
    assert marginals[0, 0, 3, 0] > 0.99


def test_subnormal_numbers_work_again_afterwards():
    inference.eisner_marginals(np.zeros((1, 3, 3), np.float32))
    assert np.finfo(np.float32).tiny / np.float32(4) > 0


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("scale, masked", [(1, 0), (3, 0.6), (60, 0)])
def test_matrix_tree_is_the_same_abreast_and_alone(scale, masked, single_root):
    lengths = np.array([*range(30, 50), *range(10, 18), *range(10, 18), 1, 2])
    (scores,) = draw(inference.matrix_tree, lengths, scale, masked=masked)
    log_z, marginals = inference.matrix_tree(scores, lengths, single_root)
    for b in range(len(lengths)):
        alone = inference.matrix_tree(scores[b, None], lengths[b, None], single_root)
        np.testing.assert_allclose(log_z[b], alone[0][0], rtol=1e-12)
        np.testing.assert_allclose(marginals[b], alone[1][0], rtol=1e-6)
    scores[3, 2, 1] = np.nan
    with pytest.raises(ValueError, match=r"scores\[3, 2, 1\] is nan"):
        inference.matrix_tree(scores, lengths, single_root)


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("step", [3000, 1e8])
def test_matrix_tree_in_float32_at_any_range(step, single_root):
    """The scores lie near a few levels, so that many trees compete even then."""
    lengths, random = np.array([*range(2, 40)]), np.random.default_rng(0)
    (noise,) = draw(inference.matrix_tree, lengths, 4)
    levels = random.integers(-30, 1, noise.shape)
    scores = (noise + step * levels).astype(np.float32)
    log_z, marginals = inference.matrix_tree(scores, lengths, single_root)
    exact = inference.matrix_tree(scores.astype(float), lengths, single_root)
    np.testing.assert_allclose(log_z, exact[0], rtol=1e-12, atol=1e-4)
    np.testing.assert_allclose(marginals, exact[1], atol=1e-5)
