"""A conditional random field over the trees of a CFG (Finkel et al. 2008; Hall et al. 2014)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastparse.constituency.crf import features
from fastparse.constituency.crf.grammar import Candidates, Generator
from fastparse.constituency.crf.pruning import UnaryChains, unary_chains, verify_chains
from fastparse.constituency.generative.pcfg import PCFGModel, PCFGParser, PCFGSettings, verify_pcfg
from fastparse.constituency.parser import ConstituencyParser
from fastparse.constituency.parses import Categories, Parses
from fastparse.kernels.arrays import Array, Ints, Records
from fastparse.kernels.constituency.crf.anchor_features import SLOTS, Extractor
from fastparse.kernels.learning.features import TERMS
from fastparse.kernels.learning.states import Words
from fastparse.learning.templates import verify_templates
from fastparse.modelfile import require, within
from fastparse.settings import setting
from fastparse.words.lexicon import describe
from fastparse.words.tagger import tag
from fastparse.words.tokenizer import given_tokens

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

_WORDS_A_ROW, _FEWEST_ROWS, _MOST_ROWS = 4, 1 << 12, 1 << 18  # of one template's weights


@dataclass(frozen=True)
class CRFSettings(PCFGSettings):
    vertical: int = setting(1, "labels carry one ancestor fewer than this", range(1, 5))
    pruning: int = setting(9, "nats below 1 that a rule's posterior may lie", range(1, 100))
    passes: int = setting(3, "over the treebank; with 0 the model is its PCFG", range(1000))
    margin: int = setting(0, "in training, half-nats that each error adds to a tree", range(10))


class CRFModel(NamedTuple):
    pcfg: PCFGModel
    chains: UnaryChains
    templates: Annotated[NDArray[np.uint32], (None, TERMS + 3 * features.MAX_TERMS)]
    kinds: Ints  # where the templates of each kind of part start
    weights: Annotated[NDArray[np.float32], (None,)]

    @property
    def categories(self) -> Categories:
        return self.pcfg.categories


class CRFParser(ConstituencyParser[CRFModel]):
    """An anchored rule scores its log probability in a PCFG, plus the weights of its features."""

    kind = "crf"
    Settings = CRFSettings
    Model = CRFModel
    search_settings = ("tags", "max_length", "pruning")

    @staticmethod
    def _train(data: "TaggedCorpus", random: np.random.Generator, settings: Any) -> CRFModel:
        from fastparse.constituency.crf.training import fit, supervise

        treebank, corpus = CRFParser._treebank(data, settings), data.corpus
        pcfg = PCFGParser._train(data, random, settings)
        generator = Generator(pcfg, chains := unary_chains(pcfg.productions))
        rows = min(max(len(treebank.form) // _WORDS_A_ROW, _FEWEST_ROWS), _MOST_ROWS)
        templates, kinds, size = features.template_tables(
            features.TEMPLATES, corpus.attributes, len(treebank.tags), generator.labels, rows
        )
        words = Words(corpus.records_of(treebank.form), data.tags, data.rivals, treebank.sentences)
        extractor = Extractor(templates, kinds, generator.labels)
        examples = supervise(generator, extractor, treebank, words, settings, random)
        weights = fit([*examples] if settings.passes else [], size, settings, random)
        return CRFModel(pcfg, chains, templates, kinds, weights)

    @classmethod
    def from_pcfg(cls, parser: PCFGParser) -> Self:
        """The model whose only weights are a PCFG's log probabilities."""
        labels = Generator(parser.model, chains := unary_chains(parser.model.productions)).labels
        templates, kinds, size = features.template_tables([""] * 3, {}, 0, labels, 0)
        model = CRFModel(parser.model, chains, templates, kinds, np.zeros(size, np.float32))
        settings = asdict(CRFSettings(**asdict(parser.settings), passes=0))
        info = parser.info | {"kind": cls.kind, "settings": settings}
        return cls(info, parser.lexicon, model, parser.tagger, parser.tokenizer)

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self.model.pcfg, self.model.chains)

    def _scored(self, words: Words) -> Iterator[tuple[Candidates, Array]]:
        generator, (*_, templates, kinds, weights) = self._generator, self.model
        extractor, every = (
            Extractor(templates, kinds, generator.labels),
            np.arange(len(words.sentences) - 1),
        )
        for found in generator.candidates(words, every, extractor, self.settings):
            yield found, found.scores(weights)

    def _search(
        self, sentences: Ints, records: Records, tags: Ints, rivals: Ints, k: int
    ) -> Parses:
        parts = []
        for found, scores in self._scored(Words(records, tags, rivals, sentences)):
            packed, (chosen, totals) = found.packed, found.best(scores, k)
            totals -= found.expect(scores)[0] if self.request.k_best else 0
            trees, edges = packed.preorder(chosen)
            sources, nodes = self._generator.pruner.nodes(packed.anchors[edges])
            parts.append(packed.parses(totals, trees[sources], nodes))
        return Parses.join(parts)

    def _tagged(self, sentences: Sequence[Sequence[str]]) -> Words:
        batch = given_tokens(sentences)
        records = describe(self.lexicon, batch.forms)
        return Words(
            records, *tag(self.lexicon, self.tagger, batch, records, False), batch.sentences
        )

    def log_partitions(self, sentences: Iterable[Sequence[str]]) -> Array:
        """Each sentence's log Z, over the trees that pruning leaves; -inf if there are none."""
        totals = np.full(len(sentences := list(sentences)), -np.inf)
        for found, scores in self._scored(self._tagged(sentences)):
            totals[found.packed.sentences] = found.expect(scores)[0]
        return totals

    def span_posteriors(self, words: Sequence[str]) -> Array:
        """`[start, end]` is the probability that those words, two or more, are a constituent."""
        posteriors = np.zeros((len(words) + 1, len(words) + 1))
        for found, scores in self._scored(self._tagged([words])):
            edges, nodes = self._generator.pruner.nodes(found.packed.anchors)
            kept = self._generator.constituents[nodes[:, 2]] & (nodes[:, 1] - nodes[:, 0] > 1)
            kept[:-1] &= edges[:-1] != edges[1:]  # the bottom of each chain stands for it
            np.add.at(posteriors, tuple(nodes[kept, :2].T), found.expect(scores)[1][edges[kept]])
        return posteriors

    def _verify(self) -> None:
        pcfg, chains, templates, kinds, weights = self.model
        verify_pcfg(pcfg, len(self.tagger.xpos.spans))
        verify_chains(chains, pcfg.productions)
        require(
            self.settings and len(kinds) == 4 and within(kinds, len(templates) + 1), "a template"
        )
        for start, end in zip(kinds, kinds[1:], strict=False):
            verify_templates(templates[start:end], len(SLOTS), len(weights))
        require((np.abs(weights) < 1e6).all(), "a weight")
