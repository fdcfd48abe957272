"""Workloads for the kernels that no model reaches by default, and a check that none is left out."""

import json
import random

import models
import probe
import pytest
from inference_jobs import JOBS, inputs_of

import fastparse
from fastparse import inference
from fastparse.cli import main
from fastparse.integrations import clearnlp, spacy_tokens

pytestmark = pytest.mark.quick

# Settings under which training calls kernels of its own.
SETTINGS = [
    "transition beam=4 held_out=20",
    "mst learner=perceptron decoder=projective",
    "mst learner=lbfgs epochs=5",
    "mst order=2 decoder=nonprojective",
    "pcfg pruning=0",
    "reranker learner=boosting folds=2",
    "reranker learner=tree-kernel folds=2",
]


@pytest.fixture(scope="module")
def size(quick):
    return 1 if quick else 10


@pytest.mark.parametrize("model", SETTINGS)
def test_settings(model, rate, shelf, request):
    if model.split()[0] not in models.names(request.config.option.kinds):
        pytest.skip("not among --kinds")
    cls = models.class_of(model)
    treebank = shelf.subset(cls.format, 500)

    def work():
        parser = cls.train(treebank, **models.settings_of(model))
        parser.with_options(confidence="confidence" in parser.offers()).parse(models.SENTENCE)

    rate("trainings under other settings", model, work, 1, rounds=1, warm_up=False)


@pytest.mark.parametrize("job", [*JOBS, "dense_marginals"])
def test_inference(job, rate, size):
    count = size * (2 if "dense" in job else 32)
    function, inputs = getattr(inference, job), inputs_of(job, [25] * count)
    rate("sentences of 25 words decoded", job, lambda: function(*inputs), count, rounds=3)


@pytest.mark.parametrize(
    "job",
    [
        "in.jsonl -o out.jsonl -m en-accurate --confidence --brackets",
        "in.jsonl -o out.parquet",
        "in.jsonl -o out.conllu --ranges",
        "in.conllu -o out.conllu --keep-tags",
        "in.conllu -o out.jsonl",
        "in.txt -o out.conllu --input tokens",
        "in.txt -o out.conllu --input paragraphs",
        "in.mrg -o out.conllu",
        "in.jsonl -o out.parquet --rows words",
        "in.jsonl -o out.jsonl --rows sentences",
        "in.jsonl -o out.csv --rows triples",
    ],
)
def test_formats(job, rate, shelf, paragraphs, tmp_path, monkeypatch):
    texts = paragraphs[:5000]
    models.write(tmp_path / "in.txt", "\n".join(texts))
    models.write(tmp_path / "in.jsonl", "".join(json.dumps({"text": t}) + "\n" for t in texts))
    models.write(tmp_path / "in.conllu", shelf.gold("conllu").read_text("utf-8"))
    models.write(tmp_path / "in.mrg", shelf.gold("ptb").read_text("utf-8") * 5)
    monkeypatch.chdir(tmp_path)
    assert rate("files", job, lambda: main(["parse", *job.split(), "--threads=1"]), 1, 2) == 0


@pytest.mark.parametrize("spaces", [True, False], ids=["clitics", "no spaces"])
def test_other_scripts(spaces, rate, tmp_path):
    """A made-up language whose tokens need the table of clitics, or else the dictionary."""
    generator, rows, texts = random.Random(0), [], []
    for _ in range(300):
        stem = "".join(generator.choices("אבגדזחטכלמ" if spaces else "กขคงจฉชซญด", k=5))
        rows += [f"1-2\tו{stem}" + "\t_" * 8] * spaces
        misc = "_" if spaces else "SpaceAfter=No"
        rows += [f"1\tו\tו\tX\t_\t_\t2\tcc\t_\t{misc}", f"2\t{stem}\t_\tX\t_\t_\t0\troot\t_\t_", ""]
        texts.append(f"ו{stem}")
    treebank = models.write(tmp_path / "train.conllu", "\n".join(rows) + "\n")
    parser, text = fastparse.TransitionParser.train(treebank, epochs=1), " ".join(texts * 30)
    rate("other jobs", f"other scripts, spaces={spaces}", lambda: parser.parse(text), 1, 2)


def test_shortcut(rate, tmp_path):
    """A small treebank gets none, so this one is made of model-labelled words."""
    text = fastparse.load().parse(" ".join([models.SENTENCE] * 2000)).to_conllu()
    treebank, cls = models.write(tmp_path / "train.conllu", text), fastparse.TransitionParser
    rate("other jobs", "training a shortcut", lambda: cls.train(treebank, epochs=1), 1, 1)


def test_one_long_text(rate, paragraphs):
    parser, text = fastparse.load(), "\n\n".join(paragraphs[:2000] * 5)
    rate("other jobs", "one long text, to words", lambda: parser.parse(text).words, 1, 2)


def test_spacy_labels(rate, paragraphs):
    batch = fastparse.load().parse("\n".join(paragraphs[:2000]))._batch
    rate("other jobs", "spaCy's labels", lambda: clearnlp.convert(batch), 1, 2)


def test_spacy_tokens(rate, paragraphs):
    parser, text = fastparse.load(), "\n".join(paragraphs[:2000])
    rate("other jobs", "tokens for spaCy", lambda: spacy_tokens.tokenize(parser, text), 1, 2)


def test_noun_chunks(rate, paragraphs):
    document = fastparse.load().parse("\n\n".join(paragraphs[:500]))
    rate("other jobs", "noun chunks", lambda: document.noun_chunks, 1, 2)


def test_dependency_scores(rate, shelf):
    gold = fastparse.read_conllu(shelf.gold("conllu"))
    parsed = fastparse.load().parse(" ".join(sentence.text for sentence in gold.sentences))
    rate("other jobs", "evaluate", lambda: fastparse.evaluate(gold, parsed), 1, 2)


def test_bracket_scores(rate, shelf):
    gold = shelf.gold("ptb")
    rate("other jobs", "evaluate_brackets", lambda: fastparse.evaluate_brackets(gold, gold), 1, 2)


def test_clustering(rate, paragraphs, size):
    def work():
        return fastparse.BrownClusters.from_texts(paragraphs[:10_000], 20 * size)

    rate("other jobs", "Brown clusters", work, 1, rounds=1)


def test_every_kernel_is_timed(reached):
    missing = sorted(probe.all_kernels() - reached)
    assert not missing, f"add a workload for {missing} to this file, or a row to its SETTINGS"
