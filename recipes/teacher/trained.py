"""A teacher that is loaded for labelling."""

from pathlib import Path

import numpy as np
import torch
from corpus import Corpus, Ints, by_length
from inputs import Inputs
from model import DEVICE, WordEncoder
from quantise import quantise
from transformers import AutoTokenizer

MAX_PIECES = 512
SAMPLE_WINDOWS = 100


class Trained:
    def __init__(self, kind: type[WordEncoder], path: Path, batch: int) -> None:
        state = torch.load(path, DEVICE)
        self.model = kind(**state["settings"])
        self.model.load_state_dict(state["weights"])
        self.model.to(DEVICE, torch.bfloat16).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(state["settings"]["encoder"])
        self.classes, self.batch = self.model.classes, batch

    @torch.inference_mode()
    def quantise(self, sample: Corpus) -> None:
        inputs = Inputs(sample, self.tokenizer)
        windows = np.random.default_rng(0).permutation(shorten(sample, inputs))[:SAMPLE_WINDOWS]
        groups = by_length(inputs.lengths(windows), self.batch)
        batches = [inputs.batch(windows[group], DEVICE)[1] for group in groups]
        quantise(self.model.encoder.encoder.layer, lambda: list(map(self.model.encode, batches)))


def shorten(corpus: Corpus, inputs: Inputs) -> Ints:
    """The corpus's windows, with those that the encoder cannot hold halved until it can."""
    windows = corpus.windows()
    while (long := inputs.lengths(windows) > MAX_PIECES).any():
        edges = np.union1d(windows, windows[long].sum(1) // 2)
        windows = np.stack([edges[:-1], edges[1:]], axis=1)
    return windows
