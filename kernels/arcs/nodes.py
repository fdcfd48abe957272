"""Sentences as nodes with records: a blank, then for each sentence its root, words and a blank."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import FIELDS, Array, Ints, Matrix, Records
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.simd import lane, load, splat, store
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.lexicon import (
    CLUSTER,
    PREFIX2,
    SPELLED,
    SUFFIX1,
    SUFFIX2,
    SUFFIX4,
    UNKNOWN,
    WORD,
)
from fastparse.kernels.words.tags import RUNNER_UP, TAG, UPOS, VERB_FORM, XPOS

# These take the place of fields that no template of these parsers reads.
BEFORE, AFTER, BITS4, BITS6, MARKER, POS = PREFIX2, SUFFIX1, SUFFIX2, SUFFIX4, VERB_FORM, XPOS
MARKS, CLEARS = 1, 2  # a tag's MARKER field: whether its word marks those after it, or ends that
COARSE_TAGS = 32
NOTHING = 0  # the first blank node

MOST_NODES = 512  # more than any sentence has, and a vector
_FARTHEST = 11
_LEFTWARD = np.array([0, 1, 2, 3, 4, 5, 6, 6, 6, 6, 6, 7], np.uint8)
BUCKETS = np.concatenate([_LEFTWARD[:0:-1] + 7, _LEFTWARD])  # of a word's place less its head's
DISTANCES = 15


class Attributes(NamedTuple):
    tags: Records
    prefixes: Matrix  # for each cluster, its first 4 and 6 bits


class Nodes(NamedTuple):
    records: Records
    seen: Array  # [node, coarse tag]: how many words up to here have it, modulo 256
    roots: Ints  # of each sentence, and then the number of nodes
    owners: Ints  # the sentence of each node
    positions: Ints  # 0 for a root, -1 for a blank


@inner
def element(array: Array, index: int) -> Any:
    """By its flat index. Rows of a constant width then cost no multiplication."""
    return np.int64(lane(load(array, index, 1), 0))


@inner
def distance_of(root: int, dependent: int, head: int) -> Any:
    """1 to 7 for a head on the left, 8 to 14 for one on the right, 0 for the root."""
    place = min(max(dependent - head, -_FARTHEST), _FARTHEST) + _FARTHEST
    return BUCKETS[np.uint64(place)] * (head != root)


@inner
def alike_between(nodes: Nodes, dependent: int, head: int, like: int) -> Any:
    """How many words between the two have the coarse tag of `like`."""
    low, high = min(dependent, head), max(dependent, head) - 1
    tag = element(nodes.records, like * FIELDS + UPOS)
    return (
        element(nodes.seen, high * COARSE_TAGS + tag) - element(nodes.seen, low * COARSE_TAGS + tag)
    ) & 255


@inner
def _blank(nodes: Nodes, node: int, sentence: int, position: int) -> None:
    store(nodes.records, node * FIELDS, splat(np.uint16(0), FIELDS))
    store(nodes.seen, node * COARSE_TAGS, splat(np.uint8(0), COARSE_TAGS))
    nodes.owners[node], nodes.positions[node] = sentence, position


@kernel
def fill_nodes(
    attributes: Attributes, words: Words, firsts: Ints, lengths: Ints, nodes: Nodes, places: Matrix
) -> None:
    """Sentence `k` takes its words from `firsts[k]` on.

    The rows of `places` get each word's node, and its place in `words`.
    """
    records, seen, tags = nodes.records, nodes.seen, attributes.tags
    _blank(nodes, NOTHING, 0, -1)
    nodes.roots[0], count = 1, 0
    for sentence in range(len(firsts)):
        nodes.roots[sentence + 1] = nodes.roots[sentence] + lengths[sentence] + 2
        root, end, marker = nodes.roots[sentence], nodes.roots[sentence + 1] - 1, 0
        _blank(nodes, root, sentence, 0)
        _blank(nodes, end, sentence, -1)
        for field in (WORD, TAG, POS):
            records[root, field] = UNKNOWN
        for node in range(root + 1, end):
            word, record = firsts[sentence] + node - root - 1, records[node]
            store(record, 0, load(tags, words.tags[word] * FIELDS, FIELDS))
            store(record, 0, load(words.records, word * FIELDS, SPELLED))
            runner_up = words.runners_up[word]
            record[RUNNER_UP] = tags[max(runner_up, 0), UPOS] * (runner_up >= 0)
            record[CLUSTER] = min(words.records[word, CLUSTER], len(attributes.prefixes) - 1)
            record[BITS4] = attributes.prefixes[record[CLUSTER], 0]
            record[BITS6] = attributes.prefixes[record[CLUSTER], 1]
            record[BEFORE], record[AFTER] = records[node - 1, UPOS], 0
            records[node - 1, AFTER] = record[UPOS]
            role, record[MARKER] = record[MARKER], marker
            marker = record[WORD] if role == MARKS else 0 if role == CLEARS else marker
            store(seen, node * COARSE_TAGS, load(seen, (node - 1) * COARSE_TAGS, COARSE_TAGS))
            seen[node, record[UPOS]] += 1
            nodes.owners[node], nodes.positions[node] = sentence, node - root
            places[0, count], places[1, count], count = node, word, count + 1
