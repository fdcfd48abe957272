"""Counting the features of each tree in a list. Only how it differs from the first is kept."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.reranking.nodes import (
    CHILDREN,
    CONJUNCT,
    SIDE,
    CandidateTrees,
    NodeTable,
    describe,
)
from fastparse.kernels.core.arrays import Array, Floats, Ints, Keys, Matrix
from fastparse.kernels.core.hashing import mix
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.learning.linear import Features

SCOPE_NAMES = ("phrase", "word", "child", "modifier", "conjunct")
SCOPES = len(SCOPE_NAMES)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SLOT, _TREE, _PLACE = range(3)  # of a feature: its slot, the last tree with it, and its output


class NodeTemplates(NamedTuple):
    """A place is the node at hand, or is a link away from an earlier place."""

    places: Matrix  # from place 1 on: the earlier place, and the link
    scopes: Ints  # the offsets of each one's templates
    offsets: Ints  # of each template's terms
    terms: Array  # uint32: place and attribute
    seeds: Keys


class CustomFeatures(NamedTuple):
    """Features that a user's function has computed."""

    offsets: Ints  # of each tree's
    keys: Keys
    values: Floats


class FeatureCounts(NamedTuple):
    """The features of one list, numbered as they appear."""

    slots: Ints  # a hash table of numbers, with -1 for none
    keys: Keys
    notes: Matrix
    counts: Floats  # in the tree at hand
    firsts: Floats  # in the list's first tree
    present: Ints  # those of the tree at hand
    used: Array  # how many features, and how many are present
    reached: Array  # uint32: the node at each place


@inner
def _count(tally: FeatureCounts, key: np.uint64, amount: float, tree: int) -> None:
    mask = np.uint64(len(tally.slots) - 1)
    slot = key & mask
    while tally.slots[slot] >= 0 and tally.keys[np.uint32(tally.slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    if tally.slots[slot] < 0:
        new = tally.slots[slot] = tally.used[0]
        tally.used[0], tally.keys[new], tally.firsts[new] = new + 1, key, 0
        tally.notes[new, _SLOT], tally.notes[new, _TREE], tally.notes[new, _PLACE] = slot, -1, -1
    feature = np.uint32(tally.slots[slot])
    if tally.notes[feature, _TREE] != tree:
        tally.notes[feature, _TREE], tally.counts[feature] = tree, 0
        tally.present[np.uint64(tally.used[1])] = feature
        tally.used[1] += 1
    tally.counts[feature] += amount


@inner
def reach(templates: NodeTemplates, nodes: NodeTable, node: int, reached: Array) -> Any:
    """Find the node at each place. Returns whether this node is in each scope."""
    links, values, _ = nodes
    reached[0] = node
    for place in range(np.uint32(len(templates.places))):
        source, link = templates.places[place, 0], templates.places[place, 1]
        reached[np.uint64(place + 1)] = links[reached[np.uint32(source)], np.uint32(link)]
    phrase, joined = values[node, CHILDREN] > 0, links[node, CONJUNCT] > 0
    return phrase, not phrase, node > 1, values[node, SIDE] != 0, joined


@inner
def feature_key(templates: NodeTemplates, template: int, values: Array, reached: Array) -> Any:
    key, terms = templates.seeds[template], templates.offsets[template:]
    for term in range(np.uint32(terms[0]), np.uint32(terms[1])):
        value = values[reached[templates.terms[term, 0]], templates.terms[term, 1]]
        key = (key + np.uint64(value)) * _ODD
    return mix(key, 0)


@outlined
def _count_tree(
    templates: NodeTemplates, nodes: NodeTable, size: int, tally: FeatureCounts, tree: int
) -> None:
    for node in range(1, size + 1):
        applies = reach(templates, nodes, node, tally.reached)
        for scope in range(SCOPES):
            first, last = templates.scopes[scope], templates.scopes[scope + 1]
            for template in range(np.uint32(first), np.uint32(last if applies[scope] else first)):
                key = feature_key(templates, template, nodes.values, tally.reached)
                _count(tally, key, 1.0, tree)


@inner
def _emit(
    tally: FeatureCounts, feature: int, change: float, out: Features, keys: Keys, used: Array
) -> None:
    if change:
        if tally.notes[feature, _PLACE] < 0:
            tally.notes[feature, _PLACE], keys[used[0]] = used[0], tally.keys[feature]
            used[0] += 1
        out.ids[used[1]], out.values[used[1]] = tally.notes[feature, _PLACE], change
        used[1] += 1


@kernel
def find_differences(
    candidates: CandidateTrees,
    templates: NodeTemplates,
    custom: CustomFeatures,
    binary: bool,
    nodes: NodeTable,
    tally: FeatureCounts,
    out: Features,
    keys: Keys,
    used: Array,
) -> None:
    """A row of `out` for each tree. Its ids index `keys`, in which each list has its own run.

    `used` counts the keys and the entries. With `binary`, a feature is only present or absent.
    """
    for number in range(len(candidates.origins)):
        first, known = candidates.lists[number], 0
        for tree in range(first, candidates.lists[number + 1]):
            tally.used[1] = 0
            _count_tree(templates, nodes, describe(candidates, number, tree, nodes), tally, tree)
            for k in range(custom.offsets[tree], custom.offsets[tree + 1]):
                _count(tally, custom.keys[k], np.float64(custom.values[k]), tree)
            for feature in tally.present[: tally.used[1]]:
                count = np.float32(tally.counts[feature] != 0) if binary else tally.counts[feature]
                if tree == first:
                    tally.firsts[feature], known = count, known + 1
                _emit(tally, feature, count - tally.firsts[feature], out, keys, used)
            for absent in range(known):
                if tally.notes[absent, _TREE] != tree:
                    _emit(tally, absent, -tally.firsts[absent], out, keys, used)
            out.starts[tree + 1] = used[1]
        for seen in range(tally.used[0]):
            tally.slots[tally.notes[seen, _SLOT]] = -1
        tally.used[0] = 0
