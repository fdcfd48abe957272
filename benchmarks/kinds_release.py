"""The speed and dev-set score of each kind, beside those of another installation such as a release.

Each installation trains its own models, and the two take turns at `parse_tokens`. Scores are F1 on
CRAFT or LAS on EWT, from the treebank's own tokens.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import models

import fastparse

DEV = {"ptb": "craft/dev.mrg.xz", "conllu": "ewt/dev.conllu.xz"}
_WORKER = """
import json, sys, time
import fastparse
parser, gold, sentences = fastparse.load(sys.argv[1]), sys.argv[2], json.loads(input())
parser.parse_tokens(sentences[:20])
for _ in sys.stdin:
    start = time.process_time()
    parsed = parser.parse_tokens(sentences)
    seconds = time.process_time() - start
    if gold.endswith(".ptb"):
        score = fastparse.evaluate_brackets(gold, parsed)["all"]
    else:
        score = fastparse.evaluate(fastparse.read_conllu(gold), parsed)["LAS"]
    print(seconds, 100 * score.f1, flush=True)
"""


def words_of(gold):
    if gold.suffix == ".ptb":
        return [tree.words() for tree in fastparse.read_trees(gold)]
    return [[word.form for word in s.words] for s in fastparse.read_conllu(gold).sentences]


def ask(worker, line):
    print(line, file=worker.stdin, flush=True)


def compare(paths, environments, gold, rounds):
    """Words a second at best, and the score, for each installation."""
    sentences, pipes = words_of(gold), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        workers, results = [], [[] for _ in paths]
        for path, environment in zip(paths, environments, strict=True):
            line = [sys.executable, "-Pc", _WORKER, path, gold]
            workers.append(subprocess.Popen(line, env=environment, text=True, **pipes))
            ask(stack.enter_context(workers[-1]), json.dumps(sentences))
        for _ in range(rounds):
            for worker, result in zip(workers, results, strict=True):
                ask(worker, "")
                result.append([*map(float, worker.stdout.readline().split())])
    words = sum(map(len, sentences))
    return [(words / seconds, score) for seconds, score in map(min, results)]


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    add = arguments.add_argument
    add("work", help="the folder of this installation's models")
    add("other_work", help="the folder of the other's")
    add("other", type=Path, help="the folder that holds the other fastparse")
    add("--kinds", nargs="+", required=True, help="each may have settings: 'mst order=2'")
    add("--step", type=int, default=1, help="parse only every STEPth sentence")
    add("--rounds", type=int, default=2)
    args = arguments.parse_args()
    folder = Path(os.environ["FASTPARSE_DATA"])
    environments = {**os.environ, "PYTHONPATH": str(args.other.resolve())}, None
    shelves = [
        models.Shelf(work, models.Data.under(folder), environment)
        for work, environment in zip((args.other_work, args.work), environments, strict=True)
    ]
    print(f"{'':20}{'words/s: other':>16}{'this':>10}{'ratio':>7}{'score: other':>14}{'this':>7}")
    for name in args.kinds:
        form, paths = models.format_of(name), [shelf.path(name) for shelf in shelves]
        with TemporaryDirectory() as scratch:
            trees = models.sentences_of([folder / DEV[form]], form)[:: args.step]
            gold = models.write(Path(scratch, f"dev.{form}"), "".join(trees))
            (old, before), (new, after) = compare(paths, environments, gold, args.rounds)
        print(f"{name:20}{old:16,.0f}{new:10,.0f}{new / old:7.2f}{before:14.2f}{after:7.2f}")


if __name__ == "__main__":
    main()
