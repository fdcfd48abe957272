"""Collins's (1996) model of base noun phrases and the dependencies between head words."""

from dataclasses import dataclass

from fastparse.constituency.generative.counts import Factor
from fastparse.constituency.generative.lexicalised import (
    LexicalisedModel,
    LexicalisedParser,
    LexicalisedSettings,
    beam_setting,
    pruning_setting,
)
from fastparse.constituency.symbols import BASE, GAPPED
from fastparse.trees.brackets import category
from fastparse.trees.heads import HeadRules
from fastparse.trees.tree import Tree

_MASS = (1, 0)
_JOINS = "attach mark Attach Mark"  # each crosses one gap between words
_AT_GAP = ["> left_tag right_tag", "+ left_word", "> right_word", "> left_word"]
FACTORS = [
    Factor("leaf", "tag", ["> word"], _MASS),
    Factor(_JOINS, "gap", _AT_GAP, _MASS),
    Factor(_JOINS, "category m", ["> gap", *_AT_GAP], (1, 0.5)),
    Factor(
        "attach",
        "m category head",
        ["> tag m_tag", "> distance", "+ word", "> m_word", "> word"],
        [_MASS, _MASS, (3, 0), (3, 0), (3, 0)],
        cooccurrence=True,
    ),
    Factor("root", "head", ["> tag", "> word"], _MASS, cooccurrence=True),
    Factor("close rest", "alone", ["> head", "> tag", "> word"], _MASS),
    # The reduced sentence has no punctuation, but the tree must put it somewhere.
    Factor(f"{_JOINS} stop Stop", "last", ["> category side m", "> head", "> tag"], (2, 2)),
]


@dataclass(frozen=True)
class Collins96Settings(LexicalisedSettings):
    pruning: int = pruning_setting(7)
    beam: int = beam_setting(20)


def _is_gapped(node: Tree) -> bool:
    """Whether a phrase is a clause without a subject."""
    *before, head = (category(child.label) for child in node.children[: node.head + 1])
    has_subject = any(label in ("NP", "S", "SBAR") for label in before)
    return category(node.label) == "S" and head == "VP" and not has_subject


class Collins96Model(LexicalisedModel[Collins96Settings]):
    Settings = Collins96Settings

    @staticmethod
    def transform(tree: Tree, rules: HeadRules, settings: Collins96Settings) -> Tree:
        for node in tree.subtrees():
            if node.children:
                label, flat = category(node.label), not any(c.children for c in node.children)
                marks = BASE * (flat and label in ("NP", "NML")) + GAPPED * _is_gapped(node)
                node.label = label + marks
        return tree

    @staticmethod
    def factors(settings: Collins96Settings) -> list[Factor]:
        return FACTORS


class Collins96Parser(LexicalisedParser):
    """Collins's parser of 1996, which scores base noun phrases and head-word dependencies.

    The model is conditional on the words, and its scores are not normalised.
    """

    kind = "collins96"
    Model = Collins96Model
