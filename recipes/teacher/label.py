"""Label a folder of tokenised CoNLL-U shards with the teacher. Finished shards are skipped."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from corpus import FORM, MISC, Corpus, Flags, Ints, by_length, padded, spans
from inputs import Inputs
from lemmas import apply_rules
from model import DEVICE, Teacher
from torch import Tensor
from trained import Trained, shorten
from xopen import xopen

from fastparse import inference

LEMMA_RULES = 3  # a word takes the first of its best rules that fits it


class Labeller(Trained):
    """Encodes each window once, then parses the sentences that it found there."""

    def __init__(self, path: Path, batch: int, projective: bool) -> None:
        super().__init__(Teacher, path, batch)
        self.decode = inference.eisner if projective else inference.mst
        parts = zip(*(tags.split("\t") for tags in self.classes["tags"]), strict=True)
        self.tag_parts = {
            column: torch.tensor(list(map(self.classes[column].index, values)), device=DEVICE)
            for column, values in zip(("upos", "xpos", "feats"), parts, strict=True)
        }

    @torch.inference_mode()
    def label(self, corpus: Corpus, keep_sentences: bool) -> tuple[Flags, list[str]]:
        """Which words start a sentence, and each word's columns from FORM to DEPREL."""
        vectors, starts, tags, rules = self.tag(corpus)
        starts = corpus.starts_sentence if keep_sentences else starts
        heads, labels = self.parse(vectors, spans(starts))
        forms = corpus.column(FORM)
        tags, rules, labels = (
            np.array(self.classes[name], object)[values].tolist()
            for name, values in (("tags", tags), ("lemma", rules), ("deprel", labels))
        )
        lemmas = map(apply_rules, forms, rules)
        columns = zip(forms, lemmas, tags, map(str, heads.tolist()), labels, strict=True)
        return starts, list(map("\t".join, columns))

    def tag(self, corpus: Corpus) -> tuple[Tensor, Flags, Ints, Ints]:
        """For each word: its vector, whether it starts a sentence, its tags and lemma rules."""
        inputs, count = Inputs(corpus, self.tokenizer), len(corpus.rows)
        windows = shorten(corpus, inputs)
        vectors = self.model.root.new_empty(count, len(self.model.root))
        starts, tags = np.empty(count, bool), np.empty(count, np.int64)
        rules = np.empty((count, LEMMA_RULES), np.int64)
        for group in by_length(inputs.lengths(windows), self.batch):
            words, batch = inputs.batch(windows[group], DEVICE)
            vectors[words] = encoded = self.model.encode(batch)
            scores, boundary = self.model.score_words(encoded)
            # Only the UPOS, XPOS and FEATS that the treebanks show together may go together.
            joint = sum(scores[column][:, part] for column, part in self.tag_parts.items())
            tags[words] = joint.argmax(1).cpu()
            rules[words] = scores["lemma"].topk(LEMMA_RULES).indices.cpu()
            starts[words] = (boundary > 0).cpu()
        starts[windows[:, 0]] = True
        return vectors, starts & corpus.starts_token, tags, rules

    def parse(self, vectors: Tensor, sentences: Ints) -> tuple[Ints, Ints]:
        """For each word: its head within the sentence, and its label."""
        heads, labels = np.empty((2, len(vectors)), np.int64)
        lengths = sentences[:, 1] - sentences[:, 0]
        root = self.classes["deprel"].index("root")
        for group in by_length(lengths, self.batch):
            words, real = padded(sentences[group])
            batch = vectors[words.ravel()]
            cells = torch.arange(words.size, device=DEVICE).view(words.shape)
            arcs = self.model.score_arcs(batch, cells, torch.as_tensor(real, device=DEVICE))
            arcs = np.pad(arcs.cpu().numpy(), ((0, 0), (1, 0), (0, 0)))
            best = self.decode(arcs, lengths[group], single_root=True)[0][:, 1:] * real
            chosen = torch.as_tensor(best, device=DEVICE)
            scores = self.model.score_labels(
                batch, ((chosen + cells[:, :1]) * (chosen > 0)).ravel()
            )
            scores[:, root] = torch.where(chosen.ravel() == 0, torch.inf, -torch.inf)
            heads[words[real]] = best[real]
            labels[words[real]] = scores.argmax(1).cpu().numpy()[real.ravel()]
        return heads, labels


def sentences_as_conllu(
    corpus: Corpus, starts: Flags, columns: list[str], name: str
) -> Iterator[str]:
    for number, (start, end) in enumerate(spans(starts).tolist(), 1):
        lines, text = [], []
        for position, word in enumerate(range(start, end), 1):
            row = corpus.rows[word]
            token = corpus.ranges.get(word, row)
            if token is not row:
                first, last = map(int, token[0].split("-"))
                lines.append("\t".join([f"{position}-{position + last - first}", *token[1:]]))
            if corpus.starts_token[word]:
                text.append(" " + token[FORM] if corpus.spaced[word] else token[FORM])
            lines.append(f"{position}\t{columns[word]}\t_\t{row[MISC]}")
        comments = ["# newpar"] if corpus.starts_paragraph[start] else []
        comments += [f"# sent_id = {name}-{number}", f"# text = {''.join(text).lstrip(' ')}"]
        yield "\n".join([*comments, *lines, "\n"])


def label_shard(labeller: Labeller, source: Path, target: Path, keep_sentences: bool) -> int:
    corpus = Corpus.read(source)
    with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        partial = Path(folder, target.name)
        with xopen(partial, "wt", encoding="utf-8", newline="\n") as output:
            if corpus.rows:
                labelled = labeller.label(corpus, keep_sentences)
                name = source.name.partition(".conllu")[0]
                output.writelines(sentences_as_conllu(corpus, *labelled, name))
        partial.replace(target)
    return len(corpus.rows)


def share(text: str) -> slice:
    index, count = map(int, text.split("/"))
    if not 0 <= index < count:
        raise argparse.ArgumentTypeError("I/N needs 0 <= I < N")
    return slice(index, None, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="teacher.pt, from train.py")
    parser.add_argument("input", type=Path, help="a folder of *.conllu files, compressed or not")
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--shard", type=share, default="0/1", metavar="I/N", help="I counts from 0")
    parser.add_argument("--keep-sentences", action="store_true", help="do not split them anew")
    parser.add_argument("--projective", action="store_true", help="allow no crossing arcs")
    parser.add_argument(
        "--int8", type=Path, metavar="SAMPLE", help="8-bit products, ranged on this CoNLL-U file"
    )
    parser.add_argument("--batch", type=int, default=512, help="pieces in a batch")
    args = parser.parse_args()

    sources = sorted(args.input.glob("*.conllu*"))
    if not sources:
        parser.error(f"{args.input} holds no CoNLL-U files")
    if args.int8 and DEVICE.type != "cpu":
        parser.error("--int8 is for the CPU")
    args.output.mkdir(parents=True, exist_ok=True)
    labeller = Labeller(args.model, args.batch, args.projective)
    if args.int8:
        labeller.quantise(Corpus.read(args.int8))
    for source in sources[args.shard]:
        if not (target := args.output / source.name).exists():
            start = time.process_time()
            words = label_shard(labeller, source, target, args.keep_sentences)
            speed = words / (time.process_time() - start)
            print(f"{target}: {words} words, {speed:.0f} a CPU second", flush=True)


if __name__ == "__main__":
    main()
