"""The speed of the log-linear model's charts. loglinear.py measures its accuracy."""

import pytest

import fastparse
from fastparse.loglinear import CCG, CFG, LogLinearModel, derivations_of

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("kind", ["cfg", "ccg"])
def test_derived_grammars(kind, rate, shelf, sample, quick):
    path = shelf.subset("ptb", 50 if quick else 500)
    trees = list(fastparse.read_trees(path, function_tags=kind == "ccg"))
    trees = derivations_of(trees) if kind == "ccg" else trees
    derive, sentences = CCG.from_derivations if kind == "ccg" else CFG.from_trees, sample[1][:100]

    def work():
        model = LogLinearModel.train(trees, derive(trees), missing="closest", method="adagrad")
        return [*model.pipe(sentences)], model.distribution(trees[0].words()).sample(10, seed=0)

    parses, samples = rate("other jobs", f"log-linear {kind}", work, 1, rounds=1)
    assert any(parses) and len(samples) == 10
