"""The spine parser: derivations, its chart against brute force, and its pruner."""

import random
import re
from itertools import groupby, pairwise, product
from pathlib import Path

import numpy as np
import pytest
import toy
from scipy.special import log_softmax
from test_trees import ENGLISH, random_tree

from fastparse import SpineParser, Tree, read_trees
from fastparse.arcs.parts import Graph
from fastparse.constituency.spine import search
from fastparse.constituency.spine.derivations import Adjunction, derive, phrases_of, read_grammar
from fastparse.constituency.spine.features import atoms_of
from fastparse.constituency.spine.pruner_training import likelihood_slopes
from fastparse.constituency.spine.pruning import component_marginals, node_tags, offers_of, prune
from fastparse.core.strings import offsets_of
from fastparse.kernels.arcs.nodes import Attributes
from fastparse.kernels.constituency.spine import items
from fastparse.kernels.constituency.spine.components import CLASSES, COMPONENTS, WIDTH
from fastparse.kernels.constituency.spine.grammar import FURTHER, REGULAR, SISTER, TAG
from fastparse.kernels.constituency.spine.pruning import Lattice
from fastparse.kernels.learning.states import Words
from fastparse.parser import from_bytes


def marked(text):
    return ENGLISH.mark(Tree.fromstring(text))


def blank_graph(*lengths):
    """Its first sentence's root is node 1."""
    lengths, records = np.array(lengths, np.int32), np.zeros((max(lengths) + 1, 16), np.uint16)
    tags = np.zeros(len(records), np.int32)
    words, attributes = (
        Words(records, tags, tags, tags),
        Attributes(records, np.zeros((1, 2), np.int32)),
    )
    return Graph(attributes, words, 0 * lengths, lengths)


def lattice_of(graph, arcs, senses):
    """From rows of modifier, head and label by head, and rows of node and spine."""
    arcs, senses = np.array(arcs, np.int32), np.array(senses, np.int32)
    by_head, by_node = (
        offsets_of(np.bincount(nodes, minlength=len(graph.free)))
        for nodes in (arcs[:, 1], senses[:, 0])
    )
    arc_scores, sense_scores = (np.zeros(len(rows), np.float32) for rows in (arcs, senses))
    return Lattice(arcs, arc_scores, by_head, senses[:, 1].copy(), sense_scores, by_node)


def projective_trees(size):
    trees = map(list, product(range(size + 1), repeat=size))
    return [heads for heads in trees if toy.is_tree(heads) and toy.is_projective(heads)]


def test_regular_adjunction_is_not_sister_adjunction():
    nested = derive(marked("(VP (VP (VBD ate) (NP (NN cake))) (NP (NN today)) (RB too))"))
    assert nested == [
        Adjunction(("VP",), 0, 0, SISTER),
        Adjunction(("NP",), 1, 1, SISTER),
        Adjunction(("NP",), 1, 1, REGULAR),
        Adjunction((), 1, 1, FURTHER),
    ]
    flat = derive(marked("(VP (VBD ate) (NP (NN cake)) (NP (NN today)) (RB too))"))
    assert flat == [word._replace(type=SISTER) for word in nested]


@pytest.mark.parametrize(
    "text, spine",
    [
        ("(VP (RB a) (VP (RB b) (VP (VB c)) (RB d)))", ("VP",)),
        ("(VP (RB a) (VP (VP (VB c)) (RB d)))", ("VP", "VP")),  # the left side skips a copy
        ("(VP (VP (VB c)))", ("VP", "VP")),
        ("(TOP (VP (VB c)) (. .))", ("VP", "TOP")),
    ],
)
def test_only_what_adjunction_cannot_add_stays_in_a_spine(text, spine):
    assert [word.spine for word in derive(marked(text)) if not word.head] == [spine]


def test_trees_come_back_from_their_derivations():
    rng = random.Random(0)
    trees = [ENGLISH.mark(random_tree(rng, 5)) for _ in range(300)]
    grammar, names, words = read_grammar(trees)
    assert {*grammar.labels[:, 3]} == {SISTER, REGULAR, FURTHER}
    expected, offsets = [], offsets_of([len(tree.words()) for tree in trees])
    for tree in trees:
        assert [word.head for word in derive(tree)] == ENGLISH.dependencies(tree)
        for first, end, node in tree.spans()[len(tree.children) == 1 :]:
            expected.append([first, end, TAG if node.word else names.index(node.label) + 1])
    words[:, 1] -= offsets[:-1].repeat(np.diff(offsets)) * (words[:, 1] >= 0)
    rows, sizes = phrases_of(grammar, words, offsets)
    assert rows.tolist() == expected
    assert sizes.tolist() == [len(tree.spans()) - (len(tree.children) == 1) for tree in trees]


def adjunctions_of(grammar, spines, labels, word, head):
    """Each position and label by which a word's spine can join its head's."""
    starts, phrases, table = (part.tolist() for part in grammar)
    for label in labels[word, head]:
        parent, child, modifier, kind, _ = table[label]
        if modifier == phrases[starts[spines[word] + 1] - 1]:
            if not head:
                yield 0, label
                continue
            for position in range(starts[spines[head]] + 1, starts[spines[head] + 1]):
                if phrases[position] == parent and (
                    kind != SISTER or phrases[position - 1] == child
                ):
                    yield position, label


def parts_of(grammar, spines, heads, joins):
    """A derivation's parts as kind, three words and two rows of atoms; None if it is not one."""

    def outward(head, step):
        return [word for word in heads if heads[word] == head and (word - head) * step > 0][::step]

    def edge(word, step):
        return edge(outward(word, step)[-1], step) if outward(word, step) else word

    def trigram(kind, word, others):
        third, label = (others[-1], joins[others[-1]][1] + 1) if others else (-1, 0)
        return kind, word, heads[word], third, joins[word][1] + 1, label

    for head, step in product(heads, (-1, 1)):
        side = [joins[word] for word in outward(head, step)]
        if any(a[0] > b[0] for a, b in zip(side, side[1:], strict=False)):
            return None
        for _, level in groupby(side, lambda join: join[0]):
            if not re.fullmatch("S*(RF*)*", "".join("SRF"[grammar.labels[k, 3]] for _, k in level)):
                return None
    parts, positions = [], len(grammar.labels) + 1
    for word, head in heads.items():
        (position, label), step = joins[word], 1 if word > head else -1
        spine, siblings = positions + grammar.starts[spines[word]], outward(head, step)
        parts += [
            (items.SENSE, word, word - 1, min(word + 2, len(heads) + 1), spine, 0),
            (items.PAIR, word, head, -1, 0, 0),
            (items.ARC, word, head, -1, label + 1, 0),
            (items.SITE, word, head, -1, positions + position, label + 1),
            trigram(items.SIBLING, word, siblings[: siblings.index(word)]),
            trigram(items.INNER, word, outward(word, -step)),
            trigram(items.OUTER, word, outward(word, step)),
            (items.FIRST, word, edge(word, -1), -1, spine, 0),
            (items.LAST, word, edge(word, 1), -1, spine, 0),
        ]
    return parts


@pytest.mark.parametrize("size, share", [(1, 1), (2, 1), (3, 0.8), (4, 0.5), (5, 0.4)])
def test_the_chart_ranks_every_derivation(size, share):
    texts = [
        "(S (NP (NN a)) (VP (VP (VB b) (NP (NN c)) (RB d)) (NP (NN e)) (NP (NN f))))",
        "(S (NP (NN a)) (S (NP (DT a) (NN b)) (VP (VB c))))",
        "(NP (NP (NN a)) (NP (NN b)) (NP (NP (NN c))) (NP (NN d)))",
        "(NP (DT a) (DT b) (NP (NN c) (RB d)))",
    ]
    grammar, rng = read_grammar(map(marked, texts))[0], random.Random(size)
    atoms, words, graph = atoms_of(grammar), range(1, size + 1), blank_graph(size)
    offered = {word: rng.sample(range(len(grammar.starts) - 1), 4 - size // 5) for word in words}
    labels = {
        (word, head): [
            label
            for label, side in enumerate(grammar.labels[:, 4].tolist())
            if side == (head and 1 + (word > head)) and (not head or rng.random() < share)
        ]
        for head, word in product(range(size + 1), words)
        if word != head
    }
    weights = {}

    def weight(*key):
        return weights.setdefault(key, rng.gauss(0, 1))

    expected = {}
    for tree, choice in product(projective_trees(size), product(*offered.values())):
        heads, spines = dict(enumerate(tree, 1)), dict(enumerate(choice, 1))
        options = [adjunctions_of(grammar, spines, labels, *arc) for arc in heads.items()]
        for joins in product(*options):
            if parts := parts_of(grammar, spines, heads, dict(enumerate(joins, 1))):
                rows = tuple((s, h - 1, *j) for s, h, j in zip(choice, tree, joins, strict=True))
                expected[rows] = sum(weight(*p[:4], *atoms[p[4]], *atoms[p[5]]) for p in parts)

    arcs = [(word + 1, head + 1, label) for (word, head), own in labels.items() for label in own]
    senses = [(1, 0), *((word + 1, spine) for word, own in offered.items() for spine in own)]
    lattice, too_large = lattice_of(graph, arcs, senses), np.zeros(1, np.bool_)
    (candidates,) = search.forests(grammar, graph, lattice, too_large)
    scores = [
        weight(kind, *(row[:3] - 1), *atoms[row[4]], *atoms[row[5]])
        for kind, rows in enumerate(candidates.rows)
        for row in rows
    ]
    chosen, totals = candidates.best(np.array(scores), len(expected) + 1)
    candidates.read(chosen, found := np.zeros((len(chosen), len(graph.free), 4), np.int32))
    found = found[:-1, graph.words] - (0, 2, 0, 0)  # heads count from the first word
    ranked = sorted(expected, key=expected.get, reverse=True)
    assert len(ranked) >= size**2 and [tuple(map(tuple, rows)) for rows in found.tolist()] == ranked
    assert totals[:, 0] == pytest.approx([*map(expected.get, ranked), -np.inf])


def test_the_pruners_marginals_and_gradient():
    graph, rng = blank_graph(4), np.random.default_rng(0)
    graph.connect(None, 1)
    arcs = {(word - 1, head - 1): k for k, (word, head) in enumerate(graph.arcs[:, :2].tolist())}
    scores = rng.normal(size=(len(arcs), WIDTH)).astype(np.float32)
    trees = np.array([[arcs[arc] for arc in enumerate(heads, 1)] for heads in projective_trees(4)])
    gold, classes = trees[7], rng.integers(CLASSES, size=(4, COMPONENTS))

    def likelihood(scores):
        scores = scores.reshape(-1, COMPONENTS, CLASSES)
        log_z = np.log(np.exp(scores).sum(2)[trees].prod(1).sum(0))
        return log_z, scores[gold[:, None], np.arange(COMPONENTS), classes].sum() - log_z.sum()

    log_z = component_marginals(graph, scores.copy())[0]
    assert log_z[:, 0] == pytest.approx(likelihood(scores)[0], 1e-4)
    steps = 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    differences = [likelihood(scores + step)[1] - likelihood(scores - step)[1] for step in steps]
    slopes = likelihood_slopes(graph, scores, graph.heads_of(gold), classes)
    assert slopes.ravel() == pytest.approx(np.array(differences) / 2e-6, abs=1e-4)


def test_labels_and_spines_are_the_best_within_the_margin(trained, bracket_files):
    parser, margin = trained("spine"), 12.0
    model, inventory, grammar = parser.model, parser.model.pruner.inventory, parser.model.grammar
    sentences = [tree.words()[::-1] for tree in read_trees(bracket_files[1])][:5]  # to leave doubt
    words = parser.pipeline.predict_tags(parser.pipeline.segment_tokens(sentences)[0])
    graph = Graph(model.attributes, words, words.sentences[:-1], np.diff(words.sentences))
    offers = offers_of(grammar, inventory)
    lattice = prune(grammar, model.pruner, offers, graph, tags := node_tags(graph, words), margin)

    starts, ids, _ = graph.features(model.pruner.scorer)
    sums = np.add.reduceat(model.pruner.weights[ids].astype(int), starts[:-1])
    scores = (sums * model.pruner.scorer.unit).astype(np.float32)
    logs = log_softmax(scores.reshape(-1, COMPONENTS, CLASSES), axis=2)
    logs += np.log(component_marginals(graph, scores)[1].T)[..., None] / COMPONENTS
    logs = logs[:, np.arange(COMPONENTS), inventory.classes].sum(2) + inventory.shares
    dependents, heads = graph.arcs[:, :2].T
    sides = np.where(graph.nodes.positions[heads] == 0, 0, 1 + (dependents > heads))
    logs[sides[:, None] != grammar.labels[:, 4]] = -np.inf

    def leaders(values, most):
        ranked = np.sort(values, axis=None)[::-1][:most] - values.max()
        return pytest.approx(ranked[ranked > -margin], abs=1e-3)

    def support(node, position):
        own, (below, phrase) = lattice.arcs[:, 1] == node, grammar.phrases[position - 1 :][:2]
        parent, child, _, kind, _ = grammar.labels[lattice.arcs[:, 2]].T
        fits = own & (parent == phrase) & ((kind != SISTER) | (child == below))
        return lattice.arc_scores[fits].max(initial=inventory.bare[position])

    assert len(lattice.arcs) > 3 * len(graph.words)
    for node in graph.words:
        own = lattice.arcs[:, 0] == node
        assert np.sort(lattice.arc_scores[own])[::-1] == leaders(logs[dependents == node], 48)
        spines, tops = inventory.spines[tags[node]].max(0), grammar.labels[lattice.arcs[:, 2], 2]
        for spine, (foot, end) in enumerate(pairwise(grammar.starts)):
            fits = own & (tops == grammar.phrases[end - 1])
            spines[spine] += lattice.arc_scores[fits].max(initial=-np.inf)
            spines[spine] += sum(support(node, position) for position in range(foot + 1, end))
        kept = lattice.sense_scores[slice(*lattice.senses_of[node : node + 2])]
        assert kept == (leaders(spines, 12) if spines.max() > -np.inf else pytest.approx([]))


def test_forests_outgrow_their_first_room(trained, bracket_files, monkeypatch):
    parser = trained("spine").with_search(pruning=20).with_options(k_best=3)
    sentences = [tree.words() for tree in read_trees(bracket_files[1])][:20]

    def lists():
        return [[tree.score for tree in s.k_best] for s in parser.parse_tokens(sentences).sentences]

    expected = lists()
    for enough in (1, 300):
        monkeypatch.setattr(search, "_ENOUGH_EDGES", enough)
        assert lists() == expected


def test_a_forest_that_is_too_large_is_pruned_harder(trained, bracket_files, monkeypatch):
    parser, trees = trained("spine").with_search(pruning=20), [*read_trees(bracket_files[1])]
    monkeypatch.setattr(search, "MOST_EDGES", 1000)
    assert [s.tree for s in parser.parse_tokens(map(Tree.words, trees)).sentences] == trees
    monkeypatch.setattr(search, "MOST_PARTS", 5)
    assert parser.parse_tokens([trees[0].words()]).sentences[0].fallback


def test_clusters_and_a_size_budget(bracket_files, tmp_path):
    (tmp_path / "paths").write_text("00\tgoat\t9\n01\tdoor\t9\n1\tsaw\t9\n")
    parser = SpineParser.train(bracket_files[1], clusters=tmp_path / "paths", megabytes=2, epochs=2)
    tree, loaded = next(read_trees(bracket_files[1])), from_bytes(parser.to_bytes())
    assert loaded.parse_tokens([tree.words()]).sentences[0].tree == tree


def test_the_manuals_example(bracket_files, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/reference/spine.md").read_text("utf-8")
    monkeypatch.chdir(bracket_files[0].parent)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert "(VP (VBD saw)" in capsys.readouterr().out
