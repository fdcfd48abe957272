"""The history-based dependency parser: arc-hybrid moves, greedy or with a beam."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from fastparse.core.batch import Batch
from fastparse.core.modelfile import require, within
from fastparse.core.strings import take
from fastparse.dependency.transition.search import search
from fastparse.dependency.transition.settings import TransitionSettings
from fastparse.dependency.transition.shortcut import verify_moves
from fastparse.kernels.core.arrays import Strings
from fastparse.kernels.dependency import transition as moves
from fastparse.kernels.dependency.transition import System
from fastparse.kernels.learning.expansions import MAX_BEAM
from fastparse.kernels.learning.network import Network
from fastparse.kernels.learning.search import LONGEST_SEARCH
from fastparse.kernels.learning.shortcut import Shortcut
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.tags import UPOS
from fastparse.learning.calibration import Calibrator, calibrate, verify_calibrator
from fastparse.learning.classifier import verify_network, verify_sets
from fastparse.learning.shortcut import NO_SHORTCUT
from fastparse.parser import Parser
from fastparse.parser.model import Request, TreeModel
from fastparse.words.tagged import TaggedCorpus


@dataclass(frozen=True)
class TransitionModel(TreeModel[TransitionSettings]):
    Settings = TransitionSettings
    added_parts: ClassVar[dict[str, Any]] = {"shortcut": NO_SHORTCUT}

    network: Network
    shortcut: Shortcut
    system: System
    labels: Strings  # of each class; class 0 stands for the root's
    beam: int
    calibrator: Calibrator

    @classmethod
    def train(
        cls, data: TaggedCorpus, settings: TransitionSettings, random: np.random.Generator
    ) -> Self:
        from fastparse.dependency.transition.training import train_transitions

        return cls(settings, *train_transitions(data, settings, random))

    def offers(self) -> set[str]:
        return {"confidence"} if len(self.calibrator.shares) else set()

    def decode(self, batch: Batch, words: Words, request: Request) -> None:
        batch.heads, classes, estimates = search(
            self.network, self.shortcut, self.system, self.beam, words, request.confidence
        )
        batch.labels = take(self.labels, classes)
        if estimates is not None:
            batch.confidence = calibrate(self.calibrator, estimates)
        if self.beam > 1 and (long := np.diff(batch.sentences) > LONGEST_SEARCH).any():
            batch.fallback = long

    def verify(self, tags: int) -> None:
        system, classes = self.system, len(self.labels.spans)
        verify_calibrator(self.calibrator)
        require(1 <= self.beam <= MAX_BEAM and classes > moves.MOVES, "the parser")
        require(len(system.relations) == len(system.lifts) == classes, "the labels")
        require(len(system.tag_fields) == tags, "the parser's tags")
        require(within(system.tag_fields[:, UPOS], min(system.label_sets.shape[1:])), "a tag")
        verify_sets(system.label_sets, system.members, classes)
        verify_network(self.network, len(moves.SLOTS), classes)
        verify_moves(self.shortcut, classes)


class TransitionParser(Parser[TransitionModel]):
    """A dependency parser that shifts words and adds arcs, in linear time. Arcs may cross."""

    kind = "transition"
    Model = TransitionModel

    def is_quick(self) -> bool:
        return self.model.beam == 1
