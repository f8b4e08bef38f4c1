"""A Laplace fit under a Gaussian prior, from which the sampler's coordinates and proposals come.

A poor fit therefore costs speed and never accuracy. Throughout, theta is the coefficients in their
block's unit and on its principal axes, so that their prior SD is the block's effect SD.
"""

import numpy as np
from scipy.special import log_ndtr, softmax

from bencox.arrays import Array, chunks
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.sampling.prior_parts import COVARIATE_PRIOR_SD
from bencox.survival.penalised import PenalisedCox

MOST_REFITS, CLOSE_ENOUGH = 4, 0.1
SD_SCORES = np.linspace(-4, 8, 481)  # the effect SD's normal score under its hyperprior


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


def block_units(design: Design) -> Array:
    """A coefficient's prior SD if its block's effect SD is 1: one over the root of sum var(x)."""
    parts = chunks(design.feature_count, len(design.features))
    variances = np.concatenate(
        [design.features[:, part].var(axis=0, ddof=1, dtype=float) for part in parts]
    )
    return np.array([variances[own].sum() for own in design.blocks.values()]) ** -0.5


class BlockFit:
    """One block's part of the Laplace fit, on its principal axes."""

    def __init__(self, features: Array, unit: float, first_column: int) -> None:
        self.axes, self.unit, self.effect_sd = PrincipalAxes(features), unit, 0.5
        self.large_sd = 0.0  # about the largest effect SD that a chain visits often
        self.columns = slice(first_column, first_column + len(self.axes.lengths))

    def update(self, information: Array, mode: Array, mean_effect_sd: float) -> bool:
        """With the other blocks at the mode. Returns whether its effect SD has settled."""
        values, vectors = np.linalg.eigh(information[self.columns, self.columns])
        self.curvature, self.vectors = values[::-1].clip(0), vectors[:, ::-1]
        self.slope = (self.curvature + self.effect_sd**-2) * (mode[self.columns] @ self.vectors)
        self.sd_score = _sd_score_posterior(self.curvature, self.slope, mean_effect_sd)
        fitted_at = self.effect_sd
        self.effect_sd = float(effect_sd_at(self.sd_score[0], mean_effect_sd))
        return bool(abs(np.log(self.effect_sd / fitted_at)) < CLOSE_ENOUGH)


class LaplaceFit:
    def __init__(self, design: Design, mean_effect_sd: float) -> None:
        self.design, self.mean_effect_sd = design, mean_effect_sd
        self.blocks: list[BlockFit] = []
        for own, unit in zip(design.blocks.values(), block_units(design), strict=True):
            start = self.blocks[-1].columns.stop if self.blocks else 0
            self.blocks.append(BlockFit(design.features[:, own], unit, start))
        self.settle(np.zeros((len(design.outcome), 0)))

    @property
    def effect_sds(self) -> Array:
        """For each element of theta."""
        return np.concatenate(
            [np.full(len(own.axes.lengths), own.effect_sd) for own in self.blocks]
        )

    def settle(self, large: Array) -> None:
        """Refit until the effect SDs stop moving. `large` holds the columns of any large effects,
        in units of their prior SD. All else is then given their `large_sizes`."""
        blocks, covariates, risk_sets = self.blocks, self.design.covariates, self.design.risk_sets
        x = np.hstack([*(own.axes.rotated * own.unit for own in blocks), covariates, large])
        end = blocks[-1].columns.stop
        genes, clinical = slice(end), slice(end, end + covariates.shape[1])
        solver = PenalisedCox(x, risk_sets)
        penalties = np.ones(x.shape[1])
        penalties[clinical] = COVARIATE_PRIOR_SD**-2
        for _ in range(MOST_REFITS):
            penalties[genes] = self.effect_sds**-2
            mode = solver.solve(penalties, 1e-2)
            information = risk_sets.information(x, x @ mode)
            self.theta, self.gamma, self.large_sizes = np.split(mode, [end, clinical.stop])
            # The covariates' covariance given theta, and their estimate's change with it.
            self.covariance = np.linalg.inv(
                information[clinical, clinical] + np.diag(penalties[clinical])
            )
            self.drift = -self.covariance @ information[clinical, genes]
            # The log likelihood is about slope theta - theta' information theta / 2.
            self.information = information[genes, genes] + information[genes, clinical] @ self.drift
            self.slope = penalties[genes] * self.theta + self.information @ self.theta
            settled = [own.update(self.information, mode, self.mean_effect_sd) for own in blocks]
            if all(settled):
                break
        # A chain may also visit the states that lack these large effects.
        for own in blocks:
            own.large_sd = max(
                own.large_sd, float(effect_sd_at(sum(own.sd_score), self.mean_effect_sd))
            )
