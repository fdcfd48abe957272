"""The symbols of a lexicalised grammar, whose marks say how the chart treats them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastparse.constituency.transforms import MARK, TAG
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.generative import events
from fastparse.kernels.constituency.generative.counts import WIDTH
from fastparse.kernels.constituency.generative.events import SUBCAT_BITS, TaggedSentence
from fastparse.kernels.constituency.generative.recording import Recorder, record_pairs, record_trees
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.learning.arrays import in_runs
from fastparse.trees.heads import HeadRules
from fastparse.trees.penn import TOP, is_verb
from fastparse.trees.tree import Tree

BASE, COMPLEMENT, GAPPED, ABOVE = (MARK + name for name in ("base", "complement", "gapped", "^"))
MAX_SYMBOLS = 2000

_COMPLEMENT_CLASSES = {"NP": 1, "S": 2, "SBAR": 3, "VP": 4}
_EVENTS_A_NODE = 8
_PAIRS = 1 << 19  # events at a time


def symbol_table(labels: Sequence[str], rules: HeadRules) -> Matrix:
    table, names = np.zeros((len(labels), events.SYMBOL_COLUMNS), np.int32), Vocabulary([""])
    for row, label in zip(table, labels, strict=True):
        name, _, above = label.partition(ABOVE)
        bare, is_tag = name.partition(MARK)[0], TAG in name
        row[events.NAME], row[events.ABOVE] = names.number(name), names.number(above)
        row[events.CATEGORY] = names.number(name.replace(COMPLEMENT, ""))
        row[events.KIND] = events.TOP_NODE if label == TOP else events.BASE * (BASE in name)
        row[events.CLASS] = events.CONJUNCTION if bare in rules.conjunctions else events.OTHER
        if is_tag and bare in rules.punctuation:
            row[events.CLASS] = events.PUNCTUATION + row[events.NAME]
        if COMPLEMENT in name:
            row[events.COMPLEMENT] = 1 << SUBCAT_BITS * _COMPLEMENT_CLASSES.get(bare, 0)
        traits = events.IS_VERB * is_verb(bare) + events.IS_COMMA * (bare in (",", ":"))
        row[events.TRAITS] = traits * is_tag
    return table


class Derivations(NamedTuple):
    """Transformed trees, flat."""

    sizes: Ints  # in words
    nodes: Matrix  # in postorder: symbol, number of children, and head child
    words: Ints

    @property
    def tags(self) -> Ints:
        return self.nodes[:, 0].compress(self.nodes[:, 1] == 0)

    def _sentence(self, symbols: Matrix, first: int = 0) -> TaggedSentence:
        tallies = np.empty((self.sizes.max() + 1, 2), np.int32)
        return TaggedSentence(symbols, self.words[first:], self.tags[first:], tallies)

    def events(self, symbols: Matrix, cases: Array) -> Array:
        rows = np.empty((_EVENTS_A_NODE * len(self.nodes), WIDTH), np.uint16)
        sink, longest = Recorder(rows, np.zeros(1, np.int64), cases), self.sizes.max()
        items, starts = np.empty((longest, WIDTH), np.uint16), np.empty(longest, np.int32)
        record_trees(self._sentence(symbols), self.sizes, self.nodes, items, starts, sink)
        return rows[: sink.used[0]]

    def pairs(self, symbols: Matrix, reduced: Array) -> Iterator[Array]:
        """Events for all pairs of the `reduced` words of each sentence."""
        sizes, first = self.sizes.astype(np.int64), 0
        for group in in_runs(self.sizes, sizes**2, _PAIRS):
            rows = np.empty(((group.astype(np.int64) ** 2).sum(), WIDTH), np.uint16)
            sink = Recorder(rows, np.zeros(1, np.int64), np.ones(2 * events.CASES, np.bool_))
            record_pairs(self._sentence(symbols, first), group, reduced[first:], sink)
            first += int(group.sum())
            yield rows[: sink.used[0]]


def flatten(trees: Iterable[Tree]) -> tuple[list[str], Matrix]:
    """The labels of some transformed trees, and `Derivations.nodes` numbered by them."""
    labels, rows = Vocabulary[str](), list[int]()
    for tree in trees:
        order, stack = [], [tree]
        while stack:
            order.append(node := stack.pop())
            stack += node.children
        for node in reversed(order):
            label = node.label if node.children else node.label + TAG
            rows += labels.number(label), len(node.children), node.head
    return labels.values(), np.array(rows, np.int32).reshape(-1, 3)


def choose_symbols(labels: Sequence[str], counts: Array, least: int) -> list[str]:
    """The tags, the phrases and TOP. A label that is rare under some parent forgets that parent."""
    kept = Counter[str]()
    for label, count in zip(labels, counts.tolist(), strict=True):
        kept[label if count >= least else label.partition(ABOVE)[0]] += count
    return sorted(kept, key=lambda label: (label == TOP, TAG not in label, -kept[label]))


def number_symbols(symbols: Sequence[str], labels: Sequence[str]) -> Ints:
    """A label that the grammar lacks is tried without its parent or its gap, and is else -1."""
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    plain = [numbers.get(label.partition(ABOVE)[0].removesuffix(GAPPED), -1) for label in labels]
    found = [*map(numbers.get, labels, plain)]
    return np.array(found, np.int32)
