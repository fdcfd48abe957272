"""The ways to extend the paths of a beam, each packed in one integer, and choosing the best."""

import numpy as np

from fastparse.kernels.core.arrays import Array
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.core.simd import load, splat, store

MAX_BEAM = 64
MAX_OPTIONS = 256  # legal actions in one state
_AT_ONCE = 8  # expansions in a vector
EXPANSIONS = MAX_BEAM * MAX_OPTIONS + _AT_ONCE
RANKED = 2 * MAX_BEAM + 2 * _AT_ONCE  # cells that `select` may fill
_INDEX_BITS = 24  # an expansion is its score, then the complement of its item and action
_INDEX = (1 << _INDEX_BITS) - 1


@inner
def split(expansion: int) -> tuple[int, int, int]:
    """The score, the item of the beam and the action."""
    index = ~expansion & _INDEX
    return expansion >> _INDEX_BITS, index >> 16, index & 0xFFFF


@inner
def joined(score: int, item: int, action: int) -> int:
    return score << _INDEX_BITS | _INDEX - (item << 16 | action)


@inner
def _keep_from(expansions: Array, floor: int) -> int:
    count = 0
    for expansion in expansions:
        keep_rolled()
        expansions[np.uint64(count)] = expansion
        count += expansion >= floor
    return count


@outlined
def _thin(expansions: Array, least: int, low: int, high: int) -> int:
    """Of many expansions, from `low` to `high`, keep the best `least` or a few more."""
    while True:
        floor, count = low + (high - low + 1) // 2, 0
        for expansion in expansions:
            count += expansion >= floor
        if least <= count <= least + _AT_ONCE:
            return _keep_from(expansions, floor)
        low, high = (floor, high) if count > least else (low, floor)


@inner
def select(room: Array, made: int, most: int, reach: int, chosen: Array) -> int:
    """Rank in `chosen` the best expansions within `reach` of the first; return their number.

    They are the first `made` of the EXPANSIONS cells of `room`, and are used up.
    """
    near, best, ranks = room[:made], room[0], scratch(np.int64, 0, RANKED)
    for expansion in near:
        keep_rolled()
        best = max(best, expansion)
    floor = best - (reach << _INDEX_BITS)
    count = _keep_from(near, floor)
    if count > 2 * most + _AT_ONCE:
        count = _thin(near[:count], most, floor, best)
    for first in range(0, count, _AT_ONCE):  # a rank is the number of better ones: no branches
        some, better = load(room, first, _AT_ONCE), splat(np.int64(0), _AT_ONCE)
        for k in range(count):
            keep_rolled()
            better -= (some - near[np.uint64(k)]) >> 63
        store(ranks, first, better)
    for k in range(count):
        keep_rolled()
        chosen[np.uint64(ranks[np.uint64(k)])] = near[np.uint64(k)]
    return min(count, most)
