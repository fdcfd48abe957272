"""The treebank PCFG, markovised and annotated as by Klein and Manning (2003)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from fastparse.constituency.annotations import annotate, annotation_names
from fastparse.constituency.chains import layered, unary_chains, upper_tables
from fastparse.constituency.generative.cky import FactoredCKY, GuidedCKY
from fastparse.constituency.generative.model import GenerativeModel, GenerativeSettings, Sentences
from fastparse.constituency.grammar import PCFG, Span
from fastparse.constituency.guide import NO_GUIDE, learn_guide, verify_guide
from fastparse.constituency.language_model import LanguageModel
from fastparse.constituency.notation import Productions, Rule, productions_of
from fastparse.constituency.parser import ConstituencyParser, bracket_treebank
from fastparse.constituency.parses import Parses, categories_of, verify_categories
from fastparse.constituency.terminals import learn_terminals, verify_terminals
from fastparse.constituency.transforms import ADDED, MARK, TAG, binarise, mark_ancestors
from fastparse.core.modelfile import require, within
from fastparse.core.settings import setting
from fastparse.core.strings import unpack
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.guide import Guide
from fastparse.kernels.core.arrays import Array
from fastparse.trees.penn import TOP
from fastparse.words.tagged import TaggedCorpus

_WORDS_A_HISTORY = 2500  # this keeps the grammar small, at a loss of about one point


@dataclass(frozen=True)
class PCFGSettings(GenerativeSettings):
    vertical: int = setting(2, "the vertical Markov order; 2 adds the parent's label", range(1, 5))
    horizontal: int = setting(1, "siblings that binarisation recalls; -1 for all", range(-1, 10))
    least_history: int = setting(
        0, "the count below which a history of siblings is shortened", range(10_000)
    )
    annotations: str = setting(
        "unary,split-in,auxiliary,gapped-s,vp-head,base-np",
        "refinements of labels: all, none or a list",
    )
    pruning: int = setting(
        11, "rules whose posterior seems below exp(-pruning) are dropped; 0 is exact", range(100)
    )

    def __post_init__(self) -> None:
        annotation_names(self.annotations)


def _shortened(rules: Mapping[Rule, int], least: int, horizontal: int) -> Counter[Rule]:
    """Drop the oldest sibling from rare histories, the longest first."""
    counts = Counter(rules)
    for size in range(horizontal, 0, -1):
        totals, shorter = Counter[str](), {}
        for rule, count in counts.items():
            totals[rule[0]] += count
        for label, total in totals.items():
            parent, added, history = label.rpartition(ADDED)
            side, *siblings = history.split(MARK)
            if added and total < least and len(siblings) == size:
                shorter[label] = parent + added + MARK.join([side, *siblings[1:]])
        counts, old = Counter(), counts
        for rule, count in old.items():
            counts[tuple(shorter.get(label, label) for label in rule)] += count
    return counts


def _guide_of(productions: Productions) -> Guide:
    return learn_guide(layered(productions, unary_chains(productions))[0])


@dataclass(frozen=True)
class PCFGModel(GenerativeModel[PCFGSettings]):
    Settings = PCFGSettings
    search_settings = (*GenerativeModel.search_settings, "pruning")
    added_parts: ClassVar[dict[str, Any]] = {"guide": NO_GUIDE}

    productions: Productions
    guide: Guide

    @classmethod
    def train(cls, data: TaggedCorpus, settings: PCFGSettings, random: np.random.Generator) -> Self:
        treebank = bracket_treebank(data, settings)
        names = annotation_names(settings.annotations)
        horizontal = None if settings.horizontal < 0 else settings.horizontal
        rules, tags, tag = Counter[Rule](), Vocabulary[str](), list[int]()
        for tree in treebank.trees(function_tags=True):
            annotate(tree, names)
            for leaf in tree.leaves():
                leaf.label += TAG
                tag.append(tags.number(leaf.label))
            nodes = binarise(mark_ancestors(tree, settings.vertical), horizontal).subtrees()
            rules.update((n.label, *[c.label for c in n.children]) for n in nodes if n.children)

        terminals, words = learn_terminals(data.corpus, settings.rare)
        bare = np.zeros(len(tags.values()), np.intp)
        bare[tag] = treebank.tag
        emissions = terminals.emissions_of(words, np.array(tag), bare)
        least = settings.least_history or len(words) // _WORDS_A_HISTORY
        rules = _shortened(rules, least, settings.horizontal)
        productions = productions_of(rules, TOP, tags.values(), emissions)
        symbols = unpack(productions.symbols)
        categories = categories_of(treebank, symbols, np.arange(len(symbols)) < len(bare))
        return cls(settings, categories, terminals, productions, _guide_of(productions))

    @property
    def tags(self) -> Array:
        """The tagger's tag behind each symbol that has words."""
        return self.categories.of_symbol[: self.productions.emissions.shape[1]]

    def leaves(self, sentences: Sentences) -> Array:
        """`[word, symbol]`: the probability of the word, or 0 if it may not have that tag."""
        leaves = self.productions.emissions.take(sentences.words, 0)
        leaves *= sentences.allowed.take(self.tags, 1)
        return leaves

    @cached_property
    def _exact(self) -> FactoredCKY:
        return FactoredCKY(self.productions)

    @cached_property
    def _guided(self) -> GuidedCKY:
        return GuidedCKY(self.productions, self.guide)

    def derive(self, sentences: Sentences, k: int, again: bool) -> Parses:
        starts, lengths, leaves = sentences.starts, sentences.lengths, self.leaves(sentences)
        if k > 1 or not self.settings.pruning or not self.guide.costs.size:
            return self._exact.derive(starts, lengths, leaves, k)
        found = self._guided.derive(starts, lengths, leaves, self.settings.pruning)
        if not again or not len(lost := np.setdiff1d(range(len(lengths)), found.sentences)):
            return found
        rest = self._exact.derive(starts[lost], lengths[lost], leaves, k)
        return Parses.join([found, rest._replace(sentences=lost[rest.sentences])])

    def verify(self, tags: int) -> None:
        rules = self.productions
        count, lexical = len(rules.symbols.spans), rules.emissions.shape[1]
        verify_terminals(self.terminals, tags)
        verify_categories(self.categories, tags, count)
        require(len(rules.emissions) == len(self.terminals.keys), "the grammar")
        require(lexical <= rules.start < count, "the grammar")
        require(len(rules.weights) == len(rules.binary) + len(rules.unary), "the grammar")
        require(within(rules.binary, count) and within(rules.unary, count), "a rule")
        require(within(rules.parents() - lexical, count), "a rule")
        require(within(rules.weights, 2) and within(rules.emissions, 2), "a probability")
        require(within(self.tags, tags), "the tags")
        if self.guide.costs.size:
            verify_guide(self.guide, int(upper_tables(rules).max()) + 1, lexical)


class PCFGParser(ConstituencyParser[PCFGModel], LanguageModel):
    """A parser that searches a treebank's probabilistic grammar by CKY."""

    kind = "pcfg"
    Model = PCFGModel

    @cached_property
    def grammar(self) -> PCFG:
        """The parser's grammar as a `PCFG`, in which every word may take every tag."""
        encode = partial(self.model.terminals.encode, self.pipeline)
        return PCFG(self.model.productions, unpack(self.model.terminals.names), encode)

    def log_probabilities(self, sentences: Iterable[Sequence[str]]) -> Array:
        """Return the natural log of each sentence's probability, summed over its trees."""
        return self.grammar.log_probabilities(sentences)

    def reestimate(
        self,
        sentences: Iterable[Sequence[str]],
        brackets: Sequence[Iterable[Span]] | None = None,
        *,
        iterations: int = 1,
        prior: float = 100.0,
    ) -> Self:
        """Return a parser whose grammar has been fitted to the sentences by `PCFG.reestimate`."""
        grammar = self.grammar.reestimate(sentences, brackets, iterations=iterations, prior=prior)
        model = replace(
            self.model, productions=grammar.productions, guide=_guide_of(grammar.productions)
        )
        return type(self)(self.pipeline, model, self.info)
