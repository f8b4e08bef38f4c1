"""The directions in which the data say most, by the Laplace fit and in its units.

Each direction lies within one block, and can therefore follow that block's effect SD.
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from bencox.arrays import Array
from bencox.sampling.design_file import reads_once
from bencox.sampling.laplace import BlockFit, LaplaceFit
from bencox.settings.models import BY_STUDY

# A direction is worth its cost if the data's precision along it is this share of the prior's.
LEAST_INFORMATION, STANDS_OUT = 0.5, 4
MOST_DIRECTIONS, BULK_DIRECTIONS = 124, 4
# A jump's error in the log likelihood has a variance of about a fifth of the crowding: events x
# effect SD^2 x patients / features. At this limit, two jumps in five are still accepted.
MOST_CROWDING, FEATURES_PER_PATIENT = 15, 20
FEATURES_PER_PATIENT_IN_STUDIES = 4


@dataclass(frozen=True)
class PatientSpace:
    """Every direction that the data speak of, for stan/native/patient_space.hpp."""

    weights: Array  # patients x directions: a direction is this sum of the patients' features
    loadings: Array  # patients x (directions, covariates): the linear predictor's slopes
    on_axes: Array
    block: Array
    curvature: Array
    slope: Array
    covariate_drift: Array


@dataclass(frozen=True)
class Directions:
    """Along direction k, the log likelihood is about slope[k] theta - curvature[k] theta^2 / 2."""

    vectors: Array  # directions x genes, orthonormal
    on_axes: Array  # the same, over theta
    block: Array  # the number of each one's block, from 0
    curvature: Array
    slope: Array
    covariate_centre: Array  # the covariates' estimate where theta is zero
    covariate_drift: Array  # covariates x directions: its change with theta
    covariate_covariance: Array  # given theta
    sd_scores: list[tuple[float, float]]  # by block: the approximate posterior's mean and SD
    patient_space: PatientSpace | None


def _combinations(block: BlockFit) -> Array:
    """Orthonormal rows over the eigenvectors, which are in descending order of information.

    The leading ones stand alone. The posterior mean has a part in all the others, and it moves
    with the effect SD, so a few bands of those each give the direction of their slope.
    """
    # Steps must suit the largest effect SDs that a chain visits.
    information, least, slope = block.large_sd**2 * block.curvature, LEAST_INFORMATION, block.slope
    if reads_once(*block.axes.features.shape):
        # Out of the cache, a direction costs as much as four patients. One that hardly stands
        # out from the rest does not repay that.
        least = max(least, STANDS_OUT * float(np.median(information)))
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


def _patient_space(fit: LaplaceFit) -> PatientSpace | None:
    """Only where a pass over the features is dear, and most jumps would be accepted. The first
    block is the wide one. Any other is its studies' deviations."""
    blocks, design, first = fit.blocks, fit.design, fit.blocks[0]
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
    on_axes = block_diag(*(vectors.T for _, vectors in pairs))
    return PatientSpace(
        weights=np.hstack(
            [own.axes.rotated / own.axes.lengths**2 @ vectors for own, vectors in pairs]
        ),
        loadings=np.hstack([*loadings, design.covariates]),
        on_axes=on_axes,
        block=np.repeat(np.arange(len(blocks)), [mask.sum() for _, mask in kept]),
        curvature=np.concatenate([own.curvature[mask] for own, mask in kept]),
        slope=np.concatenate([own.slope[mask] for own, mask in kept]),
        covariate_drift=fit.drift @ on_axes.T,
    )


def leading_directions(fit: LaplaceFit, sparse: Container[str] = ()) -> Directions:
    blocks, design = fit.blocks, fit.design
    mixes = [
        np.zeros((0, len(block.slope))) if name in sparse else _combinations(block)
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
        on_axes=on_axes,
        block=np.repeat(np.arange(len(blocks)), list(map(len, mixes))),
        curvature=np.concatenate([mix**2 @ block.curvature for mix, block in pairs]),
        slope=np.concatenate([mix @ block.slope for mix, block in pairs]),
        covariate_centre=fit.gamma - fit.drift @ on_axes.T @ (on_axes @ fit.theta),
        covariate_drift=fit.drift @ on_axes.T,
        covariate_covariance=fit.covariance,
        sd_scores=[block.sd_score for block in blocks],
        patient_space=_patient_space(fit) if one_dense_block else None,
    )
