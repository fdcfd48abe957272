"""A linear model of parts as it is stored, and its templates as the kernels want them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, within
from fastparse.inference.inputs import buffers
from fastparse.kernels.arcs import scoring
from fastparse.kernels.arcs.keys import (
    BY_DISTANCE,
    BY_GAP,
    BY_LABEL,
    BY_LIKENESS,
    BY_TAG,
    LIKENESS,
    OFFSETS,
    ROLES,
    SHIFTS,
    Hasher,
)
from fastparse.kernels.arcs.nodes import COARSE_TAGS, DISTANCES, Nodes
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, OTHER
from fastparse.kernels.arcs.scoring import MOST_BETWEEN, MOST_TEMPLATES
from fastparse.kernels.core.arrays import FIELDS, LANES, Array, Floats, Ints, Matrix
from fastparse.kernels.learning.features import ARITY, OFFSET, SHIFT, TERMS
from fastparse.kernels.learning.linear import Features
from fastparse.learning.linear import ALL_ONES
from fastparse.learning.templates import verify_templates

# The dependent, head and other word of a part; the first two's neighbours; and the part itself.
SLOTS = ("m", "h", "x", "ml", "mr", "hl", "hr", "p")
# The role of each slot's word, and how far the slot lies from it.
_ROLES = DEPENDENT, HEAD, OTHER, DEPENDENT, DEPENDENT, HEAD, HEAD
_STEPS = 0, 0, 0, -1, 1, -1, 1
# The part's fields. From EXTRA on come the atoms of its first label, then those of its second.
DIRECTION, DISTANCE, LIKE_HEAD, LIKE_DEPENDENT, GAP, BETWEEN, EXTRA = range(7)
PART_TERMS, LABEL_ATOMS = 5, 4
_NO_LABELS: Matrix = np.zeros((0, LABEL_ATOMS), np.int32)
_SPARE_ROWS = 5  # of keys, for the blanks and for working on four words at once
_DE_BRUIJN = 0x077CB531  # its top five bits differ after each shift

# For each field, the rows of a hasher's table that it adds to, and its value in each.
_DISTANCES, _LIKENESSES = np.arange(DISTANCES), np.arange(LIKENESS * LIKENESS)
_OWN_FIELDS = {
    DIRECTION: (BY_DISTANCE, (_DISTANCES + 6) // 7),
    DISTANCE: (BY_DISTANCE, _DISTANCES),
    LIKE_HEAD: (BY_LIKENESS, _LIKENESSES // LIKENESS),
    LIKE_DEPENDENT: (BY_LIKENESS, _LIKENESSES % LIKENESS),
    GAP: (BY_GAP, _DISTANCES),
    BETWEEN: (BY_TAG, (_DE_BRUIJN << np.arange(COARSE_TAGS)) >> 27 & 31),
}
_score_rows, _list_features = direct(scoring.score_rows), direct(scoring.list_features)


class _StoredScorer(NamedTuple):
    templates: Annotated[NDArray[np.uint32], np.uint32, (None, TERMS + 3 * PART_TERMS)]
    sections: Ints
    weights: Annotated[NDArray[np.int8], np.int8, (None,)]
    unit: float  # of weights


class Scorer(_StoredScorer):
    """Kind `k` has the templates from `sections[2 * k]`, and from `sections[2 * k + 1]` those that
    fire for each coarse tag between the two ends. Feature 0 stands for none, and has no weight.
    """

    @cached_property
    def hashers(self) -> list[Hasher]:
        """For parts without labels."""
        return hashers_of(self, _NO_LABELS)


def _aligned(values: Array) -> Array:
    (copy,) = buffers([values.size], np.uint32)
    copy[:] = values.ravel()
    return copy.reshape(values.shape)


def _hasher(plain: Array, between: Array, labels: Matrix) -> Hasher:
    last, fields = -(-len(plain) // LANES), dict(_OWN_FIELDS)
    for atom in range(2 * LABEL_ATOMS * bool(len(labels))):
        which, column = divmod(atom, LABEL_ATOMS)
        fields[EXTRA + atom] = BY_LABEL + which * len(labels), labels[:, column]
    table = np.zeros((last + bool(len(between)), BY_LABEL + 2 * len(labels), LANES), np.uint32)
    terms: dict[tuple[int, int, int], Array] = {}
    used = set[int]()  # the rows at which shares start
    for number, template in (
        *enumerate(plain.tolist()),
        *enumerate(between.tolist(), last * LANES),
    ):
        vector, lane = divmod(number, LANES)
        own = table[vector, :, lane]
        own[SHIFTS], own[OFFSETS] = template[SHIFT], template[OFFSET]
        for at in range(TERMS, TERMS + 3 * template[ARITY], 3):
            atom, cap, multiplier = template[at : at + 3]
            slot, field = divmod(atom, FIELDS)
            if slot < len(_ROLES):
                role, step = _ROLES[slot], _STEPS[slot]
                key = vector * ROLES + role, step * FIELDS + field, 0
                while key in terms and terms[key][1, lane]:  # the template has the atom twice
                    key = *key[:2], key[2] + 1
                terms.setdefault(key, np.zeros((2, LANES), np.uint32))[:, lane] = cap, multiplier
                used.update([BY_GAP] * (role == OTHER))
            elif field in fields:
                row, values = fields[field]
                values = np.minimum(values.astype(np.uint32), np.uint32(cap))
                own[row : row + len(values)] += values * np.uint32(multiplier)
                used.add(min(row, BY_LABEL))
    groups, places, _ = np.array(order := sorted(terms), np.int32).reshape(-1, 3).T.copy()
    return Hasher(
        _aligned(np.array([terms[key] for key in order]).reshape(-1, 2, LANES)),
        places,
        np.searchsorted(groups, np.arange(len(table) * ROLES + 1)).astype(np.int32),
        _aligned(table if BY_LABEL in used else table[:, :BY_LABEL]),
        len(plain),
        len(between),
        cold=int(np.flatnonzero(plain[:, SHIFT]).max(initial=-1)) // LANES + 1,  # the hashed ones
        wide=BY_GAP in used or BY_LABEL in used,
        alike=BY_LIKENESS in used,
        labels=len(labels) * (BY_LABEL in used),
    )


def hashers_of(scorer: Scorer, labels: Matrix) -> list[Hasher]:
    """One for each kind of part. `labels` has the atoms of each label that a part can have."""
    sections = np.split(scorer.templates, scorer.sections[1:-1])
    return [_hasher(sections[k], sections[k + 1], labels) for k in range(0, len(sections), 2)]


def room_for_keys(hashers: Sequence[Hasher], size: int) -> Array:
    """For a sentence with `size` positions."""
    vectors = max(1, *(len(hasher.table) for hasher in hashers))
    return buffers([vectors * (size + _SPARE_ROWS) * ROLES * LANES], np.uint32)[0].reshape(
        vectors, -1
    )


class PartRows(NamedTuple):
    """Parts over some nodes, whose sentences have at most `size` positions."""

    nodes: Nodes
    size: int
    kinds: Sequence[Matrix]  # the rows of each, by sentence

    def scores(self, hashers: Sequence[Hasher], scorer: Scorer) -> Floats:
        scores, first = np.empty(sum(map(len, self.kinds)), np.float32), 0
        room = room_for_keys(hashers, self.size)
        for hasher, rows in zip(hashers, self.kinds, strict=False):
            _score_rows(hasher, scorer.weights, scorer.unit, self.nodes, room, rows, scores[first:])
            first += len(rows)
        return scores

    def features(self, hashers: Sequence[Hasher]) -> Features:
        kinds, tags = [*zip(hashers, self.kinds, strict=False)], min(COARSE_TAGS, self.size)
        most = sum(len(rows) * (hasher.plain + hasher.between * tags) for hasher, rows in kinds)
        starts, first = np.zeros(sum(map(len, self.kinds)) + 1, np.int64), 0
        ids, room = np.empty(most + LANES, np.uint32), room_for_keys(hashers, self.size)
        for hasher, rows in kinds:
            _list_features(hasher, self.nodes, room, rows, Features(starts[first:], ids, ALL_ONES))
            first += len(rows)
        return Features(starts, ids[: starts[-1]], ALL_ONES)


def verify_scorer(scorer: Scorer, kinds: set[int]) -> None:
    templates, sections = scorer.templates, scorer.sections
    require(len(sections) % 2 and len(sections) // 2 in kinds, "a scorer")
    require(sections[0] == 0 and sections[-1] == len(templates), "a scorer")
    require(within(np.diff(sections), MOST_TEMPLATES + 1), "a scorer")
    require(within(np.diff(sections)[1::2], MOST_BETWEEN + 1), "a scorer")
    verify_templates(templates, len(SLOTS), len(scorer.weights), MOST_TEMPLATES)
    require(templates[:, OFFSET].all() and 1e-12 < scorer.unit < 1e3, "a scorer")
