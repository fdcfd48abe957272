"""The events of a treebank, which training counts."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.counts import WIDTH
from fastparse.kernels.constituency.generative.events import (
    ATTACH,
    CASE,
    COMPLEMENT,
    DISTANCE,
    KIND,
    M_TAG,
    M_WORD,
    ROOT,
    SYMBOL,
    TAG,
    TOP_NODE,
    WORD,
    TaggedSentence,
    attach,
    close,
    copy,
    distance,
    fire,
    leaf,
    project,
    sentence_at,
    turn,
)
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.kernels.core.jit import inner, kernel
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.core.simd import splat, store


class Recorder(NamedTuple):
    events: Array
    used: Array
    cases: Array  # whether each is wanted

    def wants(self, case: int) -> Any:
        return self.cases[case]

    def fire(self, event: Array, case: int) -> None:
        if self.cases[case]:
            event[CASE] = case
            copy(self.events[self.used[0]], event)
            self.used[0] += 1


@inner
def _subcat(symbols: Matrix, items: Array, first: int, end: int) -> int:
    subcat = 0
    for child in range(first, end):
        subcat += symbols[items[child, SYMBOL], COMPLEMENT]
    return subcat


@kernel
def record_trees(
    words: TaggedSentence, sizes: Ints, nodes: Matrix, items: Array, starts: Ints, sink: Recorder
) -> None:
    """The events of trees whose nodes are in postorder: symbol, children, and head child."""
    symbols, origin, node = words.symbols, 0, 0
    for size in sizes:
        sentence = sentence_at(words, origin, size)
        depth = position = 0
        while not depth or items[depth - 1, KIND] != TOP_NODE:
            symbol, first = nodes[node, 0], depth - nodes[node, 1]
            head, node = first + nodes[node, 2], node + 1
            if first == depth:
                leaf(sentence, sink, items[depth], position, symbol)
                starts[depth], position = position, position + 1
            else:
                subcat = _subcat(symbols, items, head + 1, depth)
                project(symbols, sink, items[head], symbol, subcat)
                for step in range(head + 1, depth + head - first + 1):
                    child = step if step < depth else head + depth - step
                    if step == depth:
                        turn(sink, items[head], _subcat(symbols, items, first, head))
                    else:
                        gap = starts[child + (child < head)]
                        attach(sentence, sink, items[head], items[child], gap)
                close(sink, items[head])
                copy(items[first], items[head])
            depth = first + 1
        origin += size


@kernel
def record_pairs(words: TaggedSentence, sizes: Ints, reduced: Array, sink: Recorder) -> None:
    """The links that could have been: each word of the reduced sentences with each other one."""
    event, origin = scratch(np.uint16, 0, WIDTH), 0
    store(event, 0, splat(np.uint16(0), WIDTH))
    for size in sizes:
        sentence = sentence_at(words, origin, size)
        for head in range(size):
            if reduced[origin + head]:
                event[TAG], event[WORD] = sentence.tags[head], sentence.words[head]
                fire(sink, event, ROOT)
                for way in (-1, 1):
                    adjacent = True
                    for other in range(head + way, size if way > 0 else -1, way):
                        if reduced[origin + other]:
                            event[M_TAG] = sentence.tags[other]
                            event[M_WORD] = sentence.words[other]
                            event[DISTANCE] = distance(sentence.tallies, head, other, adjacent)
                            fire(sink, event, ATTACH)
                            adjacent = False
        origin += size
