"""The shift-reduce parser's features, and its training: first locally, then globally."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from fastparse.constituency.history.derivations import chain_keys, chains_of, derive_shift_reduce
from fastparse.constituency.history.nodes import TreeNodes
from fastparse.constituency.history.oracle import Oracle, learn_sets, no_sets, replay
from fastparse.constituency.history.settings import ShiftReduceSettings
from fastparse.kernels.constituency.history import stack
from fastparse.kernels.constituency.history.calls import train_decisions, train_paths
from fastparse.kernels.constituency.history.shift_reduce import ShiftReduce
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.learning.network import Network
from fastparse.kernels.learning.search import Beam
from fastparse.kernels.learning.states import new_arena
from fastparse.learning.templates import read_templates
from fastparse.learning.trainer import LARGE, Hyperparameters, Trainer, default_passes

# The slots are those of `stack.SLOTS`. A mark says that a phrase is still open.
TEMPLATES = """
    s0.word, s1.word, b0.word, b1.frequent, b2.common, s2.common,
    f0.frequent, l0.frequent, f1.common, l1.frequent, l2.common, o0.frequent, o1.common,
    s0.tag, s1.tag, s2.tag, b0.tag, b1.tag, b2.tag, b3.tag,
    f0.tag, l0.tag, f1.tag, l1.tag, l2.tag, k0.tag, o0.tag, o1.tag,
    s0.label s0.mark, s1.label s1.mark, s2.label s2.mark, s3.label s3.mark, o0.label, o1.label,
    s0.first_child, s0.last_child, s1.first_child, s1.last_child, s0.rule /2048, s1.rule /2048,
    s0.width, s1.width, s0.traits, s1.traits, s2.traits, b0.next_landmark, b0.traits_ahead,
    b0.shape, l0.shape, b0.runner_up, b1.runner_up,
    s1.label s0.label b0.tag, s2.label s1.label s0.label, s0.label b0.tag b1.tag,
    s1.frequent o0.frequent,
    b3.common, s3.common, k0.common, s2.rule /1024, s2.width,
    s0.shape, s1.shape, b1.shape, f0.shape, b0.suffix3, l0.suffix3, l1.suffix3, b2.runner_up,
    s1.frequent s0.frequent /8192, s0.frequent b0.frequent /8192
"""
CLUSTERED = "s1.cluster, s0.cluster, b0.cluster, b1.cluster, o0.cluster, l0.cluster"
SETTINGS = Hyperparameters(
    rate=0.15, output_rate=0.04, damping=15, word_dropout=3, hidden_dropout=0.1, warm_up=6
)
# With faster output weights, a third of the hidden units die when global training starts.
LARGE_SETTINGS = replace(
    SETTINGS,
    rate=0.12,
    output_rate=0.012,
    feature_dropout=0.05,
    hidden_dropout=0.03,
    gold_share=0.35,
)
_THRESHOLD = 0.002  # the share of a context's actions from which one is worth scoring
PASSES, BUDGET = 8, 10e6
MARGIN = 4.0  # nats
_START_WORDS = 500_000
_NARROWEST = 4  # beam for training: with too few paths in it, nothing enforces the margin


def _common_first(keys: Array) -> Array:
    """The empty chain, and then the others by frequency."""
    values, counts = np.unique(keys[keys > 0], return_counts=True)
    return chains_of(np.append(0, values[np.argsort(-counts, kind="stable")]))


def _system(oracle: Oracle, nodes: TreeNodes) -> ShiftReduce:
    """The actions, and where each is worth trying. Sets `oracle.gold`."""
    keys, contexts = chain_keys(nodes), 2 * oracle.size + 2
    branching = nodes.parent[~nodes.opens]
    shifted, reduced = _common_first(keys[nodes.is_word]), _common_first(keys[branching])
    shapes = (2, oracle.tags), (2, contexts, contexts)
    fixed = oracle.traits, np.concatenate([shifted, reduced]), len(shifted)
    system = ShiftReduce(*fixed, *no_sets(shapes[0]), *no_sets(shapes[1]))
    oracle.gold = offsets, actions = derive_shift_reduce(system, nodes)

    seen = oracle.values(system, "s1.label, s1.mark, s0.label, s0.mark", marks=2)
    last, shifts = np.zeros(len(actions), np.int32), actions < 2 * len(shifted)
    last[offsets[1:] - 1] = 1
    tags = nodes.label[nodes.is_word]
    trees = [(2 * seen[f"{s}.label"] + seen[f"{s}.mark"])[~shifts] for s in ("s1", "s0")]
    return ShiftReduce(
        *fixed,
        *learn_sets([last[shifts], tags], shapes[0], actions[shifts] // 2, threshold=_THRESHOLD),
        *learn_sets(
            [last[~shifts], *trees],
            shapes[1],
            actions[~shifts] - 2 * len(shifted),
            threshold=_THRESHOLD,
        ),
    )


def _action_parts(system: ShiftReduce) -> list[list[Hashable]]:
    """An action shares what it learns with those of its move and of its highest label."""
    parts: list[list[Hashable]] = []
    for k, chain in enumerate(system.chains.tolist()):
        shifts, highest = k < system.shift_chains, [-1, *(c for c in chain if c >= 0)][-1]
        parts += [[2 * k + side, ("move", shifts, side), ("label", highest)] for side in (0, 1)]
    return parts


def _templates(lookahead: int, clustered: bool) -> str:
    beyond = "|".join(["landmark|ahead", *(f"b{k}" for k in range(lookahead, stack.LOOKAHEAD))])
    templates = read_templates(f"{TEMPLATES}, {CLUSTERED * clustered}")
    unlimited = lookahead == stack.LOOKAHEAD
    return ",".join(t for t in templates if unlimited or not re.search(beyond, t))


def train_locally(trainer: Trainer, oracle: Oracle, system: ShiftReduce, passes: float) -> None:
    dropout = trainer.settings.word_dropout, trainer.random
    for _, sample in trainer.samples(oracle.treebank, passes, "parser"):
        for part in oracle.slices(sample):
            words, gold = oracle.sample(part, dropout)
            train_decisions(trainer.learner, replay(system, trainer.learner.templates, words, gold))


def train_globally(
    trainer: Trainer, oracle: Oracle, system: ShiftReduce, passes: float, beam: Beam
) -> None:
    treebank, dropout = oracle.treebank, (trainer.settings.word_dropout, trainer.random)
    longest = int(np.diff(treebank.sentences).max())
    arena = new_arena(stack.rows_needed(system, longest, 1, beam.width + 1))
    training = trainer.beam_training(1.0, MARGIN, len(arena.states))
    for _, sample in trainer.samples(treebank, passes, "beam"):
        words, gold = oracle.sample(sample, dropout)
        train_paths(system, training, beam, words, (gold.offsets, gold.actions), arena)


def train_shift_reduce(
    oracle: Oracle, settings: ShiftReduceSettings, random: np.random.Generator
) -> tuple[ShiftReduce, Network]:
    data, treebank = oracle.data, oracle.treebank
    system = _system(oracle, oracle.nodes())
    parts = _action_parts(system)
    rows = oracle.room(system=system) / settings.width - 2 * len(parts) - 100
    large = len(treebank.form) >= LARGE
    text = _templates(settings.lookahead, bool(data.corpus.paths))
    trainer = Trainer(
        oracle.features(system, text, marks=2, most_rows=rows),
        parts,
        replace(LARGE_SETTINGS if large else SETTINGS, width=settings.width),
        random,
    )
    passes = settings.epochs or default_passes(treebank, PASSES, BUDGET)
    if settings.local:
        train_locally(trainer, oracle, system, passes)
    else:
        # More than a start would learn the treebank by heart, and leave search no errors.
        train_locally(trainer, oracle, system, min(PASSES, _START_WORDS / len(treebank.form)))
        beam = Beam(max(settings.beam, _NARROWEST), float(settings.pruning))
        train_globally(trainer, oracle, system, passes, beam)
    return system, trainer.network()
