"""Search, learners and generative models against enumeration."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import toy
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

import fastparse
from fastparse.arcs import training as arc_training
from fastparse.arcs.features import blank_scorers, quantised
from fastparse.arcs.parts import ALL_CONTEXTS, ARCS, GRANDCHILDREN, SIBLINGS, Graph, Pruner
from fastparse.arcs.search import TreeSearch
from fastparse.dependency.graph import training
from fastparse.dependency.graph.model import ArcModel, GraphSettings
from fastparse.dependency.graph.training import posterior_counts
from fastparse.kernels.arcs.parts import ARC, HEAD, INNER, OUTER, SIBLING
from fastparse.kernels.learning.linear import LAG, WEIGHT
from fastparse.kernels.words.tags import UPOS
from fastparse.learning import linear
from fastparse.learning.naive_bayes import NO_NAIVE_BAYES, fit_naive_bayes
from fastparse.words.corpus import Corpus
from fastparse.words.tagged import TaggedCorpus

EXACT = [(ARCS, True), (ARCS, False), (SIBLINGS, True), (GRANDCHILDREN, True)]


@pytest.fixture(scope="module")
def train_set(toy_files):
    treebank = fastparse.Treebank.read(toy_files[0])
    data = TaggedCorpus(Corpus(treebank), treebank.tag, np.full_like(treebank.tag, -1))
    return training.training_set(
        data, GraphSettings(decoder="projective"), np.random.default_rng(0)
    )


def words_of(train_set, lengths):
    words = train_set.data.sample(np.arange(40), None)[0]
    return words._replace(sentences=np.cumsum([0, *lengths], dtype=np.int32))


def graph_of(train_set, lengths, kinds, pruner=None):
    words = words_of(train_set, lengths)
    graph = Graph(train_set.attributes, words, words.sentences[:-1], np.diff(words.sentences))
    graph.connect(pruner, kinds)
    return graph


def random_scorer(train_set, kinds, seed=0, pruner=False):
    blank = blank_scorers(train_set.data, train_set.attributes, kinds)[not pruner]
    return quantised(blank, np.random.default_rng(seed).normal(0, 0.2, len(blank.weights)))


def random_pruner(train_set, *fields):
    return Pruner(random_scorer(train_set, ARCS, pruner=True), *fields)


@cache
def all_trees(size, projective):
    trees = filter(toy.is_tree, itertools.product(range(size + 1), repeat=size))
    return [tree for tree in trees if not projective or toy.is_projective(tree)]


def parts_of(tree, kinds):
    """From the papers' definitions: (kind, dependent, head, other word or None)."""
    for word, head in enumerate(tree, 1):
        yield ARC, word, head, None
        between = range(word - 1, head, -1) if word > head else range(word + 1, head)
        beyond = range(len(tree), word, -1) if word > head else range(1, word)
        inward = range(1, word) if word > head else range(len(tree), word, -1)
        choices = (SIBLING, between, head), (INNER, inward, word), (OUTER, beyond, word)
        for kind, places, parent in choices[: kinds - 1]:
            other = next((place for place in places if tree[place - 1] == parent), None)
            if kind != INNER or other is None or other in between:
                yield kind, word, head, other


def enumerated(graph, sentence, projective):
    """The trees of a sentence that pruning left, and a row of their parts for each."""
    kinds, root, index = len(graph.bounds) - 1, graph.nodes.roots[sentence], {}
    for part, (word, head, other, _) in enumerate(graph.parts.rows.tolist()):
        kind = np.searchsorted(graph.bounds, part, "right") - 1
        index[kind, word - root, head - root, other - root if other else None] = part
    trees = [
        tree
        for tree in all_trees(graph.lengths[sentence], projective)
        if all(key in index for key in parts_of(tree, ARCS))
    ]
    rows = np.zeros((len(trees), graph.bounds[-1]), bool)
    for row, tree in zip(rows, trees, strict=True):
        row[[index[key] for key in parts_of(tree, kinds)]] = True
    return trees, rows


def matrix(features, size):
    ids = features.ids[: features.starts[-1]]
    values = features.values[: len(ids)] if len(features.values) else np.ones(len(ids))
    return csr_array((values.astype(float), ids, features.starts), (len(features.starts) - 1, size))


@pytest.mark.parametrize(("kinds", "projective"), EXACT)
def test_zero_scores_count_the_trees(train_set, kinds, projective):
    graph = graph_of(train_set, [3, 4, 5], kinds)
    log_z, _ = TreeSearch(graph, projective).expect(np.zeros(graph.bounds[-1], np.float32))
    assert np.exp(log_z) == pytest.approx([7, 30, 143] if projective else [9, 64, 625], rel=1e-5)


@pytest.mark.parametrize("most", [2, 16])
@pytest.mark.parametrize(("kinds", "projective"), EXACT)
def test_k_best_and_marginals(train_set, kinds, projective, most):
    graph = graph_of(train_set, [5, 1, 4, 2], kinds, random_pruner(train_set, np.inf, most))
    assert np.diff(graph.parts.arcs_of).max() <= most + 1
    scores = np.random.default_rng(most).normal(0, 2, graph.bounds[-1]).astype(np.float32)
    search = TreeSearch(graph, projective)
    (chosen, totals), (log_z, marginals) = search.best(scores, 9), search.expect(scores)
    assert (search.best(scores, 1)[0] == chosen[:1]).all()
    for sentence in range(4):
        rows, own = enumerated(graph, sentence, projective)[1], graph.part_owners == sentence
        sums = rows @ scores.astype(float)
        best = np.argsort(-sums)[:9]
        assert (chosen[: len(best), own] == rows[best][:, own]).all()
        padded = [*sums[best], *[-np.inf] * (9 - len(best))]
        assert totals[:, sentence] == pytest.approx(padded, abs=1e-4)
        assert log_z[sentence] == pytest.approx(logsumexp(sums), abs=1e-4)
        assert marginals[own] == pytest.approx((softmax(sums) @ rows)[own], abs=1e-4)


@pytest.mark.parametrize("kinds", [SIBLINGS, GRANDCHILDREN])
def test_hill_climbing_follows_the_best_single_changes(train_set, kinds):
    graph, climbed = graph_of(train_set, [5], kinds), 0
    trees, rows = enumerated(graph, 0, projective=False)
    heads, flat = np.array(trees), [*map(toy.is_projective, trees)]
    for seed in range(12):
        scores = np.random.default_rng(seed).normal(0, 1, graph.bounds[-1]).astype(np.float32)
        sums = rows @ scores.astype(float)
        at = start = np.where(flat, sums, -np.inf).argmax()
        while (step := np.where((heads != heads[at]).sum(1) <= 1, sums, -np.inf).argmax()) != at:
            at = step
        chosen, totals = TreeSearch(graph, False).best(scores, 3)
        assert (chosen[0] == rows[at]).all()
        assert totals[:, 0] == pytest.approx(chosen @ scores, abs=1e-4)
        assert (np.diff(totals[:, 0]) < 0).all()
        climbed += at != start
    assert climbed > 3


def test_scores_are_sums_of_features_with_each_tag_between(train_set):
    graph, scorer = (
        graph_of(train_set, [20, 3], GRANDCHILDREN),
        random_scorer(train_set, GRANDCHILDREN),
    )
    features = graph.features(scorer)
    expected = matrix(features, len(scorer.weights)) @ scorer.weights * scorer.unit
    assert graph.scores(scorer) == pytest.approx(expected, abs=1e-5)
    plain, between = np.diff(scorer.sections)[:2]
    for (word, head, _, _), count in zip(graph.arcs, np.diff(features.starts), strict=False):
        tags = graph.nodes.records[min(word, head) + 1 : max(word, head), UPOS]
        assert count == plain + between * len(set(tags)) * (graph.nodes.positions[head] > 0)


def examples_of(train_set, kinds, projective=True, bayes=NO_NAIVE_BAYES):
    graph, scorer = graph_of(train_set, [5], kinds), random_scorer(train_set, kinds)
    heads, size = graph.as_nodes(np.array([2, 3, 0, 5, 3])), len(scorer.weights)
    examples = training.TreeExamples(
        TreeSearch(graph, projective), heads, scorer, bayes.placed(size)
    )
    return examples, matrix(examples.features(), size + bayes.size)


@pytest.mark.parametrize(("kinds", "projective"), EXACT)
def test_gradient_matches_finite_differences(train_set, kinds, projective):
    random = np.random.default_rng(1)
    bayes = fit_naive_bayes(random.random((9000, 2)) * 9, np.array([1, 4000, 9000]))
    examples, features = examples_of(train_set, kinds, projective, bayes)
    weights, direction = random.normal(0, 0.1, (2, features.shape[1]))

    def loss(step):
        return linear.penalised_loss(weights + step * direction, [examples], 1e3, margin=1.0)

    slope = (loss(1e-5)[0] - loss(-1e-5)[0]) / 2e-5
    assert loss(0)[1] @ direction == pytest.approx(slope, rel=1e-5)
    folded = bayes.placed(features.shape[1] - 2).folded(weights)
    assert features[:, :-2] @ folded == pytest.approx(features @ weights)


@pytest.mark.parametrize("k", [1, 5])
def test_mira_makes_the_least_change(train_set, k):
    examples, features = examples_of(train_set, SIBLINGS)
    state = linear.new_state(features.shape[1])
    state[:, WEIGHT] = before = np.random.default_rng(2).normal(0, 0.05, len(state)).astype("f")
    chosen, _ = examples.best((features @ before).astype(np.float32), k)
    gaps = np.subtract(examples.gold, chosen, dtype=float) @ features
    needs, gram = chosen @ examples.costs - gaps @ before, gaps @ gaps.T

    def dual(steps):
        return steps @ gram @ steps / 2 - needs @ steps, gram @ steps - needs

    steps = minimize(dual, np.zeros(k), jac=True, bounds=[(0, None)] * k, tol=1e-14).x
    linear.Mira(k).step(examples, state, 0.0)
    assert steps.any() and state[:, WEIGHT] - before == pytest.approx(steps @ gaps, abs=1e-5)


def test_perceptron_averages_over_all_steps(train_set):
    examples, features = examples_of(train_set, ARCS)
    weights, history, state = np.zeros(features.shape[1]), [], linear.new_state(features.shape[1])
    for step in range(6):
        scores = (features @ weights + 300 * examples.costs).astype(np.float32)
        wrong = examples.best(scores, 1)[0][0]
        history.append(weights := weights + np.subtract(examples.gold, wrong, dtype=int) @ features)
        linear.Perceptron(300).step(examples, state, step / 6)
    assert (history[0] != history[-1]).any()
    assert state[:, WEIGHT] - state[:, LAG] == pytest.approx(np.mean(history, 0), abs=1e-5)


def test_lbfgs_reaches_the_optimum(train_set):
    examples, features = examples_of(train_set, ARCS)
    weights = linear.fit_lbfgs(features.shape[1], [examples], 0.1, 100).astype(float)
    assert abs(weights).max() > 0.01
    assert abs(linear.penalised_loss(weights, [examples], 0.1)[1]).max() < 1e-3


@pytest.mark.parametrize("projective", [True, False])
def test_unlabelled_counts_are_posterior_counts(train_set, projective):
    scorer = random_scorer(train_set, ARCS)
    model = ArcModel(train_set.attributes, random_pruner(train_set, np.inf, 16), scorer, projective)
    counts = posterior_counts(model, [words_of(train_set, [4, 5, 2])])
    graph = graph_of(train_set, [4, 5, 2], ARCS)
    features, scores = matrix(graph.features(scorer), len(counts)), graph.scores(scorer)
    trees = [enumerated(graph, sentence, projective)[1] for sentence in range(3)]
    expected = sum(softmax(rows @ scores) @ rows for rows in trees) @ features
    one_best = sum(rows[(rows @ scores).argmax()] for rows in trees) @ features
    assert abs(counts[:, 0] - expected).max() < 1e-4 < 0.1 < abs(one_best - expected).max()
    assert (counts[:, 1] == features.sum(0)).all()


def test_log_ratios_are_log_theta_over_count():
    counts = np.array([[0, 0], [9e5, 1e6], [1e4, 4e6], [0, 0], [5e5, 7e5], [3e4, 9e5]])
    log_ratios = fit_naive_bayes(counts, np.array([1, 4, 6])).log_ratios
    for block in ([1, 2], [4, 5]):
        theta = (counts[block, 0] + 1) / (counts[block, 0] + 1).sum()
        paper = np.log(theta / counts[block, 1])
        assert np.diff(log_ratios[block]) == pytest.approx(np.diff(paper), rel=1e-3)
    assert log_ratios[3] == 0


def test_a_word_pair_absent_from_the_treebank_changes_its_score(train_set):
    """No training sentence has a noun next to another, or headed by one on its right."""
    corpus, settings = train_set.data.corpus, GraphSettings(decoder="projective")
    forms = [corpus.treebank.forms.index(form) for form in ("goat", "kettle")]
    tags = np.repeat(corpus.treebank.tag[corpus.treebank.form == forms[0]][:1], 2)
    pair = words_of(train_set, [2])._replace(records=corpus.records_of(forms), tags=tags)
    graph = Graph(train_set.attributes, pair, pair.sentences[:1], pair.sentences[1:])
    graph.connect(None, ARCS)

    def arcs(bayes):
        return training.train_arcs(
            replace(train_set, random=np.random.default_rng(0)), settings, bayes
        )

    first, text = arcs(NO_NAIVE_BAYES), train_set.data.sample(np.arange(300), None)[0]
    bounds = np.append(first.scorer.templates[:, 0], len(first.scorer.weights))
    other = pair._replace(records=corpus.records_of(forms[::-1]))
    scores = [
        graph.scores(
            arcs(fit_naive_bayes(posterior_counts(first, [text, *[extra] * 50]), bounds)).scorer
        )
        for extra in (pair, other)
    ]
    assert abs(scores[0] - scores[1]).max() > 0.05


@pytest.mark.parametrize("chained", [True, False])
@pytest.mark.parametrize(("margin", "most"), [(np.inf, 1), (np.inf, 16), (1.0, 5)])
def test_pruning_keeps_the_best_arcs(train_set, margin, most, chained):
    pruner = random_pruner(train_set, margin, most, ALL_CONTEXTS, chained)
    full, pruned = (graph_of(train_set, [70, 1, 17, 3], ARCS, own) for own in (None, pruner))
    scores = full.scores(pruner.scorer)
    for word in full.words:
        own, kept = (slice(*graph.parts.arcs_of[word : word + 2]) for graph in (full, pruned))
        heads, ranked = full.arcs[own, HEAD], np.sort(scores[own])[::-1]
        good = scores[own] >= ranked[0] - np.float32(margin)
        if len(ranked) > most:  # ties at the limit are out, unless they are for the best
            good &= (scores[own] > ranked[most]) | (scores[own] == ranked[0])
        good &= good.cumsum() <= most
        assert [*pruned.arcs[kept, HEAD]] == [*heads[good | chained & (heads == word - 1)]]
        unscored = not chained and good.sum() == 1
        assert pruned.scores(pruner.scorer)[kept].tolist() == (
            [0] if unscored else scores[own][np.isin(heads, pruned.arcs[kept, HEAD])].tolist()
        )


def test_only_hopeless_contexts_go_unscored(train_set, monkeypatch):
    monkeypatch.setattr(arc_training, "RAREST", 1 / 20)
    pruner = random_pruner(train_set, np.inf, 64, arc_training.likely_contexts(train_set))
    graph, heads = next(train_set.in_order(train_set.usable, ARCS))
    graph.connect(pruner._replace(contexts=ALL_CONTEXTS), ARCS)
    before = graph.bounds[1]
    graph.connect(pruner, ARCS)
    assert graph.bounds[1] < before / 2 and graph.agree(heads).sum() > 0.99 * len(graph.words)


@pytest.mark.parametrize("most", [2, 5, 16])
def test_the_sparse_chart_agrees_with_the_full_one_even_on_ties(train_set, most):
    pruner = random_pruner(train_set, np.inf, most, ALL_CONTEXTS, False)
    graph = graph_of(train_set, [70, 33, 32, 17, 16, 15, 2, 1], ARCS, pruner)
    scores = np.random.default_rng(most).integers(-2, 3, graph.bounds[1]).astype(np.float32)
    search = TreeSearch(graph, True)
    (chosen, totals), (ranked, ranked_totals) = search.best(scores, 1), search.best(scores, 2)
    assert (chosen[0] == ranked[0]).all() and (totals[0] == ranked_totals[0]).all()
    assert np.isfinite(totals).all() if most == 16 else np.isinf(totals).any()


@pytest.mark.parametrize("kinds", [ARCS, GRANDCHILDREN])
def test_features_follow_their_templates(train_set, kinds):
    graph, scorer = graph_of(train_set, [15, 2, 6], kinds), random_scorer(train_set, kinds)
    (starts, ids, _), records = graph.features(scorer), graph.nodes.records.astype(int)

    def distance(word, head):
        bucket = np.searchsorted([1, 2, 3, 4, 5, 10], abs(word - head)) + 1 + 7 * (head > word)
        return bucket * (graph.nodes.positions[head] > 0)

    for part, (word, head, other, _) in enumerate(graph.parts.rows.tolist()):
        kind = np.searchsorted(graph.bounds, part, "right") - 1
        between = [*records[min(word, head) + 1 : max(word, head), UPOS]]
        alike = [between.count(records[node, UPOS]) for node in (head, word)]
        own = [(distance(word, head) + 6) // 7, distance(word, head), *alike, distance(word, other)]
        atoms = [*records[[word, head, other, word - 1, word + 1, head - 1, head + 1]].flat, *own]
        expected = []
        for offset, shift, arity, *terms in scorer.templates[
            slice(*scorer.sections[2 * kind : 2 * kind + 2])
        ].tolist():
            terms = np.reshape(terms, (-1, 3))[:arity].tolist()
            key = sum(min(int(atoms[atom]), cap) * factor for atom, cap, factor in terms)
            expected.append(offset + (key % 2**32 >> shift))
        assert ids[starts[part] :][: len(expected)].tolist() == expected
