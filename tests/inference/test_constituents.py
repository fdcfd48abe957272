import math

import numpy as np
import pytest
from enumeration import KINDS, Truth, as_key, draw, grammar_trees, span_trees

from fastparse import inference
from fastparse.kernels.inference.tensors import matmul

LENGTHS = [4, 1, 3, 2, 4] * 4
BINARY = [(0, 0, 1), (1, 2, 2), (0, 1, 0), (1, 0, 3), (0, 3, 2)]
UNARY = [(0, 1), (1, 2), (0, 2), (4, 0)]


def span_batch(kind, dtype, labels, lengths=LENGTHS):
    shape = (len(lengths), max(lengths) + 1, max(lengths) + 1, labels)
    scores, tolerance = draw(np.random.default_rng(labels), kind, shape, dtype)
    for b, n in enumerate(lengths):
        scores[b, np.tri(shape[1], k=-1, dtype=bool)] = scores[b, :, n:] = np.nan
    return (
        scores,
        tolerance,
        [Truth(span_trees(n, labels), scores[b]) for b, n in enumerate(lengths)],
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("labels, lengths", [(1, [7, *LENGTHS]), (2, LENGTHS), (19, [2, 1])])
@pytest.mark.parametrize("kind", KINDS)
def test_spans_match_enumeration(kind, labels, lengths, dtype):
    scores, tolerance, truths = span_batch(kind, dtype, labels, lengths)
    spans, score = inference.cky(scores, lengths)
    log_z, marginals = inference.cky_marginals(scores, lengths)
    trees, ranked = inference.cky_k_best(scores.astype(np.float64), lengths, k=150)
    for b, truth in enumerate(truths):
        truth.check_ranking(spans[b, None], score[b, None], tolerance)
        truth.check_ranking(trees[b], ranked[b], tolerance)
        truth.check_sums(log_z[b], [marginals[b]], tolerance)


@pytest.mark.parametrize("kind", ["normal", "masked"])
def test_span_samples_and_min_risk(kind):
    scores, _, truths = span_batch(kind, np.float64, 2, LENGTHS[:5])
    samples = inference.cky_sample(scores, LENGTHS[:5], samples=4000, seed=0)
    spans, expected = inference.cky_min_risk(scores, LENGTHS[:5])
    for b, truth in enumerate(truths):
        truth.check_samples(samples[b])
        gains = {tree: sum(truth.marginals[0][span] for span in tree) for tree in truth.scores}
        assert expected[b] == pytest.approx(max(gains.values(), default=-np.inf))
        assert gains.get(as_key(spans[b]), -np.inf) == pytest.approx(expected[b])


def test_a_thousand_words_have_catalan_many_trees():
    scores = np.zeros((1, 1000, 1000, 1), np.float32)
    log_z, marginals = inference.cky_marginals(scores)
    assert log_z[0] == pytest.approx(math.log(math.comb(1998, 999) // 1000), abs=1e-3)
    assert marginals.sum() == pytest.approx(1999, rel=1e-4)
    assert inference.cky(scores)[0].min() == 0


@pytest.mark.parametrize("kind", KINDS)
def test_grammar_matches_enumeration(kind):
    random, lengths = np.random.default_rng(KINDS.index(kind)), [3, 1, 2]
    shapes = (3, 4, 5), (3, 4, 4), len(BINARY), len(UNARY), 5
    (words, spans, binary, unary, roots), (tolerance, *_) = zip(
        *(draw(random, kind, shape, np.float64) for shape in shapes), strict=True
    )
    words[:, 3] = spans[:, np.tri(4, dtype=bool)] = np.nan
    grammar = inference.Grammar(roots, BINARY, binary, UNARY, unary)
    best, score = grammar.best(words, lengths, span_scores=spans)
    trees, ranked = grammar.k_best(words, lengths, k=60, span_scores=spans)
    samples = grammar.sample(words, lengths, samples=2000, seed=0, span_scores=spans)
    log_z, *counts = grammar.marginals(words, lengths, span_scores=spans)
    assert (grammar.inside(words, lengths, span_scores=spans) == log_z).all()
    for b, n in enumerate(lengths):
        every = grammar_trees(n, 5, BINARY, UNARY, 3 * n)
        truth = Truth(every, words[b], spans[b], binary, unary, roots)
        truth.check_ranking(best[b, None], score[b, None], tolerance)
        truth.check_ranking(trees[b], ranked[b], tolerance)
        truth.check_sums(log_z[b], [count[b] for count in counts], tolerance)
        truth.check_samples(samples[b])


def test_unary_cycles_match_enumeration_in_the_limit():
    binary, unary = [(0, 1, 1)], [(0, 1), (1, 0)]
    words, spans = np.random.default_rng(0).standard_normal((1, 2, 2)), np.zeros((2, 2))
    scores = np.array([0.3]), np.array([-1.0, -1.5]), np.array([0.0, -0.5])
    grammar = inference.Grammar(scores[2], binary, scores[0], unary, scores[1])
    truth = Truth(grammar_trees(2, 2, binary, unary, 22), words[0], spans, *scores)
    log_z, *counts = grammar.marginals(words)
    truth.check_sums(log_z[0], [count[0] for count in counts], 1e-7)
    trees, ranked = grammar.k_best(words, k=300)
    truth.check_ranking(trees[0], ranked[0], 1e-12)
    truth.check_samples(grammar.sample(words, samples=5000, seed=0)[0])


def test_unary_cycles_that_diverge_are_refused():
    with pytest.raises(ValueError, match="unary cycles through symbol 1"):
        inference.Grammar([0, 0], [], [], [(0, 1), (1, 0)], [1.0, -1.0])
    loops = inference.Grammar([0], [], [], [(0, 0), (0, 0)], [-0.5, -0.5])
    assert loops.best(np.zeros((1, 1, 1)))[1] == 0
    with pytest.raises(ValueError, match="unary cycles through symbol 0"):
        loops.inside(np.zeros((1, 1, 1)))


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_dense_grammar_matches_the_sparse_one(kind, dtype, shared):
    random, lengths = np.random.default_rng(KINDS.index(kind)), [6, 1, 2, 3, 6, 18]
    batch = () if shared else (6,)
    terms, tolerance = draw(random, kind, (6, 19, 4), dtype)
    rules, roots = (draw(random, kind, batch + shape, dtype)[0] for shape in ((3, 7, 7), (3,)))
    terms[:, 18] = np.nan
    found = inference.dense_marginals(terms, rules, roots, lengths)
    assert (inference.dense_inside(terms, rules, roots, lengths, threads=2) == found.log_z).all()
    nodes, score = inference.dense_cky(terms, rules, roots, lengths)
    for b, n in enumerate(lengths):
        tensor, tops = (rules, roots) if shared else (rules[b], roots[b])
        grammar = inference.Grammar(
            [*tops, *[-np.inf] * 4], list(np.ndindex(3, 7, 7)), tensor.ravel()
        )
        words = np.concatenate([np.full((19, 3), -np.inf), terms[b]], 1)[None]
        sums, (tree, best) = grammar.marginals(words, [n]), grammar.best(words, [n])
        expected = sums.log_z, sums.words[..., 3:], sums.binary, sums.roots[:, :3], best
        for actual, wanted in zip((*found, score), expected, strict=True):
            np.testing.assert_allclose(actual[b].ravel(), wanted.ravel(), atol=10 * tolerance)
        assert len(as_key(nodes[b])) == len(as_key(tree[0]))
        assert dtype == np.float32 or as_key(nodes[b]) == as_key(tree[0])


@pytest.mark.parametrize("height, width", [(1, 1), (5, 17), (8, 32), (7, 90)])
def test_matmul_matches_numpy(height, width):
    random = np.random.default_rng(0)
    a, b = random.random((2, 1, 9, height)).mT, random.random((1, 3, 9, width + 2))[..., 2:]
    np.testing.assert_allclose(matmul(a, b), a @ b, rtol=1e-14)
