"""The features of parts, and their scores."""

from typing import Any

import numpy as np

from fastparse.kernels.arcs.keys import (
    BY_TAG,
    Hasher,
    arc_places,
    features_of,
    fill_keys,
    other_places,
    part_keys,
)
from fastparse.kernels.arcs.nodes import (
    COARSE_TAGS,
    Nodes,
    element,
)
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, OTHER_ARC, SOLE
from fastparse.kernels.core.arrays import LANES, Array, Floats, Matrix, signed
from fastparse.kernels.core.bits import trailing_zeros
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, prefetch, scratch
from fastparse.kernels.core.simd import lane, load, minimum, reinterpret, splat, store
from fastparse.kernels.learning.linear import Features

MOST_TEMPLATES, MOST_BETWEEN = 256, 8
MOST_FEATURES = MOST_TEMPLATES + MOST_BETWEEN * COARSE_TAGS + LANES  # with room to overrun

_BATCH = 192  # features; the weights of two batches stay in the first cache
_ROOM = _BATCH + MOST_FEATURES
_QUAD = _USUAL_TAGS = 4
_CACHED_WEIGHTS = 1 << 19  # so few need no prefetching


@inner
def _tags_between(nodes: Nodes, dependent: int, head: int) -> Any:
    """A bit for each coarse tag."""
    upto = load(nodes.seen, (max(dependent, head) - 1) * COARSE_TAGS, COARSE_TAGS)
    counts = upto - load(nodes.seen, min(dependent, head) * COARSE_TAGS, COARSE_TAGS)
    bits = reinterpret(minimum(counts, 1), np.int64)
    mask = lane(bits, 0) | lane(bits, 1) << 1 | lane(bits, 2) << 2 | lane(bits, 3) << 3
    return (mask | mask >> 28) & 0xFFFFFFFF


@inner
def four_weights(weights: Array, ids: Array, at: int) -> Any:
    """One by one, since vector gathers are slower."""
    first = element(weights, element(ids, at)) + element(weights, element(ids, at + 1))
    return first + (element(weights, element(ids, at + 2)) + element(weights, element(ids, at + 3)))


@inner
def _write_features(
    hasher: Hasher, nodes: Nodes, keys: Array, root: int, part: Array, out: Any, at: int
) -> Any:
    """Put a part's features at `ids[at:]`, and return their end. It may write a vector more.

    `out` is `ids`, and the weights to prefetch or else none.
    """
    (ids, weights), dependent, head = out, part[DEPENDENT], part[HEAD]
    places, wide = arc_places(nodes, root, dependent, head, hasher.alike), hasher.wide
    others, vector = other_places(hasher, root, part) if wide else (0, 0, 0, 0), 0
    while vector * LANES < hasher.plain:
        table, first = hasher.table[np.uint64(vector)], at + vector * LANES
        key = part_keys(keys[np.uint64(vector)], table, places, others, wide)
        store(ids, first, features_of(table, key))
        keep_rolled()
        if len(weights) and vector < hasher.cold:
            for k in range(LANES):
                prefetch(weights, element(ids, first + k))
        vector += 1
    at += hasher.plain
    if hasher.between:
        table = hasher.table[np.uint64(vector)]
        key = part_keys(keys[np.uint64(vector)], table, places, others, wide)
        tags = _tags_between(nodes, dependent, head) * ((head != root) & (head != dependent))
        while True:
            for _ in range(_USUAL_TAGS):  # a few spare rounds cost less than a mispredicted branch
                own = load(table, (BY_TAG + trailing_zeros(tags) % COARSE_TAGS) * LANES, LANES)
                store(ids, at, features_of(table, key + own))
                at, tags = at + hasher.between * (tags != 0), tags & (tags - 1)
            if not tags:
                break
    return at


@inner
def _enter_sentence(hasher: Hasher, nodes: Nodes, keys: Array, bounds: Any, word: int) -> Any:
    """The `bounds` of the word's sentence, whose keys it fills unless those are the same."""
    if bounds[0] < word < bounds[1]:
        return bounds
    fill_keys(hasher, nodes, nodes.owners[word], keys)
    return signed(nodes.roots[nodes.owners[word]]), signed(nodes.roots[nodes.owners[word] + 1])


@inner
def _sum_batch(
    weights: Array, unit: float, ids: Array, ends: Array, count: int, out: Floats
) -> None:
    """One running sum covers all the parts, so that their numbers of features cost no branches."""
    sums, total = scratch(np.int32, 0, _ROOM), 0
    sums[0] = 0
    for quad in range(ends[np.uint64(count)]):
        keep_rolled()
        total += four_weights(weights, ids, _QUAD * quad)
        sums[np.uint64(quad + 1)] = total
    for k in range(count):
        keep_rolled()
        out[np.uint64(k)] = (sums[ends[np.uint64(k + 1)]] - sums[ends[np.uint64(k)]]) * unit


@kernel
def score_rows(
    hasher: Hasher,
    weights: Array,
    unit: float,
    nodes: Nodes,
    keys: Array,
    rows: Matrix,
    out: Floats,
) -> None:
    """The parts of a sentence should come together. `keys` has room for those of any one.

    The weights of one batch of parts come from memory while the next is hashed.
    """
    ids, ends = scratch(np.uint32, 2, _ROOM), scratch(np.uint32, 2, _ROOM)
    bounds, done, waiting, turn = (0, 0), 0, 0, 0
    cold = weights[: len(weights) * (len(weights) > _CACHED_WEIGHTS)]
    ends[0, 0] = ends[1, 0] = 0
    while done < len(rows):
        own, at, count = ids[np.uint64(turn)], 0, 0
        while at < _BATCH and count < min(_BATCH, len(rows) - done - waiting):
            part = rows[np.uint64(done + waiting + count)]
            bounds = _enter_sentence(hasher, nodes, keys, bounds, part[DEPENDENT])
            if part[OTHER_ARC] != SOLE:
                at = _write_features(hasher, nodes, keys, bounds[0], part, (own, cold), at)
            store(own, at, splat(np.uint32(0), _QUAD))
            at, count = (at + _QUAD - 1) & -_QUAD, count + 1
            ends[np.uint64(turn), np.uint64(count)] = at >> 2
        turn = 1 - turn
        _sum_batch(weights, unit, ids[np.uint64(turn)], ends[np.uint64(turn)], waiting, out[done:])
        done, waiting = done + waiting, count


@kernel
def list_features(hasher: Hasher, nodes: Nodes, keys: Array, rows: Matrix, out: Features) -> None:
    """Add a row for each part, from `out.starts[0]` on. `out.ids` has LANES spare cells."""
    bounds, target = (0, 0), (out.ids, out.values[:0])
    for k in range(len(rows)):
        bounds = _enter_sentence(hasher, nodes, keys, bounds, rows[k, DEPENDENT])
        at = out.starts[k]
        out.starts[k + 1] = _write_features(hasher, nodes, keys, bounds[0], rows[k], target, at)
