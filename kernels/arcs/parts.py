"""The candidate parts of trees: the second-order parts of some arcs, and their cells in charts."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.arcs.nodes import NOTHING, Nodes
from fastparse.kernels.core.arrays import Array, Ints, Matrix
from fastparse.kernels.core.jit import inner, kernel

# Kinds of part. Besides its arc, one has the head's previous dependent on that side, or the
# dependent's outermost one towards the head or away from it; or NOTHING where there is none.
ARC, SIBLING, INNER, OUTER = range(4)
DEPENDENT, HEAD, OTHER, OTHER_ARC = range(4)  # the columns of a part
SOLE = -2  # as the OTHER_ARC of a word's only arc, which is in every tree and so needs no score


class Parts(NamedTuple):
    """Arcs come first, by dependent, and then each other kind by arc."""

    rows: Matrix
    arcs_of: Ints  # offsets of each node's arcs, as their dependent
    starts: Matrix  # [kind, arc]: offsets of the arc's parts of that kind
    children: Ints  # the arcs by head, and then by dependent
    children_of: Ints  # offsets into those


@inner
def put_part(rows: Matrix, at: int, dependent: int, head: int, other: int, other_arc: int) -> None:
    row = rows[np.uint64(at)]
    row[DEPENDENT], row[HEAD], row[OTHER], row[OTHER_ARC] = dependent, head, other, other_arc


@inner
def belongs(kind: int, dependent: int, head: int, other: int) -> Any:
    if kind == OUTER:
        return (other > dependent) == (dependent > head)
    return min(dependent, head) < other < max(dependent, head)


@kernel
def list_second_order(nodes: Nodes, parts: Parts) -> int:
    """Add the parts of the other kinds in `parts.starts`. Returns the number of all parts."""
    rows, at = parts.rows, int(parts.arcs_of[-1])
    arcs = at
    for kind in range(SIBLING, len(parts.starts)):
        for arc in range(arcs):
            parts.starts[kind, arc], dependent, head = at, rows[arc, DEPENDENT], rows[arc, HEAD]
            put_part(rows, at, dependent, head, NOTHING, -1)
            at += 1
            parent = head if kind == SIBLING else dependent
            if nodes.positions[parent] == 0:  # the root has one dependent
                continue
            for other in parts.children[parts.children_of[parent] : parts.children_of[parent + 1]]:
                put_part(rows, at, dependent, head, rows[other, DEPENDENT], other)
                at += belongs(kind, dependent, head, rows[other, DEPENDENT])
        parts.starts[kind, arcs] = at
    return at


@kernel
def index_children(rows: Matrix, children: Ints, children_of: Ints) -> None:
    """A counting sort of the arcs by head. `children_of` starts at 0 and has a spare cell."""
    for arc in range(len(children)):
        children_of[rows[arc, HEAD] + 2] += 1
    for node in range(2, len(children_of)):
        children_of[node] += children_of[node - 1]
    for arc in range(len(children)):
        children[children_of[rows[arc, HEAD] + 1]] = arc
        children_of[rows[arc, HEAD] + 1] += 1


@kernel
def chart_cells(nodes: Nodes, arcs: Matrix, size: int, cells: Array) -> None:
    """Each arc's flat index in `[sentence, dependent, head]`."""
    for arc in range(len(arcs)):
        dependent, head = np.uint64(arcs[arc, DEPENDENT]), np.uint64(arcs[arc, HEAD])
        cell = (nodes.owners[dependent] * size + nodes.positions[dependent]) * size
        cells[arc] = cell + nodes.positions[head]


@kernel
def mark_arcs(nodes: Nodes, arcs: Matrix, heads: Array, chosen: Array) -> None:
    """Whether each arc is in the trees `heads[sentence, dependent]`."""
    for arc in range(len(arcs)):
        dependent, head = np.uint64(arcs[arc, DEPENDENT]), np.uint64(arcs[arc, HEAD])
        sentence, position = nodes.owners[dependent], nodes.positions[dependent]
        chosen[arc] = heads[np.uint64(sentence), np.uint64(position)] == nodes.positions[head]


@kernel
def sibling_cells(nodes: Nodes, parts: Parts, size: int, heads: int, cells: Array) -> None:
    """Each sibling part's flat index in `[sentence, dependent, place among its heads, sibling]`."""
    rows, starts = parts.rows, parts.starts[SIBLING]
    for arc in range(len(starts) - 1):
        dependent = np.uint64(rows[arc, DEPENDENT])
        row = (nodes.owners[dependent] * size + nodes.positions[dependent]) * heads
        row += arc - parts.arcs_of[dependent]
        for part in range(np.uint64(starts[arc]), np.uint64(starts[arc + 1])):
            other = np.uint64(rows[part, OTHER] or rows[part, HEAD])
            cells[np.uint64(np.int64(part) - starts[0])] = row * size + nodes.positions[other]
