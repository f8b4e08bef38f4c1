"""What every prior has, or hands to the sampler."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bencox.arrays import Array
from bencox.sampling import prior_table

COVARIATE_PRIOR_SD = 2.5  # log hazard ratio per SD of a numeric term, or per level of a factor

StanData = dict[str, object]
Tables = Mapping[str, Array]  # what `prior_table.tabulate` gives, by the prior's name


@dataclass(frozen=True)
class Coordinates:
    """How the sampler sees one posterior."""

    data: StanData
    directions: Array  # directions x features
    centre: list[float]  # roughly, of each sampled hyperparameter
    variance: list[float]
    by_patient: tuple[Array, ...] = ()  # a PatientSpace's weights and loadings
    of_large_effects: tuple[Array, ...] = ()  # their file, part by part


@dataclass(frozen=True)
class GraphNode:
    """A box in the model's graph."""

    text: str
    given: bool = False
    parents: tuple[str, ...] = ()


def shared_data(
    tables: Tables,
    blocks: list[tuple[int, str]],
    covariate_centre: Array,
    covariate_covariance: Array,
) -> StanData:
    """What the Stan program needs under either hyperprior, with nothing in the other one's keys.

    `blocks` has each one's number of features, and the name of its prior.
    """
    table = np.hstack(list(tables.values()))
    return {
        "score_knots": table.shape[0],
        "spline_columns": table.shape[1],
        "quantile_spline": table.tolist(),
        "quantile_grid": prior_table.GRID,
        "blocks": len(blocks),
        "block_layout": [
            [features for features, _ in blocks],
            [list(tables).index(prior) for _, prior in blocks],
        ],
        "covariate_centre": covariate_centre.tolist(),
        "covariate_whitening": np.linalg.cholesky(covariate_covariance).tolist(),
        "covariate_prior_sd": COVARIATE_PRIOR_SD,
        "fixed_penalties": [1, 1],
        "peak_excess": 0,
        "information": [0, 0],
        "block_units": [1] * len(blocks),
        "log_least_share": [0] * len(blocks),
        "directions": 0,
        "direction_block": [],
        "direction_curvature": [],
        "direction_slope": [],
        "covariate_drift": [],
    }


def coefficient_nodes(prior: str, lambda1: str, lambda2: str) -> dict[str, GraphNode]:
    """One feature's nodes, which end with `beta`, under the nodes that give the two penalties."""
    if prior == "exact":
        return {"beta": GraphNode("βⱼ\n∝ exp(−λ₁|βⱼ| − λ₂βⱼ²/2)", parents=(lambda1, lambda2))}
    return {
        "z": GraphNode("zⱼ\nExponential(λ₁²/2)", parents=(lambda1,)),
        "beta": GraphNode("βⱼ\nNormal(0, (1/zⱼ + λ₂)⁻¹)", parents=("z", lambda2)),
    }
