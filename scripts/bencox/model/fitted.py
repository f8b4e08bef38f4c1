"""What every method yields: preprocessing, coefficient draws and a baseline hazard per draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bencox.arrays import Array, chunks
from bencox.inputs.genes import Gene
from bencox.prepare.covariates import Covariate
from bencox.prepare.predictors import Predictors


@dataclass(frozen=True)
class Baseline:
    """Breslow's hazard, one entry for each stratum and time with an event."""

    stratum: Array
    time: Array
    events: Array
    increments: Array  # entries x draws


@dataclass(frozen=True)
class Component:
    """One cause's Cox model. A point estimate has one draw."""

    cause: str
    predictors: Predictors
    mean: Array  # of the standardised coefficients, over all the sampler's draws
    draws: Array  # draws x terms
    baseline: Baseline
    summary: dict[str, list[Any]]  # the columns of tables/coefficients.tsv
    details: dict[str, Any]  # tuned penalties, the signature's path, warnings

    def linear_predictors(self, x: Array) -> Array:
        """Patients x draws."""
        return linear_predictors(x, self.draws)


def linear_predictors(x: Array, draws: Array) -> Array:
    # Double precision, so that patients with equal predictors stay tied.
    return np.hstack([x @ draws[rows].T.astype(float) for rows in chunks(*draws.shape)])


@dataclass(frozen=True)
class Model:
    """A fitted model: one component, or one for each competing cause."""

    name: str
    components: list[Component]
    posterior: bool  # whether the draws carry uncertainty
    converged: bool | None  # None without MCMC
    training: dict[str, Any]  # counts, follow-up, the outcome, and how expression was read
    settings: dict[str, Any]
    seed: int  # of the baseline hazard's own uncertainty

    @property
    def genes(self) -> list[Gene]:
        return list(
            dict.fromkeys(
                gene for part in self.components for gene in part.predictors.scaling.genes
            )
        )

    @property
    def covariates(self) -> list[Covariate]:
        """Every clinical variable that the model needs, strata included."""
        parts = [part.predictors for part in self.components]
        return list(
            {item.name: item for part in parts for item in part.covariates + part.strata}.values()
        )

    @property
    def proportional(self) -> bool:
        """Whether the risk score ranks patients as their risk does, at every time."""
        return len(self.components) == 1 and not self.components[0].predictors.strata
