"""Each word's candidate heads, and the contexts by which hopeless ones are passed over."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.keys import (
    LIKENESS,
)
from fastparse.kernels.arcs.nodes import (
    BUCKETS,
    COARSE_TAGS,
    MOST_NODES,
    NOTHING,
    Nodes,
    alike_between,
    element,
)
from fastparse.kernels.arcs.parts import DEPENDENT, HEAD, put_part
from fastparse.kernels.core.arrays import FIELDS, Array, Ints, Matrix, signed
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.words.tags import UPOS

FREE, NOT_ROOT = 0, -1  # a node's `fixed` head may be one of these, in place of a node
_NEAR, ALIKE = 12, 5  # a farther head is a candidate only if few words like it come between
PAIRS, CONTEXTS = COARSE_TAGS * COARSE_TAGS, 64
ADJACENT = np.uint64((1 << 2 * LIKENESS) - (1 << LIKENESS))  # the contexts at a distance of 1

_GAPS, _BYTES = np.arange(-MOST_NODES, MOST_NODES), np.arange(256, dtype=np.uint8)
_BY_DISTANCE = LIKENESS * BUCKETS.take(_GAPS + len(BUCKETS) // 2, mode="clip")
# For a head on the right the difference is negative, and counts the head itself.
_BY_SEEN = np.minimum(_BYTES, ~_BYTES).clip(max=LIKENESS - 1)


class Candidates(NamedTuple):
    """Which heads a word may have. Its `kept` head is always among them."""

    kept: Ints
    fixed: Ints  # rules out the others
    alike: int


@inner
def heads_of(nodes: Nodes, candidates: Candidates, word: int) -> Any:
    """Those that its fixed head leaves a word."""
    root, fixed = word - nodes.positions[word], signed(candidates.fixed[word])
    if fixed > FREE:
        return range(fixed, fixed + 1)
    return range(root + (fixed == NOT_ROOT), nodes.roots[nodes.owners[word] + 1] - 1)


@inner
def is_candidate(nodes: Nodes, root: int, word: int, head: int, kept: int, alike: int) -> Any:
    """A word has a bounded number of them."""
    near = np.uint64(head - word + _NEAR) <= np.uint64(2 * _NEAR)
    near |= (head == root) | (head == kept)
    return (near | (alike_between(nodes, word, head, head) < alike)) & (head != word)


@kernel
def list_arcs(nodes: Nodes, candidates: Candidates, rows: Matrix, arcs_of: Ints) -> int:
    """All the candidates. `rows` has a spare row. Returns the number of arcs."""
    at = 0
    for word in range(len(nodes.positions)):
        arcs_of[word] = at
        if nodes.positions[word] > 0:
            root, kept = word - nodes.positions[word], candidates.kept[word]
            for head in heads_of(nodes, candidates, word):
                put_part(rows, at, word, head, NOTHING, -1)
                at += is_candidate(nodes, root, word, head, kept, candidates.alike)
    arcs_of[len(nodes.positions)] = at
    return at


@inner
def context_of(nodes: Nodes, word: int, head: int) -> tuple[Any, Any]:
    """An arc's pair of coarse tags, and its distance with the number of words like its head.

    It is the test of every pair of words, so it looks up what `distance_of` would work out.
    """
    own = element(nodes.records, word * FIELDS + UPOS)
    tag = element(nodes.records, head * FIELDS + UPOS)
    seen = element(nodes.seen, word * COARSE_TAGS + tag)
    seen -= element(nodes.seen, head * COARSE_TAGS + tag)
    context = _BY_DISTANCE[np.uint64(word - head + MOST_NODES)] + _BY_SEEN[np.uint8(seen)]
    return np.uint64(own * COARSE_TAGS + tag), np.uint64(context)


@kernel
def count_contexts(nodes: Nodes, arcs: Matrix, heads: Ints, counts: Array) -> None:
    """Add each arc to `counts[pair, context, whether it is right]`."""
    for arc in range(len(arcs)):
        word, head = arcs[arc, DEPENDENT], arcs[arc, HEAD]
        pair, context = context_of(nodes, word, head)
        counts[pair, context, np.uint64(heads[word] == head)] += 1
