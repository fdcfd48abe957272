"""The CCG generator, its supertagger, and derivations from Penn trees."""

import itertools
import math

import pytest

from fastparse import InputError, Tree
from fastparse.loglinear import (
    CCG,
    Brackets,
    LogLinearModel,
    Supertagger,
    TooLarge,
    combinators,
    derivations_of,
    from_auto,
    to_auto,
)
from fastparse.loglinear.categories import Functor, combine, cores, parse_category

VERB, LOW, HIGH = r"(S\NP)/NP", r"(NP\NP)/NP", r"((S\NP)\(S\NP))/NP"
LEXICON = rf"""
    :- S, NP, N   # the first is the start
    Det :: NP/N
    TV :: S\NP/NP
    the => Det
    cat => N {{\x.cat(x)}}
    I => NP
    you => NP
    pasta => NP
    forks => NP
    pesto => NP
    eat => TV
    cook => TV
    might => (S\NP)/(S\NP)
    slowly => (S\NP)\(S\NP)
    that => (N\N)/(S/NP)
    with => {LOW}
    with => {HIGH}
    and => var\.,var/.,var
"""


def count(text, **options):
    found = LogLinearModel(CCG.fromstring(LEXICON, **options)).distribution(text.split())
    return round(math.exp(found.log_count))


def test_application_gives_nltks_derivations():
    from nltk.ccg import chart, lexicon

    parser = chart.CCGChartParser(lexicon.fromstring(LEXICON), chart.ApplicationRuleSet)
    for text in (
        "I eat pasta with pesto with forks with the cat slowly",
        "I eat the",
        "I might eat you",
    ):
        assert count(text, degree=0) == len(list(parser.parse(text.split())))


@pytest.mark.parametrize("degree", [1, 2])
def test_normal_form_adds_no_spurious_derivations(degree):
    assert count("I might eat the cat", degree=degree) == 1
    assert count("I eat pasta with forks", degree=degree) == 2


@pytest.mark.parametrize(
    "text",
    ["I eat the cat that you might cook", "I cook and you eat pasta", "I eat slowly the cat"],
)
def test_what_needs_composition_and_raising(text):
    assert count(text, degree=0) == 0 and count(text) >= 1


def test_features_type_changes_and_other_raising():
    text = r"""
        :- S, NP, N
        cats => N[pl]
        it => NP[sg]
        purrs => S[dcl]\NP[sg]
        purr => S[dcl]\NP[pl]
        often => (S\NP)/(S\NP)
        gives => ((S[dcl]\NP)/NP)/NP
        and => conj
    """
    raising = [r"(S\NP)\((S\NP)/NP)", r"((S\NP)/NP)\(((S\NP)/NP)/NP)"]
    model = LogLinearModel(
        CCG.fromstring(text, type_changes=[("N[pl]", "NP[pl]")], raising=raising)
    )
    assert model.best("cats often purr".split()).label == "S[dcl]"
    assert model.best("cats often purrs".split()) is model.best("it purr".split()) is None
    assert model.probability("it gives it cats and it cats".split(), Brackets([(2, 4), (5, 7)])) > 0


def tagged(thing, other):
    return [
        ("I", "NP"),
        ("eat", VERB),
        (thing, "NP"),
        ("with", HIGH if other == "forks" else LOW),
        (other, "NP"),
    ]


SENTENCES = [
    tagged(*pair) for pair in itertools.product(["pasta", "rice", "you"], ["forks", "pesto"])
]


@pytest.mark.parametrize("tagger", [False, True])
def test_training_resolves_attachment(tagger):
    tagger = Supertagger.train(SENTENCES, epochs=1) if tagger else None
    grammar = CCG.fromstring(LEXICON, tagger=tagger, unknown=[] if tagger else ["NP"])
    model = LogLinearModel.train(
        [[*zip(*sentence, strict=True)] for sentence in SENTENCES], grammar
    )
    model = LogLinearModel.from_bytes(model.to_bytes())
    for other, category in (("forks", HIGH), ("pesto", LOW)):
        words = ["you", "cook", "beans", "with", other]
        assert model.best(words).leaves()[3].label == category
        assert model.marginals(words)[3, 4, category] > 0.8
        assert model.best(words).head_leaf().word == "cook"


def test_the_supertagger_and_its_betas():
    tagger = Supertagger.train(SENTENCES * 20, folds=3)
    words = "I eat beans with forks".split()
    assert [[*tags] for tags in tagger.tag(words, 0.5)] == [["NP"], [VERB], ["NP"], [HIGH], ["NP"]]
    assert [sum(tags.values()) for tags in tagger.tag(words, 0)] == pytest.approx([1] * 5)
    assert tagger.held_out(words) is tagger is not tagger.held_out([w for w, _ in SENTENCES[0]])
    assert tagger.tag([]) == []
    grammar, words = CCG.fromstring(":- S, NP", tagger=tagger), "pasta with forks eat rice".split()
    assert LogLinearModel(grammar.with_options(betas=(1.0,))).best(words) is None
    assert LogLinearModel(grammar).best(words).leaves()[1].label == LOW


TREES = {
    "(S (NP-SBJ (DT The) (JJ old) (NNS mice)) (VP (VBD ate) (NP"
    " (NN cheese)) (PP-TMP (IN at) (NP (NN night)))) (. .))": (
        rf"NP/N N/N N (S[dcl]\NP)/NP N {HIGH} N ."
    ),
    "(S (NP-SBJ (PRP We)) (VP (VBD did) (RB not) (VP (VB see)"
    " (NP (NP (NNS cats)) (, ,) (NP (NNS rats)) (, ,) (CC or) (NP (NNS bats))))))": (
        r"NP (S[dcl]\NP)/(S[b]\NP) (S\NP)\(S\NP) (S[b]\NP)/NP N , N , conj N"
    ),
    "(NP (NP (NP (NNP Jo) (POS 's)) (NNS cells)) (VP (VBN grown)"
    " (PP-CLR (IN on) (NP (NN agar)))))": (r"N (NP/N)\N N (S[pss]\NP)/PP PP/NP N"),
    "(S (NP-SBJ (PRP It)) (VP (VBZ shows) (SBAR (IN that) (S"
    " (NP-SBJ (NNS genes)) (VP (VBP are) (ADJP-PRD (JJ active)))))))": (
        r"NP (S[dcl]\NP)/S[em] S[em]/S[dcl] N (S[dcl]\NP)/(S[adj]\NP) S[adj]\NP"
    ),
}


def is_ccg(parent, left, right):
    """By a combinator, coordination, or the absorption of punctuation."""
    if parent.endswith("[conj]"):
        return left in ("conj", ",") and right in (parent, parent.removesuffix("[conj]"))
    if right in (",", ".", f"{left}[conj]"):
        return parent == left
    parent, left, right = map(parse_category, (parent, left, right))
    return any(
        isinstance(functor, Functor)
        and functor.slash == slash
        and combine(functor, *core) == parent
        for functor, other, slash in ((left, right, "/"), (right, left, "\\"))
        for core in cores(other)
    )


def test_derivations_from_penn_trees():
    derivations = derivations_of(Tree.fromstring(text, function_tags=True) for text in TREES)
    assert [" ".join(leaf.label for leaf in d.leaves()) for d in derivations] == [*TREES.values()]
    for derivation in derivations:
        for node in derivation.subtrees():
            assert len(node.children) < 2 or is_ccg(node.label, *(c.label for c in node.children))
        again = from_auto(to_auto(derivation))
        assert again == derivation and again.head_leaf().word == derivation.head_leaf().word
    model = LogLinearModel.train(derivations, CCG.from_derivations(derivations, folds=1))
    assert [model.best(derivation.words()) for derivation in derivations] == derivations


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("I => NP", "line 1: 'NP' is neither"),
        (":- S\nI => (S", "line 2: cannot read"),
        (":- S\nI => S/", "line 2: cannot read"),
        (":- S\nI S", "line 2: expected"),
        (":- S\nI => S/.S", "line 2: '.S' is neither"),
        (":- S\nI => S" + "/S" * 70, "more than 64 atoms"),
        (":- S", "no words"),
        ("", "no line of primitives"),
    ],
)
def test_bad_lexicons(text, message):
    with pytest.raises(InputError, match=message):
        CCG.fromstring(text)


def test_other_bad_input(monkeypatch):
    with pytest.raises(InputError, match="lacks the word 'drink'"):
        count("I drink")
    with pytest.raises(InputError, match="raised category"):
        count("I", raising=["S/NP"])
    for line in (
        "",
        "(<T S 1 1> (<L S X X a S>) )",
        "(<L S X X a S>) )",
        "(<T S 0 1> (<L S X X a S>)",
    ):
        with pytest.raises(InputError, match="cannot read the derivation"):
            from_auto(line)
    with pytest.raises(InputError, match="derivation 0 is not a binary tree"):
        CCG.from_derivations([Tree.fromstring("(S (A a) (B b) (C c))")])
    monkeypatch.setattr(combinators, "MAX_RULES", 20)
    with pytest.raises(TooLarge, match="more than 20 rules"):
        count("I")
