"""Lasso and elastic-net Cox through scikit-survival, with unpenalised covariates."""

import warnings

import numpy as np

from bencox.arrays import Array
from bencox.fitting.tuning import Tuning
from bencox.model.fitted import Details
from bencox.prepare.design import Design
from bencox.settings.models import Criterion
from bencox.survival.cox import fit_cox
from bencox.survival.penalised import elastic_net_path

PATH_LENGTH = 30


def _path(design: Design, x: Array, rows: Array, penalties: Array, l1_ratio: float) -> Array:
    """Coefficients (terms x penalties). The path ends early where the fit saturates."""
    if design.study is not None:  # scikit-survival has no baseline per study
        risk_sets = design.take(np.flatnonzero(rows)).risk_sets
        return elastic_net_path(
            x[rows], risk_sets, design.penalised, penalties * rows.mean(), l1_ratio
        )
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    factors = design.penalised.astype(float)
    # scikit-survival averages the likelihood, and rescales the factors to a mean of one.
    alphas = penalties / len(design.outcome.time) * factors.mean()
    outcome = Surv.from_arrays(design.outcome.event[rows], design.outcome.time[rows])
    while True:
        estimator = CoxnetSurvivalAnalysis(alphas=alphas, l1_ratio=l1_ratio, penalty_factor=factors)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "all coefficients are zero")
                return estimator.fit(x[rows], outcome).coef_
        except ArithmeticError:  # the smallest penalties separate the patients perfectly
            if len(alphas) == 1:
                raise
            alphas = alphas[: len(alphas) * 3 // 4]


def fit_coxnet(
    design: Design, seed: int, l1_ratio: float, criterion: Criterion = "deviance"
) -> tuple[Array, Details]:
    """Coefficients at the penalty that cross-validation prefers."""
    x, risk_sets = design.predictors, design.risk_sets
    clinical, _ = fit_cox(design.covariates, risk_sets)
    _, residuals = risk_sets.log_likelihood(design.covariates @ clinical)
    first_gene_enters = np.abs(residuals @ design.features).max() / l1_ratio
    penalties = first_gene_enters * np.geomspace(
        1, 0.03 if x.shape[1] > design.outcome.events else 0.005, PATH_LENGTH
    )
    tuning = Tuning(design, seed, criterion)
    paths = [_path(design, x, ~fold, penalties, l1_ratio) for fold in tuning.held_out]
    on_everyone = _path(design, x, np.ones(len(x), bool), penalties, l1_ratio)
    for step in range(min(path.shape[1] for path in [*paths, on_everyone])):
        tuning.add(penalties[step], [x @ path[:, step] for path in paths])
    return on_everyone[:, tuning.best], tuning.details()
