"""Collins's head-driven Markov grammars (1997, 1999): Models 1 and 2, in Bikel's (2004) form."""

from dataclasses import dataclass

from fastparse.constituency.generative.counts import Factor
from fastparse.constituency.generative.lexicalised import (
    MERGES,
    LexicalisedModel,
    LexicalisedSettings,
    MarkovParser,
    beam_setting,
)
from fastparse.constituency.symbols import BASE, COMPLEMENT, GAPPED
from fastparse.constituency.transforms import original
from fastparse.core.settings import setting
from fastparse.kernels.constituency.generative.events import MAX_COMPLEMENTS
from fastparse.trees.brackets import category
from fastparse.trees.heads import HeadRules
from fastparse.trees.tree import Tree

ROOT_FACTORS = [
    Factor("root", "head tag", [">"]),
    Factor("root", "m_word", ["> head tag"]),
]
_CONTEXT = "category head side last verb subcat"
# Heavier than the paper's, since a word that is common in one document can be rare in the next.
_MASS, _BY_WORD = (10, 5), (10, 12)
MODEL_1 = [
    *ROOT_FACTORS,
    Factor("project Project", "head", ["> category", "> tag", "> word"], [_MASS, _MASS, _BY_WORD]),
    Factor(
        "attach mark stop",
        "m m_tag",
        [f"> {_CONTEXT}", "> prev2", "> tag", "> word"],
        [_MASS, _MASS, _MASS, _BY_WORD],
    ),
    Factor("attach mark", "m_word", ["> m m_tag", f"> {_CONTEXT} tag", "> word"]),
    # Within a base noun phrase, the modifier before stands in for the head.
    Factor(
        "Attach Mark Stop",
        "m m_tag",
        ["> category side prev1", "> prev_tag", "> prev2", "> prev_word"],
        [_MASS, _MASS, _MASS, (10, 8)],
    ),
    Factor(
        "Attach Mark",
        "m_word",
        ["> m m_tag category side", "> prev1 prev_tag", "+ word", "> prev_word"],
    ),
]
SUBCAT = Factor("open", "subcat", ["> side category head", "> tag", "> word"], mass=(5, 0))

_COMPLEMENTS = {"S": {"NP", "SBAR", "S"}, "VP": {"NP", "SBAR", "S", "VP"}, "SBAR": {"S"}}
_ADJUNCTS = set("ADV VOC BNF DIR EXT LOC MNR TMP CLR PRP".split())


@dataclass(frozen=True)
class CollinsSettings(LexicalisedSettings):
    beam: int = beam_setting(8)
    model: int = setting(2, "1, or 2 with complements and subcat frames", (1, 2))


def is_coordinated(node: Tree, rules: HeadRules) -> bool:
    return any(original(child.label) in rules.conjunctions for child in node.children[1:-1])


def _complements(label: str, node: Tree) -> list[int]:
    """The places of a phrase's complements, while its children still have their function tags."""
    places = [k for k, child in enumerate(node.children) if child.children and k != node.head]
    if label == "PP":
        return [place for place in places if place > node.head][:1]
    return [
        place
        for place in (places if label in _COMPLEMENTS else ())
        if category(name := node.children[place].label) in _COMPLEMENTS[label]
        and _ADJUNCTS.isdisjoint(name.replace("=", "-").split("-"))
    ][:MAX_COMPLEMENTS]


def _relabel(tree: Tree, rules: HeadRules, model: int) -> None:
    phrases = [node for node in tree.subtrees() if node.children]
    has_np: set[int] = set()  # the phrases that dominate a noun phrase other than a possessor
    marks: dict[int, str] = {}
    for node in reversed(phrases):
        label, coordinated = category(node.label), is_coordinated(node, rules)
        complements = [] if coordinated else _complements(label, node)
        for place, child in enumerate(node.children):
            if not child.children:
                continue
            child.label, mark = category(child.label), marks.get(id(child), "")
            if id(child) in has_np or (child.label == "NP" and child.children[-1].label != "POS"):
                has_np.add(id(node))
            heads = label == "NP" and place == node.head and len(node.children) > 1
            if mark == BASE + MERGES and (coordinated or not heads):
                base = Tree("NP" + mark, child.children, None, child.head)
                child = node.children[place] = Tree("NP", [base])
            else:
                child.label += mark
            child.label += COMPLEMENT * (model == 2 and place in complements)
        if label == "NP" and id(node) not in has_np:
            marks[id(node)] = BASE + MERGES
        elif label == "S" and node.children[node.head].label == "VP" and not coordinated:
            marks[id(node)] = GAPPED * all(place > node.head for place in complements)


class CollinsModel(LexicalisedModel[CollinsSettings]):
    Settings = CollinsSettings

    @staticmethod
    def transform(tree: Tree, rules: HeadRules, settings: CollinsSettings) -> Tree:
        _relabel(tree, rules, settings.model)
        return tree

    @staticmethod
    def factors(settings: CollinsSettings) -> list[Factor]:
        return [*MODEL_1, SUBCAT] if settings.model == 2 else MODEL_1


class CollinsParser(MarkovParser):
    """Collins's Models 1 and 2, in which each head word generates its modifiers outward."""

    kind = "collins"
    Model = CollinsModel
