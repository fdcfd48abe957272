"""Charniak's (2000) Markov grammar, whose estimates are products of ratios."""

from dataclasses import dataclass

from fastparse.constituency.generative.collins import ROOT_FACTORS, is_coordinated
from fastparse.constituency.generative.counts import Factor
from fastparse.constituency.generative.lexicalised import (
    LexicalisedModel,
    LexicalisedSettings,
    MarkovParser,
    pruning_setting,
)
from fastparse.constituency.symbols import ABOVE
from fastparse.constituency.transforms import MARK
from fastparse.trees.brackets import category
from fastparse.trees.heads import HeadRules
from fastparse.trees.penn import is_auxiliary
from fastparse.trees.tree import Tree

# These masses were chosen for F1. Those that best fit held-out events parse worse.
_LOW, _MID, _HIGH = (0, 1), (5, 5), (30, 9)
_SIBLING = "> category side prev1"
# The chart is bottom-up, so a label carries its parent's. Of a modifier, `m` is the label, and
# `category`, `tag`, `word` and `above` belong to its parent.
FACTORS = [
    *ROOT_FACTORS,
    Factor(
        "project", "head", ["> category", "> tag", "* above", "* word"], [_LOW, _LOW, _MID, _HIGH]
    ),
    Factor(
        "attach mark stop",
        "m",
        [_SIBLING, "> head verb", "* prev2", "> prev3", "* above", "* tag", "> word"],
        [_LOW, _LOW, _MID, _HIGH, _MID, _MID, _HIGH],
    ),
    Factor(
        "attach mark",
        "m_tag",
        ["> m", "> category side", "> tag", "* prev1", "> prev_word", "* above", "* word"],
        [_LOW, _LOW, _MID, _MID, _HIGH, _MID, _HIGH],
    ),
    Factor(
        "attach mark",
        "m_word",
        ["> m_tag m", "> category side", "> tag head", "+ word", "> prev_word"],
        [(0, 9), (0, 9), (0, 9), (0, 4), (0, 4)],
    ),
]


@dataclass(frozen=True)
class CharniakSettings(LexicalisedSettings):
    pruning: int = pruning_setting(9)


class CharniakModel(LexicalisedModel[CharniakSettings]):
    Settings = CharniakSettings

    @staticmethod
    def transform(tree: Tree, rules: HeadRules, settings: CharniakSettings) -> Tree:
        for node in tree.subtrees():
            above = node.label.partition(ABOVE)[0]
            for child in node.children:
                if child.word is not None:
                    child.label += f"{MARK}auxiliary" * is_auxiliary(child.label, child.word)
                    continue
                label = category(child.label)
                coordinated = label in ("NP", "VP") and is_coordinated(child, rules)
                child.label = label + f"{MARK}coordinated" * coordinated + ABOVE + above
        return tree

    @staticmethod
    def factors(settings: CharniakSettings) -> list[Factor]:
        return FACTORS


class CharniakParser(MarkovParser):
    """Charniak's parser, in which a phrase generates its head's tag, word and children in turn."""

    kind = "charniak"
    Model = CharniakModel
