"""An existing score as a comparator, and the models that an external cohort can support."""

import re

import numpy as np
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import bencox
from bencox.errors import BencoxError, ConfigError
from bencox.evaluation.apply import apply_model
from bencox.model.file import load_model, save_model
from bencox.prepare.split import make_split
from bencox.settings.plan import Plan
from bencox.settings.resolved import PredictionSettings
from evaluation_helpers import estimates
from helpers import CAUSES, COVARIATES, HOSTILE, OUTCOME, fit, read, simulated_table, table_cohort

TABLE = simulated_table(300).assign(patient_id=[f"P{row:03}" for row in range(300)])
TABLE.insert(1, "old index", TABLE[HOSTILE[0]].round(1))
INDEX, DEAD = TABLE["old index"], TABLE["status"] == "dead"
SCORE = {"method": "score", "column": "old index"}


def cohort_of(folder, table=TABLE, name="patients.csv", **changes):
    table.to_csv(folder / name, index=False)
    return table_cohort(folder / name, outcome=OUTCOME | {"causes": CAUSES}, **changes)


def analysis_of(cohort, model, other=None, **keys):
    config = {
        "cohorts": {"mine": cohort, "other": other or cohort},
        "models": {"m": model},
        "analyses": {"mine": {"cohort": "mine", "models": ["null_cox", "m"], **keys}},
    }
    return Plan(config)["mine"]


def test_its_risks_are_those_of_a_cox_model_of_it_alone(tmp_path, a_span_per_event):
    save_model(fit(cohort_of(tmp_path), SCORE | {"ties": "breslow"})[0], tmp_path / "m.bencox")
    found = bencox.predict(load_model(tmp_path / "m.bencox"), TABLE, years=5)
    x, y = TABLE[["old index"]], Surv.from_arrays(DEAD, TABLE["months"])
    curves = CoxPHSurvivalAnalysis().fit(x, y).predict_survival_function(x)
    np.testing.assert_allclose(found["risk"], [1 - curve(60) for curve in curves], atol=1e-5)


@pytest.mark.parametrize("cause", [None, "cancer"])
def test_its_ranking_is_its_own_even_if_the_data_reverse_it(tmp_path, cause):
    found = {}
    for sign in (1, -1):
        cohort = cohort_of(tmp_path, TABLE.assign(**{"old index": sign * INDEX}))
        model, train = fit(cohort, SCORE | {"cause": cause})
        settings = analysis_of(cohort, SCORE | {"cause": cause}).prediction_settings("m", "test")
        parts, record = apply_model(model, train, settings)
        assert ("reverse the score 'old index'" in " ".join(record["warnings"])) == (sign < 0)
        found[sign] = {part.about["cause"]: estimates(part) for part in parts}
    expected = concordance_index_censored(DEAD, TABLE["months"], INDEX)[0]
    assert found[1]["all"]["c_index"] == pytest.approx(expected) and expected > 0.6
    ours, reverse = (found[sign][cause or "all"] for sign in (1, -1))
    for metric in ("c_index", "auc"):
        assert reverse[metric] == pytest.approx(1 - ours[metric])
    assert reverse["brier"] == pytest.approx(ours["brier"])


def test_for_one_cause_the_others_have_a_baseline_alone(tmp_path):
    model, _ = fit(cohort_of(tmp_path), SCORE | {"cause": "cancer"})
    cancer, other = model.components
    y = Surv.from_arrays(TABLE["cause"] == "cancer", TABLE["months"])
    expected = CoxPHSurvivalAnalysis(ties="efron").fit(TABLE[["old index"]], y).coef_
    np.testing.assert_allclose(cancer.summary["mean"], expected, rtol=1e-5)
    assert not other.predictors.terms


@pytest.mark.parametrize("way", ["median", "multiple"])
def test_a_missing_score_is_never_filled(tmp_path, way):
    gaps = TABLE.assign(**{"old index": [np.nan, -9, *INDEX[2:]]})
    cohort, score = cohort_of(tmp_path, gaps), SCORE | {"missing": [-9]}
    analysis = analysis_of(cohort, score, missing_covariates=way)
    for split in ("holdout", "all"):
        labels = make_split(read(cohort), analysis.split_plan(split))
        assert np.flatnonzero(labels == "incomplete").tolist() == [0, 1]
    assert analysis.fit_settings("m", "all").imputations is None
    model, _ = fit(cohort, score, rows=range(2, 300))
    with pytest.raises(BencoxError, match=r"score is missing \(2 patients in all\)"):
        bencox.predict(model, gaps)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cause": "heart"}, "models.m.cause: the cohort's outcome declares the causes 'cancer'"),
        ({"column": "Months"}, "the outcome itself"),
        ({"covariates": True}, "does not take 'covariates'"),
        ({"periods": [5]}, "does not take 'periods'"),
    ],
)
def test_a_faulty_score_is_refused(tmp_path, changes, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        analysis_of(cohort_of(tmp_path), SCORE | changes)


def test_a_declared_covariate_names_the_score_in_each_cohort(tmp_path):
    ours = {"index": {"column": "old index", "type": "numeric", "transform": "spline"}}
    cohort = cohort_of(tmp_path, covariates=ours)
    theirs = {"index": {"column": "NPI", "type": "numeric"}}
    table = TABLE.rename(columns={"old index": "NPI"})
    other = cohort_of(tmp_path, table, "other.csv", covariates=theirs)
    settings = analysis_of(cohort, SCORE, other, external="other").prediction_settings("m", "other")
    model, _ = fit(cohort, SCORE)
    (found,), _ = apply_model(model, read(other), settings)
    assert model.components[0].predictors.terms == ["index"]
    np.testing.assert_array_equal(found.ranking, INDEX)


RENAMED = TABLE.set_axis([*TABLE.columns[:-12], *(f"X{j}" for j in range(12))], axis=1)


@pytest.mark.parametrize(
    ("model", "table", "reason"),
    [
        (SCORE, TABLE.drop(columns="old index"), "no column 'old index'"),
        (SCORE, TABLE.assign(**{"old index": INDEX.shift()}), "missing for 1 patient"),
        ({"method": "cox", "covariates": ["age", "er"]}, TABLE, "lacks the covariates 'er'"),
        ({"method": "cox"}, RENAMED, "has none of the model's features"),
    ],
)
def test_a_model_that_a_cohort_cannot_support_is_named_not_scored(tmp_path, model, table, reason):
    cohort, genes = cohort_of(tmp_path, covariates=COVARIATES), table.columns[-12:]
    other = cohort_of(tmp_path, table, "other.csv", covariates={"age": COVARIATES["age"]})
    other["genes"] = {"first": genes[0], "last": genes[-1]}
    analysis = analysis_of(cohort, model, other, external="other")
    settings = PredictionSettings(**analysis.prediction_settings("m", "other").plain())
    parts, record = apply_model(fit(cohort, model)[0], read(other), settings)
    assert parts == [] and reason in record["external"]["not_scored"]
    assert record["warnings"][0].startswith("Model m is not scored in other")
