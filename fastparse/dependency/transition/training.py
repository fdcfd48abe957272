"""The transition parser's features, and its training: first greedy, then globally for a beam."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastparse.core.errors import FastparseError
from fastparse.core.strings import pack
from fastparse.core.vocabulary import Vocabulary, by_frequency
from fastparse.dependency.transition.search import beam_arena, lane_arena, search
from fastparse.dependency.transition.settings import TransitionSettings
from fastparse.dependency.transition.shortcut import MOST_WORDS, shortcut_features, train_shortcut
from fastparse.formats.treebank import Treebank
from fastparse.kernels.core.arrays import LANES, Array, Ints, Records, Strings
from fastparse.kernels.dependency import context
from fastparse.kernels.dependency import transition as moves
from fastparse.kernels.dependency.beam import train_beam
from fastparse.kernels.dependency.greedy import train_greedy
from fastparse.kernels.dependency.projective import lift_arcs
from fastparse.kernels.dependency.transition import LEFT, MOVES, RIGHT, SIDE, System
from fastparse.kernels.learning.network import Network
from fastparse.kernels.learning.shortcut import CLASSES, Shortcut
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words import tags as tagged_fields
from fastparse.learning.calibration import UNCALIBRATED, Calibrator, fit_calibrator
from fastparse.learning.candidates import SetList, candidate_table
from fastparse.learning.shortcut import NO_SHORTCUT
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.learning.trainer import FEW, HUGE, LARGE, Hyperparameters, Trainer, default_passes
from fastparse.words.tagged import TaggedCorpus
from fastparse.words.tags import tag_fields

# s0 tops the stack and b0 starts the buffer; c1, c0 and cb are the children of s1, s0 and b0.
TEMPLATES = """
    s0.word, b0.word, s1.frequent, b1.frequent, b0.shape,
    s0.runner_up, b0.runner_up, s1.runner_up, b1.runner_up,
    s0.before, b0.before, s0.after, s1.after, b0.next_verb, b0.on_the_way, b0.next_landmark,
    cb.left_word, c0.left_word, c1.left_word, c0.right_word, c0.left_inner,
    cb.left_edge, c0.left_edge,
    cb.left_label cb.left_inner_label, c0.left_label c0.left_inner_label,
    c0.right_label c0.right_inner_label, c1.right_label c1.right_inner_label,
    cb.left_labels /1024, c0.left_labels /1024, c1.left_labels /1024,
    state.front_distance state.stack_distance,
    s0.upos b0.upos b1.upos, s1.upos s0.upos b0.upos,
    s1.frequent c0.left_word, s0.frequent cb.left_word
"""
# These stand in for words and tags that were seldom seen, so a large treebank does without them.
SMALL_TEMPLATES = "s0.suffix2, b0.suffix2, s0.agreement s1.agreement, s0.agreement b0.agreement"
CLUSTERED = "s1.cluster, s0.cluster, b0.cluster, b1.cluster"
TAGGED = "s2.tag s1.tag s0.tag b0.tag b1.tag b2.tag b3.tag"
# Parts of a tag. Their rows help rare tags in training, and are folded into the tag's afterwards.
_TAG_PARTS = {
    "upos": tagged_fields.UPOS,
    "xpos": tagged_fields.XPOS,
    "case": tagged_fields.CASE,
    "agreement": tagged_fields.AGREEMENT,
    "verb_form": tagged_fields.VERB_FORM,
}
_CHIEF_PARTS = ("upos", "xpos")  # enough for a large treebank, which then trains faster
SETTINGS = Hyperparameters(
    rate=0.25, output_rate=0.04, damping=15, word_dropout=3, hidden_dropout=0.1, warm_up=6
)
LARGE_SETTINGS = replace(SETTINGS, rate=0.12, feature_dropout=0.06, hidden_dropout=0.02)
HUGE_SETTINGS = replace(LARGE_SETTINGS, feature_dropout=0.03, hidden_dropout=0.015, gold_share=0.05)
FEW_SETTINGS = replace(SETTINGS, rate=0.5, output_rate=0.01)  # for greedy parsing
PASSES, BUDGET = 20, 45e6
EXPLORE = 0.9
BEAM_PASSES, BEAM_BUDGET = 8, 8e6
# The share of the rate, and a margin in nats. Small data is learnt by heart, and then teaches
# search only through the margin.
BEAM_STEP, LARGE_BEAM_STEP = (0.4, 6.0), (1.0, 3.0)
LABEL_THRESHOLD, LARGE_LABEL_THRESHOLD = 0.001, 0.002
_RAREST_LIFT = 2
_MOST_CATEGORIES = 200
_TRAITS = {
    "PUNCT": context.LANDMARK | context.PAUSE,
    "CCONJ": context.LANDMARK | context.CONJUNCTION,
    "SCONJ": context.LANDMARK | context.MARKER,
    "PART": context.LANDMARK | context.MARKER,
    "PRON": context.LANDMARK | context.PRONOUN,
    "ADP": context.LANDMARK | context.ADPOSITION,
    "VERB": context.LANDMARK | context.VERB,
    "AUX": context.LANDMARK | context.VERB,
    "NOUN": context.NOUN,
    "PROPN": context.NOUN,
}


class _Class(NamedTuple):
    move: int
    label: str = "root"
    lift: str = ""  # the label of the true head, if the arc was lifted from it


def _projective_trees(treebank: Treebank) -> tuple[Ints, Ints, list[_Class]]:
    """Lifted heads, and each word's class in a list that starts with the moves."""
    heads = treebank.head.copy()
    lift_arcs(treebank.sentences, heads)
    firsts = np.repeat(treebank.sentences[:-1], np.diff(treebank.sentences))
    rightward = firsts + heads <= np.arange(len(heads), dtype=np.int32)
    lifts = np.where(heads != treebank.head, treebank.label[firsts + treebank.head - 1] + 1, 0)
    shape = len(treebank.labels), len(treebank.labels) + 1, 2
    keys = np.ravel_multi_index((treebank.label, lifts, rightward), shape)
    values, inverse, counts = np.unique(keys[heads > 0], return_inverse=True, return_counts=True)
    names = ["dep" if label == "root" else label for label in treebank.labels]  # below the root
    classes = Vocabulary([*map(_Class, range(MOVES))])
    kinds = np.column_stack(np.unravel_index(values, shape)).tolist()
    numbers = classes.numbers(
        _Class(LEFT + right, names[label], names[lift - 1] if lift and n >= _RAREST_LIFT else "")
        for (label, lift, right), n in zip(kinds, counts.tolist(), strict=True)
    )
    for move in (LEFT, RIGHT):  # a tiny treebank may have no arc in one direction
        if all(known.move != move for known in classes.values()[MOVES:]):
            classes.number(_Class(move, "dep"))
    labels = np.zeros(len(heads), np.int32)
    labels[heads > 0] = numbers[inverse]
    return heads, labels, classes.values()


def _with_categories(fields: Records, treebank: Treebank) -> Records:
    """A tag's category is its UPOS and XPOS or, where those are many, its UPOS."""
    pairs = Vocabulary[Hashable]().numbers(tag[:2] for tag in treebank.tags) + 1
    few = pairs.max() < _MOST_CATEGORIES
    fields[:, context.CATEGORY] = pairs if few else fields[:, tagged_fields.UPOS]
    fields[:, context.TRAITS] = [_TRAITS.get(tag[0], 0) for tag in treebank.tags]
    return fields


def _system(data: TaggedCorpus, heads: Ints, labels: Ints, classes: list[_Class]) -> System:
    treebank = data.corpus.treebank
    fields = _with_categories(tag_fields(treebank), treebank)
    size, upos = int(fields[:, tagged_fields.UPOS].max()) + 1, fields[data.tags, tagged_fields.UPOS]
    arcs = np.flatnonzero(heads)
    firsts = np.repeat(treebank.sentences[:-1], np.diff(treebank.sentences))
    # One made-up event for each class, between no tags, so that each direction has a label.
    unseen = np.arange(MOVES, len(classes))
    label: Array = np.append(labels[arcs], unseen)
    ends = (np.append(tags[arcs], 0 * unseen) for tags in (upos, upos[firsts + heads - 1]))
    contexts = [np.array([known.move - LEFT for known in classes])[label], *ends]
    threshold = LARGE_LABEL_THRESHOLD if len(heads) >= LARGE else LABEL_THRESHOLD
    table, members = candidate_table(contexts, (2, size, size), label, threshold, SetList())

    relations = Vocabulary([""])
    plain = relations.numbers(known.label for known in classes)
    ranked, _ = by_frequency(relations.values(), np.append(plain[labels[arcs]], plain[MOVES:]))
    rank = {name: k + 1 for k, name in enumerate(ranked)}
    return System(
        fields,
        table,
        members,
        np.array([rank.get(known.label, 0) for known in classes], np.uint16),
        np.array([rank.get(known.lift, 0) for known in classes], np.uint16),
    )


def _attributes(data: TaggedCorpus, system: System) -> dict[str, Attribute]:
    sizes = system.tag_fields.max(0).astype(int) + 1
    attributes = data.corpus.attributes | {
        name: Attribute(field, int(sizes[field])) for name, field in _TAG_PARTS.items()
    }
    tags, labels = int(sizes[tagged_fields.TAG]), min(int(system.relations.max()) + 1, 24)
    attributes["tag"] = Attribute(tagged_fields.TAG, tags)
    attributes["runner_up"] = Attribute(tagged_fields.RUNNER_UP, attributes["upos"].size)
    for name, field in (
        ("front_distance", moves.FRONT_DISTANCE),
        ("stack_distance", moves.STACK_DISTANCE),
        ("remaining", moves.REMAINING),
    ):
        attributes[name] = Attribute(field, 10)
    common, categories = attributes["common"].size, int(sizes[context.CATEGORY])
    attributes |= {
        "before": Attribute(context.BEFORE, categories),
        "after": Attribute(context.AFTER, categories),
        "next_verb": Attribute(context.NEXT_VERB, categories),
        "on_the_way": Attribute(context.ON_THE_WAY, context.VERB),
        "next_landmark": Attribute(context.NEXT_LANDMARK, common),
    }
    for side, shift in (("left", 0), ("right", SIDE)):
        for name, field, size in (
            ("tag", moves.CHILD_TAG, min(tags, 128)),
            ("word", moves.CHILD_WORD, common),
            ("label", moves.CHILD_LABEL, labels),
            ("inner", moves.INNER_WORD, common),
            ("inner_label", moves.INNER_LABEL, labels),
            ("valency", moves.VALENCY, 8),
            ("labels", moves.LABELS, 1 << 16),
            ("edge", moves.EDGE_WORD, common),
        ):
            attributes[f"{side}_{name}"] = Attribute(shift + field, size)
    return attributes


def _class_parts(known: _Class, index: int) -> list[Hashable]:
    if index < MOVES:
        return [index]
    return [known, known[:2], known.label.partition(":")[0], ("lift", known.lift)]


class _GoldTrees(NamedTuple):
    """The projective trees that the parser learns from."""

    data: TaggedCorpus
    heads: Ints
    labels: Ints
    system: System
    longest: int
    held_out: Array  # sentences

    def samples(self, trainer: Trainer, passes: float, title: str) -> Iterator[tuple[float, Array]]:
        return trainer.samples(self.data.corpus.treebank, passes, title, without=self.held_out)

    def sample(self, sentences: Array, trainer: Trainer | None) -> tuple[Words, tuple[Ints, Ints]]:
        dropout = (trainer.settings.word_dropout, trainer.random) if trainer else None
        words, chosen = self.data.sample(sentences, dropout)
        return words, (self.heads[chosen], self.labels[chosen])


def _train_locally(trainer: Trainer, trees: _GoldTrees, passes: float) -> None:
    arena, bases = lane_arena([trees.longest] * LANES)
    for progress, sample in trees.samples(trainer, passes, "parser"):
        words, gold = trees.sample(sample, trainer)
        order = np.arange(len(sample), dtype=np.int32)
        heads, labels = np.empty((2, len(words.tags)), np.int32)
        explore = EXPLORE if progress > 0.05 else 0.0
        learner, system = trainer.learner, trees.system
        train_greedy(learner, system, words, gold, order, arena, bases, explore, heads, labels)


def _train_globally(trainer: Trainer, trees: _GoldTrees, passes: float, beam: int) -> None:
    arena = beam_arena(trees.longest, beam + 1)
    step = LARGE_BEAM_STEP if len(trees.heads) >= LARGE else BEAM_STEP
    training = trainer.beam_training(*step, len(arena.states))
    for _, sample in trees.samples(trainer, passes, "beam"):
        train_beam(training, trees.system, *trees.sample(sample, trainer), beam, arena)


def train_transitions(
    data: TaggedCorpus, settings: TransitionSettings, random: np.random.Generator
) -> tuple[Network, Shortcut, System, Strings, int, Calibrator]:
    """The fields of a `TransitionModel`, in order."""
    treebank = data.corpus.treebank
    heads, labels, classes = _projective_trees(treebank)
    system = _system(data, heads, labels, classes)
    if settings.held_out > treebank.gold // 2:
        raise FastparseError(f"held_out is more than half of the {treebank.gold} gold sentences")
    held_out = random.choice(treebank.gold, settings.held_out, replace=False)
    longest = int(np.diff(treebank.sentences).max())
    trees = _GoldTrees(data, heads, labels, system, longest, held_out)
    attributes = _attributes(data, system)
    large = len(heads) >= LARGE
    parts = [name for name in (_CHIEF_PARTS if large else _TAG_PARTS) if attributes[name].size > 2]
    tagged = [f"{atom[:2]}.{name}" for atom in TAGGED.split() for name in ("tag", *parts)]
    tagged += [CLUSTERED] * bool(data.corpus.paths) + [SMALL_TEMPLATES] * (not large)
    room = data.room - sum(table.nbytes for table in system)
    quick = shortcut_features(attributes, room) if settings.beam == 1 else []
    room -= CLASSES * sum(feature.rows for feature in quick)
    rows = (room - len(classes) * (2 * settings.width + 64)) / settings.width
    text = ",".join([TEMPLATES, *tagged])
    usual = FEW_SETTINGS if len(heads) < FEW and settings.beam == 1 else SETTINGS
    if large:
        usual = HUGE_SETTINGS if len(heads) >= HUGE else LARGE_SETTINGS
    trainer = Trainer(
        parse_templates(text, moves.SLOTS, attributes, rows, examples=len(heads)),
        [_class_parts(known, index) for index, known in enumerate(classes)],
        replace(usual, width=settings.width),
        random,
    )
    _train_locally(trainer, trees, settings.epochs or default_passes(treebank, PASSES, BUDGET))
    if settings.beam > 1:
        _train_globally(trainer, trees, min(BEAM_PASSES, BEAM_BUDGET / len(heads)), settings.beam)
    fields = np.insert(system.tag_fields, 0, 0, axis=0)  # tags count from 1
    derived = {name: ("tag", fields[:, _TAG_PARTS[name]]) for name in parts}
    network, shortcut, calibrator = trainer.network(derived), NO_SHORTCUT, UNCALIBRATED
    if quick:
        sample = next(treebank.slices(random.permutation(len(treebank)), MOST_WORDS))
        words = trees.sample(sample, trainer)[0]
        shortcut = train_shortcut(quick, network, system, words, large, random)
    if settings.held_out:
        words = trees.sample(held_out, None)[0]
        found, _, estimates = search(network, shortcut, system, settings.beam, words, estimate=True)
        assert estimates is not None
        right = found == treebank.head[treebank.words_of(held_out)[0]]
        calibrator = fit_calibrator(estimates, right)
    names = pack([known.label for known in classes])
    return network, shortcut, system, names, settings.beam, calibrator
