"""The models that are measured, the data that they learn from, and a folder that keeps them.

A model's name is a bundled one, or a kind followed by any settings: `mst order=2`.
"""

import os
import random
import re
import subprocess
import sys
import time
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import fastparse
from fastparse import registry
from fastparse.core import files
from fastparse.formats import ptb
from fastparse.parser import parser_class

VARIANTS = [
    "transition beam=8",
    "mst order=2",
    "mst order=2 grandchildren=yes",
    "pcfg annotations=none tags=all pruning=0",
    "collins model=1",
    "shift-reduce beam=1",
]
SENTENCE = "The tide turned before the boats left."
_MEASURED = """
import sys, time
from fastparse.cli import main
status = main()
try:
    from fastparse.cli.timing import peak_memory
except ImportError:  # in release 0.2.0
    from fastparse.timing import peak_memory
print(time.process_time(), peak_memory(), file=sys.stderr)
sys.exit(status)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def command(*arguments, text="", environment=None):
    """Run `fastparse` in a new process."""
    line, start = [sys.executable, "-Pc", _MEASURED, *map(str, arguments)], time.perf_counter()
    streams = {"input": text, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run(line, env=environment, encoding="utf-8", **streams)
    if done.returncode:
        raise RuntimeError(f"fastparse {' '.join(line[3:])}\n{done.stderr}")
    cpu_seconds, memory = map(float, done.stderr.split()[-2:])
    return Usage(time.perf_counter() - start, cpu_seconds, memory / 1e6)


def names(chosen=None, variants=VARIANTS):
    """Every kind with its variants, then the bundled models; or those of the `chosen` ones."""
    known = [*registry.KINDS, *registry.bundled_models()]
    if unknown := set(chosen or ()) - set(known):
        raise SystemExit(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if not find_spec("torch"):  # which training that kind needs
        known.remove("biaffine")
    groups = [[kind, *(v for v in variants if v.split()[0] == kind)] for kind in known]
    return [name for group in groups if not chosen or group[0] in chosen for name in group]


def is_bundled(name):
    return name in registry.bundled_models()


def class_of(name):
    return type(fastparse.load(name)) if is_bundled(name) else parser_class(name.split()[0])


@cache
def format_of(name):
    if is_bundled(name):
        return class_of(name).format
    return "ptb" if ".constituency." in registry.KINDS[name.split()[0]] else "conllu"


def settings_of(name):
    return dict(setting.split("=") for setting in name.split()[1:])


def sentences_of(paths, form):
    """The text of each tree in some files."""
    if form == "conllu":
        texts = (files.whole_file(path, "utf-8").decode() for path in paths)
        return [f"{block.strip()}\n\n" for text in texts for block in text.strip().split("\n\n")]
    sources = (ptb.read(path).checked().source for path in paths)
    return [f"{bytes(data[a:b]).decode()}\n" for data, spans in sources for a, b in spans.tolist()]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.atomic_output(path) as out:
        out.write(text.encode())
    return path


class Data(NamedTuple):
    """The treebanks are lists of files, by format."""

    train: dict
    test: dict
    text: list  # raw, a paragraph to a line
    unlabelled: list  # for semi-supervised kinds

    @classmethod
    def under(cls, folder):
        """As docs/reference/benchmarks.md lays them out."""
        train, test = (
            {"conllu": [folder / f"ewt/{part}.conllu.xz"], "ptb": [folder / f"craft/{part}.mrg.xz"]}
            for part in ("train", "test")
        )
        text = sorted(folder.glob("text/*.txt*"))
        return cls(train, test, text, [path for path in text if path.name.startswith("wikinews")])

    def paragraphs(self):
        """Every fourth one of each file of raw text."""
        texts = (files.whole_file(path, "utf-8").decode() for path in self.text)
        return [p for text in texts for p in [*filter(None, map(str.strip, text.split("\n")))][::4]]


class Shelf:
    """A folder of models, each trained by the command when it is first wanted.

    Beside `NAME.fpm`, `NAME.txt` says what that took, as in `12.3 CPU seconds, 450 MB`.
    """

    def __init__(self, folder, data, environment=None):
        self.folder, self.data = Path(folder), data
        self.command = partial(command, environment=environment)
        self.folder.mkdir(parents=True, exist_ok=True)

    def subset(self, form, size):
        """A file of training trees drawn at random. The larger ones hold the smaller ones."""
        if not (path := self.folder / "subsets" / f"{size}.{form}").exists():
            trees = sentences_of(self.data.train[form], form)
            random.Random(0).shuffle(trees)
            write(path, "".join(trees[:size]))
        return path

    def gold(self, form, step=1):
        """The test set, or every `step`th tree of it, as one file."""
        if not (path := self.folder / "subsets" / f"test-{step}.{form}").exists():
            write(path, "".join(sentences_of(self.data.test[form], form)[::step]))
        return path

    def training(self, name, treebank, unlabelled, path):
        """The arguments of the command."""
        kind, *settings = name.split()
        options = [f"--set={setting}" for setting in settings]
        if class_of(name).Model.semi_supervised:
            if not (clusters := self.folder / "clusters").exists():
                self.command("cluster", *self.data.text, "-o", clusters)
            options += ["--clusters", clusters, "--unlabelled", *unlabelled]
        return "train", kind, *treebank, *options, "--threads=1", "-o", path

    def path(self, name, size=None):
        """Of a bundled model, or of one that has learnt from `size` trees or else from all."""
        if is_bundled(name):
            return registry.find_model(name)
        path = self.folder / (f"curves/{name} {size}.fpm" if size else f"{name}.fpm")
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            form, unlabelled = format_of(name), self.data.unlabelled
            if not size:  # compiling is not to count
                few = write(self.folder / "subsets/few.txt", f"{SENTENCE}\n")
                self.command(*self.training(name, [self.subset(form, 50)], [few], os.devnull))
            treebank = [self.subset(form, size)] if size else self.data.train[form]
            _, seconds, megabytes = self.command(*self.training(name, treebank, unlabelled, path))
            write(path.with_suffix(".txt"), f"{seconds:.1f} CPU seconds, {megabytes:.0f} MB\n")
        return path

    def cost(self, name):
        """The CPU seconds and the megabytes of memory that training took, where they are known."""
        note = self.folder / f"{name}.txt"
        text = note.read_text("utf-8").replace(",", "") if note.exists() else ""
        found = (re.search(rf"(\d+\.?\d*) {unit}", text) for unit in ("CPU s", "MB"))
        return [match and float(match[1]) for match in found]
