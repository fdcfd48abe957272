"""The stages before a tree model, which turn text into tagged words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastparse.core.batch import Batch, Chunk
from fastparse.core.modelfile import UNSAVED, ModelFile
from fastparse.core.own_words import OwnWords
from fastparse.core.strings import NO_SPANS, pack, take
from fastparse.formats import conllu
from fastparse.kernels.core.arrays import Array, Ints, Records
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.clauses import Clauses
from fastparse.kernels.words.headlines import restore_case
from fastparse.kernels.words.lexicon import Lexicon
from fastparse.learning.classifier import classify
from fastparse.trees.brackets import give_tags
from fastparse.words.clauses import NO_CLAUSES, mend, verify_clauses
from fastparse.words.lexicon import describe, verify_lexicon
from fastparse.words.own_words import NO_OWN_TABLES, OwnTables, own_tables
from fastparse.words.tagger import (
    NO_GUESSER,
    NO_STEMS,
    Tagger,
    fill_columns,
    lemmatize,
    tag,
    verify_tagger,
)
from fastparse.words.tokenizer import (
    NO_AFFIXES,
    NO_KEYS,
    NO_RULES,
    Tokenizer,
    given_tokens,
    split_on_spaces,
    tokenize,
    verify_tokenizer,
)
from fastparse.words.word_list import flag_starts


@dataclass(frozen=True)
class Pipeline:
    tagger: Tagger
    tokenizer: Tokenizer
    lexicon: Lexicon
    clauses: Clauses
    own: OwnTables = field(default=NO_OWN_TABLES, metadata=UNSAVED)

    @classmethod
    def read(cls, file: ModelFile) -> "Pipeline":
        if file.version == 1:
            file.supply("tokenizer.rules", NO_RULES)
            file.supply("tagger.guesser", NO_GUESSER)
            file.supply("clauses", NO_CLAUSES)
        file.supply("tokenizer.dictionary", NO_KEYS)
        file.supply("tokenizer.affixes", NO_AFFIXES)
        file.supply("tagger.guesser.stems", NO_STEMS)
        pipeline = file.read("", cls)
        verify_lexicon(pipeline.lexicon)
        verify_tokenizer(pipeline.tokenizer)
        verify_tagger(pipeline.tagger)
        verify_clauses(pipeline.clauses, len(pipeline.tagger.upos.spans))
        return pipeline

    def parts(self) -> dict[str, Any]:
        """What goes in a model file."""
        return {name: getattr(self, name) for name in ("tagger", "tokenizer", "lexicon", "clauses")}

    def with_words(self, words: OwnWords) -> Self:
        """The same pipeline, with these words in place of any that a user gave before."""
        rules = self.tokenizer.rules
        habits = flag_starts(rules.habits, self.lexicon, [*words.abbreviations, *words.tokens])
        tokenizer = self.tokenizer._replace(rules=rules._replace(habits=habits))
        return replace(self, tokenizer=tokenizer, own=own_tables(self.lexicon.characters, words))

    def segment(self, chunk: Chunk) -> tuple[Batch, Records]:
        """The sentences and words of a chunk in any format, and the words' records."""
        if chunk.format in ("text", "lines"):
            return tokenize(self.lexicon, self.tokenizer, self.own.listed, chunk)
        batch = conllu.read(chunk) if chunk.format == "conllu" else split_on_spaces(chunk)
        if chunk.tags is not None:
            give_tags(batch)
        return batch, describe(self.lexicon, batch.forms)

    def segment_tokens(self, sentences: Iterable[Sequence[str]]) -> tuple[Batch, Records]:
        """Like `segment`, for lists of words."""
        batch = given_tokens(sentences if isinstance(sentences, Sequence) else list(sentences))
        return batch, describe(self.lexicon, batch.forms)

    def tokenize(self, chunk: Chunk) -> Batch:
        return self.segment(chunk)[0]

    @cached_property
    def _case_models(self) -> Records:
        return describe(self.lexicon, pack(["word", "Word", "WORD"]))

    @cached_property
    def _tag_spans(self) -> Array:
        return np.stack([self.tagger.upos.spans, self.tagger.xpos.spans, self.tagger.feats.spans])

    def tag(self, batch: Batch, records: Records, keep_tags: bool = False) -> Words:
        """Fill the batch's tags and lemmas. With `keep_tags`, those of the input stay."""
        keep = keep_tags and (batch.table is not None or batch.chunk.tags is not None)
        self.restore_case(batch, records)
        tags, runners_up = tag(self.tagger, batch, records, keep)
        self.fill(batch, records, tags, keep)
        return Words(records, tags, runners_up, batch.sentences)

    def restore_case(self, batch: Batch, records: Records) -> None:
        """Give the records of headlines the case that their words have elsewhere."""
        restore_case(self.tokenizer.rules.habits, self._case_models, batch.sentences, records)

    def fill(self, batch: Batch, records: Records, tags: Ints, keep: bool) -> None:
        """Give the batch these tags and their lemmas. With `keep`, what it already has stays."""
        tagger, habits = self.tagger, self.tokenizer.rules.habits
        lemmas = lemmatize(self.lexicon.characters, tagger, habits, batch.forms, records, tags)
        if len(self.own.lemmas.spans):
            lemmas = self.own.override(lemmas, batch.forms, take(tagger.upos, tags))
        fill_columns(tagger, batch, lemmas, self._tag_spans.take(tags, 1), keep)

    def predict_tags(self, batch: Batch) -> Words:
        """Like `tag`, but the batch is left as it is."""
        records = describe(self.lexicon, batch.forms)
        self.restore_case(batch, records)
        tags = classify(self.tagger.classifier, records, batch.sentences)
        return Words(records, *tags, batch.sentences)

    def retag(self, batch: Batch, tags: Ints) -> None:
        """Take a tree model's tags in place of the tagger's, but not of those that were kept."""
        if batch.xpos.data is self.tagger.xpos.data:
            batch.upos, batch.xpos = take(self.tagger.upos, tags), take(self.tagger.xpos, tags)

    def mend(self, batch: Batch, words: Words, keep_labels: bool) -> None:
        """Leave no word two subjects or two objects, and make verbs agree with their subjects."""
        if not len(self.clauses.upos):
            return
        predicted = batch.feats.data is self.tagger.feats.data
        feats = self.tagger.feats.spans, batch.feats.spans if predicted else NO_SPANS
        labels = mend(self.clauses, words, batch.heads, batch.labels, *feats)
        if not keep_labels:
            batch.labels = labels
            batch.ranks = [
                rank._replace(labels=mend(self.clauses, words, rank.heads, rank.labels))
                for rank in batch.ranks
            ]
