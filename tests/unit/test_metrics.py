"""Metrics against scikit-survival, their properties, and the inputs that make them undefined."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sksurv import metrics as theirs
from sksurv.util import Surv

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards, resample
from bencox.evaluation.calibration import gnd, gnd_groups
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import PredictionTable
from bencox.evaluation.predictions import Predictions
from bencox.survival.concordance import concordance
from bencox.survival.followup import FollowUp
from evaluation_helpers import (
    estimates,
    fold_tables,
    held_out_tables,
    identified,
    in_folds,
    table_of_folds,
    weighted_metrics,
)
from helpers import simulated_predictions


def tables(models, replicates=200, shards=1):
    return list(held_out_tables(models, replicates, shards).values())


@pytest.mark.parametrize("seed", range(10))
def test_harrells_c_with_tied_times_and_scores(seed):
    random = np.random.default_rng(seed)
    time, event, score = (
        random.integers(1, 12, 60),
        random.random(60) < 0.6,
        random.integers(1 + 4 * seed, size=60),
    )
    assert concordance(time, event, score)[0] == pytest.approx(
        theirs.concordance_index_censored(event, time, score)[0]
    )


def test_weighted_metrics_match_scikit_survival_without_ties():
    part = simulated_predictions(tied=False)
    found, outcome = estimates(part), Surv.from_arrays(part["status"] == 1, part["time_days"])
    inside = part.grid > part["time_days"].min()  # it refuses earlier times
    curve = (part["curve"] ** 2).mean(axis=0)
    curve[inside] = theirs.brier_score(
        outcome, outcome, 1 - part["curve"][:, inside], part.grid[inside]
    )[1]
    assert found["ibs"] == pytest.approx(np.trapezoid(curve, part.grid) / part.grid[-1])
    assert found["uno_c"] == pytest.approx(
        theirs.concordance_index_ipcw(outcome, outcome, part["risk"], part.grid[-1])[0]
    )
    assert found["auc"] == pytest.approx(
        theirs.cumulative_dynamic_auc(outcome, outcome, part["risk"], [part.horizon])[0][0]
    )


@pytest.mark.parametrize("number", range(4))
def test_a_weighted_replicate_equals_the_resampled_patients(number):
    part, counts = simulated_predictions(), resample(200, 1, [number])
    rows = np.repeat(np.arange(200), counts[0].astype(int))
    expanded = estimates(
        Predictions(part.about, {name: values[rows] for name, values in part.columns.items()})
    )
    for metric, values in weighted_metrics(part, counts).items():
        if not metric.startswith("ici"):  # its knots stay those of the original patients
            assert values[0] == pytest.approx(expanded[metric]), metric


def test_replicates_do_not_depend_on_the_shards_or_their_count():
    models = [simulated_predictions(model="a"), simulated_predictions(model="b", slope=0.5)]
    for one, many in zip(tables(models, 250, 1), tables(models, 250, 4), strict=True):
        pd.testing.assert_frame_equal(one, many, check_exact=True)
    (test,) = patient_sets(PredictionTable(list(map(identified, models))))
    few, more = (joined_shards([bootstrap_shard([test], 1, count)]) for count in (30, 100))
    assert few[test.place].keys() == more[test.place].keys() != set()
    for figure, values in few[test.place].items():
        np.testing.assert_array_equal(values, more[test.place][figure][:, :30])


def test_differences_are_paired_and_model_minus_reference():
    performance, comparisons = tables(
        [simulated_predictions(model="a"), simulated_predictions(model="b", slope=0.2)]
    )
    rows, ibs = comparisons.set_index("metric"), performance.query("metric == 'ibs'")["estimate"]
    assert rows.loc["c_index", ["model", "reference", "difference", "se"]].tolist() == [
        "b",
        "a",
        0,
        0,
    ]
    assert rows.loc["ibs", "difference"] == pytest.approx(ibs.iloc[1] - ibs.iloc[0])


def test_the_null_model_scores_a_half_and_has_no_slope():
    found = tables([simulated_predictions(slope=0)])[0].set_index("metric")
    assert found.loc["c_index", "estimate"] == 0.5
    for metric in ("calibration_slope", "ici", "gnd", "gnd_paper"):
        assert np.isnan(found.loc[metric, "estimate"])
        assert "same predicted risk" in found.loc[metric, "note"]


@pytest.mark.parametrize("beyond", [1.001, 2])
def test_a_horizon_beyond_the_last_time_is_undefined_with_its_reason(beyond):
    last = simulated_predictions()["time_days"].max() / DAYS_PER_YEAR
    found = tables([simulated_predictions(years=beyond * last)])[0].set_index("metric")
    assert found.loc[["ibs", "uno_c"], "estimate"].isna().all()
    assert "no patient is followed beyond" in found.loc["ibs", "note"]


def test_replicates_without_the_longest_follow_up_are_counted():
    time = simulated_predictions(tied=False)["time_days"]
    found = tables([simulated_predictions(tied=False, years=(time.max() - 1e-3) / DAYS_PER_YEAR)])[
        0
    ].set_index("metric")
    assert (
        found.loc["ibs", "undefined_replicates"]
        == (resample(200, 1, range(200))[:, time.argmax()] == 0).sum()
        > 0
    )
    assert found.loc["ibs", "lower"] < found.loc["ibs", "estimate"] < found.loc["ibs", "upper"]


def test_gnd_merges_the_poorest_group_into_its_poorer_neighbour():
    event = np.concatenate([np.arange(10) < count for count in (6, 1, 4, 9, 7, 3, 5, 8, 8, 8)])
    groups = gnd_groups(np.ones(100), event, np.arange(100) / 100, 2)
    assert [event[group].sum() for group in groups] == [6, 5, 9, 7, 8, 8, 8, 8]


def test_gnd_tells_true_risks_from_flattened_ones():
    true, flat = (
        [estimates(simulated_predictions(1000, seed, slope))["gnd_p"] for seed in range(20)]
        for slope in (1, 0.4)
    )
    assert np.median(true) > 0.1
    assert max(flat) < 0.01


@pytest.mark.parametrize("last_day", [3652.5, 3652, 3650])
def test_a_cohort_cut_at_the_horizon_keeps_its_metrics(last_day):
    whole = simulated_predictions(tied=False)
    whole.about["horizon_years"] = 10
    late = whole["time_days"] > last_day
    assert not (late & (whole["time_days"] <= 3652.5)).any()
    cut = {"time_days": np.minimum(whole["time_days"], last_day), "status": whole["status"] * ~late}
    found, expected = estimates(Predictions(whole.about, whole.columns | cut)), estimates(whole)
    del found["c_index"], expected["c_index"]
    assert found == pytest.approx(expected)


def test_calibration_in_the_large_recovers_a_shift_that_the_joint_intercept_hides():
    part = simulated_predictions(20_000)
    part["risk"][:] = special.expit(special.logit(part["risk"]) - 1)
    assert estimates(part)["calibration_in_the_large"] == pytest.approx(1, abs=0.06)
    case, weights = FollowUp(part["time_days"], part["status"]).at_horizon(part.horizon)
    part["risk"][:] = 0.1
    assert estimates(part)["calibration_in_the_large"] == pytest.approx(
        special.logit(np.average(case, weights=weights[0])) - special.logit(0.1)
    )


def test_intervals_hold_their_estimates_and_the_ici_of_true_risks():
    """The risks are true, so the true ICI is zero, which no percentile of ICIs would reach."""
    found = pd.concat(tables([simulated_predictions(seed=seed)])[0] for seed in range(20))
    given = found[found["lower"].notna()]
    assert ((given["lower"] <= given["estimate"]) & (given["estimate"] <= given["upper"])).all()
    assert "gnd_paper" not in set(given["metric"])
    lower = given.query("metric == 'ici'")["lower"]
    assert lower.min() == 0 and (lower == 0).sum() >= 17


def test_fold_intervals_stay_within_a_metrics_range_and_need_events():
    folds = in_folds(simulated_predictions(120), np.arange(120) % 2)
    means = fold_tables(table_of_folds(folds))["cross_validation"].set_index("metric")
    assert means.loc[["ici", "gnd_paper", "brier"], "lower"].min() == 0
    assert means.loc["c_index", "upper"] <= 1
    for (part,) in folds.values():
        part["status"][part["status"].cumsum() > 4] = 0
    assert fold_tables(table_of_folds(folds))["cross_validation"]["lower"].isna().all()


def test_a_differences_interval_stays_within_what_two_values_can_differ_by():
    """One model ranks all but one pair in each fold wrongly, and the other the reverse."""
    part, fold = simulated_predictions(20), np.arange(20) % 2
    part["time_days"][:], part["status"][:] = np.arange(1, 21), 1
    score = np.r_[2.0, 3, 0, 1, 4:20]
    a, b = (
        in_folds(
            Predictions(part.about | {"model": name}, part.columns | {"risk_score": own}), fold
        )
        for name, own in (("a", score), ("b", -score))
    )
    found = fold_tables(table_of_folds({name: a[name] + b[name] for name in a}))
    row = found["cross_validation_comparisons"].set_index("metric").loc["c_index"]
    assert row["difference"] == pytest.approx(43 / 45)
    assert row["upper"] == 1 < row["difference"] + 1.96 * row["se"]


def test_gnd_merges_a_group_without_a_survivor():
    event = np.concatenate([np.arange(10) < count for count in (5, 5, 6, 6, 7, 7, 8, 8, 9, 10)])
    time, risk = np.where(event, 1, 3), np.linspace(0.45, 0.99, 100)
    assert [len(group) for group in gnd_groups(time, event, risk, 2)] == [10] * 8 + [20]
    statistic, freedom, _ = gnd(time, event, risk, 2)
    # Without censoring, the variance is the binomial one at the predicted risk.
    groups = np.split(np.arange(100), range(10, 90, 10))
    share, expected = (np.array([own[rows].mean() for rows in groups]) for own in (event, risk))
    variance = expected * (1 - expected) / [len(rows) for rows in groups]
    assert (statistic, freedom) == pytest.approx((((share - expected) ** 2 / variance).sum(), 9))
