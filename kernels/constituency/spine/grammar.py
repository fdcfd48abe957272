"""Spines, the labels of their adjunctions, and the phrases that a derivation stands for."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import Array, Ints, Matrix, signed
from fastparse.kernels.core.jit import inner, kernel

TAG = 0  # the foot of every spine, whatever the word's tag; phrases are numbered from 1

# SISTER adds a child to a node of the spine. REGULAR adds a copy of the node above it, and FURTHER
# is a sister adjunction to the latest copy on that side.
SISTER, REGULAR, FURTHER = range(3)
TO_ROOT, ON_LEFT, ON_RIGHT = range(3)
PARENT, CHILD, MODIFIER, TYPE, SIDE = range(5)  # the columns of a label; CHILD is the head child
# The columns of a derivation, which has a row for each word.
SPINE, HEAD_WORD, POSITION, LABEL = range(4)


class SpineGrammar(NamedTuple):
    """A position is an index into `phrases`, and so names both a spine and a level of it."""

    starts: Ints  # of each spine
    phrases: Ints  # upward
    labels: Matrix


@inner
def top_of(grammar: SpineGrammar, spine: int) -> Any:
    return grammar.phrases[np.uint64(grammar.starts[np.uint64(spine + 1)] - 1)]


@inner
def adjoins(grammar: SpineGrammar, label: int, position: int) -> Any:
    """Whether the label can apply at a position above the foot."""
    row, phrases = grammar.labels[np.uint64(label)], grammar.phrases[np.uint64(position - 1) :]
    return ((row[TYPE] != SISTER) | (phrases[0] == row[CHILD])) & (phrases[1] == row[PARENT])


@inner
def _level(
    grammar: SpineGrammar,
    words: Matrix,
    head: int,
    position: int,
    copy: bool,
    edge: int,
    jumps: Matrix,
) -> tuple[int, bool]:
    """Move one edge of a phrase past the modifiers of one level. Says too if a level remains.

    `jumps[edge]` is the modifier that lies beyond the edge, or -1, and its own far edge.
    """
    while True:
        word = jumps[edge, 0]
        if word < 0 or words[word, HEAD_WORD] != head or words[word, POSITION] != position:
            return edge, False
        if grammar.labels[words[word, LABEL], TYPE] == REGULAR and not copy:
            return edge, True
        edge, copy = signed(jumps[edge, 1]), False


@inner
def _phrases(grammar: SpineGrammar, words: Matrix, tables: Matrix, out: Matrix) -> int:
    """The phrases of one derivation, upward for each word. Returns how many.

    The two sides' copies of a node are matched level by level.
    """
    spans, leftward, rightward, at = tables[0], tables[1], tables[2], 0
    for edge in range(len(words) + 1):
        leftward[edge, 0] = rightward[edge, 0] = -1
    for word in range(len(words)):
        spans[word, 0], spans[word, 1] = word, word + 1
    for word in range(len(words)):
        head = words[word, HEAD_WORD]
        if head > word:
            spans[head, 0] = min(spans[head, 0], spans[word, 0])
    for word in range(len(words) - 1, -1, -1):
        first, end = spans[word, 0], spans[word, 1]
        head = words[word, HEAD_WORD]
        if head > word:
            leftward[end, 0], leftward[end, 1] = word, first
        elif head >= 0:
            rightward[first, 0], rightward[first, 1] = word, end
            spans[head, 1] = max(spans[head, 1], end)
    for word in range(len(words)):
        first, end, spine = word, word + 1, words[word, SPINE]
        for position in range(grammar.starts[spine], grammar.starts[spine + 1]):
            copy, more = False, True
            while more:
                first, left = _level(grammar, words, word, position, copy, first, leftward)
                end, right = _level(grammar, words, word, position, copy, end, rightward)
                out[at, 0], out[at, 1], out[at, 2] = first, end, grammar.phrases[position]
                at, copy, more = at + 1, True, left or right
    return at


@kernel
def write_phrases(
    grammar: SpineGrammar, words: Matrix, offsets: Ints, tables: Matrix, out: Matrix, sizes: Array
) -> int:
    """Rows of first word, end and phrase, in preorder. Returns how many, and fills the `sizes`.

    `words` holds projective derivations end to end. Each counts its words from 0, and its root's
    head is -1. `tables[3, words + 1, 2]` is spare, and so is the second half of `out`.
    """
    upward, places, at = out[len(out) // 2 :], tables[0, :, 0], 0
    for k in range(len(sizes)):
        length = offsets[k + 1] - offsets[k]
        sizes[k] = _phrases(grammar, words[offsets[k] : offsets[k + 1]], tables, upward)
        # Of the phrases that start together the inner ones came first, so a counting sort will do.
        for word in range(length):
            places[word] = 0
        for row in range(sizes[k]):
            places[upward[row, 0]] += 1
        for word in range(length):
            at = places[word] = at + places[word]
        for row in range(sizes[k]):
            place = places[upward[row, 0]] = places[upward[row, 0]] - 1
            out[place, 0], out[place, 1], out[place, 2] = upward[row]
    return at
