"""LR tables against a textbook's and the canonical construction; search against every tree."""

import random
from collections import Counter, defaultdict

import numpy as np
import phrases
import pytest
from pytest import approx

import fastparse
from fastparse import FastparseError, Tree
from fastparse.constituency.lr.actions import history
from fastparse.constituency.lr.grammar import LRGrammar
from fastparse.constituency.lr.parser import LRParser
from fastparse.constituency.lr.table import lookahead_flags
from fastparse.core.strings import mixed
from fastparse.kernels.constituency.lr.actions import (
    COST_UNIT,
    IMPOSSIBLE,
    NEVER_SEEN,
    SHIFT,
    bonus_of,
)
from fastparse.kernels.core.hashing import VALUE_MASK

RULES = [
    ("S", "S", "S"), ("S", "A"), ("S", "A", "B", "S"), ("S", "B", "A", "A", "B"), ("A", "B"),
    ("A", "A", "B"), ("A", "'x'"), ("B", "'x'"), ("B", "'y'"), ("B", "S", "A"),
]  # fmt: skip
TAGGED = """S -> NP VP '.'
    NP -> DT NN | DT JJ NN | NP PP | NP CC NP
    VP -> VBD NP | VBD NP PP
    PP -> IN NP"""


def text_of(rules):
    return "\n".join(f"{parent} -> {' '.join(children)}" for parent, *children in rules)


def trees_of(words):
    found = phrases.derivations(dict.fromkeys(RULES, 1), "S", words, 3)
    return [Tree.fromstring(text).children[0] for text, *_ in found]


def renumbered(rows):
    """With states in the order that a search from the first one meets them."""
    order, result = [0], []
    for state in order:
        result.append(row := {})
        for symbol, actions in sorted(rows[state].items()):
            row[symbol] = set()
            for verb, _, rest in (action.partition(" ") for action in actions):
                if verb in ("shift", "goto"):
                    order += [int(rest)] * (int(rest) not in order)
                    rest = order.index(int(rest))
                row[symbol].add((verb, rest))
    assert len(order) == len(rows)
    return result


def test_table_is_the_textbook_one():
    """Aho, Sethi and Ullman's LALR table, whose states 36, 47 and 89 are 3, 4 and 6 here."""
    shifts, ends = {"'c'": ["shift 3"], "'d'": ["shift 4"]}, ("'c'", "'d'", "$")
    book = [
        shifts | {"S": ["goto 1"], "C": ["goto 2"]},
        {"$": ["accept"]},
        shifts | {"C": ["goto 5"]},
        shifts | {"C": ["goto 6"]},
        dict.fromkeys(ends, ["reduce C -> 'd'"]),
        {"$": ["reduce S -> C C"]},
        dict.fromkeys(ends, ["reduce C -> 'c' C"]),
    ]
    assert renumbered(LRGrammar("S -> C C \n C -> 'c' C | 'd'").table()) == renumbered(book)
    # This grammar is LALR but not SLR, and the next is LR(1) but not LALR.
    rows = LRGrammar("S -> L '=' R | R \n L -> '*' R | 'id' \n R -> L").table()
    assert len(rows) == 10 and all(len(cell) == 1 for row in rows for cell in row.values())
    text = "S -> 'a' A 'd' | 'b' B 'd' | 'a' B 'e' | 'b' A 'e' \n A -> 'c' \n B -> 'c'"
    assert sum(len(cell) == 2 for row in LRGrammar(text).table() for cell in row.values()) == 2


def merged_canonical_table(rules):
    firsts = defaultdict(set, {name: {name} for name in ("'x'", "'y'", "'z'")})
    for parent, first, *_ in rules * len(rules):
        firsts[parent] |= firsts[first]

    def closure(items):
        for rule, dot, after in (items := list(items)):
            ahead = firsts[rule[dot + 1]] if dot + 1 < len(rule) else {after}
            new = {(r, 1, a) for r in rules if r[:1] == rule[dot : dot + 1] for a in ahead}
            items += new - {*items}
        return frozenset(items)

    states, cores, rows = [closure([(("", "S"), 1, "$")])], {}, defaultdict(dict)

    def number(state):
        return cores.setdefault(frozenset(item[:2] for item in state), len(cores))

    for state in states:
        row = rows[number(state)]
        for rule, dot, after in state:
            action = f"reduce {text_of([rule])}" if rule[0] else "accept"
            if dot < len(rule):
                after = rule[dot]
                new = closure((r, d + 1, a) for r, d, a in state if r[d : d + 1] == (after,))
                states += [new] * (new not in states)
                action = f"{'shift' if after[0] == chr(39) else 'goto'} {number(new)}"
            row.setdefault(after, []).append(action)
    return rows


@pytest.mark.parametrize("seed", range(8))
def test_table_is_the_canonical_one_merged(seed):
    rng, names = random.Random(seed), ["S", "A", "B", "'x'", "'y'", "'z'"]
    rules = [("S", "A"), ("A", "'x'"), ("B", "'y'")]
    rules += {
        (rng.choice(names[:3]), *rng.choices(names, k=rng.randint(2, 3))): 0 for _ in range(4)
    }
    assert renumbered(LRGrammar(text_of(rules)).table()) == renumbered(
        merged_canonical_table(rules)
    )


@pytest.fixture(scope="module")
def learnt():
    trees = random.Random(0).choices(trees_of("x y x".split()) + trees_of("y x x y".split()), k=30)
    return LRGrammar(text_of(RULES), trees), trees


def events_of(grammar, tree):
    return history(grammar._compiled.table, grammar._compiled.derivation(tree, grammar._names))


def log_probabilities(grammar, events):
    keys, seen, unseen, _ = grammar._search.actions
    known = {key | VALUE_MASK: seen[(key & VALUE_MASK) - 1] for key in keys[keys > 0]}
    pairs = zip(mixed(*np.array(events).T), events, strict=True)
    return np.array([known.get(key | VALUE_MASK, unseen[event[0]]) for key, event in pairs], float)


def possible_events(table):
    events = set()
    for origin, symbol in np.argwhere(table.moves >= 0).tolist():
        if symbol <= table.terminals:
            events.add((origin, symbol, SHIFT, table.moves[origin, symbol]))
        for rule in np.flatnonzero(table.parents == symbol):
            state = origin
            for child in table.children[table.bodies[rule] : table.bodies[rule + 1]]:
                state = table.moves[state, child]
            (own,) = (k for k in range(*table.reductions[state:][:2]) if table.rules[k] == rule)
            for word in np.flatnonzero(lookahead_flags(table)[own]):
                events.add((state, word, own, table.moves[origin, symbol]))
    return events


def test_each_state_sums_to_one(learnt):
    (grammar, trees), events = learnt, possible_events(learnt[0]._compiled.table)
    states = [event[0] for event in events]
    assert np.bincount(states, np.exp(log_probabilities(grammar, [*events]))) == approx(1, abs=1e-5)

    counts = Counter(event for tree in trees for event in events_of(grammar, tree))
    for event, count in counts.items():
        total = sum(n for other, n in counts.items() if other[0] == event[0])
        total += any(other[0] == event[0] for other in events - counts.keys())
        assert np.exp(log_probabilities(grammar, [event])) == approx(count / total)


@pytest.mark.parametrize("words", ["x", "y x", "x y x", "y x y y"])
def test_search_against_every_tree(learnt, words):
    grammar, trees = learnt[0], trees_of(words.split())
    means = {tree: log_probabilities(grammar, events_of(grammar, tree)).mean() for tree in trees}
    for k in (1, 4, 1000):
        found = grammar.k_best(words.split(), k)
        assert [score for _, score in found] == approx(sorted(means.values(), reverse=True)[:k])
        assert dict(found) == approx({tree: means[tree] for tree, _ in found})
        assert len(dict(found)) == len(found)


def test_the_outlook_bounds_every_way_to_a_shift(learnt):
    (grammar, trees), search = learnt, learnt[0]._search
    events, (states, reductions) = [*possible_events(search.table)], search.outlook
    seen = {event[:3] for tree in trees for event in events_of(grammar, tree)}
    prices, least = -log_probabilities(grammar, events), np.full(states.shape, np.inf)
    for _ in search.table.moves:
        for (state, word, action, reached), price in zip(events, prices, strict=True):
            if action != SHIFT:
                price = max(price - bonus_of(search.actions), 0) + least[word, reached]
            least[word, state] = min(least[word, state], price)
    assert (COST_UNIT * (states - states % 2) <= least + 1e-5).all()
    assert np.median((least - COST_UNIT * states)[least < np.inf]) < 2 * COST_UNIT
    for (state, word, action, reached), price in zip(events, prices, strict=True):
        cost = states[word, state] if action == SHIFT else reductions[word, action]
        assert bool(cost & NEVER_SEEN) == ((state, word, action) not in seen)
        assert action == SHIFT or COST_UNIT * (cost - cost % 2) <= price + least[word, reached]
    assert ((reductions != IMPOSSIBLE) == lookahead_flags(search.table).T).all()


@pytest.mark.parametrize("words", ["x y x", "y x x y", "x x y x y y x"])
def test_a_beam_finds_the_best_tree_and_a_narrow_one_finds_some(learnt, words):
    grammar, words = learnt[0], words.split()
    assert grammar.parse(words, beam=12) == grammar.parse(words)
    assert grammar.parse(words, beam=0.01).words() == words


def test_limits():
    grammar = LRGrammar("S -> S S | S S S | 'a' | 'b' S 'c'")
    assert str(grammar.parse([*"bac"])) == "(S (b b) (S a) (c c))"
    assert grammar.parse([*"ba"]) is grammar.parse(["d"]) is grammar.parse([]) is None
    assert grammar.parse(["a"] * 400).words() == ["a"] * 400
    with pytest.raises(FastparseError, match="at most 400 words"):
        grammar.parse(["a"] * 401)
    with pytest.raises(FastparseError, match="cycle of unary rules: (S -> A -> S|A -> S -> A)"):
        LRGrammar("S -> A | 'a' \n A -> S")
    with pytest.raises(FastparseError, match="does not derive tree 1"):
        LRGrammar("S -> 'a'", [Tree.fromstring("(S (S a))")])


def test_a_users_grammar_over_tags(bracket_files, tmp_path, caplog):
    (path := tmp_path / "rules.cfg").write_text("\ufeff" + TAGGED.replace("\n", "\r\n"))
    LRParser.train(bracket_files[0], grammar=path).save(tmp_path / "model")
    assert "of 400 trees that" in caplog.text
    path.write_text("S -> 'the' 'goat'")
    text = "The goat saw the door with the crow. The crow tried to find the fence."
    first, second = fastparse.load(tmp_path / "model").with_options(k_best=5).parse(text).sentences
    assert len(first.k_best_trees) == 2 and str(first.tree).startswith("(TOP (S (NP (DT The)")
    assert second.fallback
    with pytest.raises(FastparseError, match="its terminals must be tags"):
        LRParser.train(bracket_files[0], grammar=path)
