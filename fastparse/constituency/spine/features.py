"""The templates of the spine parser, in the notation of the graph-based parsers."""

from functools import partial

import numpy as np

from fastparse.arcs import Attributes
from fastparse.arcs import features as graph
from fastparse.arcs.scorer import EXTRA, LABEL_ATOMS, Scorer
from fastparse.kernels.constituency.spine.components import WIDTH
from fastparse.kernels.constituency.spine.grammar import (
    CHILD,
    MODIFIER,
    PARENT,
    SIDE,
    TYPE,
    SpineGrammar,
)
from fastparse.kernels.core.arrays import Matrix
from fastparse.learning.arrays import row_numbers
from fastparse.learning.templates import Attribute
from fastparse.words.tagged import TaggedCorpus

# Of an unlabelled arc, for each component of its label.
COMPONENTS = """
    h.pos m.pos p.distance, h.frequent m.upos p.direction, h.upos m.frequent p.direction,
    h.word p.direction, m.word p.direction, h.pos m.pos p.direction p.like_head|p.like_dependent,
    hl.pos|hr.pos h.pos p.direction, hl.common|hr.common h.upos p.direction,
    ml.common|mr.common m.upos p.direction, ml.pos m.pos mr.pos p.direction,
    ml.before ml.upos m.pos m.after mr.after, hl.before hl.upos h.pos h.after hr.after,
    h.pos m.pos hl.pos|hr.pos|ml.pos|mr.pos p.direction,
    h.before|h.after h.upos m.upos m.before|m.after p.distance,
    h.upos m.pos m.marker p.direction, h.pos m.upos h.marker p.direction,
    h.upos m.upos m.runner_up|h.runner_up p.direction, h.suffix3 m.upos p.direction,
    h.upos m.suffix3|m.shape p.direction, h.common m.common p.distance
"""
COMPONENTS_BETWEEN = "h.upos p.between m.pos p.direction"
CLUSTER_COMPONENTS = "h.cluster|m.cluster p.direction"

# Of a word m; h is the word before it, and x the second after it.
SENSES = """
    m.pos m.runner_up? p.spine, m.word|m.suffix3|m.shape p.spine, m.word p.top|p.bottom,
    hl.pos|ml.pos|mr.pos|x.pos m.upos p.spine, hl.frequent|ml.word|mr.word|x.frequent p.spine,
    ml.pos m.pos mr.pos p.spine, hl.pos ml.pos m.pos p.spine, m.pos mr.pos x.pos p.spine,
    m.pos ml.common|mr.common p.spine, m.word ml.upos|mr.upos p.spine, m.pos m.marker p.spine
"""
# A label is its `joint` (parent, head child, type and side) and its `modifier`; `parent` has the
# side too. The unlabelled arc has the graph-based parsers' templates.
ARCS = """
    p.distance p.label, h.pos|m.pos|h.word|m.word p.label, h.pos m.pos p.distance? p.label,
    h.word m.pos p.label, h.pos m.word p.label, h.word m.word p.parent,
    h.word|m.word p.joint, h.word p.direction p.modifier, m.frequent p.distance p.label,
    h.suffix3|m.suffix3|h.runner_up|m.runner_up|h.prefix4|m.prefix4 p.label,
    h.shape m.shape p.label,
    hl.pos|hr.pos h.pos p.label, ml.pos|mr.pos m.pos p.label,
    hl.frequent|hr.frequent|ml.frequent|mr.frequent|h.marker|m.marker p.label,
    h.before|h.after h.upos m.upos m.before|m.after p.label,
    p.like_head p.like_dependent p.label
"""
ARCS_BETWEEN = "p.between p.label"
SITES = "p.position p.label2, h.upos p.position p.modifier2"
# Atoms that end in 2 are of the label of x, the sibling or grandchild.
SIBLINGS = """
    p.label2 p.gap? p.label, p.joint2 p.joint, p.modifier2 p.label,
    x.pos m.pos p.label2 p.joint, h.pos x.pos m.pos p.parent, x.frequent p.joint2 p.label,
    m.frequent p.label2 p.joint, h.word p.modifier2 p.label, x.frequent m.frequent p.parent,
    x.word m.pos p.parent, x.pos m.word p.parent, x.shape|x.suffix3 m.shape p.joint2 p.joint,
    x.after|m.after|m.before x.pos m.pos p.joint
"""
GRANDCHILDREN = """
    p.label2 p.label, p.label2 p.modifier, x.pos m.pos p.joint2 p.label,
    h.pos m.pos x.pos p.parent, x.frequent p.parent2 p.label, m.frequent p.label2 p.joint,
    h.word p.modifier2 p.label, h.word x.word p.parent, h.word m.frequent x.pos p.parent,
    h.pos m.frequent x.word p.parent, hl.pos|hr.pos x.pos p.label
"""
# h is the first or last word of the highest phrase of m.
BOUNDS = """
    hl.pos h.pos hr.pos p.top, hl.frequent|h.frequent|hr.frequent p.top, p.distance p.spine,
    {out}.pos h.pos p.distance p.top, {out}.common m.pos p.top, {out}.{on} {out}.common h.upos p.top
"""
CLUSTER_SENSES = "m.cluster|ml.bits6|mr.bits6 p.spine"
CLUSTER_ARCS = "h.cluster|m.cluster p.label, h.bits6 m.bits6 p.label"
CLUSTER_TRIGRAMS = "h.bits4 m.bits4 x.bits4 p.parent, x.cluster p.label"

_OF_LABELS = "label", "parent", "modifier", "joint"
_OF_POSITIONS = "position", "spine", "top", "bottom"
MOST_ROWS, MOST_COMPONENT_ROWS = 1 << 17, 1 << 13  # of a template
_PARSER_SHARE = 0.7  # of a size budget, so that the pruners fit too


def atoms_of(grammar: SpineGrammar) -> Matrix:
    """A row of zeros, then the atoms of each label, then those of each position."""
    starts, phrases, labels = grammar

    spine = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    tops = starts[1:] - 1
    of_labels = np.arange(len(labels)), row_numbers(labels[:, [PARENT, SIDE]]), labels[:, MODIFIER]
    of_positions = np.arange(len(spine)), spine, phrases[tops][spine]
    bottoms = phrases[np.minimum(starts[:-1] + 1, tops)][spine]
    joints = row_numbers(labels[:, [PARENT, CHILD, TYPE, SIDE]])
    tables = (*of_labels, joints), (*of_positions, bottoms)
    rows = [np.zeros((1, LABEL_ATOMS)), *(np.column_stack(table) + 1 for table in tables)]
    return np.concatenate(rows).astype(np.uint16).astype(np.int32)


def blank_scorers(
    data: TaggedCorpus, attributes: Attributes, grammar: SpineGrammar
) -> tuple[Scorer, Scorer]:
    """The components' and the parser's, with tables to suit the amount of data."""
    corpus, names = data.corpus, graph.named_attributes(data.corpus, attributes)
    tables = np.split(atoms_of(grammar), [len(grammar.labels) + 1])
    for table, own in zip(tables, (_OF_LABELS, _OF_POSITIONS), strict=True):
        for column, (name, size) in enumerate(zip(own, (table.max(0) + 1).tolist(), strict=True)):
            names[name] = Attribute(EXTRA + column, size)
            names[f"{name}2"] = Attribute(EXTRA + LABEL_ATOMS + column, size)
    rows = 1 << max(len(corpus.treebank.form).bit_length(), 12)

    both = partial(graph.with_clusters, corpus)

    kinds = [
        (both(SENSES, CLUSTER_SENSES), ""),
        (both(graph.ARCS, graph.CLUSTER_ARCS), graph.BETWEEN),
        (both(ARCS, CLUSTER_ARCS), ARCS_BETWEEN),
        (SITES, ""),
        (SIBLINGS, ""),
        *[(both(GRANDCHILDREN, CLUSTER_TRIGRAMS), "")] * 2,
        (BOUNDS.format(out="hl", on="before"), ""),
        (BOUNDS.format(out="hr", on="after"), ""),
    ]
    sections = [section for kind in kinds for section in kind]
    components = [both(COMPONENTS, CLUSTER_COMPONENTS), COMPONENTS_BETWEEN]
    wide_rows = min(rows // 4, MOST_COMPONENT_ROWS)
    return (
        graph.blank_scorer(components, names, wide_rows, data.room / WIDTH),
        graph.blank_scorer(sections, names, min(rows, MOST_ROWS), _PARSER_SHARE * data.room),
    )
