"""What every method yields: preprocessing, coefficient draws and a baseline hazard per draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks
from bencox.cohort.outcome import ALL
from bencox.inputs.columns import Columns
from bencox.inputs.genes import Gene
from bencox.model.baseline import Baseline, Breslow
from bencox.prepare.covariates import Covariate
from bencox.prepare.predictors import Predictors


@dataclass(frozen=True)
class Format1Baselines:
    """What only a format 1 file has, by stratum. Its mean risks leave the baseline's noise out."""

    exact: dict[int, Breslow]
    with_noise: dict[int, Baseline]


@dataclass(frozen=True)
class Component:
    """One cause's Cox model. A point estimate has one draw."""

    cause: str
    predictors: Predictors
    mean: Array  # of the standardised coefficients, over all the sampler's draws
    draws: Array  # draws x terms
    baselines: dict[int, Baseline]  # by stratum, for those that had events
    summary: dict[str, list[Any]]  # the columns of tables/coefficients.tsv
    details: dict[str, Any]  # tuned penalties, the signature's path, warnings
    format_1: Format1Baselines | None = None

    @property
    def interval_baselines(self) -> dict[int, Baseline]:
        return self.format_1.with_noise if self.format_1 else self.baselines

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

    @property
    def format(self) -> int:
        """Of the file that holds this model as it is."""
        return 1 if any(part.format_1 for part in self.components) else 2

    @property
    def follow_up_days(self) -> float:
        return self.training["follow_up_years"] * DAYS_PER_YEAR

    @property
    def causes(self) -> list[str]:
        """What it predicts: any event, and then each competing cause."""
        return list(dict.fromkeys([ALL, *(part.cause for part in self.components)]))

    @property
    def warnings(self) -> list[str]:
        """What its fit gave cause for."""
        notes = [note for part in self.components for note in part.details.get("warnings", [])]
        return [f"Model {self.name}: {note}." for note in dict.fromkeys(notes)]

    def strata_of(self, clinical: Columns) -> dict[tuple[int, ...], Array]:
        """The rows of the patients who share their stratum in every component."""
        strata = np.column_stack([part.predictors.stratum(clinical) for part in self.components])
        return {
            tuple(shared.tolist()): np.flatnonzero((strata == shared).all(axis=1))
            for shared in np.unique(strata, axis=0)
        }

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
