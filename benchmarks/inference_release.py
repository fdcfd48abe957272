"""`fastparse.inference` beside an earlier release, in turns and in processor time.

FASTPARSE_RELEASE=FOLDER python benchmarks/inference_release.py [JOB...]

FOLDER holds the release's `fastparse` package, as `pip install --no-deps --target FOLDER` makes it.
"""

import json
import os
import subprocess
import sys
import time

from inference_jobs import inputs_of

TARGETS = {
    "eisner_marginals": 2,
    "sibling_marginals": 5,
    "cky_marginals": 1.5,
    "matrix_tree": 2,
    "dense_inside": 2,
}
CASES = [
    (20, 1),
    (50, 1),
    (100, 1),
    (25, 20),
    (60, 20),
]  # words, and the scores' standard deviation
TURNS, TURN_SECONDS = 4, 0.02


def batch_size(job, words):
    return {"dense_inside": 8, "sibling_marginals": 64 if words < 100 else 16}.get(job, 256)


def serve():
    """Answer each line that names a case with the best seconds for one of its sentences."""
    from fastparse import inference

    known = None
    for line in sys.stdin:
        job, words, scale = case = json.loads(line)
        if case != known:
            known, inputs = case, inputs_of(job, [words] * batch_size(job, words), scale)
        times = []
        while sum(times) < TURN_SECONDS:
            start = time.process_time()
            getattr(inference, job)(*inputs)
            times.append(time.process_time() - start)
        print(min(times) / len(inputs[0]), flush=True)


def server(**variables):
    command, pipe = [sys.executable, __file__, "--serve"], subprocess.PIPE
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **variables}
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def ask(process, case):
    print(json.dumps(case), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(jobs):
    if not os.path.isdir(
        os.path.join(folder := os.environ.get("FASTPARSE_RELEASE", "?"), "fastparse")
    ):
        sys.exit(__doc__)
    print(
        "| job | words | deviation | release, µs | now, µs | ratio | target |\n" + "|---" * 7 + "|"
    )
    with server(PYTHONPATH=folder) as old, server() as new:
        for job in jobs:
            for words, scale in CASES:
                turns = [[ask(p, (job, words, scale)) for p in (old, new)] for _ in range(TURNS)]
                before, now = (1e6 * min(times) for times in zip(*turns, strict=True))
                target = TARGETS.get(job, "") if scale == 1 else 1
                figures = f"{before:.2f} | {now:.2f} | {before / now:.2f} | {target}"
                print(f"| {job} | {words} | {scale} | {figures} |", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main(sys.argv[1:] or TARGETS)
