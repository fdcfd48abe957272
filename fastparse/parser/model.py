"""The tree model, which is all that differs between kinds of parser."""

import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from fastparse.clusters.brown import BrownClusters
from fastparse.core.batch import Batch
from fastparse.core.errors import FastparseError
from fastparse.core.files import Paths
from fastparse.core.modelfile import UNSAVED
from fastparse.core.settings import Settings
from fastparse.formats.treebank import Treebank
from fastparse.kernels.core.arrays import Ints
from fastparse.kernels.learning.states import Words
from fastparse.words.tagged import TaggedCorpus

S = TypeVar("S", bound=Settings)

MAX_K_BEST = 100


@dataclass(frozen=True)
class Request:
    """What a caller can ask of a parser besides its best trees."""

    confidence: bool = False  # the probability that each word's head is right
    k_best: int = 0  # so many trees for each sentence, with their scores
    keep_heads: bool = False  # parse around the heads and labels that CoNLL-U input has
    brackets: bool = False  # phrases too, from a model that gives them only when asked

    def __post_init__(self) -> None:
        if not 0 <= operator.index(self.k_best) <= MAX_K_BEST:
            raise FastparseError(f"k-best lists have at most {MAX_K_BEST} trees, not {self.k_best}")
        if self.brackets and self.k_best:
            raise FastparseError("this model's k-best lists hold dependencies, not brackets")


@dataclass(frozen=True)
class TreeModel(ABC, Generic[S]):
    """Finds the trees of tagged words. The fields that a subclass adds go in the model file."""

    Settings: ClassVar[type[Settings]]
    jackknifed: ClassVar[bool] = True  # whether it learns from predicted tags
    tags_words: ClassVar[bool] = False  # whether it needs no tagger, but only a lemmatiser
    semi_supervised: ClassVar[bool] = False
    added_parts: ClassVar[dict[str, Any]] = {}  # that older files lack, with their values there

    settings: S = field(metadata=UNSAVED)

    @classmethod
    def read_treebank(cls, paths: Paths, silver: Paths, settings: S, **options: Any) -> Treebank:
        return Treebank.read(paths, silver, **options)

    @classmethod
    def default_clusters(cls, treebank: Treebank, settings: S) -> BrownClusters | None:
        """The word clusters to train with when the user gives none."""
        return None

    @classmethod
    @abstractmethod
    def train(cls, data: TaggedCorpus, settings: S, random: np.random.Generator) -> Self: ...

    @abstractmethod
    def decode(self, batch: Batch, words: Words, request: Request) -> Ints | None:
        """Add trees to a tagged batch. A model that chooses the words' tags returns them."""

    @abstractmethod
    def verify(self, tags: int) -> None:
        """Refuse a loaded model that would take a kernel out of bounds, given so many tags."""

    def offers(self) -> set[str]:
        """The fields of a `Request` that it can honour."""
        return set()
