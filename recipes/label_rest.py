"""Label, with an accurate parser, the paragraphs of raw text that the teacher did not label.

Such a parser makes more errors than the teacher, but far fewer than `en`, and it is many
times as fast as the teacher.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import fastparse
from fastparse.core.files import atomic_output, read_text
from fastparse.teaching.sentences import LabelledSentence, LabelledWord
from fastparse.teaching.variants import vary

MAX_WORDS = 120  # longer "sentences" are mostly lists or code
_OPENING = 30  # characters by which a sentence is recognised


def opening(text: str) -> str:
    return "".join(text[: 3 * _OPENING].lower().split())[:_OPENING]


def new_paragraphs(path: Path, known: set[str]) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n", b"".join(read_text(path, "utf-8", True)).decode()):
        if (key := opening(paragraph)) not in known:
            known.add(key)
            yield paragraph


def sentence_of(block: str) -> LabelledSentence:
    words, token, inside, spaced = [], None, 0, True
    for cells in (line.split("\t") for line in block.split("\n") if line[0] != "#"):
        if not inside:
            token, spaced = cells[1], "SpaceAfter=No" not in cells[9]
        first, _, last = cells[0].partition("-")
        if last:
            inside = int(last) - int(first) + 1
            continue
        words.append(LabelledWord(cells[1], token, spaced, *cells[2:6], int(cells[6]), cells[7]))
        token, inside = None, max(inside - 1, 0)
    return LabelledSentence(words, [], "# newpar" in block)


def varied(conllu: str, random: Random) -> Iterator[str]:
    """The sentences, some of them in the shapes that the teacher's also take."""
    for block in conllu.split("\n\n")[:-1]:
        if len((sentence := sentence_of(block)).words) <= MAX_WORDS:
            variant = vary(sentence, random)
            yield f"{block}\n\n" if variant is sentence else variant.to_conllu("variant")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model")
    arguments.add_argument("--text", nargs="+", type=Path, required=True)
    arguments.add_argument("--labelled", nargs="+", type=Path, required=True, help="its shards")
    arguments.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    args = arguments.parse_args()
    parser, known = fastparse.load(args.model), set[str]()
    for shard in args.labelled:
        known.update(map(opening, re.findall(r"\n# text = (.*)", shard.read_text("utf-8"))))
    args.output.mkdir(exist_ok=True)
    for path in args.text:
        name = f"{path.parent.name}-{path.name.partition('.')[0]}"
        paragraphs, random = [*new_paragraphs(path, known)], Random(name)
        if (target := args.output / f"{name}.conllu").exists():
            continue
        with atomic_output(target) as out:
            for first in range(0, len(paragraphs), 1000):
                document = parser.parse("\n\n".join(paragraphs[first : first + 1000]))
                out.write("".join(varied(document.to_conllu(), random)).encode())


if __name__ == "__main__":
    main()
