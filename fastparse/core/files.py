"""Reading text from files or URLs that may be compressed, and writing them atomically."""

import codecs
import io
import os
import select
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any, cast

import webencodings

from fastparse.core import binary, compression, drafts, remote
from fastparse.core.errors import InputError
from fastparse.core.remote import Version, is_url

FilePath = str | os.PathLike[str]

STANDARD_STREAM = "-"
COMPRESSED = compression.SUFFIXES
ENCODING_ADVICE = "name the file's encoding with --encoding, such as cp1252 for Western Windows"
_HEAD = 1 << 12  # bytes that tell whether a file is text


def name_of(path: FilePath) -> str:
    """A file's name for messages and ids."""
    if path == STANDARD_STREAM:
        return "<stdin>"
    return remote.public_name(str(path)) if is_url(path) else os.fspath(path)


def _last_suffix(path: FilePath) -> str:
    return os.path.splitext(name_of(path))[1].lower()


def suffix_of(path: FilePath) -> str:
    """The suffix that tells the format: `.conllu` for `a.conllu.gz`."""
    stem, suffix = os.path.splitext(name_of(path).lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix


def is_compressed(path: FilePath) -> bool:
    return _last_suffix(path) in COMPRESSED


def can_reread(path: FilePath) -> bool:
    """False for standard input and other pipes."""
    return path != STANDARD_STREAM and (is_url(path) or os.path.isfile(path))


def version_of(path: FilePath) -> Version:
    """Raises OSError unless the path is that of a regular file."""
    if is_url(path):
        return remote.version_of(str(path))
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file; for a stream, use `fastparse parse`", os.fspath(path))
    return Version(status.st_size, str(status.st_mtime_ns))


def open_binary(path: FilePath) -> io.BufferedReader:
    """A file as it is stored."""
    return remote.open_binary(str(path)) if is_url(path) else open(path, "rb")


def read_bytes(path: FilePath) -> Iterator[bytes]:
    """Blocks of a file, decompressed. An empty block means that a pipe has no more for now."""
    with ExitStack() as stack:
        raw: Any = (
            sys.stdin.buffer if path == STANDARD_STREAM else stack.enter_context(open_binary(path))
        )
        try:
            if kind := compression.kind_of(raw, _last_suffix(path)):
                yield from compression.decompress(raw, kind)
                return
            may_stall = os.name == "posix" and not raw.seekable() and not is_url(path)
            while block := raw.read1(compression.BLOCK):
                yield block
                if may_stall and not select.select([raw], [], [], 0.01)[0]:
                    yield b""
        except Exception as error:  # each decompressor and store has error classes of its own
            reason = remote.without_secrets(str(error), os.fspath(path))
            raise InputError(f"{name_of(path)}: cannot be read to its end: {reason}") from error


def _codec(head: bytes, encoding: str, name: str) -> codecs.CodecInfo:
    """That of the byte-order mark, if there is one. What is not text is refused."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    codec = codecs.lookup(encoding)
    if codec.name.startswith("utf-32"):  # whose mark starts like that of UTF-16
        return codec
    text, found = webencodings.decode(head, webencodings.Encoding(codec.name, codec))
    binary.refuse(head, text, name)
    return cast(codecs.CodecInfo, found.codec_info)


def read_text(
    path: FilePath, encoding: str, keep_line_ends: bool, lenient: bool = False
) -> Iterator[bytes]:
    """Like `read_bytes`, as UTF-8 in whole characters and without a byte-order mark.

    If `lenient`, a byte that cannot be decoded becomes a lone surrogate, for the caller to find.
    """
    blocks = read_bytes(path)
    first = next(blocks, b"")
    codec = _codec(first[:_HEAD], encoding, name_of(path))
    decoder: Any = codec.incrementaldecoder("surrogateescape" if lenient else "strict")
    if not keep_line_ends:
        decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
    line, fresh, errors = 1, True, "surrogatepass" if lenient else "strict"
    as_stored = codec.name == "utf-8" and keep_line_ends and not lenient  # so needs no encoding
    try:
        for block in chain([first] if first else [], blocks):
            whole = as_stored and not fresh and not decoder.buffer
            text = decoder.decode(block)
            if fresh and text:
                text, fresh = text.removeprefix("\ufeff"), False
            if text or not block:
                same = whole and not decoder.buffer
                yield (data := block if same else text.encode(errors=errors))
                line += data.count(b"\n")
        yield decoder.decode(b"", True).encode(errors="surrogatepass")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(codec.name, "replace").count("\n")
        raise InputError(
            f"{name_of(path)}, line {line}: not valid {codec.name}; {ENCODING_ADVICE}"
        ) from error


@contextmanager
def atomic_output(path: FilePath) -> Iterator[IO[bytes]]:
    """A file, compressed as its name says, that takes its name only when it is complete."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if not is_url(path) and os.path.exists(path) and not os.path.isfile(path):  # a device or pipe
        with open(path, "wb") as device:
            yield device
        return
    with (remote.upload if is_url(path) else drafts.draft)(os.fspath(path)) as raw:
        if is_compressed(path):
            with compression.compress(raw, _last_suffix(path)) as packed:
                yield packed
        else:
            yield raw


Paths = FilePath | Iterable[FilePath]


def as_paths(paths: Paths) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


MAX_TEXT_BYTES = 1 << 29  # of a string given to the library, whose offsets are 32-bit


def whole_file(path: FilePath, encoding: str) -> bytes:
    data = bytearray()
    for block in read_text(path, encoding, keep_line_ends=False):
        data += block
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{name_of(path)}: larger than {MAX_TEXT_BYTES >> 20} MiB")
    return bytes(data)
