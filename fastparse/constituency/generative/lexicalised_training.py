"""Training a lexicalised model: its symbols, its counts and its coarse grammar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastparse.constituency.coarse import HeadedRule, coarse_grammar
from fastparse.constituency.generative.counts import Factor, case_table, count_events, hash_weights
from fastparse.constituency.symbols import Derivations
from fastparse.kernels.constituency.generative import events
from fastparse.kernels.constituency.generative.counts import WIDTH, Counts
from fastparse.kernels.constituency.generative.events import SUBCAT_BITS
from fastparse.kernels.constituency.generative.pruning import Coarse, Cube
from fastparse.kernels.core.arrays import Array, Ints, Matrix

_HISTORY = {"prev1", "prev2", "prev3", "prev_tag", "prev_word", "last", "verb"}
_GAPS = 6


class Model(NamedTuple):
    symbols: Matrix  # the tags first, and the top node last
    counts: Counts
    cases: Matrix  # the factors of each, ended by -1
    # Hash weights of items that are open, open in a base noun phrase, and closed.
    signatures: Annotated[NDArray[np.uint64], np.uint64, (3, WIDTH)]
    subcats: Cube  # [side, parent's category, head child's] -> where its frames start
    frames: Ints  # lists of subcat frames, each ended by -1
    coarse: Coarse
    generative: int


def _read_rules(
    symbols: Matrix, nodes: Matrix, tags: int
) -> tuple[Counter[HeadedRule], Array, Array]:
    """The rules, P(head's tag | symbol), and which words are left when base NPs shrink to heads."""
    rules, heads = Counter[HeadedRule](), list[tuple[int, int]]()
    stack, words, leaves, inner = list[int](), list[int](), list[int](), list[int]()
    base = (symbols[:, events.KIND] == events.BASE).tolist()
    for symbol, size, head in nodes.tolist():
        word = len(leaves)
        if size:
            children, below = stack[-size:], words[-size:]
            del stack[-size:], words[-size:]
            sides, word = (tuple(children[head + 1 :]), tuple(children[:head][::-1])), below[head]
            rules[HeadedRule(symbol, children[head], sides)] += 1
            inner += below[:head] + below[head + 1 :] if base[symbol] else ()
        else:
            leaves.append(symbol)
        stack.append(symbol)
        words.append(word)
        heads.append((symbol, leaves[word]))
    counts = np.full((len(symbols), tags), 0.1)
    np.add.at(counts, tuple(np.array(heads).T), 1)
    reduced = symbols[leaves, events.CLASS] < events.PUNCTUATION
    reduced[inner] = False
    return rules, counts / counts.sum(1, keepdims=True), reduced


def _frames(symbols: Matrix, rules: Iterable[HeadedRule]) -> tuple[Array, Ints]:
    """The subcat frames that each side of a parent and head has had; the empty one otherwise."""
    categories, units = (symbols[:, k].tolist() for k in (events.CATEGORY, events.COMPLEMENT))
    seen: dict[tuple[int, int, int], set[int]] = defaultdict(set)
    for parent, head, sides in rules:
        for side, children in enumerate(sides):
            seen[side, categories[parent], categories[head]].add(sum(units[c] for c in children))
    subcats, frames = np.zeros((2, max(categories) + 1, max(categories) + 1), np.int32), [0, -1]
    for key, options in seen.items():
        subcats[key] = len(frames)
        frames += [*sorted(options), -1]
    return subcats, np.array(frames, np.int32)


def _signatures(factors: Sequence[Factor], random: np.random.Generator) -> Array:
    """Items differ in whatever a later event can read."""
    read: list[set[str]] = [set(), set()]
    for factor in factors:
        for case in factor.case_numbers():
            read[case // events.CASES] |= factor.fields()
    for fields in read:  # each modifier moves the earlier ones a place back
        for older, newer in ("prev3", "prev2"), ("prev2", "prev1"):
            fields |= {newer} if older in fields else set()
    common = {"symbol", "side", "tag", "word"}
    common |= {"has_verb"} if "verb" in read[0] else set()
    common |= {"position", "edges"} if "distance" in read[0] else set()
    rows = [common | {"head", "subcat", "alone"} | fields & _HISTORY for fields in read]
    return np.array([hash_weights(row, random)[:WIDTH] for row in (*rows, common | {"depth"})])


def outcome_sizes(symbols: Matrix, emissions: Array) -> Mapping[str, int]:
    names, (words, tags) = int(symbols[:, : events.KIND].max()) + 1, emissions.shape
    sizes = dict.fromkeys(("m", "head", "category", "alone"), names)
    sizes["last"] = int(symbols[:, events.CLASS].max()) + 1
    return sizes | dict(m_word=words, m_tag=tags, tag=tags, gap=_GAPS, subcat=1 << 5 * SUBCAT_BITS)


def train_model(
    factors: Sequence[Factor],
    symbols: Matrix,
    trees: Derivations,
    emissions: Array,
    random: np.random.Generator,
) -> Model:
    cases, tags = case_table(factors), emissions.shape[1]
    rules, priors, reduced = _read_rules(symbols, trees.nodes, tags)
    counts = count_events(
        factors,
        trees.events(symbols, cases[:, 0] >= 0),
        lambda: trees.pairs(symbols, reduced),
        outcome_sizes(symbols, emissions),
        emissions,
        random,
    )
    generative = any(factor.outcome == "m_word" for factor in factors)
    coarse = coarse_grammar(rules, tags, symbols[:, events.CATEGORY], priors.astype(np.float32))
    signatures, (subcats, frames) = _signatures(factors, random), _frames(symbols, rules)
    return Model(symbols, counts, cases, signatures, subcats, frames, coarse, int(generative))
