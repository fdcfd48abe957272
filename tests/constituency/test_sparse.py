"""The sparse chart and its guide against the plain recursion and against finite differences."""

from dataclasses import replace
from functools import cache
from itertools import product

import numba
import numpy as np
import pytest
from pytest import approx

import fastparse
from fastparse import ModelError
from fastparse.constituency import sparse
from fastparse.constituency.chains import layered, unary_chains
from fastparse.constituency.generative.cky import FactoredCKY, GuidedCKY
from fastparse.constituency.guide import learn_guide
from fastparse.constituency.notation import productions_of
from fastparse.constituency.rules import Rules
from fastparse.kernels.constituency.crf.pruning import keep_likely_edges
from fastparse.kernels.constituency.guide import CLASSES, START, WIDTH
from fastparse.kernels.constituency.sparse import (
    ITEMS,
    OPEN_CELLS,
    SLOT,
    TABLE,
    fill_chart,
)

TAGS, TABLES, GOAL = 2, 6, 4
PRODUCTS = [(2, 4, 5, 0.3), (2, 0, 4, 0.02), (3, 5, 1, 0.05), (3, 0, 1, 0.4), (3, 4, 4, 0.1)]
STEPS = [(4, 2, 0.5), (4, 3, 0.2), (4, 0, 0.01), (5, 2, 0.15), (5, 3, 0.06), (5, 1, 0.02)]


def plain(leaves, nudged=None, table=slice(2, 4)):
    """The log total. The products in the `nudged` span count a little more."""

    @cache
    def cell(first, end):
        values = np.zeros(TABLES)
        values[:TAGS] = leaves[first] * (end == first + 1)
        for split in range(first + 1, end):
            for target, left, right, weight in PRODUCTS:
                values[target] += weight * cell(first, split)[left] * cell(split, end)[right]
        values[table] *= 1 + 1e-6 * ((first, end) == nudged)
        for target, source, weight in STEPS:
            values[target] += weight * values[source]
        return values

    return np.log(cell(0, len(leaves))[GOAL])


@numba.njit
def passes(grammar, chart, leaves, least):
    root = fill_chart(grammar, chart, leaves, len(leaves), least)
    masses = np.empty(len(chart.items))
    keep_likely_edges(chart, masses, root, least)
    return root, masses


@pytest.fixture(scope="module")
def grammar():
    pairs, steps = np.array(PRODUCTS), np.array(STEPS)
    binary = pairs[:, :3].astype(int), pairs[:, 3]
    rules = Rules(TABLES, TAGS, GOAL, *binary, steps[:, :2].astype(int), steps[:, 2])
    return sparse.sparse_grammar(rules, learn_guide(rules))[0]


@pytest.mark.parametrize("size", [1, 3, 17, 40])  # the last total is below the range of float32
def test_sums_and_posteriors(grammar, size):
    leaves = np.random.default_rng(size).uniform(0.01, 0.2, (size, TAGS))
    chart, total = sparse.new_chart(grammar, size), plain(leaves)
    root, masses = passes(grammar, chart, leaves.astype(np.float32), 1e-25)
    bits = chart.guide.exponents[size * (size + 1) // 2 - 1]
    assert np.log(chart.insides[root]) + bits * np.log(2) == approx(total, abs=1e-3)
    items, masses = (column[1 : chart.used[ITEMS]] for column in (chart.items, masses))
    starts, widths = chart.guide.cells[items[:, SLOT]][:, [START, WIDTH]].T
    for start, end, table in ((0, 1, 0), (size - 1, size, 1), (1, size, 2), (size // 3, size, 3)):
        own = (starts == start) & (widths == end - start - 1) & (items[:, TABLE] == table)
        expected = (plain(leaves, (start, end), table) - total) / 1e-6
        assert masses[own].sum() == approx(expected, rel=2e-3, abs=1e-5)


def test_a_guide_with_a_class_for_each_rule_is_exact(grammar):
    leaves = np.random.default_rng(0).uniform(0.01, 0.2, (9, TAGS))
    chart, total = sparse.new_chart(grammar, 9), plain(leaves)
    passes(grammar, chart, leaves.astype(np.float32), 1e-25)
    assert chart.used[OPEN_CELLS] == 45
    for slot in chart.guide.order[:36]:
        start, width = chart.guide.cells[slot, [START, WIDTH]]
        expected = (plain(leaves, (start, start + width + 1)) - total) / 1e-6
        assert chart.guide.posteriors[slot] == approx(expected, rel=0.02)


@pytest.fixture(scope="module")
def many_rules():
    random, tags, phrases = np.random.default_rng(0), "abc", "STUVW"
    shapes = [*product(phrases, tags + phrases, tags + phrases), *product(phrases, tags + "S")]
    rules = {rule: random.random() ** 4 * 3 ** sum(s in tags for s in rule) for rule in shapes}
    productions = productions_of(rules, "S", tags, random.random((6, 3), np.float32))
    guide = learn_guide(layered(productions, unary_chains(productions))[0])
    return productions, guide


def scores(search, productions, lengths, last):
    words = np.random.default_rng(0).integers(6, size=sum(lengths))
    starts, lengths = np.cumsum([0, *lengths[:-1]], dtype=np.int32), np.array(lengths, np.int32)
    return search.derive(starts, lengths, productions.emissions[words], last).scores


def test_pruned_search_nears_the_exact(many_rules):
    productions, guide = many_rules
    assert len(productions.binary) > 4 * CLASSES
    assert guide.children.sum(0) == approx(1, abs=1e-4)
    lengths, guided = [2, 3, 5, 8, 13] * 4, GuidedCKY(productions, guide)
    exact = scores(FactoredCKY(productions), productions, lengths, 1)
    narrow, wide = (scores(guided, productions, lengths, pruning) for pruning in (1, 30))
    assert wide == approx(exact, abs=1e-3)
    assert (narrow < exact + 1e-3).all() and (narrow < exact - 0.1).any()


@pytest.mark.parametrize("room", ["_SPLITS_A_WORD", "_ITEMS_A_WORD", "_EDGES_A_WORD"])
def test_search_narrows_when_room_runs_out(many_rules, monkeypatch, room):
    monkeypatch.setattr(sparse, room, 200)
    found = scores(GuidedCKY(*many_rules), many_rules[0], [60, 100, 4], 30)
    assert len(found) == 3 and np.isfinite(found).all()


def test_a_damaged_guide_is_refused(trained):
    parser = trained("pcfg")
    guide = parser.model.guide
    for damage in ({"costs": guide.costs[:, :1].copy()}, {"parents": guide.parents * np.nan}):
        broken = parser._with(model=replace(parser.model, guide=guide._replace(**damage)))
        with pytest.raises(ModelError, match="the guide"):
            fastparse.parser.from_bytes(broken.to_bytes())
