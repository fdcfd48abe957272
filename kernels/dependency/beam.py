"""The arc-hybrid system under beam search.

A path's score is the sum of its moves' raw scores. Each arc takes its locally best label.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import LANES, Array, Ints
from fastparse.kernels.core.jit import kernel, outlined
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.dependency.greedy import learn_label
from fastparse.kernels.dependency.transition import (
    MOVES,
    SHIFT,
    System,
    advance,
    arc_of,
    best_label,
    best_moves,
    has_move,
    legal_moves,
    read_tree,
    split_move,
    start_sentence,
    state_rows,
)
from fastparse.kernels.learning.backprop import NEGLIGIBLE, Learner, backward, push
from fastparse.kernels.learning.expansions import MAX_BEAM, split
from fastparse.kernels.learning.features import MAX_TEMPLATES, Templates
from fastparse.kernels.learning.network import MAX_WIDTH, Network
from fastparse.kernels.learning.paths import BeamTraining, revisit, train_sentence, with_action
from fastparse.kernels.learning.search import Beam, search
from fastparse.kernels.learning.states import ACTION, PREVIOUS, RESERVED, Arena, Words

PRUNING = 12.0  # nats behind the best path


class BeamOutput(NamedTuple):
    """The results of search, by word."""

    heads: Ints
    labels: Ints
    # Unless it is empty: `[head, lag]` of the two heads whose arcs least trailed the best path.
    head_lags: Array


@outlined
def _note_arcs(states: Array, items: Array, expansions: Array, base: int, head_lags: Array) -> None:
    leader = expansions[0]
    for expansion in expansions:
        leader = max(leader, expansion)
    for expansion in expansions:
        score, item, move = split(expansion)
        if move != SHIFT:
            dependent, head = arc_of(states, items[item], move)
            best, lag = head_lags[dependent - base], split(leader)[0] - score
            rank = int(head - base + 1 != best[0, 0] and lag >= best[0, 1])
            if lag < best[rank, 1]:
                if not rank and head - base + 1 != best[0, 0]:
                    best[1, 0], best[1, 1] = best[0, 0], best[0, 1]
                best[rank, 0], best[rank, 1] = head - base + 1, lag


class ArcHybrid(NamedTuple):
    system: System
    sentences: Ints

    def first_state(self, words: Words, sentence: int, arena: Arena, base: int) -> Any:
        return start_sentence(self.system, words, sentence, arena, base)

    def describe(
        self, templates: Templates, arena: Arena, queue: Array, count: int, rows: Array
    ) -> None:
        state_rows(templates, arena, queue, count, rows)

    def is_final(self, arena: Arena, state: int) -> Any:
        return not legal_moves(arena.states, state)

    def legal_actions(self, arena: Arena, state: int, actions: Array) -> Any:
        legal, count = legal_moves(arena.states, state), 0
        for move in range(MOVES):
            actions[count] = move
            count += has_move(legal, move)
        return count

    def take_action(
        self, network: Network, hidden: Array, arena: Arena, state: int, move: int, new: int
    ) -> Any:
        label = best_label(self.system, network.outputs, hidden, arena, state, move)
        advance(self.system, arena, state, move, label, new)
        return new

    def observe(
        self,
        arena: Arena,
        states: Array,
        expansions: Array,
        base: int,
        sentence: int,
        out: BeamOutput,
    ) -> None:
        if len(out.head_lags):
            lags = out.head_lags[self.sentences[sentence] :]
            _note_arcs(arena.states, states, expansions, base, lags)

    def read_out(
        self, arena: Arena, state: int, base: int, sentence: int, score: float, out: BeamOutput
    ) -> None:
        first = self.sentences[sentence]
        read_tree(arena.states, state, base, out.heads[first:], out.labels[first:])

    def good_actions(
        self, arena: Arena, state: int, base: int, gold: tuple[Ints, Ints], sentence: int, step: int
    ) -> Any:
        good, packed = best_moves(arena.states, state, base, gold[0]), 0
        for move in range(MOVES):
            packed = with_action(packed, move) if has_move(good, move) else packed
        return packed

    def learn_step(
        self, learner: Learner, arena: Arena, state: int, slope: float, leads: bool, gold: Any
    ) -> None:
        previous, move = arena.states[state, PREVIOUS], split_move(arena.states[state, ACTION])[1]
        labelled = leads and move != SHIFT
        if labelled or abs(slope) > NEGLIGIBLE:
            rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
            layers = scratch(np.float32, 3, MAX_WIDTH)
            revisit(self, learner, arena, previous, rows, layers)
            push(learner, layers, move, slope)
            if labelled:
                learn_label(learner, self.system, arena, layers, previous, move, RESERVED, *gold)
            backward(learner, rows, 0, layers)


@kernel
def parse_beam(
    network: Network,
    system: System,
    words: Words,
    order: Ints,
    width: int,
    arena: Arena,
    out: BeamOutput,
) -> None:
    machine, hidden = ArcHybrid(system, words.sentences), scratch(np.int16, MAX_BEAM, MAX_WIDTH)
    search(machine, network, Beam(width, PRUNING, 1, False), words, order, arena, hidden, out)


@kernel
def train_beam(
    training: BeamTraining,
    system: System,
    words: Words,
    gold: tuple[Ints, Ints],
    width: int,
    arena: Arena,
) -> None:
    machine, beam = ArcHybrid(system, words.sentences), Beam(width, PRUNING, 1, False)
    for sentence in range(len(words.sentences) - 1):
        start, end = words.sentences[sentence], words.sentences[sentence + 1]
        tree = gold[0][start:end], gold[1][start:end]
        train_sentence(machine, training, beam, words, sentence, tree, arena)
