"""A grammar with named symbols and its LR table; and a probabilistic LR parser of a user's."""

from collections.abc import Callable, Iterable, Sequence
from graphlib import CycleError

import numpy as np

from fastparse.constituency.lr.actions import LRDerivation, estimate
from fastparse.constituency.lr.search import GLRSearch
from fastparse.constituency.lr.table import lalr_table, lookahead_flags, unary_heights
from fastparse.constituency.notation import Rule, weighted_rules, word_tag
from fastparse.constituency.transforms import ADDED
from fastparse.core import files
from fastparse.core.errors import FastparseError, InputError
from fastparse.core.strings import offsets_of
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.constituency.lr.actions import SHIFT
from fastparse.trees.penn import TOP
from fastparse.trees.tree import Tree

QUOTE = "'"  # starts the name of a terminal
END = f"{ADDED}$"
MAX_WORDS, MAX_TREES = 400, 1000


class Compiled:
    """Symbols and rules are numbered as the table has them."""

    def __init__(self, rules: Iterable[Rule], start: str, terminals: Sequence[str]) -> None:
        rules, names = list(rules), Vocabulary([*terminals, END, start])
        numbered = sorted((tuple(map(names.number, rule)), rule) for rule in rules)
        self.symbols, self.start = names.values(), start
        self.rules = {rule: number for number, (_, rule) in enumerate(numbered)}
        self.terminals = {name: number for number, name in enumerate(terminals)}
        self.table, self.reached = lalr_table(
            [rule for rule, _ in numbered], len(terminals) + 1, len(terminals), len(self.symbols)
        )
        try:
            unary_heights(self.table)
        except CycleError as error:
            cycle = " -> ".join(self.symbols[symbol] for symbol in error.args[1][::-1])
            raise InputError(f"an LR grammar cannot have a cycle of unary rules: {cycle}") from None

    def derivation(self, tree: Tree, names: Callable[[Tree], Rule]) -> LRDerivation | None:
        """`names` gives a leaf's terminal, after the symbol above it if it has one."""
        words, steps = list[int](), list[int | None]()

        def visit(node: Tree, children: list[str]) -> str:
            rule = (node.label, *children)
            if not children:
                words.append(self.terminals.get((rule := names(node))[-1], -1))
                steps.append(SHIFT)
            if len(rule) > 1:
                steps.append(self.rules.get(rule))
            return rule[0]

        if tree.label == TOP != self.start and len(tree.children) == 1:
            tree = tree.children[0]
        if tree.fold(visit) != self.start or None in steps or -1 in words:
            return None
        return LRDerivation(words, [step for step in steps if step is not None])


class LRGrammar:
    """A probabilistic LR parser of a grammar in NLTK's notation, whose terminals are words.

    The `trees` give the probabilities. Without any, each state's actions are equally likely.
    """

    def __init__(self, text: str, trees: Iterable[Tree] = (), source: str = "the grammar") -> None:
        rules, start = weighted_rules(text, source)
        words = dict.fromkeys(name for rule in rules for name in rule if name[0] == QUOTE)
        if not words:
            raise InputError(f"{source}: no rule has a word")
        self._compiled = compiled = Compiled(rules, start, [*words])
        derivations = []
        for number, tree in enumerate(trees, 1):
            if (found := compiled.derivation(tree, self._names)) is None:
                raise InputError(f"{source} does not derive tree {number}: {str(tree)[:200]}")
            derivations.append(found)
        actions, outlook = estimate(compiled.table, compiled.reached, derivations)
        self._search = GLRSearch(compiled.table, actions, outlook)

    @classmethod
    def read(
        cls, path: files.FilePath, trees: Iterable[Tree] = (), encoding: str = "utf-8"
    ) -> "LRGrammar":
        """Read the grammar from a file."""
        return cls(files.whole_file(path, encoding).decode(), trees, files.name_of(path))

    def _names(self, leaf: Tree) -> Rule:
        rule = leaf.label, f"{QUOTE}{leaf.word}"
        bare = rule not in self._compiled.rules and leaf.label == word_tag(rule[1][1:])
        return rule[1:] if bare else rule

    def table(self) -> list[dict[str, list[str]]]:
        """Return the LALR(1) table, which gives the actions for each state and symbol.

        An action reads `shift 3`, `reduce A -> B 'c'` or `goto 2`, or `accept` at the end, `$`.
        """
        table, rows = self._compiled.table, []
        names = [_shown(name) for name in self._compiled.symbols]
        rules = [" ".join([rule[0], "->", *map(_shown, rule[1:])]) for rule in self._compiled.rules]
        for state, moves in enumerate(table.moves.tolist()):
            row = {
                names[symbol]: [
                    f"{'shift' if symbol < table.terminals else 'goto'} {to}" if to else "accept"
                ]
                for symbol, to in enumerate(moves)
                if to >= 0
            }
            own = slice(*table.reductions[state : state + 2])
            for reduction, symbol in np.argwhere(lookahead_flags(table, own)).tolist():
                rule = rules[table.rules[own][reduction]]
                row.setdefault(names[symbol], []).append(f"reduce {rule}")
            rows.append(row)
        return rows

    def _tree(self, nodes: list[list[int]], words: Sequence[str]) -> Tree:
        stack = list[tuple[int, bool, Tree]]()  # where each starts, and whether it is a bare word
        for start, end, symbol in reversed(nodes[1:]):
            name, below = self._compiled.symbols[symbol], []
            while stack and stack[-1][0] < end:
                below.append(stack.pop())
            if not below:
                tree = Tree(word_tag(name[1:]), (), words[start])
            elif len(below) == 1 and below[0][1]:
                tree = Tree(name, (), words[start])
            else:
                tree = Tree(name, [child for *_, child in below])
            stack.append((start, not below, tree))
        return stack[0][2]

    def k_best(
        self, words: Sequence[str], k: int, beam: float = np.inf
    ) -> list[tuple[Tree, float]]:
        """Return the best trees, each with the mean log probability of its actions."""
        if isinstance(words, str):
            raise TypeError("a sentence is a list of words, not a string")
        if len(words) > MAX_WORDS or not 1 <= k <= MAX_TREES or not beam > 0:
            raise FastparseError(
                f"an LR parse takes at most {MAX_WORDS} words, k from 1 to {MAX_TREES:,} "
                "and a beam above 0"
            )
        known = np.array([self._compiled.terminals.get(QUOTE + w, -1) for w in words], np.int32)
        if not len(known) or known.min() < 0:
            return []
        found = self._search.derive(offsets_of([len(words)]), known, np.arange(1), k, beam)
        trees = (self._tree(n.tolist(), words) for n in np.split(found.nodes, found.sizes.cumsum()))
        return [(next(trees), score) for score in found.scores.tolist()]

    def parse(self, words: Sequence[str], beam: float = np.inf) -> Tree | None:
        """Return the best tree, or None if there is none."""
        return next((tree for tree, _ in self.k_best(words, 1, beam)), None)


def _shown(name: str) -> str:
    return name + QUOTE if name[0] == QUOTE else name.lstrip(ADDED)
