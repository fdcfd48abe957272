"""What the CFG and CCG generators share: tagging, the chart, and its forest of trees."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from fastparse.errors import FastparseError, InputError
from fastparse.kernels.arrays import LANES, Array, Floats, Matrix
from fastparse.kernels.loglinear import chart as kernels
from fastparse.kernels.loglinear.anchors import ANCHOR_COLUMNS
from fastparse.kernels.loglinear.chart import NAMED, NUMBER, Chart, Draft, RuleList
from fastparse.kernels.loglinear.heads import split_by_head
from fastparse.loglinear.packed import NO_GRAPH, Generator, Graph, Packed, TooLarge
from fastparse.loglinear.rules import MAX_SCORE, Lexicon, Rule, RuleTable
from fastparse.loglinear.supertagger import Supertagger
from fastparse.loglinear.templates import MARGIN, TAG, Templates, checked, key_of, word_table
from fastparse.loglinear.trees import PackedTrees, Parts
from fastparse.modelfile import ModelFile
from fastparse.strings import offsets_of, ranges

MAX_WORDS = 500
MAX_CELLS = 1 << 26  # of a chart, each of 12 bytes
_FLOOR = 1e-6  # the probability of a lexicon's tag that the tagger does not offer
_NARROWEST = 0.25
_NO_PARTS = Parts(NO_GRAPH, np.empty((0, ANCHOR_COLUMNS), np.int32), np.empty(0, np.float32))


@dataclass(frozen=True)
class Options:
    templates: str
    beam: float = math.inf  # in nats below the best prior score
    betas: tuple[float, ...] = (0.075, 0.03, 0.01, 0.001, 0.0)  # tried until there is a parse
    max_edges: int = 5_000_000

    def __post_init__(self) -> None:
        if not self.beam >= 0:
            raise FastparseError(f"beam must be at least 0, not {self.beam}")
        if not (len(self.betas) and all(0 <= beta <= 1 for beta in self.betas)):
            raise FastparseError(f"betas must be numbers from 0 to 1, not {self.betas}")
        if not (isinstance(self.max_edges, int) and 0 < self.max_edges <= 1 << 28):
            raise FastparseError(f"max_edges must be a whole number from 1 to {1 << 28:,}")


def _aligned(size: int) -> Floats:
    raw = np.empty(size + LANES, np.float32)
    start = -raw.ctypes.data // raw.itemsize % LANES
    return raw[start : start + size]


def _draft(size: int) -> Draft:
    edges, anchors = np.empty((size, 3), np.int32), np.empty((size, ANCHOR_COLUMNS), np.int32)
    return Draft(np.empty(size + 4, np.int32), edges, anchors, np.empty(size, np.float32))


class ChartGenerator(Generator):
    """Words get tags from a lexicon, from a tagger, or from a lexicon with a tagger's scores."""

    def __init__(
        self,
        rules: Sequence[Rule],
        start: str,
        options: Options,
        lexicon: Lexicon = {},
        unknown: Sequence[str] = (),
        tagger: Supertagger | None = None,
    ) -> None:
        self.rules, self.start, self.lexicon = list(rules), start, lexicon
        self.unknown, self.tagger = list(unknown), tagger
        self.options, self._templates = options, Templates(options.templates)
        tags = [tag for entries in lexicon.values() for tag, _ in entries]
        tags += [*unknown, *(tagger.tags if tagger else ())]
        given = {rule.parent for rule in rules if not rule.children}
        added = [Rule(tag) for tag in dict.fromkeys(tags) if tag not in given]
        self._table = table = RuleTable([*rules, *added], start)

        # The entries of each word in turn, and then those of an unknown word.
        lists = [*lexicon.items(), (None, [(tag, 0.0) for tag in unknown])]
        entries = [(word, tag, score) for word, some in lists for tag, score in some]
        rows = table.rows[[table.of_tags[tag] for _, tag, _ in entries]]
        rows[:, NAMED] = table.names.numbers(self._entry_name(t, word) for word, t, _ in entries)
        scores = np.array([score for *_, score in entries], np.float32)
        if not (np.abs(scores) < MAX_SCORE).all():
            raise InputError("a word has a bad score")
        self._entries = RuleList(offsets_of([len(some) for _, some in lists]), rows, scores)
        self._words = {word: number for number, word in enumerate(lexicon)}
        self._names = table.names.values()
        self._tags = table.rows[[table.of_tags[tag] for tag in (tagger.tags if tagger else ())]]
        self._tag_keys = np.zeros(len(table.rows), np.uint64)
        self._tag_keys[[*table.of_tags.values()]] = np.array(
            [*map(key_of, table.of_tags)], np.uint64
        )

    @staticmethod
    def _entry_name(tag: str, word: str | None) -> str:
        return f"{' '.join(tag.split()[:1])} -> {'<unknown>' if word is None else repr(word)}"

    def with_options(self, **options: Any) -> Self:
        """The same grammar with other `templates`, `beam`, `betas` or `max_edges`."""
        other = copy.copy(self)
        other.options = replace(self.options, **options)
        other._templates = Templates(other.options.templates)
        return other

    def __call__(self, words: Sequence[str]) -> Packed:
        return self._generate(checked(words), self.tagger)

    def for_training(self, words: Sequence[str]) -> Packed:
        return self._generate(words := checked(words), self.tagger and self.tagger.held_out(words))

    def _listed(self, words: Sequence[str], tagged: bool) -> RuleList:
        bounds, rows, scores = self._entries
        numbers = np.array([self._words.get(word, len(self._words)) for word in words])
        sizes = bounds[numbers + 1] - bounds[numbers]
        if not tagged and not sizes.all():
            raise InputError(
                f"the grammar lacks the word {words[sizes.argmin()]!r}; "
                "add it, or give the grammar tags for `unknown` words"
            )
        chosen, offsets = ranges(bounds[numbers], sizes)
        return RuleList(offsets, rows[chosen], scores[chosen])

    def _offers(
        self, words: Sequence[str], table: Array, tagger: Supertagger | None
    ) -> tuple[RuleList, Array]:
        """Every tag of each word, and its probability under the tagger."""
        if tagger is None:
            return (listed := self._listed(words, False)), np.ones(len(listed.scores))
        bounds, tags, shares = tagger.choices(table, len(words))
        rows = self._tags[tags]
        scores = self._table.scores[rows[:, NUMBER]]
        if self.lexicon:  # the tagger chooses freely only for words that have no entries
            listed, size = self._listed(words, True), len(self._table.rows)
            places, own = (
                np.repeat(np.arange(len(words)), np.diff(b)) for b in (bounds, listed[0])
            )
            known = dict(
                zip((places * size + rows[:, NUMBER]).tolist(), shares.tolist(), strict=True)
            )
            given = [known.get(k, 0.0) for k in (own * size + listed.rules[:, NUMBER]).tolist()]
            free = np.diff(listed.bounds)[places] == 0
            order = np.argsort(places := np.append(own, places[free]), kind="stable")
            rows = np.concatenate([listed.rules, rows[free]])[order]
            scores = np.append(listed.scores, scores[free])[order]
            shares = np.append(np.maximum(given, _FLOOR), shares[free])[order]
            bounds = offsets_of(np.bincount(places))
        scores = scores + np.log(np.maximum(shares, 1e-30), dtype=np.float32)
        return RuleList(bounds, rows, scores), shares

    def _generate(self, words: list[str], tagger: Supertagger | None) -> Packed:
        if len(words) > MAX_WORDS:
            raise TooLarge(f"the sentence has {len(words):,} words; the limit is {MAX_WORDS}")
        table, parts = word_table(words), _NO_PARTS
        if words:
            (bounds, rows, scores), shares = self._offers(words, table, tagger)
            best = np.maximum.reduceat(shares, bounds[:-1]).repeat(np.diff(bounds))
            firsts = (tops := np.flatnonzero(shares == best))[tops.searchsorted(bounds[:-1])]
            table[MARGIN:-MARGIN, TAG] = self._tag_keys[rows[firsts, NUMBER]]
            tried = 0
            for beta in self.options.betas:
                kept = shares >= beta * best
                offered = RuleList(offsets_of(kept)[bounds], rows[kept], scores[kept])
                if len(offered.scores) != tried and (found := self._parse(offered)):
                    parts = found
                    break
                tried = len(offered.scores)
        return PackedTrees(words, table, parts, self._table, self._templates, self._names)

    def _parse(self, words: RuleList) -> Parts | None:
        length, symbols, tables = len(words.bounds) - 1, self._table.size, self._table.tables
        cells, used = (length + 1) * min(symbols, 512) * (length + LANES), -1
        while used < 0:
            if (length + 1) * symbols > MAX_CELLS or cells >= 4 * MAX_CELLS:
                raise TooLarge(f"the chart of {length} words has more than {MAX_CELLS:,} cells")
            strips = np.zeros((length + 1, symbols, 2), np.int32)
            live, spare = np.empty((length, symbols + 1), np.int32), np.empty(symbols, np.int32)
            chart = Chart(strips, live, _aligned(min(cells, MAX_CELLS)), spare)
            used = kernels.fill_chart(tables, words, chart)
            cells = min(4 * cells, MAX_CELLS) if cells < MAX_CELLS else 4 * cells
        if not used:
            return None
        beam, most = float(self.options.beam), self.options.max_edges
        while (parts := self._forest(words, chart, used, beam)) is None:
            if not _NARROWEST <= beam < math.inf:
                raise TooLarge(
                    f"the forest of {length} words has more than {most:,} edges; "
                    "raise max_edges, or prune with a beam and prior scores"
                )
            beam *= 0.7
        return parts

    def _sizes(self, least: int) -> list[int]:
        """Ever larger buffers to try."""
        most = self.options.max_edges
        return [*(size for size in (1 << 15, 1 << 18, 1 << 21) if least <= size < most), most]

    def _forest(self, words: RuleList, chart: Chart, used: int, beam: float) -> Parts | None:
        for size in self._sizes(0):
            outside, numbers = np.full(used, -np.inf, np.float32), np.empty(used, np.int32)
            wanted, draft = np.zeros((len(chart.strips),) * 2, np.bool_), _draft(size)
            buffers = outside, numbers, wanted, draft
            nodes, count = kernels.list_edges(self._table.tables, words, chart, beam, *buffers)
            if nodes >= 0:
                starts, root = draft.starts[-nodes - 1 :].copy(), np.array([nodes - 1], np.int32)
                graph = Graph(starts, draft.edges[-count:].copy(), root)
                parts = Parts(graph, draft.anchors[-count:].copy(), draft.priors[-count:].copy())
                return self._with_heads(parts, len(wanted)) if self._templates.need_heads else parts
        return None

    def _with_heads(self, parts: Parts, length: int) -> Parts | None:
        graph, old = parts.graph, len(parts.priors)
        copies: Matrix = np.empty((len(graph.starts) - 1, 2), np.int32)
        for size in self._sizes(2 * old):
            draft, heads = _draft(size), np.empty(size + 4, np.int32)
            draft.anchors[:old], cursors = parts.anchors, np.empty(length, np.int32)
            nodes, count, total = split_by_head(
                graph, self._table.head, copies, heads, cursors, draft
            )
            if nodes >= 0:
                starts, root = draft.starts[: nodes + 1].copy(), np.array([nodes - 1], np.int32)
                priors = np.append(parts.priors, np.zeros(total - old, np.float32))
                graph = Graph(starts, draft.edges[:count].copy(), root)
                return Parts(graph, draft.anchors[:total].copy(), priors)
        return None

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        info = {name: getattr(self, name) for name in ("rules", "start", "lexicon", "unknown")}
        info |= {"options": asdict(self.options), "tags": self.tagger and self.tagger.tags}
        return info, {"tagger": self.tagger.arrays} if self.tagger else {}

    @classmethod
    def restored(cls, info: dict[str, Any], file: ModelFile) -> Self:
        rules = [Rule(parent, tuple(below), *rest) for parent, below, *rest in info["rules"]]
        tagger = Supertagger.restored(info["tags"], file) if info["tags"] else None
        options = Options(**info["options"] | {"betas": tuple(info["options"]["betas"])})
        return cls(rules, info["start"], options, info["lexicon"], info["unknown"], tagger)
