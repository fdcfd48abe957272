"""The tools in this folder work."""

import json

import limits
import probe
import pytest
import results
from regressions import regressions

pytestmark = pytest.mark.quick


def test_regressions_are_flagged():
    saved = {"a: s": 1.0, "b: MB": 100, "c: s": 1e-5, "d, kernel s": 1e-3, "gone: s": 1.0}
    now = {"a: s": 1.2, "b: MB": 150, "c: s": 3e-5, "d, kernel s": 5e-3, "new: s": 9.0}
    assert [line.split()[1] for line in regressions(saved, now, 1.3)] == ["c:", "b:"]


def test_every_model_has_a_limit(name, shelf, paragraphs):
    """The estimates read the kernels' arguments, and so must follow their changes."""
    rates = dict.fromkeys(("vector operation", "read from L2", "read from L3"), 1.0)
    needs = limits.limits_of(limits.parsing(shelf, name, paragraphs[:200]), rates)
    assert set(needs) - {"window.classify", "lexicon.describe"}
    assert all(need.min() >= 0 for need in needs.values())


def test_estimates_are_of_kernels():
    assert set(limits.ESTIMATES) <= probe.all_kernels()


def test_the_order_is_computed():
    pytest.importorskip("matplotlib")
    from results_page import classic

    scores = {"spatter": 75.0, "collins96": 74.0, "collins": 82.0, "charniak": 84.0, "spine": 83.5}
    text = classic({kind: {"all": f1} for kind, f1 in scores.items()}, "CRAFT")
    assert "ours is D2, D1, G1, D4, G2" in text and "different data" in text
    assert "D1 is 1.0 above D2 and G2 is 0.5 above D4." in text


def test_results_for_another_treebank_resume(shelf, tmp_path):
    pytest.importorskip("matplotlib")
    train, test = shelf.subset("ptb", 100), shelf.gold("ptb", 30)
    line = [tmp_path, "--data", tmp_path, "--docs", tmp_path, "--treebank", "Toy", "--test", test]
    line += ["--kinds", "pcfg", "--sizes", 30, "--steps", "score", "curves", "page", "--train"]
    results.main([*map(str, [*line, train])])
    figure = tmp_path / "figures/score/pcfg.json"
    figure.write_text(json.dumps(json.loads(figure.read_text()) | {"all": 12.3}))
    results.main([*map(str, [*line, train])])
    page = (tmp_path / "results.md").read_text("utf-8")
    assert "| `pcfg` | 12.3 |" in page and "Toy, with 100 training trees" in page
    assert "pcfg (generative)" in (tmp_path / "images/curves.svg").read_text("utf-8")
    with pytest.raises(SystemExit, match="other treebanks"):
        results.main([*map(str, [*line, test])])
