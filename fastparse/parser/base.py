"""The methods that every parser has."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from fastparse import registry
from fastparse.clusters.brown import BrownClusters
from fastparse.core import files
from fastparse.core.batch import Batch, Chunk, Numberer, whole_documents
from fastparse.core.errors import FastparseError, ModelError
from fastparse.core.files import FilePath, Paths
from fastparse.core.modelfile import ModelFile, open_model
from fastparse.core.own_words import Lemmas, OwnWords
from fastparse.core.parallel import ordered_map, threads_to_share
from fastparse.formats import Options, chunks, streams, text_format
from fastparse.formats.document import Document, documents_of
from fastparse.formats.texts import check_texts, is_missing, refuse_table
from fastparse.formats.treebank import Treebank
from fastparse.kernels.core.arrays import Records
from fastparse.kernels.learning.states import Words
from fastparse.parser import storage
from fastparse.parser.model import Request, TreeModel
from fastparse.parser.sharing import analyse_in_parts
from fastparse.words.foreign import LanguageWatch
from fastparse.words.pipeline import Pipeline

M = TypeVar("M", bound=TreeModel[Any])


@dataclass(frozen=True, eq=False, repr=False)
class Parser(Generic[M]):
    """Turns raw text into trees. A parser never changes, so threads can share one.

    Attributes:
        kind: The name of its kind, such as `transition`.
        info: Its kind, its settings and the data that it was trained on.
    """

    kind: ClassVar[str]
    Model: ClassVar[type[TreeModel[Any]]]
    format: ClassVar[str] = "conllu"  # of its treebanks, and of its output by default

    pipeline: Pipeline
    model: M
    info: dict[str, Any]
    request: Request = Request()
    checksum: int | None = None  # of the model file, if it was read from one
    origin: str | None = None  # the bundled name or the absolute path that it was loaded by

    def offers(self) -> set[str]:
        """The names of the arguments of `with_options` that this model can honour."""
        return self.model.offers()

    def identity(self) -> dict[str, str]:
        """What tells this parser from others: its kind, its file's checksum and any own words."""
        identity, words = (
            {"kind": self.kind, "checksum": f"{self.checksum or 0:08x}"},
            self.pipeline.own.words,
        )
        return identity | {"words": words.summary()} if words else identity

    def with_options(
        self,
        *,
        confidence: bool = False,
        k_best: int = 0,
        keep_heads: bool = False,
        brackets: bool = False,
    ) -> Self:
        """The same model, giving confidences, k-best lists or brackets, or keeping given heads.

        A constituency model always gives brackets, and a `biaffine` model gives them when asked.
        """
        request = Request(confidence, k_best, keep_heads, brackets and self.format != "ptb")
        if request.brackets and "brackets" not in self.offers():
            raise FastparseError(
                f"this {self.kind} model gives no brackets; use a constituency model"
            )
        for name, value in asdict(request).items():
            if value and name not in self.offers():
                raise FastparseError(
                    f"this {self.kind} model does not offer {name.replace('_', '-')}; "
                    "biaffine, mst and sscm models do, under their default settings"
                )
        return self._with(request=request)

    def with_words(
        self,
        *,
        abbreviations: Iterable[str] = (),
        tokens: Iterable[str] = (),
        lemmas: Lemmas | None = None,
    ) -> Self:
        """The same model, with some words of your own besides any that it already has.

        An entry in lower case also stands for itself with a capital, and in capitals. The words
        stay with the parser when it is pickled or saved.

        Args:
            abbreviations: Each keeps its full stop, and ends a sentence only at the end of a line
                that is not wrapped, or before a word such as "The" that mostly starts one.
            tokens: Each is kept whole, as one word. It may hold single spaces.
            lemmas: The lemma of each form, or of each pair of a form and a UPOS.
        """
        return self._with_own(self.pipeline.own.words.adding(abbreviations, tokens, lemmas or {}))

    def _with_own(self, words: OwnWords) -> Self:
        same = words == self.pipeline.own.words
        return self if same else self._with(pipeline=self.pipeline.with_words(words))

    def _with(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def parse(self, text: str | None, *, input: str = "text", threads: int = 1) -> Document:
        """Parse one document.

        With `input="paragraphs"` every line break ends a sentence. With `"lines"` the text is one
        sentence, and with `"tokens"` it is also split on spaces only. None, NaN and NA count as
        an empty text.
        """
        data = chunks.encode_text(text, text_format(input), "the text")
        if len(data) > chunks.CHUNK_BYTES or (threads > 1 and not self.is_quick()):
            return next(self.pipe([text], input=input, threads=threads))
        return Document(self.parse_chunk(chunks.text_chunk(data, input)), 0)

    def pipe(
        self, texts: Iterable[str | None], *, input: str = "text", threads: int = 1
    ) -> Iterator[Document]:
        """Parse each text as `parse` does, lazily and in order.

        Pass one column of a table, not the table. Documents that you keep while the stream runs
        cost about what they hold.
        """
        return documents_of(self.batches(texts, input=input, threads=threads))

    def batches(
        self, texts: Iterable[str | None], *, input: str = "text", threads: int = 1
    ) -> Iterator[Batch]:
        """Give the results of `pipe` as batches of whole documents."""
        check_texts(texts)
        source = chunks.cut_strings(texts, text_format(input), self.tokenize)
        return whole_documents(ordered_map(self.parse_chunk, source, threads))

    def parse_tokens(self, sentences: Iterable[Sequence[str]]) -> Document:
        """Parse the given words, as one document with a sentence for each list."""
        refuse_table(sentences)
        lists = [() if type(s) is not list and is_missing(s) else s for s in sentences]
        return Document(self._parse_words(*self.pipeline.segment_tokens(lists)), 0)

    def parse_file(
        self,
        path: FilePath,
        *,
        input: str | None = None,
        encoding: str = "utf-8",
        text_key: str = "text",
        keep_tags: bool = False,
        threads: int = 1,
    ) -> Iterator[Document]:
        """Stream a file: a result for each record or line, or else for each stretch."""
        options = Options(
            encoding=encoding, text_key=text_key, id_key=f"{text_key} id", keep_tags=keep_tags
        )
        return documents_of(streams.parse_file(self, path, input, options, threads))

    def parse_chunk(
        self, chunk: Chunk, number: Numberer | None = None, keep_tags: bool = False
    ) -> Batch:
        """Take one chunk of input through every stage."""
        batch, records = self.pipeline.segment(chunk)
        if number:
            number(batch)
        return self._parse_words(batch, records, keep_tags)

    def tokenize(self, chunk: Chunk) -> Batch:
        """Find the sentences and words of one chunk of input."""
        return self.pipeline.tokenize(chunk)

    @cached_property
    def _watch(self) -> LanguageWatch:
        return LanguageWatch(self.pipeline.lexicon, self.info)

    def _parse_words(self, batch: Batch, records: Records, keep_tags: bool = False) -> Batch:
        if self.request.keep_heads and batch.table is None:
            raise FastparseError("keeping heads needs input that has them: CoNLL-U")
        batch.foreign = self._watch.count(batch, records)  # before tagging recases headlines
        # Errors in given heads name their lines, which a part of a batch does not know.
        if self.is_quick() or self.request.keep_heads or (threads := threads_to_share()) == 1:
            self._complete(batch, records, keep_tags)
        else:
            analyse_in_parts(partial(self._complete, keep_tags=keep_tags), batch, records, threads)
        batch.parsed = True
        return batch

    def is_quick(self) -> bool:
        """Whether a chunk takes so little time that sharing it among threads gains nothing."""
        return False

    def _complete(self, batch: Batch, records: Records, keep_tags: bool) -> None:
        words = self._analyse(batch, records, keep_tags)
        self.pipeline.mend(batch, words, self.request.keep_heads)

    def _analyse(self, batch: Batch, records: Records, keep_tags: bool) -> Words:
        """Give the batch its tags, lemmas and trees."""
        words = self.pipeline.tag(batch, records, keep_tags)
        if (tags := self.model.decode(batch, words, self.request)) is not None:
            self.pipeline.retag(batch, tags)
        return words

    @classmethod
    def train(
        cls,
        treebank: Treebank | Paths,
        *,
        silver: Paths = (),
        clusters: BrownClusters | FilePath | None = None,
        unlabelled: Paths = (),
        word_list: Paths = (),
        inflections: Paths = (),
        threads: int = 1,
        **settings: object,
    ) -> Self:
        """Train every stage on treebank files or a `Treebank`. A seed fixes the result.

        Args:
            treebank: Files of trees, or a `Treebank`.
            silver: Files of model-labelled trees.
            clusters: Brown clusters, to use as features.
            unlabelled: Files of raw text, which show abbreviations, names and which lemmas exist.
                An `sscm` model needs some, and also learns its trees from them.
            word_list: Files that list abbreviations and tokens for the tokeniser.
            inflections: Files with a form, its lemma and perhaps a UPOS on each line.
            threads: How many threads training may use.
            **settings: The settings of this kind of model.
        """
        data = {"silver": silver, "clusters": clusters, "unlabelled": unlabelled}
        lists = {"word_list": word_list, "inflections": inflections}
        return cls._train(treebank, settings, threads=threads, **data, **lists)

    @classmethod
    def _train(
        cls, treebank: Treebank | Paths, settings: Mapping[str, object], **options: Any
    ) -> Self:
        from fastparse.parser.training import train_parts  # parsing starts sooner without it

        chosen = cls.Model.Settings.parse(settings)
        parts: tuple[Any, ...] = train_parts(cls.kind, cls.Model, chosen, treebank, **options)
        return cls(*parts)

    def to_bytes(self) -> bytes:
        """Give the bytes of its model file."""
        return storage.encode(self.info, self.pipeline, self.model)

    def save(self, path: FilePath) -> None:
        """Write the model file, compressed if its name says so."""
        with files.atomic_output(path) as stream:
            stream.write(self.to_bytes())

    @classmethod
    def load(cls, model: FilePath = registry.DEFAULT_MODEL) -> Self:
        """Load a model file, or by name a model that is bundled or that `fastparse get` made."""
        path = registry.find_model(model)
        bundled = path in registry.bundled_models().values()
        with open_model(path) as file:
            parser = _from_file(file, path.stem if bundled else os.path.abspath(path))
            if not isinstance(parser, cls):
                raise ModelError(f"a {parser.kind} model, not a {cls.kind} one")
        storage.remember(parser)
        return parser

    def __reduce__(self) -> tuple[Any, ...]:
        if self.request != Request():
            return partial(Parser.with_options, **asdict(self.request)), (self.with_options(),)
        if self.origin is None:
            return from_bytes, (self.to_bytes(),)
        return _unpickle, (self.origin, self.checksum, self.pipeline.own.words)

    def __repr__(self) -> str:
        gold = (source["file"] for source in self.info["data"] if source["role"] == "gold")
        return f"<{type(self).__name__} trained on {', '.join(gold)}>"


@lru_cache(maxsize=4)  # a worker gets the same pickle with each task
def _unpickle(origin: str, checksum: int, words: OwnWords) -> Parser[Any]:
    return cast(Parser[Any], storage.find_loaded(Parser.load, origin, checksum))._with_own(words)


def parser_class(kind: str) -> type[Parser[Any]]:
    module, _, name = registry.KINDS[kind].rpartition(".")
    cls: type[Parser[Any]] = getattr(import_module(module), name)
    return cls


def _from_file(file: ModelFile, origin: str | None = None) -> Parser[Any]:
    cls = parser_class(storage.kind_of(file))
    pipeline, model = storage.read_parts(file, cls.Model)
    return cls(pipeline, model, file.info, checksum=file.checksum, origin=origin)


def from_bytes(data: bytes) -> Parser[Any]:
    """Load a parser from the bytes of a model file."""
    return _from_file(ModelFile(io.BytesIO(data)))
