"""No file, however damaged, may take a kernel out of bounds."""

import random
import struct
from pathlib import Path

import numpy as np
import pytest

import fastparse
from fastparse.core import modelfile
from fastparse.parser import from_bytes


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a fastparse model"),
        (lambda data: b"PK\3\4" + data, "not a fastparse model"),
        (lambda data: data[:12], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\0", "corrupt"),
        (lambda data: data[:-999] + bytes([data[-999] ^ 1]) + data[-998:], "corrupt"),
        (lambda data: data[:8] + struct.pack("<I", 999) + data[12:], "format 999.*upgrade"),
    ],
)
def test_damage_is_named(damage, message, toy_parser, tmp_path):
    (tmp_path / "model").write_bytes(damage(toy_parser.to_bytes()))
    with pytest.raises(fastparse.ModelError, match=f"model: .*{message}"):
        fastparse.load(tmp_path / "model")


def test_missing_model():
    with pytest.raises(fastparse.ModelError, match=r"no such file or bundled model \(.*en"):
        fastparse.load("xx")


def test_wrong_values_under_a_right_checksum(toy_parser):
    generator, data, refused = random.Random(0), toy_parser.to_bytes(), 0
    for _ in range(300):
        parser = from_bytes(data)
        parts = (
            parser.model,
            parser.pipeline.tagger,
            parser.pipeline.tokenizer,
            parser.pipeline.lexicon,
            parser.pipeline.clauses,
        )
        leaves = [leaf for part in parts for _, leaf in modelfile.leaves(part, "")]
        array = generator.choice([leaf for leaf in leaves if np.size(leaf) > 1]).reshape(-1)
        limits = np.iinfo(array.dtype)
        where = generator.choice([slice(None), generator.randrange(array.size)])
        array[where] = generator.choice([limits.min, limits.max, limits.max // 2, 0, 1, 100])
        try:
            parser = from_bytes(parser.to_bytes())
        except fastparse.ModelError:
            refused += 1
        else:
            assert (
                len(parser.parse("The mice didn't push Zoë's 12 barns.\n1. See a.b/c, Dr. Li!")) > 0
            )
    assert refused > 100


def test_a_model_of_format_1_is_saved_in_the_new_format_unchanged():
    old = fastparse.load(Path(__file__).parent / "stored/format-1/transition.fpm.xz")
    data, text = old.to_bytes(), "The mice didn't push\nthe Zebras. See http://a.b/c."
    assert struct.unpack_from("<I", data, 8) == (modelfile.FORMAT_VERSION,) > (1,)
    assert from_bytes(data).parse(text).to_conllu() == old.parse(text).to_conllu()


def test_bundled_models_record_their_origin():
    for name, path in fastparse.registry.bundled_models().items():
        info = fastparse.load(name).info
        assert info["settings"]["licence"] == "CC BY-SA 4.0" and info["settings"]["credit"]
        assert path.stat().st_size <= 20_000_000
