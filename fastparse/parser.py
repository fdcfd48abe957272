"""What every parser does: tokenise, tag, stream, train, save and load."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from fastparse import files, modelfile, pickling, registry
from fastparse.batch import Batch, Chunk, Numberer, numbered_map, whole_documents
from fastparse.document import Document, documents_of
from fastparse.errors import FastparseError, ModelError
from fastparse.formats import RECORDS, Options, chunks, conllu, input_format, ptb
from fastparse.kernels.arrays import Ints, Records
from fastparse.kernels.words.lexicon import Lexicon
from fastparse.parallel import ordered_map
from fastparse.request import Request
from fastparse.settings import Settings
from fastparse.words.lexicon import describe, verify_lexicon
from fastparse.words.tagger import Tagger, tag, verify_tagger
from fastparse.words.tokenizer import (
    Tokenizer,
    given_tokens,
    split_on_spaces,
    tokenize,
    verify_tokenizer,
)

if TYPE_CHECKING:
    from fastparse.clusters.brown import BrownClusters
    from fastparse.training import TaggedCorpus
    from fastparse.treebank import Paths, Treebank

M = TypeVar("M")

_TEXT_FORMATS = ("text", "lines", "tokens")


class Parser(ABC, Generic[M]):
    """A trained pipeline from raw text to trees. It never changes, so threads can share it."""

    kind: ClassVar[str]
    Settings: ClassVar[type[Settings]]
    Model: ClassVar[type[Any]]
    format: ClassVar[str] = "conllu"  # of its treebanks, and of its output by default
    jackknifed: ClassVar[bool] = True  # whether it learns from predicted tags
    semi_supervised: ClassVar[bool] = False
    request = Request()  # what `_analyse` is to find
    checksum: int | None = None  # of the model file, if it was read from one
    origin: str | None = None  # the bundled name or the absolute path that it was loaded by

    def __init__(
        self, info: dict[str, Any], lexicon: Lexicon, model: M, tagger: Tagger, tokenizer: Tokenizer
    ) -> None:
        self.info, self.lexicon, self.model = info, lexicon, model
        self.tagger, self.tokenizer = tagger, tokenizer

    @staticmethod
    @abstractmethod
    def _train(data: "TaggedCorpus", random: np.random.Generator, settings: Any) -> M: ...

    @abstractmethod
    def _analyse(self, batch: Batch, records: Records, tags: Ints, rivals: Ints) -> None:
        """Add trees to a tagged batch."""

    @abstractmethod
    def _verify(self) -> None:
        """Refuse a model that would take a kernel out of bounds."""

    def offers(self) -> set[str]:
        """The fields of a `Request` that this model can honour."""
        return set()

    def with_options(
        self, *, confidence: bool = False, k_best: int = 0, keep_heads: bool = False
    ) -> Self:
        """The same model, giving confidences or k-best lists, or keeping the input's heads."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), request=Request(confidence, k_best, keep_heads))
        for name, value in asdict(other.request).items():
            if value and name not in self.offers():
                raise FastparseError(
                    f"this {self.kind} model does not offer {name.replace('_', '-')}; "
                    "mst and sscm models do, under their default settings"
                )
        return other

    def parse(self, text: str, *, input: str = "text", threads: int = 1) -> Document:
        """Parse one document. As `lines` it is one sentence, and as `tokens` split on spaces."""
        data = chunks.encode_text(text, _text_format(input), "the text")
        if len(data) > chunks.CHUNK_BYTES:
            return next(self.pipe([text], input=input, threads=threads))
        return Document(self.parse_chunk(chunks.one_document(data, input)), 0)

    def pipe(
        self, texts: Iterable[str | None], *, input: str = "text", threads: int = 1
    ) -> Iterator[Document]:
        """`parse` for each text, lazily and in order. None counts as an empty text."""
        if isinstance(texts, str):
            raise TypeError("pipe takes an iterable of texts; use parse for one text")
        return (
            document
            for batch in self.batches(texts, input=input, threads=threads)
            for document in documents_of(batch)
        )

    def batches(
        self, texts: Iterable[str | None], *, input: str = "text", threads: int = 1
    ) -> Iterator[Batch]:
        """The results of `pipe` as batches of whole documents."""
        source = chunks.cut_strings(texts, _text_format(input), self.tokenize)
        return whole_documents(ordered_map(self.parse_chunk, source, threads))

    def parse_tokens(self, sentences: Iterable[Sequence[str]]) -> Document:
        """Parse the given words, as one document with a sentence for each list."""
        batch = given_tokens(sentences if isinstance(sentences, Sequence) else list(sentences))
        return Document(self._finish(batch, describe(self.lexicon, batch.forms)), 0)

    def parse_file(
        self,
        path: files.FilePath,
        *,
        input: str | None = None,
        encoding: str = "utf-8",
        text_key: str = "text",
        keep_tags: bool = False,
        threads: int = 1,
    ) -> Iterator[Document]:
        """Stream a file: a result for each record or line, or else for each stretch."""
        from fastparse.formats import streams

        file = streams.Source(path, input_format(path, input), files.name_of(path))
        options = Options(encoding=encoding, text_key=text_key, id_key=f"{text_key} id")
        source = streams.read(file, options, self.tokenize, strict=True)
        batches = numbered_map(partial(self.parse_chunk, keep_tags=keep_tags), source, threads)
        batches = whole_documents(batches) if file.format in RECORDS else batches
        return (document for batch in batches for document in documents_of(batch))

    def parse_chunk(
        self, chunk: Chunk, number: Numberer | None = None, keep_tags: bool = False
    ) -> Batch:
        if chunk.format in ("text", "lines"):
            batch, records = tokenize(self.lexicon, self.tokenizer, chunk)
        else:
            batch = conllu.read(chunk) if chunk.format == "conllu" else split_on_spaces(chunk)
            records = describe(self.lexicon, batch.forms)
        if chunk.tags is not None:
            ptb.give_tags(batch)
        if number:
            number(batch)
        tagged = batch.table is not None or chunk.tags is not None
        return self._finish(batch, records, keep_tags and tagged)

    def tokenize(self, chunk: Chunk) -> Batch:
        return tokenize(self.lexicon, self.tokenizer, chunk)[0]

    def _finish(self, batch: Batch, records: Records, keep_tags: bool = False) -> Batch:
        if self.request.keep_heads and batch.table is None:
            raise FastparseError("keeping heads needs input that has them: CoNLL-U")
        self._analyse(batch, records, *tag(self.lexicon, self.tagger, batch, records, keep_tags))
        batch.parsed = True
        return batch

    @classmethod
    def read_treebank(
        cls, paths: "Paths", silver: "Paths", settings: Any, **options: Any
    ) -> "Treebank":
        from fastparse.treebank import Treebank

        return Treebank.read(paths, silver, **options)

    @classmethod
    def train(
        cls,
        treebank: "Treebank | Paths",
        *,
        silver: "Paths" = (),
        clusters: "BrownClusters | files.FilePath | None" = None,
        unlabelled: "Paths" = (),
        threads: int = 1,
        **settings: Any,
    ) -> Self:
        """Train every stage on treebank files or a `Treebank`. A seed fixes the result."""
        from fastparse.clusters.brown import BrownClusters
        from fastparse.training import train_stages
        from fastparse.treebank import Treebank, as_paths

        chosen, texts = cls.Settings.parse(settings), as_paths(unlabelled)
        if bool(texts) != cls.semi_supervised:
            verb = "needs" if cls.semi_supervised else "cannot use"
            raise FastparseError(f"{cls.kind} {verb} unlabelled text (--unlabelled)")
        sources = [
            {"file": Path(path).name, "role": "unlabelled", "bytes": Path(path).stat().st_size}
            for path in texts
        ]
        if clusters is not None:
            name = "<clusters>"
            if not isinstance(clusters, BrownClusters):
                name, clusters = Path(clusters).name, BrownClusters.read(clusters)
            sources.append({"file": name, "role": "clusters", "words": len(clusters)})
        if not isinstance(treebank, Treebank):
            treebank = cls.read_treebank(treebank, silver, chosen)
        elif silver:
            raise FastparseError("give the silver files to Treebank.read")
        info = {"kind": cls.kind, "settings": asdict(chosen), "data": treebank.sources + sources}
        train = partial(cls._train, settings=chosen)
        stages = train_stages(treebank, train, chosen, threads, clusters, texts, cls.jackknifed)
        parser = cls(info, *stages)
        if chosen.megabytes and (size := len(parser.to_bytes()) / 1e6) > chosen.megabytes:
            raise FastparseError(f"megabytes is too low: the smallest model takes {size:.1f}")
        return parser

    def to_bytes(self) -> bytes:
        names = ("model", "tagger", "tokenizer", "lexicon")
        return modelfile.encode(self.info, {name: getattr(self, name) for name in names})

    def save(self, path: files.FilePath) -> None:
        with files.atomic_output(path) as stream:
            stream.write(self.to_bytes())

    @classmethod
    def load(cls, model: files.FilePath = registry.DEFAULT_MODEL) -> Self:
        """Load a model file, or a bundled model by name."""
        path = registry.find_model(model)
        try:
            if path.suffix.lower() in files.COMPRESSED:
                parser = from_bytes(b"".join(files.read_bytes(path)))
            else:
                with open(path, "rb") as stream:
                    parser = from_stream(stream)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None
        if not isinstance(parser, cls):
            raise ModelError(f"{path}: a {parser.kind} model, not a {cls.kind} one")
        pickling.remember(parser, model)
        return parser

    def __reduce__(self) -> tuple[Any, ...]:
        if self.request != Request():
            return partial(Parser.with_options, **asdict(self.request)), (self.with_options(),)
        if self.origin is None:
            return from_bytes, (self.to_bytes(),)
        return pickling.restore, (self.origin, self.checksum)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} trained on {', '.join(s['file'] for s in self.info['data'])}>"
        )


def _text_format(name: str) -> str:
    if name not in _TEXT_FORMATS:
        raise FastparseError(f"input must be one of {', '.join(_TEXT_FORMATS)}, not {name!r}")
    return name


def from_stream(stream: Any) -> Parser[Any]:
    file = modelfile.ModelFile(stream)
    if (kind := str(file.info.get("kind"))) == "loglinear":
        raise ModelError("not a parser; open it with fastparse.loglinear.LogLinearModel.load")
    if kind not in registry.KINDS:
        raise ModelError(f"this fastparse has no model of kind {kind!r}; upgrade it")
    cls = registry.parser_class(kind)
    parser = cls(
        file.info,
        file.read("lexicon", Lexicon),
        file.read("model", cls.Model),
        file.read("tagger", Tagger),
        file.read("tokenizer", Tokenizer),
    )
    verify_lexicon(parser.lexicon)
    verify_tokenizer(parser.tokenizer)
    verify_tagger(parser.tagger)
    parser._verify()
    parser.checksum = file.checksum
    return parser


def from_bytes(data: bytes) -> Parser[Any]:
    return from_stream(io.BytesIO(data))
