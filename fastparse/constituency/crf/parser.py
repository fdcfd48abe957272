"""A conditional random field over the trees of a CFG (Finkel et al. 2008; Hall et al. 2014)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fastparse.constituency.chains import UnaryChains, unary_chains
from fastparse.constituency.crf import features
from fastparse.constituency.crf.grammar import CRFSettings, ForestGenerator, RuleForest
from fastparse.constituency.crf.pruning import SEARCH, verify_chains
from fastparse.constituency.crf.training import fit, supervise
from fastparse.constituency.generative.pcfg import PCFGModel, PCFGParser
from fastparse.constituency.guide import NO_GUIDE
from fastparse.constituency.parser import ConstituencyModel, ConstituencyParser, bracket_treebank
from fastparse.constituency.parses import Categories, Parses
from fastparse.core.modelfile import UNSAVED, require, within
from fastparse.kernels.constituency.crf.anchor_features import SLOTS, Extractor
from fastparse.kernels.core.arrays import Array, Ints
from fastparse.kernels.learning.features import TERMS
from fastparse.kernels.learning.states import Words
from fastparse.kernels.learning.tables import FloatVector
from fastparse.learning.linear import part_scores
from fastparse.learning.templates import verify_templates
from fastparse.words.tagged import TaggedCorpus
from fastparse.words.tokenizer import given_tokens

_WORDS_A_ROW, _FEWEST_ROWS, _MOST_ROWS = 4, 1 << 12, 1 << 18  # of one template's weights


@dataclass(frozen=True)
class CRFModel(ConstituencyModel[CRFSettings]):
    Settings = CRFSettings
    search_settings = ("tags", "max_length", "pruning")
    added_parts: ClassVar[dict[str, Any]] = {"pcfg.guide": NO_GUIDE}

    categories: Categories = field(init=False, metadata=UNSAVED)  # the PCFG's
    pcfg: PCFGModel
    chains: UnaryChains
    templates: Annotated[NDArray[np.uint32], np.uint32, (None, TERMS + 3 * features.MAX_TERMS)]
    kinds: Ints  # where the templates of each kind of part start
    weights: FloatVector

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", self.pcfg.categories)

    @classmethod
    def train(cls, data: TaggedCorpus, settings: CRFSettings, random: np.random.Generator) -> Self:
        treebank, corpus = bracket_treebank(data, settings), data.corpus
        pcfg = PCFGModel.train(data, settings, random)
        generator = ForestGenerator(pcfg, chains := unary_chains(pcfg.productions))
        rows = min(max(len(treebank.form) // _WORDS_A_ROW, _FEWEST_ROWS), _MOST_ROWS)
        templates, kinds, size = features.template_tables(
            features.TEMPLATES, corpus.attributes, len(treebank.tags), generator.labels, rows
        )
        words = data.sample(np.arange(len(treebank)), None)[0]
        extractor = Extractor(templates, kinds, generator.labels)
        examples = supervise(generator, extractor, treebank, words, settings, random)
        weights = fit([*examples] if settings.passes else [], size, settings, random)
        return cls(settings, pcfg, chains, templates, kinds, weights)

    @cached_property
    def generator(self) -> ForestGenerator:
        return ForestGenerator(self.pcfg, self.chains)

    def scored_forests(self, words: Words) -> Iterator[tuple[RuleForest, Array]]:
        extractor = Extractor(self.templates, self.kinds, self.generator.labels)
        every = np.arange(len(words.sentences) - 1)
        for found in self.generator.candidates(words, every, extractor, self.settings, SEARCH):
            yield found, part_scores(found.features(), self.weights)

    def search(self, words: Words, k: int, scored: bool = False) -> Parses:
        parts = []
        for found, scores in self.scored_forests(words):
            packed, (chosen, totals) = found.packed, found.best(scores, k)
            totals -= found.expect(scores)[0] if scored else 0
            trees, edges = packed.preorder(chosen)
            sources, nodes = self.generator.pruner.nodes(packed.anchors[edges])
            parts.append(packed.parses(totals, trees[sources], nodes))
        return Parses.join(parts)

    def verify(self, tags: int) -> None:
        self.pcfg.verify(tags)
        verify_chains(self.chains, self.pcfg.productions)
        require(len(self.kinds) == 4 and within(self.kinds, len(self.templates) + 1), "a template")
        for start, end in pairwise(self.kinds):
            verify_templates(self.templates[start:end], len(SLOTS), len(self.weights))
        require((np.abs(self.weights) < 1e6).all(), "a weight")


class CRFParser(ConstituencyParser[CRFModel]):
    """A parser that adds the weights of features of spans to a PCFG's log probabilities."""

    kind = "crf"
    Model = CRFModel

    @classmethod
    def from_pcfg(cls, parser: PCFGParser) -> Self:
        """Make an untrained model, whose only weights are a PCFG's log probabilities."""
        chains = unary_chains(parser.model.productions)
        labels = ForestGenerator(parser.model, chains).labels
        templates, kinds, size = features.template_tables([""] * 3, {}, 0, labels, 0)
        own = {"pruning": CRFSettings.pruning, "passes": 0}
        settings = CRFSettings.parse(asdict(parser.model.settings) | own)
        weights = np.zeros(size, np.float32)
        model = CRFModel(settings, parser.model, chains, templates, kinds, weights)
        info = parser.info | {"kind": cls.kind, "settings": asdict(settings)}
        return cls(parser.pipeline, model, info)

    def _forests(self, sentences: Sequence[Sequence[str]]) -> Iterator[tuple[RuleForest, Array]]:
        return self.model.scored_forests(self.pipeline.predict_tags(given_tokens(sentences)))

    def log_partitions(self, sentences: Iterable[Sequence[str]]) -> Array:
        """Return each sentence's log Z over the trees that pruning leaves, or -inf if none."""
        totals = np.full(len(sentences := list(sentences)), -np.inf)
        for found, scores in self._forests(sentences):
            totals[found.packed.sentences] = found.expect(scores)[0]
        return totals

    def span_posteriors(self, words: Sequence[str]) -> Array:
        """Return an array with the probability that each span is a constituent.

        It is indexed by `[start, end]`, and covers spans of two or more words.
        """
        posteriors = np.zeros((len(words) + 1, len(words) + 1))
        for found, scores in self._forests([words]):
            edges, nodes = self.model.generator.pruner.nodes(found.packed.anchors)
            kept = self.model.generator.constituents[nodes[:, 2]] & (nodes[:, 1] - nodes[:, 0] > 1)
            kept[:-1] &= edges[:-1] != edges[1:]  # the bottom of each chain stands for it
            np.add.at(posteriors, tuple(nodes[kept, :2].T), found.expect(scores)[1][edges[kept]])
        return posteriors
