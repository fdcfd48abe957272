"""Dependency trees whose arcs may cross. Scores and lengths are as in projective.py."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastparse.inference.charts import Seed
from fastparse.inference.inputs import (
    allowed,
    buffers,
    check_count,
    check_memory,
    float_type,
    frozen,
    share_out,
)
from fastparse.inference.projective import arc_inputs, check_arcs
from fastparse.kernels.core.generic import Array, specialise
from fastparse.kernels.inference import abreast
from fastparse.kernels.inference.abreast import marginals_abreast
from fastparse.kernels.inference.arborescence import LINKS, best_trees
from fastparse.kernels.inference.lanes import LANES
from fastparse.kernels.inference.laplacian import UNSAFE, Real, Wide, all_marginals
from fastparse.kernels.inference.removals import TILE, Room

_FLOORS: dict[Any, float] = {np.float32: -80.0, np.float64: -700.0}  # the lowest log weights
_WIDER: dict[Any, list[tuple[Any, float]]] = {  # what to try next; no floor means `Wide` numbers
    np.float32: [(np.float64, _FLOORS[np.float64]), (np.float32, -np.inf), (np.float64, -np.inf)],
    np.float64: [(np.float64, -np.inf)],
}


def mst(
    scores: ArrayLike,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    *,
    threads: int = 1,
) -> tuple[Array, Array]:
    """Return each sentence's best tree as `heads[b, dependent]`, and its score.

    The algorithm is Chu-Liu-Edmonds, so arcs may cross. Heads are -1 for the root, for padding and
    where there is no tree.
    """
    arcs, sizes = arc_inputs(scores, lengths)
    dtype, size = float_type(arcs), arcs.shape[1]
    arcs, decode = frozen(arcs, dtype), specialise(best_trees, dtype)
    heads, totals = np.empty(arcs.shape[:2], np.int64), np.empty(len(arcs))

    def work(part: Array) -> None:
        rows, links = np.empty(2 * size * (size + LANES)), np.empty((LINKS, 2 * size), np.int64)
        invalid = decode(arcs, sizes, part, bool(single_root), rows, links, heads, totals)
        if invalid >= 0:
            check_arcs(arcs, sizes, invalid)

    share_out(work, np.arange(len(arcs)), threads)
    return heads, totals


def matrix_tree(
    scores: ArrayLike,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    *,
    threads: int = 1,
) -> tuple[Array, Array]:
    """Return the log partition over all dependency trees, and each arc's marginal."""
    arcs, sizes = arc_inputs(scores, lengths)
    dtype = float_type(arcs)
    log_z, marginals = _eliminate(frozen(arcs, dtype), sizes, single_root, _FLOORS[dtype], threads)
    if log_z.max(initial=0) < UNSAFE:
        return log_z, marginals
    for floats, floor in _WIDER[dtype]:
        for again in filter(len, np.split(np.flatnonzero(log_z == UNSAFE), [LANES])):
            wide = frozen(arcs[again], floats), sizes[again]
            log_z[again], marginals[again] = _eliminate(*wide, single_root, floor, threads)
            if 3 * np.count_nonzero(log_z[again] == UNSAFE) > len(again):  # not worth going on
                break
    for sentence in np.flatnonzero(np.isnan(log_z)):
        check_arcs(arcs, sizes, int(sentence))
    return log_z, marginals


def _room(longest: int, dtype: Any) -> Room:
    longest = min(longest, abreast.MOST_WORDS)
    row = abreast.stride_of(longest)
    return Room(*buffers([(longest + 1) * row] * 2 + [row, 2 * row, 2 * row, TILE], dtype))


def _eliminate(
    arcs: Array, sizes: Array, single_root: bool, floor: float, threads: int
) -> tuple[Array, Array]:
    marginals, log_z, size = np.zeros(arcs.shape, arcs.dtype), np.empty(len(arcs)), arcs.shape[1]

    def work(part: Array) -> None:
        if len(part) >= LANES and floor > -np.inf:
            part, log_z[part] = part[(-sizes[part]).argsort(kind="stable")], np.nan
            room, run = (
                _room(int(sizes[part[0]]), arcs.dtype),
                specialise(marginals_abreast, arcs.dtype.type),
            )
            run(room, floor, arcs, sizes[part], part, bool(single_root), marginals, log_z)
            part = part[np.isnan(log_z[part])]
        cells = (2 * size + 3) * (size // LANES + 1) * LANES
        first, second = buffers([cells, cells], arcs.dtype)
        shifts = np.empty(size, np.float64 if floor == -np.inf else arcs.dtype)
        ring = Wide(first, second) if floor == -np.inf else Real(first, floor)
        solve = specialise(all_marginals, type(ring), arcs.dtype.type)
        solve(ring, arcs, sizes, part, bool(single_root), shifts, marginals, log_z)

    share_out(work, np.arange(len(arcs)), threads)
    return log_z, marginals


def mst_min_risk(
    scores: ArrayLike,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    *,
    threads: int = 1,
) -> tuple[Array, Array]:
    """Return the allowed tree with the most correct heads expected, and that number."""
    log_z, marginals = matrix_tree(scores, lengths, single_root, threads=threads)
    return mst(allowed(marginals, scores, log_z), lengths, single_root, threads=threads)


def mst_sample(
    scores: ArrayLike,
    lengths: ArrayLike | None = None,
    single_root: bool = True,
    *,
    samples: int = 1,
    seed: Seed = None,
    threads: int = 1,
) -> Array:
    """Draw trees independently in proportion to `exp(score)`, as `heads[b, sample, dependent]`.

    Each word draws its head from its marginals, given the earlier heads: O(n⁴) a sample.
    """
    arcs, sizes = arc_inputs(scores, lengths)
    check_count(samples, "samples")
    check_memory(16 * samples * arcs.size)
    log_z, _ = matrix_tree(arcs, sizes, single_root, threads=threads)
    random, size = np.random.default_rng(seed), arcs.shape[1]
    arcs, sizes = arcs.astype(np.float64).repeat(samples, 0), sizes.repeat(samples)
    possible, heads = (log_z > -np.inf).repeat(samples), np.full(arcs.shape[:2], -1)
    for word in range(1, sizes.max(initial=0) + 1):
        live = np.flatnonzero(possible & (sizes >= word))
        marginals = matrix_tree(arcs[live], sizes[live], single_root, threads=threads)[1][:, word]
        marginals[marginals < 1e-12] = 0  # rounding must not draw an arc that closes a cycle
        sums = marginals.cumsum(1)
        heads[live, word] = (sums > random.random((len(live), 1)) * sums[:, -1:]).argmax(1)
        arcs[live, word] = np.where(np.arange(size) == heads[live, word, None], 0, -np.inf)
    return heads.reshape(len(log_z), samples, size)
