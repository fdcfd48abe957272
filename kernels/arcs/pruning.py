"""The candidate heads that a small model keeps."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.candidates import (
    ADJACENT,
    Candidates,
    context_of,
    heads_of,
    is_candidate,
)
from fastparse.kernels.arcs.keys import (
    Hasher,
    arc_keys,
    arc_places,
    features_of,
    fill_keys,
)
from fastparse.kernels.arcs.nodes import (
    MOST_NODES,
    NOTHING,
    Nodes,
)
from fastparse.kernels.arcs.parts import OTHER_ARC, SOLE, put_part
from fastparse.kernels.arcs.scoring import four_weights
from fastparse.kernels.core.arrays import Array, Floats, Ints, Keys, Matrix, signed
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load, maximum, splat, store
from fastparse.kernels.inference.lanes import LANES, greatest, repeat, where_greater

_USUAL_TEMPLATES = LANES - 4  # of a pruner without clusters
_BATCH = 128  # arcs
_RUN = 32  # more arcs than most words have
_ROOM = _BATCH + MOST_NODES + _RUN


class Sieve(NamedTuple):
    """Keeps each word's `most` best arcs within `margin` of its best."""

    hasher: Hasher  # of one vector
    weights: Array
    unit: float
    margin: float
    most: int
    contexts: Keys  # for each pair of tags, a bit for each context in which arcs are worth scoring
    chained: bool  # keeps every arc from the previous word, which make a projective tree


class _Arcs(NamedTuple):
    """Some arcs of one sentence, by dependent. Every word has at least one."""

    words: Ints
    heads: Ints
    scores: Floats


@inner
def _must_stay(candidates: Candidates, sieve: Sieve, word: int, head: int) -> Any:
    return sieve.chained & (head == word - 1) | (head == candidates.kept[np.uint64(word)])


@inner
def _list_plausible(
    nodes: Nodes, candidates: Candidates, contexts: Keys, word: int, arcs: _Arcs, count: int
) -> Any:
    """Add the arcs that are worth scoring, with those from the kept head and the previous word."""
    kept, first = candidates.kept[word], count
    for head in heads_of(nodes, candidates, word):
        keep_rolled()
        pair, context = context_of(nodes, word, head)
        arcs.heads[np.uint64(count)] = head
        count += signed((contexts[pair] | ADJACENT) >> context) & 1 | (head == kept)
    for at in range(first, count + 1, _RUN):
        keep_rolled()
        store(arcs.words, at, splat(np.int32(word), _RUN))
    return count


@inner
def _score(
    nodes: Nodes,
    candidates: Candidates,
    sieve: Sieve,
    keys: Array,
    root: int,
    arcs: _Arcs,
    count: int,
) -> Any:
    """Keep the candidates, with their scores. Returns how many."""
    ids, table, at = scratch(np.uint32, _ROOM, LANES), sieve.hasher.table, 0
    for k in range(np.uint64(count)):
        keep_rolled()
        word, head = signed(arcs.words[k]), signed(arcs.heads[k])
        key = arc_keys(keys, table, arc_places(nodes, root, word, head, True))
        store(ids, at * LANES, features_of(table, key))
        arcs.words[np.uint64(at)], arcs.heads[np.uint64(at)] = word, head
        kept = candidates.kept[np.uint64(word)]
        at += is_candidate(nodes, root, word, head, kept, candidates.alike)
    for arc in range(at):
        keep_rolled()
        total = 0
        for lane in range(0, _USUAL_TEMPLATES, 4):
            total += four_weights(sieve.weights, ids, arc * LANES + lane)
        if sieve.hasher.plain > _USUAL_TEMPLATES:
            total += four_weights(sieve.weights, ids, arc * LANES + _USUAL_TEMPLATES)
        arcs.scores[np.uint64(arc)] = total * sieve.unit
    return at


@inner
def _at_rank(values: Floats, count: int, rank: int) -> Any:
    """The least of the first `count` values that at most `rank` exceed. It overwrites the next."""
    store(values, count, repeat(values, np.inf))
    found = repeat(values, -np.inf)
    for at in range(0, count, LANES):
        block, above = load(values, at, LANES), repeat(values, 0.0)
        for k in range(np.uint64(count)):
            above += where_greater(repeat(values, values[k]), block, repeat(values, 1.0), 0.0)
        found = maximum(found, where_greater(above, rank, -np.inf, block * -1.0))
    return -greatest(found)


@inner
def _sift(
    candidates: Candidates, sieve: Sieve, words: Any, arcs: _Arcs, count: int, out: Any
) -> Any:
    """Add the best arcs of a range of words to `out`: rows, their offsets, and their number."""
    (first, end), (rows, arcs_of, at) = words, out
    bests, floors = scratch(np.float32, 0, MOST_NODES), scratch(np.float32, 0, MOST_NODES)
    ends, top = scratch(np.int32, 0, MOST_NODES), scratch(np.float32, 0, MOST_NODES)
    for k in range(end - first):
        bests[k] = -np.inf
    for k in range(np.uint64(count)):
        keep_rolled()
        own = np.uint64(arcs.words[k] - first)
        bests[own] = bests[own] if bests[own] > arcs.scores[k] else arcs.scores[k]
    within = ends[0] = 0
    for k in range(np.uint64(count)):
        keep_rolled()
        word, head, score, place = arcs.words[k], arcs.heads[k], arcs.scores[k], np.uint64(within)
        arcs.words[place], arcs.heads[place], arcs.scores[place] = word, head, score
        floor = bests[np.uint64(word - first)] - np.float32(sieve.margin)
        within += (score >= floor) | _must_stay(candidates, sieve, word, head)
        ends[np.uint64(word - first + 1)] = within
    for k in range(end - first):
        floors[k], size = bests[k] - np.float32(sieve.margin), ends[k + 1] - ends[k]
        if size > sieve.most:
            for arc in range(size):
                top[arc] = arcs.scores[ends[k] + arc]
            least = np.nextafter(_at_rank(top, size, sieve.most), np.float32(np.inf))
            floors[k] = max(floors[k], min(least, bests[k]))
    left = previous = 0
    for k in range(np.uint64(within)):
        keep_rolled()
        word, head = signed(arcs.words[k]), arcs.heads[k]
        left += (sieve.most - left) * (word != previous)  # which only ties for the best can use up
        good = (arcs.scores[k] >= floors[np.uint64(word - first)]) & (left > 0)
        put_part(rows, at, word, head, NOTHING, -1)
        at += good | _must_stay(candidates, sieve, word, head)
        left, previous = left - good, word
        arcs_of[np.uint64(word + 1)] = at
    return at


@kernel
def prune_arcs(
    nodes: Nodes, candidates: Candidates, sieve: Sieve, keys: Array, rows: Matrix, arcs_of: Ints
) -> int:
    """The candidates that the sieve keeps. `rows` has a spare row. Returns the number of arcs.

    Unless the sieve is chained, a word's only arc is marked SOLE.
    Each step runs over the arcs of many words, whose numbers of heads then cost no branches.
    """
    words, heads = scratch(np.int32, 0, _ROOM), scratch(np.int32, 0, _ROOM)
    arcs, at = _Arcs(words, heads, scratch(np.float32, 0, _ROOM)), 0
    for sentence in range(len(nodes.roots) - 1):
        root, end = signed(nodes.roots[sentence]), nodes.roots[sentence + 1] - 1
        fill_keys(sieve.hasher, nodes, sentence, keys)
        arcs_of[root - 1] = arcs_of[root] = arcs_of[root + 1] = at
        word = root + 1
        while word < end:
            first, count = word, 0
            while word < end and count < _BATCH:
                count = _list_plausible(nodes, candidates, sieve.contexts, word, arcs, count)
                word += 1
            count = _score(nodes, candidates, sieve, keys, root, arcs, count)
            at = _sift(candidates, sieve, (first, word), arcs, count, (rows, arcs_of, at))
    arcs_of[len(nodes.positions)] = at
    for node in range(np.uint64(0 if sieve.chained else len(nodes.positions))):
        own = np.uint32(arcs_of[node])
        rows[own, OTHER_ARC] = SOLE if arcs_of[node + np.uint64(1)] == own + 1 else -1
    return at
