"""Fits of simulated cohorts: the workflow's own code, with shorter chains and no gate."""

from collections.abc import Iterator

import numpy as np

from bencox.cohort.cohort import Cohort
from bencox.fitting.fit import Fit, fit
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.models import Method
from bencox.settings.resolved import ComponentSettings, FitSettings

Rows = Iterator[dict[str, object]]
SHORT_CHAINS = PosteriorSettings(
    chains=2, warmup=200, draws=500, thin=1, adapt_delta=0.8, continuations=0
)


def fit_simulated(
    train: Cohort, method: Method, seed: int, sampler: PosteriorSettings = SHORT_CHAINS
) -> Fit:
    """On every feature of every block."""
    others = [name for name in train.patients.blocks if name != EXPRESSION]
    settings = FitSettings(
        method=method,
        components=[ComponentSettings(blocks=others)],
        seed=seed,
        filter=FilterSettings(variance_quantile=0),
        sampler=sampler.only(PosteriorSettings, seed=seed),
    )
    return fit(method.method, train, settings)


def divergent_share(fitted: Fit) -> float:
    if not fitted.posteriors:
        return np.nan
    chains = fitted.posteriors[ALL].chains
    return float(chains["divergences"].sum() / (chains["draws"] * chains["thin"]).sum())
