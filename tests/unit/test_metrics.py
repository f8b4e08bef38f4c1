"""Metrics against scikit-survival, their properties, and the inputs that make them undefined."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sksurv import metrics as theirs
from sksurv.util import Surv

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.calibration import gnd_groups
from bencox.evaluation.concordance import concordance
from bencox.evaluation.followup import FollowUp
from bencox.evaluation.metrics import bootstrap_shard, estimates, resample, weighted_metrics
from bencox.evaluation.performance import performance_tables
from bencox.evaluation.predictions import Predictions, time_grid
from bencox.evaluation.resampling import corrected_interval
from bencox.studies.simulate import simulate_outcome, true_risk


def predictions(patients=200, seed=0, slope=1.0, years=10.0, tied=True, model="m"):
    random = np.random.default_rng(seed)
    eta = random.standard_normal(patients)
    time, event = simulate_outcome(random, eta)
    about = {
        "model": model,
        "dataset": "test",
        "cause": "all",
        "horizon_years": 5,
        "ibs_years": years,
        "ranked_by": "risk_score",
        "converged": None,
    }
    columns = {
        "time_days": time + (0 if tied else random.random(patients)),
        "status": event.astype(int),
        "risk_score": slope * eta,
        "risk": true_risk(slope * eta, 5),
        "curve": np.column_stack(
            [true_risk(slope * eta, day / DAYS_PER_YEAR) for day in time_grid(years)]
        ),
    }
    return Predictions(about, columns)


def tables(models, replicates=200, shards=1):
    return performance_tables(
        models,
        [
            pd.DataFrame(bootstrap_shard(models, 1, replicates, k + 1, shards))
            for k in range(shards)
        ],
    )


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
    part = predictions(tied=False)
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
    part, counts = predictions(), resample(200, 1, [number])
    rows = np.repeat(np.arange(200), counts[0].astype(int))
    expanded = estimates(
        Predictions(part.about, {name: values[rows] for name, values in part.columns.items()})
    )
    for metric, values in weighted_metrics(
        part, FollowUp(part["time_days"], part["status"], counts)
    ).items():
        if metric != "ici":  # its knots stay those of the original patients
            assert values[0] == pytest.approx(expanded[metric]), metric


def test_replicates_do_not_depend_on_the_shards_or_their_count():
    models = [predictions(model="a"), predictions(model="b", slope=0.5)]
    for one, many in zip(tables(models, 250, 1), tables(models, 250, 4), strict=True):
        pd.testing.assert_frame_equal(one, many, check_exact=True)
    few, more = (bootstrap_shard(models, 1, count, 1, 1)["values"][0] for count in (30, 100))
    assert few == more[:30]


def test_differences_are_paired_and_model_minus_reference():
    performance, comparisons = tables([predictions(model="a"), predictions(model="b", slope=0.2)])
    rows, ibs = comparisons.set_index("metric"), performance.query("metric == 'ibs'")["estimate"]
    assert rows.loc["c_index", ["model", "reference", "difference", "se"]].tolist() == [
        "b",
        "a",
        0,
        0,
    ]
    assert rows.loc["ibs", "difference"] == pytest.approx(ibs.iloc[1] - ibs.iloc[0])


def test_the_null_model_scores_a_half_and_has_no_slope():
    found = tables([predictions(slope=0)])[0].set_index("metric")
    assert found.loc["c_index", "estimate"] == 0.5
    for metric in ("calibration_slope", "ici", "gnd", "gnd_paper"):
        assert np.isnan(found.loc[metric, "estimate"])
        assert "same predicted risk" in found.loc[metric, "note"]


@pytest.mark.parametrize("beyond", [1 + 1e-12, 2])
def test_a_horizon_at_or_beyond_the_last_time_is_undefined_with_its_reason(beyond):
    last = predictions()["time_days"].max() / DAYS_PER_YEAR
    found = tables([predictions(years=beyond * last)])[0].set_index("metric")
    assert found.loc[["ibs", "uno_c"], "estimate"].isna().all()
    assert "no patient is followed beyond" in found.loc["ibs", "note"]


def test_replicates_without_the_longest_follow_up_are_counted():
    time = predictions(tied=False)["time_days"]
    found = tables([predictions(tied=False, years=(time.max() - 1e-3) / DAYS_PER_YEAR)])[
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
        [estimates(predictions(1000, seed, slope))["gnd_p"] for seed in range(20)]
        for slope in (1, 0.4)
    )
    assert np.median(true) > 0.1
    assert max(flat) < 0.01


def test_the_fold_interval_is_the_t_interval_widened_for_overlap():
    values = np.random.default_rng(0).normal(0.6, 0.02, 10)
    mean, interval = corrected_interval(np.r_[values, np.nan], 1 / 4)
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval["upper"] - mean == pytest.approx((plain.high - mean) * np.sqrt(1 + 10 / 4))
    assert (interval["folds"], interval["undefined_folds"]) == (10, 1)
