"""Arcs and spans as problems for plain.py. Scores are as in arcs.py and spans.py.

A word's scores are contiguous, and a chart wants the words side by side. So LANES words' scores
are copied to `lines`, with each word's own position in the middle, and transposed from there.
"""

from typing import Any, NamedTuple

import numpy as np

from fastparse.kernels.core.generic import Array, method
from fastparse.kernels.core.jit import inner
from fastparse.kernels.core.memory import keep_rolled, prefetch
from fastparse.kernels.core.simd import Vector, load, maximum, minimum, store
from fastparse.kernels.inference.lanes import LANES, load_some, repeat, store_some, where_greater
from fastparse.kernels.inference.semirings import LOWEST_TOTAL, Scaled, pool
from fastparse.kernels.inference.sheets import (
    ONLY_WIDTH,
    RISK,
    Sheet,
    band_row,
    note,
)
from fastparse.kernels.inference.spans import spread
from fastparse.kernels.inference.tiles import transpose

_AHEAD = 8 * LANES  # cells by which scores are fetched early, as many sentences are read in turn

read_line = method("read_line")  # a word's scores, to `lines[middle + partner - word]`
write_line = method("write_line")


def line_length(size: int) -> int:
    return (2 * (size // LANES) + 5) * LANES


_line_length = inner(line_length)


@inner
def column_of(sheet: Sheet, column: int) -> tuple[int, int, int]:
    """The sentence, its size and the position that a column holds."""
    lane = np.uint64(column & sheet.lanes - 1)
    return sheet.sentences[lane], sheet.sizes[lane], column >> sheet.lane_bits


@inner
def distances_of(sheet: Sheet, at: int, backwards: bool) -> tuple[int, int]:
    """The range of the band's rows that a vector of columns needs."""
    last = min(column_of(sheet, at + LANES - 1)[2], sheet.size - 1)
    return -last * backwards, max(sheet.size - column_of(sheet, at)[2], 1)


@inner
def _fill_band(problem: Any, sheet: Sheet, backwards: bool) -> None:
    length = _line_length(sheet.size)
    for at in range(0, (sheet.size - 1) * sheet.lanes + LANES, LANES):
        keep_rolled()
        first, stop = distances_of(sheet, at, backwards)
        for line in range(LANES):
            middle = line * length + LANES - first
            for distance in range(first, stop, LANES):
                keep_rolled()
                store(problem.lines, middle + distance, repeat(problem.lines, -np.inf))
            sentence, size, word = column_of(sheet, at + line)
            if word < size:
                read_line(problem, sentence, size, word, middle)
        for distance in range(first, stop, LANES):
            keep_rolled()
            place = band_row(sheet, distance) + at
            transpose(
                problem.lines, LANES + distance - first, length, sheet.band, place, sheet.stride
            )


@inner
def trusted(marginals: Vector, risk: Vector) -> Vector:
    """What the floor alone could have given is 0, as it must be for a part that no tree has."""
    return where_greater(marginals, risk, minimum(marginals, 1.0), 0.0)


@inner
def _emit_band(problem: Any, sheet: Sheet, backwards: bool, own: float) -> None:
    length, risk = _line_length(sheet.size), note(sheet, RISK)
    for at in range(0, sheet.size * sheet.lanes, LANES):
        keep_rolled()
        first, stop = distances_of(sheet, at, backwards)
        for place in range(band_row(sheet, first) + at, band_row(sheet, stop), sheet.stride):
            keep_rolled()
            store(sheet.band, place, trusted(load(sheet.band, place, LANES), risk))
        store(sheet.band, band_row(sheet, 0) + at, repeat(sheet.band, own))
        for distance in range(first, stop, LANES):
            keep_rolled()
            place = band_row(sheet, distance) + at
            transpose(sheet.band, place, sheet.stride, problem.lines, distance - first, length)
        for line in range(LANES):
            sentence, size, word = column_of(sheet, at + line)
            if word < size:
                write_line(problem, sentence, size, word, line * length - first)


@inner
def _copy_in(source: Array, start: int, count: int, lines: Array, place: int) -> None:
    for at in range(0, count, LANES):
        keep_rolled()
        prefetch(source, min(start + at + _AHEAD, source.size - 1))
        store(lines, place + at, load_some(source, start + at, count - at))


@inner
def _copy_out(lines: Array, place: int, count: int, target: Array, start: int) -> None:
    for at in range(0, count, LANES):
        keep_rolled()
        store_some(target, start + at, count - at, load(lines, place + at, LANES))


class PlainSpans(NamedTuple):
    scores: Array
    out: Array
    lines: Array

    def first_shift(self) -> float:
        return 1.75  # each word has four times as many trees

    def read_line(self, sentence: int, size: int, first: int, middle: int) -> None:
        _, words, _, labels = self.scores.shape
        start = (sentence * words + first) * words + first
        if labels == 1:
            _copy_in(self.scores, start, size - first, self.lines, middle)
        for width in range(0 if labels == 1 else size - first):
            keep_rolled()
            ring, at = Scaled(self.lines, self.lines), (start + width) * labels
            self.lines[middle + width] = pool(ring, self.scores, at, labels)

    def write_line(self, sentence: int, size: int, first: int, middle: int) -> None:
        _, words, _, labels = self.scores.shape
        start = (sentence * words + first) * words + first
        if labels == 1:
            _copy_out(self.lines, middle, size - first, self.out, start)
        for width in range(0 if labels == 1 else size - first):
            keep_rolled()
            mass = self.lines[middle + width]
            if mass > 0:
                spread(self.scores, (start + width) * labels, labels, mass, self.out)

    def fill(self, sheet: Sheet) -> None:
        _fill_band(self, sheet, False)

    def emit(self, sheet: Sheet) -> None:
        _emit_band(self, sheet, False, 1.0)


class PlainArcs(NamedTuple):
    scores: Array
    out: Array
    lines: Array
    single_root: bool

    def first_shift(self) -> float:
        return 0.0

    def read_line(self, sentence: int, size: int, word: int, middle: int) -> None:
        start = (sentence * self.scores.shape[1] + word) * self.scores.shape[1]
        _copy_in(self.scores, start, size if word else 0, self.lines, middle - word)

    def write_line(self, sentence: int, size: int, word: int, middle: int) -> None:
        start = (sentence * self.out.shape[1] + word) * self.out.shape[1]
        _copy_out(self.lines, middle - word, size if word else 0, self.out, start)

    def fill(self, sheet: Sheet) -> None:
        """Each word has one head, so its best score can be taken out of all its scores."""
        _fill_band(self, sheet, True)
        band, own = sheet.band, band_row(sheet, 0)
        for at in range(0, sheet.size * sheet.lanes, LANES):
            keep_rolled()
            first, stop = distances_of(sheet, at, True)
            places = range(band_row(sheet, first) + at, band_row(sheet, stop), sheet.stride)
            best = repeat(band, LOWEST_TOTAL)
            store(band, own + at, best)
            for place in places:
                keep_rolled()
                best = maximum(load(band, place, LANES), best)
            for place in places:
                keep_rolled()
                store(band, place, load(band, place, LANES) - best)
            store(band, own + at, best)
        for lane in range(sheet.lanes):
            band[own + lane] = 0  # the root has no head
            sheet.notes[ONLY_WIDTH, lane] = self.single_root * (sheet.sizes[lane] - 1)

    def emit(self, sheet: Sheet) -> None:
        _emit_band(self, sheet, True, 0.0)
