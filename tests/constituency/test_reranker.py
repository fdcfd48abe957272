"""The reranker's features, its three learners, and what users can add to it."""

import math
import pickle
import random
from collections import Counter

import numpy as np
import phrases
import pytest

import fastparse
from fastparse import FastparseError, HeadRules, InputError, ModelError, RerankingParser, Tree
from fastparse.constituency.reranking import boosting, loglinear, read_lists, tree_kernel
from fastparse.constituency.reranking.external import from_trees
from fastparse.constituency.reranking.features import Weights, extract
from fastparse.constituency.reranking.groups import FeatureGroups, frequent
from fastparse.constituency.reranking.lists import TaggedText
from fastparse.constituency.reranking.quality import measure
from fastparse.constituency.reranking.scoring import linear_model, linear_scores
from fastparse.constituency.reranking.settings import BASES, LEARNERS
from fastparse.constituency.reranking.templates import compiled, expanded
from fastparse.core.strings import offsets_of, pack
from fastparse.formats.treebank import read_brackets
from fastparse.learning.linear import penalised_loss
from fastparse.parser import from_bytes

# A grammar without words cannot tell which verbs take "with".
WEAK = {"base": "pcfg", "folds": 2, "candidates": 8}
SENTENCE = "The goat hit the door with the crow with the fence."


def as_lists(lists):
    """With a number for each spelling in every field of its record."""
    sentences = [items[0][0].words() for items in lists]
    words = [word for sentence in sentences for word in sentence]
    numbers = np.unique([*words, ""], return_inverse=True)[1].astype(np.uint16)
    tags, offsets = np.zeros(len(words), np.int32), offsets_of([*map(len, sentences)])
    text = TaggedText(offsets, numbers[:, None].repeat(16, 1), tags, tags, pack(words))
    return from_trees(lists, text, HeadRules.load())


def random_tree(rng, words):
    if len(words) == 1 and rng.random() < 0.7:
        return Tree({",": ",", "and": "CC"}.get(words[0]) or rng.choice(["NN", "IN"]), (), words[0])
    cuts = sorted(rng.sample(range(1, len(words)), min(len(words) - 1, rng.choice([1, 1, 2]))))
    parts = [words[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    return Tree(rng.choice(["NP", "PRT", "ADVP"]), [random_tree(rng, part) for part in parts])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Random gold trees, random lists for them, and how good those are."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("lists") / "gold.mrg"
    sentences = [rng.choices(["a", "b", ",", "and"], k=rng.randint(1, 6)) for _ in range(20)]
    gold = [random_tree(rng, words) for words in sentences]
    external = [[(random_tree(rng, w), -rng.random() * k) for k in range(5)] for w in sentences]
    path.write_text("\n".join(map(str, gold)))
    lists = as_lists(external)
    return gold, external, lists, measure(lists, read_brackets(path))


def dense(differences):
    """A column for each key, in their order."""
    (starts, ids, values), keys = differences
    matrix = np.zeros((len(starts) - 1, len(set(keys))))
    rows = np.arange(len(starts) - 1).repeat(np.diff(starts))
    matrix[rows, np.unique(keys, return_inverse=True)[1][ids]] = values
    return matrix


@pytest.mark.parametrize("templates", ["default", "phrase: label", "word: word; conjunct: growth"])
def test_remembered_scores_are_the_sums_of_features(sample, templates):
    lists, templates = sample[2], compiled(expanded(templates))
    differences = extract(lists, templates, None, False)
    keys = np.unique(differences.keys)[::2]
    weights = Weights(keys, np.random.default_rng(0).normal(size=len(keys)).astype(np.float32))
    scores = linear_scores(linear_model(templates, weights), lists)
    scores -= scores[lists.offsets[:-1]].repeat(np.diff(lists.offsets))
    assert scores.any() and scores == pytest.approx(weights.score(differences), abs=1e-4)


def test_quality_is_the_scorers(sample, tmp_path):
    gold, external, _, quality = sample
    for rank in range(5):
        (tmp_path / "gold").write_text("\n".join(map(str, gold)))
        (tmp_path / "found").write_text("\n".join(str(items[rank][0]) for items in external))
        score = fastparse.evaluate_brackets(tmp_path / "gold", tmp_path / "found")["all"]
        counts = quality.counts(quality.offsets[:-1] + rank).tolist()
        assert counts == [2 * score.matched, score.gold + score.system]


def _family(tree):
    return [
        (parent, k, child) for parent in tree.subtrees() for k, child in enumerate(parent.children)
    ]


def _labels(nodes):
    return tuple(node.label for node in nodes)


def _rules(tree):
    return [(node.label, _labels(node.children)) for node in tree.subtrees() if node.children]


def _bigrams(tree):
    return [(p.label, _labels(p.children[:k][-1:]), child.label) for p, k, child in _family(tree)]


def _dependencies(tree):
    pairs = [(p.head_leaf(), c.head_leaf(), k < p.head) for p, k, c in _family(tree) if k != p.head]
    return [(head.word, word.label, side) for head, word, side in pairs]


def _neighbours(tree):
    tags, spans = _labels(tree.leaves()), [row for row in tree.spans() if row[2].children]
    return [(tags[:start][-1:], tags[end - 1], tags[end : end + 2]) for start, end, _ in spans]


def _fragments(tree):
    spans = [row for row in tree.spans() if row[2].children]
    return [
        (
            _labels(node for _, end, node in spans if end == gap),
            _labels(node for start, end, node in spans if start < gap < end)[-1:],
            _labels(node for start, _, node in spans if start == gap),
        )
        for gap in range(1, len(tree.words()) + 1)
    ]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "template, function",
    [
        ("phrase: rule", _rules),
        ("child: parent.label left.label label", _bigrams),
        ("modifier: parent.word tag side", _dependencies),
        ("phrase: before.label closing.label after.label after.after.label", _neighbours),
        ("word: closes joint after.opens", _fragments),
    ],
)
def test_templates_count_what_they_say(sample, template, function, binary):
    lists = sample[2]
    counts = [Counter(set(function(t)) if binary else function(t)) for t in lists.trees()]
    names = {name for found in counts for name in found}
    columns = [
        tuple(c[name] - counts[k // 5 * 5][name] for k, c in enumerate(counts)) for name in names
    ]
    for lines, own in (((template,), None), ((), function)):
        matrix = dense(extract(lists, compiled(lines), own, binary))
        assert sorted(map(tuple, matrix.T)) == sorted(filter(any, columns))


@pytest.mark.parametrize(
    "template, same, different",
    [
        ("conjunct: parallel", "(NP {D} (CC c) {D})", "(NP {D} (CC c) (NP (NN a) (NN b)))"),
        ("conjunct: growth", "(NP {D} (CC c) {D})", "(NP (DT a) (NN b) (CC c) {D})"),
        ("phrase: rightmost", "(NP {D} (CC c) {D})", "(NP (NP {D} (CC c)) (DT a) (NN b))"),
        ("modifier: content.word", "(NP {D} (PP (IN c) {D}))", "(NP {D} (PP (RP c) (DT a) (X b)))"),
    ],
)
def test_global_features(template, same, different):
    phrase = "(NP (DT a) (NN b))"
    texts = same, same.replace("NP", "NX", 1), different
    trees = [(Tree.fromstring(text.format(D=phrase)), 0.0) for text in texts]
    matrix = dense(extract(as_lists([trees]), compiled((template,)), None, False))
    assert not matrix[1].any() and matrix[2].any()


def test_log_linear_loss_and_gradient(sample):
    _, _, lists, quality = sample
    differences = extract(lists, compiled(expanded("phrase: rule; word: label")), None, False)
    known = frequent([groups := FeatureGroups.of(differences)], 1)
    examples = loglinear.ListExamples(groups, quality, known, 0.0)
    weights = np.random.default_rng(0).normal(size=len(known) + 1) / 10
    masses = np.exp(dense(differences) @ weights[:-1] + 10 * weights[-1] * quality.base_scores)
    best = (masses * (quality.gaps == 0)).reshape(-1, 5).sum(1) / masses.reshape(-1, 5).sum(1)
    loss, gradient = penalised_loss(weights, [examples], 2.0)
    assert loss == pytest.approx(weights @ weights / 4 - np.log(best).sum())
    for step in np.eye(len(weights))[::-7] * 1e-6:
        above, below = (penalised_loss(weights + s, [examples], 2.0)[0] for s in (step, -step))
        assert (above - below) / 2e-6 == pytest.approx(gradient @ step / 1e-6, abs=1e-5)


def test_boosting_is_the_naive_algorithm(sample):
    _, _, lists, quality = sample
    differences = extract(lists, compiled(expanded("phrase: rule; word: opens")), None, True)
    known = frequent([groups := FeatureGroups.of(differences)], 2)
    matrix = dense(differences)[:, np.isin(np.unique(differences.keys), known)]
    assert ((matrix != 0).reshape(-1, 5, len(known)).any(1).sum(0) >= 2).all()
    base, weights = boosting.fit([boosting.pairs_of(groups, quality, known)], len(known), 0.01, 25)

    best, strengths = quality.best[quality.owners], quality.gaps * np.maximum(quality.wanted, 1)
    gaps, margins = matrix[best] - matrix, quality.base_scores[best] - quality.base_scores
    expected = np.zeros(len(known))
    for _ in range(25):
        losses = strengths * np.exp(-base * margins - gaps @ expected)
        plus, minus, floor = losses @ (gaps > 0), losses @ (gaps < 0), 0.01 * losses.sum()
        k = np.abs(np.sqrt(plus) - np.sqrt(minus)).argmax()
        expected[k] += math.log((plus[k] + floor) / (minus[k] + floor)) / 2
    assert (gaps @ weights)[strengths > 0] == pytest.approx(
        (gaps @ expected)[strengths > 0], abs=1e-5
    )
    assert strengths @ np.exp(-base * margins) <= strengths @ np.exp(-(base + 0.01) * margins)


def _pieces(node):
    """Each fragment with this root, and how many productions it has."""
    found = [((node.label, node.word), 1)]
    for child in node.children:
        options = [(child.label, 0), *_pieces(child)]
        found = [((*piece, more), size + added) for piece, size in found for more, added in options]
    return found


def brute_kernel(a, b, decay):
    first, second = (Counter(p for node in t.subtrees() for p in _pieces(node)) for t in (a, b))
    return sum(count * second[piece] * decay ** piece[1] for piece, count in first.items())


def kernels_with(forest, trees, weights, decay):
    weighted = forest.weighted(np.array(trees), np.array(weights))
    return forest.similarity(tree_kernel.Weighted.merged([weighted]).support(), decay)


def test_tree_kernel_counts_shared_fragments(sample):
    man = tree_kernel.SubtreeDAG.of(as_lists([[(Tree.fromstring("(NP (D the) (N man))"), 0.0)]]))
    assert kernels_with(man, [0], [1.0], 1.0).tolist() == [6]
    trees = [tree for items in sample[1] for tree, _ in items]
    found = kernels_with(tree_kernel.SubtreeDAG.of(sample[2]), [7, 42], [1.0, -0.5], 0.4)
    expected = [brute_kernel(t, trees[7], 0.4) - brute_kernel(t, trees[42], 0.4) / 2 for t in trees]
    assert found == pytest.approx(expected)


def test_tree_kernel_learner_is_the_averaged_dual_perceptron(sample):
    _, _, lists, quality = sample
    forest = tree_kernel.SubtreeDAG.of(lists)
    gram = np.array([kernels_with(forest, [k], [1.0], 0.37) for k in range(100)])
    current, average = np.zeros((2, 100))
    for number in [*range(20)] * 2:
        scores = (gram @ current + 0.5 * quality.base_scores)[5 * number : 5 * number + 5]
        if quality.gaps[chosen := 5 * number + scores.argmax()]:
            current[[quality.best[number], chosen]] += 1, -1
        average += current / 40
    _, support = tree_kernel.fit([(forest, quality)] * 2, 0.37, 0.5)
    assert forest.similarity(support, 0.37) == pytest.approx(gram @ average)


def f1(parser, path):
    document = parser.parse_tokens([tree.words() for tree in fastparse.read_trees(path)])
    return fastparse.evaluate_brackets(path, document)["all"].f1


def k_best(parser, text=SENTENCE):
    return parser.with_options(k_best=8).parse(text).sentences[0].k_best_trees


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_beats_its_base(trained, bracket_files, learner):
    parser = from_bytes(trained("reranker", learner=learner, **WEAK).to_bytes())
    assert f1(parser, bracket_files[1]) > f1(parser.base, bracket_files[1]) + 0.003
    assert np.logaddexp.reduce([score for _, score in k_best(parser)]) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("learner", LEARNERS)
def test_lists_that_the_features_separate_give_a_model_that_loads(tmp_path, learner):
    (path := tmp_path / "train.mrg").write_text(phrases.treebank(150, seed=1))
    parser = RerankingParser.train(path, base="pcfg", learner=learner, folds=2)
    assert f1(from_bytes(parser.to_bytes()), path) >= f1(parser.base, path)


@pytest.mark.parametrize("learner", LEARNERS)
def test_base_score_alone_keeps_the_base_ranking(trained, bracket_files, learner):
    parser = trained("reranker", learner=learner, templates="", decay=0, **WEAK)
    sentences = [tree.words() for tree in fastparse.read_trees(bracket_files[1])]
    ours, theirs = (
        [[tree for tree, _ in s.k_best_trees] for s in p.parse_tokens(sentences).sentences]
        for p in (parser.with_options(k_best=8), parser.base.with_options(k_best=8))
    )
    assert ours == theirs and sum(map(len, ours)) > 70


def test_lists_are_held_out(tmp_path):
    """Only a parser that had seen the one sentence with a ZP could give it one."""
    odd = "(S (ZP (DT the) (NN goat)) (VP (VBD hit) (NP (DT the) (NN door))) (. .))"
    (tmp_path / "train").write_text(phrases.treebank(19, 1) + odd)
    trees = []
    RerankingParser.train(tmp_path / "train", features=lambda t: trees.append(t) or (), **WEAK)
    assert [str(t) for t in trees if t.words()[0] == "the"] == [f"(TOP {odd})".replace("ZP", "NP")]


def attachments(tree):
    return [
        f"{p.head_leaf().word}\n{p.label}" for p, _, child in _family(tree) if child.label == "PP"
    ]


def test_features_of_ones_own(trained, bracket_files):
    train, test = bracket_files
    parser = RerankingParser.train(train, features=attachments, templates="", variance=1, **WEAK)
    declared = trained("reranker", templates="modifier: label parent.word", variance=1, **WEAK)
    assert min(f1(parser, test), f1(declared, test)) > f1(parser.base, test) + 0.003
    loaded = from_bytes(parser.to_bytes())
    with pytest.raises(FastparseError, match="with_features"):
        loaded.parse(SENTENCE)
    for other in (loaded.with_features(attachments), pickle.loads(pickle.dumps(parser))):
        assert k_best(other) == k_best(parser)
    with pytest.raises(FastparseError, match="finite"):
        loaded.with_features(lambda tree: {"x": math.nan}).parse(SENTENCE)


def test_lists_of_another_parser(trained, bracket_files, tmp_path):
    parser, other = trained("reranker", learner="log-linear", **WEAK), trained("pcfg")
    [ours, none] = parser.rerank([k_best(parser.base), []])
    assert not none and ours == [(t, pytest.approx(s, abs=1e-4)) for t, s in k_best(parser)]

    def lists(path):
        found = other.with_options(k_best=4).parse_tokens(
            t.words() for t in fastparse.read_trees(path)
        )
        (tmp_path / "lists").write_text("\ufeff" + found.to_ptb(), "utf-8", newline="\r\n")
        return read_lists(tmp_path / "lists")

    train, test = bracket_files
    reranked = RerankingParser.train(train, lists=lists(train)).rerank(lists(test))
    (tmp_path / "best").write_text("\n".join(str(items[0][0]) for items in reranked))
    assert fastparse.evaluate_brackets(test, tmp_path / "best")["all"].f1 > f1(other, test) + 0.003
    with pytest.raises(InputError, match="60 lists for 400 trees"):
        RerankingParser.train(train, lists=lists(test))
    with pytest.raises(InputError, match="list 1: its words"):
        RerankingParser.train(test, lists=[*lists(test)][::-1])
    assert parser.rerank([]) == [] and parser.rerank([[]]) == [[]]


def test_bad_lists(trained, tmp_path):
    parser = trained("reranker", learner="log-linear", **WEAK)
    a, b = Tree("NN", (), "a"), Tree("NN", (), "b")
    for items in ([a], [(a, math.nan)], [(a, 0), (b, 0)], [(Tree("S", [a, Tree("NP")]), 0)]):
        with pytest.raises(InputError, match="list 2"):
            parser.rerank([[(a, 0)], items])
    (tmp_path / "lists").write_text("-1\t(S (A a))\n\n(S (A a))\n")
    with pytest.raises(InputError, match="line 3"):
        list(read_lists(tmp_path / "lists"))


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("base", "mst", "base must be one of"),
        ("base_settings", "beam", "KEY=VALUE"),
        ("base_settings", "seed=1", "shared"),
        ("base_search", "rare=1", "cannot set rare"),
        ("templates", "phrase: uncle.label", "'uncle' is not one of parent"),
        ("templates", "label", "not one of phrase"),
        ("variance", "nan", "above 0"),
        ("decay", 2, "from 0 to 1"),
    ],
)
def test_bad_settings(name, value, message):
    with pytest.raises(FastparseError, match=message):
        RerankingParser.train("never read", **{name: value})


@pytest.mark.parametrize("base", BASES)
def test_any_base(bracket_files, base):
    parser = RerankingParser.train(bracket_files[1], base=base, folds=2, candidates=4)
    loaded = from_bytes(parser.to_bytes())
    assert loaded.base.kind == base and f1(loaded, bracket_files[1]) > 0.9


def test_search_settings_reach_the_base(trained):
    parser = trained("reranker")
    assert parser.base.model.settings.beam == 9
    assert parser.with_search(base_search="beam=3").base.model.settings.beam == 3
    assert k_best(parser.with_search(candidates=1))[0][0] == k_best(parser.base)[0][0]


def test_corrupt_support_and_base_are_refused(trained):
    parser = from_bytes(trained("reranker", learner="tree-kernel", **WEAK).to_bytes())
    for array in (*parser.model.reranker.support.subtrees, parser.model.base):
        saved, array[1] = array[1], np.iinfo(array.dtype).max
        with pytest.raises(ModelError):
            from_bytes(parser.to_bytes())
        array[1] = saved
