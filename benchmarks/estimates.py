"""The least work that a call of each hot kernel needs, from its arguments.

Only the inner loop's arithmetic and its reads of weights count: no bookkeeping, and no branches.
"""

from typing import NamedTuple

import numba
import numpy as np

from fastparse.kernels.arcs import scoring
from fastparse.kernels.arcs.candidates import CONTEXTS, PAIRS, count_contexts, list_arcs
from fastparse.kernels.arcs.nodes import COARSE_TAGS
from fastparse.kernels.constituency.guide import CLASSES, ROLES
from fastparse.kernels.inference import arcs, bands, semirings, siblings, tasks
from fastparse.kernels.learning import window
from fastparse.kernels.learning.decision_trees import DecisionTrees
from fastparse.kernels.learning.hypergraph import EDGES
from fastparse.kernels.learning.linear import Features
from fastparse.kernels.learning.network import Network
from fastparse.learning.linear import ALL_ONES

LANES, LINE = 16, 64


class Work(NamedTuple):
    operations: float = 0  # on 64 bytes
    reads: float = 0  # of a cache line, from a table too large for the first cache
    misses: float = 0  # of the second cache


@numba.njit
def _misses(lines):
    """Of reading these lines in turn, through a cache of 1 MiB with four ways."""
    sets, count = np.full((1 << 12, 4), -1), 0
    for line in lines:
        ways, before = sets[line & 0xFFF], np.int64(line)
        for way in range(4):  # move to the front
            ways[way], before = before, ways[way]
            if before == line:
                break
        count += before != line
    return count


def _network(network, decisions, classes):
    """Each line of int8 is widened and added in two halves; each class is a dot product."""
    lines = network.rows.shape[1] / LINE
    rows = decisions * len(network.templates) * lines
    cold = np.count_nonzero(np.diff(network.templates[:, 0].astype(int)) * lines * LINE > 32_768)
    return Work(4 * rows + 4 * classes * lines, decisions * cold * lines)


def _training(learner, decisions):
    """Rows of float32 are summed, and then moved."""
    rows = decisions * len(learner.templates) * learner.rows.shape[1] / LANES
    return Work(2 * rows, rows)


def _classify(classifier, records, bounds, _sets, labels, runners_up):
    window.candidate_sets(classifier.candidates, records, sets := np.empty_like(labels))
    sizes = classifier.candidates.members[sets].astype(int)
    return _network(classifier.network, np.count_nonzero(sizes > 1), sizes[sizes > 1].sum())


def _transitions(network, words, beam=1):
    moves = 2 * len(words.tags) * beam
    return _network(network, moves, 3 * moves)


def _greedy(network, shortcut, _, words, *rest):
    """A shortcut adds a row for each template, and leaves the network at least a third."""
    moves, rows = 2 * len(words.tags), len(shortcut.templates)
    if not rows:
        return _transitions(network, words)
    operations, loads, *_ = _network(network, moves / 3, moves)
    return Work(operations + 2 * moves * rows, loads + moves * rows)


def _history(system, scorer, beam, words, order, *_):
    """At least two decisions a word for each path, in a beam that pruning does not thin."""
    decisions = 2 * np.diff(words.sentences)[order].sum() * beam.width
    if isinstance(scorer, Network):
        return _network(scorer, decisions, 2 * decisions)
    if isinstance(scorer, DecisionTrees):
        return Work(0, decisions * np.log2(len(scorer.nodes)))  # from a root to a leaf
    return Work(0, decisions * np.diff(scorer.ranges).mean())


def _score_rows(hasher, weights, unit, nodes, keys, rows, scores):
    """Sixteen features are hashed in about six operations; each weight is a byte."""
    most = hasher.plain + hasher.between * COARSE_TAGS
    starts, ids = np.zeros(len(rows) + 1, np.int64), np.empty(most * len(rows) + LANES, np.uint32)
    scoring.list_features(hasher, nodes, keys, rows, Features(starts, ids, ALL_ONES))
    ids = ids[: starts[-1]]
    return Work(6 * len(ids) / LANES, len(ids), _misses(ids // LINE))


def _prune_arcs(nodes, candidates, sieve, keys, rows, arcs_of):
    """A weight of each template, for each arc that is scored."""
    rows = np.empty((int((np.diff(nodes.roots) ** 2).sum()), 4), np.int32)
    rows = rows[: list_arcs(nodes, candidates, rows, arcs_of.copy())]
    count_contexts(nodes, rows, candidates.kept, counts := np.zeros((PAIRS, CONTEXTS, 2), np.int64))
    arcs = counts[sieve.contexts[:, None] >> np.arange(CONTEXTS, dtype=np.uint64) & 1 > 0].sum()
    return Work(6 * arcs, arcs * sieve.hasher.plain)


def _score_parts(features, state, scores):
    ids = features.ids[features.starts[0] : features.starts[len(scores)]]
    return Work(0, len(ids), _misses(ids // (LINE // state.strides[0])))


def _solve(problem, recursion, task, ring, scores, columns, order, lengths, *_):
    """An edge is a product and a sum; on the way out, two products and two sums more."""
    kinds = {arcs.Arcs: 3, arcs.Siblings: 5}  # of edge, each n³/6 times
    edges = kinds.get(type(problem), 1) * ((lengths + 1.0) ** 3).sum() / 6
    each = 6 if isinstance(task, tasks.Marginals) else 2
    each += isinstance(ring, semirings.Viterbi)  # the choice is kept
    cells = (lengths**2.0).sum() * scores.itemsize / LINE
    return Work(each * edges * scores.itemsize / LINE, cells)


def _plain(problem, recursion, arrays, allowed, order, sizes, *_):
    """An edge is one multiply-add on the way in, and two on the way out."""
    kinds = {bands.PlainArcs: 3, siblings.PlainSiblings: 5}.get(type(problem), 1)
    edges, lines = kinds * (sizes**3.0).sum() / 6, arrays[0].itemsize / LINE
    return Work(3 * edges * lines, (sizes**2.0).sum() * lines)


def _abreast(room, floor, scores, lengths, *_):
    squares = _squares(lengths, slice(None))
    return Work((lengths**3.0).sum() / LANES + 11 * squares, 2 * squares)


def _words_in_rules(scores, rows, weights, *_):
    exponentials = len(rows) * scores[0].nbytes / LINE
    products = (
        weights.first.nbytes + weights.terms[..., 0].size * weights.beside[0, 0, 0].nbytes
    ) / LINE
    return Work(11 * exponentials + products * weights.terms.shape[2], exponentials)


def _dense_sums(weights, *_):
    batch, parents, n, _ = weights.first.shape
    products = n**3 / 6 * parents**2 + n**2 / 2 * parents**3
    return Work(batch * products * weights.first.itemsize / LINE)


def _factored(program, lengths):
    n = lengths.astype(float)
    in_cell = sum(len(terms.weights) for terms in (program.word_first, program.word_last))
    in_cell += len(program.steps.weights)
    edges = len(program.products.weights) * (n**3 - n).sum() / 6 + in_cell * (n * n / 2).sum()
    return Work(2 * edges / LANES)


def _coarse(products, lengths):
    """The inside pass. The outside pass visits only likely cells, and is not counted."""
    n, steps = lengths.astype(float), np.count_nonzero(products.steps.weights)
    return Work((2 * products.phrasal * (n**3 - n) / 6 + steps * n * (n + 1) / 2).sum() / LANES)


def _guided(lengths):
    """The guide's inside pass. What it leaves for the sparse chart is not counted."""
    n = lengths.astype(float)
    return Work(CLASSES * ((n**3 - n) / 6 + ROLES * n * (n - 1) / 2).sum() / LANES)


def _lstm(gates, first_panel, backward, bounds, source, memory):
    """The products of four gates, with 64 bytes in an operation."""
    width = memory.states.shape[1]
    return Work(int(bounds[-1] - bounds[0]) * 4 * width * (source.shape[1] + width) / LINE)


def _spines(chart, *_):
    """Each edge of the forest reads its two children."""
    return Work(0, 2 * chart.forest.used[EDGES])


def _squares(lengths, order):
    return ((lengths[order] + 1.0) ** 2).sum() / LANES


def _exponentials(source, rows, out, shifts):
    """A maximum, and then about ten operations for each `exp`."""
    return Work(11 * out.nbytes / LINE, out.nbytes / LINE)


ESTIMATES = {
    "window.classify": _classify,
    "window.train_window": lambda learner, *rest: _training(learner, len(rest[-1])),
    "greedy.parse_greedy": _greedy,
    "greedy.train_greedy": lambda learner, _, words, *rest: _training(learner, 2 * len(words.tags)),
    "beam.parse_beam": lambda network, _, words, order, beam, *rest: _transitions(
        network, words, beam
    ),
    "labels.label_arcs": lambda model, *rest: _network(model.network, *[len(rest[-1])] * 2),
    "lexicon.describe": lambda _, forms, *rest: Work(0, 2 * len(forms.spans)),
    "lstm.run_lstm": _lstm,
    "dense.project": lambda layer, source, out: Work(len(source) * layer.weights.size / LINE),
    "scoring.score_rows": _score_rows,
    "pruning.prune_arcs": _prune_arcs,
    # Each arc joins two spans, and extends its dependent's: a sum and a maximum for each.
    "eisner.best_projective": lambda nodes, parts, *rest: Work(
        4 * (np.diff(nodes.roots)[nodes.owners[parts.rows[:, 0]]] / 2 / LANES).sum()
    ),
    "linear.score_parts": _score_parts,
    "tasks.solve": _solve,
    "arborescence.best_trees": lambda _, n, order, *rest: Work(*[_squares(n, order)] * 2),
    "laplacian.all_marginals": lambda _, scores, n, order, *rest: Work(
        (n[order] ** 3.0).sum() / LANES + 22 * _squares(n, order), 2 * _squares(n, order)
    ),
    "plain.plain_marginals": _plain,
    "abreast.marginals_abreast": _abreast,
    "dense.sum_in_words": _words_in_rules,
    "dense.dense_sums": _dense_sums,
    "tensors.scale_rows": _exponentials,
    "tensors._multiply": lambda a, b, out: Work(out.nbytes * a.shape[3] / LINE),
    "calls.find_parses": _history,
    "hypergraph.best_derivations": lambda forest, *rest: Work(0, 2 * len(forest.edges)),
    "hypergraph.sum_derivations": lambda forest, *rest: Work(0, 4 * len(forest.edges)),
    "anchor_features.extract": lambda _, text, origins, bounds, anchors, out: Work(
        6 * out.starts[bounds[-1]] / LANES
    ),
    "glr.parse_glr": lambda *call: Work(0, 2 * call[-1].forest.used[EDGES]),  # action and goto
    "pruning.prune": lambda *call: _guided(call[5]),
    "guided.parse_guided": lambda *call: _guided(call[5]),
    "chart.add_sentences": _spines,
    "pruning.choose_labels": lambda *call: Work(*[call[5].nbytes / LINE] * 2),  # of the classes
    "scoring.score_trees": lambda trees, *rest: Work(0, 2 * len(trees.nodes)),  # two scopes a node
    "features.find_differences": lambda *call: Work(0, call[-1][1]),  # a look-up for each entry
    "linear.adagrad_step": lambda features, amounts, *rest: Work(
        0, 2 * np.diff(features.starts)[: len(amounts)][amounts != 0].sum()
    ),
    "viterbi.parse_best": lambda program, _, starts, n, *rest: _factored(program, n),
    "pruning.prune_sentences": lambda closure, *rest: _coarse(closure.products, rest[4]),
}
