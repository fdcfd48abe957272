"""A base parser whose k-best lists are reordered by features of whole trees."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastparse.clusters.brown import BrownClusters
from fastparse.constituency.parser import ConstituencyModel, ConstituencyParser, bracket_treebank
from fastparse.constituency.parses import Parses, verify_categories
from fastparse.constituency.reranking.external import TreeList, check_lists, from_trees
from fastparse.constituency.reranking.features import FeatureFunction
from fastparse.constituency.reranking.lists import KBestLists, TaggedText, search
from fastparse.constituency.reranking.model import Reranker
from fastparse.constituency.reranking.settings import TREE_KERNEL, RerankerSettings
from fastparse.core import modelfile
from fastparse.core.batch import Batch
from fastparse.core.errors import FastparseError
from fastparse.core.files import FilePath, Paths
from fastparse.core.modelfile import UNSAVED
from fastparse.core.strings import as_lines, pack
from fastparse.formats.treebank import Treebank
from fastparse.kernels.constituency.reranking.scoring import LinearModel
from fastparse.kernels.core.arrays import Array, Bytes, Strings
from fastparse.kernels.learning.states import Words
from fastparse.parser import parser_class
from fastparse.parser.storage import read_model
from fastparse.trees.heads import HeadRules
from fastparse.trees.tree import Tree
from fastparse.words.tagged import TaggedCorpus
from fastparse.words.tokenizer import given_tokens


@dataclass(frozen=True)
class RerankingModel(ConstituencyModel[RerankerSettings]):
    """Its categories are the base model's, with each category as its own symbol."""

    Settings = RerankerSettings
    search_settings = (*ConstituencyModel.search_settings, "candidates", "base_search")

    base: Bytes  # as a model file, since its arrays depend on its kind
    head_rules: Strings  # their lines
    reranker: Reranker
    features: FeatureFunction | None = field(default=None, metadata=UNSAVED)

    @classmethod
    def train(
        cls,
        data: TaggedCorpus,
        settings: RerankerSettings,
        random: np.random.Generator,
        features: FeatureFunction | None = None,
        lists: Sequence[TreeList] | None = None,
    ) -> Self:
        from fastparse.constituency.reranking.training import train_base, train_reranker

        rules, generators = bracket_treebank(data, settings).head_rules, random.spawn(2)
        base = train_base(data, generators[0], settings)
        symbols = np.arange(len(base.categories.names.spans), dtype=np.int32)
        return cls(
            settings,
            base.categories._replace(of_symbol=symbols, merges=symbols < 0),
            np.frombuffer(modelfile.encode({}, {"model": base}), np.uint8),
            pack(rules.text.split("\n")),
            train_reranker(data, generators[1], settings, features, lists),
            features,
        )

    @cached_property
    def base_model(self) -> ConstituencyModel[Any]:
        file = modelfile.ModelFile(io.BytesIO(self.base.data))
        return read_model(file, self.settings.base_class, self.settings.for_base())

    @cached_property
    def rules(self) -> HeadRules:
        return HeadRules(as_lines(self.head_rules))

    @cached_property
    def _tabulated(self) -> LinearModel | None:
        return self.reranker.tabulated()

    def rerank(self, lists: KBestLists) -> tuple[Array, Array]:
        """The trees in their new order, and each one's log probability within its list."""
        if self.reranker.custom and self.features is None:
            raise FastparseError(
                "this reranker was trained with features written in Python; "
                "give them to it by with_features"
            )
        return lists.reranked(self.reranker.score(lists, self.features, self._tabulated))

    def _search_batch(self, batch: Batch, words: Words, k: int, scored: bool) -> Parses:
        return self.search(words, k, scored, batch.forms if self.features else None)

    def search(
        self, words: Words, k: int, scored: bool = False, forms: Strings | None = None
    ) -> Parses:
        text, parts = TaggedText.of(words, forms), []
        for group in text.groups(candidates := self.settings.candidates):
            lists = search(self.base_model, text.select(group), candidates)
            order, scores = self.rerank(lists)
            kept = np.arange(len(order)) < lists.offsets[:-1].repeat(np.diff(lists.offsets)) + k
            found = lists.parses.take(order[kept])
            parts.append(found._replace(sentences=group[found.sentences], scores=scores[kept]))
        return Parses.join(parts)

    def verify(self, tags: int) -> None:
        count = len(self.categories.names.spans)
        verify_categories(self.categories, tags, count)
        self.reranker.verify()
        self.base_model.verify(tags)
        modelfile.require(len(self.base_model.categories.names.spans) == count, "the labels")


class RerankingParser(ConstituencyParser[RerankingModel]):
    """A parser that chooses among another parser's best trees, by features of whole trees.

    The scores in its k-best lists are normalised over the base parser's list.
    """

    kind = "reranker"
    Model = RerankingModel

    @classmethod
    def train(  # type: ignore[override]
        cls,
        treebank: Treebank | Paths,
        *,
        silver: Paths = (),
        clusters: BrownClusters | FilePath | None = None,
        unlabelled: Paths = (),
        word_list: Paths = (),
        inflections: Paths = (),
        threads: int = 1,
        features: FeatureFunction | None = None,
        lists: Iterable[TreeList] | None = None,
        **settings: object,
    ) -> Self:
        """Train a base parser and a reranker, with the arguments of `Parser.train` and two more.

        `features(tree)` gives extra features, as names or as a mapping from names to values.
        `lists` holds another parser's list for each gold tree, to learn from in place of the base
        parser's lists.
        """
        from fastparse.constituency.reranking.training import check_gold_lists

        if (chosen := RerankerSettings.parse(settings)).learner == TREE_KERNEL and features:
            raise FastparseError("the tree kernel has no features to add to")
        if lists is not None:
            if not isinstance(treebank, Treebank):
                treebank, silver = RerankingModel.read_treebank(treebank, silver, chosen), ()
            check_gold_lists(lists := [*map(list, lists)], treebank)
        data = {"silver": silver, "clusters": clusters, "unlabelled": unlabelled, "lists": lists}
        data |= {"word_list": word_list, "inflections": inflections}
        return cls._train(treebank, settings, threads=threads, features=features, **data)

    @cached_property
    def base(self) -> ConstituencyParser[Any]:
        """The parser that makes the lists."""
        kind, model = self.model.settings.base, self.model.base_model
        assert issubclass(cls := parser_class(kind), ConstituencyParser)
        info = self.info | {"kind": kind, "settings": asdict(model.settings)}
        return cls(self.pipeline, model, info)

    def with_features(self, features: FeatureFunction) -> Self:
        """Give a loaded model its function of features again, since model files hold no code."""
        if not self.model.reranker.custom:
            raise FastparseError("this reranker was trained without features written in Python")
        return self._with(model=replace(self.model, features=features))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.model.features is None:
            return super().__reduce__()
        plain = self._with(model=replace(self.model, features=None))
        return RerankingParser.with_features, (plain, self.model.features)

    def rerank(self, lists: Iterable[TreeList]) -> list[list[tuple[Tree, float]]]:
        """Reorder any parser's lists of trees and log scores, and give them this model's scores."""
        external = [*map(list, lists)]
        batch = given_tokens(check_lists(external))
        text = TaggedText.of(self.pipeline.predict_tags(batch), batch.forms)

        def reordered(group: Array) -> Iterator[tuple[Tree, float]]:
            own = [external[sentence] for sentence in group]
            trees = [tree for items in own for tree, _ in items]
            order, scores = self.model.rerank(from_trees(own, text.select(group), self.model.rules))
            return zip(map(trees.__getitem__, order), scores.tolist(), strict=True)

        groups = text.groups(np.array([*map(len, external)], np.int64))
        ranked = (item for group in groups for item in reordered(group))
        return [[next(ranked) for _ in items] for items in external]
