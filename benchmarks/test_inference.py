"""`fastparse.inference` beside the fastest peer, on one thread.

OMP_NUM_THREADS=1 pytest benchmarks/test_inference.py -s --benchmark-json=inference.json
python benchmarks/inference_plot.py inference.json docs/images/inference.svg
"""

import lzma
import os
import time
from pathlib import Path

import numpy as np
import pytest

peers = pytest.importorskip("inference_peers")

BATCH = 256
TARGETS = {
    "eisner": 100,
    "eisner_marginals": 30,
    "mst": 6,
    "matrix_tree": 3,
    "cky": 40,
    "cky_marginals": 20,
    "dense_inside": 50,
}
jobs = pytest.mark.parametrize("job", TARGETS)


def fastest(call, seconds=0.5):
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_batches(job, lengths):
    """The batch sizes to try a peer at. A large batch can be slower, or too big for memory."""
    if min(lengths) != max(lengths):
        return [32 if job == "dense_inside" else len(lengths)]
    sizes = [2] if job == "dense_inside" else [16, 64, BATCH]
    if job.startswith("eisner") and max(lengths) > 50:
        sizes.remove(BATCH)  # it would take about 20 GB
    return sorted({min(size, len(lengths)) for size in sizes})


def speedup(benchmark, job, lengths, scale=1.0):
    """How many times faster we are than the fastest peer at its best batch size."""
    if job == "dense_inside":  # no tree has one word, and the peer cannot say so
        lengths = np.maximum(lengths, 2)
    ours = peers.calls(job, lengths, scale)[0]
    ours()
    rounds = int(np.clip(0.3 / fastest(ours, 0.01), 2, 2000))
    benchmark.pedantic(ours, rounds=rounds)
    own, times = benchmark.stats["min"] / len(lengths), {}
    for count in peer_batches(job, lengths):
        for name, call in peers.calls(job, lengths[:count], scale)[1].items():
            try:
                times[name] = min(times.get(name, np.inf), fastest(call, 0.3) / count)
            except RuntimeError as error:  # peaked scores can make a peer's Laplacian singular
                print(f"\n{name} failed: {error}")
    if not times:
        pytest.skip("no peer gives an answer")
    peer = min(times, key=times.get)
    benchmark.extra_info.update(job=job, seconds=own, peers=times)
    ratio = times[peer] / own
    print(
        f"\n{benchmark.name}: {own * 1e6:.2f} µs, {peer} {times[peer] * 1e6:.1f} µs, {ratio:.1f}x"
    )
    return ratio


@jobs
@pytest.mark.parametrize("words", [10, 20, 50, 100])
def test_length(benchmark, job, words):
    assert speedup(benchmark, job, [words] * BATCH) > (TARGETS[job] if words >= 20 else 1)


@jobs
def test_ewt_lengths(benchmark, job):
    if "FASTPARSE_DATA" not in os.environ:
        pytest.skip("FASTPARSE_DATA is not set")
    with lzma.open(
        Path(os.environ["FASTPARSE_DATA"], "ewt/test.conllu.xz"), "rt", encoding="utf-8"
    ) as file:
        blocks = file.read().strip().split("\n\n")
    lengths = [sum(line.split("\t")[0].isdigit() for line in block.split("\n")) for block in blocks]
    assert speedup(benchmark, job, np.random.default_rng(0).choice(lengths, BATCH)) > 1


@jobs
def test_peaked(benchmark, job):
    assert speedup(benchmark, job, [25] * BATCH, scale=20.0) > 1


@pytest.mark.parametrize("scale", [300.0, 3000.0])
@pytest.mark.parametrize("words", [20, 50, 100])
def test_matrix_tree_beyond_float32(benchmark, words, scale):
    assert speedup(benchmark, "matrix_tree", [words] * BATCH, scale=scale) > 1


@jobs
def test_batch_of_one(benchmark, job):
    assert speedup(benchmark, job, [25]) > 1
