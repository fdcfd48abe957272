"""The templates of the graph-based parsers, and the attributes that they read."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fastparse.arcs import scorer as part
from fastparse.arcs.scorer import PART_TERMS, SLOTS, Scorer
from fastparse.core.modelfile import aligned_buffer
from fastparse.core.strings import offsets_of
from fastparse.core.vocabulary import Vocabulary
from fastparse.kernels.arcs import nodes
from fastparse.kernels.arcs.keys import LIKENESS
from fastparse.kernels.arcs.nodes import COARSE_TAGS, DISTANCES, Attributes
from fastparse.kernels.arcs.scoring import MOST_TEMPLATES
from fastparse.kernels.core.arrays import Floats
from fastparse.kernels.words import tags as tagged
from fastparse.learning import templates
from fastparse.learning.quantisation import to_integers
from fastparse.learning.templates import Attribute, Feature
from fastparse.words.corpus import Corpus
from fastparse.words.tagged import TaggedCorpus
from fastparse.words.tags import tag_fields

# m is the dependent, h the head, and x a sibling or grandchild; ml, mr, hl and hr are neighbours.
PRUNER = """
    h.pos m.pos p.distance, h.pos m.pos p.direction p.like_head,
    h.upos m.upos p.direction p.like_head p.like_dependent,
    h.frequent m.upos p.direction, h.upos m.frequent p.direction p.like_head,
    h.upos m.upos m.before m.after p.direction, h.upos m.upos h.before h.after p.direction,
    h.upos m.upos m.marker p.direction, h.upos m.upos h.marker p.direction,
    h.upos m.upos m.runner_up|h.runner_up p.direction, h.upos m.upos h.case m.case p.direction
"""
ARCS = """
    h.word h.pos? p.distance?, h.tag p.distance?, m.word m.pos? p.distance, m.tag p.distance,
    h.word h.pos m.word m.pos p.direction, h.word m.word p.distance?,
    h.pos m.word m.pos p.distance?, h.word h.pos m.pos p.distance?,
    h.upos m.word p.direction, h.word m.upos p.direction,
    h.pos m.pos p.distance?, h.tag m.tag p.direction, h.upos m.upos p.distance,
    h.prefix4 m.prefix4 p.direction, h.prefix4|h.suffix3 m.upos p.direction,
    h.upos m.prefix4|m.suffix3 p.direction, h.shape m.shape p.distance,
    hl.pos|hr.pos h.pos m.pos ml.pos|mr.pos p.direction,
    h.before|h.after h.upos m.upos m.before|m.after p.distance,
    h.pos m.pos hl.pos|hr.pos|ml.pos|mr.pos p.direction,
    h.upos m.upos hl.common|hr.common|ml.common|mr.common p.direction,
    h.pos m.pos p.direction p.like_head|p.like_dependent,
    h.upos m.frequent p.direction p.like_head,
    h.pos|h.word m.upos m.marker p.direction, h.upos h.marker m.pos|m.frequent p.direction,
    h.upos m.upos m.marker p.distance, h.upos m.upos h.marker m.marker p.direction,
    h.upos m.upos h.runner_up|m.runner_up p.distance,
    h.upos m.upos h.case m.case p.direction, h.upos m.upos h.agreement m.agreement p.direction
"""
BETWEEN = "h.pos p.between m.pos p.direction, h.upos p.between m.upos p.distance"
SIBLINGS = """
    h.pos x.pos m.pos p.direction, h.upos x.upos m.upos p.gap|p.distance, x.pos m.pos p.gap,
    x.word m.word|m.pos p.direction, x.pos m.word p.direction,
    h.word x.upos m.upos p.direction, h.upos x.frequent m.upos p.direction,
    h.upos x.upos m.frequent p.direction, h.upos x.upos m.upos x.marker|m.marker p.direction,
    h.upos x.upos m.upos x.after|m.before|m.after p.direction, h.upos x.upos m.upos x.case m.case
"""
GRANDCHILDREN = """
    h.pos m.pos x.pos p.direction, h.upos m.upos x.upos p.distance|p.gap,
    h.word m.upos x.upos p.direction, h.upos m.word x.upos p.direction,
    h.pos m.upos x.frequent p.direction, h.word x.frequent p.direction, m.word x.frequent,
    h.upos m.upos x.upos x.before|x.after p.direction, h.upos m.upos x.upos h.marker p.direction
"""
# Koo et al. (2008): 4 and 6 bits stand in for tags, and whole clusters for words.
CLUSTER_PRUNER = "h.cluster m.upos p.direction, h.upos m.cluster p.direction"
CLUSTER_ARCS = """
    h.bits4 m.bits4 p.distance, h.bits6 m.bits6 p.distance?, h.cluster m.cluster p.direction,
    h.cluster|m.cluster p.distance, h.cluster m.pos|m.bits6|m.frequent p.direction,
    h.pos|h.bits6|h.frequent m.cluster p.direction, h.bits6 m.upos p.distance,
    h.upos m.bits6 p.distance, h.bits4 h.upos m.bits4 m.upos p.direction,
    h.cluster|h.bits6 m.upos m.marker p.direction, h.upos m.cluster m.marker p.direction,
    hl.bits4|hr.bits4 h.upos m.upos ml.bits4|mr.bits4 p.direction,
    h.upos m.upos mr.bits6 p.direction
"""
CLUSTER_BETWEEN = "h.bits4 p.between m.bits4 p.direction"
CLUSTER_TRIPLES = """
    h.bits4 x.bits4 m.bits4 p.direction, h.cluster x.upos m.upos p.direction,
    h.upos x.cluster m.upos p.direction, h.upos x.upos m.cluster p.direction,
    h.bits6 x.bits6 p.direction, x.bits6 m.bits6 p.direction
"""
_MARKERS = {"ADP", "SCONJ", "CCONJ", "PART", "PUNCT"}
_TAG_FIELDS = {n: getattr(tagged, n.upper()) for n in ("tag", "upos", "case", "agreement")}
_MOST_POS = 128
_LEAST_BLOCKS = 8  # of neighbouring values, that fit in a hashed table
MOST_ROWS = 1 << 17  # of a template


def node_attributes(corpus: Corpus) -> Attributes:
    """POS is UPOS with XPOS, or with case and verb form if XPOS is missing or too fine."""
    tags = tag_fields(corpus.treebank)
    tags[:, tagged.UPOS] = np.minimum(tags[:, tagged.UPOS], COARSE_TAGS - 1)
    usable = tags[:, tagged.UPOS].max() < tags[:, tagged.XPOS].max() <= _MOST_POS
    columns = [tagged.UPOS, *([tagged.XPOS] if usable else [tagged.CASE, tagged.VERB_FORM])]
    tags[:, nodes.POS] = Vocabulary[bytes]().numbers(map(bytes, tags[:, columns].copy())) + 1
    tags[:, nodes.MARKER] = [
        nodes.MARKS * (upos in _MARKERS) + nodes.CLEARS * (upos == "VERB")
        for upos, _, _ in corpus.treebank.tags
    ]
    return Attributes(tags, np.stack([corpus.cluster_prefixes(bits) for bits in (4, 6)], axis=1))


def named_attributes(corpus: Corpus, attributes: Attributes) -> dict[str, Attribute]:
    sizes, bits = attributes.tags.max(0).astype(int) + 2, attributes.prefixes.max(0) + 1
    fields = {
        **{name: (field, sizes[field]) for name, field in _TAG_FIELDS.items()},
        "pos": (nodes.POS, sizes[nodes.POS]),
        "runner_up": (tagged.RUNNER_UP, sizes[tagged.UPOS]),
        "before": (nodes.BEFORE, sizes[tagged.UPOS]),
        "after": (nodes.AFTER, sizes[tagged.UPOS]),
        "marker": (nodes.MARKER, corpus.attributes["common"].size),
        "bits4": (nodes.BITS4, bits[0]),
        "bits6": (nodes.BITS6, bits[1]),
        "direction": (part.DIRECTION, 3),
        "distance": (part.DISTANCE, DISTANCES),
        "gap": (part.GAP, DISTANCES),
        "like_head": (part.LIKE_HEAD, LIKENESS),
        "like_dependent": (part.LIKE_DEPENDENT, LIKENESS),
        "between": (part.BETWEEN, COARSE_TAGS),
    }
    return corpus.attributes | {name: Attribute(f, int(n)) for name, (f, n) in fields.items()}


def with_clusters(corpus: Corpus, plain: str, clustered: str) -> str:
    return f"{plain},{clustered}" if corpus.paths else plain


def _adjacent(feature: Feature) -> Feature:
    """Hash only the large atoms, so that the values of the others share cache lines.

    Those of the part itself are nearest. Tags are numbered by frequency, so few lines are hot.
    """
    terms, stride = [*feature.terms], 1
    own = [k for k, (slot, _) in enumerate(feature.atoms) if slot == "p"]
    others = sorted(set(range(len(terms))) - set(own), key=lambda k: (terms[k][1], k))
    for k in own[::-1] + others if feature.shift else ():
        atom, cap, _ = terms[k]
        if stride * (cap + 1) * _LEAST_BLOCKS > feature.rows:
            break
        terms[k], stride = (atom, cap, stride << feature.shift), stride * (cap + 1)
    return feature._replace(terms=tuple(terms))


def blank_scorer(
    sections: Sequence[str], names: dict[str, Attribute], rows: int, room: float
) -> Scorer:
    """No template takes more than `rows`, nor more than its share of `room`."""
    parsed = []
    for text in sections:
        share = (len(templates.read_templates(text)) + 1) * room / MOST_TEMPLATES
        features = templates.parse_templates(text, SLOTS, names, share, rows)
        parsed.append([_adjacent(feature) for feature in features if feature.atoms])
    features = sum(parsed, [])
    weights = np.zeros(templates.FIRST_ROW + sum(feature.rows for feature in features), np.int8)
    sections_at = offsets_of([*map(len, parsed)])
    return Scorer(templates.template_table(features, PART_TERMS), sections_at, weights, 1.0)


def quantised(blank: Scorer, weights: Floats) -> Scorer:
    """A quarter of the size, which matters since scoring waits for memory."""
    table = aligned_buffer(len(weights)).view(np.int8)
    table[:], unit = to_integers(weights, np.int8)
    table[: templates.FIRST_ROW] = 0
    return blank._replace(weights=table, unit=unit)


def blank_scorers(data: TaggedCorpus, attributes: Attributes, kinds: int) -> tuple[Scorer, Scorer]:
    """The pruner's and the parser's, with tables to suit the amount of data."""
    corpus, room = data.corpus, data.room
    names = named_attributes(corpus, attributes)
    rows = min(1 << max(len(corpus.treebank.form).bit_length() + 2, 12), MOST_ROWS)
    rows = MOST_ROWS if data.unlabelled else rows

    both = partial(with_clusters, corpus)

    sections = [both(ARCS, CLUSTER_ARCS), both(BETWEEN, CLUSTER_BETWEEN)]
    for triples in (SIBLINGS, GRANDCHILDREN, GRANDCHILDREN)[: kinds - 1]:
        sections += both(triples, CLUSTER_TRIPLES), ""
    pruner = blank_scorer([both(PRUNER, CLUSTER_PRUNER), ""], names, min(rows, 1 << 15), room)
    return pruner, blank_scorer(sections, names, rows, room)
