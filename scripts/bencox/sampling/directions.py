"""The directions in which the data say most, from a Laplace fit under a Gaussian prior.

They only define the sampler's coordinates, so a poor fit costs speed and never accuracy.
Throughout, theta is the coefficients in their block's unit, so that its prior SD is the effect SD.
Each direction lies within one block, and can therefore follow that block's effect SD.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_ndtr, softmax

from bencox.arrays import Array, chunks
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.sampling.design_file import reads_once
from bencox.settings.models import BY_STUDY
from bencox.survival.penalised import PenalisedCox

# A direction is worth its cost if the data's precision along it is this share of the prior's.
LEAST_INFORMATION, STANDS_OUT = 0.5, 4
MOST_DIRECTIONS, BULK_DIRECTIONS = 124, 4
MOST_REFITS, CLOSE_ENOUGH = 4, 0.1
# A jump's error in the log likelihood has a variance of about a fifth of the crowding: events x
# effect SD^2 x patients / features. At this limit, two jumps in five are still accepted.
MOST_CROWDING, FEATURES_PER_PATIENT = 15, 20
FEATURES_PER_PATIENT_IN_STUDIES = 4
SD_SCORES = np.linspace(-4, 8, 481)  # the effect SD's normal score under its hyperprior


@dataclass(frozen=True)
class PatientSpace:
    """Every direction that the data speak of, for stan/native/patient_space.hpp."""

    weights: Array  # patients x directions: a direction is this sum of the patients' features
    loadings: Array  # patients x (directions, covariates): the linear predictor's slopes
    block: Array
    curvature: Array
    slope: Array
    covariate_drift: Array


@dataclass(frozen=True)
class Directions:
    """Along direction k, the log likelihood is about slope[k] theta - curvature[k] theta^2 / 2."""

    vectors: Array  # directions x genes, orthonormal
    block: Array  # the number of each one's block, from 0
    curvature: Array
    slope: Array
    covariate_centre: Array  # the covariates' estimate where theta is zero
    covariate_drift: Array  # covariates x directions: its change with theta
    covariate_covariance: Array  # given theta
    sd_scores: list[tuple[float, float]]  # by block: the approximate posterior's mean and SD
    patient_space: PatientSpace | None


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


def _combinations(information: Array, slope: Array, least: float) -> Array:
    """Orthonormal rows over the eigenvectors, which are in descending order of information.

    The leading ones stand alone. The posterior mean has a part in all the others, and it moves
    with the effect SD, so a few bands of those each give the direction of their slope.
    """
    leading = min(int((information > least).sum()), MOST_DIRECTIONS)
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


def block_units(design: Design) -> Array:
    """A coefficient's prior SD if its block's effect SD is 1: one over the root of sum var(x)."""
    parts = chunks(design.feature_count, len(design.features))
    variances = np.concatenate(
        [design.features[:, part].var(axis=0, ddof=1, dtype=float) for part in parts]
    )
    return np.array([variances[own].sum() for own in design.blocks.values()]) ** -0.5


class _BlockFit:
    """One block's part of the Laplace fit, on its principal axes."""

    def __init__(self, features: Array, unit: float, first_column: int) -> None:
        self.axes, self.unit, self.effect_sd = PrincipalAxes(features), unit, 0.5
        self.columns = slice(first_column, first_column + len(self.axes.lengths))

    def update(self, information: Array, mode: Array, mean_effect_sd: float) -> bool:
        """With the other blocks at the mode. Returns whether its effect SD has settled."""
        values, vectors = np.linalg.eigh(information[self.columns, self.columns])
        self.curvature, self.vectors = values[::-1].clip(0), vectors[:, ::-1]
        self.slope = (self.curvature + self.effect_sd**-2) * (mode[self.columns] @ self.vectors)
        self.sd_score = _sd_score_posterior(self.curvature, self.slope, mean_effect_sd)
        self.large_sd = effect_sd_at(sum(self.sd_score), mean_effect_sd)
        fitted_at = self.effect_sd
        self.effect_sd = float(effect_sd_at(self.sd_score[0], mean_effect_sd))
        return bool(abs(np.log(self.effect_sd / fitted_at)) < CLOSE_ENOUGH)

    def combinations(self) -> Array:
        # Steps must suit the largest effect SDs that a chain visits.
        information, least = self.large_sd**2 * self.curvature, LEAST_INFORMATION
        if reads_once(*self.axes.features.shape):
            # Out of the cache, a direction costs as much as four patients. One that hardly stands
            # out from the rest does not repay that.
            least = max(least, STANDS_OUT * float(np.median(information)))
        return _combinations(information, self.slope, least)


def _patient_space(blocks: list[_BlockFit], design: Design, drift: Array) -> PatientSpace | None:
    """Only where a pass over the features is dear, and most jumps would be accepted. The first
    block is the wide one. Any other is its studies' deviations."""
    first = blocks[0]
    patients, features = first.axes.features.shape
    crowding = design.outcome.events * first.large_sd**2 * patients / features
    wide = features >= FEATURES_PER_PATIENT * patients and reads_once(patients, features)
    if len(blocks) > 1:  # two effect SDs that trade off take so many steps that it pays sooner
        wide = features >= FEATURES_PER_PATIENT_IN_STUDIES * patients
    # Between two near copies of a patient lies a direction too short for single precision.
    kept = [(own, own.curvature > 1e-3 * own.curvature.mean()) for own in blocks]
    if not wide or crowding > MOST_CROWDING or not all(mask.any() for _, mask in kept):
        return None
    pairs = [(own, own.vectors[:, mask]) for own, mask in kept]
    loadings = [own.unit * own.axes.rotated @ vectors for own, vectors in pairs]
    return PatientSpace(
        weights=np.hstack(
            [own.axes.rotated / own.axes.lengths**2 @ vectors for own, vectors in pairs]
        ),
        loadings=np.hstack([*loadings, design.covariates]),
        block=np.repeat(np.arange(len(blocks)), [mask.sum() for _, mask in kept]),
        curvature=np.concatenate([own.curvature[mask] for own, mask in kept]),
        slope=np.concatenate([own.slope[mask] for own, mask in kept]),
        covariate_drift=np.hstack([drift[:, own.columns] @ vectors for own, vectors in pairs]),
    )


def leading_directions(
    design: Design, mean_effect_sd: float, covariate_prior_sd: float, sparse: Container[str] = ()
) -> Directions:
    """The `sparse` blocks get none, since their coefficients are far from linear in the scores."""
    blocks: list[_BlockFit] = []
    for own, unit in zip(design.blocks.values(), block_units(design), strict=True):
        start = blocks[-1].columns.stop if blocks else 0
        blocks.append(_BlockFit(design.features[:, own], unit, start))
    x = np.hstack([*(own.axes.rotated * own.unit for own in blocks), design.covariates])
    genes, clinical = slice(blocks[-1].columns.stop), slice(blocks[-1].columns.stop, None)
    risk_sets = design.risk_sets
    solver = PenalisedCox(x, risk_sets)
    for _ in range(MOST_REFITS):
        penalties = np.full(x.shape[1], covariate_prior_sd**-2)
        for block in blocks:
            penalties[block.columns] = block.effect_sd**-2
        mode = solver.solve(penalties, 1e-2)
        information = risk_sets.information(x, x @ mode)
        covariance = np.linalg.inv(information[clinical, clinical] + np.diag(penalties[clinical]))
        drift = -covariance @ information[clinical, genes]
        of_genes = information[genes, genes] + information[genes, clinical] @ drift
        settled = [block.update(of_genes, mode, mean_effect_sd) for block in blocks]
        if all(settled):
            break
    mixes = [
        np.zeros((0, len(block.slope))) if name in sparse else block.combinations()
        for name, block in zip(design.blocks, blocks, strict=True)
    ]
    pairs = list(zip(mixes, blocks, strict=True))
    on_axes = block_diag(*(mix @ block.vectors.T for mix, block in pairs))
    one_dense_block = len(mixes[0]) and all(
        own.endswith(BY_STUDY) for own in list(design.blocks)[1:]
    )
    return Directions(
        vectors=block_diag(
            *(block.axes.to_features(mix @ block.vectors.T) for mix, block in pairs)
        ),
        block=np.repeat(np.arange(len(blocks)), list(map(len, mixes))),
        curvature=np.concatenate([mix**2 @ block.curvature for mix, block in pairs]),
        slope=np.concatenate([mix @ block.slope for mix, block in pairs]),
        covariate_centre=mode[clinical] - drift @ on_axes.T @ (on_axes @ mode[genes]),
        covariate_drift=drift @ on_axes.T,
        covariate_covariance=covariance,
        sd_scores=[block.sd_score for block in blocks],
        patient_space=_patient_space(blocks, design, drift) if one_dense_block else None,
    )
