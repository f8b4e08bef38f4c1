"""Point estimates: Cox, ridge, lasso and elastic net."""

from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, listing
from bencox.fitting.components import component_from_estimate
from bencox.fitting.coxnet import fit_coxnet
from bencox.fitting.ridge import fit_ridge
from bencox.fitting.rubin import pool_summaries
from bencox.fitting.summary import summarise_estimate
from bencox.model.fitted import Component, Details, Summary
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors
from bencox.prepare.training_sets import Designs
from bencox.settings.models import Cox, ElasticNet, Lasso, Ridge, Score
from bencox.survival.cox import fit_cox

UNBOUNDED_SD = 20


class _Estimate(NamedTuple):
    coefficients: Array
    details: Details
    summary: Summary | None = None  # only an unpenalised estimate has intervals


def _unpenalised(predictors: Predictors, design: Design) -> _Estimate:
    genes = len(predictors.features) * (len(predictors.periods) + 1)
    if genes >= (events := design.outcome.events):
        raise CannotFit(
            f"method cox cannot fit {genes:,} genes to {events:,} events. Set `genes: false`, or"
            " use ridge or ben."
        )
    terms = predictors.fitted_terms
    estimate, covariance = fit_cox(design.predictors, design.risk_sets, terms=terms)
    details = Details(warnings=[])
    if len(unbounded := np.array(terms)[np.diag(covariance) > UNBOUNDED_SD**2]):
        details["warnings"].append(
            f"the data do not bound the coefficients of {listing(unbounded)}"
        )
    return _Estimate(estimate, details, summarise_estimate(predictors, estimate, covariance))


def _penalised(
    predictors: Predictors, design: Design, method: Ridge | Lasso | ElasticNet, seed: int
) -> _Estimate:
    # The penalty does not reach the covariates, so they must have an estimate of their own.
    fit_cox(design.covariates, design.risk_sets, terms=predictors.covariate_terms)
    if isinstance(method, Ridge):
        return _Estimate(*fit_ridge(design, seed, method.penalty, method.tune))
    return _Estimate(*fit_coxnet(design, seed, method.l1_ratio, method.tune))


def fit_point_estimate(
    cause: str,
    predictors: Predictors,
    designs: Designs,
    method: Cox | Ridge | Lasso | ElasticNet,
    seed: int,
) -> Component:
    """`seed` deals the folds that tune a penalty. Without features there is nothing to penalise.

    Several imputations are fitted and tuned apart, and averaged. The first one's tuning is shown.
    """
    fits = [
        _unpenalised(predictors, design)
        if isinstance(method, Cox) or not design.feature_count
        else _penalised(predictors, design, method, seed)
        for design in designs
    ]
    estimate, summary = np.mean([own.coefficients for own in fits], axis=0), fits[0].summary
    if len(fits) > 1 and summary:
        complete_df = max(designs[0].outcome.events - len(estimate), 1)
        summary = pool_summaries([own.summary for own in fits if own.summary], complete_df)
    notes = dict.fromkeys(note for own in fits for note in own.details.get("warnings", []))
    details: Details = {**fits[0].details, "warnings": list(notes)}
    if isinstance(method, Score) and (estimate < 0).any():
        details["warnings"].append(
            f"the training patients reverse the score '{method.column}': those with higher values"
            " did better. Its C and AUC still take higher as worse, while its risks follow the"
            " data. If lower is meant to be worse, negate the column"
        )
    return component_from_estimate(cause, predictors, designs, estimate, details, summary)
