"""Greedy and beam search for dependency trees."""

import numpy as np

from fastparse.core.dispatch import direct
from fastparse.core.strings import INT
from fastparse.kernels.core.arrays import LANES, Array, Ints
from fastparse.kernels.dependency.beam import BeamOutput, parse_beam
from fastparse.kernels.dependency.greedy import parse_greedy
from fastparse.kernels.dependency.projective import lower_arcs
from fastparse.kernels.dependency.transition import OVERHEAD, System
from fastparse.kernels.learning.network import Network
from fastparse.kernels.learning.search import GROUP_WORDS, LONGEST_SEARCH
from fastparse.kernels.learning.shortcut import Shortcut
from fastparse.kernels.learning.states import RESERVED, Arena, Words, new_arena

_LONGEST_LAG = 60.0  # nats
_TEMPERATURE = 5.0  # keeps estimates within what a float can tell apart
_parse_greedy = direct(parse_greedy)
_FIRST_SENTENCE = np.zeros(1, np.int32)


def lane_arena(lengths: list[int]) -> tuple[Arena, Ints]:
    """Room for greedy search, and the first row of each lane, given its longest sentence."""
    bases = [RESERVED]
    for length in lengths:
        bases.append(bases[-1] + 3 * length + OVERHEAD)
    return new_arena(bases.pop()), np.array(bases, INT)


def beam_arena(longest: int, beam: int) -> Arena:
    words = max(longest, GROUP_WORDS)
    searched = max(min(words, LONGEST_SEARCH) * beam, words)
    return new_arena(RESERVED + LANES * OVERHEAD + words + 2 * searched)


def _estimates(heads: Ints, head_lags: Array, unit: float) -> Array:
    """From how far the best other head trailed, less how far the chosen one did."""
    leads, first, second = head_lags[:, 0, 0] == heads, head_lags[:, 0, 1], head_lags[:, 1, 1]
    lead = np.where(leads, second, first - second * (heads != 0))
    estimates: Array = 1 / (1 + np.exp(-lead * (unit / _TEMPERATURE)))
    return estimates


def _longest_first(sentences: Ints, words: int, most: int) -> tuple[Ints, list[int]]:
    """The sentences that are not empty, with the `most` longest first; and the lengths of those.

    The others keep their order, in which their words are quickest to read.
    """
    if words and len(sentences) == 2:  # sorting one would take longer than parsing it
        return _FIRST_SENTENCE, [words]
    lengths = sentences[1:] - sentences[:-1]
    longest = np.argsort(lengths)[::-1][: min(np.count_nonzero(lengths), most)]
    sizes, lengths[longest] = lengths[longest].tolist(), 0
    return np.concatenate([longest, np.flatnonzero(lengths)], dtype=np.int32), sizes


def search(
    network: Network, shortcut: Shortcut, system: System, beam: int, words: Words, estimate: bool
) -> tuple[Ints, Ints, Array | None]:
    """Each word's head and class and, if asked of a beam, a raw estimate that the head is right."""
    count, estimates = len(words.tags), None
    heads, classes = np.empty(count, INT), np.empty(count, INT)
    order, lengths = _longest_first(words.sentences, count, LANES if beam == 1 else count)
    longest = lengths[0] if lengths else 0
    if beam > 1:
        lags = np.full((count * estimate, 2, 2), [-1, int(_LONGEST_LAG / network.unit)])
        out = BeamOutput(heads, classes, lags)
        parse_beam(network, system, words, order, beam, beam_arena(longest, beam), out)
        estimates = _estimates(heads, lags, network.unit) if estimate else None
    else:
        _parse_greedy(network, shortcut, system, words, order, *lane_arena(lengths), heads, classes)
    links = np.empty((2, longest + 1), INT)
    lower_arcs(words.sentences, classes, system.relations, system.lifts, links, heads)
    return heads, classes, estimates
