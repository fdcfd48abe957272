"""The count table and the lexicalised chart, against their definitions."""

from itertools import product

import numpy as np
import pytest
from pytest import approx

import fastparse
from fastparse import Tree, read_trees
from fastparse.constituency.generative import search
from fastparse.constituency.generative.counts import Factor, count_events
from fastparse.constituency.generative.lexicalised_training import outcome_sizes
from fastparse.constituency.symbols import Derivations, flatten, symbol_table
from fastparse.constituency.transforms import MARK
from fastparse.kernels.constituency.generative import events
from fastparse.kernels.constituency.generative.counts import WIDTH, estimate_all

MODELS = [("collins96", {}), ("collins", {"model": 1}), ("collins", {}), ("charniak", {})]
UNPRUNED = {"pruning": 99, "beam": 999}


@pytest.fixture(params=MODELS, ids=str)
def parser(request, trained):
    return trained(request.param[0], **request.param[1])


def estimates(counts, factor, rows, ratios=False):
    estimate_all(counts, factor, np.ascontiguousarray(rows), ratios, out := np.empty(len(rows)))
    return np.exp(out)


def rows_of(**columns):
    rows = np.zeros((len(next(iter(columns.values()))), WIDTH), np.uint16)
    for name, values in columns.items():
        rows[:, events.FIELD_NAMES.index(name)] = values
    return rows


def counted(factor, rows, possible=tuple):
    sizes, emissions = {"m": 4}, np.ones((1, 1), np.float32)
    return count_events([factor], rows, possible, sizes, emissions, np.random.default_rng(0))


def test_interpolation_and_ratios():
    rows = rows_of(m=[1, 1, 2, 3], word=[7, 7, 7, 8], above=[5, 6, 6, 6])
    general = (2 + 5 * 3 / 4) / (4 + 5 * 3)
    by_word, by_above = (2 + 5 * 2 * general) / (3 + 5 * 2), (1 + 5 * general) / (1 + 5)
    counts = counted(Factor("leaf", "m", [">", "* above", "* word"]), rows)
    assert estimates(counts, 0, rows[:1]) == approx(by_word)
    assert estimates(counts, 0, rows[:1], True) == approx(
        general * (by_above / general) * (by_word / general)
    )
    assert estimates(counts, 0, rows_of(m=[1], word=[9], above=[9]), True) == approx(general)


def test_pooled_levels():
    rows = rows_of(m=[1, 2, 2, 1, 1], word=[7, 7, 7, 8, 8], m_word=[5, 6, 6, 9, 9])
    counts = counted(Factor("leaf", "m", ["+ word", "> m_word"], (0, 0)), rows)
    assert estimates(counts, 0, rows_of(m=[1], word=[7], m_word=[9])) == approx((1 + 2) / (3 + 2))


def test_a_pair_seen_three_times_and_linked_once():
    rules = fastparse.HeadRules("*: right")
    texts = ["(X (Y (A a) (B b)) (C c))", *["(X (A a) (Y (B b) (C c)))"] * 2]
    labels, nodes = flatten(rules.mark(Tree.fromstring(text)) for text in texts)
    symbols = symbol_table(labels, rules)
    trees = Derivations(np.full(3, 3, np.int32), nodes, np.tile(np.arange(3, dtype=np.int32), 3))
    rows = trees.events(symbols, np.isin(np.arange(2 * events.CASES), [events.ATTACH, events.REST]))
    rows = rows[rows[:, events.CASE] == events.ATTACH]
    factor = Factor("attach", "m", ["> distance word m_word"], (0, 0), cooccurrence=True)
    counts = counted(factor, rows, lambda: trees.pairs(symbols, np.ones(9, np.bool_)))
    assert rows[0, [events.M_WORD, events.WORD]].tolist() == [0, 1]
    assert estimates(counts, 0, rows[:1]) == approx(1 / 3)


@pytest.mark.parametrize("kind, settings", MODELS[1:], ids=str)
def test_distributions_sum_to_one(trained, bracket_files, kind, settings):
    parser = trained(kind, **settings)
    chart, rows = parser.model.chart, parser._events(next(read_trees(bracket_files[1])))
    sizes = outcome_sizes(chart.symbols, chart.counts.emissions)
    for number, factor in enumerate(parser.model.factors(parser.model.settings)):
        names = factor.outcome.split()
        outcomes = np.array([*product(*(range(sizes[name]) for name in names))])
        for event in rows[np.isin(rows[:, events.CASE], factor.case_numbers())][:8]:
            variants = np.tile(event, (len(outcomes), 1))
            variants[:, [events.FIELD_NAMES.index(name) for name in names]] = outcomes
            assert estimates(chart.counts, number, variants).sum() == approx(1, abs=1e-5)


def test_chart_scores_are_those_of_training_events(parser, bracket_files):
    gold = [*read_trees(bracket_files[1], function_tags=True)][:20]
    lists = parser.with_search(**UNPRUNED).with_options(k_best=30)
    for tree, sentence in zip(
        gold, lists.parse_tokens([t.words() for t in gold]).sentences, strict=True
    ):
        scores = dict(sentence.k_best_trees)
        assert scores[Tree.fromstring(str(tree))] == approx(parser.score(tree), abs=2e-3)
    assert parser.score(Tree.fromstring("(ODD (NN goat))")) == -np.inf


def test_search_finds_the_best_of_all_attachments(parser):
    """Every way to attach three phrases, each to the verb or to a noun before it."""
    noun = "(NP (DT the) (NN goat))"

    def runs(count):  # of sibling PPs that hold `count` in all
        if not count:
            return [""]
        return [
            f"(PP (IN with) {np_}) {rest}"
            for k in range(count)
            for np_ in nouns(k)
            for rest in runs(count - 1 - k)
        ]

    def nouns(count):
        return [f"(NP {noun} {run})" for run in runs(count)] if count else [noun]

    bodies = [f"{np_} {run}" for k in range(4) for np_ in nouns(k) for run in runs(3 - k)]
    trees = [Tree.fromstring(f"(S {noun} (VP (VBD hit) {body}) (. .))") for body in bodies]
    lists = parser.with_search(**UNPRUNED).with_options(k_best=100)
    found = dict(lists.parse_tokens([trees[0].words()]).sentences[0].k_best_trees)
    assert len(trees) == 14 and [*found.values()] == sorted(found.values(), reverse=True)
    for tree in trees:  # what is missing from the list must be worse than all in it
        assert found.get(tree, min(found.values())) >= parser.score(tree) - 2e-3


def k_best_of(parser, bracket_files):
    sentences = [tree.words() for tree in read_trees(bracket_files[1])]
    return [s.k_best_trees for s in parser.with_options(k_best=5).parse_tokens(sentences).sentences]


def test_pruning_seldom_loses_the_best_tree(parser, bracket_files):
    pruned, exact = (k_best_of(p, bracket_files) for p in (parser, parser.with_search(**UNPRUNED)))
    losses = np.array([b[0][1] - a[0][1] for a, b in zip(pruned, exact, strict=True)])
    assert losses.min() > -1e-3 and (losses > 1e-3).mean() < 0.05


def test_room_grows_and_the_memo_changes_nothing(parser, bracket_files, monkeypatch):
    expected = k_best_of(parser, bracket_files)
    monkeypatch.setattr(search, "_FIRST_ROOM", 1)
    monkeypatch.setattr(search, "_MEMO", 2)
    assert k_best_of(parser, bracket_files) == expected


def test_a_sentence_that_never_fits_spares_the_others(trained, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_ROOM", 1)
    monkeypatch.setattr(search, "_MOST_EDGES_A_WORD", 0)
    monkeypatch.setattr(search, "_MORE_EDGES", 200)
    short = "The goat saw the door .".split()
    long = [*short[:-1], *"with the crow".split() * 15, "."]
    parsed = trained("charniak").parse_tokens([short, long, short])
    assert [sentence.fallback for sentence in parsed.sentences] == [False, True, False]


def test_words_decide_attachment(parser, trained):
    texts = [f"The goat {verb} the door with the crow." for verb in ("pushed", "saw")]
    assert [parser.parse(text).heads[5] for text in texts] == [3, 5]
    assert len({trained("pcfg").parse(text).heads[5] for text in texts}) == 1


@pytest.mark.parametrize("kind", ["collins", "charniak"])
def test_language_models(trained, bracket_files, kind):
    parser, gold = trained(kind), [*read_trees(bracket_files[1], function_tags=True)]
    sentences = [tree.words() for tree in gold]
    joint, totals = (
        np.array([parser.score(tree, True) for tree in gold]),
        parser.log_probabilities(sentences),
    )
    assert (totals > joint - 2e-3).all() and np.median(totals - joint) < 0.5
    assert np.exp(parser.log_probabilities({*map(tuple, sentences)})).sum() < 1
    assert parser.perplexity(sentences) < 1.1 * trained("pcfg").perplexity(sentences)


def test_collins_marks(trained):
    parser = trained("collins")
    subject = "(NP-SBJ (NP (NN b)) (PP (IN c) (NP (NN d))))"
    text = f"(S (NP-TMP (NN a)) {subject} (VP (VBD e) (S (VP (VB f)))))"
    tree = parser.model.transform(
        parser.model.rules.mark(Tree.fromstring(text, True)),
        parser.model.rules,
        parser.model.settings,
    )
    base = "NP base merges"
    assert [node.label.replace(MARK, " ") for node in tree.subtrees() if node.children] == [
        *("TOP", "S", "NP", base, "NP complement", base, "PP", "NP complement", base),
        *("VP", "S gapped complement", "VP"),
    ]
