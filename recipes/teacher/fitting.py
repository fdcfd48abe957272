"""The training loop of both teachers. It resumes from the last finished epoch."""

import argparse
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from corpus import Corpus, Ints, by_length
from inputs import Batch, Inputs
from model import DEVICE, WordEncoder
from torch import Tensor
from transformers import PreTrainedTokenizerBase

UNKNOWN = -100  # cross_entropy ignores this class
HEAD_RATE = 1.5e-3
WARMUP = 0.06
MASKED = 0.04  # share of training pieces that are hidden


class Examples(ABC):
    def __init__(self, corpus: Corpus, tokenizer: PreTrainedTokenizerBase) -> None:
        self.corpus, self.inputs = corpus, Inputs(corpus, tokenizer)
        self.mask_piece = tokenizer.mask_token_id

    def batches(self, pieces: int, rng: np.random.Generator | None = None) -> list[Ints]:
        windows = self.corpus.windows(rng)
        if rng:
            rng.shuffle(windows)
        return [windows[group] for group in by_length(self.inputs.lengths(windows), pieces)]

    def batch(self, windows: Ints, training: bool) -> tuple[Ints, Batch]:
        words, batch = self.inputs.batch(windows, DEVICE)
        if training:
            batch.pieces[torch.rand(batch.pieces.shape) < MASKED] = self.mask_piece
        return words, batch

    @abstractmethod
    def loss(self, model: Any, windows: Ints, number: int) -> Tensor:
        """Summed over the windows, under the conventions of the treebank with this number."""


def add_options(parser: argparse.ArgumentParser, epochs: float) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    parser.add_argument("--epochs", type=float, default=epochs, help="the last may be a part")
    parser.add_argument("--rate", type=float, default=2e-4, help="the encoder's learning rate")
    parser.add_argument("--batch", type=int, default=640, help="pieces in a batch")


def train_epoch(
    model: WordEncoder,
    optimizer: torch.optim.Optimizer,
    treebanks: Sequence[Examples],
    epoch: int,
    args: argparse.Namespace,
) -> None:
    model.train()
    torch.manual_seed(epoch)
    rng = np.random.default_rng(epoch)
    batches = [(n, b) for n, bank in enumerate(treebanks) for b in bank.batches(args.batch, rng)]
    for step, chosen in enumerate(rng.permutation(len(batches))):
        progress = (epoch + (step + 0.5) / len(batches)) / args.epochs
        if progress >= 1:
            break
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / WARMUP, (1 - progress) / (1 - WARMUP))
        number, windows = batches[chosen]
        loss = treebanks[number].loss(model, windows, number) / args.batch
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if step % 100 == 0:
            report = f"loss {loss.item():.2f} ({time.process_time():.0f} CPU s)"
            print(f"step {step}/{len(batches)} {report}", flush=True)


def save(state: dict[str, object], path: Path) -> None:
    torch.save(state, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def fit(
    model: WordEncoder,
    settings: dict[str, Any],
    treebanks: Sequence[Examples],
    evaluate: Callable[[], dict[str, float]],
    criterion: str,
    args: argparse.Namespace,
) -> None:
    """Leaves in `teacher.pt` the epoch in which `evaluate()[criterion]` is highest."""
    added = [p for name, p in model.named_parameters() if not name.startswith("encoder.")]
    groups = [
        {"params": model.encoder.parameters(), "peak": args.rate},
        {"params": added, "peak": HEAD_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    args.output.mkdir(parents=True, exist_ok=True)
    checkpoint, done, best = args.output / "checkpoint.pt", 0, -1.0
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE)
        if state["settings"] != settings:
            raise SystemExit(f"{checkpoint} was made with another encoder or other treebanks")
        model.load_state_dict(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
        done, best = state["epochs"], state["best"]
    for epoch in range(done, math.ceil(args.epochs)):
        train_epoch(model, optimizer, treebanks, epoch, args)
        figures = evaluate()
        state = {"settings": settings, "weights": model.state_dict()}
        if figures[criterion] > best:
            best = figures[criterion]
            save(state, args.output / "teacher.pt")
        progress = {"optimizer": optimizer.state_dict(), "epochs": epoch + 1, "best": best}
        save(state | progress, checkpoint)
        report = " ".join(f"{name} {value:.2f}" for name, value in figures.items())
        print(f"epoch {epoch + 1}: {report} ({time.process_time():.0f} CPU s)", flush=True)
