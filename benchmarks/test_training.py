"""Training the whole pipeline on EWT, beside one epoch of UDPipe's parser alone."""

import lzma

import pytest

import fastparse

TRAININGS = "trainings on EWT"


def test_udpipe_epoch(rate, data):
    udpipe = pytest.importorskip("ufal.udpipe")
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(lzma.decompress((data / "ewt/train.conllu.xz").read_bytes()).decode())
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)

    def work():
        heldout, error = udpipe.Sentences(), udpipe.ProcessingError()
        udpipe.Trainer.train(
            "morphodita_parsito", sentences, heldout, "none", "none", "iterations=1", error
        )
        assert not error.occurred(), error.message

    rate(TRAININGS, "UDPipe 1, one epoch of the parser", work, 1, rounds=1, warm_up=False)


@pytest.mark.parametrize("beam", [1, 8])
def test_transition(beam, rate, data, tmp_path):
    fastparse.TransitionParser.train(
        data / "gsdsimp/dev.conllu.xz", beam=beam, epochs=1
    )  # compiles

    def work():
        parser = fastparse.TransitionParser.train(data / "ewt/train.conllu.xz", beam=beam)
        parser.save(tmp_path / f"ewt-beam{beam}.fpm")

    rate(TRAININGS, f"transition, beam {beam}", work, 1, rounds=1, warm_up=False)
