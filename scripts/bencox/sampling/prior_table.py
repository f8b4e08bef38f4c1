"""The coefficients' prior, as a map from a standard normal score to its quantile.

Each prior is a scale times a one-parameter family. For the elastic nets, the scale is
(lambda1^2 / 2 + lambda2)^-1/2, and the shape, log(lambda1^2 / 2 / lambda2), runs from Gaussian to
Laplace. For the horseshoe, the scale is the slab's SD c, and the shape, log(tau^2 / c^2), runs from
sparse to Gaussian. Sampling the scores integrates the latent variances out and needs no
normalising constant.
"""

from functools import cache

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import erfcx, expit, log_ndtr

from bencox.arrays import Array

# Scores are gridded in |x| / (|x| + pivot), up to |x| = 60: the prior's mass beyond is e^-1800.
SCORE_PIVOT, SCORE_STEP, SCORE_CELLS = 4.0, 1 / 96, 90
SHAPE_START, SHAPE_STEP, SHAPE_CELLS = -36.0, 0.25, 256
GRID = (SCORE_PIVOT, SCORE_STEP, SHAPE_START, SHAPE_STEP, SHAPE_CELLS + 3)

# At shape 0, one over the family's variance, less one. See log_precision_excess in Stan.
PEAK_EXCESS = {"mixture": 0.24, "exact": 0.8}


def _tail_of_normals(size: Array, log_weight: Array, precision_root: Array) -> tuple[Array, Array]:
    """log P(|beta| > size) and its hazard, for a mixture of normals with weights that sum to 2."""
    z = size[:, None] * precision_root
    log_terms = log_weight + log_ndtr(-z)
    top = log_terms.max(axis=1, keepdims=True)
    tail = np.exp(log_terms - top).sum(axis=1)
    density = np.exp(log_weight - z**2 / 2 - top) @ precision_root / np.sqrt(2 * np.pi)
    return np.log(tail) + top[:, 0], density / tail


def _mixture_tail(size: Array, shape: float) -> tuple[Array, Array]:
    """By quadrature over the latent exponential."""
    # The trapezoid rule converges geometrically in a variable that is log-like near zero.
    nodes = np.arange(-12, 50, 0.2)
    root = np.logaddexp(0, nodes)
    log_weight = np.log(0.2 * 4 * root * expit(nodes)) - root**2
    return _tail_of_normals(size, log_weight, np.sqrt(expit(shape) / root**2 + expit(-shape)))


def _horseshoe_tail(size: Array, shape: float) -> tuple[Array, Array]:
    """By quadrature over the log of the half-Cauchy local scale, whose density is sech / pi."""
    nodes = np.arange(min(-shape / 2, 0) - 20, max(-shape / 2, 0) + 22, 0.3)
    log_weight = np.log(2 * 0.3 / np.pi / np.cosh(nodes))
    return _tail_of_normals(size, log_weight, np.sqrt(1 + np.exp(-shape - 2 * nodes)))


def _exact_tail(size: Array, shape: float) -> tuple[Array, Array]:
    """The same for exp(-lambda1 |beta| - lambda2 beta^2 / 2); a plain erfc would underflow."""
    lambda1, lambda2 = np.sqrt(2 * expit(shape)), expit(-shape)
    at_size = erfcx((lambda1 + lambda2 * size) / np.sqrt(2 * lambda2))
    at_zero = erfcx(lambda1 / np.sqrt(2 * lambda2))
    log_tail = np.log(at_size / at_zero) - lambda1 * size - lambda2 * size**2 / 2
    return log_tail, np.sqrt(2 * lambda2 / np.pi) / at_size


def _spline_coefficients(values: Array) -> Array:
    """Uniform cubic B-splines through each column, with not-a-knot ends."""
    count = len(values)
    system = np.zeros((count + 2, count + 2))
    for row in range(count):
        system[row, row : row + 3] = 1 / 6, 4 / 6, 1 / 6
    system[-2, :5] = system[-1, -5:] = 1, -4, 6, -4, 1
    return np.linalg.solve(system, np.pad(values, [(0, 2), (0, 0)]))


@cache
def tabulate(prior: str) -> Array:
    """The spline (scores x shapes) of quantile / (|score| + pivot)^2, which stays bounded."""
    tail = {
        "mixture": _mixture_tail,
        "exact": _exact_tail,
        "horseshoe": _horseshoe_tail,
        "normal": lambda size, _: _tail_of_normals(size, np.log([2]), np.ones(1)),  # of any shape
    }[prior]
    position = np.arange(SCORE_CELLS + 1) * SCORE_STEP
    scores = SCORE_PIVOT * position / (1 - position)
    wanted = np.log(2) + log_ndtr(-scores[1:])
    quantiles = np.zeros((SCORE_CELLS + 1, SHAPE_CELLS + 1))
    size = scores[1:]
    columns = range(SHAPE_CELLS + 1)
    for column in reversed(columns) if prior == "horseshoe" else columns:  # from the Gaussian end
        error = np.inf
        while error > 1e-6:  # Newton's method in log size; the last step leaves about 1e-12
            log_tail, hazard = tail(size, SHAPE_START + column * SHAPE_STEP)
            step = (log_tail - wanted) / (hazard * size)
            size, error = size * np.exp(step), np.abs(step).max()
        quantiles[1:, column] = size
    bounded = quantiles / (scores[:, None] + SCORE_PIVOT) ** 2
    return _spline_coefficients(_spline_coefficients(bounded).T).T


def _spline_values(coefficients: Array, positions: Array) -> Array:
    """Each column's spline, at positions that count cells from the start of the grid."""
    return BSpline(np.arange(len(coefficients) + 4.0) - 3, coefficients, 3)(positions)


def with_unit_variance(table: Array) -> Array:
    """The same family, rescaled at each shape to a variance of 1."""
    splines = _spline_values(table.T, np.arange(SHAPE_CELLS + 1)).T
    scores = np.arange(0.005, 10, 0.01)
    shifted = scores + SCORE_PIVOT
    quantiles = _spline_values(splines, scores / shifted / SCORE_STEP) * shifted[:, None] ** 2
    variances = np.average(quantiles**2, axis=0, weights=np.exp(-(scores**2) / 2))
    return _spline_coefficients((splines / np.sqrt(variances)).T).T
