"""The history-based dependency parser: arc-hybrid moves, greedy or with a beam."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastparse.batch import Batch
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import LANES, Array, Ints, Records, Strings
from fastparse.kernels.dependency import transition as moves
from fastparse.kernels.dependency.beam import Arcs, parse_beam
from fastparse.kernels.dependency.greedy import parse_greedy
from fastparse.kernels.dependency.projective import lower_arcs
from fastparse.kernels.dependency.transition import OVERHEAD, System
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP, Network
from fastparse.kernels.learning.search import GROUP_WORDS, LONGEST_SEARCH, MAX_BEAM
from fastparse.kernels.learning.states import RESERVED, Arena, Words, new_arena
from fastparse.learning.calibration import Calibrator, calibrate, verify_calibrator
from fastparse.learning.classifier import verify_network, verify_sets
from fastparse.modelfile import require, within
from fastparse.parser import Parser
from fastparse.settings import Settings, setting
from fastparse.strings import take

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

_NO_RIVAL = 60.0  # nats
_TEMPERATURE = 5.0  # keeps estimates within what a float can tell apart


@dataclass(frozen=True)
class TransitionSettings(Settings):
    beam: int = setting(1, "paths kept; above 1, training is global", range(1, MAX_BEAM + 1))
    width: int = setting(128, "units in the hidden layer", range(STRIP, MAX_WIDTH + 1, STRIP))
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))
    held_out: int = setting(
        0, "gold sentences kept to calibrate a beam's confidences", range(10**6)
    )

    def __post_init__(self) -> None:
        if self.held_out and self.beam == 1:
            raise FastparseError("held_out needs a beam: greedy parsing gives no confidences")


class TransitionModel(NamedTuple):
    network: Network
    system: System
    labels: Strings  # of each class; class 0 stands for the root's
    beam: int
    calibrator: Calibrator


def lane_arena(lengths: Array) -> tuple[Arena, Ints]:
    """Room for greedy search, and the first row of each lane, given its longest sentence."""
    bases = [RESERVED]
    for length in lengths[:LANES].tolist():
        bases.append(bases[-1] + 3 * length + OVERHEAD)
    return new_arena(bases.pop()), np.array(bases, np.int32)


def beam_arena(longest: int, beam: int) -> Arena:
    words = max(longest, GROUP_WORDS)
    searched = max(min(words, LONGEST_SEARCH) * beam, words)
    return new_arena(RESERVED + LANES * OVERHEAD + words + 2 * searched)


def search(model: TransitionModel, words: Words, estimate: bool) -> tuple[Ints, Ints, Array | None]:
    """Each word's head and class and, if asked of a beam, a raw estimate that the head is right."""
    network, system, _, beam, _ = model
    count, estimates = len(words.tags), None
    heads, classes = np.empty(count, np.int32), np.empty(count, np.int32)
    lengths = words.sentences[1:] - words.sentences[:-1]
    order = np.argsort(lengths)[::-1][: np.count_nonzero(lengths)].astype(np.int32)
    longest = int(lengths[order[0]]) if len(order) else 0
    if beam > 1:
        rivals = np.full((count * estimate, 2, 2), int(_NO_RIVAL / network.unit))
        rivals[:, :, 0] = -1
        arena, out = beam_arena(longest, beam), Arcs(heads, classes, rivals)
        parse_beam(network, system, words, order, beam, arena, out)
        if estimate:  # by how far the best other head trailed, less how far the chosen one did
            leads = rivals[:, 0, 0] == heads
            lead = np.where(leads | (heads == 0), 0, -rivals[:, 1, 1]) + np.where(
                leads, rivals[:, 1, 1], rivals[:, 0, 1]
            )
            estimates = 1 / (1 + np.exp(-lead * (network.unit / _TEMPERATURE)))
    else:
        arena, bases = lane_arena(lengths[order])
        parse_greedy(network, system, words, order, arena, bases, heads, classes)
    links = np.empty((2, longest + 1), np.int32)
    lower_arcs(words.sentences, classes, system.relations, system.lifts, links, heads)
    return heads, classes, estimates


class TransitionParser(Parser[TransitionModel]):
    """Shift-reduce dependency parsing in linear time, with crossing arcs."""

    kind = "transition"
    Settings = TransitionSettings
    Model = TransitionModel

    @staticmethod
    def _train(
        data: "TaggedCorpus", random: np.random.Generator, settings: TransitionSettings
    ) -> TransitionModel:
        from fastparse.dependency.transition_training import train_transitions

        return train_transitions(data, settings, random)

    def offers(self) -> set[str]:
        return {"confidence"} if len(self.model.calibrator.shares) else set()

    def _analyse(self, batch: Batch, records: Records, tags: Ints, rivals: Ints) -> None:
        words = Words(records, tags, rivals, batch.sentences)
        batch.heads, classes, estimates = search(self.model, words, self.request.confidence)
        batch.labels = take(self.model.labels, classes)
        if estimates is not None:
            batch.confidence = calibrate(self.model.calibrator, estimates)
        if self.model.beam > 1 and (long := np.diff(batch.sentences) > LONGEST_SEARCH).any():
            batch.fallback = long

    def _verify(self) -> None:
        network, system, labels, beam, calibrator = self.model
        verify_calibrator(calibrator)
        classes = len(labels.spans)
        require(1 <= beam <= MAX_BEAM and classes > moves.MOVES, "the parser")
        require(len(system.relations) == len(system.lifts) == classes, "the labels")
        require(len(system.tag_fields) == len(self.tagger.upos.spans), "the parser's tags")
        require(within(system.tag_fields[:, moves.UPOS], min(system.label_sets.shape[1:])), "a tag")
        verify_sets(system.label_sets, system.members, classes)
        verify_network(network, len(moves.SLOTS), classes)
