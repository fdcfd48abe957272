"""How a head word grows into a phrase, and the events that it meets on the way.

A word projects a parent, takes modifiers to the right, turns, takes those to the left, and
closes. Training and parsing run these same moves: one records the events, the other scores them.
An item and an event share a layout; an item is the event that made it.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.constituency.generative.counts import WIDTH
from fastparse.kernels.core.arrays import Array, Ints, Matrix, signed
from fastparse.kernels.core.generic import method
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import scratch
from fastparse.kernels.core.simd import load, splat, store

FIELD_NAMES = """
    symbol category above kind head tag word position
    side prev1 prev2 prev3 prev_tag prev_word last verb
    has_verb subcat alone depth edges unused case distance
    gap left_word left_tag right_word right_tag m m_word m_tag
""".split()
(SYMBOL, CATEGORY, ABOVE, KIND, HEAD, TAG, WORD, POSITION) = range(8)
(SIDE, PREV1, PREV2, PREV3, PREV_TAG, PREV_WORD, LAST, VERB) = range(8, 16)
(HAS_VERB, SUBCAT, ALONE, DEPTH, EDGES, _, CASE, DISTANCE) = range(16, 24)
(GAP, LEFT_WORD, LEFT_TAG, RIGHT_WORD, RIGHT_TAG, M, M_WORD, M_TAG) = range(24, 32)

# Columns of the table of symbols, after CATEGORY, ABOVE and KIND. Names and categories start at 1.
NAME, CLASS, COMPLEMENT, TRAITS = 0, 4, 5, 6
SYMBOL_COLUMNS = 7
PLAIN, BASE, TOP_NODE = range(3)  # kinds
CONJUNCTION, OTHER, PUNCTUATION = range(1, 4)  # classes; each punctuation tag has its own from here
IS_VERB, IS_COMMA = 1, 2  # traits
RIGHT, LEFT, CLOSED = range(3)  # sides
SUBCAT_BITS = 3  # for each class of complement
MAX_COMPLEMENTS = (1 << SUBCAT_BITS) - 1  # of one phrase

CASE_NAMES = "leaf root project open attach mark rest stop close".split()
LEAF, ROOT, PROJECT, OPEN, ATTACH, MARK, REST, STOP, CLOSE = range(len(CASE_NAMES))
CASES = len(CASE_NAMES)  # and as many again inside base noun phrases

# The flags in EDGES, each with a bit for either side: whether a word has modifiers outside its base
# NP, and whether an item's outermost word is in a base NP.
_MODIFIED, _IN_BASE = 1, 4
_CONTINUES = 4  # the gaps below this are none, start, end and between

fire = method("fire")  # (sink, event, case)
wants = method("wants")  # (sink, case) -> whether such events have any use


class TaggedSentence(NamedTuple):
    symbols: Matrix
    words: Ints
    tags: Ints  # as symbols; the tagger's, which conditional models read as context
    tallies: Matrix  # how many verbs, and how many commas, come before each word


@inner
def sentence_at(text: TaggedSentence, origin: int, size: int) -> TaggedSentence:
    """Some of the words of a text, with their traits counted."""
    sentence = TaggedSentence(text.symbols, text.words[origin:], text.tags[origin:], text.tallies)
    sentence.tallies[0, 0] = sentence.tallies[0, 1] = 0
    for word in range(size):
        traits = sentence.symbols[sentence.tags[word], TRAITS]
        sentence.tallies[word + 1, 0] = sentence.tallies[word, 0] + (traits & IS_VERB > 0)
        sentence.tallies[word + 1, 1] = sentence.tallies[word, 1] + (traits & IS_COMMA > 0)
    return sentence


@inner
def copy(target: Array, source: Array) -> None:
    store(target, 0, load(source, 0, WIDTH))


@inner
def _has_flag(flags: int, flag: int, side: int) -> bool:
    return flags & (flag << side) != 0


@inner
def _with_flag(flags: int, flag: int, side: int, value: bool) -> int:
    return flags & ~(flag << side) | (flag << side) * value


@inner
def _fire(sink: Any, event: Array, case: int) -> None:
    fire(sink, event, case + CASES * (event[KIND] == BASE))


@inner
def _label(symbols: Matrix, item: Array, symbol: int) -> None:
    item[SYMBOL], item[CATEGORY] = symbol, symbols[symbol, CATEGORY]
    item[ABOVE], item[KIND] = symbols[symbol, ABOVE], symbols[symbol, KIND]


@inner
def _open(sink: Any, item: Array, side: int, subcat: int) -> None:
    item[SIDE], item[SUBCAT], item[PREV1] = side, subcat, item[HEAD] * (item[KIND] == BASE)
    item[PREV2] = item[PREV3] = item[LAST] = item[VERB] = 0
    item[PREV_TAG], item[PREV_WORD] = item[TAG], item[WORD]
    _fire(sink, item, OPEN)


@inner
def _stop(sink: Any, item: Array) -> None:
    item[M] = item[M_TAG] = 0
    _fire(sink, item, STOP)


@inner
def leaf(sentence: TaggedSentence, sink: Any, item: Array, position: int, tag: int) -> None:
    store(item, 0, splat(np.uint16(0), WIDTH))
    _label(sentence.symbols, item, tag)
    item[TAG], item[WORD], item[POSITION] = tag, sentence.words[position], position
    item[SIDE], item[HAS_VERB] = CLOSED, sentence.symbols[tag, TRAITS] & IS_VERB
    _fire(sink, item, LEAF)


@inner
def project(symbols: Matrix, sink: Any, item: Array, parent: int, subcat: int) -> None:
    item[HEAD], item[M_TAG], item[M_WORD] = item[CATEGORY], item[TAG], item[WORD]
    _label(symbols, item, parent)
    item[ALONE] = item[CATEGORY]
    if item[KIND] == BASE:
        item[EDGES] = _with_flag(_with_flag(0, _IN_BASE, RIGHT, True), _IN_BASE, LEFT, True)
    _fire(sink, item, ROOT if item[KIND] == TOP_NODE else PROJECT)
    _open(sink, item, RIGHT, subcat)


@inner
def turn(sink: Any, item: Array, subcat: int) -> None:
    _stop(sink, item)
    _open(sink, item, LEFT, subcat)


@inner
def close(sink: Any, item: Array) -> None:
    _stop(sink, item)
    _fire(sink, item, CLOSE)
    item[SIDE], item[DEPTH] = CLOSED, item[DEPTH] + 1 if item[ALONE] else 0
    item[HAS_VERB] *= item[KIND] != BASE


@inner
def lift(symbols: Matrix, sink: Any, item: Array, parent: int, side: int, subcat: int) -> None:
    """Project a parent, and take no modifiers before `side`, whose frame is `subcat`."""
    project(symbols, sink, item, parent, subcat * (side == RIGHT))
    if side != RIGHT:
        turn(sink, item, subcat)
    if side == CLOSED:
        close(sink, item)


@inner
def distance(tallies: Matrix, head: int, modifier: int, adjacent: bool) -> Any:
    """Collins's (1996) six questions."""
    first, second = min(head, modifier), max(head, modifier)
    verbs = tallies[second, 0] > tallies[first + 1, 0]
    commas = tallies[second, 1] - tallies[first + 1, 1]
    after = commas > 0 and tallies[first + 2, 1] > tallies[first + 1, 1]
    before = commas > 0 and tallies[second, 1] > tallies[second - 1, 1]
    answers = (modifier < head) + 2 * adjacent + 4 * verbs + 8 * after + 16 * before
    return answers + 32 * min(commas, 3)


@inner
def _describe_pair(sentence: TaggedSentence, item: Array, modifier: Array, gap: int) -> None:
    side, edges, others = signed(item[SIDE]), signed(item[EDGES]), signed(modifier[EDGES])
    modified = _has_flag(edges, _MODIFIED, side)
    adjacent = not (modified or _has_flag(others, _MODIFIED, 1 - side))
    item[DISTANCE] = distance(sentence.tallies, item[POSITION], modifier[POSITION], adjacent)
    item[LEFT_WORD], item[LEFT_TAG] = sentence.words[gap - 1], sentence.tags[gap - 1]
    item[RIGHT_WORD], item[RIGHT_TAG] = sentence.words[gap], sentence.tags[gap]
    item[GAP] = _CONTINUES + side
    if item[KIND] != BASE:
        ours, theirs = _has_flag(edges, _IN_BASE, side), _has_flag(others, _IN_BASE, 1 - side)
        item[GAP] = 2 * theirs + ours if side == LEFT else 2 * ours + theirs
        modified |= sentence.symbols[modifier[SYMBOL], CLASS] < PUNCTUATION
        edges = _with_flag(edges, _IN_BASE, side, _has_flag(others, _IN_BASE, side))
        item[EDGES] = _with_flag(edges, _MODIFIED, side, modified)


@inner
def attach(sentence: TaggedSentence, sink: Any, item: Array, modifier: Array, gap: int) -> None:
    """`gap` is the first word of whichever of the two is on the right."""
    symbol = sentence.symbols[modifier[SYMBOL]]
    item[M], item[M_TAG], item[M_WORD] = symbol[NAME], modifier[TAG], modifier[WORD]
    if wants(sink, REST):  # only conditional models ask about pairs, or about a modifier's rest
        _describe_pair(sentence, item, modifier, gap)
        if item[KIND] != BASE:
            rest = scratch(np.uint16, 0, WIDTH)
            copy(rest, modifier)
            rest[HEAD], rest[ALONE], rest[KIND] = rest[CATEGORY], 0, PLAIN
            _fire(sink, rest, REST)
    _fire(sink, item, MARK if symbol[CLASS] >= PUNCTUATION else ATTACH)
    item[PREV1], item[PREV2], item[PREV3] = item[M], item[PREV1], item[PREV2]
    item[PREV_TAG], item[PREV_WORD], item[LAST] = item[M_TAG], item[M_WORD], symbol[CLASS]
    item[VERB] |= modifier[HAS_VERB]
    item[HAS_VERB] |= modifier[HAS_VERB]
    item[SUBCAT], item[ALONE] = item[SUBCAT] - symbol[COMPLEMENT], 0


class Silent(NamedTuple):
    """The sink for a move whose score is known."""

    unused: int  # Numba cannot type an empty named tuple

    def fire(self, event: Array, case: int) -> None:
        return
