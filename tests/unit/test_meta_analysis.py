"""Each study's figures and their summary, against metafor and scikit-survival."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.meta_analysis import random_effects
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import PredictionTable
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.study_tables import study_tables
from helpers import ROOT, simulated_predictions


@pytest.mark.parametrize("case", json.loads((ROOT / "tests/oracle/meta_analysis.json").read_text()))
def test_the_summary_is_metafors(case):
    found = random_effects(np.array(case["y"]), np.array(case["se"]))
    assert found.estimate == pytest.approx(case["estimate"], abs=1e-6)
    assert found.interval() == pytest.approx(case["interval"], abs=1e-5)
    usual = found._replace(least_variance=0).prediction_interval()
    assert usual == pytest.approx(case["prediction"], abs=1e-5)
    assert np.ptp(found.prediction_interval()) >= np.ptp(usual)
    assert [found.tau, found.i_squared] == pytest.approx([case["tau"], case["i_squared"]], abs=1e-5)


def test_the_prediction_interval_covers_where_the_usual_one_does_not():
    """Ten studies of unequal size, with an I-squared of about a quarter."""
    random, errors, tau = np.random.default_rng(1), np.geomspace(0.7, 1.5, 10), 0.55
    found = [random_effects(random.normal(0, np.hypot(errors, tau)), errors) for _ in range(300)]

    def coverage(summaries):
        return np.mean([np.ptp(norm(0, tau).cdf(own.prediction_interval())) for own in summaries])

    assert coverage(own._replace(least_variance=0) for own in found) < 0.92 < 0.95 < coverage(found)


def external_tables(sizes):
    parts = []
    for seed, size in enumerate(sizes):
        own = simulated_predictions(size, seed)
        columns = own.columns | {"stratum": np.zeros(size, int), "patient_id": np.arange(size)}
        parts.append(Predictions(own.about | {"dataset": f"cohort{seed}"}, columns))
    sets = list(patient_sets(PredictionTable(parts)))
    return parts, study_tables(evaluate(sets, joined_shards([bootstrap_shard(sets, 1, 100)])), [])


def test_each_cohort_has_its_cox_figures_and_the_summary_follows_from_the_table():
    parts, tables = external_tables([80, 120, 100, 12])
    each = tables["studies"].set_index(["metric", "study"])
    score, outcome = (
        parts[1]["risk_score"],
        Surv.from_arrays(parts[1]["status"], parts[1]["time_days"]),
    )
    (slope,) = CoxPHSurvivalAnalysis(ties="efron").fit(score[:, None], outcome).coef_
    assert each["estimate"]["calibration_slope", "cohort1"] == pytest.approx(slope, 1e-4)
    per_sd = each.loc["hazard_ratio_per_sd", "cohort1"]
    assert per_sd["estimate"] == pytest.approx(np.exp(slope * score.std(ddof=1)), 1e-4)
    assert per_sd["lower"] * per_sd["upper"] == pytest.approx(per_sd["estimate"] ** 2)

    c, overall = each.loc["c_index"][:3], tables["meta_analysis"].set_index("metric").loc["c_index"]
    errors = c["se"] / (c["estimate"] * (1 - c["estimate"]))
    found = random_effects(logit(c["estimate"].to_numpy()), errors.to_numpy())
    limits = overall[["prediction_lower", "prediction_upper"]].to_numpy(float)
    assert limits == pytest.approx(expit(found.prediction_interval()))
    assert overall["studies"] == 3
    assert "leaves out 'cohort3'" in overall["note"]


def test_two_cohorts_have_a_mean_and_no_prediction():
    overall = external_tables([80, 90])[1]["meta_analysis"].set_index("metric").loc["c_index"]
    assert overall["lower"] < overall["estimate"] < overall["upper"]
    assert np.isnan(overall["prediction_lower"])
