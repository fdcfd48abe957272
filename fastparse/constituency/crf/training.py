"""Conditional likelihood over forests that are pruned once and kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastparse.constituency.crf.grammar import CRFSettings, ForestGenerator, RuleForest
from fastparse.constituency.crf.pruning import TRAINING
from fastparse.core.strings import mixed, sentence_numbers, unpack
from fastparse.formats.treebank import BracketTreebank
from fastparse.kernels.constituency.crf.anchor_features import Extractor
from fastparse.kernels.core.arrays import Array, Floats
from fastparse.kernels.learning.states import Words
from fastparse.learning.arrays import look_up
from fastparse.learning.epochs import shuffled, sized_steps, steps
from fastparse.learning.linear import Likelihood, fit_online
from fastparse.trees.brackets import category

_RATE = 0.1
_DECISIVE = 1e4  # nats for a bracket, so that the PCFG only breaks ties


@dataclass
class Supervised(RuleForest):
    gold: Array
    costs: Floats


def _keys(sentences: Array, groups: Array, nodes: Array) -> Array:
    """A bracket that repeats the one before it in its group has a key of its own."""
    keys = mixed(sentences, *nodes.T)
    keys[1:] += (keys[1:] == keys[:-1]) & (groups[1:] == groups[:-1])
    return keys


def _gold_keys(treebank: BracketTreebank, names: Sequence[str]) -> Array:
    """Those of all brackets and tags, sorted."""
    numbers = {name: number for number, name in enumerate(names) if number >= len(treebank.tags)}
    labels = np.array([numbers.get(category(name), len(names)) for name in treebank.phrase_labels])
    phrases = np.column_stack([treebank.phrases[:, :2], labels[treebank.phrases[:, 2]]])
    sentences = sentence_numbers(treebank.sentences)
    places = np.arange(len(sentences)) - treebank.sentences[sentences]
    words = _keys(sentences, places, np.column_stack([places, places + 1, treebank.tag]))
    sentences = sentence_numbers(treebank.phrase_offsets)
    return np.sort(np.append(words, _keys(sentences, sentences, phrases)))


def supervise(
    generator: ForestGenerator,
    extractor: Extractor,
    treebank: BracketTreebank,
    words: Words,
    settings: CRFSettings,
    random: np.random.Generator,
) -> Iterator[Supervised]:
    """The target is the tree of each forest with the most right brackets, less wrong ones."""
    categories = generator.pcfg.categories
    gold = _gold_keys(treebank, unpack(categories.names))
    order = random.permutation(len(treebank))
    forests = generator.candidates(words, order, extractor, settings, TRAINING)
    for _, found in sized_steps("pruning", forests, len, len(treebank), "trees"):
        packed = found.packed
        edges, nodes = generator.pruner.nodes(packed.anchors)
        nodes[:, 2] = categories.of_symbol[nodes[:, 2]]
        edges, nodes = edges[nodes[:, 2] >= 0], nodes[nodes[:, 2] >= 0]
        keys = _keys(packed.sentences[packed.owners()[edges]], edges, nodes)
        right = look_up(gold, keys) >= 0
        costs = np.bincount(edges, 0.5 - right, len(packed.scores))
        target = found.best(-_DECISIVE * costs, 1)[0][0]
        yield Supervised(**vars(found), gold=target, costs=costs.astype(np.float16))


def fit(
    data: Sequence[Supervised], size: int, settings: CRFSettings, random: np.random.Generator
) -> Floats:
    batches = [data[k] for k in shuffled(len(data), settings.passes, random)]
    # Only the second half is averaged.
    late = ((max(2 * age - 1, 0), examples) for age, examples in steps("parser", batches))
    return fit_online(Likelihood(_RATE, margin=settings.margin), size, late)
