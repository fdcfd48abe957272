"""From files in any format, through a parser, to one stream in any format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from io import BytesIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, Protocol

from fastparse.core import files
from fastparse.core.batch import Batch, Chunk, Numberer, numbered_map, whole_documents
from fastparse.core.errors import needs_extra
from fastparse.formats import (
    RECORDS,
    ROWS,
    TABLES,
    Options,
    conllu,
    input_format,
    lines,
    ptb,
    schema,
)
from fastparse.formats.delimited_writer import DelimitedWriter
from fastparse.formats.flat_writer import FlatWriter
from fastparse.formats.jsonl_writer import JsonlWriter
from fastparse.formats.rows import Page, Rows
from fastparse.formats.sources import Source, check_fields, columns_for, read, rereadable
from fastparse.formats.stretches import lengthened

MAX_MESSAGES = 100

Progress = Callable[[int], object]  # takes a number of words


class ChunkParser(Protocol):
    """What streaming needs of a parser."""

    def tokenize(self, chunk: Chunk) -> Batch: ...

    def is_quick(self) -> bool: ...

    def parse_chunk(
        self, chunk: Chunk, number: Numberer | None = None, keep_tags: bool = False
    ) -> Batch: ...


@dataclass
class Tally:
    sentences: int = 0
    words: int = 0
    bad_records: int = 0
    errors: list[str] = field(default_factory=list)  # the first MAX_MESSAGES
    good_records: int = 0  # for input that has no rows, its sentences
    fallbacks: int = 0  # sentences that the parser's own search could not take
    foreign_sentences: int = 0  # in text that the model mostly does not know

    @classmethod
    def of(cls, batch: Batch) -> "Tally":
        sentences, rows = len(batch.sentences) - 1, _rows(batch)
        errors = list(rows.messages().values()) if rows else []
        return cls(
            sentences=sentences,
            words=len(batch.heads),
            bad_records=len(errors),
            errors=errors,
            good_records=(len(rows.places) - len(errors)) * batch.chunk.closed
            if rows
            else sentences,
            fallbacks=0 if batch.fallback is None else int(batch.fallback.sum()),
            foreign_sentences=batch.foreign,
        )

    def add(self, other: "Tally") -> None:
        self.sentences += other.sentences
        self.words += other.words
        self.bad_records += other.bad_records
        self.good_records += other.good_records
        self.fallbacks += other.fallbacks
        self.foreign_sentences += other.foreign_sentences
        self.errors += other.errors[: MAX_MESSAGES - len(self.errors)]


class _Writer(Protocol):
    def encode(self, batch: Batch, rows: Any) -> Any:
        """The work that any thread may do, in any order."""

    def write(self, encoded: Any, rows: Any, closed: bool) -> None: ...


class _ConlluWriter(NamedTuple):
    out: IO[bytes]
    ranges: bool

    def encode(self, batch: Batch, rows: Rows | None) -> memoryview:
        names = rows.names() if rows and batch.chunk.format == "text" else None
        return conllu.write(batch, names=names, ranges=self.ranges)

    def write(self, encoded: memoryview, rows: Rows | None, closed: bool) -> None:
        self.out.write(encoded)


class _BracketWriter(NamedTuple):
    out: IO[bytes]

    def encode(self, batch: Batch, rows: Rows | None) -> memoryview:
        return ptb.write(batch)

    def write(self, encoded: memoryview, rows: Rows | None, closed: bool) -> None:
        self.out.write(encoded)


def parse_file(
    parser: ChunkParser, path: files.FilePath, form: str | None, options: Options, threads: int
) -> Iterator[Batch]:
    """The parsed batches of a file, in which each record is whole."""
    source = Source(path, input_format(path, form), files.name_of(path))
    stream = read([source], options, parser.tokenize, strict=True)
    batches = numbered_map(
        partial(parser.parse_chunk, keep_tags=options.keep_tags), stream, threads
    )
    return whole_documents(batches) if source.format in RECORDS else batches


def _rows(batch: Batch) -> Rows | None:
    return batch.chunk.rows if isinstance(batch.chunk, Page) else None


def convert(
    parser: ChunkParser,
    sources: Sequence[Source],
    out: IO[bytes],
    options: Options,
    *,
    threads: int,
    strict: bool,
    progress: Progress = bool,
) -> Tally:
    """Parse and write. A bad record is an error if `strict`, and otherwise keeps its row."""
    with ExitStack() as stack:
        if options.output == "parquet" or (options.output in TABLES and not options.flat):
            sources = [rereadable(source, stack) for source in sources]
        if options.flat:
            check_fields(sources, options)
        columns = columns_for(sources, options)
        stream = read(sources, options, parser.tokenize, strict)
        return convert_chunks(
            parser, stream, out, options, columns, threads=threads, strict=strict, progress=progress
        )


@contextmanager
def _writer(out: IO[bytes], options: Options, columns: Any, threads: int) -> Iterator[_Writer]:
    if options.adds_lists:
        schema.refuse_overwriting([options.text_key, options.id_key], options.prefix)
    if options.output == "parquet":
        with needs_extra("parquet"):
            from fastparse.formats.flat_parquet import FlatParquetWriter
            from fastparse.formats.parquet_writer import ParquetWriter
        kind = FlatParquetWriter if options.flat else ParquetWriter
        with closing(kind(out, columns, options, threads)) as table:
            yield table
            table.finish()
    elif options.flat:
        yield FlatWriter(out, options)
    elif options.output in TABLES:
        yield DelimitedWriter(out, columns, options)
    elif options.output == "jsonl":
        yield JsonlWriter(out, options.prefix)
    elif options.output == "ptb":
        yield _BracketWriter(out)
    else:
        yield _ConlluWriter(out, options.ranges)


def convert_chunks(
    parser: ChunkParser,
    stream: Iterator[Chunk],
    out: IO[bytes],
    options: Options,
    columns: Any,
    *,
    threads: int,
    strict: bool,
    progress: Progress = bool,
) -> Tally:
    """`convert` for chunks that are being read. `columns` is as `columns_for` gives it."""

    def work(chunk: Chunk, number: Numberer) -> tuple[Any, Rows | None, bool, Tally]:
        parse = partial(parser.parse_chunk, number=number, keep_tags=options.keep_tags)
        if options.as_stored:
            parse = partial(conllu.read, trees=True)
        if chunk.format == "conllu" and (options.output in RECORDS or not strict):
            batch = lines.parse_conllu(chunk, parse, options, strict)
        else:
            batch = parse(chunk)
        # Not the batch itself, which would double the memory of results that wait their turn.
        return writer.encode(batch, rows := _rows(batch)), rows, batch.chunk.closed, Tally.of(batch)

    tally, stream = Tally(), lengthened(stream, threads) if parser.is_quick() else stream
    with _writer(out, options, columns, threads) as writer:
        for encoded, rows, closed, counts in numbered_map(work, stream, threads):
            writer.write(encoded, rows, closed)
            tally.add(counts)
            progress(counts.words)
    return tally


def warm_up(parser: ChunkParser, form: str) -> None:
    """Compile the kernels of the record formats that are installed, given that of its trees."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "sample")).write_text('{"text": "Tides turn."}')
        sources = [Source(path, "jsonl", path.name)]
        outputs = ["jsonl", "csv", *["parquet"] * bool(find_spec("pyarrow"))]
        for output, rows in product(outputs, ROWS):
            if rows != "triples" or form == "conllu":
                options = Options(output, rows=rows)
                convert(parser, sources, BytesIO(), options, threads=1, strict=True)
