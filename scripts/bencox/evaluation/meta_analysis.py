"""A random-effects summary of one figure over studies. See docs/method.md."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from bencox.arrays import Array

FEWEST_TO_PREDICT = 3


class Summary(NamedTuple):
    estimate: float
    se: float
    tau: float  # the SD of the studies' true values
    i_squared: float  # the share of the estimates' variance that is not chance
    studies: int
    least_variance: float  # between studies: the standard error of tau^2, where that is zero

    def interval(self, variance_factor: float = 1) -> Array:
        """For the mean."""
        half = stdtrit(self.studies - 1, 0.975) * self.se * np.sqrt(variance_factor)
        return np.asarray(self.estimate + half * np.array([-1, 1]))

    def prediction_interval(self, variance_factor: float = 1) -> Array:
        """For a new study's true value (Higgins and others, 2009). NaN from two studies.

        An estimate of tau^2 is often zero by chance, which takes the usual interval's coverage down
        to 85%. So it counts for no less than its own standard error.
        """
        if self.studies < FEWEST_TO_PREDICT:
            return np.full(2, np.nan)
        sd = np.sqrt(max(self.tau**2, self.least_variance) + variance_factor * self.se**2)
        return np.asarray(self.estimate + stdtrit(self.studies - 2, 0.975) * sd * np.array([-1, 1]))


def _reml_variance(estimates: Array, variances: Array) -> float:
    """A grid comes first, since the restricted likelihood may have two peaks."""

    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        squares = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
        return float(squares - np.log(weights).sum() + np.log(weights.sum()))

    grid = np.linspace(0, np.ptp(estimates), 101)
    best = int(np.argmin(list(map(deviance, grid))))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-9})
    return float(found.x**2) if found.fun < deviance(0) - 1e-10 else 0.0


def random_effects(estimates: Array, errors: Array) -> Summary:
    """By REML, from two or more studies' estimates and standard errors. Hartung and Knapp's factor
    never narrows the error here, as it would when studies agree by luck."""
    variances, count = errors**2, len(estimates)
    between = _reml_variance(estimates, variances)
    weights = 1 / (variances + between)
    mean = float(np.average(estimates, weights=weights))
    factor = max(weights @ (estimates - mean) ** 2 / (count - 1), 1)
    plain = 1 / variances
    typical = (count - 1) * plain.sum() / (plain.sum() ** 2 - plain @ plain)
    error = float(np.sqrt(factor / weights.sum()))
    least = typical * np.sqrt(2 / (count - 1))
    return Summary(mean, error, np.sqrt(between), between / (between + typical), count, least)
