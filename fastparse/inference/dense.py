"""Grammars given as dense rule tensors, as neural and compound PCFGs make them.

`terms[b, word, T]` scores preterminals, `rules[b, A, B, C]` scores A -> B C, and `roots[b, A]` the
top node. Children are numbered with the nonterminals first, then the preterminals. `rules` and
`roots` may leave out the batch axis. Sums are matrix products of probabilities, scaled for each
span; a sentence for which that underflows goes to `Grammar`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastparse.inference.grammar import Grammar
from fastparse.inference.inputs import (
    as_array,
    as_lengths,
    check_cells,
    check_memory,
    check_shape,
    float_type,
    share_out,
)
from fastparse.inference.products import Products
from fastparse.kernels.core.generic import Array
from fastparse.kernels.inference.semirings import HIGHEST_SCORE

_GROUP_BYTES = 32 << 20  # sentences of one length share NumPy calls, up to this much memory
_LEAN_BYTES = 12 << 20  # where they share less work, a group that stays in the cache is faster


class DenseMarginals(NamedTuple):
    """The log partitions and expected counts of a batch. Each array's first axis is the batch."""

    log_z: Array
    terms: Array
    rules: Array
    roots: Array


class _Dense:
    def __init__(
        self, terms: ArrayLike, rules: ArrayLike, roots: ArrayLike, lengths: ArrayLike | None
    ) -> None:
        self.terms = terms = as_array(terms, "terms")
        rules, roots = as_array(rules, "rules"), as_array(roots, "roots")
        check_shape(terms, "terms", terms.ndim == 3 and terms.shape[2] > 0, "(batch, words, T)")
        batch, words, preterminals = terms.shape
        fits = roots.ndim > 0 and roots.shape[:-1] in ((), (batch,)) and roots.shape[-1] > 0
        check_shape(roots, "roots", fits, f"({batch}, nonterminals), with or without the batch")
        self.parents, symbols = roots.shape[-1], roots.shape[-1] + preterminals
        shape = (batch, self.parents, symbols, symbols)
        fits = rules.shape in (shape, shape[1:])
        check_shape(rules, "rules", fits, f"{shape}, with or without the batch")
        self.lengths = as_lengths(lengths, batch, words)
        check_memory(self.memory(self.lengths.max(initial=0)))
        self.dtype, self.shared = float_type(terms, rules, roots), rules.ndim == 3
        check_cells(terms, "terms", (np.arange(words) < self.lengths[:, None])[..., None])
        check_cells(roots, "roots")
        self.rules, self.roots = np.broadcast_to(rules, shape), np.broadcast_to(roots, shape[:2])

    def memory(self, length: int) -> int:
        symbols = self.parents + self.terms.shape[2]
        return int(8 * self.parents * (symbols + 2 * length) ** 2)

    def check_rules(self, sentence: int) -> None:
        check_cells(self.rules[sentence], "rules", True, () if self.shared else (sentence,))

    def grammar(self, sentence: int) -> tuple[Grammar, Array]:
        """A sentence's sparse grammar, and which cells of the tensor its rules are."""
        self.check_rules(sentence)
        rules, present = self.rules[sentence], self.rules[sentence] > -np.inf
        roots = np.append(self.roots[sentence], np.full(self.terms.shape[2], -np.inf))
        return Grammar(roots, np.argwhere(present), rules[present]), present

    def word_scores(self, sentences: Array) -> Array:
        terms = self.terms[sentences].astype(self.dtype)
        return np.pad(terms, ((0, 0), (0, 0), (self.parents, 0)), constant_values=-np.inf)

    def sum(self, counts: list[Array], threads: int) -> Array:
        """The log partitions. Fills `counts` too, unless it is empty."""
        log_z = np.full(len(self.lengths), -np.inf)  # one word is no nonterminal
        room = _GROUP_BYTES if counts or self.shared else _LEAN_BYTES

        def work(part: Array) -> None:
            for length in np.unique(self.lengths[part]):
                alike = part[self.lengths[part] == length]
                size = max(1, room // self.memory(length))
                for start in range(0, len(alike), size):
                    self._sum_group(alike[start : start + size], log_z, counts)

        share_out(work, np.flatnonzero(self.lengths > 1), threads)
        return log_z

    def _sum_group(self, group: Array, log_z: Array, counts: list[Array]) -> None:
        length = self.lengths[group[0]]
        for dtype in dict.fromkeys((self.dtype, np.float64)):  # the narrower float first
            rows = group[:1] if self.shared else group
            sums = Products(self.terms[group, :length], self.rules, rows, self.roots[group], dtype)
            for invalid in np.flatnonzero(sums.rule_scale >= HIGHEST_SCORE):
                self.check_rules(group[invalid])
            log_z[group] = sums.log_z
            if counts:
                counts[0][group, :length], counts[1][group], counts[2][group] = sums.counts()
            if not len(group := group[~sums.exact()]):
                return
        for b in group:
            grammar, present = self.grammar(b)
            words = self.word_scores(np.array([b]))[:, :length]
            if not counts:
                log_z[b] = grammar.inside(words)[0]
                continue
            found = grammar.marginals(words)
            log_z[b], counts[2][b] = found.log_z[0], found.roots[0, : self.parents]
            counts[0][b, :length] = found.words[0, :, self.parents :]
            counts[1][b] = 0
            counts[1][b, present] = found.binary[0]


def dense_inside(
    terms: ArrayLike,
    rules: ArrayLike,
    roots: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int = 1,
) -> Array:
    """Return the log partition of each sentence under a dense grammar."""
    return _Dense(terms, rules, roots, lengths).sum([], threads)


def dense_marginals(
    terms: ArrayLike,
    rules: ArrayLike,
    roots: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int = 1,
) -> DenseMarginals:
    """Return the log partitions and expected counts under a dense grammar, by inside-outside."""
    dense = _Dense(terms, rules, roots, lengths)
    counts = [np.zeros(part.shape, dense.dtype) for part in (dense.terms, dense.rules, dense.roots)]
    return DenseMarginals(dense.sum(counts, threads), *counts)


def dense_cky(
    terms: ArrayLike,
    rules: ArrayLike,
    roots: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int = 1,
) -> tuple[Array, Array]:
    """Return each sentence's best tree under a dense grammar, and its score.

    A tree is given as rows of (first, last, symbol), in preorder.
    """
    dense = _Dense(terms, rules, roots, lengths)
    batch, words, _ = dense.terms.shape
    nodes, scores = np.full((batch, max(2 * words - 1, 0), 3), -1), np.empty(batch)

    def work(part: Array) -> None:
        for group in [part] if dense.shared and not dense.roots.strides[0] else part[:, None]:
            grammar, _ = dense.grammar(group[0])
            trees, scores[group] = grammar.best(dense.word_scores(group), dense.lengths[group])
            nodes[group, : trees.shape[1]] = trees

    share_out(work, np.arange(batch), threads)
    return nodes, scores
