"""Point estimates, Breslow's hazard and the signature, against scikit-survival and closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.util import Surv

from bencox.errors import BencoxError
from bencox.fitting import signature
from bencox.fitting.coxnet import fit_coxnet
from bencox.fitting.ridge import fit_ridge
from bencox.model.risk import predict_risks
from bencox.prepare.design import Design
from bencox.prepare.split import fold_numbers
from bencox.settings.resolved import ComponentSettings
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets
from helpers import COVARIATES, fit, table_cohort, with_draws
from studies.simulate import simulate_genes, simulate_outcome


def design_of(patients, genes, covariates=0):
    random = np.random.default_rng(genes)
    x, clinical = (
        simulate_genes(random, patients, genes),
        random.standard_normal((patients, covariates)),
    )
    return Design(
        x,
        clinical,
        Outcome(*simulate_outcome(random, x[:, 0] + clinical.sum(axis=1) / 2)),
        np.zeros(patients, int),
    )


@pytest.mark.parametrize(("patients", "genes", "penalty"), [(200, 20, 30.0), (50, 120, 5.0)])
def test_ridge_matches_scikit_survival(patients, genes, penalty):
    design = design_of(patients, genes)
    theirs = CoxPHSurvivalAnalysis(alpha=penalty, tol=1e-14).fit(
        design.features, Surv.from_arrays(design.outcome.event, design.outcome.time)
    )
    np.testing.assert_allclose(fit_ridge(design, 1, penalty)[0], theirs.coef_, atol=1e-5)


def test_ridge_copes_with_collinear_genes_few_events_and_a_small_penalty():
    design = design_of(40, 150)
    design.features[:, 1] = design.features[:, 0]
    beta, _ = fit_ridge(design, 1, 1e-3)
    gradient = design.risk_sets.log_likelihood(design.features @ beta)[1] @ design.features
    np.testing.assert_allclose(gradient, 1e-3 * beta, atol=1e-5)
    assert beta[0] == pytest.approx(beta[1])


def test_the_tuning_deviance_is_that_of_scikit_survivals_fits():
    design = design_of(120, 8)
    _, details = fit_ridge(design, 1, criterion="deviance")
    x, y = design.features, Surv.from_arrays(design.outcome.event, design.outcome.time)

    def log_likelihood(rows, beta):
        eta, time = x[rows] @ beta, y["time"][rows]
        return (eta - np.log((time >= time[:, None]) @ np.exp(eta)))[y["event"][rows]].sum()

    folds, added = fold_numbers(y["event"], 5, 1, repeat=0), 0
    for train in (folds != fold for fold in range(1, 6)):
        beta = CoxPHSurvivalAnalysis(alpha=details["penalty"]).fit(x[train], y[train]).coef_
        added += log_likelihood(slice(None), beta) - log_likelihood(train, beta)
    assert min(details["tuning"]["deviance"]) == pytest.approx(-2 * added / y["event"].sum(), 1e-4)


def test_ridge_tuning_finds_an_optimum_inside_its_grid():
    _, details = fit_ridge(design_of(300, 60), 1, criterion="c_index")
    assert 0 < np.argmax(details["tuning"]["c_index"]) < len(details["tuning"]["c_index"]) - 1
    assert details["warnings"] == []


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_coxnet_is_optimal_and_leaves_covariates_unpenalised(l1_ratio):
    design = design_of(300, 30, covariates=2)
    beta, details = fit_coxnet(design, 1, l1_ratio)
    gradient = design.risk_sets.log_likelihood(design.predictors @ beta)[1] @ design.predictors
    penalty, active = details["penalty"], np.flatnonzero(beta[:30])
    assert 0 in active and len(active) < 30
    np.testing.assert_allclose(gradient[30:], 0, atol=0.02 * penalty)
    np.testing.assert_allclose(
        gradient[active],
        penalty * (l1_ratio * np.sign(beta[active]) + (1 - l1_ratio) * beta[active]),
        rtol=0.03,
    )


def posterior_model(table_file, spread):
    point, train = fit(table_cohort(table_file), {"method": "cox", "ties": "breslow"})
    part = point.components[0]
    design, draws = (
        part.predictors.design(train, ComponentSettings()),
        part.mean + spread * np.random.default_rng(0).standard_normal((4000, 12)),
    )
    return train, design, lambda keep: with_draws(point, train, [draws[:keep]])


def test_each_draws_increments_are_scikit_survivals(table_file):
    train, design, model_with = posterior_model(table_file, 0.2)
    etas = model_with(20).components[0].linear_predictors(design.predictors)
    risk_sets = RiskSets(train.outcome)
    ours = np.exp(risk_sets.log_breslow(etas))[::-1].cumsum(axis=0)
    for eta, cumulative in zip(etas.T, ours.T, strict=True):
        theirs = (
            BreslowEstimator()
            .fit(eta, train.outcome.event, train.outcome.time)
            .cum_baseline_hazard_
        )
        np.testing.assert_allclose(cumulative, theirs(risk_sets.time[risk_sets.closing][::-1]))


def test_risk_is_the_mean_of_each_draws_curve_under_gamma_increments(table_file, a_span_per_event):
    """In closed form, to the 0.005 that pooling the patients may cost."""
    train, design, model_with = posterior_model(table_file, 0.1)
    model, days = model_with(1000), np.array([400.0, 1826.25, 4000])
    etas = model.components[0].linear_predictors(design.predictors)
    risk_sets = RiskSets(train.outcome)
    events, times = risk_sets.counts[:, None], risk_sets.time[risk_sets.closing]
    scales = np.exp(etas[:, None] + risk_sets.log_breslow(etas)) / events
    survival = [
        ((1 + scales) ** -events)[:, times <= day].prod(axis=1).mean(axis=1) for day in days
    ]
    np.testing.assert_allclose(
        predict_risks(model, train.patients, days, days)["all"].mean,
        1 - np.transpose(survival),
        atol=0.005,
    )


def test_intervals_carry_the_baselines_gamma_uncertainty(table_file, a_span_per_event):
    train, _, model_with = posterior_model(table_file, 0)
    model, first = model_with(4000), train.outcome.time[train.outcome.event].min()
    days = np.array([first - 1, first])
    risks = predict_risks(model, train.patients.take([0]), days, days)["all"]
    events = (train.outcome.time[train.outcome.event] == first).sum()
    assert risks.mean[0, 0] < risks.mean[0, 1] / 100
    assert np.log1p(-risks.upper[0, 1]) / np.log1p(-risks.mean[0, 1]) == pytest.approx(
        stats.gamma.ppf(0.975, events) / events, rel=0.08
    )


def test_signature_recovers_a_sparse_predictor_exactly():
    design, beta = design_of(200, 40, covariates=1), np.zeros(41)
    beta[[3, 17, 29, 40]] = 1, -0.7, 0.5, 0.3
    full = SimpleNamespace(mean=beta, details={})
    found = signature.choose_gene_set(design, full, 30, 0.999)
    assert sorted(found.columns) == [3, 17, 29]
    np.testing.assert_allclose(
        signature.projection(design, found.columns)[1] @ beta,
        beta[[*found.columns, 40]],
        atol=1e-9,
    )
    assert len(signature.choose_gene_set(design, full, 2, 0.999).columns) == 2


def test_collinear_covariates_are_named_as_the_cause(table_file):
    twice = {"age": {"type": "numeric"}, "again": {"type": "numeric", "column": "age"}}
    with pytest.raises(BencoxError, match="'age', 'again' are collinear"):
        fit(
            table_cohort(table_file, covariates=twice),
            {"method": "cox", "genes": False, "covariates": True},
        )


def test_a_missing_covariate_gets_the_training_median(table_file):
    model, train = fit(
        table_cohort(table_file, covariates=COVARIATES),
        {"method": "cox", "genes": False, "covariates": ["size"]},
        range(100),
    )
    size, values = model.covariates[0], train.patients.clinical.numbers("size")
    assert np.isnan(values).any()
    np.testing.assert_allclose(
        size.basis(train.patients.clinical)[np.isnan(values)], np.log(np.nanmedian(values))
    )
