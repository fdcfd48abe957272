"""Running the two passes of a lexicalised model, and the memory that they work in."""

import math

import numpy as np

from fastparse.constituency import charts
from fastparse.constituency.coarse_pass import CoarsePass
from fastparse.constituency.generative.lexicalised_training import Model
from fastparse.constituency.generative.model import Sentences
from fastparse.constituency.parses import Parses
from fastparse.kernels.constituency.generative.agenda import Agenda
from fastparse.kernels.constituency.generative.beam import Grammar, Thresholds
from fastparse.kernels.constituency.generative.counts import WIDTH
from fastparse.kernels.constituency.generative.events import CLOSED, LEFT, RIGHT, TaggedSentence
from fastparse.kernels.constituency.generative.items import ItemForest
from fastparse.kernels.constituency.generative.lexicalised import parse_lexicalised
from fastparse.kernels.constituency.generative.moves import Chart
from fastparse.kernels.constituency.generative.survivors import (
    BUILT,
)
from fastparse.kernels.core.arrays import Array, Ints

_MOST_EDGES_A_WORD, _MORE_EDGES = 10_000, 100_000  # a sentence that needs more gets the fallback
_FIRST_ROOM, _GROWTH = 500, 8  # a word's share of edges, and the factor on too little
_MEMO = 1 << 17


def _new_forest(size: int) -> ItemForest:
    return ItemForest(
        np.empty((size + 1, WIDTH), np.uint16),
        np.empty((size + 1, 4), np.int32),
        np.empty((size + 1, 3)),
        np.empty(size + 1, np.uint64),
        np.empty((size, 4), np.int32),
        np.empty(size),
        np.zeros(3, np.int64),
        np.zeros(1 << 12, np.int32),
    )


def _new_agenda(size: int) -> Agenda:
    items, events = np.empty((2, size, WIDTH), np.uint16)
    move_keys, keys = np.empty((2, size), np.uint64)
    moves = items, np.empty((size, 3), np.int32), np.empty(size), move_keys
    return Agenda(*moves, events, np.empty((size, 2), np.uint32), keys, np.zeros(2, np.int64))


def _new_room(longest: int, edges: int, tables: int) -> tuple[Chart, ItemForest, Agenda]:
    chart = Chart(
        np.empty((edges + 1, 2), np.uint32),
        np.empty(edges + 1, np.float32),
        np.empty((longest, longest, 4), np.uint32),
        np.full((tables, 2), -np.inf, np.float32),
        np.empty((2, tables + 1), np.uint32),
    )
    return chart, _new_forest(edges), _new_agenda(edges)


def _grammar_of(model: Model) -> Grammar:
    coarse = model.coarse
    phrases, projections, attachments = coarse.phrases, coarse.projections, coarse.attachments
    roles = np.full((coarse.program.tables, 2), -1, np.int32)
    heads, parents = np.nonzero(projections[..., RIGHT] >= 0)
    for side in (RIGHT, LEFT):
        roles[projections[heads, parents, side]] = np.column_stack([0 * parents + side, parents])
    roles[phrases[:, BUILT]] = [(CLOSED, symbol) for symbol in range(len(phrases))]
    rows = np.zeros((len(coarse.operands), 3), np.uint32)
    sides, parents, _ = places = np.nonzero(attachments >= 0)
    rows[attachments[places], :2] = np.column_stack([sides, parents])
    rows[:, 2] = coarse.operands[:, 0]
    own = model.symbols, model.counts, model.cases, model.signatures, model.subcats, model.frames
    shared = phrases, projections, attachments, coarse.priors
    return Grammar(*own, model.generative, *shared, roles, rows)


class TwoPasses:
    """The coarse pass lists what is likely in a run of sentences, and then the chart reads that."""

    def __init__(self, model: Model) -> None:
        self._coarse, self._grammar = CoarsePass(model.coarse), _grammar_of(model)

    def run(
        self, sentences: Sentences, tags: Ints, leaves: Array, search: Thresholds, k: int
    ) -> tuple[Parses, Array]:
        """The `k` best derivations of each sentence and the best score, or only their log total.

        `tags` are the tagger's as symbols, and `leaves` are as for `prune_sentences`.
        """
        grammar, lengths, longest = self._grammar, sentences.lengths, int(sentences.lengths.max())
        tallies, totals = np.empty((longest + 1, 2), np.int32), np.full(len(lengths), -np.inf)
        text = TaggedSentence(grammar.symbols, sentences.words, tags, tallies)
        memo = np.zeros(min(_MEMO, 256 << len(leaves).bit_length()), np.uint64)
        size, most = _FIRST_ROOM * longest, _MOST_EDGES_A_WORD * longest + _MORE_EDGES
        room = _new_room(longest, size, len(grammar.roles))
        out = charts.new_output(lengths, k, most)
        given = grammar, search, text, sentences.starts, lengths
        runs = self._coarse.prune(sentences.starts, lengths, leaves, math.exp(search.least))
        for first, left in runs:
            while len(left.sentences) > 1:
                done = parse_lexicalised(*given, first, left, *room, memo, out, totals)
                if done < len(left.sentences) - 1 and size < most:
                    size = min(_GROWTH * size, most)
                    room = _new_room(longest, size, len(grammar.roles))
                else:
                    done += 1  # past the end, or past a sentence that can never fit
                first, left = first + done, left._replace(sentences=left.sentences[done:])
        np.maximum.at(totals, (parses := Parses.of(out.parses)).sentences, parses.scores)
        return parses, totals
