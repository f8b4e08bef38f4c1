"""Delayed entry, Efron's ties, periods and interactions against R's survival package, whose
values tests/oracle/make_design_values.R made."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bencox.arrays import DAYS_PER_YEAR
from bencox.fitting.components import component_from_draws, component_from_estimate
from bencox.fitting.summary import summarise_estimate
from bencox.model.file import load_model, save_model
from bencox.model.risk import predict_risks
from helpers import ROOT, fit
from stan_helpers import Fast, sample

pytestmark = pytest.mark.usefixtures("a_span_per_event")
R = json.loads((ROOT / "tests/oracle/design_values.json").read_text())
TABLE = ROOT / "tests/oracle/truncated_cohort.csv"
OUTCOME = {
    **{"time": "years", "unit": "years", "status": "event", "event": [1], "censored": [0]},
    "causes": {"column": "cause", "values": {"first": [1], "second": [2]}},
}
MODELS = {
    "entry": {"strata": ["er"], "ties": "breslow"},
    "efron": {"strata": ["er"], "ties": "efron"},
    "interactions": {
        "strata": ["er"],
        "ties": "efron",
        "interactions": [["age", "grade"], ["age", "er"]],
    },
    "periods": {"ties": "efron", "periods": [2, 5]},
}


def cox(case, **more):
    cohort = {
        "table": str(TABLE),
        "genes": {"first": "g1", "last": "g2"},
        "outcome": OUTCOME if case == "efron" else OUTCOME | {"entry": "entry"},
        "covariates": {
            "age": {"type": "numeric"},
            "grade": {"type": "categorical", "reference": "a"},
            "er": {"type": "categorical", "reference": "neg"},
        },
    }
    return fit(cohort, {"method": "cox", "covariates": ["age", "grade"], **MODELS[case], **more})


def risks(model, train, cause="all"):
    days = np.array(R["times"]) * DAYS_PER_YEAR
    return predict_risks(model, train.patients.take(range(6)), days, days)[cause].mean


def per_unit(part):
    """The summary in R's units and order, which puts the interaction with a stratum first."""
    table = pd.DataFrame(part.summary)
    if part.predictors.periods:
        table = table[table["kind"] == "period"]
    sd = np.ones(len(table))
    sd[table["block"] == "expression"] = np.resize(
        part.predictors.blocks["expression"].sd, (table["block"] == "expression").sum()
    )
    values = table[["mean", "sd"]].to_numpy(float) / sd[:, None]
    return (values[[0, 1, 2, 3, 4, 7, 5, 6]] if part.predictors.interactions else values).T


def assert_agrees(model, train, case):
    mean, sd = per_unit(model.components[0])
    np.testing.assert_allclose(mean, R[case]["coef"], atol=1e-4)
    np.testing.assert_allclose(sd, R[case]["se"], rtol=2e-3)
    np.testing.assert_allclose(risks(model, train), R[case]["risk"], atol=1e-4)


def flat_prior(model, train, folder):
    """The kernel, with every column as a covariate under a prior of no weight."""
    predictors = model.components[0].predictors
    design = predictors.training_design(train, model.fit_settings.components[0])
    x = design.predictors
    fast = Fast(folder, replace(design, features=x[:, :0], covariates=x, block_sizes=None))
    fast.data["covariate_prior_sd"] = 1e6
    return fast, design


@pytest.mark.parametrize("case", MODELS)
def test_cox_and_its_file(case, tmp_path):
    model, train = cox(case)
    save_model(model, tmp_path / "m.bencox")
    assert_agrees(load_model(tmp_path / "m.bencox"), train, case)


def test_cumulative_incidence_with_periods():
    model, train = cox("periods", causes={"first": {}, "second": {}})
    np.testing.assert_allclose(risks(model, train, "first"), R["incidence"], atol=1e-5)


@pytest.mark.parametrize("case", MODELS)
def test_the_kernels_mode_and_curvature(case, tmp_path):
    model, train = cox(case)
    fast, design = flat_prior(model, train, tmp_path)
    size = len(design.penalised)
    plainly = {"covariate_centre": [0] * size, "covariate_whitening": np.eye(size).tolist()}
    mode, steps, values = np.zeros(size), 0.01 * np.eye(size), []
    for _ in range(7):
        value, gradient = fast(mode + np.vstack([np.zeros(size), steps, -steps]), **plainly)
        covariance = np.linalg.inv((gradient[size + 1 :] - gradient[1 : size + 1]) / 0.02)
        mode, values = mode + covariance @ gradient[0], [*values, value[0]]
    assert values[-1] - values[0] == pytest.approx(R[case]["gain"], abs=1e-3)
    predictors = model.components[0].predictors
    summary = summarise_estimate(predictors, mode, covariance)
    part = component_from_estimate("all", predictors, [design], mode, {}, summary)
    assert_agrees(replace(model, components=[part]), train, case)


def test_the_posterior_under_a_flat_prior_is_close_to_the_estimate(tmp_path):
    model, train = cox("periods")
    fast, design = flat_prior(model, train, tmp_path)
    draws = sample(fast.problem, draws=1000).coefficients
    part = component_from_draws("all", model.components[0].predictors, [design], draws, 1000)
    mean, sd = per_unit(part)
    np.testing.assert_array_less(np.abs(mean - R["periods"]["coef"]), 0.2 * sd)
    np.testing.assert_allclose(sd, R["periods"]["se"], rtol=0.12)
    posterior = replace(model, components=[part], has_posterior=True)
    np.testing.assert_allclose(risks(posterior, train), R["periods"]["risk"], atol=0.02)
