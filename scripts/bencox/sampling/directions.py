"""The directions in which the data say most, from a Laplace fit under a Gaussian prior.

They only define the sampler's coordinates, so a poor fit costs speed and never accuracy.
Throughout, theta is the coefficients times sqrt(genes), whose prior SD is the effect SD.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, softmax

from bencox.arrays import Array
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.survival.penalised import PenalisedCox

# A direction is worth its cost if the data's precision along it is this share of the prior's.
LEAST_INFORMATION = 0.5
MOST_DIRECTIONS, BULK_DIRECTIONS = 124, 4
MOST_REFITS, CLOSE_ENOUGH = 4, 0.1
SD_SCORES = np.linspace(-4, 8, 481)  # the effect SD's normal score under its hyperprior


@dataclass(frozen=True)
class Directions:
    """Along direction k, the log likelihood is about slope[k] theta - curvature[k] theta^2 / 2."""

    vectors: Array  # directions x genes, orthonormal
    curvature: Array
    slope: Array
    covariate_centre: Array  # the covariates' estimate where theta is zero
    covariate_drift: Array  # covariates x directions: its change with theta
    covariate_covariance: Array  # given theta
    sd_score: tuple[float, float]  # the approximate posterior's mean and SD


def effect_sd_at(score: Array | float, mean_effect_sd: float) -> Array:
    """The exponential hyperprior's quantile at a standard normal score."""
    return -mean_effect_sd * log_ndtr(-score)


def _sd_score_posterior(
    curvature: Array, slope: Array, mean_effect_sd: float
) -> tuple[float, float]:
    variance = effect_sd_at(SD_SCORES, mean_effect_sd)[:, None] ** 2
    evidence = variance * slope**2 / (1 + variance * curvature) - np.log1p(variance * curvature)
    weights = softmax((evidence.sum(axis=1) - SD_SCORES**2) / 2)
    mean = weights @ SD_SCORES
    return float(mean), max(float(np.sqrt(weights @ (SD_SCORES - mean) ** 2)), 0.02)


def _combinations(information: Array, slope: Array) -> Array:
    """Orthonormal rows over the eigenvectors, which are in descending order of information.

    The leading ones stand alone. The posterior mean has a part in all the others, and it moves
    with the effect SD, so a few bands of those each give the direction of their slope.
    """
    leading = min(int((information > LEAST_INFORMATION).sum()), MOST_DIRECTIONS)
    # The kernel works on groups of eight directions, so a group may as well be full.
    leading += -(leading + BULK_DIRECTIONS) % 8
    if leading + BULK_DIRECTIONS >= len(slope):
        return np.eye(len(slope))
    rows = list(np.eye(leading, len(slope)))
    for band in np.array_split(np.arange(leading, len(slope)), BULK_DIRECTIONS):
        row = np.zeros(len(slope))
        row[band] = slope[band] + 1e-12
        rows.append(row / np.linalg.norm(row))
    return np.array(rows)


def leading_directions(
    design: Design, mean_effect_sd: float, covariate_prior_sd: float
) -> Directions:
    axes, risk_sets = PrincipalAxes(design.features), design.risk_sets
    x = np.hstack([axes.rotated / np.sqrt(design.feature_count), design.covariates])
    genes, clinical = slice(len(axes.lengths)), slice(len(axes.lengths), None)
    solver, effect_sd = PenalisedCox(x, risk_sets), 0.5
    for _ in range(MOST_REFITS):
        penalties = np.full(x.shape[1], covariate_prior_sd**-2)
        penalties[genes] = effect_sd**-2
        mode = solver.solve(penalties, 1e-2)
        information = risk_sets.information(x, x @ mode)
        covariance = np.linalg.inv(information[clinical, clinical] + np.diag(penalties[clinical]))
        drift = -covariance @ information[clinical, genes]
        values, vectors = np.linalg.eigh(
            information[genes, genes] + information[genes, clinical] @ drift
        )
        curvature, vectors = values[::-1].clip(0), vectors[:, ::-1]
        slope = (curvature + effect_sd**-2) * (mode[genes] @ vectors)
        sd_score = _sd_score_posterior(curvature, slope, mean_effect_sd)
        fitted_at, effect_sd = effect_sd, float(effect_sd_at(sd_score[0], mean_effect_sd))
        if abs(np.log(effect_sd / fitted_at)) < CLOSE_ENOUGH:
            break
    # Steps must suit the largest effect SDs that a chain visits.
    large_sd = effect_sd_at(sd_score[0] + sd_score[1], mean_effect_sd)
    mix = _combinations(large_sd**2 * curvature, slope)
    on_axes = mix @ vectors.T
    return Directions(
        vectors=axes.to_features(on_axes),
        curvature=mix**2 @ curvature,
        slope=mix @ slope,
        covariate_centre=mode[clinical] - drift @ on_axes.T @ (on_axes @ mode[genes]),
        covariate_drift=drift @ on_axes.T,
        covariate_covariance=covariance,
        sd_score=sd_score,
    )
