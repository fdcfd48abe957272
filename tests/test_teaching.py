"""`fastparse teach`, with a tiny encoder that has random weights."""

import re
import shutil
import string
from random import Random

import pytest
import toy

import fastparse

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from fastparse.formats.treebank import Treebank  # noqa: E402
from fastparse.teaching import fitting, labelling, shards, steps, variants  # noqa: E402
from fastparse.teaching.sentences import LabelledSentence, LabelledWord  # noqa: E402


def brackets(conllu):
    """The same sentences, each as a subject and a predicate."""
    for block in conllu.strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n") if re.match(r"\d+\t", line)]
        verb = next(k for k, row in enumerate(rows) if row[3] in ("AUX", "VERB"))
        leaves = [f"({row[4]} {row[1]})" for row in rows]
        subject, rest = " ".join(leaves[:verb]), " ".join(leaves[verb:-1])
        yield f"(TOP (S (NP {subject}) (VP {rest}) {leaves[-1]}))\n"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    words = sorted(set(re.findall(r"\w+|\S", toy.text(300, seed=1))) | set(string.ascii_letters))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    pieces += [f"##{letter}" for letter in string.ascii_letters]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=64,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=64,
    )
    model = transformers.BertModel(config)
    model.embeddings.word_embeddings.weight.data *= 3  # they stay fixed, so make them stand out
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory, toy_parser):
    folder = tmp_path_factory.mktemp("teaching")
    (folder / "train.conllu").write_text(toy.treebank(400, seed=1))
    (folder / "train.mrg").write_text("".join(brackets(toy.treebank(300, seed=4))))
    (folder / "raw.txt").write_text("\n\n".join(toy.text(5, seed=k) for k in range(10, 90)))
    toy_parser.save(folder / "tokenizer.fpm")
    return folder


def arguments(data, encoder, work, model, *more):
    return [
        *("teach", data / "train.conllu", data / "train.mrg", "--text", data / "raw.txt"),
        *("--encoder", encoder, "--work", work, "-o", model, "--epochs", 12, "--threads", 1),
        *("--tokenizer", data / "tokenizer.fpm", *more),
    ]


@pytest.fixture(scope="module")
def work(data, encoder):
    from fastparse.cli import main

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "SHARD_WORDS", 1000)
        assert main([*map(str, arguments(data, encoder, data / "work", data / "taught.fpm"))]) == 0
    return data / "work"


def las(parser, path):
    gold = fastparse.read_conllu(path)
    found = parser.parse_tokens([sentence.forms.tolist() for sentence in gold.sentences])
    return ((found.heads == gold.heads) & (found.deprels == gold.deprels)).mean()


def test_the_teacher_learns_tags_lemmas_trees_and_sentences(work, data, toy_files):
    labeller = labelling.Labeller(work / "teacher/teacher.pt", Treebank.read(data / "train.conllu"))
    gold = fastparse.read_conllu(toy_files[1])
    sentences = labeller.label(Treebank.read(toy_files[1]))
    assert [len(s.words) for s in sentences] == [len(s) for s in gold.sentences]
    words = [word for sentence in sentences for word in sentence.words]
    for name, column in {"upos": gold.upos, "lemma": gold.lemmas, "head": gold.heads}.items():
        assert ([getattr(word, name) for word in words] == column).mean() > 0.85, name
    trees = map(fastparse.Tree.fromstring, brackets(toy_files[1].read_text()))
    wanted = [{(a, b, n.label) for a, b, n in tree.spans()[1:] if n.children} for tree in trees]
    right = sum(len(spans & {*s.phrases}) for spans, s in zip(wanted, sentences, strict=True))
    assert right > 0.75 * max(sum(map(len, wanted)), sum(len(s.phrases) for s in sentences))


def test_the_student_learns_from_valid_silver_data(work, data, toy_files, violations):
    student, labelled = fastparse.load(data / "taught.fpm"), sorted(work.glob("text/labelled/*u"))
    silver = [source for source in student.info["data"] if source["role"] == "silver"]
    assert len(silver) == len(labelled) > 2 and sum(source["words"] for source in silver) > 2500
    assert las(student, toy_files[1]) > 0.85
    for path in labelled:
        assert violations(path.read_text()) == set()
        forms = [sentence.forms.tolist() for sentence in fastparse.read_conllu(path).sentences]
        assert forms == [tree.words() for tree in fastparse.read_trees(path.with_suffix(".mrg"))]


@pytest.mark.parametrize("kind", ["shift-reduce", "biaffine"])
def test_another_student_reuses_the_work(kind, work, data, encoder, tmp_path, run, monkeypatch):
    monkeypatch.delattr(steps, "fit")
    monkeypatch.delattr(steps, "Labeller")
    options = "--kind", kind, "--set", "epochs=4"
    assert run(*arguments(data, encoder, work, tmp_path / "m.fpm", *options))[0] == 0
    student = fastparse.load(tmp_path / "m.fpm")
    assert student.kind == kind
    assert "0000.mrg" in [source["file"] for source in student.info["data"]]
    assert "(NP (DT The) (NN goat))" in run_ptb(run, tmp_path, "The goat pushed the door.")


def run_ptb(run, folder, text):
    (folder / "in.txt").write_text(text)
    return run("parse", folder / "in.txt", "-m", folder / "m.fpm", "--output", "ptb")[1]


def test_labelling_resumes_with_the_same_result(work, data, encoder, tmp_path, run):
    copy = shutil.copytree(work, tmp_path / "work")
    (copy / "text/labelled/0001.conllu").unlink()
    assert run(*arguments(data, encoder, copy, tmp_path / "m.fpm"))[0] == 0
    assert (tmp_path / "m.fpm").read_bytes() == (data / "taught.fpm").read_bytes()


def test_fine_tuning_resumes_with_the_same_result(data, encoder, tmp_path, monkeypatch):
    def stop(seconds, pace):
        assert seconds > 0 and pace > 0
        raise KeyboardInterrupt

    def fit(name, report):
        fitting.fit(
            [Treebank.read(data / "train.conllu")], [], str(encoder), 1, tmp_path / name, report
        )

    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fitting, "_TIMED_STEPS", 3)
    with pytest.raises(KeyboardInterrupt):
        fit("stopped.pt", stop)
    assert torch.load(tmp_path / "stopped.checkpoint")["steps"] == 2
    for name in ("stopped.pt", "whole.pt"):
        fit(name, lambda *pace: None)
    stopped, whole = (torch.load(tmp_path / name)["weights"] for name in ("stopped.pt", "whole.pt"))
    assert all(torch.equal(stopped[name], whole[name]) for name in whole)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_brackets_alone_can_be_taught(data, encoder, tmp_path, run):
    status, _, messages = run(
        *("teach", data / "train.mrg", "--text", data / "raw.txt", "--encoder", encoder),
        *("-o", tmp_path / "m.fpm", "--epochs", 6, "--threads", 1),
    )
    assert status == 0 and re.search(r"expect \d+ min of fine-tuning, then \d+ min", messages)
    assert (tmp_path / "m.fpm.work/teacher/teacher.pt").exists()
    assert "(NP (DT The) (NN goat))" in run_ptb(run, tmp_path, "The goat pushed the door.")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--epochs", 3], "teacher was made with different epochs; delete it"),
        (["--words", 500], "text was made with different words; delete it"),
        (["--set", "colour=red"], "colour"),
        (["--encoder", "/no/such/encoder"], "cannot load the encoder /no/such/encoder"),
    ],
)
def test_mistakes_are_refused_before_the_work(more, message, work, data, encoder, tmp_path, run):
    status, _, messages = run(*arguments(data, encoder, work, tmp_path / "m.fpm", *more))
    assert status == 1 and message in messages and "step" not in messages
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_left_alone(data, encoder, tmp_path, run):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/mine.txt").write_text("mine")
    status, _, messages = run(*arguments(data, encoder, tmp_path, tmp_path / "m.fpm"))
    assert status == 1 and "holds other files" in messages


def test_small_files_get_more_than_their_share(toy_parser, tmp_path):
    (tmp_path / "large.txt").write_text(toy.text(6400, seed=5))
    (tmp_path / "small.txt").write_text(toy.text(400, seed=6).replace(" the ", " THE "))
    passages = shards.sample_passages(sorted(tmp_path.iterdir()), toy_parser, 10_000)
    assert 10_000 <= sum(passage.words for passage in passages) < 10_300
    assert sum(b" THE " in passage.text for passage in passages) > 2 * len(passages) / 17
    assert all(passage.text.endswith((b".", b"!")) for passage in passages)


def test_a_bare_imperative_keeps_its_tree():
    rows = [("Heat", "VERB", "Mood=Imp", 0), ("the", "DET", "PronType=Art", 3)]
    rows += [("oven", "NOUN", "_", 1), (".", "PUNCT", "_", 1)]
    words = [
        LabelledWord(form, form, form != "oven", form, upos, "_", feats, head, "dep")
        for form, upos, feats, head in rows
    ]
    sentence = LabelledSentence(words, [(0, 4, "S"), (0, 3, "VP"), (1, 3, "NP")], False)
    found = {
        v.to_conllu("1").split("\n")[1][9:]: v
        for v in (variants.vary(sentence, Random(k)) for k in range(900))
    }
    assert {"Heat the oven.", "heat the oven.", "Heat the Oven", "Heat oven.", "Heat Oven"} <= {
        *found
    }
    assert [str(word.head) for word in found["Heat oven."].words] == ["0", "1", "1"]
    assert str(found["Heat Oven"].to_tree()) == "(TOP (S (VP (VERB Heat) (NP (NOUN Oven)))))"
