"""Rules about where sentences end: at abbreviations, in lists and after quoted speech."""

from typing import Any

from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.core.jit import inner, outlined
from fastparse.kernels.words.characters import (
    DIGIT,
    LOWER,
    PARAGRAPH_GAP,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    UPPER,
    decode,
)
from fastparse.kernels.words.lexicon import ALL_CAPITALS, ONE_CAPITAL, WORD
from fastparse.kernels.words.lines import HEADING, IN_LIST, MARKED, OVERFULL, SLACK
from fastparse.kernels.words.markers import HASH, is_bullet, is_roman, marker_end, number_end
from fastparse.kernels.words.passage import (
    ALPHANUMERIC,
    CAPITALS,
    CASE_HABIT,
    ENDING_HABIT,
    FINAL_SIGNS,
    FIT,
    FULL_STOP,
    LETTERS,
    LISTING,
    OPENER,
    REPORTING,
    UNSPACED_LETTERS,
    Passage,
    glued,
    habit,
    kind_after,
    kind_before,
    kind_of,
    kind_set,
    size_of,
)
from fastparse.kernels.words.segment import BREAK, STOP

# Kinds of abbreviation. Before a capital, a title never ends a sentence, an initial does if the
# word is an opener, and a plain one also does if the classifier says so.
TITLE, INITIAL, PLAIN, BEFORE_NUMBER = range(4)

_OPENING = kind_set("([\"'")
_QUOTES, _EXCLAIMING = kind_set("\"'"), kind_set("!?")
_CLOSING = kind_set(")]}*`_")
_BEFORE_FOOTNOTE = LETTERS | _CLOSING | _QUOTES | kind_set(".!?%", PUNCTUATION)
_BEFORE_AMOUNT = kind_set("$", SYMBOL)
_AFTER_FINAL_SIGN = 6  # pieces, such as quotes, footnote marks and emoji
_COLON, _COMMA = ord(":"), ord(",")
_SELDOM_ENDS = 2  # the highest such habit: under 3% of the time
LIST_REACH = 400  # bytes after a list's plain start in which its items may run on in one line
_LONGEST_NAME = 3  # words


@inner
def _carry_on(labels: Ints, i: int) -> None:
    labels[i] = BREAK if labels[i] == STOP else labels[i]


@inner
def _past_opening(passage: Passage, i: int) -> Any:
    return i + (_OPENING[kind_of(passage, i)] and glued(passage, i))


@outlined
def number_follows(passage: Passage, last: int) -> Any:
    if passage.gaps[last] >= PARAGRAPH_GAP or passage.records[last, LISTING] == IN_LIST:
        return False
    i = _past_opening(passage, last + 1)
    kind = kind_of(passage, i)
    if kind == ALL_CAPITALS and is_roman(passage, i):
        return True
    return kind == DIGIT or (kind == ONE_CAPITAL and kind_after(passage, i) == DIGIT)


@outlined
def settle_abbreviation(passage: Passage, last: int, kind: int, labels: Ints) -> bool:
    """Decide whether a sentence ends at an abbreviation's full stop; say if the stop is its own."""
    if passage.gaps[last] >= PARAGRAPH_GAP or kind_after(passage, last) == FULL_STOP:
        return False
    if glued(passage, last):
        _carry_on(labels, last)
        return not _QUOTES[kind_after(passage, last)]
    following, fit = _past_opening(passage, last + 1), passage.records[last, FIT]
    if fit >= SLACK or (fit == OVERFULL and kind != TITLE):
        ends = labels[last] == STOP
    elif kind == TITLE or kind == BEFORE_NUMBER or not CAPITALS[kind_of(passage, following)]:
        ends = False
    elif kind_of(passage, following) == ONE_CAPITAL and kind_after(passage, following) == FULL_STOP:
        ends = False
    else:
        opens = passage.records[following, CASE_HABIT] == OPENER
        ends = opens or (kind == PLAIN and labels[last] == STOP)
    labels[last] = STOP if ends else BREAK
    return not ends


@inner
def _starts_item(passage: Passage, i: int) -> Any:
    """Whether the marker after piece `i` is not just a wrapped dash or number."""
    if passage.records[i, LISTING] == IN_LIST or passage.records[i, FIT] >= SLACK:
        return True
    return kind_of(passage, i) == _COLON or kind_of(passage, i + 1) == HASH


@inner
def _counts_on(passage: Passage, earlier: int, i: int) -> Any:
    """Whether two items' numbers differ only in that the last character has risen by one."""
    earlier, i = _past_opening(passage, earlier), _past_opening(passage, i)
    alike = kind_of(passage, earlier) == kind_of(passage, i)
    alike &= kind_after(passage, earlier) == kind_after(passage, i)
    old, new = passage.text[passage.spans[earlier, 1] - 1], passage.text[passage.spans[i, 1] - 1]
    return alike and old + 1 == new and size_of(passage, earlier) == size_of(passage, i)


@outlined
def _keep_marker(passage: Passage, first: int, labels: Ints) -> int:
    """Keep a marker, and a number after a bullet, with their item; return the last piece or -1."""
    last = marker_end(passage, first)
    if last >= 0:
        last = max(last, marker_end(passage, last + 1))
    for i in range(first, last + 1):
        if not passage.records[i, FIT]:
            _carry_on(labels, i)
    return last


@outlined
def _split_run_on_items(passage: Passage, first: int, last: int, labels: Ints) -> int:
    """Part the items that follow the marker `first:last` in its line; return the last one's."""
    limit, i = passage.spans[first, 0] + LIST_REACH, last + 1
    bulleted = is_bullet(passage, first)
    while passage.gaps[i] <= SPACE and passage.spans[i, 0] < limit:
        if labels[i] == STOP and FINAL_SIGNS[kind_of(passage, i)]:
            break
        i += 1
        if glued(passage, i - 1) or passage.gaps[i] >= PARAGRAPH_GAP:
            continue
        if bulleted:
            starts = is_bullet(passage, i)
        else:
            end = number_end(passage, i) if _counts_on(passage, first, i) else -1
            starts = end >= 0 and passage.gaps[end] == SPACE and CAPITALS[kind_of(passage, end + 1)]
        if starts:
            labels[i - 1] = STOP
            first, last = i, _keep_marker(passage, i, labels)
            i = last + 1
    return last


@outlined
def _is_speech_tag(passage: Passage, habits: Array, i: int) -> bool:
    """Whether a name and a verb of saying follow piece `i`."""
    for word in range(i + 1, i + _LONGEST_NAME + 2):
        if glued(passage, word - 1) or passage.gaps[word - 1] >= PARAGRAPH_GAP:
            return False
        if kind_of(passage, word) == LOWER:
            return word == i + 1 or habit(habits, passage.records[word, WORD], REPORTING) != 0
        if not CAPITALS[kind_of(passage, word)]:
            return False
        if kind_of(passage, word) == UPPER and passage.records[word, CASE_HABIT] == OPENER:
            return False
    return False


@inner
def keep_speech_tag(passage: Passage, habits: Array, i: int, labels: Ints) -> None:
    """Undo the STOP at piece `i` if it parts a quoted question or cry from its speaker."""
    if _QUOTES[kind_of(passage, i)] and _EXCLAIMING[kind_before(passage, i)]:
        if passage.records[i, FIT] < SLACK and _is_speech_tag(passage, habits, i):
            labels[i] = BREAK


@inner
def settle_list_break(passage: Passage, i: int, labels: Ints) -> None:
    """End a sentence at the line break after piece `i` if it ends a heading or starts an item."""
    listing = passage.records[i, LISTING]
    if listing == HEADING or (listing >= MARKED and _starts_item(passage, i)):
        labels[i] = STOP


@inner
def _in_number(passage: Passage, i: int) -> Any:
    """Whether a sign belongs to a number, as in "£12.50", and not to a word with a footnote."""
    return kind_after(passage, i) == DIGIT and not _BEFORE_FOOTNOTE[kind_before(passage, i)]


@outlined
def _after_final_sign(passage: Passage, i: int) -> bool:
    """Whether piece `i` is a sign that ends sentences, or is just after one, as a quote may be."""
    for k in range(i, max(i - _AFTER_FINAL_SIGN, 0) - 1, -1):
        kind, code = kind_of(passage, k), decode(passage.text, passage.spans[k, 0])[0]
        if FINAL_SIGNS[kind] or (kind == PUNCTUATION and not 0x2010 <= code <= 0x2015):  # no dash
            if k == i or not _in_number(passage, k):
                return True
        if LETTERS[kind] or (k and passage.gaps[k - 1] >= PARAGRAPH_GAP):
            break
    return False


@inner
def _in_spaced_ellipsis(passage: Passage, i: int) -> Any:
    """Whether a full stop is within `. . .`, or ends that with no opener after it."""
    if kind_of(passage, i + 1) == FULL_STOP:
        return True
    for k in range(i - 2, i):
        if k < 0 or kind_of(passage, k) != FULL_STOP or passage.gaps[k] != SPACE:
            return False
    four = i > 2 and kind_of(passage, i - 3) == FULL_STOP and passage.gaps[i - 3] == SPACE
    opens = four or passage.records[i + 1, CASE_HABIT] == OPENER
    return not (opens and CAPITALS[kind_of(passage, _past_opening(passage, i + 1))])


@inner
def _is_stray(passage: Passage, i: int, in_item: bool) -> Any:
    kind, following = kind_of(passage, i), kind_of(passage, i + 1)
    if glued(passage, i):
        if UNSPACED_LETTERS[kind] or UNSPACED_LETTERS[following]:
            return False
        final = (FINAL_SIGNS[kind] or kind == PUNCTUATION) and _after_final_sign(passage, i)
        return not final or _CLOSING[following]
    if kind == FULL_STOP:
        return _in_spaced_ellipsis(passage, i)
    amount = kind == LOWER and _BEFORE_AMOUNT[following] and _in_number(passage, i + 1)
    unlikely = following == LOWER or amount or (in_item and marker_end(passage, i + 1) < 0)
    return unlikely and not _after_final_sign(passage, i)


@inner
def _runs_on(passage: Passage, i: int) -> Any:
    """Whether a line ends in a comma or a word such as "the", and the next starts in lower case."""
    kind = kind_of(passage, i)
    unfinished = kind == LOWER and 0 < passage.records[i, ENDING_HABIT] <= _SELDOM_ENDS
    return (unfinished or kind == _COMMA) and kind_of(passage, i + 1) == LOWER


@inner
def drop_stray_stop(passage: Passage, i: int, in_item: bool, labels: Ints) -> None:
    """Undo a STOP with no final sign: in an item or a heading, before a small letter or a sign."""
    fit = passage.records[i, FIT]
    if not fit or (fit < SLACK and kind_of(passage, i) == FULL_STOP):
        stray = _is_stray(passage, i, in_item)
    else:
        stray = _runs_on(passage, i)
    if stray:
        labels[i] = BREAK


@inner
def is_clear_stop(passage: Passage, i: int, labels: Ints) -> Any:
    """Whether the final sign at piece `i` stands by itself after a word, and before an opener."""
    if kind_of(passage, i + 1) != UPPER or passage.records[i + 1, CASE_HABIT] != OPENER:
        return False
    before = kind_before(passage, i)
    return (
        ALPHANUMERIC[before]
        and labels[i - 1] == BREAK
        and not (glued(passage, i) and before == DIGIT)
    )


@inner
def settle_item(passage: Passage, first: int, labels: Ints) -> int:
    """At the start of a sentence, follow the list that starts here; return its last marker."""
    if LETTERS[kind_of(passage, first)] and not glued(passage, first):
        return -1
    last = _keep_marker(passage, first, labels)
    return _split_run_on_items(passage, first, last, labels) if last >= 0 else -1
