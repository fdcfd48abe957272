"""Give a trained model a new tokeniser and lemmatiser, and keep its tagger and its tree model.

Both stages are trained as `fastparse train` trains them, but on the model's own lexicon, so words
keep the numbers that the tagger and the tree model know them by.
"""

import argparse
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np

import fastparse
from fastparse import Parser, Treebank
from fastparse.core.own_words import read_lemmas
from fastparse.core.strings import offsets_of, unpack
from fastparse.core.vocabulary import Vocabulary
from fastparse.formats.chunks import cut_file
from fastparse.parser.training import describe_files
from fastparse.words.background import Background
from fastparse.words.clause_training import train_clauses
from fastparse.words.corpus import Corpus
from fastparse.words.lemma_training import with_lemmatizer
from fastparse.words.tagger import Tagger
from fastparse.words.tokenizer_training import train_tokenizer
from fastparse.words.word_list import read_word_list


def with_tags_of(tagger: Tagger, treebank: Treebank) -> Treebank:
    """The treebank, with the nearest of the tagger's tags in place of each of its own."""
    tags = list(zip(*map(unpack, (tagger.upos, tagger.xpos, tagger.feats)), strict=True))

    def nearest(tag: tuple[str, ...]) -> int:
        feats = set(tag[2].split("|"))
        return max(
            range(len(tags)),
            key=lambda k: (
                tags[k][1] == tag[1],
                tags[k][0] == tag[0],
                -len(feats ^ set(tags[k][2].split("|"))),
            ),
        )

    numbers = np.array([*map(nearest, treebank.tags)], np.int32)
    return replace(treebank, tags=tags, tag=numbers[treebank.tag])


def without_multiword_tokens(treebank: Treebank) -> Treebank:
    """Each word is a token of its own, as in brackets."""
    last = np.append(treebank.token[1:] >= 0, True)
    return replace(treebank, token=treebank.form, spaced=treebank.spaced & last)


def joined(treebanks: list[Treebank]) -> Treebank:
    """The tokens and sentences of treebanks in any formats. Their other columns are not joined."""
    forms = Vocabulary[str]()
    numbers = [np.append(forms.numbers(treebank.forms), np.int32(-1)) for treebank in treebanks]
    pairs = list(zip(numbers, treebanks, strict=True))
    return replace(
        treebanks[0],
        forms=forms.values(),
        form=np.concatenate([new[treebank.form] for new, treebank in pairs]),
        token=np.concatenate([new[treebank.token] for new, treebank in pairs]),
        spaced=np.concatenate([treebank.spaced for treebank in treebanks]),
        sentences=offsets_of(np.concatenate([np.diff(t.sentences) for t in treebanks])),
        opens_paragraph=np.concatenate([treebank.opens_paragraph for treebank in treebanks]),
        gold=sum(map(len, treebanks)),
        sources=[source for treebank in treebanks for source in treebank.sources],
    )


def tagged_forms(parser: Parser, paths: list[str]) -> list[tuple[str, int]]:
    """The words of a sample of some texts with their tags, commonest first."""
    counts = Counter[tuple[str, int]]()
    for path in paths:
        for chunk in islice(cut_file(path, "text", "utf-8", parser.tokenize), 2, None, 6):
            batch = parser.tokenize(chunk)
            tags = parser.pipeline.predict_tags(batch).tags.tolist()
            counts.update(zip(unpack(batch.forms), tags, strict=True))
    # A rule serves all the forms that differ only in their digits.
    return [word for word, _ in counts.most_common() if not re.search(r"\d", word[0])]


def renewed(parser: Parser, args: argparse.Namespace) -> Parser:
    old, settings = parser.pipeline, parser.model.settings
    tokens, lemmas = joined([*map(Treebank.read, args.tokens)]), Treebank.read(args.lemmas)
    if parser.format == "ptb":
        tokens = without_multiword_tokens(tokens)
    corpus = Corpus(tokens, None, settings, old.lexicon)
    background = Background.gather(
        corpus, args.unlabelled, read_word_list(args.word_list), read_lemmas(args.inflections)
    )
    tokenizer = train_tokenizer(corpus, background, np.random.default_rng(args.seed))
    corpus = Corpus(with_tags_of(old.tagger, lemmas), None, settings, old.lexicon)
    met = tagged_forms(parser, args.unlabelled) if args.store_guesses else []
    tagger = with_lemmatizer(old.tagger.classifier, corpus, background, met)
    clauses = train_clauses(corpus) if parser.format == "conllu" else old.clauses

    files = {
        "unlabelled": args.unlabelled,
        "word list": args.word_list,
        "inflections": args.inflections,
    }
    renewals = [source | {"role": "tokeniser"} for source in tokens.sources]
    renewals += [source | {"role": "lemmatiser"} for source in lemmas.sources]
    renewals += describe_files(files)
    roles = {source["role"] for source in renewals}
    data = [source for source in parser.info["data"] if source["role"] not in roles] + renewals
    recorded = parser.info["settings"] | ({"credit": args.credit} if args.credit else {})
    info = parser.info | {"data": data, "settings": recorded}
    pipeline = replace(old, tokenizer=tokenizer, tagger=tagger, clauses=clauses)
    return replace(parser, pipeline=pipeline, info=info)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model")
    arguments.add_argument("-o", "--output", required=True)
    arguments.add_argument("--tokens", nargs="+", required=True, help="the tokeniser's treebanks")
    arguments.add_argument("--lemmas", nargs="+", required=True, help="the lemmatiser's")
    for name in ("--unlabelled", "--word-list", "--inflections"):
        arguments.add_argument(name, nargs="+", default=[], help="as for fastparse train")
    arguments.add_argument("--seed", type=int, default=0, help="of the tokeniser")
    arguments.add_argument("--credit", help="in place of the model's")
    arguments.add_argument(
        "--store-guesses", action="store_true", help="for quicker lemmas, in half a megabyte more"
    )
    args = arguments.parse_args()
    renewed(fastparse.load(args.model), args).save(args.output)


if __name__ == "__main__":
    main()
