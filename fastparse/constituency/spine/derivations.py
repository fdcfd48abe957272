"""From trees to derivations and back.

A derivation gives each word a spine, and adjoins that spine to a position in its head's.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastparse.constituency.transforms import Spine, spines
from fastparse.core.modelfile import require, within
from fastparse.core.strings import offsets_of
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.spine import grammar as columns
from fastparse.kernels.constituency.spine.grammar import (
    FURTHER,
    HEAD_WORD,
    ON_LEFT,
    ON_RIGHT,
    REGULAR,
    SISTER,
    TAG,
    TO_ROOT,
    SpineGrammar,
    write_phrases,
)
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.trees.tree import Tree


class Adjunction(NamedTuple):
    """A word's part of a derivation."""

    spine: tuple[str, ...]  # the phrases above its tag, without the copies that adjunction adds
    head: int  # counted from 1; 0 for the root
    position: int  # in the head's spine, counted from 1
    type: int  # SISTER, REGULAR or FURTHER


def _positions(labels: tuple[str, ...], sides: list[set[bool]]) -> list[int]:
    """The position of each of a word's levels, given the sides on which each has modifiers.

    A phrase stays in the spine unless regular adjunction can put it back where it was: the sides
    are matched level by level, so neither can skip a copy.
    """
    positions = [0]
    for level in range(1, len(labels)):
        repeats = level > 1 and labels[level] == labels[level - 1] and bool(sides[level])
        if repeats and positions[-1] == positions[-2]:
            repeats = sides[level] <= sides[level - 1]
        positions.append(positions[-1] + (not repeats))
    return positions


def derive(tree: Tree) -> list[Adjunction]:
    """Of a tree under TOP whose heads are marked. TOP joins a spine only if it branches."""
    words: list[Spine] = spines(tree.children[0] if len(tree.children) == 1 else tree)
    sides: list[list[set[bool]]] = [[set() for _ in word.labels] for word in words]
    innermost: dict[tuple[int, int, bool], int] = {}
    for place, word in enumerate(words, 1):
        if head := word.head:
            sides[head - 1][word.level].add(left := place < head)
            if left or (head, word.level, left) not in innermost:
                innermost[head, word.level, left] = place
    positions = [_positions(word.labels, own) for word, own in zip(words, sides, strict=True)]
    derivation = []
    for place, (word, own) in enumerate(zip(words, positions, strict=True), 1):
        head, level = word.head, word.level
        position, kind = positions[head - 1][level], SISTER
        if head and position == positions[head - 1][level - 1]:
            kind = REGULAR if innermost[head, level, place < head] == place else FURTHER
        spine = tuple(word.labels[k] for k in range(1, len(own)) if own[k] > own[k - 1])
        derivation.append(Adjunction(spine, head, position, kind))
    return derivation


def read_grammar(trees: Iterable[Tree]) -> tuple[SpineGrammar, list[str], Matrix]:
    """The grammar, the names of its phrases from 1 on, and the trees' derivations end to end."""
    names, known = Vocabulary([""]), Vocabulary[tuple[str, ...]]()
    labels, rows = Vocabulary[tuple[str, str, str, int, int]](), list[tuple[int, ...]]()
    for tree in trees:
        derivation, origin = derive(tree), len(rows)
        for place, word in enumerate(derivation, 1):
            spine, head, position = word.spine, word.head, word.position
            above = ("", *derivation[head - 1].spine)
            side = TO_ROOT if not head else ON_LEFT if place < head else ON_RIGHT
            child = above[position - (word.type == SISTER)] if head else ""
            top = spine[-1] if spine else ""
            label = labels.number((above[position], child, top, word.type, side))
            rows.append((known.number(spine), origin + head - 1 if head else -1, position, label))
    grammar = SpineGrammar(
        offsets_of([len(spine) + 1 for spine in known.values()]),
        names.numbers(name for spine in known.values() for name in ("", *spine)),
        np.array([(*map(names.number, row[:3]), *row[3:]) for row in labels.values()], np.int32),
    )
    words = np.array(rows, np.int32)
    heads = words[:, HEAD_WORD]
    words[:, columns.POSITION] += grammar.starts[words[heads, columns.SPINE]] * (heads >= 0)
    return grammar, names.values()[1:], words


def phrases_of(grammar: SpineGrammar, words: Matrix, offsets: Ints) -> tuple[Matrix, Array]:
    """The nodes of derivations in preorder (first word, end, and phrase or TAG), and how many."""
    spines, starts = words[:, columns.SPINE], grammar.starts
    room = int((starts[spines + 1] - starts[spines]).sum()) + len(words)
    tables, rows = np.empty((3, len(words) + 1, 2), np.int32), np.empty((2 * room, 3), np.int32)
    sizes = np.empty(len(offsets) - 1, np.int64)
    return rows[: write_phrases(grammar, words, offsets, tables, rows, sizes)], sizes


def verify_grammar(grammar: SpineGrammar, phrases: int) -> None:
    starts, own, labels = grammar
    require(len(starts) > 1 and starts[0] == 0 and starts[-1] == len(own), "the spines")
    require(np.diff(starts).min() > 0 and within(own, phrases + 1), "the spines")
    require(np.array_equal(np.flatnonzero(own == TAG), starts[:-1]), "the spines")
    require(labels.shape[1] == columns.SIDE + 1 and within(labels[:, :3], phrases + 1), "a label")
    require(len(labels) and within(labels[:, 3:], 3), "a label")
