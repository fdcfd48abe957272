"""Train every kind on a real treebank, and fail if one scores below its floor on the dev set.

Run it before merging any change to a model. The tests' treebanks are too easy to show a loss.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import accuracy
import models

import fastparse
from fastparse.core.parallel import usable_cores

# LAS on EWT from raw text, or F1 on CRAFT from its tokens. Each is half a point below the
# measured score, to leave room for another seed or CPU.
FLOORS = {
    "transition": 81.3,
    "transition beam=8": 81.9,
    "mst": 79.0,
    "mst order=2": 79.9,
    "mst order=2 grandchildren=yes": 80.9,
    "sscm": 80.2,
    "biaffine": 83.1,
    "pcfg": 76.2,
    "pcfg annotations=none tags=all pruning=0": 71.1,
    "collins96": 78.6,
    "collins": 81.5,
    "collins model=1": 80.8,
    "charniak": 82.4,
    "spatter": 75.9,
    "maxent": 80.1,
    "lr": 72.0,
    "shift-reduce": 84.8,
    "shift-reduce beam=1": 81.0,
    "crf": 83.5,
    "spine": 84.5,
    "reranker": 84.9,
    "en-accurate": 88.8,
    "en-brackets": 84.3,
    "en": 86.3,
}


def score(parser, data):
    if parser.format == "ptb":
        gold = data / "craft/dev.mrg.xz"
        parsed = parser.parse_tokens([tree.words() for tree in fastparse.read_trees(gold)])
        return 100 * fastparse.evaluate_brackets(gold, parsed)["all"].f1
    gold = fastparse.read_conllu(data / "ewt/dev.conllu.xz")
    parsed = parser.parse(accuracy.raw_text(gold, paragraphs=True))
    return 100 * fastparse.evaluate(gold, parsed)["LAS"].f1


def main(argv=None):
    arguments = argparse.ArgumentParser(description=__doc__)
    add = arguments.add_argument
    add("kinds", nargs="*", metavar="KIND", help="only these kinds and bundled models")
    add("--data", type=Path, default=os.environ.get("FASTPARSE_DATA", "."), help="$FASTPARSE_DATA")
    add("--work", type=Path, help="keep the models here; those already there are not trained again")
    add("--jobs", type=int, default=usable_cores(), help="models at a time; each takes up to 2 GB")
    args = arguments.parse_args(argv)
    if not (args.data / "ewt").is_dir() or not (args.data / "craft").is_dir():
        arguments.error(f"{args.data} lacks ewt/ or craft/; see docs/reference/benchmarks.md")

    names, low = models.names(args.kinds), []
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        shelf = models.Shelf(args.work or scratch, models.Data.under(args.data))
        scores = pool.map(lambda name: score(fastparse.load(shelf.path(name)), args.data), names)
        for name, found in zip(names, scores, strict=True):
            floor = FLOORS.get(name, 100)  # a new kind fails until it has a floor
            low += [name] * (found < floor)
            print(
                f"{name:<34}{found:6.2f}  floor {floor}{'  TOO LOW' * (found < floor)}", flush=True
            )
    return f"below the floor: {', '.join(low)}" if low else 0


if __name__ == "__main__":
    sys.exit(main())
