"""Training the stages that every kind of parser shares, beside the parser's own."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastparse.clusters.brown import BrownClusters
from fastparse.errors import FastparseError
from fastparse.files import FilePath
from fastparse.formats import conllu, input_format
from fastparse.formats.chunks import cut_file
from fastparse.kernels.arrays import Array, Ints
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.lexicon import Lexicon
from fastparse.learning.classifier import classify
from fastparse.modelfile import encode
from fastparse.parallel import ordered_map
from fastparse.settings import Settings
from fastparse.treebank import Treebank
from fastparse.words.corpus import Corpus
from fastparse.words.lexicon import describe
from fastparse.words.tagger import Tagger
from fastparse.words.tagger_training import folds_of, tag_held_out, train_tagger
from fastparse.words.tokenizer import Tokenizer, tokenize
from fastparse.words.tokenizer_training import train_tokenizer

_HEADER_BYTES = 50_000


class TaggedCorpus(NamedTuple):
    """Training data with the kind of tags that a parser will meet: predicted ones."""

    corpus: Corpus
    tags: Ints
    rivals: Ints
    unlabelled: "Callable[[], Iterator[Words]] | None" = None  # streams tagged raw text
    room: float = math.inf  # the bytes that a size budget leaves for the parser

    def sample(
        self, sentences: Array, dropout: tuple[float, np.random.Generator] | None
    ) -> tuple[Words, Array]:
        """Some sentences under word dropout, and the places of their words in the treebank."""
        chosen, offsets = self.corpus.treebank.words_of(sentences)
        records = self.corpus.records_of(self.corpus.treebank.form[chosen])
        if dropout:
            self.corpus.hide_words(records, *dropout)
        return Words(records, self.tags[chosen], self.rivals[chosen], offsets), chosen


def jackknife(corpus: Corpus, random: np.random.Generator, threads: int) -> TaggedCorpus:
    treebank = corpus.treebank
    tags, rivals = np.empty((2, len(treebank.form)), np.int32)
    folds = folds_of(treebank)
    jobs = zip(folds, random.spawn(len(folds)), strict=True)
    results = ordered_map(lambda job: tag_held_out(corpus, *job), jobs, threads)
    for fold, result in zip(folds, results, strict=True):
        words = treebank.words_of(fold)[0]
        tags[words], rivals[words] = result
    return TaggedCorpus(corpus, tags, rivals)


def _tagged_text(
    paths: Sequence[FilePath], lexicon: Lexicon, tagger: Tagger, tokenizer: Tokenizer
) -> Iterator[Words]:
    for path in paths:
        form = "conllu" if input_format(path, None) == "conllu" else "text"
        for chunk in cut_file(path, form, "utf-8", lambda c: tokenize(lexicon, tokenizer, c)[0]):
            batch = (
                conllu.read(chunk) if form == "conllu" else tokenize(lexicon, tokenizer, chunk)[0]
            )
            records = describe(lexicon, batch.forms)
            tags = classify(tagger.classifier, records, batch.sentences)
            yield Words(records, *tags, batch.sentences)


def train_stages(
    treebank: Treebank,
    train_parser: Callable[[TaggedCorpus, np.random.Generator], Any],
    settings: Settings,
    threads: int,
    clusters: BrownClusters | None = None,
    unlabelled: Sequence[FilePath] = (),
    jackknifed: bool = True,
) -> list[Any]:
    """The lexicon, parser, tagger and tokeniser."""
    corpus = Corpus(treebank, clusters, settings)
    # A generator for each stage, so that the number of threads changes nothing.
    generators = np.random.default_rng(settings.seed).spawn(4)
    gold = TaggedCorpus(corpus, treebank.tag, np.full_like(treebank.tag, -1))
    data = jackknife(corpus, generators[0], threads) if jackknifed else gold
    jobs: list[Callable[[], Any]] = [
        partial(train_tagger, corpus, generators[2]),
        partial(train_tokenizer, corpus, generators[3]),
    ]
    tagger, tokenizer = ordered_map(lambda job: job(), jobs, threads)
    used = len(encode({}, {"lexicon": corpus.lexicon, "tagger": tagger, "tokenizer": tokenizer}))
    if (room := corpus.budget - used - _HEADER_BYTES) <= 0:
        raise FastparseError(
            f"megabytes is too low: the lexicon, tokeniser and tagger take {used / 1e6:.1f}"
        )
    text = partial(_tagged_text, unlabelled, corpus.lexicon, tagger, tokenizer)
    data = data._replace(unlabelled=text if unlabelled else None, room=room)
    return [corpus.lexicon, train_parser(data, generators[1]), tagger, tokenizer]
