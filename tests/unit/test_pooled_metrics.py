"""Cross-validated metrics, from every patient's out-of-fold prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sksurv.metrics import concordance_index_censored

from bencox.evaluation.bootstrap import resample
from bencox.evaluation.patient_sets import patient_sets
from bencox.settings.cohorts import CovariateSettings
from evaluation_helpers import fold_tables, in_folds, results_of, table_of_folds
from helpers import read, simulated_predictions, simulated_table, table_cohort


def c_within_folds(part, fold, rows=None):
    """From scikit-survival's counts of pairs."""
    rows, pairs = np.arange(len(fold)) if rows is None else rows, np.zeros(3)
    for number in np.unique(fold[rows]):
        own = part.take(rows[fold[rows] == number])
        outcome = own["status"] == 1, own["time_days"]
        pairs += concordance_index_censored(*outcome, own["risk_score"])[1:4]
    return pairs @ [1, 0, 0.5] / pairs.sum()


def bootstrap_se(part, fold, members, replicates):
    """Of resampled patients, as if they were independent."""
    drawn = resample(len(members), 1, range(replicates)).astype(int)
    return np.std([c_within_folds(part, fold, np.repeat(members, own)) for own in drawn], ddof=1)


def widened(se, c, share=1):
    """As docs/method.md says."""
    return se * np.sqrt(1 + share / (1 + ((c - 0.5) / se) ** 2 / 9))


def test_c_counts_the_pairs_within_folds_and_has_up_to_twice_the_bootstraps_variance():
    part, fold = simulated_predictions(120), np.repeat([0, 1, 2], [20, 40, 60])
    part["risk_score"][:] = part["risk_score"].round(1) + 3 * fold  # each model has its own zero
    means = fold_tables(table_of_folds(in_folds(part, fold)), 50)["cross_validation"]
    row = means.set_index("metric").loc["c_index"]
    assert row["estimate"] == pytest.approx(c_within_folds(part, fold))
    plain = bootstrap_se(part, fold, np.arange(120), 50)
    assert row["se"] == pytest.approx(widened(plain, row["estimate"]))
    limits = row["estimate"] + 1.96 * row["se"] * np.array([-1, 1])
    assert [row["lower"], row["upper"]] == pytest.approx(limits, abs=1e-5)
    assert (row["folds"], row["undefined_folds"]) == (3, 0)


def test_a_subgroups_variance_grows_by_its_share_of_the_patients(tmp_path):
    ids, fold = [f"{row:06}" for row in range(160)], np.arange(160) % 3
    table = simulated_table(160).assign(patient_id=ids, site=np.repeat(["a", "b"], [40, 120]))
    table.to_csv(tmp_path / "patients.csv", index=False)
    cohort, part = read(table_cohort(tmp_path / "patients.csv")), simulated_predictions(160)
    declared = {"site": CovariateSettings(column="site", type="categorical")}
    sets = patient_sets(table_of_folds(in_folds(part, fold)), cohort, declared)
    found = results_of((own for own in sets if own.place.subgroup), 30)
    found = found.query("metric == 'c_index'").set_index("level")
    for level, share in (("a", 0.25), ("b", 0.75)):
        plain = bootstrap_se(part, fold, np.flatnonzero(table["site"] == level), 30)
        assert found["se"][level] == pytest.approx(widened(plain, found["estimate"][level], share))


def test_two_groups_of_three_patients_barely_move_c():
    part, group = simulated_predictions(306), np.repeat(range(5), [100, 100, 100, 3, 3])
    # Both are ranked backwards, which takes a plain mean of the groups below one half.
    part["status"][300:], part["time_days"][300:] = 1, 100 * np.arange(1, 7)
    part["risk_score"][300:] = np.arange(6)
    tables = fold_tables(table_of_folds(in_folds(part, group), scheme="leave_group_out"), 10)
    pooled, each = (
        tables[name].query("metric == 'c_index'")["estimate"]
        for name in ("leave_group_out", "leave_group_out_folds")
    )
    assert each.tolist()[3:] == [0, 0] and each.mean() < 0.5
    assert pooled.item() == pytest.approx(c_within_folds(part, group, np.arange(300)), abs=0.001)


def test_shards_change_no_out_of_fold_interval():
    part = simulated_predictions(60)
    repeats = (in_folds(part, np.arange(60) // size % 2) for size in (1, 2))
    pooled = replace(next(patient_sets(table_of_folds(*repeats))), metrics=["c_index", "brier"])
    one, many = (results_of([pooled], 250, shards) for shards in (1, 4))
    assert one["se"].notna().all()
    pd.testing.assert_frame_equal(one, many, check_exact=True)
