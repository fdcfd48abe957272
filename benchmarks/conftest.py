"""Options, data and models, and the figures that a run saves. See docs/reference/benchmarks.md."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import models
import probe
import pytest
import toy
from constituency import phrases
from regressions import regressions

import fastparse

BASES = ("spaCy", "BLLIP")  # of ratios, in a group that has one
_rates: dict[str, dict[str, float]] = {}
_figures: dict[str, float] = {}  # lower is better
_usages: dict[str, models.Usage] = {}
_kernels: Counter[str] = Counter()
_flagged: list[str] = []


def pytest_addoption(parser):
    add = parser.getgroup("fastparse").addoption
    add("--quick", action="store_true", help="small made-up data, and no peers")
    add("--kinds", type=lambda text: text.split(","), help="kinds and bundled models, with commas")
    add("--work", type=Path, help="a folder that keeps the trained models, as for results.py")
    add("--save", type=Path, metavar="FILE", help="write this run's figures")
    add("--against", type=Path, metavar="FILE", help="fail if worse than those saved here")
    add("--tolerance", type=float, default=1.3, help="how many times worse is allowed (1.3)")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: also part of the quick form")
    if (path := config.option.against) and not path.is_file():
        raise pytest.UsageError(f"{path}: no such saved run")
    if path and json.loads(path.read_text("utf-8"))["quick"] != config.option.quick:
        raise pytest.UsageError(f"{path}: a quick run cannot be compared with a full one")


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", models.names(metafunc.config.option.kinds))


def pytest_collection_modifyitems(config, items):
    items[:] = [
        item for item in items if item.get_closest_marker("quick") or not config.option.quick
    ]
    items.sort(key=lambda item: "reached" in item.fixturenames)  # it needs the others' results


def _folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def data():
    return _folder("FASTPARSE_DATA")


@pytest.fixture(scope="session")
def peers():
    return _folder("FASTPARSE_PEERS")


@pytest.fixture(scope="session")
def quick(request):
    return request.config.option.quick


def _made_up(folder):
    train, test = (
        {
            "conllu": [models.write(folder / f"{part}.conllu", toy.treebank(size, seed))],
            "ptb": [models.write(folder / f"{part}.mrg", phrases.treebank(size, seed))],
        }
        for part, size, seed in (("train", 150, 1), ("test", 300, 2))
    )
    lines = re.sub(r"(?<=[.!]) ", "\n", toy.text(8000, seed=3))
    text = [models.write(folder / "text.txt", lines)]
    return models.Data(train, test, text, [models.write(folder / "few.txt", lines[:20_000])])


@pytest.fixture(scope="session")
def shelf(request, quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    if quick:
        return models.Shelf(folder, _made_up(folder))
    data = models.Data.under(request.getfixturevalue("data"))
    return models.Shelf(request.config.option.work or folder, data)


@pytest.fixture(scope="session")
def paragraphs(shelf):
    return shelf.data.paragraphs()


@pytest.fixture(scope="session")
def sample(shelf):
    """Every sixth tree of the test brackets, as a file and as words."""
    path = shelf.gold("ptb", 6)
    return path, [tree.words() for tree in fastparse.read_trees(path)]


@pytest.fixture
def rate(benchmark, request):
    """Time `work`, and report `count` a second. The first call also times each kernel."""

    def rate(group, name, work, count, rounds=5, warm_up=True, teardown=None):
        def probed():
            with probe.kernel_times() as times:
                result = work()
            _kernels.update(times)
            _figures.update({f"{request.node.name}: {k}, kernel s": t for k, t in times.items()})
            return result

        if warm_up:
            probed()
            teardown and teardown()
        benchmark.group = group
        result = benchmark.pedantic(work if warm_up else probed, rounds=rounds, teardown=teardown)
        if benchmark.stats:
            speed = benchmark.extra_info["per second"] = count / benchmark.stats.stats.median
            _rates.setdefault(group, {})[name] = speed
        return result

    return rate


@pytest.fixture
def command(request):
    """Run `fastparse` in a new process, and note its time and peak memory."""

    def command(*arguments, **options):
        usage = _usages[request.node.name] = models.command(*arguments, **options)
        _figures[f"{request.node.name}: CPU s"] = usage.cpu_seconds
        _figures[f"{request.node.name}: MB"] = usage.megabytes

    return command


@pytest.fixture
def reached(request):
    """The kernels that this run has timed, if it left nothing out."""
    option = request.config.option
    if option.kinds or option.keyword or not all(map(os.path.isdir, request.config.args)):
        pytest.skip("only a whole run reaches every kernel")
    return set(_kernels)


def pytest_sessionfinish(session):
    option = session.config.option
    for run in session.config._benchmarksession.benchmarks:
        if run.stats.data:
            _figures[f"{run.name}: s"] = run.stats.min
    if option.against:
        saved = json.loads(option.against.read_text("utf-8"))["figures"]
        _flagged.extend(regressions(saved, _figures, option.tolerance))
        session.exitstatus = session.exitstatus or int(bool(_flagged))
    if option.save:
        models.write(
            option.save, json.dumps({"quick": option.quick, "figures": _figures}, indent=1)
        )


def pytest_terminal_summary(terminalreporter, config):
    section, line = terminalreporter.section, terminalreporter.line
    for group, speeds in _rates.items():
        section(group)
        base = speeds[next((name for name in BASES if name in speeds), next(iter(speeds)))]
        for name, speed in speeds.items():
            line(f"{name:<48}{speed:>16,.1f} /s{speed / base:>12,.2f}x")
    if _usages:
        section("new processes")
    for name, usage in _usages.items():
        line("{:<64}{:>8.2f} s{:>8.2f} CPU s{:>7,.0f} MB".format(name, *usage))
    if _kernels:
        section("kernels, summed over the workloads")
    for name, seconds in _kernels.most_common():
        line(f"{name:<48}{seconds * 1e3:>13,.3f} ms")
    if config.option.against:
        section(f"{len(_flagged)} regressions against {config.option.against}", red=bool(_flagged))
    for message in _flagged:
        line(message)
