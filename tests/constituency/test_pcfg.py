"""The PCFG against enumeration, and the treebank grammar against the general one."""

import math
from collections import Counter
from dataclasses import replace

import nltk
import numpy as np
import phrases
import pytest
from pytest import approx

from fastparse import PCFG, FastparseError, InputError, PCFGParser, Tree, read_trees

RULES = {  # A and B form a unary cycle
    ("S", "A", "B"): 0.5,
    ("S", "A", "A", "B"): 0.3,
    ("S", "S", "A"): 0.2,
    ("A", "B"): 0.1,
    ("A", "'a'"): 0.7,
    ("A", "A", "A"): 0.2,
    ("B", "A"): 0.15,
    ("B", "'b'"): 0.6,
    ("B", "'a'"): 0.25,
}
TEXT = "\n".join(f"{rule[0]} -> {' '.join(rule[1:])} [{p}]" for rule, p in RULES.items())
WORDS = ["a", "b", "a"]


@pytest.fixture(scope="module")
def grammar():
    return PCFG.fromstring(TEXT)


@pytest.fixture(scope="module")
def trees():
    return sorted(phrases.derivations(RULES, "S", WORDS, 5), key=lambda found: -found[1])


def spans_of(text):
    return {(a, b) for a, b, _ in Tree.fromstring(text).spans()}


def test_probability_and_posteriors(grammar, trees):
    total = sum(p for _, p, _ in trees)
    assert grammar.log_probabilities([WORDS, ["c"], []]) == approx(
        [math.log(total), -np.inf, -np.inf], abs=1e-3
    )
    assert grammar.perplexity([WORDS]) == approx(total ** (-1 / 3), rel=1e-3)
    posteriors = grammar.span_posteriors(WORDS)
    likely = [(spans_of(text), p) for text, p, _ in trees[:2000]]
    for span in ((0, 2), (1, 3), (0, 3)):
        assert posteriors[span] == approx(sum(p for s, p in likely if span in s) / total, abs=1e-3)


def test_expected_counts(grammar, trees):
    expected, total = Counter(), sum(p for _, p, _ in trees)
    for _, p, used in trees:
        for rule in used:
            expected[rule] += p / total
    counts, names = grammar.expected_counts([WORDS])[0], grammar.symbols
    for row, count in zip([*counts.binary, *counts.unary], counts.weights, strict=True):
        if (rule := tuple(names[symbol] for symbol in row)) in RULES:
            assert count == approx(expected[rule], abs=2e-3)
    assert counts.emissions[0, names.index("B")] == approx(expected["B", "'a'"], abs=2e-3)


@pytest.mark.parametrize("required", [[], [(0, 2)], [(1, 3), (0, 1)]])
def test_k_best(grammar, trees, required):
    wanted = {text: math.log(p) for text, p, _ in trees[:500] if spans_of(text) >= {*required}}
    found = grammar.k_best(WORDS, 20, required)
    assert [score for _, score in found] == approx([*wanted.values()][:20], abs=1e-3)
    assert all(wanted[str(tree)] == approx(score, abs=1e-3) for tree, score in found)


def test_impossible_requirements(grammar):
    assert grammar.parse(WORDS, [(0, 2), (1, 3)]) is None
    assert PCFG.fromstring("S -> 'a' 'b' 'a'").parse(WORDS, [(1, 3)]) is None
    with pytest.raises(FastparseError, match="not within 3 words"):
        grammar.parse(WORDS, [(1, 4)])


def test_sampling(grammar, trees):
    generated = Counter(tuple(tree.words()) for tree in grammar.sample(4000, seed=0))
    total = sum(p for _, p, _ in trees)
    assert generated[tuple(WORDS)] / 4000 == approx(total, abs=0.01)
    parses = Counter(map(str, grammar.sample_parses(WORDS, 2000, seed=0)))
    assert [parses[text] / 2000 for text, _, _ in trees[:3]] == approx(
        [p / total for _, p, _ in trees[:3]], abs=0.04
    )
    with pytest.raises(FastparseError, match="never end"):
        PCFG.fromstring("S -> S S [0.99] | 'a' [0.01]").sample(5, seed=0)


@pytest.mark.parametrize("bracketed", [False, True])
def test_em_never_lowers_the_likelihood(grammar, bracketed):
    sample = [tree for tree in grammar.sample(80, seed=1) if len(tree.words()) < 9]
    sentences = [tree.words() for tree in sample]
    brackets = [[span[:2] for span in tree.spans()] for tree in sample] if bracketed else None
    for start in (grammar, PCFG.random("ab", 3, seed=0)):
        history = []
        for _ in range(8):
            history.append(start.expected_counts(sentences, brackets)[1].sum())
            start = start.reestimate(sentences, brackets)
        assert np.diff(history).min() > -1e-3 and history[-1] > history[0]
        assert start.productions.totals() == approx(1)


def test_brackets_guide_em():
    start, words = PCFG.random("abc", 4, seed=0), ["a", "b", "c"]
    for span in ((0, 2), (1, 3)):
        learnt = start.reestimate([words], [[span]], iterations=30)
        assert learnt.span_posteriors(words)[span] > 0.99


def test_notation_agrees_with_nltk():
    text = """# a comment
        %start S
        VP -> V NP [0.6] | V NP PP [0.4]
        S -> NP VP [1.0]
        NP -> 'I' [0.3] | "stars" [0.3] | 'lenses' [0.2] \\
            | NP PP [0.2]
        PP -> P NP [1.0]
        V -> 'saw' [1.0]
        P -> 'with' [1.0]"""
    words = "I saw stars with lenses".split()
    expected = next(nltk.ViterbiParser(nltk.PCFG.fromstring(text)).parse(words))
    [(tree, score)] = PCFG.fromstring("\ufeff" + text.replace("\n", "\r\n")).k_best(words, 1)
    assert tree == Tree.from_nltk(expected) and score == approx(math.log(expected.prob()))
    assert (
        str(PCFG.fromstring("S -> 'to' N | N\nN -> 'x'").parse(["to", "x"])) == "(S (to to) (N x))"
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ("S -> 'a' [0.5]", "line 1: the rules for S sum to 0.5"),
        ("S -> A [1.0]\nA -> 'a'", "line 2: .* no probability"),
        ("S -> 'a' |", "line 1: a rule with nothing"),
        ("\nS 'a'", "line 2: expected a rule"),
        ("S -> 'a", "line 1: cannot read"),
        ("", "no rules"),
    ],
)
def test_bad_grammars(text, message):
    with pytest.raises(InputError, match=message):
        PCFG.fromstring(text)


def test_training_gives_relative_frequencies(trained, bracket_files):
    parser = trained("pcfg", vertical=1, horizontal=-1, annotations="none")
    gold = [*read_trees(bracket_files[0])]
    rules = [rule for tree in gold for rule in tree.to_nltk().productions()]
    induced = {
        (p.lhs(), p.rhs()): p.prob()
        for p in nltk.induce_pcfg(nltk.Nonterminal("TOP"), rules).productions()
    }
    scores = parser.grammar.k_best("The goat saw the door with the crow .".split(), 2)
    phrasal = [
        sum(
            math.log(induced[p.lhs(), p.rhs()])
            for p in tree.to_nltk().productions()
            if p.is_nonlexical()
        )
        for tree, _ in scores
    ]
    assert scores[0][1] - scores[1][1] == approx(phrasal[0] - phrasal[1], abs=1e-4)
    assert parser.model.productions.totals() == approx(1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"vertical": 1, "horizontal": 0, "annotations": "none"},
        {"vertical": 1, "horizontal": 2, "annotations": "tag-parent,vp-head"},
    ],
)
def test_factored_search_is_exact(trained, settings):
    parser = trained("pcfg", **settings).with_search(tags="all")
    for text in (
        "The goat saw the door" + " with the odd crow" * 8 + " .",
        "The odd ( with the .",
    ):
        found = parser.with_options(k_best=5).parse(text, input="tokens").sentences[0].k_best_trees
        assert [s for _, s in found] == approx(
            [s for _, s in parser.grammar.k_best(text.split(), 5)], abs=1e-3
        )


def test_reestimated_parser(trained, bracket_files):
    parser, sentences = trained("pcfg"), [tree.words() for tree in read_trees(bracket_files[1])]
    adapted = parser.reestimate(sentences, iterations=2)
    assert adapted.perplexity(sentences) < parser.perplexity(sentences) < 4
    assert (
        adapted.parse("The goat saw the crow.").to_ptb()
        == parser.parse("The goat saw the crow.").to_ptb()
    )
    with pytest.raises(FastparseError, match="no annotation 'odd'"):
        PCFGParser.train(bracket_files[0], annotations="odd")


def test_pruning_keeps_the_best_trees(trained, bracket_files):
    parser, sentences = trained("pcfg"), [tree.words() for tree in read_trees(bracket_files[1])]
    sentences += [["goat"], "with . the ( odd".split(), ["goat", "and"] * 60]
    pruned, exact = (
        parser.with_search(pruning=pruning).with_options(k_best=1).parse_tokens(sentences)
        for pruning in (10, 0)
    )
    for found, best in zip(pruned.sentences, exact.sentences, strict=True):
        assert found.k_best_trees[0][1] == approx(best.k_best_trees[0][1], abs=1e-2)


def test_a_sentence_that_pruning_loses_gets_the_exact_search(trained):
    parser, sentences = trained("pcfg"), [["goat", "("] * 3, "The goat saw the door .".split()]
    guide = parser.model.guide
    blind = guide._replace(parents=0 * guide.parents)  # it opens no cell below the top
    lost = parser._with(model=replace(parser.model, guide=blind)).parse_tokens(sentences)
    exact = parser.with_search(pruning=0, tags="all").parse_tokens(sentences)
    assert lost.to_ptb() == exact.to_ptb() and not lost.sentences[1].fallback
