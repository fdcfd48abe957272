"""Training the labeller on gold trees."""

import numpy as np

from fastparse.arcs import Graph
from fastparse.arcs.features import named_attributes
from fastparse.core.strings import pack
from fastparse.core.vocabulary import Vocabulary
from fastparse.dependency.graph.labels import STITCH, surroundings
from fastparse.kernels.arcs.nodes import COARSE_TAGS, DISTANCES, Attributes
from fastparse.kernels.core.arrays import FIELDS, Array, Matrix, Records, Strings
from fastparse.kernels.dependency import labels as kernels
from fastparse.kernels.dependency.labels import SIDE_TAG, SIDE_TAGS, SLOTS, Labeller
from fastparse.kernels.learning import window
from fastparse.learning.candidates import count_events
from fastparse.learning.templates import Attribute, parse_templates
from fastparse.learning.trainer import Hyperparameters, Trainer, default_passes
from fastparse.learning.windows import learn_candidates
from fastparse.words.tagged import TaggedCorpus

TEMPLATES = """
    m.word, h.word, m.tag, h.tag, m.pos, h.pos, m.case, m.runner_up, h.runner_up, m.suffix3, g.pos,
    ml.pos, ml.common, mr.common, c1.common, c1.pos, c2.common, c2.pos, cl.pos, sp.pos, sn.pos,
    sp.common, sn.common, h1.common, a.distance, a.tags, h.frequent c1.common,
    h.agreement m.agreement
"""
CLUSTERED = ", m.cluster, h.cluster, m.bits6, h.bits6"
SETTINGS = Hyperparameters(rate=0.1, damping=1, word_dropout=3, hidden_dropout=0.1)
PASSES, BUDGET = 8, 10e6
THRESHOLD = 0.002
ROOM = 0.3  # of a size budget


def train_labeller(
    data: TaggedCorpus, attributes: Attributes, random: np.random.Generator
) -> tuple[Labeller, Strings]:
    corpus, treebank = data.corpus, data.corpus.treebank
    names = Vocabulary(["root", "dep"])
    classes = np.maximum(names.numbers(treebank.labels), STITCH)  # for "root" below the root

    def arcs_of(sentences: Array, dropout: float) -> tuple[Records, Matrix, Array]:
        words, chosen = data.sample(sentences, (dropout, random))
        graph = Graph(attributes, words, words.sentences[:-1], np.diff(words.sentences))
        heads = treebank.head[chosen]
        order = random.permutation(np.flatnonzero(heads))
        found = surroundings(graph, graph.as_nodes(heads), graph.words[order])
        return *found, classes[treebank.label[chosen[order]]]

    events = [np.array([[0], [STITCH]])]  # a made-up one, for a treebank without arcs
    for part in treebank.slices(np.arange(len(treebank)), 200_000):
        records, slots, gold = arcs_of(part, 0)
        events.append(np.stack([records[slots[-1], SIDE_TAGS], gold]))
    (contexts, gold), counts = count_events(*np.concatenate(events, axis=1))
    records = np.zeros((len(counts), FIELDS), np.uint16)
    records[:, SIDE_TAG], records[:, SIDE_TAGS] = contexts // COARSE_TAGS, contexts
    candidates = learn_candidates(records, [SIDE_TAG, SIDE_TAGS], gold, counts, THRESHOLD)

    known = named_attributes(corpus, attributes) | {
        "distance": Attribute(kernels.DISTANCE, DISTANCES),
        "tags": Attribute(SIDE_TAGS, 2 * COARSE_TAGS**2),
        "left": Attribute(kernels.LEFT_CHILDREN, 5),
        "right": Attribute(kernels.RIGHT_CHILDREN, 5),
    }
    most_rows = ROOM * data.room / SETTINGS.width
    features = parse_templates(TEMPLATES + CLUSTERED * bool(corpus.paths), SLOTS, known, most_rows)
    parts = [[(name,), name.partition(":")[0]] for name in names.values()]
    trainer = Trainer(features, parts, SETTINGS, random)
    for _, sample in trainer.samples(treebank, default_passes(treebank, PASSES, BUDGET), "labels"):
        records, slots, gold = arcs_of(sample, SETTINGS.word_dropout)
        sets = np.empty(len(gold), np.int32)
        window.candidate_sets(candidates, records[len(records) - len(gold) :], sets)
        kernels.train_labels(trainer.learner, candidates.members, records, slots, sets, gold)
    return Labeller(trainer.network(), candidates), pack(names.values())
