"""The settings of the history-based parsers."""

from dataclasses import dataclass

from fastparse.constituency.parser import ConstituencySettings
from fastparse.core.settings import setting
from fastparse.kernels.constituency.history.stack import LOOKAHEAD
from fastparse.kernels.learning.expansions import MAX_BEAM
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP
from fastparse.kernels.learning.search import LONGEST_SEARCH


def beam_setting(default: int) -> int:
    return setting(default, "paths kept at each step", range(1, MAX_BEAM + 1))


def pruning_setting(default: int) -> int:
    return setting(default, "nats by which a path may trail the best", range(1, 1001))


@dataclass(frozen=True)
class HistorySettings(ConstituencySettings):
    max_length: int = setting(
        LONGEST_SEARCH,
        "the most words that are searched in one sentence",
        range(1, LONGEST_SEARCH + 1),
    )
    beam: int = beam_setting(16)
    pruning: int = pruning_setting(5)


@dataclass(frozen=True)
class ShiftReduceSettings(HistorySettings):
    normalisation: str = setting(
        "global", "whether whole paths compete, or single steps", ("global", "local")
    )
    lookahead: int = setting(LOOKAHEAD, "words of the queue that features see", range(1, 5))
    width: int = setting(128, "units in the hidden layer", range(STRIP, MAX_WIDTH + 1, STRIP))
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))

    @property
    def local(self) -> bool:
        """The competitors of a lone path are those of its every step."""
        return self.normalisation == "local" or self.beam == 1


@dataclass(frozen=True)
class MaxentSettings(HistorySettings):
    beam: int = beam_setting(20)
    pruning: int = pruning_setting(3)
    epochs: int = setting(0, "passes over the data; 0 chooses by its size", range(1001))


@dataclass(frozen=True)
class SpatterSettings(HistorySettings):
    beam: int = beam_setting(16)
    pruning: int = pruning_setting(3)
    classes: int = setting(256, "Brown clusters to make, if none are given", range(2, 5001))
