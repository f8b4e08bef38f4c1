"""A Cox model of a score that was not fitted to these patients, beside their covariates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.errors import CannotFit
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.prepare.scaling import Scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.settings.cohorts import EXPRESSION, CovariateSettings
from bencox.settings.resolved import ComponentSettings
from bencox.survival.cox import fit_cox

Declared = Mapping[str, CovariateSettings]


def adjustment_for(
    component: ComponentSettings, covariates: Declared, strata: Declared
) -> ComponentSettings:
    """These clinical terms, beside one block to hold the slopes."""
    # No slope depends on a reference level, and the patients at hand may lack the declared one.
    covariates, strata = (
        {key: item.model_copy(update={"reference": None}) for key, item in own.items()}
        for own in (covariates, strata)
    )
    pairs = [own for own in component.interactions if set(own) <= {*covariates, *strata}]
    terms = {"covariates": covariates, "strata": strata, "interactions": pairs}
    return component.only(ComponentSettings, genes=True, blocks=[], periods=[], **terms)


def fit_slopes(
    cohort: Cohort,
    score: Array,
    levels: Mapping[str, Array],
    component: ComponentSettings,
    variance_factor: float,
    imputations: int | None = None,
    seed: int = 0,
) -> tuple[Array, Array]:
    """Each level's log hazard ratio per SD of the score, and their covariance."""
    indicators = np.column_stack(list(levels.values()))
    rows = np.flatnonzero(indicators.any(axis=1))
    if not np.ptp(score[rows]):
        raise CannotFit("every patient has the same gene score")
    z = (score[rows] - score[rows].mean()) / score[rows].std(ddof=1)
    cohort, count = cohort.take(rows), len(levels)
    slopes = [Gene(f"the gene score in {level}") for level in levels]
    values = (z[:, None] * indicators[rows]).astype(np.float32)
    block = Block(
        "the gene score", cohort.patients.ids, slopes, values, study=cohort.patients.study
    )
    sets = TrainingSets(
        replace(cohort, patients=Patients.of_expression(block, cohort.patients.clinical)),
        {EXPRESSION: Scaling(slopes, np.zeros(count), np.ones(count))},
        component,
        "standard",
        imputations,
        seed,
    )
    fits = [fit_cox(design.predictors, design.risk_sets, terms=sets.terms) for design in sets]
    estimates = np.array([estimate[:count] for estimate, _ in fits])
    covariance = np.mean([own[:count, :count] for _, own in fits], axis=0)
    if len(fits) > 1:  # Rubin's rules
        covariance += (1 + 1 / len(fits)) * np.cov(estimates, rowvar=False)
    # The folds' dependence doubles the variance of the slope that the levels have in common. It
    # moves them all alike, and so leaves their differences alone.
    common = 1 / np.linalg.inv(covariance).sum()
    return estimates.mean(axis=0), covariance + (variance_factor - 1) * common


def hazard_ratio(weights: Array, slopes: Array, covariance: Array) -> Array:
    """With its 95% limits."""
    margin = ndtri(0.975) * np.sqrt(weights @ covariance @ weights)
    with np.errstate(over="ignore"):
        return np.exp(weights @ slopes + np.array([0, -margin, margin]))
