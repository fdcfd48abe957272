"""Briscoe and Carroll's (1993) probabilistic LR parser, whose terminals are the tagger's tags."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastparse.constituency.annotations import annotate, annotation_names
from fastparse.constituency.lr.actions import estimate
from fastparse.constituency.lr.grammar import Compiled
from fastparse.constituency.lr.outlook import NO_OUTLOOK, blank_outlook, verify_outlook
from fastparse.constituency.lr.search import GLRSearch
from fastparse.constituency.lr.table import verify_table
from fastparse.constituency.notation import Rule, weighted_rules
from fastparse.constituency.parser import (
    ConstituencyModel,
    ConstituencyParser,
    ConstituencySettings,
    bracket_treebank,
)
from fastparse.constituency.parses import Parses, categories_of, verify_categories
from fastparse.constituency.transforms import MARK, TAG, binarise, mark_ancestors
from fastparse.core import files
from fastparse.core.errors import InputError
from fastparse.core.modelfile import require, within
from fastparse.core.modelfile import verify_table as verify_keys
from fastparse.core.settings import setting
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.lr.actions import Actions, Outlook
from fastparse.kernels.constituency.lr.lalr import LRTable
from fastparse.kernels.core.arrays import Ints, Matrix, Records
from fastparse.kernels.learning.states import Words
from fastparse.kernels.words.lexicon import UNKNOWN, WORD
from fastparse.learning.arrays import look_up
from fastparse.learning.epochs import sized_steps
from fastparse.trees.penn import AUXILIARIES, TOP, is_verb
from fastparse.trees.tree import Tree
from fastparse.words.corpus import Corpus
from fastparse.words.tagged import TaggedCorpus

_log = logging.getLogger("fastparse")
_VERBS = {word: verb for word, verb in AUXILIARIES.items() if verb != "do"}
_SUBORDINATORS = "although because if since though unless whereas whether while".split()
_PREPOSITIONS = {"of": "of", "that": "that"} | dict.fromkeys(_SUBORDINATORS, "subordinator")


@dataclass(frozen=True)
class LRSettings(ConstituencySettings):
    grammar: str = setting("", "a file of rules over tags; without one, the treebank's own")
    vertical: int = setting(2, "the vertical Markov order; 2 adds the parent's label", range(1, 5))
    horizontal: int = setting(0, "siblings that binarisation recalls; -1 for all", range(-1, 10))
    annotations: str = setting(
        "gapped-s,vp-head,base-np", "refinements of labels: all, none or a list"
    )
    function_words: int = setting(1, "1 gives function words terminals of their own", range(2))
    beam: int = setting(12, "nats by which a stack may trail the best", range(1, 1000))

    def __post_init__(self) -> None:
        annotation_names(self.annotations)


def _terminals(classes: Matrix, count: int, records: Records, tags: Ints) -> Ints:
    places = look_up(classes[:, 0], records[:-1, WORD].astype(np.int64) * count + tags)
    return np.where(places >= 0, np.append(classes[:, 1], 0)[places], tags).astype(np.int32)


def _classes(corpus: Corpus, names: Vocabulary[str]) -> Matrix:
    """English auxiliaries and a few prepositions get terminals, if their tags have other words."""
    treebank, count = corpus.treebank, len(corpus.treebank.tags)
    found, plain = dict[tuple[int, int], str](), set[int]()
    for pair in np.unique(treebank.form.astype(np.int64) * count + treebank.tag).tolist():
        form, tag = divmod(pair, count)
        word, name = treebank.forms[form].lower(), treebank.tags[tag][1]
        kind = (_VERBS if is_verb(name) else _PREPOSITIONS if name == "IN" else {}).get(word)
        if kind and (rank := int(corpus.records[form, WORD])) != UNKNOWN:
            found[rank, tag] = f"{name}{TAG}{MARK}{kind}"
        else:
            plain.add(tag)
    rows = [(w * count + t, names.number(found[w, t])) for w, t in sorted(found) if t in plain]
    return np.array(rows, np.int32).reshape(-1, 2)


def _transformed(tree: Tree, settings: LRSettings) -> Tree:
    """Binarise from the left: early reductions keep the stacks that a beam compares alike."""
    annotate(tree, annotation_names(settings.annotations))
    for node in tree.subtrees():
        node.head = 0
    tree = mark_ancestors(tree, settings.vertical)
    tree = binarise(tree, None if settings.horizontal < 0 else settings.horizontal)

    def mark(node: Tree, heights: list[int]) -> int:
        """Number the phrases of a unary chain from the bottom, so that the rules have no cycle."""
        height = heights[0] + 1 if len(heights) == 1 and node.children[0].children else 0
        node.label += f"{MARK}{height}" if height and node is not tree else ""
        return height

    tree.fold(mark)
    return tree


def _read_rules(path: str) -> tuple[dict[Rule, None], str]:
    """What is quoted, or has no rules, is a tag."""
    rules, start = weighted_rules(files.whole_file(path, "utf-8").decode(), path)
    parents = {rule[0] for rule in rules}
    return dict.fromkeys(
        tuple(name if name in parents else name.removeprefix("'") + TAG for name in rule)
        for rule in rules
    ), start


@dataclass(frozen=True)
class LRModel(ConstituencyModel[LRSettings]):
    Settings = LRSettings
    jackknifed = False
    search_settings = ("max_length", "beam")
    added_parts = {"outlook": NO_OUTLOOK}

    classes: Matrix  # sorted: `word * tags + tag`, and its terminal where that is not the tag
    table: LRTable
    actions: Actions
    outlook: Outlook

    @classmethod
    def train(cls, data: TaggedCorpus, settings: LRSettings, random: np.random.Generator) -> Self:
        treebank = bracket_treebank(data, settings)
        names = Vocabulary(tag[1] + TAG for tag in treebank.tags)
        classes = np.empty((0, 2), np.int32)
        if settings.function_words and not settings.grammar:
            classes = _classes(data.corpus, names)
        records, terminals, trees = data.corpus.records_of(treebank.form), names.values(), []
        words = iter(_terminals(classes, len(treebank.tags), records, treebank.tag).tolist())
        written = _read_rules(settings.grammar) if settings.grammar else None
        gold = treebank.trees(function_tags=not written)
        for _, tree in sized_steps("parser", gold, lambda _: 1, len(treebank), "trees"):
            trees.append(tree if written else _transformed(tree, settings))
            for leaf in trees[-1].leaves():
                leaf.label = terminals[next(words)]
        nodes = (node for tree in trees for node in tree.subtrees() if node.children)
        own = ((node.label, *[child.label for child in node.children]) for node in nodes)
        rules, start = written or (dict.fromkeys(own), TOP)
        grammar = Compiled(rules, start, terminals)
        derivations = [*filter(None, (grammar.derivation(t, lambda n: (n.label,)) for t in trees))]
        if not derivations:
            raise InputError(
                f"{settings.grammar} derives none of the trees; its terminals must be tags"
            )
        if skipped := len(trees) - len(derivations):
            message = "skipped %d of %d trees that %s does not derive"
            _log.warning(message, skipped, len(trees), settings.grammar)
        table, symbols = grammar.table, grammar.symbols
        categories = categories_of(treebank, symbols, np.arange(len(symbols)) < table.terminals)
        actions, outlook = estimate(table, grammar.reached, derivations)
        return cls(settings, categories, classes, table, actions, outlook)

    @cached_property
    def _searcher(self) -> GLRSearch:
        outlook = self.outlook if self.outlook.states.size else blank_outlook(self.table)
        return GLRSearch(self.table, self.actions, outlook)

    def search(self, words: Words, k: int, scored: bool = False) -> Parses:
        usable, tags = self.searchable(np.diff(words.sentences)), len(self.categories.punctuation)
        terminals = _terminals(self.classes, tags, words.records, words.tags)
        return self._searcher.derive(words.sentences, terminals, usable, k, self.settings.beam)

    def verify(self, tags: int) -> None:
        categories, classes = self.categories, self.classes
        table, actions = self.table, self.actions
        verify_table(table)
        verify_outlook(self.outlook, table)
        verify_categories(categories, tags, table.moves.shape[1])
        verify_keys(actions.keys, len(actions.seen), "an action")
        require(tags <= table.terminals and classes.shape[1] == 2, "the tags")
        require(within(classes[:, 1], table.terminals), "the tags")
        require(within(categories.of_symbol[: table.terminals], tags), "the tags")
        require(len(actions.unseen) == len(table.moves), "an action")
        for logs in (actions.seen, actions.unseen, np.array([actions.mean])):
            require(((logs <= 0) & (logs > -100)).all(), "a probability")


class LRParser(ConstituencyParser[LRModel]):
    """Briscoe and Carroll's parser, which gives probabilities to an LALR(1) table's actions."""

    kind = "lr"
    Model = LRModel
