"""The treebank PCFG, markovised and annotated as by Klein and Manning (2003)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fastparse.constituency.annotations import annotate, annotation_names
from fastparse.constituency.grammar import PCFG, Productions, Span
from fastparse.constituency.notation import Rule, productions_of
from fastparse.constituency.parser import (
    GenerativeParser,
    GenerativeSettings,
    LanguageModel,
    Sentences,
)
from fastparse.constituency.parses import Categories, Parses, categories_of, verify_categories
from fastparse.constituency.terminals import Terminals, learn_terminals, verify_terminals
from fastparse.constituency.transforms import ADDED, MARK, TAG, binarise, mark_ancestors
from fastparse.constituency.tree import TOP
from fastparse.constituency.viterbi import Viterbi
from fastparse.kernels.arrays import Array
from fastparse.modelfile import require, within
from fastparse.settings import setting
from fastparse.strings import unpack
from fastparse.treebank import Vocabulary

if TYPE_CHECKING:
    from fastparse.training import TaggedCorpus

_WORDS_A_HISTORY = 2500  # this keeps the grammar small, at a loss of about one point


@dataclass(frozen=True)
class PCFGSettings(GenerativeSettings):
    vertical: int = setting(2, "labels carry one ancestor fewer than this", range(1, 5))
    horizontal: int = setting(1, "siblings that binarisation recalls; -1 for all", range(-1, 10))
    least_history: int = setting(0, "rarer histories are shortened; 0 goes by size", range(10_000))
    annotations: str = setting(
        "unary,split-in,auxiliary,gapped-s,vp-head,base-np", "all, none, or names with commas"
    )

    def __post_init__(self) -> None:
        annotation_names(self.annotations)


class PCFGModel(NamedTuple):
    categories: Categories
    terminals: Terminals
    productions: Productions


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


class PCFGParser(GenerativeParser[PCFGModel], LanguageModel):
    """Exact CKY with a grammar read off a treebank."""

    kind = "pcfg"
    Settings = PCFGSettings
    Model = PCFGModel

    @staticmethod
    def _train(data: "TaggedCorpus", random: np.random.Generator, settings: Any) -> PCFGModel:
        treebank = PCFGParser._treebank(data, settings)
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
        rules = _shortened(
            rules, settings.least_history or len(words) // _WORDS_A_HISTORY, settings.horizontal
        )
        productions = productions_of(rules, TOP, tags.values(), emissions)
        symbols = unpack(productions.symbols)
        categories = categories_of(treebank, symbols, np.arange(len(symbols)) < len(bare))
        return PCFGModel(categories, terminals, productions)

    @cached_property
    def grammar(self) -> PCFG:
        """The grammar alone: every word may take every tag."""
        return PCFG(self.model.productions, unpack(self.model.terminals.names), self._encode)

    def log_probabilities(self, sentences: Iterable[Sequence[str]]) -> Array:
        return self.grammar.log_probabilities(sentences)

    def reestimate(
        self,
        sentences: Iterable[Sequence[str]],
        brackets: Sequence[Iterable[Span]] | None = None,
        *,
        iterations: int = 1,
        prior: float = 100.0,
    ) -> Self:
        """A parser whose grammar has been through `PCFG.reestimate`."""
        grammar = self.grammar.reestimate(sentences, brackets, iterations=iterations, prior=prior)
        model = self.model._replace(productions=grammar.productions)
        return type(self)(self.info, self.lexicon, model, self.tagger, self.tokenizer)

    @cached_property
    def _viterbi(self) -> Viterbi:
        categories, _, productions = self.model
        return Viterbi(productions, categories.of_symbol[: productions.emissions.shape[1]])

    def _derive(self, sentences: Sentences, k: int, again: bool) -> Parses:
        return self._viterbi.derive(sentences, k)

    def _verify(self) -> None:
        require(self.settings, "the settings")
        verify_pcfg(self.model, len(self.tagger.xpos.spans))


def verify_pcfg(model: PCFGModel, tags: int) -> None:
    categories, terminals, (symbols, start, binary, unary, weights, emissions) = model
    count, lexical = len(symbols.spans), emissions.shape[1]
    verify_terminals(terminals, tags)
    verify_categories(categories, tags, count)
    require(len(emissions) == len(terminals.keys), "the grammar")
    require(lexical <= start < count and len(weights) == len(binary) + len(unary), "the grammar")
    require(within(binary, count) and within(unary, count), "a rule")
    require(within(model.productions.parents() - lexical, count), "a rule")
    require(within(weights, 2) and within(emissions, 2), "a probability")
    require(within(categories.of_symbol[:lexical], tags), "the tags")
