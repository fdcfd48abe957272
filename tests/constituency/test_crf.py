"""The log-linear grammar against its PCFG, against every tree, and against finite differences."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy.special import logsumexp

import fastparse
from fastparse import PCFG
from fastparse.constituency import forests
from fastparse.constituency.chains import unary_chains
from fastparse.constituency.crf.parser import CRFParser
from fastparse.constituency.crf.pruning import TRAINING, RulePruner
from fastparse.constituency.crf.training import Supervised
from fastparse.constituency.guide import NO_GUIDE
from fastparse.kernels.learning.features import ARITY, OFFSET, SHIFT, TERMS
from fastparse.learning.forests import forest_marginals
from fastparse.learning.linear import penalised_loss

SENTENCES = [
    "The goat saw the door with the crow with the fence and the barn .".split(),
    "The crow tried to find the old fence .".split(),
]
CYCLIC = """
    S -> S S [0.3] | A [0.3] | A B [0.2] | X B S [0.2]
    A -> S [0.2] | B [0.3] | X [0.5]
    B -> A [0.1] | B A [0.3] | X [0.2] | Y [0.4]
    X -> 'x' [1]
    Y -> 'y' [0.9] | 'x' [0.1]
"""


def pruned(grammar, sentences, pruning):
    words = [grammar.words.index(word) for sentence in sentences for word in sentence]
    offsets = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
    pruner = RulePruner(grammar.productions, unary_chains(grammar.productions), NO_GUIDE)
    return pruner, [
        *pruner.forests(offsets, grammar.productions.emissions[words], pruning, TRAINING)
    ]


def all_trees(forest, root):
    @cache
    def trees(node):
        rows = forest.edges[forest.starts[node] : forest.starts[node + 1]].tolist()
        found = [(part, *a, *b) for x, y, part in rows for a in trees(x) for b in trees(y)]
        return found if node else [()]

    return trees(root)


def test_equals_the_pcfg_that_it_starts_from(trained):
    pcfg = trained("pcfg")
    crf = CRFParser.from_pcfg(pcfg).with_search(tags="all", pruning=60)
    assert crf.log_partitions(SENTENCES) == approx(pcfg.log_probabilities(SENTENCES), abs=1e-3)
    for words in SENTENCES:
        assert crf.span_posteriors(words) == approx(pcfg.grammar.span_posteriors(words), abs=1e-4)
    assert ((0.05 < (posteriors := crf.span_posteriors(SENTENCES[0]))) & (posteriors < 0.95)).any()
    copy = fastparse.parser.from_bytes(crf.to_bytes()).with_options(k_best=2)
    trees, scores = zip(*copy.parse_tokens(SENTENCES).sentences[0].k_best_trees, strict=True)
    joint = [score for _, score in pcfg.grammar.k_best(SENTENCES[0], 2)]
    assert scores == approx(joint - pcfg.log_probabilities(SENTENCES[:1]), abs=1e-3)
    assert len(set(trees)) == 2


def test_forests_keep_the_rule_posteriors_of_a_grammar_with_cycles():
    grammar, words = PCFG.fromstring(CYCLIC), "x y x x y".split()
    pruner, (packed,) = pruned(grammar, [words], 60)
    log_z, marginals = forest_marginals(packed.forest, packed.scores)
    counts, expected = grammar.expected_counts([words])
    assert log_z == approx(expected, abs=1e-4)
    masses = np.bincount(packed.anchors[:, 3], marginals)
    found = {tuple(rule): masses[label] for label, rule in enumerate(pruner.rules)}
    assert [found[*rule] for rule in counts.binary] == approx(
        counts.weights[: len(found)], abs=1e-4
    )

    likely = {*map(tuple, packed.anchors[marginals > np.exp(-5)])}
    narrow = {*map(tuple, pruned(grammar, [words], 5)[1][0].anchors)}
    assert narrow <= likely and 0.8 * len(likely) < len(narrow) < len(packed.anchors)


def test_a_forest_that_is_too_large_spoils_no_other(monkeypatch):
    grammar, sentences = PCFG.fromstring(CYCLIC), [["x"] * n for n in (3, 30, 9, 2)]
    monkeypatch.setattr(forests, "_EDGES_A_WORD", 1)
    monkeypatch.setattr(forests, "MOST_EDGES", 4096)
    found = pruned(grammar, sentences, 60)[1]
    assert [k for packed in found for k in packed.sentences] == [0, 2, 3]
    totals = np.concatenate([forest_marginals(p.forest, p.scores)[0] for p in found])
    assert totals == approx(grammar.log_probabilities(sentences)[[0, 2, 3]], abs=1e-4)


@pytest.fixture(scope="module")
def candidates(trained):
    parser = trained("crf").with_search(pruning=30)
    return parser, *next(parser._forests(SENTENCES[:1]))


def test_chart_against_every_tree(candidates):
    _, found, scores = candidates
    trees = all_trees(found.packed.forest, found.packed.forest.roots[0])
    totals = np.array([(scores + found.packed.scores)[[*tree]].sum(dtype=float) for tree in trees])
    expected, (log_z, marginals) = np.zeros(len(scores)), found.expect(scores)
    for tree, total in zip(trees, totals, strict=True):
        expected[[*tree]] += np.exp(total - logsumexp(totals))
    assert len(trees) > 5 and log_z[0] == approx(logsumexp(totals))
    assert marginals == approx(expected)
    assert found.best(scores, 5)[1][:, 0] == approx(np.sort(totals)[::-1][:5])


def test_gradient(candidates):
    parser, found, scores = candidates
    found = replace(found, packed=found.packed._replace(scores=found.packed.scores.astype(float)))
    gold, random = found.best(-scores, 1)[0][0], np.random.default_rng(0)
    data = [Supervised(**vars(found), gold=gold, costs=random.random(len(gold)))]
    for weights in (np.zeros(len(parser.model.weights)), parser.model.weights.astype(float)):
        step = random.normal(0, 1e-6, len(weights))
        ahead, behind = (penalised_loss(weights + s, data, 1e9, 0.5)[0] for s in (step, -step))
        slope = penalised_loss(weights, data, 1e9, 0.5)[1] @ step
        assert slope == approx((ahead - behind) / 2, rel=1e-4) and abs(slope) > 1e-7


def test_features_see_the_words_at_their_anchors(candidates):
    _, found, _ = candidates
    records, origin = found.text.records, found.origins[0]
    templates = np.zeros((18, found.extractor.templates.shape[1]), np.uint32)
    templates[:, [OFFSET, SHIFT, ARITY, TERMS + 1, TERMS + 2]] = 0, 0, 1, 0xFFFF, 1
    templates[:, TERMS] = np.arange(18) % 6 * 16
    extractor = found.extractor._replace(templates=templates, kinds=np.arange(0, 19, 6, np.int32))
    start, split, end, _ = found.packed.anchors.T.astype(int)
    split = np.where(split > start, split, end)
    places = np.column_stack([start - 1, start, split - 1, split, end - 1, end]) + origin
    assert (replace(found, extractor=extractor).features().ids == records[places, 0].ravel()).all()


def test_features_settle_what_the_pcfg_cannot(trained):
    sentences = [f"The goat {verb} the door with the crow .".split() for verb in ("hit", "saw")]
    plain, learnt = trained("crf", passes=0), trained("crf")
    assert plain.span_posteriors(sentences[0]) == approx(
        plain.span_posteriors(sentences[1]), abs=1e-4
    )
    assert learnt.span_posteriors(sentences[0])[3, 8] < 0.1
    assert learnt.span_posteriors(sentences[1])[3, 8] > 0.9
