"""Writing CoNLL-U, for text that was tokenised here and for text that was read as CoNLL-U."""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.arrays import PADDING, Array, Bytes, Ints, Spans, Strings, signed, span
from fastparse.kernels.core.jit import inner, kernel, outlined
from fastparse.kernels.core.simd import load, store
from fastparse.kernels.core.strings import (
    constant,
    put,
    put_byte,
    put_constant,
    put_item,
    put_number,
    starts_with,
)
from fastparse.kernels.formats.conllu_reader import (
    COLUMNS,
    COMMENT,
    FORM,
    ID,
    MISC,
    RANGE,
    WORD,
    Table,
    space_follows,
)
from fastparse.kernels.words.characters import PARAGRAPH_GAP, decode, skip_gap
from fastparse.kernels.words.gaps import skip_space

RUNNING_TEXT, LINES, TOKENS = range(3)  # what the input was, which decides what spacing it had
NEW_DOCUMENT, NEW_PARAGRAPH, SAME_PARAGRAPH = range(3)

_SHORT_CELL = 16  # bytes
_TAB, _NEWLINE, _BLANK = 9, 10, 0x5F
_NEWDOC, _NEWPAR, _ID_IS = constant("# newdoc"), constant("# newpar\n"), constant(" id = ")
_SENT_ID, _TEXT = constant("# sent_id = "), constant("# text = ")
_SENT_ID_KEY, _TEXT_KEY = constant("sent_id"), constant("text")
_RANGE_CELLS, _NO_DEPS = constant("\t_" * 7 + "\t"), constant("_\t")
_NO_SPACE, _TOKEN_RANGE = constant("SpaceAfter=No"), constant("TokenRange=")
_PLAIN_MISC = constant("_\n".ljust(_SHORT_CELL) + "SpaceAfter=No\n".ljust(_SHORT_CELL))
_AFTER, _BEFORE = constant("SpacesAfter="), constant("SpacesBefore=")
_HEX = constant("0123456789ABCDEF")
_ESCAPES = constant("".join({9: "t", 10: "n", 13: "r", 32: "s"}.get(k, "u") for k in range(34)))


class Columns(NamedTuple):
    forms: Strings
    lemmas: Strings
    upos: Strings
    xpos: Strings
    feats: Strings
    labels: Strings
    heads: Ints


class Layout(NamedTuple):
    """Where the words lie in the text, and what surrounds the text in its file."""

    text: Bytes
    extents: Spans  # of the documents
    documents: Ints  # offsets into the sentences
    sentences: Ints  # offsets into the words
    tokens: Spans  # of each word
    ranges: Spans  # of these documents' words, in code points; or empty
    range_base: int
    names: Strings  # of the documents, or empty
    first_number: int  # of the first sentence of running text, else of the first line
    style: int
    opening: int
    closed: bool  # whether the last document ends here
    by_line: bool  # whether each line of running text is a paragraph


@inner
def _put_cell(out: Bytes, at: int, column: Strings, word: Any) -> int:
    """A cell and a tab. Most are short, and a narrow store seldom straddles two cache lines."""
    start, end = span(column.spans, word)
    store(out, at, load(column.data, start, _SHORT_CELL))
    if end - start > _SHORT_CELL:
        put(out, at, column.data, start, end)
    return put_byte(out, at + end - start, _TAB)


@inner
def _put_word(out: Bytes, at: int, columns: Columns, index: int, number: int) -> int:
    """All cells but MISC."""
    word: Any = np.uint64(index)
    at = put_byte(out, put_number(out, at, number), _TAB)
    at = _put_cell(out, _put_cell(out, at, columns.forms, word), columns.lemmas, word)
    at = _put_cell(out, _put_cell(out, at, columns.upos, word), columns.xpos, word)
    at = put_byte(out, put_item(out, at, columns.feats, word), _TAB)
    at = put_byte(out, put_number(out, at, columns.heads[word]), _TAB)
    return put_constant(out, _put_cell(out, at, columns.labels, word), _NO_DEPS)


@outlined
def _put_id(out: Bytes, at: int, names: Strings, document: int, number: int) -> int:
    at = put_constant(out, at, _SENT_ID)
    if len(names.spans):
        at = put_byte(out, put_item(out, at, names, document), 0x2D)
    return put_byte(out, put_number(out, at, number), _NEWLINE)


@outlined
def _put_spaces(out: Bytes, at: int, key: Bytes, text: Bytes, start: int, end: int) -> int:
    at = put_constant(out, at, key)
    while start < end:
        code, start = decode(text, start)
        letter = _ESCAPES[min(code, len(_ESCAPES) - 1)]
        at = put_byte(out, put_byte(out, at, 0x5C), letter)
        for shift in range(12 if letter == 0x75 else -4, -4, -4):
            at = put_byte(out, at, _HEX[code >> shift & 15])
    return put_byte(out, at, 0x7C)


@inner
def _put_misc(
    out: Bytes, at: int, layout: Layout, document: int, word: int, following: int, lead: int
) -> int:
    """The MISC of `word`'s token. `following` is the next token's word, or -1 at the end."""
    text, cell = layout.text, at
    start, end = span(layout.tokens, word)
    if layout.style != TOKENS:
        stop = layout.tokens[following, 0] if following >= 0 else layout.extents[document, 1]
        if stop == end:
            if following >= 0 or not layout.closed:
                at = put_byte(out, put_constant(out, at, _NO_SPACE), 0x7C)
            elif layout.style == RUNNING_TEXT:  # SpaceAfter=No may not precede another document
                key = _AFTER if len(layout.names.spans) else _NO_SPACE
                at = _put_spaces(out, at, key, text, end, end)
        elif stop > end + 1 or text[end] != 0x20:
            at = _put_spaces(out, at, _AFTER, text, end, stop)
        if lead < start:
            at = _put_spaces(out, at, _BEFORE, text, lead, start)
    if len(layout.ranges):
        at = put_constant(out, at, _TOKEN_RANGE)
        ranges = span(layout.ranges, word - layout.sentences[layout.documents[0]])
        for edge in range(2):
            at = put_number(out, at, layout.range_base + ranges[edge])
            at = put_byte(out, at, 0x3A)
    out[cell] = _BLANK if at == cell else out[cell]
    return put_byte(out, max(at - 1, cell + 1), _NEWLINE)  # over the last separator


@inner
def _put_comments(out: Bytes, at: int, layout: Layout, document: int, sentence: int) -> int:
    text, tokens = layout.text, layout.tokens
    first, last = layout.sentences[sentence], layout.sentences[sentence + 1]
    index = sentence - layout.documents[document]
    if layout.style == RUNNING_TEXT:
        opening = NEW_DOCUMENT if document else layout.opening
        if index:
            gap = skip_space(text, tokens[first - 1, 1], tokens[first, 1], layout.by_line)[1]
            opening = NEW_PARAGRAPH if gap == PARAGRAPH_GAP else SAME_PARAGRAPH
        if opening == NEW_DOCUMENT:
            at = put_constant(out, at, _NEWDOC)
            if len(layout.names.spans):
                at = put_item(out, put_constant(out, at, _ID_IS), layout.names, document)
            at = put_byte(out, at, _NEWLINE)
        if opening != SAME_PARAGRAPH:
            at = put_constant(out, at, _NEWPAR)
    else:
        index += document
    at = _put_id(out, at, layout.names, document, layout.first_number + index)
    at, (copied, done) = put_constant(out, at, _TEXT), span(tokens, first)
    for word in range(first + 1, last):  # the text is copied in runs, up to each unusual gap
        start, end = span(tokens, word)
        if start - done > (text[np.uint64(done)] == 0x20):
            at, copied = put_byte(out, put(out, at, text, copied, done), 0x20), start
        done = max(done, end)
    return put_byte(out, put(out, at, text, copied, done), _NEWLINE)


@inner
def _put_plain_words(out: Bytes, at: int, layout: Layout, columns: Columns, words: Any) -> Any:
    """Write words while each is a token with one space or none before the next.

    `words` is the first of them, and the bounds of its sentence. Return the offset and the word
    that come next.
    """
    word, first, last = words
    tokens, unspaced = layout.tokens, layout.style != TOKENS
    while word + 1 < last:
        end = signed(tokens[np.uint64(word), 1])
        gap = tokens[np.uint64(word + 1), 0] - end
        if np.uint64(gap) > (layout.text[np.uint64(end)] == 0x20):
            break
        at = _put_word(out, at, columns, word, word - first + 1)
        glued = unspaced & (gap == 0)
        store(out, at, load(_PLAIN_MISC, _SHORT_CELL * glued, _SHORT_CELL))
        at, word = at + 2 + (len(_NO_SPACE) - 1) * glued, word + 1
    return at, word


@kernel
def write_layout(layout: Layout, columns: Columns, out: Bytes) -> int:
    """Return the number of bytes written."""
    at, tokens = 0, layout.tokens
    for document in range(len(layout.extents)):
        lead = layout.extents[document, 0]
        document_end = layout.sentences[layout.documents[document + 1]]
        for sentence in range(layout.documents[document], layout.documents[document + 1]):
            word, last = layout.sentences[sentence], layout.sentences[sentence + 1]
            if word == last:
                continue
            at, before = _put_comments(out, at, layout, document, sentence), word - 1
            while word < last:
                if lead >= tokens[word, 0] and not len(layout.ranges):
                    at, word = _put_plain_words(out, at, layout, columns, (word, before + 1, last))
                    lead = len(layout.text)
                after = word + 1
                while after < last and tokens[after, 0] == tokens[word, 0]:
                    after += 1
                if after > word + 1:
                    at = put_byte(out, put_number(out, at, word - before), 0x2D)
                    at = put_byte(out, put_number(out, at, after - 1 - before), _TAB)
                    at = put(out, at, layout.text, tokens[word, 0], tokens[word, 1])
                    at = put_constant(out, at, _RANGE_CELLS)
                # The token's MISC goes on its first line, which is its range if it has one.
                for line in range(word - (after > word + 1), after):
                    if line >= word:
                        at = _put_word(out, at, columns, line, line - before)
                    if line < word or after == word + 1:
                        following = after if after < document_end else -1
                        at = _put_misc(out, at, layout, document, word, following, lead)
                    else:
                        at = put_byte(out, put_byte(out, at, _BLANK), _NEWLINE)
                word, lead = after, len(layout.text)
            at = put_byte(out, at, _NEWLINE)
    return at


@kernel
def measure_columns(columns: Columns) -> int:
    """The most bytes that the words' lines can take, but for spacing, with room to overrun."""
    size = 128 * len(columns.heads) + PADDING
    for strings in columns[:6]:
        for word in range(len(columns.heads)):
            size += strings.spans[word, 1] - strings.spans[word, 0]
    return size


@outlined
def _has_key(text: Bytes, table: Table, first: int, last: int, key: Bytes) -> bool:
    """Whether one of some comments reads `# key =`."""
    for row in range(first, last):
        start, end = span(table.cells[ID], row)
        start = skip_gap(text, start + 1, end)[0]
        if starts_with(text, start, end, key):
            if text[skip_gap(text, start + len(key), end)[0]] == 0x3D:
                return True
    return False


@outlined
def _put_row(out: Bytes, at: int, text: Bytes, cells: Array, row: int, columns: int) -> int:
    for column in range(columns):
        at = put_byte(out, put(out, at, text, *span(cells[column], row)), _TAB)
    return put_byte(out, at - 1, _NEWLINE)


@kernel
def write_table(
    text: Bytes,
    table: Table,
    columns: Columns,
    parsed: bool,
    names: Strings,
    first_number: int,
    out: Bytes,
) -> int:
    """Write rows as they were read or, if `parsed`, with the analysis in `columns`."""
    at, cells, kinds = 0, table.cells, table.kinds
    for sentence in range(len(table.blocks) - 1):
        first = body = table.blocks[sentence]
        while kinds[body] == COMMENT:
            at, body = _put_row(out, at, text, cells, body, 1), body + 1
        word, last = table.sentences[sentence], table.sentences[sentence + 1]
        if parsed and not _has_key(text, table, first, body, _SENT_ID_KEY):
            at = _put_id(out, at, names, 0, first_number + sentence)
        if parsed and not _has_key(text, table, first, body, _TEXT_KEY):
            at, spaced = put_constant(out, at, _TEXT), False
            for k in range(word, last):
                row = table.token_rows[k]
                if k == word or row != table.token_rows[k - 1]:
                    put_byte(out, at, 0x20)
                    at = put(out, at + spaced, text, *span(cells[FORM], row))
                    spaced = space_follows(text, *span(cells[MISC], row))
            at = put_byte(out, at, _NEWLINE)
        before = word - 1
        for row in range(body, table.blocks[sentence + 1]):
            if parsed and kinds[row] == WORD:
                at, word = _put_word(out, at, columns, word, word - before), word + 1
                at = put_byte(out, put(out, at, text, *span(cells[MISC], row)), _NEWLINE)
            elif kinds[row] == RANGE or not parsed:
                at = _put_row(out, at, text, cells, row, COLUMNS)
        at = put_byte(out, at, _NEWLINE)
    return at
