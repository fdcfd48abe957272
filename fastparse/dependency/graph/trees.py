"""The trees of a batch, from any model that scores arcs: pieces, ranks and fixed heads."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fastparse.arcs import groups
from fastparse.core.batch import Batch, Rank
from fastparse.core.strings import take
from fastparse.dependency.graph.constraints import (
    CROSSING,
    PROJECTIVE,
    UNCONSTRAINED,
    Constraints,
    read_constraints,
)
from fastparse.dependency.graph.labels import STITCH
from fastparse.kernels.core.arrays import Array, Ints, Strings
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.characters import PUNCTUATION
from fastparse.kernels.words.lexicon import KIND
from fastparse.parser.model import Request
from fastparse.words.tagger import either

_PIECE = 64  # the most words in a piece of an over-long sentence
_STOPS = [PUNCTUATION, *b".,;:!?"]  # the kinds of word that a piece should end with


class SentencePieces(NamedTuple):
    """The sentences that have words, with the over-long ones cut up."""

    firsts: Ints
    lengths: Ints
    owners: Array


def cut_into_pieces(words: Words, longest: int) -> SentencePieces:
    bounds, cuts = words.sentences, []
    lengths = bounds[1:] - bounds[:-1]
    if not len(too_long := (lengths > longest).nonzero()[0]):
        owners = lengths.nonzero()[0]
        return SentencePieces(bounds[owners], lengths[owners], owners)
    for sentence in too_long.tolist():
        at, end = bounds[sentence : sentence + 2].tolist()
        while end - at > _PIECE:
            at += _PIECE // 2
            stops = np.flatnonzero(np.isin(words.records[at : at + _PIECE // 2, KIND], _STOPS))
            at += int(stops[-1]) + 1 if len(stops) else _PIECE // 2
            cuts.append(at)
    edges = np.union1d(bounds, np.array(cuts, np.int32))
    owners = np.searchsorted(bounds, edges[:-1], "right") - 1
    return SentencePieces(edges[:-1], np.diff(edges), owners)


class RankedTrees(ABC):
    """The results for a batch, with a row for each rank."""

    def __init__(self, words: Words, request: Request, longest: int) -> None:
        self.words, self.request, self.longest = words, request, longest
        self.pieces = cut_into_pieces(words, longest)
        shape = max(request.k_best, 1), len(words.tags)
        self.heads, self.classes = np.empty(shape, np.int32), np.empty(shape, np.int32)
        self.confidence = np.zeros(shape, np.float32)
        self.totals = np.empty((shape[0], len(self.pieces.firsts)))

    @abstractmethod
    def solve(self, group: Array, constraints: Constraints | None, crossing: bool) -> None:
        """Fill the results of some pieces, longest first. If `crossing`, the fixed heads cross."""

    def _stitch(self) -> Array:
        """Hang the pieces of each sentence from the root of its first. Returns which were cut."""
        (firsts, lengths, owners), bounds = self.pieces, self.words.sentences
        cut = np.bincount(owners, minlength=len(bounds) - 1) > 1
        if cut.any():
            heads, origins = self.heads[0], bounds[owners]
            roots = np.flatnonzero(heads == 0)
            heads += np.repeat(firsts - origins, lengths) * (heads > 0)
            later, top = firsts > origins, roots[np.searchsorted(firsts, origins)] - origins + 1
            heads[roots[later]], self.classes[0, roots[later]] = top[later], STITCH
            self.confidence[0, roots[later]] = 0
            self.totals[1:, cut[owners]] = -np.inf
        return cut

    def decode(self, batch: Batch, names: Strings, kinds: int) -> None:
        """Solve every piece, in groups that suit these kinds of part, and fill the batch."""
        request, (_, lengths, owners) = self.request, self.pieces
        constraints = read_constraints(batch, self.longest) if request.keep_heads else None
        classes = constraints.classes[owners] if constraints else np.zeros(len(owners), np.int8)
        for kind in (UNCONSTRAINED, PROJECTIVE, CROSSING) if constraints else (UNCONSTRAINED,):
            for group in groups(lengths, (classes == kind).nonzero()[0], kinds):
                self.solve(group, None if kind == UNCONSTRAINED else constraints, kind == CROSSING)
        cut, ranks = self._stitch(), []
        for rank, heads in enumerate(self.heads):
            labels, confidence = take(names, self.classes[rank]), self.confidence[rank]
            if constraints:
                labels = either(constraints.labelled, batch.labels, labels)
                confidence[constraints.heads >= 0] = 1
            scores = np.bincount(owners, self.totals[rank], len(cut)).astype(float)
            scores[batch.sentences[1:] == batch.sentences[:-1]] = -np.inf
            ranks.append(Rank(heads, labels, scores, confidence if request.confidence else None))
        best = ranks[0]
        batch.heads, batch.labels, batch.confidence = best.heads, best.labels, best.confidence
        batch.fallback, batch.ranks = cut if cut.any() else None, ranks if request.k_best else ()
