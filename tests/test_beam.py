"""The parts of beam search, against their plain definitions."""

import numba
import numpy as np
import pytest
from scipy.special import logsumexp

from fastparse.kernels.learning import expansions, scoring


@numba.njit
def select(room, made, most, reach, chosen):
    return expansions.select(room, made, most, reach, chosen)


@numba.njit
def log_mass(scores, unit):
    return scoring.log_mass(scores, unit)


@pytest.mark.parametrize("spread", [1, 40, 1 << 30])
@pytest.mark.parametrize("most", [1, 5, expansions.MAX_BEAM])
def test_selection_against_sorting(spread, most):
    generator = np.random.default_rng(most)
    for made in (1, 2, 8, 9, 2 * most + 8, 2 * most + 9, 1000, 1 << 14):
        scores = generator.integers(-spread, spread, made)
        items, actions = np.divmod(generator.permutation(1 << 14)[:made], 256)
        for reach in (0, spread // 3, 4 * spread):
            room, chosen = np.full(expansions.EXPANSIONS, -7), np.empty(expansions.RANKED, int)
            room[:made] = expansions.joined.py_func(scores, items, actions)
            best = np.sort(room[:made])[::-1]
            best = best[best >= best[0] - (reach << 24)][:most]
            assert chosen[: select(room, made, most, reach, chosen)].tolist() == best.tolist()


@pytest.mark.parametrize("nats", [1e-6, 0.1, 3, 1000])
def test_log_mass_is_right_to_five_places(nats):
    generator, unit = np.random.default_rng(0), 1e-6
    for count in (1, 2, 3, 17, expansions.MAX_OPTIONS):
        scores = (generator.uniform(-nats, nats, count) / unit).astype(np.int32)
        assert log_mass(scores, unit) * unit == pytest.approx(logsumexp(scores * unit), abs=1e-5)
