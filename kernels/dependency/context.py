"""A word as the transition parser sees it: its tag, its neighbours, and what lies further ahead.

A parser that reads from the left must often decide before it sees the verb or the end of a phrase.
"""

import numpy as np

from fastparse.kernels.core.arrays import FIELDS, Records, signed
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import prefetch
from fastparse.kernels.core.shapes import with_width
from fastparse.kernels.core.simd import load, store
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.lexicon import (
    CLUSTER,
    PREFIX2,
    PREFIX4,
    SPELLED,
    SUFFIX1,
    SUFFIX3,
    SUFFIX4,
    WORD,
)
from fastparse.kernels.words.tags import RUNNER_UP, UPOS

# These replace fields of a word's spelling that the parser does not use. The first three are the
# categories of its neighbours and of the next verb. Then come the traits of the words before that
# verb, and the next word that is a landmark.
BEFORE, AFTER, NEXT_VERB, ON_THE_WAY, NEXT_LANDMARK = PREFIX2, PREFIX4, SUFFIX1, SUFFIX3, SUFFIX4

_AHEAD = 64  # words
CATEGORY, TRAITS = range(2)  # the columns of a tag's fields where a word has its spelling
PAUSE, CONJUNCTION, MARKER, PRONOUN, NOUN, ADPOSITION, VERB, LANDMARK = (1 << k for k in range(8))


@inner
def describe_words(tag_fields: Records, words: Words, first: int, last: int, out: Records) -> None:
    """Fill the first rows of `out` from the words `first:last`."""
    fields, spelled = with_width(tag_fields, FIELDS), with_width(words.records, FIELDS)
    after = verb = way = landmark = 0
    for k in range(last - first - 1, -1, -1):
        i, record = np.uint64(first + k), with_width(out, FIELDS)[np.uint64(k)]
        # The next sentence is likely to follow, and the CPU does not foresee a backward walk.
        ahead = min(first + k + _AHEAD, len(words.tags) - 1)
        prefetch(spelled, ahead * FIELDS)
        prefetch(words.tags, ahead)
        prefetch(words.runners_up, ahead)
        own, runner_up = fields[np.uint64(words.tags[i])], words.runners_up[i]
        before = fields[np.uint64(words.tags[np.uint64(first + max(k - 1, 0))])]
        store(record, 0, load(own, 0, FIELDS))
        store(record, 0, load(spelled[i], 0, SPELLED))
        record[CLUSTER] = spelled[i, CLUSTER]
        record[RUNNER_UP] = fields[np.uint64(max(runner_up, 0)), UPOS] * (runner_up >= 0)
        record[BEFORE], record[AFTER] = before[CATEGORY] * (k > 0), after
        record[NEXT_VERB], record[ON_THE_WAY], record[NEXT_LANDMARK] = verb, way, landmark
        after, traits = signed(own[CATEGORY]), signed(own[TRAITS])
        verb += (after - verb) * (traits // VERB & 1)
        way = (way | traits & VERB - 1) * (1 - (traits // VERB & 1))
        landmark += (signed(spelled[i, WORD]) - landmark) * (traits // LANDMARK & 1)
