"""BLLIP, for test_kinds.py's ratios; and the generative parsers as language models."""

import models
import parser_peers
import pytest
from test_kinds import BRACKETS

import fastparse


def test_bllip(rate, peers, sample, tmp_path):
    pytest.importorskip("bllipparser")
    (path, sentences), parse = sample, parser_peers.bllip(peers)
    trees = rate(BRACKETS, "BLLIP", lambda: parse(sentences), sum(map(len, sentences)), 1, False)
    scores = fastparse.evaluate_brackets(path, models.write(tmp_path / "bllip.mrg", trees))
    print(f"\nBLLIP: F1 {scores['all'].f1:.2%}")


@pytest.mark.parametrize("kind", ["pcfg", "collins", "charniak"])
def test_perplexity(kind, rate, shelf, sample):
    parser = fastparse.load(shelf.path(kind))
    sentences = [words for words in sample[1] if len(words) <= 40][::3]
    words = sum(map(len, sentences))
    found = rate("words summed over", kind, lambda: parser.perplexity(sentences), words, 1, False)
    print(f"\n{kind}: perplexity {found:.1f}")
