"""The shortcut answers only where it is sure, and changes few of the network's trees."""

from dataclasses import replace

import numba
import numpy as np
import pytest
import toy

import fastparse
from fastparse.kernels.core.simd import load
from fastparse.kernels.core.sums import clear_leader
from fastparse.kernels.dependency.transition import LEFT, MOVE_BITS, MOVES, RIGHT, SHIFT
from fastparse.kernels.learning.shortcut import CLASSES, UNSURE, train_shortcut
from fastparse.learning.shortcut import NO_SHORTCUT, fit_shortcut
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.parser import from_bytes


@numba.njit
def leader(scores, margin):
    return clear_leader(load(scores, 0, CLASSES), margin)


def with_shortcut(parser, shortcut):
    return replace(parser, model=replace(parser.model, shortcut=shortcut))


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    path = tmp_path_factory.mktemp("shortcut") / "train.conllu"
    path.write_text(toy.treebank(2000, seed=1))
    return fastparse.TransitionParser.train(path, epochs=2)


def test_leader_against_sorting():
    random = np.random.default_rng(0)
    for scores in random.integers(-128, 128, (500, CLASSES)).astype(np.int8):
        scores[1:] = np.minimum(scores[1:], random.integers(-128, 128))
        random.shuffle(scores)
        second, first = np.sort(scores)[-2:].tolist()
        for margin in {1, 255, max(first - second, 1), min(first - second + 1, 255)}:
            assert leader(scores, margin) == (scores.argmax() if first - second >= margin else 32)


def test_gradient_against_finite_differences():
    random, example = np.random.default_rng(0), np.array([[0, 2]], np.uint32)
    before = random.normal(size=(3, CLASSES)).astype(np.float32)
    after, direction = before.copy(), random.normal(size=before.shape)
    train_shortcut(example, np.array([5], np.int32), 1e3, after, np.full(3, 1e8, np.float32))

    def loss(weights):
        scores = weights[0] + weights[2]
        return np.logaddexp.reduce(scores) - scores[5]

    slope = (loss(before + 1e-5 * direction) - loss(before - 1e-5 * direction)) / 2e-5
    assert ((before - after) / 0.1 * direction).sum() == pytest.approx(slope, rel=1e-3)


def test_the_margin_leaves_out_what_the_features_do_not_settle():
    """Values below 10 fix the action. The others give it nine times in ten."""
    random = np.random.default_rng(0)
    values = random.integers(20, size=40_000)
    actions = np.where((values >= 10) & (random.random(len(values)) < 0.1), 7, values % 3)
    features = parse_templates("w.word", ["w"], {"word": Attribute(0, 20)})[:-1]
    examples = (values[:, None] + 1).astype(np.uint32)
    found = fit_shortcut(features, examples, actions.astype(np.int32), 0.001, random)
    answers = [found.actions[leader(row, found.margin)] for row in found.rows[1:]]
    assert answers == [value % 3 for value in range(10)] + [UNSURE] * 10


def test_it_keeps_the_networks_trees(parser, toy_parser):
    text = toy.text(300, seed=3)
    assert len(parser.model.shortcut.templates) and not len(toy_parser.model.shortcut.templates)
    quick, slow = parser.parse(text), with_shortcut(parser, NO_SHORTCUT).parse(text)
    assert ((quick.heads == slow.heads) & (quick.deprels == slow.deprels)).mean() > 0.995
    assert from_bytes(parser.to_bytes()).parse(text).to_conllu() == quick.to_conllu()


@pytest.mark.parametrize("move", [SHIFT, LEFT, RIGHT])
def test_it_is_followed_only_where_its_move_is_legal(parser, move):
    shortcut, words = parser.model.shortcut, "The goat pushed the door .".split()
    actions = np.full_like(shortcut.actions, MOVES << MOVE_BITS | move)
    heads = with_shortcut(parser, shortcut._replace(actions=actions)).parse_tokens([words]).heads
    chains = {SHIFT: [0, 1, 2, 3, 4, 5], LEFT: [2, 3, 4, 5, 6, 0]}
    assert toy.is_tree(heads.tolist()) and heads.tolist() == chains.get(move, heads.tolist())


@pytest.mark.parametrize("action", [MOVES, 1 << 20, -2])
def test_an_action_out_of_range_is_refused(parser, action):
    shortcut = parser.model.shortcut
    broken = shortcut._replace(actions=np.full_like(shortcut.actions, action))
    with pytest.raises(fastparse.ModelError, match="shortcut"):
        from_bytes(with_shortcut(parser, broken).to_bytes())
