"""The examples in the manual run."""

import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from fastparse import registry

ROOT = Path(__file__).parent.parent


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need a treebank or torch, and are run by the tests of their subjects.
ELSEWHERE = ("inference.md", "spine.md")


def examples_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples_of(p) and p.name not in ELSEWHERE], ids=lambda p: p.name
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "spacy" in examples_of(page):
        pytest.importorskip("spacy")
        import_module("fastparse.integrations.spacy_factory")
    shutil.copy(registry.find_model("en"), "mine.fpm")
    exec(examples_of(page), {})


def test_links_lead_somewhere():
    for page in [*PAGES, *ROOT.glob("recipes/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, f"{page.name}: {name}#{anchor}"
