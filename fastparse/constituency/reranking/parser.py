"""A base parser whose k-best lists are reordered by features of whole trees."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fastparse import modelfile
from fastparse.batch import Batch
from fastparse.constituency.heads import HeadRules
from fastparse.constituency.parser import ConstituencyParser
from fastparse.constituency.parses import Categories, Parses, verify_categories
from fastparse.constituency.reranking.features import FeatureFunction
from fastparse.constituency.reranking.given import TreeList, check_lists, from_trees
from fastparse.constituency.reranking.lists import Text, in_order, search
from fastparse.constituency.reranking.model import Reranker
from fastparse.constituency.reranking.settings import TREE_KERNEL, RerankerSettings
from fastparse.constituency.tree import Tree
from fastparse.constituency.treebank import BracketTreebank
from fastparse.errors import FastparseError
from fastparse.kernels.arrays import Bytes, Ints, Records, Strings
from fastparse.learning.classifier import classify
from fastparse.strings import as_lines, pack
from fastparse.treebank import Paths, Treebank
from fastparse.words.lexicon import describe
from fastparse.words.tokenizer import given_tokens

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus


class RerankingModel(NamedTuple):
    categories: Categories  # the base parser's, with each category as its own symbol
    base: Bytes  # its model, as a model file, since its arrays depend on its kind
    head_rules: Strings  # their lines
    reranker: Reranker


class RerankingParser(ConstituencyParser[RerankingModel]):
    """The score of a tree in its k-best lists is a log probability within the base's list."""

    kind = "reranker"
    Settings = RerankerSettings
    Model = RerankingModel
    search_settings = (*ConstituencyParser.search_settings, "candidates", "base_search")
    _features: FeatureFunction | None = None
    _forms: Strings | None = None  # of the batch at hand, for `_features`

    @classmethod
    def train(
        cls,
        treebank: Treebank | Paths,
        *,
        silver: Paths = (),
        threads: int = 1,
        features: FeatureFunction | None = None,
        lists: Iterable[TreeList] | None = None,
        **settings: Any,
    ) -> Self:
        """`features(tree)` gives more features: names, or a mapping from names to values.

        `lists` are another parser's, one for each gold tree, to learn from in place of the base's.
        """
        from fastparse.constituency.reranking.training import RerankingTreebank

        own = {k: v for k, v in settings.items() if k not in ("clusters", "unlabelled")}
        if (chosen := cls.Settings.parse(own)).learner == TREE_KERNEL and features:
            raise FastparseError("the tree kernel has no features to add to")
        if not isinstance(treebank, Treebank):
            treebank, silver = cls.read_treebank(treebank, silver, chosen), ()
        if isinstance(treebank, BracketTreebank):
            columns = {f.name: getattr(treebank, f.name) for f in fields(BracketTreebank)}
            given = None if lists is None else [*map(list, lists)]
            treebank = RerankingTreebank(**columns, features=features, lists=given, threads=threads)
            treebank.check_lists()
        parser = super().train(treebank, silver=silver, threads=threads, **settings)
        parser._features = features
        return parser

    @classmethod
    def _train(
        cls, data: "TaggedCorpus", random: np.random.Generator, settings: Any
    ) -> RerankingModel:
        from fastparse.constituency.reranking.folds import train_base
        from fastparse.constituency.reranking.training import train_reranker

        rules, generators = cls._treebank(data, settings).head_rules, random.spawn(2)
        base = train_base(data, generators[0], settings).model
        symbols = np.arange(len(base.categories.names.spans), dtype=np.int32)
        return RerankingModel(
            base.categories._replace(of_symbol=symbols, merges=symbols < 0),
            np.frombuffer(modelfile.encode({}, {"model": base}), np.uint8),
            pack(rules.text.split("\n")),
            train_reranker(data, generators[1], settings),
        )

    @cached_property
    def base(self) -> ConstituencyParser[Any]:
        """The parser that makes the lists."""
        cls, settings = self.settings.base_class, asdict(self.settings.for_base())
        model = modelfile.ModelFile(io.BytesIO(self.model.base.data)).read("model", cls.Model)
        info = self.info | {"kind": cls.kind, "settings": settings}
        parser: ConstituencyParser[Any] = cls(
            info, self.lexicon, model, self.tagger, self.tokenizer
        )
        return parser

    def with_search(self, **settings: Any) -> Self:
        other = super().with_search(**settings)
        vars(other).pop("base", None)
        return other

    def with_features(self, features: FeatureFunction) -> Self:
        """A model file holds no code, so give a loaded model the features it was trained with."""
        if not self.model.reranker.custom:
            raise FastparseError("this reranker was trained without features written in Python")
        other = self.with_options(**asdict(self.request))
        other._features = features
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        if self._features is None:
            return super().__reduce__()
        plain = self.with_options(**asdict(self.request))
        plain._features = None
        return RerankingParser.with_features, (plain, self._features)

    def _function(self) -> FeatureFunction | None:
        if self.model.reranker.custom and self._features is None:
            raise FastparseError(
                "this reranker was trained with features written in Python; "
                "give them to it by with_features"
            )
        return self._features

    def _analyse(self, batch: Batch, records: Records, tags: Ints, rivals: Ints) -> None:
        parser = self
        if self._function():  # a copy, as threads share this parser
            parser = self.with_options(**asdict(self.request))
            parser._forms = batch.forms
        ConstituencyParser._analyse(parser, batch, records, tags, rivals)

    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        text, parts = Text(sentences, records, tags, rivals, self._forms), []
        for group in text.groups(candidates := self.settings.candidates):
            lists = search(self.base, text.select(group), candidates)
            order, scores = lists.reranked(self.model.reranker.score(lists, self._features))
            kept = np.arange(len(order)) < lists.offsets[:-1].repeat(np.diff(lists.offsets)) + k
            found = in_order(lists.parses, order[kept])
            parts.append(found._replace(sentences=group[found.sentences], scores=scores[kept]))
        return Parses.join(parts)

    def rerank(self, lists: Iterable[TreeList]) -> list[list[tuple[Tree, float]]]:
        """Reorder any parser's lists of trees and log scores, and give them this model's scores."""
        given = [*map(list, lists)]
        batch = given_tokens(check_lists(given))
        records = describe(self.lexicon, batch.forms)
        tags = classify(self.tagger.classifier, records, batch.sentences)
        text, rules = Text(batch.sentences, records, *tags, batch.forms), self._head_rules

        def reordered(group: list[int]) -> Iterator[tuple[Tree, float]]:
            trees = [tree for sentence in group for tree, _ in given[sentence]]
            found = from_trees([given[k] for k in group], text.select(np.array(group)), rules)
            order, scores = found.reranked(self.model.reranker.score(found, self._function()))
            return zip(map(trees.__getitem__, order), scores.tolist(), strict=True)

        groups = text.groups(np.array([*map(len, given)], np.int64))
        ranked = (item for group in groups for item in reordered(group.tolist()))
        return [[next(ranked) for _ in items] for items in given]

    @cached_property
    def _head_rules(self) -> HeadRules:
        return HeadRules(as_lines(self.model.head_rules))

    def _verify(self) -> None:
        categories, _, _, reranker = self.model
        count = len(categories.names.spans)
        verify_categories(categories, len(self.tagger.xpos.spans), count)
        reranker.verify()
        self.base._verify()
        modelfile.require(len(self.base.model.categories.names.spans) == count, "the labels")
