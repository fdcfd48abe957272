"""Training a reranker, on its base parser's held-out lists or on lists that are given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fastparse.constituency.reranking import boosting, loglinear, tree_kernel
from fastparse.constituency.reranking.bundles import Bundles, frequent
from fastparse.constituency.reranking.features import NO_WEIGHTS, FeatureFunction, Weights, extract
from fastparse.constituency.reranking.folds import cross_validate, text_of
from fastparse.constituency.reranking.given import TreeList, check_lists, from_trees
from fastparse.constituency.reranking.lists import Lists
from fastparse.constituency.reranking.model import Reranker
from fastparse.constituency.reranking.quality import Quality, measure
from fastparse.constituency.reranking.settings import BOOSTING, TREE_KERNEL, RerankerSettings
from fastparse.constituency.reranking.templates import compiled, expanded
from fastparse.constituency.treebank import BracketTreebank
from fastparse.errors import InputError
from fastparse.kernels.arrays import Array
from fastparse.strings import pack
from fastparse.training import TaggedCorpus

T = TypeVar("T")

_LEAST_BASE_WEIGHT = 1e-3  # a small treebank can suggest that a list is best read backwards


@dataclass(frozen=True)
class RerankingTreebank(BracketTreebank):
    """With what else `RerankingParser.train` was given."""

    features: FeatureFunction | None
    lists: Sequence[TreeList] | None
    threads: int

    def check_lists(self) -> None:
        if self.lists is None:
            return
        if len(self.lists) != self.gold:
            raise InputError(f"there are {len(self.lists):,} lists for {self.gold:,} trees")
        for number, words in enumerate(check_lists(self.lists)):
            forms = self.form[slice(*self.sentences[number : number + 2])]
            if words and words != [self.forms[form] for form in forms]:
                raise InputError(f"list {number + 1}: its words are not those of the gold tree")


def _given(data: TaggedCorpus, treebank: RerankingTreebank) -> Iterator[tuple[Lists, Array]]:
    assert treebank.lists is not None
    text = text_of(data, np.arange(treebank.gold))
    for group in text.groups(np.array([*map(len, treebank.lists)])):
        chosen = [treebank.lists[sentence] for sentence in group]
        yield from_trees(chosen, text.select(group), treebank.head_rules), group


def _drained(items: list[T]) -> Iterator[T]:
    """Each item is let go as soon as it has been used."""
    items.reverse()
    while items:
        yield items.pop()


def fit_linear(
    parts: list[tuple[Bundles, Quality]], settings: RerankerSettings
) -> tuple[float, Weights]:
    """The base score's weight, and the features'. It empties `parts`."""
    known = frequent([bundles for bundles, _ in parts], settings.least_sentences)
    if settings.learner == BOOSTING:
        rounds = settings.rounds or sum(len(q.offsets) - 1 for _, q in parts)
        pairs = (boosting.pairs_of(*part, known) for part in _drained(parts))
        base, values = boosting.fit(pairs, len(known), settings.smoothing, rounds)
    else:
        data = [loglinear.ListExamples(*part, known, settings.margin) for part in _drained(parts)]
        base, values = loglinear.fit(data, len(known), settings.variance, settings.iterations)
    return base, Weights(known[values != 0], values[values != 0])


def train_reranker(
    data: TaggedCorpus, random: np.random.Generator, settings: RerankerSettings
) -> Reranker:
    assert isinstance(treebank := data.corpus.treebank, RerankingTreebank)
    by_kernel, binary = settings.learner == TREE_KERNEL, settings.learner == BOOSTING
    lines = () if by_kernel else expanded(settings.templates)

    def digest(lists: Lists, sentences: Array) -> tuple[Any, Quality] | None:
        if not len(lists.parses.sizes):
            return None
        quality = measure(lists, treebank.select(sentences))
        if by_kernel:
            return tree_kernel.Forest.of(lists), quality
        return Bundles.of(extract(lists, compiled(lines), treebank.features, binary)), quality

    if treebank.lists is None:
        parts = [*filter(None, cross_validate(data, random, settings, digest, treebank.threads))]
    else:
        parts = [*filter(None, (digest(*group) for group in _given(data, treebank)))]
    base, weights, support = 1.0, NO_WEIGHTS, tree_kernel.NO_SUPPORT
    if parts and by_kernel:
        base, support = tree_kernel.fit(parts, settings.decay, settings.base_weight)
    elif parts:
        base, weights = fit_linear(parts, settings)
    base, custom = max(base, _LEAST_BASE_WEIGHT), treebank.features is not None
    return Reranker(base, pack(lines), custom, binary, weights, settings.decay, support)
