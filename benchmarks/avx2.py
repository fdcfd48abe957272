"""Check every model and decoder as compiled for AVX2: the same results, in at most twice the time.

It needs a processor with AVX-512, and compiles every parsing kernel once more.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import models
import numpy as np
from inference_jobs import JOBS, inputs_of
from pages import filled, table

import fastparse
from fastparse import inference

_FEATURES = "64bit cmov cx8 cx16 fxsr sse sse2 sse3 ssse3 sse4.1 sse4.2 popcnt avx avx2 fma f16c"
_FEATURES += " bmi bmi2 lzcnt movbe xsave"
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in _FEATURES.split()),
}
SLOWEST = 2.0
# These multiply bytes, for which AVX2 needs four instructions to AVX-512 VNNI's one.
EXCEPTIONS = {"biaffine": 3.0, "en-accurate": 3.0}


def job_of(name, shelf):
    """A function, and what turns its result into arrays."""
    if name.startswith("inference."):
        job = name.removeprefix("inference.")
        inputs = inputs_of(job, [25] * (8 if "dense" in job else 256))
        return partial(getattr(inference, job), *inputs), list
    parser = fastparse.load(shelf.path(name))
    if parser.format == "ptb":
        sentences = [tree.words() for tree in fastparse.read_trees(shelf.gold("ptb", 24))]
        return partial(parser.parse_tokens, sentences), lambda d: [d.to_ptb().split("\n")]
    text = " ".join(s.text for s in fastparse.read_conllu(shelf.gold("conllu")).sentences)
    return partial(parser.parse, text), lambda d: [d.to_conllu().split("\n\n")]


def serve(shelf):
    """Answer each name on standard input with its best time and its results."""
    for name in sys.stdin:
        (work, arrays), times = job_of(name.strip(), shelf), []
        results = arrays(work())
        while len(times) < 2 or sum(times) < 0.3:
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
        pickle.dump((min(times), results), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def differences(first, second):
    """How many trees or numbers differ. Sums may round differently."""
    count = 0
    for a, b in zip(first, second, strict=True):
        a, b = np.asarray(a), np.asarray(b)
        count += np.count_nonzero(~np.isclose(a, b, 1e-4, 1e-5) if a.dtype.kind == "f" else a != b)
    return count


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    add = arguments.add_argument
    add("work", type=Path, help="the folder of trained models, as for results.py")
    add("--kinds", nargs="+", metavar="KIND", help="only these kinds and bundled models")
    add("--data", type=Path, default=os.environ.get("FASTPARSE_DATA", "."), help="$FASTPARSE_DATA")
    add("--page", type=Path, help="put the table after this file's <!-- avx2 -->")
    add("--serve", action="store_true", help=argparse.SUPPRESS)
    args = arguments.parse_args()
    shelf = models.Shelf(args.work, models.Data.under(args.data))
    if args.serve:
        return serve(shelf)

    def start(target):
        line, pipe = [sys.executable, *sys.argv, "--serve"], subprocess.PIPE
        return subprocess.Popen(line, stdin=pipe, stdout=pipe, env=os.environ | target)

    def ask(process, name):
        process.stdin.write(f"{name}\n".encode())
        process.stdin.flush()
        return pickle.load(process.stdout)

    rows, failed = [], False
    with start({}) as native, start(AVX2) as narrow:  # in turns, to meet the same machine
        for name in [*models.names(args.kinds, ["mst order=2"]), *(f"inference.{j}" for j in JOBS)]:
            (fast, expected), (slow, found) = ask(native, name), ask(narrow, name)
            wrong = differences(expected, found)
            rows.append([f"`{name}`", f"{slow / fast:.1f}", str(wrong)])
            failed |= bool(wrong) or slow > EXCEPTIONS.get(name, SLOWEST) * fast
            print(*rows[-1], file=sys.stderr)
    text = table(["", "time with AVX2, over that with AVX-512", "results that differ"], rows)
    if args.page:
        models.write(args.page, filled(args.page.read_text("utf-8"), {"avx2": text}))
    print(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
