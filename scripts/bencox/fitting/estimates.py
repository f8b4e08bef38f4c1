"""Point estimates: Cox, ridge, lasso and elastic net."""

import numpy as np

from bencox.errors import CannotFit, listing
from bencox.fitting.components import component_from_estimate
from bencox.fitting.coxnet import fit_coxnet
from bencox.fitting.ridge import fit_ridge
from bencox.model.fitted import Component, Details
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors
from bencox.settings.models import Cox, ElasticNet, Lasso, Ridge
from bencox.survival.cox import fit_cox

UNBOUNDED_SD = 20


def _unpenalised(cause: str, predictors: Predictors, design: Design) -> Component:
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
    return component_from_estimate(cause, predictors, design, estimate, details, covariance)


def fit_point_estimate(
    cause: str,
    predictors: Predictors,
    design: Design,
    method: Cox | Ridge | Lasso | ElasticNet,
    seed: int,
) -> Component:
    """`seed` deals the folds that tune a penalty. Without features there is nothing to penalise."""
    if isinstance(method, Cox) or not design.feature_count:
        return _unpenalised(cause, predictors, design)
    # The penalty does not reach the covariates, so they must have an estimate of their own.
    fit_cox(design.covariates, design.risk_sets, terms=predictors.covariate_terms)
    if isinstance(method, Ridge):
        estimate, details = fit_ridge(design, seed, method.penalty, method.tune)
    else:
        estimate, details = fit_coxnet(
            design, seed, 1.0 if isinstance(method, Lasso) else method.l1_ratio, method.tune
        )
    return component_from_estimate(cause, predictors, design, estimate, details)
