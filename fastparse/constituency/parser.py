"""What constituency parsers share, and what the generative ones add to that."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from fastparse.batch import Batch
from fastparse.constituency.heads import ENGLISH, HeadRules
from fastparse.constituency.parses import FALLBACK_SCORE, Categories, Parses, assemble
from fastparse.constituency.terminals import Terminals
from fastparse.constituency.treebank import BracketTreebank, read_brackets
from fastparse.errors import FastparseError, ModelError
from fastparse.kernels.arrays import Array, Ints, Records
from fastparse.parser import Parser
from fastparse.settings import Settings, setting
from fastparse.strings import ranges, take
from fastparse.treebank import Paths
from fastparse.words.lexicon import describe
from fastparse.words.tokenizer import given_tokens

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

_GROUP_WORDS = 1 << 15


@dataclass(frozen=True)
class ConstituencySettings(Settings):
    head_rules: str = setting(ENGLISH, "the built-in rules, or a file of others")
    max_length: int = setting(200, "words; longer sentences get a flat tree", range(1, 401))


class _Model(Protocol):
    @property
    def categories(self) -> Categories: ...


M = TypeVar("M", bound=_Model)


@lru_cache(maxsize=64)
def _parsed(kind: Any, *given: tuple[str, Any]) -> Any:
    """Checking settings takes longer than a greedy search of one sentence."""
    return kind.parse(dict(given))


class ConstituencyParser(Parser[M]):
    """A parser whose trees are brackets. Head rules give dependencies from them."""

    format = "ptb"
    search_settings: tuple[str, ...] = ("max_length",)  # that need no retraining

    @property
    def settings(self) -> Any:
        try:
            kind: Any = self.Settings
            return _parsed(kind, *dict(self.info["settings"]).items())
        except (ValueError, LookupError, TypeError):
            raise ModelError("the model is corrupt: its settings are wrong") from None

    def with_search(self, **settings: Any) -> Self:
        """The same model under other values of its `search_settings`."""
        for name in sorted(set(settings) & {f.name for f in fields(self.Settings)}):
            if name not in self.search_settings:
                raise FastparseError(f"{name} is fixed by training")
        chosen = asdict(self.Settings.parse(asdict(self.settings) | settings))
        other = self.with_options(**asdict(self.request))
        other.info, other.origin, other.checksum = self.info | {"settings": chosen}, None, None
        return other

    @classmethod
    def read_treebank(
        cls, paths: Paths, silver: Paths, settings: Any, **options: Any
    ) -> BracketTreebank:
        return read_brackets(paths, silver, rules=HeadRules.load(settings.head_rules), **options)

    @staticmethod
    def _treebank(data: "TaggedCorpus", settings: Any) -> BracketTreebank:
        if not isinstance(treebank := data.corpus.treebank, BracketTreebank):
            raise FastparseError("a constituency parser needs a treebank of Penn brackets")
        name = settings.head_rules
        if name != ENGLISH and HeadRules.load(name).text != treebank.head_rules.text:
            raise FastparseError("the treebank was read with other head rules; give its files")
        return treebank

    @abstractmethod
    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        """Up to `k` derivations of each sentence. One that has none gets the fallback's tree."""

    def offers(self) -> set[str]:
        return {"k_best"}

    def _analyse(self, batch: Batch, records: Records, tags: Ints, rivals: Ints) -> None:
        categories, k = self.model.categories, max(self.request.k_best, 1)
        # Several derivations can be one tree, so ask for more than are wanted.
        parses = self._search(batch.sentences, records, tags, rivals, 2 * k - 1)
        parses = parses.restored(categories)
        places = parses.ranks() if k > 1 else np.zeros(len(parses.sizes))
        ranks = [assemble(categories, batch, tags, parses.select(places == r)) for r in range(k)]
        best, chosen = ranks[0]
        batch.brackets, batch.heads, batch.labels = best.brackets, best.heads, best.labels
        if batch.xpos.data is self.tagger.xpos.data:  # the tags were predicted, not kept
            batch.upos, batch.xpos = take(self.tagger.upos, chosen), take(self.tagger.xpos, chosen)
        failed = (best.scores == -np.inf) & (np.diff(batch.sentences) > 0)
        batch.fallback, best.scores[failed] = failed if failed.any() else None, FALLBACK_SCORE
        batch.ranks = [rank for rank, _ in ranks] if self.request.k_best else ()


@dataclass(frozen=True)
class GenerativeSettings(ConstituencySettings):
    rare: int = setting(3, "words seen at most so often become signatures", range(1000))
    tags: str = setting(
        "tagger",
        "that a word may take: the tagger's best and its close rival, "
        "those and the ones that the word had in training, or all",
        ("tagger", "lexicon", "all"),
    )


class Sentences(NamedTuple):
    """The input of a generative model's search."""

    starts: Array  # of each sentence in the arrays by word
    lengths: Array
    words: Ints  # terminals
    tags: Ints  # the tagger's best
    allowed: Array  # [word, tag]


def groups_of(sentences: Array, lengths: Array) -> list[Array]:
    """Runs of the sentences that are small enough to search together."""
    sizes = np.cumsum(lengths[sentences]) // _GROUP_WORDS
    return np.split(sentences, np.flatnonzero(np.diff(sizes)) + 1) if len(sentences) else []


class _GenerativeModel(_Model, Protocol):
    @property
    def terminals(self) -> Terminals: ...


G = TypeVar("G", bound=_GenerativeModel)


class LanguageModel:
    @abstractmethod
    def log_probabilities(self, sentences: Iterable[Sequence[str]]) -> Array:
        """The natural log of each sentence's probability, summed over its trees."""

    def perplexity(self, sentences: Iterable[Sequence[str]]) -> float:
        """Per word; infinite if a sentence has no tree."""
        if not (words := sum(map(len, sentences := list(sentences)))):
            raise FastparseError("perplexity needs at least one word")
        return float(np.exp(-self.log_probabilities(filter(len, sentences)).sum() / words))


class GenerativeParser(ConstituencyParser[G]):
    """A parser that counts a treebank, and takes from the tagger only the tags worth trying."""

    jackknifed = False
    search_settings: tuple[str, ...] = ("tags", "max_length")

    @abstractmethod
    def _derive(self, sentences: Sentences, k: int, again: bool) -> Parses:
        """Search; `again` for sentences that have failed once."""

    def _encode(self, sentences: Iterable[Sequence[str]]) -> tuple[Ints, Ints]:
        """The offsets of the sentences, and their terminals."""
        batch = given_tokens(sentences if isinstance(sentences, Sequence) else list(sentences))
        return batch.sentences, self.model.terminals.number(describe(self.lexicon, batch.forms))

    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        settings, terminals = self.settings, self.model.terminals
        words, lengths, parts = terminals.number(records), np.diff(sentences), []
        usable = np.flatnonzero((lengths > 0) & (lengths <= settings.max_length))
        for pending in groups_of(usable, lengths):
            for again in (False, True):
                places, offsets = ranges(sentences[pending], lengths[pending])
                choice = "all" if again else settings.tags
                allowed = terminals.allowed(words[places], tags[places], rivals[places], choice)
                chosen = offsets[:-1], lengths[pending], words[places], tags[places], allowed
                found = self._derive(Sentences(*chosen), k, again)
                parts.append(found._replace(sentences=pending[found.sentences]))
                if not len(pending := np.delete(pending, found.sentences)):
                    break
        return Parses.join(parts)
