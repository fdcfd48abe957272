"""The feature grammar generator, against NLTK's own parser."""

import math

import pytest
from nltk import FeatStruct, grammar, parse

from fastparse import InputError, ModelError
from fastparse.loglinear import Brackets, FeatureGrammar, LogLinearModel, TooLarge

GERMAN = """
    % start S
    S[F=[PRED=?v, SUBJ=?s, OBJ=?o]] -> NP[CASE=nom, F=?s] V[PRED=?v] NP[CASE=acc, F=?o]
    S[F=[PRED=?v, SUBJ=?s, OBJ=?o]] -> NP[CASE=acc, F=?o] V[PRED=?v] NP[CASE=nom, F=?s]
    NP[CASE=?c, F=?f] -> Det[CASE=?c, GEND=?g] N[GEND=?g, F=?f]
    Det[GEND=f] -> 'die'
    Det[GEND=m, CASE=nom] -> 'der'
    Det[GEND=m, CASE=acc] -> 'den'
    N[GEND=f, F=[PRED=cat, +ANIM]] -> 'Katze'
    N[GEND=f, F=[PRED=woman, +ANIM]] -> 'Frau'
    N[GEND=f, F=[PRED=milk, -ANIM]] -> 'Milch'
    N[GEND=f, F=[PRED=soup, -ANIM]] -> 'Suppe'
    N[GEND=m, F=[PRED=tea, -ANIM]] -> 'Tee'
    V[PRED=drink] -> 'trinkt'
"""
GAPS = """
    % start S
    S -> NP[NUM=?n] VP[NUM=?n]
    S/?x -> NP[NUM=?n] VP[NUM=?n]/?x
    VP[NUM=?n] -> V[NUM=?n] NP | VP[NUM=?n] PP
    VP[NUM=?n]/?x -> V[NUM=?n] NP/?x | VP[NUM=?n]/?x PP
    NP/NP ->
    NP[NUM=?n] -> N[NUM=?n] | NP[NUM=?n] PP | NP[NUM=?n] 'that' S/NP
    NP[NUM=pl] -> NP 'and' NP
    PP -> 'near' NP
    N[NUM=pl] -> 'cats' | 'fish'
    N[NUM=sg] -> 'Kim' | 'fish'
    V[NUM=pl] -> 'see'
    V[NUM=sg] -> 'sees'
"""


def shape(tree):
    if isinstance(tree, str):
        return tree
    return repr(tree.label()), *map(shape, tree)


@pytest.mark.parametrize(
    "text",
    [
        "cats see fish that Kim sees near cats near Kim",
        "Kim and fish see cats and Kim near fish",
        "fish sees Kim",
        "cats sees Kim",
    ],
)
def test_the_forest_has_nltks_trees(text):
    parser = parse.FeatureChartParser(grammar.FeatureGrammar.fromstring(GAPS))
    wanted = set(map(shape, parser.parse(text.split())))
    found = LogLinearModel(FeatureGrammar(GAPS)).distribution(text.split())
    ranked = found.k_best(1000)
    assert {shape(tree) for tree, _ in ranked} == wanted and len(ranked) == len(wanted)
    assert bool(wanted) == (text != "cats sees Kim")
    for tree, share in ranked[:5]:
        assert found.probability(tree) == pytest.approx(share)


def test_ambiguity_is_packed():
    words = ("cats see Kim" + " near Kim" * 19).split()
    found = LogLinearModel(FeatureGrammar(GAPS)).distribution(words)
    assert (
        found.log_count == pytest.approx(math.log(math.comb(40, 20) // 21)) and found.edges < 5000
    )


def test_training_resolves_subject_and_object(tmp_path):
    examples = [
        ("die Katze trinkt die Milch".split(), "[F=[SUBJ=[PRED=cat]]]"),
        ("die Milch trinkt die Katze".split(), FeatStruct("[F=[OBJ=[PRED=milk]]]")),
    ]
    generator, words = FeatureGrammar(GERMAN), "die Suppe trinkt die Frau".split()
    assert LogLinearModel(generator).probability(words, "[F=[SUBJ=[+ANIM]]]") == pytest.approx(0.5)
    LogLinearModel.train(examples, generator).save(tmp_path / "m.fpm")
    model = LogLinearModel.load(tmp_path / "m.fpm")
    assert model.weights["S F.SUBJ.ANIM=True"] > 0
    assert model.probability(words, "[F=[SUBJ=[PRED=woman]]]") > 0.8
    # Case is a hard constraint, whatever the weights prefer.
    ((tree, share),) = model.k_best("der Tee trinkt die Frau".split(), 5)
    assert tree.label()["F"]["SUBJ"]["PRED"] == "tea" and share == pytest.approx(1)
    assert model.best("der Frau trinkt die Milch".split()) is None


def test_own_features_and_supervision_by_categories_alone():
    def features(step):
        return [f"{step.rule} {step.words[step.end - 1]}"] if len(step.daughters) > 1 else []

    generator = FeatureGrammar(GAPS, features=features, unknown=["N[NUM=sg]"])
    high = "(S (NP (N cats)) (VP (VP (V see) (NP (N Kim))) (PP near (NP (N dawn)))))"
    first, second = "cats see Kim near dawn".split(), "cats see Kim near cats".split()
    model = LogLinearModel.train([(first, high), (second, Brackets([(2, 5, "NP")]))], generator)
    assert model.marginals(first)[1, 3, "VP"] == pytest.approx(model.probability(first, high))
    assert model.probability(first, high) > 0.8 > 0.2 > model.marginals(second)[1, 3, "VP"]
    with pytest.raises(ModelError, match="give it as `generator`"):
        LogLinearModel.from_bytes(model.to_bytes())
    assert LogLinearModel.from_bytes(model.to_bytes(), generator).best(first) == model.best(first)


def test_cycles_are_cut_and_endless_growth_is_refused():
    cyclic = "S -> A\nA[F=1] -> A[F=2] | A[F=1] E | 'x'\nA[F=2] -> A[F=1]\nE -> E E |"
    found = LogLinearModel(FeatureGrammar(cyclic)).distribution(["x"])
    assert found.log_count == pytest.approx(math.log(2))
    assert (
        found.probability("(S (A (A x)))") == found.probability("(S (A x))") == pytest.approx(0.5)
    )
    with pytest.raises(TooLarge, match="stand on one another"):
        FeatureGrammar("A[F=[G=?x]] -> A[F=?x]\nA[F=0] -> 'x'")(["x"])
    with pytest.raises(TooLarge, match="more than 50 edges"):
        FeatureGrammar(GAPS, max_edges=50)(("cats see Kim" + " near Kim" * 9).split())


def test_bad_input():
    with pytest.raises(InputError, match="line 2"):
        FeatureGrammar("S -> A\nA[F= -> 'x'")
    model = LogLinearModel(FeatureGrammar(GAPS))
    assert model.best([]) is None
    for words, gold, message in [
        (["dogs"], None, "lacks the word 'dogs'"),
        (["cats"], "[F=", "cannot read gold"),
        (["cats"], "(N Kim)", "other words"),
    ]:
        with pytest.raises(InputError, match=message):
            model.probability(words, gold)
