"""How near each hot kernel comes to the hardware's limit. Prints Markdown."""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path

import models
import numpy as np
import probe
from estimates import ESTIMATES
from inference_jobs import JOBS, inputs_of
from pages import filled, rounded, table
from peaks import peaks

import fastparse
from fastparse import inference
from fastparse.formats import conllu, ptb

RESOURCES = "vectors", "reads", "misses"
HOT = 0.1  # the share of a workload from which a kernel has a row to itself


def parsing(shelf, name, paragraphs):
    parser = fastparse.load(shelf.path(name))
    if hasattr(parser, "decisions"):  # a full beam, whose work is known
        parser = parser.with_search(pruning=1000)
    texts, write = paragraphs[::40], conllu.write
    if parser.format == "ptb":
        trees = fastparse.read_trees(shelf.gold("ptb", 1 if models.is_bundled(name) else 24))
        texts, write = [" ".join(tree.words()) for tree in trees], ptb.write
    form = "tokens" if parser.format == "ptb" else "text"
    return lambda: sum(len(b.heads) for b in parser.batches(texts, input=form) if write(b))


def workloads(shelf, kinds):
    """Names, and functions that return how many words they dealt with."""
    paragraphs = shelf.data.paragraphs()
    for name in models.names(kinds, ["mst order=2", "shift-reduce beam=1"]):
        yield f"`{name}`", parsing(shelf, name, paragraphs)
    for kind in [kind for kind in ("transition", "mst") if kind in models.names(kinds)]:
        treebank = fastparse.Treebank.read(shelf.subset("conllu", 1500))
        train = models.class_of(kind).train
        yield f"training `{kind}`", lambda f=train, t=treebank: f(t) and len(t.form)
    for job in JOBS:
        *scores, lengths = inputs_of(job, [50] * (4 if "dense" in job else 64))
        function, count = getattr(inference, job), lengths.sum()
        yield f"`{job}`", lambda f=function, a=(*scores, lengths), n=count: f(*a) is None or n


def limits_of(work, rates):
    """For each kernel with an estimate, the nanoseconds that each resource needs."""
    prices = rates["vector operation"], rates["read from L2"], rates["read from L3"]
    needs, busy = defaultdict(lambda: np.zeros(len(prices))), []

    def observe(name, arguments):
        if name in ESTIMATES and not busy:  # an estimate may call kernels
            busy.append(name)
            needs[name] += np.multiply(ESTIMATES[name](*arguments), prices)
            busy.clear()

    with probe.kernel_times(observe):
        work()
    return needs


def rows_of(label, work, rates):
    work()
    needs, runs = limits_of(work, rates), []
    while len(runs) < 2 or sum(run[0] for run in runs) < 0.3:
        with probe.kernel_times() as times:
            start, words = time.thread_time(), work()
            runs.append((time.thread_time() - start, times))
    total, times = min(runs, key=lambda run: run[0])

    def cost(seconds):
        return f"{seconds / total:.0%}", rounded(seconds * 1e9 / words, 2)

    hot = [name for name, seconds in times.most_common() if seconds > HOT * total]
    for name in hot:
        limit, bound = needs[name].max(), RESOURCES[needs[name].argmax()]
        estimate = rounded(limit / words, 2), bound, f"{rounded(limit / times[name] / 1e7, 2)}%"
        kernel = f"`{name.split('.')[1]}`"
        yield [label, kernel, *cost(times[name]), *(estimate if limit else [""] * 3)]
        label = ""
    small, outside = sum(times[n] for n in times if n not in hot), total - times.total()
    for name, seconds in ((f"{len(times) - len(hot)} others", small), ("Python, NumPy", outside)):
        if seconds > HOT * total:
            yield [label, name, *cost(seconds), "", "", ""]
            label = ""


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    add = arguments.add_argument
    add("work", type=Path, help="the folder of trained models, as for results.py")
    add("--kinds", nargs="+", metavar="KIND", help="only these kinds and bundled models")
    add("--data", type=Path, default=os.environ.get("FASTPARSE_DATA", "."), help="$FASTPARSE_DATA")
    add("--page", type=Path, help="put the tables after this file's <!-- limits --> instead")
    args, rates = arguments.parse_args(), peaks()
    shelf = models.Shelf(args.work, models.Data.under(args.data))
    rows = [row for job in workloads(shelf, args.kinds) for row in rows_of(*job, rates)]
    header = ["workload", "kernel", "share", "ns a word", "limit", "set by", "our fraction"]
    peak = table(["", *rates], [["ns", *(rounded(ns, 2) for ns in rates.values())]])
    text = f"{peak}\n\n{table(header, rows)}"
    if args.page:
        models.write(args.page, filled(args.page.read_text("utf-8"), {"limits": text}))
    else:
        print(text)


if __name__ == "__main__":
    main()
