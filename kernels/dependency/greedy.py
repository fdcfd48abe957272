"""Greedy transition parsing and its training, with a sentence in each lane."""

from typing import Any

import numpy as np

from fastparse.kernels.core.arrays import LANES, Array, Ints
from fastparse.kernels.core.hashing import next_random
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.memory import keep_rolled, scratch
from fastparse.kernels.dependency.transition import (
    LEFT,
    MOVES,
    RIGHT,
    SHIFT,
    TOP,
    System,
    advance,
    arc_of,
    attach,
    best_label,
    best_moves,
    has_move,
    label_set,
    legal_moves,
    shift,
    split_move,
    start_sentence,
    state_atoms,
    state_rows,
    with_move,
)
from fastparse.kernels.learning.backprop import (
    Learner,
    backward,
    class_score,
    forward,
    learn_class,
    prefetch_weights,
    push,
)
from fastparse.kernels.learning.features import MAX_ATOMS, MAX_TEMPLATES, Templates, find_rows
from fastparse.kernels.learning.network import (
    LOWEST,
    MAX_WIDTH,
    Network,
    activate_all,
    activate_some,
    four_scores,
    rank_sets,
    unranked,
)
from fastparse.kernels.learning.shortcut import Shortcut, sure_actions
from fastparse.kernels.learning.states import Arena, Words, by_rows, clear

# What a lane holds: its state, its sentence, that sentence's first word, and its first row.
_STATE, _SENTENCE, _FIRST, _BASE, _NOTES = range(5)
_QUEUE = LANES + 1
_ONLY_SHIFT = 1 << SHIFT


@inner
def _move(system: System, arena: Arena, state: int, move: int, label: int) -> int:
    """Make a move, and the shift that follows it if there is no choice."""
    while True:
        advance(system, arena, state, move, label, state + 1)
        state, move = state + 1, SHIFT
        if legal_moves(arena.states, state) != _ONLY_SHIFT:
            return state


@outlined
def _refill(
    system: System,
    words: Words,
    order: Ints,
    arena: Arena,
    lanes: Array,
    count: int,
    taken: int,
    heads: Ints,
    labels: Ints,
) -> tuple[int, int]:
    """Note the roots of finished trees and give their lanes the next sentences of `order`.

    Return how many lanes are now busy and how many sentences have been taken.
    """
    lane = 0
    while lane < count:
        state, base = lanes[_STATE, lane], lanes[_BASE, lane]
        if legal_moves(arena.states, state):
            lane += 1
            continue
        if state:
            root = lanes[_FIRST, lane] + arena.states[state, TOP] - base
            heads[root] = labels[root] = 0
        if taken < len(order):
            state = start_sentence(system, words, order[taken], arena, base)
            lanes[_STATE, lane] = _move(system, arena, state, SHIFT, 0)
            lanes[_SENTENCE, lane], lanes[_FIRST, lane] = (
                order[taken],
                words.sentences[order[taken]],
            )
            taken += 1
        else:
            count -= 1
            for k in range(_NOTES):
                lanes[k, lane] = lanes[k, count]
    return count, taken


@inner
def _open(arena: Arena, bases: Ints, lanes: Array) -> int:
    clear(arena)
    for lane in range(len(bases)):
        lanes[_STATE, lane], lanes[_BASE, lane] = 0, bases[lane]
    return len(bases)


@inner
def _best_move(outputs: Array, hidden: Array, legal: int) -> int:
    scores, best = four_scores(hidden, outputs, (SHIFT, LEFT, RIGHT, RIGHT)), LOWEST
    for move in range(MOVES):
        best = max(best, with_move(scores[move], move) + LOWEST * (1 - has_move(legal, move)))
    return split_move(best)[1]


@inner
def _decide(
    network: Network,
    system: System,
    arena: Arena,
    states: Array,
    atoms: Array,
    queue: tuple[Array, int],
    actions: Array,
) -> None:
    """Give the network's actions to a queue of lanes, which has their numbers and its length."""
    rows, hidden = scratch(np.uint32, MAX_TEMPLATES, LANES), scratch(np.int16, LANES, MAX_WIDTH)
    attaching, sets = scratch(np.uint32, 0, _QUEUE), scratch(np.int64, 0, LANES)
    bests, seconds = scratch(np.int64, 0, LANES), scratch(np.int64, 0, LANES)
    items, count = queue
    find_rows(network.templates, atoms, rows)
    activate_some(network, rows, items, count, hidden)
    arcs = 0
    for k in range(count):
        item = items[k]
        move = _best_move(network.outputs, hidden[item], legal_moves(arena.states, states[item]))
        actions[item], attaching[np.uint64(arcs)] = move, item
        arcs += move != SHIFT
    for k in range(arcs):
        sets[k] = label_set(system, arena, states[attaching[k]], actions[attaching[k]])
    rank_sets(network.outputs, hidden, system.members, (attaching, sets, arcs), bests, seconds)
    for k in range(arcs):
        actions[attaching[k]] = with_move(unranked(bests[k])[1], actions[attaching[k]])


@kernel
def parse_greedy(
    network: Network,
    shortcut: Shortcut,
    system: System,
    words: Words,
    order: Ints,
    space: Arena,
    bases: Ints,
    heads: Ints,
    labels: Ints,
) -> None:
    """Parse the sentences in `order`, none empty. Lane `k` uses the arena from row `bases[k]`.

    Lanes are sorted into those that need the network, and then into those that shift and those
    that attach, so that hardly any branch depends on the text.
    """
    lanes, rows = scratch(np.int64, _NOTES, LANES), scratch(np.uint32, MAX_TEMPLATES, LANES)
    atoms, actions = scratch(np.uint16, MAX_ATOMS, LANES), scratch(np.int64, 0, LANES)
    shifting, attaching = scratch(np.uint32, 0, _QUEUE), scratch(np.uint32, 0, _QUEUE)
    doubtful, arena = scratch(np.uint32, 0, _QUEUE), by_rows(space)
    count, taken, finished, states = _open(arena, bases, lanes), 0, True, lanes[_STATE]
    while True:
        if finished:
            count, taken = _refill(system, words, order, arena, lanes, count, taken, heads, labels)
        if not count:
            return
        state_atoms(arena, states, count, atoms)
        find_rows(shortcut.templates, atoms, rows)
        sure_actions(shortcut, rows, count, actions)
        doubts = shifts = arcs = 0
        for lane in range(count):
            doubtful[np.uint64(doubts)], move = lane, split_move(actions[lane])[1]
            # The move of UNSURE is one that is never legal.
            doubts += 1 - has_move(legal_moves(arena.states, states[lane]), move)
        if doubts:
            _decide(network, system, arena, states, atoms, (doubtful, doubts), actions)
        for lane in range(count):
            keep_rolled()
            shifting[np.uint64(shifts)] = attaching[np.uint64(arcs)] = lane
            move = split_move(actions[lane])[1]
            shifts, arcs = shifts + (move == SHIFT), arcs + (move != SHIFT)
        finished = False
        for k in range(arcs):
            item = attaching[k]
            (label, move), state, base = split_move(actions[item]), states[item], lanes[_BASE, item]
            dependent, head = arc_of(arena.states, state, move)
            word = np.uint64(lanes[_FIRST, item] + dependent - base)
            heads[word], labels[word] = head - base + 1, label
            attach(system, arena, state, move, label, state + 1)
            legal = legal_moves(arena.states, state + 1)
            states[item], shifting[np.uint64(shifts)] = state + 1, item
            shifts, finished = shifts + (legal == _ONLY_SHIFT), finished | (legal == 0)
        for k in range(shifts):
            state = states[shifting[k]]
            shift(arena.states, state, state + 1)
            states[shifting[k]] = state + 1
            finished |= not legal_moves(arena.states, state + 1)


@kernel
def list_moves(
    network: Network,
    templates: Templates,
    system: System,
    words: Words,
    order: Ints,
    arena: Arena,
    bases: Ints,
    tree: Array,
    examples: Array,
    actions: Ints,
) -> int:
    """List each action of the network, and its state's rows by `templates`; return their number."""
    lanes, rows = scratch(np.int64, _NOTES, LANES), scratch(np.uint32, MAX_TEMPLATES, LANES)
    hidden = scratch(np.int16, LANES, MAX_WIDTH)
    count, taken, listed = _open(arena, bases, lanes), 0, 0
    while True:
        count, taken = _refill(system, words, order, arena, lanes, count, taken, tree[0], tree[1])
        if not count:
            return listed
        state_rows(network.templates, arena, lanes[_STATE], count, rows)
        activate_all(network, rows, count, hidden)
        state_rows(templates, arena, lanes[_STATE], count, rows)
        for lane in range(count):
            state = lanes[_STATE, lane]
            move = _best_move(network.outputs, hidden[lane], legal_moves(arena.states, state))
            label = best_label(system, network.outputs, hidden[lane], arena, state, move)
            for t in range(len(templates)):
                examples[listed, t] = rows[t, lane]
            actions[listed], listed = with_move(label, move), listed + 1
            lanes[_STATE, lane] = _move(system, arena, state, move, label)


@outlined
def learn_label(
    learner: Learner,
    system: System,
    arena: Arena,
    layers: Array,
    state: int,
    move: int,
    base: int,
    heads: Ints,
    labels: Ints,
) -> Any:
    """Predict the label of a move's arc, and learn the gold one if the arc is right."""
    dependent, head = arc_of(arena.states, state, move)
    gold = labels[dependent - base] if heads[dependent - base] == head - base + 1 else -1
    start = label_set(system, arena, state, move)
    return learn_class(learner, layers, system.members, start, gold)


@outlined
def _learn_move(learner: Learner, layers: Array, legal: int, good: int, explore: float) -> int:
    """Raise the summed probability of the good moves; return the move to follow."""
    scores = scratch(np.float64, 0, MOVES)
    best = best_good = -1
    for move in range(MOVES):
        scores[move] = class_score(learner, layers, move) if has_move(legal, move) else -np.inf
        if best < 0 or scores[move] > scores[best]:
            best = move
        if has_move(good, move) and (best_good < 0 or scores[move] > scores[best_good]):
            best_good = move
    top, mass, good_mass = scores[best], 0.0, 1e-300
    for move in range(MOVES):
        scores[move] = np.exp(scores[move] - top)
        mass += scores[move]
        good_mass += scores[move] * has_move(good, move)
    for move in range(MOVES):
        push(learner, layers, move, scores[move] * (1 / mass - has_move(good, move) / good_mass))
    return best if next_random(learner.random) < explore * (1 << 31) else best_good


@kernel
def train_greedy(
    learner: Learner,
    system: System,
    words: Words,
    gold: tuple[Ints, Ints],
    order: Ints,
    arena: Arena,
    bases: Ints,
    explore: float,
    heads: Ints,
    labels: Ints,
) -> None:
    """One pass with the dynamic oracle, following a share `explore` of the model's own errors."""
    lanes = scratch(np.int64, _NOTES, LANES)
    rows = scratch(np.uint32, MAX_TEMPLATES, LANES)
    layers = scratch(np.float32, 3, MAX_WIDTH)
    count, taken = _open(arena, bases, lanes), 0
    while True:
        count, taken = _refill(system, words, order, arena, lanes, count, taken, heads, labels)
        if not count:
            return
        state_rows(learner.templates, arena, lanes[_STATE], count, rows)
        for lane in range(count):
            prefetch_weights(learner, rows, min(lane + 1, count - 1))
            state, sentence, base = lanes[_STATE, lane], lanes[_SENTENCE, lane], lanes[_BASE, lane]
            first, last = words.sentences[sentence], words.sentences[sentence + 1]
            tree, names = gold[0][first:last], gold[1][first:last]
            forward(learner, rows, lane, layers)
            good = best_moves(arena.states, state, base, tree)
            move = _learn_move(learner, layers, legal_moves(arena.states, state), good, explore)
            label = 0
            if move != SHIFT:
                label = learn_label(learner, system, arena, layers, state, move, base, tree, names)
            backward(learner, rows, lane, layers)
            lanes[_STATE, lane] = _move(system, arena, state, move, label)
