"""Lists for a treebank's own sentences, from parsers that have not seen them."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np

from fastparse.constituency.parser import ConstituencyParser
from fastparse.constituency.reranking.lists import Lists, Text, search
from fastparse.constituency.reranking.settings import RerankerSettings
from fastparse.kernels.arrays import Array
from fastparse.kernels.words.lexicon import UNKNOWN, WORD
from fastparse.parallel import ordered_map
from fastparse.progress import progress_bar
from fastparse.strings import pack, take
from fastparse.training import TaggedCorpus
from fastparse.words.tagger import Tagger

T = TypeVar("T")


def text_of(data: TaggedCorpus, sentences: Array) -> Text:
    (records, tags, rivals, offsets), words = data.sample(sentences, None)
    treebank = data.corpus.treebank
    return Text(offsets, records, tags, rivals, take(pack(treebank.forms), treebank.form[words]))


def train_base(
    data: TaggedCorpus, random: np.random.Generator, settings: RerankerSettings
) -> ConstituencyParser[Any]:
    """A parser that can only search: it has no tokeniser, and its tagger only names the tags."""
    cls, chosen, treebank = settings.base_class, settings.for_base(), data.corpus.treebank
    if not cls.jackknifed:
        data = data._replace(tags=treebank.tag, rivals=np.full_like(treebank.tag, -1))
    missing: Any = None
    upos, xpos, feats = map(pack, zip(*treebank.tags, strict=True))
    tagger = Tagger(missing, upos, xpos, feats, missing, 0)
    model, info = cls._train(data, random, chosen), {"kind": cls.kind, "settings": asdict(chosen)}
    return cls(info, data.corpus.lexicon, model, tagger, missing)


def _without(data: TaggedCorpus, fold: Array) -> TaggedCorpus:
    treebank, corpus = data.corpus.treebank, copy(data.corpus)
    others = np.setdiff1d(np.arange(len(treebank)), fold)
    corpus.treebank, words = treebank.select(others), treebank.words_of(others)[0]
    return data._replace(corpus=corpus, tags=data.tags[words], rivals=data.rivals[words])


def cross_validate(
    data: TaggedCorpus,
    random: np.random.Generator,
    settings: RerankerSettings,
    digest: Callable[[Lists, Array], T],
    threads: int,
) -> Iterator[T]:
    """`digest(lists, their sentences)` for runs of the gold sentences."""
    treebank = data.corpus.treebank

    def parse_fold(job: tuple[Array, np.random.Generator]) -> list[T]:
        fold, generator = job
        rest, text, results = _without(data, fold), text_of(data, fold), []
        base, seen = train_base(rest, generator, settings), np.zeros(UNKNOWN + 1, np.bool_)
        seen[data.corpus.records[rest.corpus.treebank.form, WORD]] = True
        text.records[:-1, WORD][~seen[text.records[:-1, WORD]]] = UNKNOWN
        for group in text.groups(settings.candidates):
            lists = search(base, text.select(group), settings.candidates)
            results.append(digest(lists, fold[group]))
            bar.update(len(lists.text.tags))
        return results

    # Folds are unbroken runs, since a document's sentences share words that new text lacks.
    folds = np.array_split(np.arange(treebank.gold), min(settings.folds, treebank.gold))
    jobs = zip(folds, random.spawn(len(folds)), strict=True) if len(treebank) > 1 else ()
    with progress_bar("held-out lists", int(treebank.sentences[treebank.gold])) as bar:
        for results in ordered_map(parse_fold, jobs, threads):
            yield from results
