"""Programs for the factored chart, and the memory that searches work in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastparse.inference.inputs import buffers, check_memory
from fastparse.kernels.constituency.derivations import KBestOutput, ParseBuffer, new_parse_buffer
from fastparse.kernels.constituency.factored import (
    LEFT,
    NEXT_WORD,
    RIGHT,
    ChartCells,
    Program,
    Terms,
    row_length,
)
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.inference.forest import new_ranking, new_walk
from fastparse.kernels.inference.lanes import LANES

Step = tuple[int, int, float]  # target, source, weight

_NODES_A_WORD, _MORE_NODES = 8, 16  # room in a derivation


class Product(NamedTuple):
    target: int
    left: int
    right: int
    weight: float


def terms_of(rows: Array) -> Terms:
    return Terms(np.ascontiguousarray(rows[:, :-1], np.int32), rows[:, -1].astype(np.float32))


def _runs(products: Array) -> Terms:
    """Products whose right operands are words, each with the end of its word's run."""
    products = products[np.argsort(products[:, RIGHT], kind="stable")]
    ends = np.searchsorted(products[:, RIGHT], products[:, RIGHT], "right")
    return terms_of(np.insert(products, NEXT_WORD, ends, 1))


def _interleaved(steps: Sequence[Step]) -> list[Step]:
    """Independent steps in an order where neighbours seldom wait for each other's tables."""
    return sorted(steps, key=lambda s: (s[1] // 32, (s[0] * 7 + s[1] * 13) % 61, s[1]))


def factored(
    rules: Sequence[Product], tables: int, tags: int
) -> tuple[int, list[Product], list[Step]]:
    """Rules of one parent that share a child become one product.

    Returns the new number of tables, the products, and the steps that combine the other children.
    """
    sizes: dict[tuple[int, int, int], int] = defaultdict(int)
    for rule in rules:
        sizes[rule.target, rule.left, -1] += rule.right >= tags
        sizes[rule.target, -1, rule.right] += rule.left >= tags
    groups: dict[tuple[int, int, int], list[Product]] = defaultdict(list)
    for rule in rules:
        shared = (rule.target, rule.left, -1), (rule.target, -1, rule.right)
        key = max(shared, key=sizes.__getitem__)
        groups[rule[:3] if min(rule.left, rule.right) < tags else key].append(rule)
    products, steps = list[Product](), list[Step]()
    for (parent, left, right), group in groups.items():
        if len(group) == 1:
            products += group
            continue
        steps += [(tables, rule.left if left < 0 else rule.right, rule.weight) for rule in group]
        operands = (tables, right) if left < 0 else (left, tables)
        products.append(Product(parent, *operands, 0.0))
        tables += 1
    # In this order neighbours share an operand, and seldom wait for each other's target.
    products.sort(key=lambda rule: sorted((rule.left, rule.right)))
    return tables, products, _interleaved(steps)


def program_of(
    tables: int, tags: int, products: Sequence[Product], steps: Sequence[Step]
) -> Program:
    """The first `tags` tables have items of one word only. Steps keep their order."""
    pairs, linear = np.array(products).reshape(-1, 4), np.array(steps).reshape(-1, 3)
    first, last = pairs[:, LEFT] < tags, pairs[:, RIGHT] < tags
    return Program(
        tables,
        terms_of(pairs[~first & ~last]),
        _runs(pairs[first][:, [0, 2, 1, 3]]),
        _runs(pairs[last & ~first]),
        terms_of(linear),
        terms_of(linear[linear[:, LEFT] >= tags]),
    )


def new_cells(program: Program, longest: int) -> ChartCells:
    size = program.tables * (sum(map(row_length, range(longest + 1))) + LANES) + LANES
    check_memory(4 * size)
    return ChartCells(buffers([size], np.float32)[0], np.empty(longest + 1, np.int64))


def _nodes(words: Array) -> Array:
    return _NODES_A_WORD * words.astype(np.int64) + _MORE_NODES


def new_parses(lengths: Array, k: int) -> ParseBuffer:
    """Room for `k` derivations of each sentence."""
    sizes = _nodes(lengths)
    return new_parse_buffer(k * len(lengths), k * int(sizes.sum() + 2 * sizes.max()))


def new_output(lengths: Array, k: int, fan: int) -> KBestOutput:
    """Room to rank `k` derivations of each sentence, where a node has at most `fan` edges."""
    walk = new_walk(2 * int(_nodes(lengths.max())), fan)
    return KBestOutput(new_parses(lengths, k), walk, new_ranking(walk, k))
