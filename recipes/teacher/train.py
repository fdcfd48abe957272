"""Fine-tune the teacher. Run it again to resume from the last finished epoch."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from corpus import (
    DEPREL,
    FEATS,
    FORM,
    HEAD,
    LEMMA,
    UPOS,
    XPOS,
    Corpus,
    Ints,
    padded,
    spans,
)
from fitting import UNKNOWN, Examples, add_options, fit
from lemmas import find_rule
from model import DEVICE, Teacher
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import AutoTokenizer, PreTrainedTokenizerBase

WEIGHTS = {"head": 1.0, "deprel": 1.0, "upos": 0.3, "xpos": 0.4, "feats": 0.3, "lemma": 0.4}


def gold_columns(corpus: Corpus) -> dict[str, list[str]]:
    fields = {"upos": UPOS, "xpos": XPOS, "feats": FEATS, "deprel": DEPREL}
    columns = {name: corpus.column(field) for name, field in fields.items()}
    return columns | {"lemma": list(map(find_rule, corpus.column(FORM), corpus.column(LEMMA)))}


def find_classes(corpora: list[Corpus]) -> dict[str, list[str]]:
    """The values of each column, and under "tags" the UPOS, XPOS and FEATS seen together."""
    counts: dict[str, Counter[str]] = {}
    for columns in map(gold_columns, corpora):
        triples = zip(columns["upos"], columns["xpos"], columns["feats"], strict=True)
        for name, values in (columns | {"tags": list(map("\t".join, triples))}).items():
            counts.setdefault(name, Counter()).update(values)
    # Most lemma rules that occur once correct a typing error.
    counts["lemma"] = Counter({rule: n for rule, n in counts["lemma"].items() if n > 1})
    return {name: sorted(values) for name, values in counts.items()}


class Treebank(Examples):
    def __init__(
        self, corpus: Corpus, tokenizer: PreTrainedTokenizerBase, classes: dict[str, list[str]]
    ) -> None:
        super().__init__(corpus, tokenizer)
        self.gold = {"head": np.array(corpus.column(HEAD), np.int64)}
        for name, values in gold_columns(corpus).items():
            index = {value: i for i, value in enumerate(classes[name])}
            self.gold[name] = np.array([index.get(value, UNKNOWN) for value in values])

    def score(
        self, model: Teacher, windows: Ints, number: int = 0
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Scores and gold classes by column. Arcs see gold sentences, and labels gold heads."""
        words, batch = self.batch(windows, model.training)
        starts = self.corpus.starts_sentence[words]
        sentences, real = (torch.as_tensor(a, device=DEVICE) for a in padded(spans(starts)))
        gold = {name: torch.as_tensor(a[words], device=DEVICE) for name, a in self.gold.items()}
        heads = (gold["head"] + sentences[:, :1].expand_as(real)[real]) * (gold["head"] > 0)
        with torch.autocast(DEVICE.type, torch.bfloat16):
            vectors = model.encode(batch, number)
            scores, boundary = model.score_words(vectors)
            scores["head"] = model.score_arcs(vectors, sentences, real)[real]
            scores["deprel"] = model.score_labels(vectors, heads)
        inner = ~np.isin(words, windows[:, 0])
        scores["boundary"] = boundary[inner]
        gold["boundary"] = torch.as_tensor(starts[inner], device=DEVICE)
        return scores, gold

    def loss(self, model: Teacher, windows: Ints, number: int) -> Tensor:
        scores, gold = self.score(model, windows, number)
        loss = 2 * binary_cross_entropy_with_logits(
            scores["boundary"], gold["boundary"].float(), reduction="sum"
        )
        for name, weight in WEIGHTS.items():
            loss = loss + weight * cross_entropy(scores[name], gold[name], reduction="sum")
        return loss


@torch.no_grad()
def evaluate(model: Teacher, dev: Treebank) -> dict[str, float]:
    """Accuracy with each word's best head, and F1 of the sentence starts inside windows."""
    model.eval()
    right: Counter[str] = Counter()
    found = claimed = 0
    for windows in dev.batches(1024):
        scores, gold = dev.score(model, windows)
        hits = {name: scores[name].argmax(1) == gold[name] for name in WEIGHTS}
        hits["LAS"] = hits["head"] & hits.pop("deprel")
        right.update({name: int(hit.sum()) for name, hit in hits.items()})
        found += int(((scores["boundary"] > 0) & gold["boundary"]).sum())
        claimed += int((scores["boundary"] > 0).sum() + gold["boundary"].sum())
    figures = {name: 100 * count / len(dev.corpus.rows) for name, count in right.items()}
    return figures | {"boundary": 200 * found / max(claimed, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, nargs="+", help="the first sets the conventions")
    parser.add_argument("--dev", type=Path, required=True)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L12-v2")
    add_options(parser, epochs=6)
    args = parser.parse_args()

    torch.manual_seed(0)
    corpora = [Corpus.read(path) for path in args.train]
    settings = {
        "encoder": args.encoder,
        "classes": find_classes(corpora),
        "treebanks": len(corpora),
    }
    model = Teacher(**settings).to(DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(args.encoder)
    dev, *treebanks = (
        Treebank(corpus, tokenizer, model.classes) for corpus in [Corpus.read(args.dev), *corpora]
    )
    fit(model, settings, treebanks, lambda: evaluate(model, dev), "LAS", args)


if __name__ == "__main__":
    main()
