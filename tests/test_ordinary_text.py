"""The bundled models on what users see first: sentences, tokens and lemmas of ordinary text."""

import json
import random
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import fastparse

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "inputs/ordinary_text.jsonl")
    .read_text("utf-8")
    .splitlines()
]
PROSE = [
    "The ferry left the harbour at dawn, and Captain Iris Holm told the passengers that the "
    "crossing to Gotland would take about three hours.",
    "Most of them slept.",
    "A few stood on deck with Anders Berg, who had made the same trip every Friday since March "
    "1998, and watched the gulls.",
    "Nobody saw the storm coming from the Gulf of Riga.",
]


def sentences(parser, text, **options):
    return [sentence.text for sentence in parser.parse(text, **options).sentences]


def cases(key):
    return pytest.mark.parametrize("case", [c for c in CASES if key in c], ids=lambda c: c["text"])


@cases("sentences")
def test_sentences(case, en):
    assert sentences(en, case["text"]) == case["sentences"]


@cases("tokens")
def test_tokens(case, en):
    assert set(case["tokens"]) <= set(en.parse(case["text"]).forms)


@cases("lemmas")
def test_lemmas(case, en):
    document = en.parse(case["text"])
    assert set(case["lemmas"].items()) <= set(zip(document.forms, document.lemmas, strict=True))


def test_no_token_starts_or_ends_with_a_stray_sign(en):
    text = "It ran 24/7 at 9 km/h, COVID-19-free, for $5.It (**really**) did—and `x` too."
    assert all(f[0].isalnum() == f[-1].isalnum() for f in en.parse(text).forms)


@pytest.mark.parametrize("name", ["en-accurate", "en-brackets"])
def test_other_models_have_the_same_knowledge(name):
    document = fastparse.load(name).parse(
        "Prof. Ames hired geese at https://example.org/Ab. They fled."
    )
    assert [sentence.lemmas.tolist() for sentence in document.sentences] == [
        ["Prof.", "Ames", "hire", "goose", "at", "https://example.org/Ab", "."],
        ["they", "flee", "."],
    ]


@pytest.mark.parametrize("name", ["en", "en-accurate", "en-brackets"])
def test_no_sentence_ends_beside_an_amount(name):
    parser = fastparse.load(name)
    for frame in ("Haven't you paid the {} yet?", "It costs {} now, which is too much."):
        for amount in ("£12.50", "€3.99", "$5", "£40", "$0.75", "\u22121.28", "1.7\u00d710"):
            wanted = ["The bell is old.", frame.format(amount), "Write to us."]
            assert sentences(parser, " ".join(wanted)) == wanted


@pytest.mark.parametrize("width", [24, 40, 55, 72, 80, 100, 132])
@pytest.mark.parametrize("ending", ["\n", "\r\n", " \n  "])
def test_wrapping_changes_no_sentence(width, ending, en):
    text = ending.join(textwrap.wrap(" ".join(PROSE), width))
    assert [" ".join(sentence.split()) for sentence in sentences(en, text)] == PROSE


def test_a_ragged_line_goes_on_before_a_small_word(en):
    lines = ["The committee will soon discuss", f"plans for {PROSE[0].lower()}"]
    assert len(sentences(en, "\n".join(lines))) == 1


def test_a_paragraph_to_a_line(en):
    lines = ["A rough crossing", " ".join(PROSE[:2]), "What happened next", " ".join(PROSE[2:])]
    assert sentences(en, "\n".join(lines)) == [lines[0], *PROSE[:2], lines[2], *PROSE[2:]]


def test_paragraphs_input_ends_a_sentence_at_every_break(en, run, tmp_path):
    text = "She went to the\nshop. It was\r\nshut\rand dark\n\nagain"
    expected = ["She went to the", "shop.", "It was", "shut", "and dark", "again"]
    assert sentences(en, text, input="paragraphs") == expected
    document = next(en.pipe([text], input="paragraphs"))
    assert document.to_conllu().count("# newpar") == 5
    (tmp_path / "in.txt").write_bytes(text.encode())
    assert run("parse", tmp_path / "in.txt", "--input", "paragraphs")[1] == document.to_conllu()
    out = run("parse", tmp_path / "in.txt", "--input", "paragraphs", "--output", "jsonl")[1]
    assert len(out.splitlines()) == 1


def test_a_headline_is_tagged_as_a_sentence(en):
    for text in ("Storm Closes Schools Across Region", "THE DRIVERS IGNORED OUR CALLS"):
        assert en.parse(text).upos.tolist() == en.parse(text.capitalize()).upos.tolist()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("The owners of the old mill resigned.", "Plur"),
        ("The owner of the old mills resigned.", "Sing"),
        ("The cooks quietly packed up and resigned.", "Plur"),
        ("I met the farmers who later resigned.", "Plur"),
    ],
)
def test_a_past_verb_agrees_with_its_subject(text, number, en):
    assert f"Number={number}|Person=3" in en.parse(text).words[-2].feats


def test_no_word_has_two_subjects_or_two_objects(en):
    generator = random.Random(0)
    words = "I you it them dogs Anna the saw gave told left that what and".split()
    for sentence in en.parse_tokens([generator.choices(words, k=9) for _ in range(500)]).sentences:
        roles = Counter(
            (word.head, word.deprel.partition(":")[0].removeprefix("n").removeprefix("c"))
            for word in sentence
            if not word.deprel.endswith(":outer")
        )
        assert all(count == 1 for (_, role), count in roles.items() if role in ("subj", "obj"))
