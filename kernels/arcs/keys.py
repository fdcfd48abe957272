"""The keys of parts' features, with LANES templates in each vector.

A template's key is a sum of terms (see `learning.features`), and each term reads one word or the
part itself. So every word has its share of the keys worked out once, for each role that it can
play. The keys of a part are then the sum of a few rows.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.nodes import (
    COARSE_TAGS,
    DISTANCES,
    MOST_NODES,
    Nodes,
    alike_between,
    distance_of,
    element,
)
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, OTHER, OTHER_ARC
from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Ints, signed
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import convert, load, minimum, splat, store

ROLES = 3  # that a word can play: DEPENDENT, HEAD and OTHER
LABELS = OTHER_ARC + 1  # the column from which a part may have two labels
LIKENESS = 4  # counts of like words between the ends stop before this

# The first rows of a hasher's table. Those of the labels follow.
SHIFTS, OFFSETS, ZEROS, BY_DISTANCE = range(4)
BY_GAP = BY_DISTANCE + DISTANCES
BY_LIKENESS = BY_GAP + DISTANCES
BY_TAG = BY_LIKENESS + LIKENESS * LIKENESS
BY_LABEL = BY_TAG + COARSE_TAGS


class Hasher(NamedTuple):
    """The templates of one kind of part, in vectors. A spare lane gives feature 0.

    Those that fire for each coarse tag between the two ends have the last vector to themselves.
    """

    terms: Array  # [term, cap or multiplier, lane], for the atoms of words
    fields: Ints  # of each term, counted from the word's record
    terms_of: Ints  # offsets by vector and role
    table: Array  # [vector, row, lane]: what the part itself adds to the keys
    plain: int  # templates
    between: int
    cold: int  # how many vectors read weights that are worth prefetching
    wide: bool  # whether any template reads more than the arc: the OTHER word or a label
    alike: bool  # whether any counts like words
    labels: int  # how many rows of the table each column of labels has


@outlined
def fill_keys(hasher: Hasher, nodes: Nodes, sentence: int, keys: Array) -> None:
    """Fill `keys[vector, position + 1, role, lane]` for one sentence. A blank's keys are 0."""
    root, atoms = nodes.roots[sentence], scratch(np.uint32, MOST_NODES, FIELDS)
    size, zeros = nodes.roots[sentence + 1] - root, splat(np.uint32(0), LANES)
    for row in range(size + 1):
        record = load(nodes.records, (root + row - 1) * FIELDS, FIELDS)
        store(atoms, row * FIELDS, convert(record, atoms))
    for vector in range(len(hasher.table)):
        own = keys[vector]
        for role in range(ROLES if hasher.wide else OTHER):
            first, last = hasher.terms_of[vector * ROLES + role : vector * ROLES + role + 2]
            for row in range(1, size, 4):  # the last few may be past the sentence
                a = b = c = d = zeros
                for term in range(np.uint64(first), np.uint64(last)):
                    keep_rolled()
                    at = row * FIELDS + hasher.fields[term]
                    caps = load(hasher.terms[term], 0, LANES)
                    multipliers = load(hasher.terms[term], LANES, LANES)
                    a += minimum(caps, element(atoms, at)) * multipliers
                    b += minimum(caps, element(atoms, at + FIELDS)) * multipliers
                    c += minimum(caps, element(atoms, at + 2 * FIELDS)) * multipliers
                    d += minimum(caps, element(atoms, at + 3 * FIELDS)) * multipliers
                for k, key in enumerate((a, b, c, d)):
                    store(own, ((row + k) * ROLES + role) * LANES, key)
            store(own, role * LANES, zeros)
            store(own, (size * ROLES + role) * LANES, zeros)


@inner
def key_place(root: int, node: int, role: int) -> Any:
    return ((node - root + 1) * ROLES + role) * LANES


@inner
def arc_places(nodes: Nodes, root: int, dependent: int, head: int, alike: bool) -> Any:
    """Where an arc's shares of the keys are: two among the words' keys, and two in the table."""
    likeness = 0
    if alike:
        likeness = min(alike_between(nodes, dependent, head, head), LIKENESS - 1) * LIKENESS
        likeness += min(alike_between(nodes, dependent, head, dependent), LIKENESS - 1)
    return (
        key_place(root, dependent, DEPENDENT),
        key_place(root, head, HEAD),
        (BY_DISTANCE + distance_of(root, dependent, head)) * LANES,
        (BY_LIKENESS + likeness) * LANES,
    )


@inner
def arc_keys(keys: Array, table: Array, places: Any) -> Any:
    words = load(keys, places[0], LANES) + load(keys, places[1], LANES)
    return words + (load(table, places[2], LANES) + load(table, places[3], LANES))


@inner
def features_of(table: Array, keys: Any) -> Any:
    return (keys >> load(table, SHIFTS * LANES, LANES)) + load(table, OFFSETS * LANES, LANES)


@inner
def other_places(hasher: Hasher, root: int, part: Array) -> Any:
    """Those of the shares of a part's other word, of its gap and of its two labels."""
    other, first, second = max(signed(part[OTHER]), root - 1), ZEROS, ZEROS
    gap = distance_of(root, part[DEPENDENT], other) * (other >= root)
    if hasher.labels:
        first, second = BY_LABEL + part[LABELS], BY_LABEL + hasher.labels + part[LABELS + 1]
    return key_place(root, other, OTHER), (BY_GAP + gap) * LANES, first * LANES, second * LANES


@inner
def part_keys(keys: Array, table: Array, places: Any, others: Any, wide: bool) -> Any:
    key = arc_keys(keys, table, places)
    if wide:
        key += load(keys, others[0], LANES) + load(table, others[1], LANES)
        key += load(table, others[2], LANES) + load(table, others[3], LANES)
    return key
