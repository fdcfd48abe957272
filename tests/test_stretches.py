"""Joining chunks changes nothing that is written."""

from io import BytesIO

import pytest
import toy

from fastparse import InputError
from fastparse.formats import Options, chunks, streams
from fastparse.formats.sources import Source, read
from fastparse.formats.stretches import lengthened


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Two long texts, which each have a paragraph that must be cut, and a short one between."""
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 5000)
    short = "\n\n".join(toy.text(3, seed).replace("\n", " ") for seed in range(40)) + "\n\n"
    long = short * 12 + short.replace("\n", " ") * 3 + "\n\n" + short * 5
    for name, text in (("a", long), ("b", short), ("c", long)):
        (tmp_path / name).write_text(text)
    return [tmp_path / name for name in "abc"]


@pytest.mark.parametrize("form", ["text", "paragraphs"])
def test_the_output_is_the_same(form, paths, toy_parser, monkeypatch):
    sources = [Source(path, form, path.name, True) for path in paths]
    options = Options("conllu", ranges=True)

    def output():
        streams.convert(toy_parser, sources, out := BytesIO(), options, threads=1, strict=True)
        return out.getvalue()

    plain = [*read(sources, options, toy_parser.tokenize, True)]
    assert len([*lengthened(plain, 1)]) < 0.7 * len(plain) < len([*lengthened(plain, 8)])
    joined = output()
    monkeypatch.setattr(streams, "lengthened", lambda stream, threads: stream)
    assert joined == output()


@pytest.mark.parametrize("count", range(12, 16))
def test_chunks_before_an_error_are_given(count, paths, toy_parser):
    plain = [*chunks.cut_file(paths[0], "text", "utf-8", toy_parser.tokenize)][:count]

    def failing():
        yield from plain
        raise InputError("bad")

    given = []
    with pytest.raises(InputError):
        given.extend(lengthened(failing(), 1))
    assert sum(c.extents[0, 1] for c in given) == sum(c.extents[0, 1] for c in plain)
