"""The shortcut of a greedy parser, which learns from the parser's own moves."""

from collections.abc import Mapping

import numpy as np

from fastparse.core.modelfile import require, within
from fastparse.dependency.transition.search import lane_arena
from fastparse.kernels.core.arrays import LANES
from fastparse.kernels.dependency.greedy import list_moves
from fastparse.kernels.dependency.transition import MOVE_BITS, MOVES, SLOTS, System
from fastparse.kernels.learning.network import Network
from fastparse.kernels.learning.shortcut import CLASSES, UNSURE, Shortcut
from fastparse.kernels.learning.states import Words
from fastparse.learning.shortcut import fit_shortcut, verify_shortcut
from fastparse.learning.templates import Attribute, Feature, parse_templates, template_table

TEMPLATES = """
    s0.tag b0.tag, s1.tag s0.tag, s0.upos b0.upos b1.upos, s1.upos s0.upos b0.upos,
    s0.common b0.upos, s0.upos b0.common, b0.common b1.upos,
    s0.upos b0.upos cb.left_label, s1.upos s0.upos c0.left_label,
    s0.upos s0.runner_up b0.runner_up, s0.upos b0.upos b0.on_the_way,
    s0.upos b1.upos b2.upos, s0.frequent, b0.frequent,
    s2.upos s1.upos s0.upos, s0.upos c0.right_label b0.upos
"""
# The share of the network's decisions that it may change. A network knows a small treebank by
# heart, and on other text would itself make most of the errors that this counts.
TOLERANCE, LARGE_TOLERANCE = 0.0035, 0.001
MOST_WORDS = 1_500_000  # that it learns from
_SHARE = 0.11  # of the parser's size budget
_ROWS = 2048  # of each template


def shortcut_features(attributes: Mapping[str, Attribute], room: float) -> list[Feature]:
    """With no bias, whose work the other rows can do."""
    return parse_templates(TEMPLATES, SLOTS, attributes, _SHARE * room / CLASSES, _ROWS)[:-1]


def train_shortcut(
    features: list[Feature],
    network: Network,
    system: System,
    words: Words,
    large: bool,
    random: np.random.Generator,
) -> Shortcut:
    lengths = np.diff(words.sentences)
    arena, bases = lane_arena([int(lengths.max())] * LANES)
    examples = np.empty((2 * len(words.tags), len(features)), np.uint32)
    actions, tree = np.empty(len(examples), np.int32), np.empty((2, len(words.tags)), np.int32)
    order, templates = np.arange(len(lengths), dtype=np.int32), template_table(features)
    count = list_moves(
        network, templates, system, words, order, arena, bases, tree, examples, actions
    )
    tolerance = LARGE_TOLERANCE if large else TOLERANCE
    return fit_shortcut(features, examples[:count], actions[:count], tolerance, random)


def verify_moves(shortcut: Shortcut, classes: int) -> None:
    verify_shortcut(shortcut, len(SLOTS))
    labels, moves = np.divmod(shortcut.actions[shortcut.actions != UNSURE], 1 << MOVE_BITS)
    require(within(labels, classes) and within(moves, MOVES), "a shortcut")
