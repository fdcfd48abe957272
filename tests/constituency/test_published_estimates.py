"""Trained lexicalised models against the definitions in their papers."""

import numpy as np
import pytest
from pytest import approx

from fastparse import CharniakParser, Collins96Parser, CollinsParser, Tree
from fastparse.kernels.constituency.generative import events
from fastparse.kernels.constituency.generative.counts import estimate_all


def train(cls, trees, head_side, folder):
    (folder / "train.mrg").write_text("\n".join(trees))
    (folder / "rules").write_text(f"*: {head_side}")
    return cls.train(folder / "train.mrg", head_rules=str(folder / "rules"), rare=0)


def test_collins96_divides_links_by_cooccurrences_at_each_level(tmp_path):
    linked, unlinked = "(X (Y (A {}) (B {})) (C c))", "(X (A {}) (Y (B {}) (C c)))"
    trees = [
        *[linked.format("a", "b")] * 1,
        *[unlinked.format("a", "b")] * 2,
        *[linked.format("a", "d")] * 3,
        *[unlinked.format("e", "b")] * 4,
        *[linked.format("e", "d")] * 2,
    ]
    parser = train(Collins96Parser, trees, "right", tmp_path)
    factors, counts = parser.model.factors(parser.model.settings), parser.model.chart.counts
    (dependency,) = (k for k, factor in enumerate(factors) if factor.cases == "attach")

    def estimate(modifier, head):
        rows = parser._events(Tree.fromstring(linked.format(modifier, head)))
        first = rows[rows[:, events.CASE] == events.ATTACH][:1]
        estimate_all(counts, dependency, first, False, log_estimate := np.empty(1))
        return np.exp(log_estimate[0])

    def mixed(links, cooccurrences, backed_off, mass=3):
        weight = cooccurrences / (cooccurrences + mass)
        return weight * links / cooccurrences + (1 - weight) * backed_off

    # First without the distance, which is the same for all these pairs, and then with it.
    by_tags = mixed(6, 12, mixed(6, 12, counts.floors[dependency], 1), 1)
    # The two levels with one word are pooled: the head's counts, plus the modifier's.
    assert estimate("a", "b") == approx(mixed(1, 3, mixed(1 + 4, 7 + 6, by_tags)))
    assert estimate("e", "b") == approx(mixed(0, 4, mixed(1 + 2, 7 + 6, by_tags)))
    assert estimate("a", "d") == approx(mixed(3, 3, mixed(5 + 4, 5 + 6, by_tags)))


@pytest.mark.parametrize(
    ("cls", "between", "remembered"),
    [
        (CharniakParser, 2, True),
        (CharniakParser, 3, False),
        (CollinsParser, 1, True),
        (CollinsParser, 2, False),
    ],
)
def test_charniak_remembers_three_siblings_and_collins_one_before_the_last(
    cls, between, remembered, tmp_path
):
    """In training, the first modifier decides the last."""

    def tree(first, last):
        tags = ["H", first, *"M" * between, last]
        return f"(X {' '.join(f'({tag} {tag.lower()})' for tag in tags)})"

    parser = train(cls, [tree("A", "P"), tree("B", "Q")] * 100, "left", tmp_path)
    seen, unseen = (
        sum(parser.score(Tree.fromstring(tree(*pair))) for pair in pairs)
        for pairs in (("AP", "BQ"), ("AQ", "BP"))
    )
    assert seen - unseen > 2 if remembered else seen == approx(unseen, abs=1e-3)
