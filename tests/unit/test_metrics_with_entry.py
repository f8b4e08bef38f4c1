"""Curves, metrics and checks under delayed entry, against R and against an untruncated cohort.

tests/oracle/entry_metrics.R made R's values.
"""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.accuracy import net_benefit
from bencox.evaluation.bootstrap import resample
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.prediction_table import prediction_rows
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.proportional_hazards import check_component
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot
from bencox.figures.risk_groups import risk_groups
from bencox.settings.labels import Labels
from bencox.survival import followup
from bencox.survival.concordance import concordance, harrell_c
from bencox.survival.followup import FollowUp
from evaluation_helpers import (
    estimates,
    fold_tables,
    held_out_tables,
    identified,
    table_of_folds,
    weighted_metrics,
)
from helpers import ROOT, fit
from studies.truncated import true_predictions

R = json.loads((ROOT / "tests/oracle/entry_metrics.json").read_text())
DATA = pd.read_csv(ROOT / "tests/oracle/entry_metrics.csv")
ENTRY, DAYS, CAUSE, SCORE = (DATA[name].to_numpy() for name in ("entry", "days", "cause", "score"))
COHORT = {
    "table": str(ROOT / "tests/oracle/entry_metrics.csv"),
    "genes": {"first": "g1", "last": "g1"},
    "outcome": {
        **{"time": "days", "entry": "entry", "unit": "days"},
        **{"status": "event", "event": [1], "censored": [0]},
    },
    "covariates": {
        "age": {"type": "numeric"},
        "curved": {"column": "age", "type": "numeric", "transform": "spline"},
        "grade": {"type": "categorical", "reference": "a"},
        "er": {"type": "categorical"},
    },
}
TEN_YEARS = 10 * DAYS_PER_YEAR
GROUPED = ["gnd", "gnd_df", "gnd_p", "gnd_paper"]


def changed(part, **columns):
    return Predictions(part.about, part.columns | columns)


def performance(part):
    return held_out_tables([part], 100)["performance"].set_index("metric")


def words_of(figure):
    return " ".join(text.get_text() for text in figure.texts).replace("\n", " ")


def test_kaplan_meier_and_aalen_johansen_match_survfit():
    times, survival, log_variance = followup.kaplan_meier(DAYS, CAUSE > 0, ENTRY)
    at = np.searchsorted(times, R["days"], "right") - 1
    lower, upper = followup.log_log_interval(survival[at], log_variance[at])
    at_risk = followup.number_at_risk(DAYS, ENTRY, np.array(R["days"]))
    found = {"surv": survival[at], "lower": lower, "upper": upper, "n.risk": at_risk}
    for name, values in R["kaplan_meier"].items():
        np.testing.assert_allclose(found[name], values, rtol=1e-5, err_msg=name)
    risks = [followup.observed_risk(DAYS, CAUSE, day, ENTRY) for day in R["days"]]
    np.testing.assert_allclose(risks, R["aalen_johansen"])
    assert followup.median_follow_up(DAYS, CAUSE > 0, ENTRY) == R["median_follow_up"]


def test_the_weights_share_out_the_cohort_as_survfit_does():
    for day, incidence in zip(R["days"], R["aalen_johansen"], strict=True):
        case, (weights,) = FollowUp(DAYS, CAUSE, entry=ENTRY).at_horizon(day)
        assert weights.mean() == pytest.approx(1)
        assert (weights * case).mean() == pytest.approx(incidence)


def test_concordance_matches_r():
    stratum = (DATA["er"] == "pos").to_numpy(int)
    assert concordance(DAYS, CAUSE > 0, SCORE, entry=ENTRY) == pytest.approx(R["c_index"])
    assert concordance(DAYS, CAUSE > 0, SCORE, stratum=stratum, entry=ENTRY) == pytest.approx(
        R["c_within_strata"]
    )
    days, entry = DAYS + DATA["patient_id"].to_numpy() / 100, ENTRY + 10 * (ENTRY > 0)
    assert harrell_c(FollowUp(days, CAUSE, entry=entry), SCORE) == pytest.approx(R["c_of_a_cause"])


def checked(**choices):
    choices = {"genes": False, "covariates": ["age", "grade"], "strata": ["er"]} | choices
    model, cohort = fit(COHORT, {"method": "cox", "ties": "breslow", **choices})
    (part,), (settings,) = model.components, model.fit_settings.components
    return check_component(part, part.predictors.design(cohort, settings), None)


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("breslow", {}),
        ("efron", {"ties": "efron"}),
        ("interactions", {"interactions": [["age", "grade"]]}),
        ("periods", {"periods": [3], "ties": "efron"}),
    ],
)
def test_schoenfeld_tests_match_cox_zph(name, choices):
    found = checked(**choices)[0]["chi_square"].to_numpy(float)
    if name == "periods":  # R's global test also gives each period a trend of its own
        found = found[:-1]
    np.testing.assert_allclose(found, R["cox_zph"][name], rtol=1e-4)


def test_an_interaction_with_a_spline_is_shown_by_its_quartile_contrasts():
    tests, over_time = checked(covariates=["curved", "grade"], interactions=[["curved", "grade"]])
    shown = over_time["term"].unique()
    assert tests["p_value"].notna().all()
    assert [" vs " in term and "curved" in term for term in shown] == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("competing", [False, True])
def test_metrics_recover_the_untruncated_cohort_and_ignoring_entry_does_not(competing):
    """The tolerances are about three standard errors of a difference."""
    whole = true_predictions(30_000, 0, competing, late=0, lost=False)
    truncated = true_predictions(30_000, 1, competing)
    truth, found = estimates(whole), estimates(truncated)
    ignored = estimates(changed(truncated, entry_days=np.zeros(30_000)))
    tolerances = {
        **{"auc": 0.015, "uno_c": 0.01, "ibs": 0.004, "brier": 0.006, "scaled_brier": 0.025},
        **{"observed_expected": 0.025, "calibration_in_the_large": 0.07, "ici": 0.01},
        **{"calibration_intercept": 0.07, "calibration_slope": 0.08},
    }
    for metric in tolerances.keys() & truth.keys():
        assert found[metric] == pytest.approx(truth[metric], abs=tolerances[metric]), metric
    for metric in ("ibs", "observed_expected", "calibration_in_the_large", "ici"):
        assert abs(ignored[metric] - truth[metric]) > tolerances[metric], metric
    for threshold in (0.2, 0.5):
        ours, theirs = (
            net_benefit(p["time_days"], p["status"], p["risk"], TEN_YEARS, threshold, p.entry)
            for p in (truncated, whole)
        )
        assert ours == pytest.approx(theirs, abs=0.025)


@pytest.mark.parametrize("competing", [False, True])
def test_entry_before_anything_happens_changes_no_weighted_metric(competing):
    plain = true_predictions(competing=competing, late=0)
    early = changed(plain, entry_days=np.full(400, plain["time_days"].min() / 2))
    found, expected = estimates(early), estimates(plain)
    # With any delayed entry, these weight patients whom the plain forms simply count.
    reweighted = {"observed_expected", "ici", "c_index" if competing else ""}
    for metric in expected.keys() - {*GROUPED, *reweighted}:
        assert found[metric] == pytest.approx(expected[metric]), metric


@pytest.mark.parametrize("competing", [False, True])
def test_a_weighted_replicate_equals_the_resampled_patients(competing):
    part, counts = true_predictions(competing=competing), resample(400, 1, range(3))
    found = weighted_metrics(part, counts)
    for number, drawn in enumerate(counts.astype(int)):
        expanded = estimates(part.take(np.repeat(np.arange(400), drawn)))
        for metric in found.keys() - {"ici", "gnd_paper"}:
            assert found[metric][number] == pytest.approx(expanded[metric]), metric


@pytest.mark.parametrize("late", [0, 0.8])
@pytest.mark.parametrize("competing", [False, True])
def test_censoring_everyone_at_the_horizon_changes_no_ten_year_metric(competing, late):
    whole = true_predictions(150, competing=competing, late=late)
    over = whole["time_days"] > TEN_YEARS
    cut = changed(
        whole, time_days=np.minimum(whole["time_days"], TEN_YEARS), status=whole["status"] * ~over
    )
    found, expected = (performance(part).drop("c_index") for part in (cut, whole))
    assert found["estimate"].drop(GROUPED, errors="ignore").notna().all()
    pd.testing.assert_frame_equal(found, expected)
    for curves in (time_curves, decision_curves):
        pd.testing.assert_frame_equal(table := curves([cut]), curves([whole]))
        assert table.iloc[-1].notna().all()
    assert calibration_plot(cut, Labels()).axes


def test_tables_say_why_the_grouped_tests_are_undefined():
    part = true_predictions()
    folds = fold_tables(table_of_folds({"fold1": [identified(part)]}))["cross_validation_folds"]
    folds = folds.set_index("metric")
    for table in (performance(part), folds):
        undefined = table[table["estimate"].isna()]
        assert set(undefined.index) == set(GROUPED) & set(table.index)
        assert undefined["note"].str.contains("entry").all()
    assert folds.loc["ibs", "estimate"] == estimates(part)["ibs"]


def with_first_entrant_dying_alone():
    part = true_predictions(late=1)
    part["entry_days"][0], part["time_days"][0], part["status"][0] = 0, 1e-3, 1
    return part


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (true_predictions(late=1, earliest=2), "when none of these patients is at risk"),
        (true_predictions(late=1, earliest=10), "no patient is at risk at 10 years"),
        (with_first_entrant_dying_alone(), "takes Kaplan-Meier to zero"),
    ],
)
def test_risks_that_entry_hides_are_undefined_with_the_reason(part, reason):
    table = performance(part).drop(GROUPED)
    assert table["estimate"].dropna().index.tolist() == ["c_index"]
    assert table["note"].drop("c_index").str.contains(reason).all()
    assert time_curves([part])[["brier", "auc"]].isna().all(axis=None)
    for figure in (
        calibration_plot(part, Labels()),
        decision_plot([part], Labels()),
        accuracy_over_time([part], Labels()),
    ):
        assert reason in words_of(figure)


def test_risks_from_the_first_entry_are_judged_from_there():
    """As a model gives them whose training patients entered no earlier."""
    part = true_predictions(5000, late=1, earliest=2)
    part["entry_days"][part["entry_days"] < 2.5 * DAYS_PER_YEAR] = 2.5 * DAYS_PER_YEAR
    part = part.take(np.flatnonzero(part["time_days"] > part["entry_days"]))
    curve = np.maximum(1 - (1 - part["curve"]) / (1 - part["curve"][:, [25]]), 0)
    found = estimates(changed(part, curve=curve, risk=curve[:, -1]))
    assert found["observed_expected"] == pytest.approx(1, abs=0.05)
    assert 0 < found["ibs"] < found["brier"]


def test_an_event_that_outweighs_the_others_leaves_no_interval():
    part = true_predictions(late=1)
    part["entry_days"][:2], part["time_days"][0], part["status"][0] = 0, 1e-3, 1
    table = performance(part)
    assert table["lower"].dropna().index.tolist() == ["c_index"]
    assert "effective events, and an interval needs 10" in table.loc["auc", "note"]


def test_risk_groups_start_where_enough_are_at_risk_and_count_only_those_entered():
    part = with_first_entrant_dying_alone()
    axes, table = risk_groups(part, Labels()).axes
    years, survival = axes.lines[0].get_data()
    start = years[0] * DAYS_PER_YEAR

    def at_risk(day):
        return ((part["entry_days"] < day) & (part["time_days"] >= day)).sum()

    assert (at_risk(start - 1e-6), at_risk(start + 1e-6)) == (9, 10)
    assert f"event-free at {years[0]:.2g} years" in axes.get_xlabel()
    true = 1 - true_predictions(5000, late=0)["curve"][:, 50].mean()
    assert survival[np.searchsorted(years, 5)] == pytest.approx(true, abs=0.1)
    for text in table.texts[1:]:
        assert int(text.get_text()) == at_risk(text.get_position()[0] * DAYS_PER_YEAR)


def test_true_risks_lie_on_the_calibration_plots_diagonal():
    points = calibration_plot(true_predictions(5000), Labels()).axes[0].lines[0]
    predicted, observed = (np.array(values, float) for values in points.get_data())
    assert len(predicted) == 10
    assert abs((observed - predicted).mean()) < 0.025  # ignoring entry gives -0.06


def test_pooled_folds_are_not_ranked_while_few_events_set_their_baselines():
    part = true_predictions()
    tenth_event = np.sort(part["time_days"][part["status"] == 1])[9] / DAYS_PER_YEAR
    curves = time_curves([changed(part, fold=np.arange(400) % 5)])
    early = curves["years"] < tenth_event
    assert early.any() and curves["auc"].isna().tolist() == early.tolist()


def test_the_table_of_predictions_has_entry_only_where_there_is_some():
    others = dict.fromkeys(("patient_id", "risk_lower", "risk_upper", "warnings"), np.zeros(400))
    late = changed(true_predictions(), **others)
    plain = replace(late, columns={k: v for k, v in late.columns.items() if k != "entry_days"})
    assert "entry_days" not in prediction_rows([plain])
    assert prediction_rows([late, plain])["entry_days"].tolist() == [
        *late["entry_days"],
        *[0] * 400,
    ]
