"""Fine-tune the dependency teacher's encoder for brackets. Run it again to resume."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from corpus import Corpus, Ints
from fitting import UNKNOWN, Examples, add_options, fit
from model import DEVICE
from span_model import Sentences, SpanTeacher
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from fastparse import Tree, read_trees
from fastparse.inference.torch import cky_log_partition

MAX_WORDS = 110
TAG_WEIGHT = 0.5
QUESTION_COPIES = 2  # besides the tree itself: the treebanks have few


def chains(tree: Tree) -> dict[tuple[int, int], str]:
    """The labels over each (first word, last word), outermost first, with spaces between."""
    found: dict[tuple[int, int], list[str]] = {}
    for start, end, node in tree.spans()[1:]:
        if node.children:
            found.setdefault((start, end - 1), []).append(node.label)
    return {span: " ".join(labels) for span, labels in found.items()}


def read(path: Path) -> list[Tree]:
    return [tree for tree in read_trees(path) if 0 < len(tree.leaves()) <= MAX_WORDS]


def weighted(trees: list[Tree], copies: int) -> list[Tree]:
    """A heading that recurs counts once."""
    trees = list(dict.fromkeys(trees))
    questions = [t for t in trees if any(n.label in ("SQ", "SBARQ") for n in t.subtrees())]
    return trees * copies + questions * QUESTION_COPIES


def find_classes(trees: list[Tree]) -> dict[str, list[str]]:
    phrases = Counter(label for tree in trees for label in chains(tree).values())
    return {
        "xpos": sorted({leaf.label for tree in trees for leaf in tree.leaves()}),
        "phrase": sorted(label for label, count in phrases.items() if count > 2),
    }


class Treebank(Examples):
    def __init__(
        self, trees: list[Tree], tokenizer: PreTrainedTokenizerBase, classes: dict[str, list[str]]
    ) -> None:
        super().__init__(Corpus.of_words([tree.words() for tree in trees]), tokenizer)
        tags, labels = ({v: i for i, v in enumerate(classes[c])} for c in ("xpos", "phrase"))
        self.tags = np.array([tags.get(leaf.label, UNKNOWN) for t in trees for leaf in t.leaves()])
        starts = np.flatnonzero(self.corpus.starts_sentence).tolist()
        self.phrases = {
            start: [(*span, labels.get(label, UNKNOWN)) for span, label in chains(tree).items()]
            for start, tree in zip(starts, trees, strict=True)
        }

    def encode(
        self, model: SpanTeacher, windows: Ints, number: int
    ) -> tuple[Sentences, Tensor, Ints]:
        """The sentences, their gold tags, and their gold phrases as `decode` gives them."""
        words, batch = self.batch(windows, model.training)
        sentences = Sentences(model, model.encode(batch, number), windows[:, 1] - windows[:, 0])
        rows = [(n, *row) for n, start in enumerate(windows[:, 0]) for row in self.phrases[start]]
        tags = torch.as_tensor(self.tags[words], device=DEVICE)
        return sentences, tags, np.array(rows, np.int64).reshape(-1, 4)

    @torch.autocast(DEVICE.type, torch.bfloat16)
    def loss(self, model: SpanTeacher, windows: Ints, number: int) -> Tensor:
        sentences, tags, phrases = self.encode(model, windows, number)
        scores, places = sentences.score_spans(), phrases[:, :3].T
        labels = torch.as_tensor(phrases[:, 3], device=DEVICE)
        # Every binarisation of the gold tree has one score, so their number only adds a constant.
        return (
            (cky_log_partition(scores, sentences.lengths).sum() - scores[*places, 1].sum())
            + cross_entropy(sentences.score_labels(*places), labels, reduction="sum")
            + TAG_WEIGHT * cross_entropy(model.score_tags(sentences.words), tags, reduction="sum")
        )


@torch.no_grad()
@torch.autocast(DEVICE.type, torch.bfloat16)
def evaluate(model: SpanTeacher, dev: list[Treebank]) -> dict[str, float]:
    """F1 of whole chains, with punctuation: lower than `fastparse eval` gives."""
    model.eval()
    figures = {}
    for number, treebank in enumerate(dev):
        matched = claimed = 0
        for windows in treebank.batches(1024):
            sentences, _, phrases = treebank.encode(model, windows, number)
            gold, found = ({*map(tuple, rows.tolist())} for rows in (phrases, sentences.decode()))
            matched, claimed = matched + len(gold & found), claimed + len(gold) + len(found)
        figures[f"dev {number}"] = 200 * matched / claimed
    return figures | {"mean": float(np.mean([*figures.values()]))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=Path, help="teacher.pt, from train.py")
    parser.add_argument("train", type=Path, nargs="+", help="each has conventions of its own")
    parser.add_argument("--dev", type=Path, nargs="+", required=True, help="in the same order")
    parser.add_argument("--copies", type=int, nargs="+", help="of each treebank in an epoch")
    add_options(parser, epochs=1.7)
    args = parser.parse_args()
    copies = args.copies or [1] * len(args.train)
    if len(copies) != len(args.train) or len(args.dev) > len(args.train):
        parser.error("--copies needs a number for each treebank, and --dev at most a file for each")

    torch.manual_seed(0)
    start = torch.load(args.start, DEVICE)
    trees = list(map(weighted, map(read, args.train), copies))
    classes = find_classes([tree for treebank in trees for tree in treebank])
    settings = start["settings"] | {"classes": classes, "treebanks": len(trees)}
    model = SpanTeacher(**settings).to(DEVICE)
    del start["weights"]["treebank"]  # those were other treebanks
    model.load_state_dict(start["weights"], strict=False)
    tokenizer = AutoTokenizer.from_pretrained(settings["encoder"])
    treebanks = [Treebank(treebank, tokenizer, classes) for treebank in trees]
    dev = [Treebank(read(path), tokenizer, classes) for path in args.dev]
    fit(model, settings, treebanks, lambda: evaluate(model, dev), "mean", args)


if __name__ == "__main__":
    main()
