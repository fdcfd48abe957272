"""How near each hot kernel comes to the hardware's limit. Prints Markdown."""

import argparse
import os
import time
from collections import Counter
from pathlib import Path

import models
import probe
from estimates import ESTIMATES
from inference_jobs import JOBS, inputs_of
from pages import filled, rounded, table
from peaks import peaks

import fastparse
from fastparse import inference
from fastparse.formats import conllu, ptb

HOT = 0.1  # the share of a workload from which a kernel has a row to itself


def parsing(shelf, name, paragraphs):
    parser = fastparse.load(shelf.path(name))
    texts, write = paragraphs[::40], conllu.write
    if parser.format == "ptb":
        trees = fastparse.read_trees(shelf.gold("ptb", 1 if models.is_bundled(name) else 24))
        texts, write = [" ".join(tree.words()) for tree in trees], ptb.write
    form = "tokens" if parser.format == "ptb" else "text"
    return lambda: sum(len(b.heads) for b in parser.batches(texts, input=form) if write(b))


def workloads(shelf, kinds):
    """Names, and functions that return how many words they dealt with."""
    paragraphs = shelf.data.paragraphs()
    for name in models.names(kinds, ["mst order=2"]):
        yield f"`{name}`", parsing(shelf, name, paragraphs)
    for kind in [kind for kind in ("transition", "mst") if kind in models.names(kinds)]:
        treebank = fastparse.Treebank.read(shelf.subset("conllu", 1000))
        train = models.class_of(kind).train
        yield f"training `{kind}`", lambda f=train, t=treebank: f(t, epochs=2) and len(t.form)
    for job in JOBS:
        *scores, lengths = inputs_of(job, [50] * (4 if "dense" in job else 64))
        function, count = getattr(inference, job), lengths.sum()
        yield f"`{job}`", lambda f=function, a=(*scores, lengths), n=count: f(*a) is None or n


def rows_of(label, work, rates):
    needs, pause = {"vectors": Counter(), "reads": Counter()}, 0.0

    def observe(name, arguments, result, seconds):
        nonlocal pause
        if name in ESTIMATES:
            start, least = time.thread_time(), ESTIMATES[name](*arguments)
            needs["vectors"][name] += least.operations * rates["vector operation"]
            needs["reads"][name] += least.reads * rates["read from L2"]
            pause += time.thread_time() - start

    work()
    with probe.kernel_times(observe) as times:
        start = time.thread_time()
        words = work()
        total = time.thread_time() - start - pause
    del times["window.candidate_sets"]  # which the estimates call
    hot = [name for name, seconds in times.most_common() if seconds > HOT * total]
    for name in hot:
        bound = max(needs, key=lambda resource: needs[resource][name])
        ours, limit = times[name] * 1e9 / words, needs[bound][name] / words
        estimate = [rounded(limit, 2), bound, f"{limit / ours:.0%}"] if limit else ["", "", ""]
        yield [
            label,
            f"`{name.split('.')[1]}`",
            f"{times[name] / total:.0%}",
            rounded(ours, 2),
            *estimate,
        ]
        label = ""
    small, outside = sum(times[n] for n in times if n not in hot), total - times.total()
    for name, seconds in ((f"{len(times) - len(hot)} others", small), ("no kernel", outside)):
        if seconds > HOT * total:
            yield [
                label,
                name,
                f"{seconds / total:.0%}",
                rounded(seconds * 1e9 / words, 2),
                "",
                "",
                "",
            ]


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
