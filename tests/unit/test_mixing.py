"""R-hat, ESS and BFMI, against ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bencox.sampling.mixing import bfmi, median_rhat_and_ess


def awkward_chains(chains, draws):
    """Sticky and antithetic chains, some apart, some unequally wide, and some full of ties."""
    random = np.random.default_rng([chains, draws])
    noise = random.standard_normal((8, 4, chains, draws))
    values = np.array(
        [
            lfilter([1], [1, -memory], part)
            for memory, part in zip([-0.9, -0.4, 0, 0.3, 0.7, 0.9, 0.99, 1], noise, strict=True)
        ]
    )
    values[:, 1, 0] += 1
    values[:, 2, 0] *= 3
    values[:, 3] = np.round(2 * values[:, 3])
    return values.reshape(-1, chains, draws).astype(np.float32).astype(float)


@pytest.mark.parametrize("chains", [2, 4])
@pytest.mark.parametrize("draws", [8, 11, 50, 333, 1500])
def test_every_value_is_arvizs(chains, draws):
    values = awkward_chains(chains, draws)
    expected = [
        np.median(values, axis=(1, 2)),
        array_stats.rhat(values, method="rank"),
        array_stats.ess(values, method="bulk"),
        array_stats.ess(values, method="tail", prob=(0.05, 0.95)),
    ]
    np.testing.assert_allclose(median_rhat_and_ess(values).T, expected, rtol=1e-9)
    np.testing.assert_allclose(bfmi(values[0]), array_stats.bfmi(values[0]), rtol=1e-9)


def test_one_chain_has_an_ess_but_no_rhat():
    values = awkward_chains(1, 100)
    found = median_rhat_and_ess(values)
    assert np.isnan(found[:, 1]).all()
    np.testing.assert_allclose(found[:, 2], array_stats.ess(values, method="bulk"), rtol=1e-9)


def test_a_stuck_or_broken_parameter_and_a_short_chain_are_undefined():
    values = awkward_chains(4, 50)[:4]
    values[0], values[1, 0, 0], values[2, 0, 0] = 1, np.nan, np.inf
    found = median_rhat_and_ess(values)[:, 1:]
    assert np.isnan(found[:3]).all() and np.isfinite(found[3]).all()
    assert np.isnan(median_rhat_and_ess(values[3:, :, :3])[:, 1:]).all()
