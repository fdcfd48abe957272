"""The transition parser's settings."""

from dataclasses import dataclass

from fastparse.core.errors import FastparseError
from fastparse.core.settings import Settings, setting
from fastparse.kernels.learning.expansions import MAX_BEAM
from fastparse.kernels.learning.network import MAX_WIDTH, STRIP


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
