"""The tabulated quantile functions, against quadrature and closed forms."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bencox.sampling.prior_table import tabulate
from stan_helpers import quantiles


@pytest.mark.parametrize("shape", [-50, -8.1, -1.3, 0.1, 2.9, 11.1, 50])
def test_mixture_quantiles_match_adaptive_quadrature(shape):
    for score in (0.01, 0.7, 2.3, 6.1):
        size = quantiles(tabulate("mixture"), np.array([score]), shape)[0]

        def tail(e, size=size):
            return np.exp(-e) * stats.norm.sf(
                size * np.sqrt(special.expit(shape) / e + special.expit(-shape))
            )

        found = integrate.quad(tail, 0, 200, points=[1e-4, 0.01, 1, 20], epsabs=0, limit=200)[0]
        assert stats.norm.isf(found) == pytest.approx(score, abs=1e-5)


@pytest.mark.parametrize("name", ["mixture", "exact"])
def test_quantiles_rise_with_the_score_and_reach_both_limits(name):
    scores = np.linspace(-59, 59, 2001)
    for shape in np.random.default_rng(3).uniform(-40, 40, 30):
        assert (np.diff(quantiles(tabulate(name), scores, shape)) > 0).all()
    laplace = -np.sign(scores) * (np.log(2) + special.log_ndtr(-np.abs(scores))) / np.sqrt(2)
    np.testing.assert_allclose(quantiles(tabulate(name), scores, -99), scores, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(quantiles(tabulate(name), scores, 99), laplace, rtol=1e-5, atol=1e-6)
