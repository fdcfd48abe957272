"""Heads and labels that the input fixes."""

from typing import NamedTuple

import numpy as np

from fastparse import inference
from fastparse.arcs import ARCS, Graph, groups
from fastparse.core.batch import Batch
from fastparse.core.errors import InputError
from fastparse.core.strings import digests, pack
from fastparse.formats import conllu
from fastparse.kernels.arcs.candidates import FREE, NOT_ROOT
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.formats.conllu_reader import NO_HEAD
from fastparse.words.tagger import has_value

UNCONSTRAINED, PROJECTIVE, CROSSING = range(3)


class Constraints(NamedTuple):
    heads: Ints  # of each word, or NO_HEAD
    labelled: Array  # whether each word has a label
    witness: Ints  # the heads of some tree that obeys, which pruning must keep
    classes: Array  # of each sentence

    def of(self, graph: Graph) -> tuple[Ints, Ints]:
        """The kept and the fixed heads of the graph's nodes."""
        fixed, free = graph.as_nodes(self.heads), self.heads[graph.sources] == NO_HEAD
        fixed[graph.words[free]] = np.where(self.labelled[graph.sources[free]], NOT_ROOT, FREE)
        return graph.as_nodes(self.witness), fixed

    def allowed(self, firsts: Array, size: int) -> Array:
        """Which arcs obey, by sentence, dependent and head, given each sentence's first word."""
        places = np.arange(size)
        words = np.minimum(firsts[:, None] + places - 1, len(self.heads) - 1)
        fixed = self.heads[words][..., None]
        free = (fixed == NO_HEAD) & ~(self.labelled[words][..., None] & (places == 0))
        arcs: Array = free | (fixed == places)
        return arcs


def _refusal(batch: Batch, sentence: int, cause: str) -> InputError:
    assert batch.table is not None
    row = batch.table.word_rows[batch.sentences[sentence]]
    return InputError(f"{conllu.locate(batch, sentence, row)}: {cause}")


def read_constraints(batch: Batch, longest: int) -> Constraints:
    """A label without a head still says whether the word is the root. Raises if no tree obeys."""
    lengths, labelled = np.diff(batch.sentences), has_value(batch.labels)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    root = digests(batch.labels) == digests(pack(["root"]))
    heads = np.where(root & (batch.heads == NO_HEAD), np.int32(0), batch.heads)
    for word in np.flatnonzero((heads != NO_HEAD) & ((heads < 0) | (heads > lengths[owners]))):
        raise _refusal(batch, owners[word], "a given head is not in the sentence")
    chosen = np.unique(owners[(heads != NO_HEAD) | labelled])
    for sentence in chosen[lengths[chosen] > longest]:
        raise _refusal(batch, sentence, f"heads can be kept in sentences of up to {longest} words")

    witness, classes = np.zeros(len(heads), np.int32), np.zeros(len(lengths), np.int8)
    constraints = Constraints(heads, labelled, witness, classes)
    for group in groups(lengths, chosen, ARCS):
        firsts, places = batch.sentences[group], np.arange(lengths[group[0]] + 1)
        nearness = -np.abs(places[:, None] - places).astype(np.float32)
        scores = np.where(constraints.allowed(firsts, len(places)), nearness, np.float32(-np.inf))
        trees, totals = inference.eisner(scores, lengths[group])
        classes[group] = np.where(crossing := totals == -np.inf, CROSSING, PROJECTIVE)
        if crossing.any():
            trees[crossing] = inference.mst(scores[crossing], lengths[group[crossing]])[0]
        witness[(firsts[:, None] + places - 1)[trees >= 0]] = trees[trees >= 0]
        classes[group[trees[:, 1] < 0]] = -1
    for sentence in np.flatnonzero(classes < 0).tolist():
        raise _refusal(batch, sentence, "the given heads make a cycle, or leave no single root")
    return constraints
