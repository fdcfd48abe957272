"""Train and score every kind, and write the results page with its plots.

Models and figures are kept in the work folder, and whatever is there is not made again.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import time
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit

import accuracy
import models
import parser_peers

import fastparse
from fastparse import cli
from fastparse.cli import timing
from fastparse.formats import Options
from fastparse.formats.streams import Source

STEPS = ("score", "curves", "speed", "peers", "general", "page")
UNWRAP = Path(__file__).parents[1] / "recipes/unwrap.py"
CURVES = ("pcfg", "charniak", "shift-reduce", "crf", "spine")
CALL_WORDS, CALL_ROUNDS, CALLS = 8, 7, 200


def seconds_of(work, at_least=2.0):
    """The median processor time of as many calls as fill `at_least` seconds."""
    times = []
    while sum(times) < at_least:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def f1(gold, system):
    return [100 * score.f1 for score in fastparse.evaluate_brackets(gold, system).values()]


def attachment(gold, system):
    scores = fastparse.evaluate(gold, system)
    return {name: 100 * scores[name].f1 for name in ("UAS", "LAS")}


class Study:
    """Each figure is a JSON file, `figures/STEP/NAME.json`."""

    def __init__(self, args, data):
        self.args, self.data, self.folder = args, data, args.work
        self.shelf, self.names = models.Shelf(args.work, data), models.names(args.kinds)

    def check_data(self):
        """Refuse to mix figures from different treebanks."""
        paths = [p for part in self.data[:2] for group in part.values() for p in group]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
        if (note := self.folder / "treebanks.sha256").exists() and note.read_text() != digest:
            sys.exit(f"{self.folder} holds work on other treebanks; name another folder")
        models.write(note, digest)

    def keep(self, step, name, measure, model=None):
        """A figure of a model is stale once the model's file has changed."""
        path = self.folder / "figures" / step / f"{name}.json"
        stamp = model and hashlib.sha256(model.read_bytes()).hexdigest()
        fresh = path.exists() and json.loads(path.read_text("utf-8"))["model"] == stamp
        if self.args.again or not fresh:
            try:
                figures = measure()
            except (ImportError, FileNotFoundError) as error:
                if model:
                    raise
                return print(f"{step}: {name} is left out: {error}", file=sys.stderr)
            print(f"{step}: {name}: {figures}", file=sys.stderr)
            models.write(path, json.dumps({"model": stamp, **figures}))

    def words(self, step):
        return [tree.words() for tree in fastparse.read_trees(self.shelf.gold("ptb", step))]

    @cached_property
    def paragraphs(self):
        return self.data.paragraphs()

    @cached_property
    def text_file(self):
        return models.write(self.folder / "subsets/raw.txt", "\n\n".join(self.paragraphs))

    def _score(self, path):
        parser = fastparse.load(path)
        size = {"file": path.stat().st_size / 1e6}
        if parser.format == "conllu":
            gold = fastparse.read_conllu(path := self.shelf.gold("conllu"))
            raw = attachment(gold, parser.parse(accuracy.raw_text(gold, paragraphs=True)))
            return (
                attachment(gold, accuracy.from_gold_tokens(parser, path))
                | {"raw": raw["LAS"]}
                | size
            )
        parsed = parser.parse_tokens(self.words(1))
        sample = "\n".join(parsed.to_ptb().split("\n")[:-1][::6])
        scores = f1(self.shelf.gold("ptb"), parsed)
        return {
            "all": scores[0],
            "short": scores[1],
            "sample": self._sample_f1(path.stem, sample),
        } | size

    def _sample_f1(self, name, trees):
        path = models.write(self.folder / f"parses/{name}.mrg", trees)
        return f1(self.shelf.gold("ptb", 6), path)[0]

    def score(self):
        for name in self.names:
            path = self.shelf.path(name)
            self.keep("score", name, partial(self._score, path), path)

    def curves(self):
        def measure(name, size):
            parser = fastparse.load(self.shelf.path(name, size))
            return {"sample": f1(self.shelf.gold("ptb", 6), parser.parse_tokens(self.words(6)))[0]}

        for name in [name for name in CURVES if name in self.names]:
            for size in self.args.sizes:
                path = self.shelf.path(name, size)
                self.keep("curves", f"{name} {size}", partial(measure, name, size), path)

    @cached_property
    def short_sentences(self):
        """A list for each round. No sentence comes twice, since a repeated one stays in caches."""
        documents = fastparse.load().pipe(self.paragraphs[::3])
        texts = (s.text for d in documents for s in d.sentences if len(s.words) == CALL_WORDS)
        distinct = [*dict.fromkeys(texts)]
        random.Random(0).shuffle(distinct)
        return [distinct[k::CALL_ROUNDS][:CALLS] for k in range(CALL_ROUNDS)]

    def _calls(self, functions):
        """The median time of a call in each function's best round. The functions take turns."""
        rounds = {name: [] for name in functions}
        for texts, (name, parse) in product(self.short_sentences, functions.items()):
            times = (timeit(partial(parse, text), number=1) for text in texts)
            rounds[name].append(median(times))
        return {name: min(times) for name, times in rounds.items()}

    @cached_property
    def calls(self):
        return self._calls({n: fastparse.load(self.shelf.path(n)).parse for n in self.names})

    def _speed(self, name):
        parser, call = fastparse.load(self.shelf.path(name)), self.calls[name]
        if parser.format == "conllu":
            source, seconds = Source(self.text_file, "text", ""), (0.1, 1, 1, 1)
            _, *rounds = (timing.timed_round(parser, source, Options(), 1, s) for s in seconds)
            return {"speed": median(r.words / sum(r.stages.values()) for r in rounds), "call": call}
        for step in (6, 1):  # a short run of a fast model would stay in the processor's caches
            parser.parse_tokens((sentences := self.words(step))[:20])
            if (seconds := seconds_of(lambda s=sentences: parser.parse_tokens(s), 6.0)) > 0.3:
                break
        return {"speed": sum(map(len, sentences)) / seconds, "call": call}

    def _default_model(self):
        """By the clock, on all the raw text."""
        parser, texts, figures = fastparse.load(), self.paragraphs, {}
        words, source = sum(map(len, parser.pipe(texts))), Source(self.text_file, "text", "")
        stages = timing.timed_round(parser, source, Options(), 1, 2)
        with TemporaryDirectory() as folder:
            job = ["parse", str(self.text_file), "-o", str(out := Path(folder, "out.conllu"))]
            figures["memory 2"] = models.command(*job, "--threads=2").megabytes
            runners = {
                "command": lambda threads: cli.main([*job, f"--threads={threads}"]),
                "pipe": lambda threads: sum(1 for _ in parser.pipe(texts, threads=threads)),
            }
            for _, name, threads in product(range(3), runners, (1, 2)):  # in turns
                out.unlink(missing_ok=True)
                start, key = time.perf_counter(), f"{name} {threads}"
                runners[name](threads)
                figures[key] = max(figures.get(key, 0), words / (time.perf_counter() - start))
            cold = os.environ | {"FASTPARSE_CACHE": folder}
            figures["cold"] = models.command("parse", text="It didn't.", environment=cold).seconds
        return figures | {
            "words": words,
            "stages": {name: seconds / stages.words for name, seconds in stages.stages.items()},
            "load": seconds_of(fastparse.load, 0.2),
            "start": min(timing.start_up("en") for _ in range(5)),
        }

    def speed(self):
        for name in self.names:
            path = self.shelf.path(name)
            self.keep("speed", name, partial(self._speed, name), path)
        if "en" in self.names:
            self.keep("default", "en", self._default_model, self.shelf.path("en"))

    def _raw_speed(self, parse, texts):
        parse(texts[:2])
        return sum(map(len, fastparse.load().pipe(texts))) / seconds_of(lambda: parse(texts), 6.0)

    def _spacy(self):
        nlp = parser_peers.spacy_pipeline(self.args.peers)
        speed = self._raw_speed(lambda t: [*nlp.pipe(t, batch_size=64)], self.paragraphs[::150])
        return {"speed": speed, "call": self._calls({"spaCy": nlp})["spaCy"]}

    def _udpipe(self):
        parse = parser_peers.udpipe(self.args.peers)
        return {"speed": self._raw_speed(lambda t: parse("\n\n".join(t)), self.paragraphs[::300])}

    def _bllip(self, name, effort):
        parse = parser_peers.bllip(self.args.peers, self.args.bllip, effort)
        sentences, start = self.words(6), time.process_time()
        trees = parse(sentences)
        speed = sum(map(len, sentences)) / (time.process_time() - start)
        return {"sample": self._sample_f1(name, trees), "speed": speed}

    def peers(self):
        if self.data.train["conllu"]:
            self.keep("peers", "spaCy", self._spacy)
            self.keep("peers", "UDPipe 1", self._udpipe)
        for name, effort in (("BLLIP -T20", 20), ("BLLIP", 210)):
            self.keep("peers", name, partial(self._bllip, name, effort))

    def _general(self, name):
        """Scores without CRAFT's wrappers, on the sample and on GUM's dev set."""
        found, gum = {}, self.args.data / "gum/dev.mrg.xz"
        for key, gold in (("sample", self.shelf.gold("ptb", 6)), ("GUM", gum)):
            parsed = self.folder / f"parses/{name if key == 'sample' else f'{name} {key}'}.mrg"
            sentences = [tree.words() for tree in fastparse.read_trees(gold)]
            if name != "BLLIP":
                models.write(parsed, fastparse.load(name).parse_tokens(sentences).to_ptb())
            elif not parsed.exists():
                models.write(
                    parsed, parser_peers.bllip(self.args.peers, self.args.bllip)(sentences)
                )
            with TemporaryDirectory() as folder:
                pair = f"{folder}/gold.mrg", f"{folder}/parsed.mrg"
                for source, target in zip((gold, parsed), pair, strict=True):
                    subprocess.run([sys.executable, UNWRAP, source, target], check=True)
                found[key] = f1(*pair)[0]
        return found

    def general(self):
        bundled = [n for n in self.names if models.is_bundled(n) and models.format_of(n) == "ptb"]
        if bundled and (self.args.data / "gum/dev.mrg.xz").exists():
            self.keep("general", "BLLIP", partial(self._general, "BLLIP"))
            for name in bundled:
                self.keep("general", name, partial(self._general, name), self.shelf.path(name))

    def page(self):
        from results_page import write_page

        figures = {step: {} for step in (*STEPS, "default")}
        for path in sorted(self.folder.glob("figures/*/*.json")):
            figures[path.parent.name][path.stem] = json.loads(path.read_text("utf-8"))
        for name, found in figures["score"].items():
            found["training"], found["memory"] = self.shelf.cost(name)
        trees = len(models.sentences_of(self.data.train["ptb"], "ptb"))
        write_page(figures, self.args.treebank, trees, self.args.docs)


def main(argv=None):
    arguments = argparse.ArgumentParser(description=__doc__)
    add, environment = arguments.add_argument, os.environ.get
    add("work", type=Path, help="the work folder")
    add("--steps", nargs="+", choices=STEPS, default=STEPS, metavar="STEP", help="%(choices)s")
    add("--again", action="store_true", help="take those steps' figures anew; models are kept")
    add("--kinds", nargs="+", metavar="KIND", help="only these kinds and bundled models")
    add("--sizes", nargs="+", type=int, default=[250, 1000, 4000], help="of the learning curves")
    add("--data", type=Path, default=environment("FASTPARSE_DATA", "."), help="$FASTPARSE_DATA")
    add("--peers", type=Path, default=environment("FASTPARSE_PEERS"), help="$FASTPARSE_PEERS")
    add("--train", nargs="+", type=Path, metavar="FILE", help="brackets, in place of CRAFT's")
    add("--test", nargs="+", type=Path, metavar="FILE", help="likewise")
    add("--treebank", default="CRAFT", metavar="NAME", help="what to call those brackets")
    add("--bllip", default="bllip-craft", metavar="NAME", help="BLLIP's model among the peers")
    add("--docs", type=Path, default=Path(__file__).parents[1] / "docs", help="where to write")
    args = arguments.parse_args(argv)
    data = models.Data.under(args.data)
    if args.train or args.test:
        if not (args.train and args.test) or args.treebank == "CRAFT":
            arguments.error("--train, --test and --treebank go together")
        data.train["ptb"], data.test["ptb"] = args.train, args.test
        if args.bllip == "bllip-craft":
            args.bllip = "BLLIP model for this treebank (--bllip)"
    if not data.train["conllu"][0].exists():  # brackets alone will do
        data.train["conllu"], data.test["conllu"] = [], []
    if missing := [path for path in data.train["ptb"] + data.test["ptb"] if not path.exists()]:
        arguments.error(f"{missing[0]} is missing; see docs/reference/benchmarks.md")
    study = Study(args, data)
    study.names = [name for name in study.names if data.train[models.format_of(name)]]
    study.check_data()
    for step in [step for step in STEPS if step in args.steps]:
        getattr(study, step)()


if __name__ == "__main__":
    main()
