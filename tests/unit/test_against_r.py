"""Fits, predictions and metrics against R's values, which tests/oracle/make_values.R made."""

import json

import numpy as np
import pandas as pd
import pytest

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.accuracy import net_benefit
from bencox.evaluation.predictions import GRID_POINTS, Predictions
from bencox.evaluation.proportional_hazards import check_component
from bencox.fitting.ridge import fit_ridge
from bencox.model.risk import predict_risks
from bencox.prepare.design import Design
from bencox.settings.resolved import ComponentSettings
from bencox.survival.followup import median_follow_up
from bencox.survival.outcome import Outcome
from evaluation_helpers import estimates
from helpers import ROOT, fit

pytestmark = pytest.mark.usefixtures("a_span_per_event")
R = json.loads((ROOT / "tests/oracle/values.json").read_text())
DATA = pd.read_csv(ROOT / "tests/oracle/simulated_cohort.csv")
COHORT = {
    "table": str(ROOT / "tests/oracle/simulated_cohort.csv"),
    "genes": {"first": "g1", "last": "g3"},
    "outcome": {
        **{"time": "days", "unit": "days", "status": "event", "event": [1], "censored": [0]},
        "causes": {"column": "cause", "values": {"first": [1], "second": [2]}},
    },
    "covariates": {
        "age": {"type": "numeric"},
        "curved": {"column": "age", "type": "numeric", "transform": "spline"},
        "grade": {"type": "categorical", "reference": "a"},
        "er": {"type": "categorical"},
    },
}


def risks_of(**settings):
    model, cohort = fit(COHORT, {"method": "cox", "ties": "breslow", **settings})
    times = np.array(R["times"], float)
    return model, {
        cause: found.mean
        for cause, found in predict_risks(
            model, cohort.patients.take(range(8)), times, times
        ).items()
    }


def test_stratified_coefficients_errors_and_risks():
    model, risks = risks_of(covariates=["age", "grade"], strata=["er"])
    part = model.components[0]
    per_unit = np.r_[part.predictors.blocks["expression"].sd, 1, 1, 1]
    np.testing.assert_allclose(part.summary["mean"] / per_unit, R["stratified"]["coef"], atol=1e-6)
    np.testing.assert_allclose(part.summary["sd"] / per_unit, R["stratified"]["se"], rtol=1e-4)
    np.testing.assert_allclose(risks["all"], R["stratified"]["risk"], atol=1e-6)


def test_cumulative_incidence_matches_survfit():
    _, risks = risks_of(
        genes=False, covariates=["age", "grade"], causes={"first": {}, "second": {}}
    )
    for cause in ("first", "second"):
        np.testing.assert_allclose(risks[cause], R["same_predictors"][cause], atol=1e-5)


def test_causes_with_their_own_predictors_match_risk_regression():
    _, risks = risks_of(
        covariates=["age"], causes={"first": {"strata": ["er"]}, "second": {"genes": False}}
    )
    np.testing.assert_allclose(risks["all"], R["own_predictors"]["all"], atol=1e-5)
    np.testing.assert_allclose(risks["first"] + risks["second"], risks["all"], atol=1e-6)
    np.testing.assert_allclose(risks["first"], R["own_predictors"]["first"], atol=1e-5)


def test_a_spline_reports_its_quartile_contrast():
    model, _ = risks_of(genes=False, covariates=["curved"])
    assert model.components[0].summary["mean"][-1] == pytest.approx(R["spline_contrast"], abs=1e-6)


def test_schoenfeld_tests_match_cox_zph():
    settings = {"genes": False, "covariates": ["age", "grade"], "strata": ["er"], "ties": "breslow"}
    model, cohort = fit(COHORT, {"method": "cox", **settings})
    design = model.components[0].predictors.design(cohort, ComponentSettings())
    tests, _ = check_component(model.components[0], design, design)
    assert tests["term"].tolist() == ["age", "grade", "global"]
    np.testing.assert_allclose(tests["chi_square"], R["schoenfeld"]["chi_square"], rtol=1e-4)
    np.testing.assert_allclose(tests["p_value"], R["schoenfeld"]["p"], rtol=1e-4)


def test_ridge_with_a_covariate_and_strata():
    columns = (
        DATA[["g1", "g2", "g3"]],
        DATA[["age"]],
        DATA["days"],
        DATA["event"] == 1,
        (DATA["er"] == "pos").astype(int),
    )
    genes, age, days, event, stratum = (column.to_numpy() for column in columns)
    np.testing.assert_allclose(
        fit_ridge(Design(genes, age, Outcome(days, event), stratum), 1, 50)[0],
        R["ridge"],
        atol=1e-6,
    )


@pytest.mark.parametrize(
    ("cause", "metric"), [(cause, metric) for cause in ("all", "first") for metric in R[cause]]
)
def test_metric(cause, metric):
    time, risk, status = (
        DATA[name].to_numpy() for name in ("days", "risk", "event" if cause == "all" else "cause")
    )
    years = (R["day"] + 1e-6) / DAYS_PER_YEAR
    about = {"cause": cause, "horizon_years": years, "ibs_years": years}
    about |= {"dataset": "test", "ranked_by": "risk"}
    columns = {
        "time_days": time,
        "status": status,
        "risk": risk,
        "curve": np.outer(risk, np.ones(GRID_POINTS)),
    }
    found = estimates(Predictions(about, columns)) | {
        "net_benefit": net_benefit(time, status, risk, R["day"], 0.4)
    }
    assert found[metric] == pytest.approx(R[cause][metric], rel=1e-6, abs=1e-9)


def test_median_follow_up():
    assert (
        median_follow_up(DATA["days"].to_numpy(), DATA["event"].to_numpy() == 1)
        == R["median_follow_up"]
    )
