"""The graph-based parsers as users meet them."""

import pickle
import random
import re
from dataclasses import replace

import numpy as np
import pytest
import toy

import fastparse
from fastparse import BrownClusters, MSTParser
from fastparse.learning.calibration import calibrate, calibration_error, fit_calibrator
from fastparse.parser import from_bytes

TEXT = "The goat pushed the door from the barn. The owl didn't lift the old cup near the mice! Hi"


@pytest.fixture(
    scope="module",
    params=[
        {"decoder": "projective", "learner": "lbfgs", "epochs": 15},
        {"decoder": "nonprojective", "learner": "perceptron"},
        {"order": 2, "decoder": "projective", "learner": "mira"},
        {"order": 2, "grandchildren": "yes", "learner": "crf"},
        {"order": 2, "decoder": "nonprojective"},
    ],
    ids=str,
)
def mst(request, toy_files):
    return MSTParser.train(toy_files[0], **request.param)


@pytest.fixture(scope="module")
def model_file(toy_files, tmp_path_factory):
    MSTParser.train(toy_files[0]).save(path := tmp_path_factory.mktemp("mst") / "mst.fpm")
    return path


def rows(heads, labels=None):
    cells = zip(heads, labels or "_" * len(heads), strict=True)
    return (
        "".join(f"{k}\tgoat\t_\t_\t_\t_\t{h}\t{r}\t_\t_\n" for k, (h, r) in enumerate(cells, 1))
        + "\n"
    )


def parse_rows(parser, text, path):
    path.write_text(text)
    return [s for document in parser.parse_file(path, input="conllu") for s in document.sentences]


def test_learns_trees_of_its_class(mst, toy_files):
    document = next(mst.parse_file(toy_files[1]))
    flat = all(toy.is_projective(sentence.heads.tolist()) for sentence in document.sentences)
    assert flat == mst.model.arcs.projective
    assert fastparse.evaluate(toy_files[1], document)["LAS"].f1 > (0.95 if flat else 0.99)


def test_a_sentence_that_pruning_leaves_too_few_trees_is_searched_again(mst):
    def pruned(pruner):
        arcs = mst.model.arcs._replace(pruner=pruner)
        return replace(mst, model=replace(mst.model, arcs=arcs)).with_options(confidence=True)

    assert mst.model.arcs.pruner.chained != mst.model.arcs.projective
    if mst.model.arcs.pruner.chained:
        return
    harsh, words = mst.model.arcs.pruner._replace(margin=0.0), TEXT.split()
    sentences = [random.Random(k).sample(words, 2 + k % 9) for k in range(40)]
    plain = pruned(harsh).parse_tokens(sentences)
    ranked = pruned(harsh).with_options(k_best=3, confidence=True).parse_tokens(sentences)
    assert all(toy.is_tree(sentence.heads.tolist()) for sentence in plain.sentences)
    assert (ranked.heads == plain.heads).all() and (ranked.deprels == plain.deprels).all()
    assert ranked.confidences == pytest.approx(plain.confidences, abs=1e-4)
    assert {len(sentence.k_best) for sentence in ranked.sentences} >= {1, 3}
    for sentence in ranked.sentences:
        assert (np.diff([tree.score for tree in sentence.k_best]) <= 1e-4).all()


def test_k_best(mst, violations):
    document = mst.with_options(k_best=4, confidence=True).parse(TEXT)
    assert document.heads.tolist() == mst.parse(TEXT).heads.tolist()
    for sentence in document.sentences:
        trees = sentence.k_best
        assert 1 <= len({tuple(tree.heads) for tree in trees}) == len(trees) <= 4
        assert (trees[0].heads == sentence.heads).all()
        assert (trees[0].deprels == sentence.deprels).all()
        assert all(toy.is_tree(tree.heads.tolist()) for tree in trees)
        assert (np.diff([tree.score for tree in trees]) <= 1e-4).all()
    written, counts = document.to_conllu(), [len(s.k_best) for s in document.sentences]
    assert max(counts) > 1 and violations(written) == set()
    assert re.findall(r"k_best_rank = (\d)", written) == [
        str(k + 1) for n in counts for k in range(n)
    ]


def test_options_depend_on_nothing_but_the_text(mst):
    generator, parser = random.Random(0), mst.with_options(confidence=True, k_best=3)
    words = TEXT.split()
    texts = [" ".join(generator.choices(words, k=generator.randrange(30))) for _ in range(40)]
    alone = [parser.parse(text).to_conllu() for text in texts]
    together = pickle.loads(pickle.dumps(parser)).pipe(texts[::-1], threads=2)
    assert [document.to_conllu() for document in together] == alone[::-1]


def test_confidences_in_words_and_conllu(mst, tmp_path):
    assert mst.parse(TEXT).confidences is None and mst.parse(TEXT).words[0].confidence is None
    document = mst.with_options(confidence=True).parse(TEXT)
    assert [word.confidence for word in document.words] == document.confidences.tolist()
    written = [*map(float, re.findall(r"Confidence=([\d.]+)", document.to_conllu()))]
    assert written == pytest.approx(document.confidences, abs=6e-4) and np.mean(written) > 0.8
    (path := tmp_path / "old.conllu").write_text(document.to_conllu())
    for parser in (mst, mst.with_options(confidence=True)):  # old confidences do not linger
        assert next(parser.parse_file(path)).to_conllu() == parser.parse(TEXT).to_conllu()


def test_any_possible_heads_are_kept(mst, tmp_path):
    generator, given = random.Random(1), []
    for size in [*range(1, 30), 128]:
        heads = [h if generator.random() < 0.4 else "_" for h in toy.random_tree(generator, size)]
        given.append((heads, [generator.choice(["_", "x:y"]) if h != "_" else "_" for h in heads]))
    parser = mst.with_options(keep_heads=True, k_best=2, confidence=True)
    parsed = parse_rows(parser, "".join(rows(*pair) for pair in given), tmp_path / "in")
    for sentence, (heads, labels) in zip(parsed, given, strict=True):
        assert sentence.k_best and np.isfinite(sentence.confidences).all()
        for tree in sentence.k_best:
            assert toy.is_tree(tree.heads.tolist())
            assert all(old in ("_", new) for old, new in zip(heads, tree.heads, strict=True))
            assert all(old in ("_", new) for old, new in zip(labels, tree.deprels, strict=True))
    labelled = parse_rows(parser, rows("___", ["obj", "_", "obj"]), tmp_path / "in")[0]
    assert labelled.heads[1] == 0 and labelled.deprels.tolist() == ["obj", "root", "obj"]


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([2, 1, "_"], "cycle"),
        ([1, "_"], "cycle"),
        ([0, 0], "single root"),
        ([3, "_"], "not in the sentence"),
        (["x", "_"], "not in the sentence"),
        ([0, *"_" * 300], "up to 250 words"),
    ],
)
def test_impossible_heads_are_reported(model_file, tmp_path, heads, message):
    parser = fastparse.load(model_file).with_options(keep_heads=True)
    with pytest.raises(fastparse.InputError, match=f"line 3.*{message}"):
        parse_rows(parser, rows([0]) + rows(heads), tmp_path / "in")


def test_long_sentences_are_flagged(mst, inputs, violations):
    lines = (inputs / "long_sentence.txt").read_text().splitlines()
    parser = mst.with_options(confidence=True, k_best=2)
    document = parser.parse_tokens([*(line.split() for line in lines), [], ["a", ","] * 200])
    assert [sentence.fallback for sentence in document.sentences] == [
        False,
        True,
        False,
        False,
        True,
    ]
    for sentence in document.sentences[1::3]:
        assert toy.is_tree(sentence.heads.tolist()) and len(sentence.k_best) == 1
    written = mst.parse(lines[1], input="lines").to_conllu()
    assert written.count("# fallback = too long\n") == 1 and violations(written) == set()


def test_long_documents_keep_their_notes(model_file):
    parser = fastparse.load(model_file).with_options(confidence=True, k_best=2)
    one, many = parser.parse(TEXT), parser.parse((TEXT + "\n\n") * 2000)
    assert (many.confidences == np.tile(one.confidences, 2000)).all()
    assert many.sentences[-len(one.sentences)].k_best[1].score == one.sentences[0].k_best[1].score


def test_calibration():
    generator = np.random.default_rng(0)
    truth = generator.beta(4, 1, 40_000)
    estimates, correct = truth**4, generator.random(len(truth)) < truth
    calibrator = fit_calibrator(estimates[::2], correct[::2])
    assert calibration_error(estimates, correct) == pytest.approx(0.3, abs=0.01)
    assert calibration_error(calibrate(calibrator, estimates[1::2]), correct[1::2]) < 0.015


@pytest.mark.parametrize("kind", ["transition", "mst"])
def test_clusters_tell_unseen_words_apart(kind, toy_files, tmp_path, run):
    """Only its cluster says whether `zork` is an adjective or a preposition."""
    paths = dict.fromkeys(toy.ADJECTIVES, "00") | dict.fromkeys(toy.NOUNS, "01")
    paths |= {"near": "10", "from": "10", "the": "11", "zork": "00", "ZORG": "10"}
    BrownClusters(paths).save(tmp_path / "paths")
    model = tmp_path / "model"
    assert run("train", kind, toy_files[0], "--clusters", tmp_path / "paths", "-o", model)[0] == 0
    parser = fastparse.load(model)
    assert parser.info["data"][-1] == {"file": "paths", "role": "clusters", "words": len(paths)}
    assert parser.parse("The goat pushed the zork door.").upos[4] == "ADJ"
    assert parser.parse("The goat pushed the cup zorg the door.").upos[5] == "ADP"


def test_refusals(toy_files, toy_parser, inputs, model_file):
    for settings, message in [
        ({"grandchildren": "yes"}, "needs order=2"),
        ({"order": 2, "learner": "crf", "decoder": "nonprojective"}, "intractable"),
    ]:
        with pytest.raises(fastparse.FastparseError, match=message):
            MSTParser.train(toy_files[0], **settings)
    with pytest.raises(fastparse.FastparseError, match="needs unlabelled"):
        fastparse.SSCMParser.train(toy_files[0])
    with pytest.raises(fastparse.FastparseError, match="no sentence"):
        fastparse.SSCMParser.train(toy_files[0], unlabelled=inputs / "empty.txt")
    with pytest.raises(fastparse.FastparseError, match="does not offer k-best"):
        toy_parser.with_options(k_best=2)
    with pytest.raises(fastparse.FastparseError, match="CoNLL-U"):
        fastparse.load(model_file).with_options(keep_heads=True).parse("Hi.")


def test_size_budget(toy_files):
    assert len(MSTParser.train(toy_files[0], order=2, megabytes=1).to_bytes()) <= 1e6


@pytest.mark.parametrize("damage", ["weights", "sections", "tags"])
def test_corrupt_models_are_refused(model_file, damage):
    parser = fastparse.load(model_file)
    arcs, scorer = parser.model.arcs, parser.model.arcs.scorer
    changes = {
        "weights": {"scorer": scorer._replace(weights=scorer.weights[:-1000])},
        "sections": {"scorer": scorer._replace(sections=scorer.sections[[0, 0, 2]])},
        "tags": {"attributes": arcs.attributes._replace(tags=arcs.attributes.tags + 40)},
    }
    parser = replace(parser, model=replace(parser.model, arcs=arcs._replace(**changes[damage])))
    with pytest.raises(fastparse.ModelError, match="corrupt"):
        from_bytes(parser.to_bytes())
