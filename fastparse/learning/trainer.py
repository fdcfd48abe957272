"""Training a network: its starting weights, its samples, averaging and quantisation."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fastparse.core.errors import InputError
from fastparse.core.modelfile import aligned_buffer
from fastparse.core.strings import NO_INTS
from fastparse.core.vocabulary import Vocabulary
from fastparse.formats.treebank import Treebank
from fastparse.kernels.core.arrays import Array
from fastparse.kernels.learning.backprop import Learner
from fastparse.kernels.learning.features import OFFSET
from fastparse.kernels.learning.network import FLOAT_UNIT, Network
from fastparse.kernels.learning.paths import BeamTraining
from fastparse.learning.epochs import GOLD_SHARE, steps, training_order
from fastparse.learning.quantisation import quantise
from fastparse.learning.templates import FIRST_ROW, Feature, template_table

LARGE = 1e6  # words from which a treebank calls for other hyperparameters
HUGE = 1e7  # likewise, where a few passes are enough, and so little is learnt by heart
FEW = 1e5  # likewise, words below which it does
MAX_CLASSES = 0xFFFE
_SAMPLE_WORDS = 50_000  # keeps a sample's records in cache, and Ctrl-C prompt
_FRESH_SQUARES = np.float32(1000)
_SNAPSHOTS = 16
# Where hidden units saturate. More rounds away small weights, and less clips scores, which matters
# more where they are summed over whole paths.
_DEVIATIONS, _PATH_DEVIATIONS = 4.0, 5.0


@dataclass(frozen=True)
class Hyperparameters:
    width: int = 64
    rate: float = 0.06
    output_rate: float = 0.02
    damping: float = 0.1  # AdaGrad's starting sum, which holds back rare features
    feature_dropout: float = 0.15
    hidden_dropout: float = 0.15
    word_dropout: float = 1.0  # a word seen n times is hidden with probability a / (a + n)
    warm_up: int = 1  # samples over which the rate rises
    gold_share: float = GOLD_SHARE
    averaged: float = 0.5  # the share of training, at its end, whose weights are averaged


def _floats(shape: tuple[int, ...]) -> Array:
    array = aligned_buffer(4 * int(np.prod(shape))).view(np.float32).reshape(shape)
    array[:] = 0
    return array


class Trainer:
    """Owns a `Learner`, which kernels update, and turns it into a `Network`."""

    def __init__(
        self,
        features: Sequence[Feature],
        classes: Sequence[Sequence[Hashable]],
        settings: Hyperparameters,
        random: np.random.Generator,
    ) -> None:
        """Each class is a list of parts, through which classes share what they learn."""
        if len(classes) > MAX_CLASSES:
            raise InputError(f"the treebank has more than {MAX_CLASSES:,} tags or labels")
        self.features, self.settings, self.random = features, settings, random
        self._deviations = _DEVIATIONS
        names: Vocabulary[Hashable] = Vocabulary()
        parts = np.full((len(classes), max(map(len, classes))), -1, np.int32)
        for row, members in zip(parts, classes, strict=True):
            row[: len(members)] = names.numbers(members)
        templates = template_table(features)
        rows = _floats((FIRST_ROW + sum(feature.rows for feature in features), settings.width))
        rows[-1] = 0.1  # the bias: every unit starts out active, and unseen features stay silent
        outputs = _floats((len(names.values()), settings.width))
        outputs[:] = random.normal(0, (settings.width * parts.shape[1]) ** -0.5, outputs.shape)
        keep = 1 - settings.hidden_dropout
        self.learner = Learner(
            templates,
            rows,
            outputs,
            parts,
            np.full(len(rows), settings.damping, np.float32),
            np.full(len(outputs), settings.damping, np.float32),
            np.empty(len(classes), np.float32),
            ((random.random(1 << 13) < keep) / keep).astype(np.float32),
            random.integers(1 << 63, size=1, dtype=np.uint64),
            *map(float, (settings.feature_dropout, settings.rate, settings.output_rate)),
        )

    def samples(
        self, treebank: Treebank, passes: float, title: str, run: int = 1, without: Array = NO_INTS
    ) -> Iterator[tuple[float, Array]]:
        """Yield the progress so far and sentences to learn from, in runs of `run` neighbours.

        At the end, the weights are their average over the last part of training.
        """
        order = training_order(treebank, passes, self.random, self.settings.gold_share, run)
        order = order[~np.isin(order, without)]
        total = int(np.diff(treebank.sentences)[order].sum())
        samples = list(treebank.slices(order, min(_SAMPLE_WORDS, total // (2 * _SNAPSHOTS) + 1)))
        first = len(samples) * (1 - self.settings.averaged)
        moments = set(np.linspace(len(samples) - 1, first, _SNAPSHOTS).astype(int).tolist())
        moments = {min(moment, len(samples) - 1) for moment in moments}
        weights = self.learner.rows, self.learner.outputs
        sums = [np.zeros_like(array) for array in weights]
        for index, (progress, sample) in enumerate(steps(title, samples)):
            # A full step from the start overshoots, and leaves many units inactive for good.
            warmth = min((index + 1) / self.settings.warm_up, 1) ** 2
            self.learner = self.learner._replace(rate=float(self.settings.rate * warmth))
            yield progress, sample
            for summed, array in zip(sums, weights, strict=True) if index in moments else ():
                summed += array
        for summed, array in zip(sums, weights, strict=True):
            np.divide(summed, len(moments), out=array)

    def class_vectors(self) -> Array:
        parts = self.learner.parts
        vectors: Array = (self.learner.outputs[parts] * (parts >= 0)[..., None]).sum(1)
        return vectors

    def beam_training(self, share: float, margin: float, rows: int) -> BeamTraining:
        """Turn to global training, at a `share` of the rates, in an arena of so many rows."""
        self._deviations = _PATH_DEVIATIONS
        # Search reads each class's vector directly, so each gets its own, free to move again.
        squares = self.learner.output_squares[self.learner.parts[:, 0]]
        whole = self.learner = self.learner._replace(
            outputs=self.class_vectors(),
            parts=np.arange(len(self.learner.parts), dtype=np.int32)[:, None].copy(),
            output_squares=np.minimum(squares, _FRESH_SQUARES),
        )
        learner = whole._replace(
            templates=whole.templates.copy(),
            noise=np.ones_like(whole.noise),
            dropout=0.0,
            rate=whole.rate * share,
            output_rate=whole.output_rate * share,
        )
        weights: list[Array] = [learner.rows, learner.outputs]
        network = Network(learner.templates, weights[0], weights[1], FLOAT_UNIT)
        paths = np.empty(rows, np.int64), np.empty(rows, np.float32)
        return BeamTraining(learner, network, whole.templates, whole.dropout, margin, *paths)

    def network(self, derived: Mapping[str, tuple[str, Array]] = {}) -> Network:
        """The quantised network.

        `derived[a] = (b, values)` says that attribute `a` is a function of `b`. Its rows are then
        added to those of `b`, so that they cost nothing to use.
        """
        starts = self.learner.templates[:, OFFSET].tolist()
        places = {
            feature.atoms: slice(start, start + feature.rows)
            for feature, start in zip(self.features, starts, strict=True)
        }
        tables = {atoms: self.learner.rows[place].copy() for atoms, place in places.items()}
        for atoms in list(tables):
            if len(atoms) == 1 and atoms[0][1] in derived:
                base, values = derived[atoms[0][1]]
                if (target := tables.get(((atoms[0][0], base),))) is not None:
                    target += tables.pop(atoms).take(values[: len(target)], axis=0, mode="clip")
        kept = [feature for feature in self.features if feature.atoms in tables]
        outputs = self.class_vectors() * (1 - self.settings.feature_dropout)
        # AdaGrad's sums show how often a row took part in a decision that was in doubt.
        uses = self.learner.row_squares - np.float32(self.settings.damping)
        used = [uses[places[atoms]] for atoms in tables]
        return quantise(kept, [*tables.values()], used, outputs, self._deviations)


def default_passes(treebank: Treebank, most: float, budget: float, least: float = 2.0) -> float:
    """As many passes as fit a budget of words, from `least` to `most`."""
    return min(most, max(least, budget / len(treebank.form)))
