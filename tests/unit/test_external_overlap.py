"""An external cohort loses the patients who trained the models, and nobody else."""

import numpy as np
import pandas as pd
import pytest

from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.external import without_training_patients
from bencox.settings.resolved import PredictionSettings
from evaluation_helpers import held_out_tables
from helpers import fit, read, simulated_table, table_cohort


def patients(count, seed, prefix):
    """With times to the day, and no end of study that many would share."""
    table, random = simulated_table(count, seed=seed), np.random.default_rng(seed)
    months = np.ceil(random.exponential(2000, count)) / 30.4375
    return table.assign(patient_id=[f"{prefix}{row + 1}" for row in range(count)], months=months)


TRAINING, STRANGERS = patients(150, 0, "T"), patients(120, 1, "S")


@pytest.fixture
def cohort_of(tmp_path):
    def cohort(*tables):
        pd.concat(tables).to_csv(tmp_path / "patients.csv", index=False)
        return read(table_cohort(tmp_path / "patients.csv"))

    return cohort


def assert_counted(kept, whole):
    counts, lost = kept.record["counts"], len(whole) - len(kept)
    assert (counts["patients_in_training"], counts["patients"]) == (lost, len(kept))
    assert counts["events"] == kept.outcome.event.sum()
    assert f"{lost} of its {len(whole)} patients match patients" in kept.record["warnings"][-1]
    assert "patients_in_training" not in whole.record["counts"]


def test_copies_under_new_ids_are_left_out(cohort_of):
    copies = TRAINING[:60].assign(patient_id=[f"C{row}" for row in range(60)])
    other = cohort_of(STRANGERS, copies)
    kept, why = without_training_patients(other, cohort_of(TRAINING))
    # A stranger with a training patient's very outcome cannot be told from a copy.
    twins = STRANGERS.merge(TRAINING[["months", "status"]])["patient_id"]
    assert set(kept.patients.ids) == set(STRANGERS["patient_id"]) - set(twins)
    assert not why and len(twins) < 12
    assert_counted(kept, other)


def test_copies_that_cannot_be_told_from_strangers_rule_the_cohort_out(cohort_of):
    """With times in whole weeks, many strangers have a training patient's outcome."""
    training, strangers = (
        table.assign(months=np.ceil(table["months"] * 30.4375 / 7) * 7 / 30.4375)
        for table in (TRAINING, STRANGERS[:40])
    )
    assert len(strangers.merge(training[["months", "status"]].drop_duplicates())) > 4
    copies = training.assign(patient_id=[f"C{row}" for row in range(150)])
    kept, why = without_training_patients(cohort_of(strangers, copies), cohort_of(training))
    assert len(kept) == 190 and why.endswith("so it is not external")


def test_the_same_patients_after_a_longer_follow_up_are_left_out(cohort_of):
    later, alive = TRAINING[:60].copy(), TRAINING["status"][:60] == "alive"
    later["months"] += np.where(alive, 24.3, 0)
    later.loc[alive & (later.index % 3 == 0), "status"] = "dead"
    other = cohort_of(STRANGERS, later)
    kept, why = without_training_patients(other, cohort_of(TRAINING))
    assert set(kept.patients.ids) == set(STRANGERS["patient_id"]) and not why
    assert_counted(kept, other)


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_patients_with_their_own_ids_and_times_are_left_out(cohort_of, count):
    other = cohort_of(STRANGERS, TRAINING[:count])
    kept, why = without_training_patients(other, cohort_of(TRAINING))
    assert set(kept.patients.ids) == set(STRANGERS["patient_id"]) and not why


@pytest.mark.parametrize("count", [40, 150, 600])
def test_strangers_numbered_alike_with_monthly_times_and_one_last_day_all_stay(cohort_of, count):
    def study(seed):
        table = patients(count, seed, "")
        months = np.ceil(table["months"])
        status = table["status"].mask(months > 60, "alive")
        return cohort_of(table.assign(months=months.clip(upper=60), status=status))

    studies = [study(seed) for seed in range(10)]
    for train in studies:
        for other in (own for own in studies if own is not train):
            kept, why = without_training_patients(other, train)
            assert (len(kept), why) == (count, "")


@pytest.mark.parametrize("prefix", ["T", "new"])
def test_a_cohort_of_training_patients_stays_whole_and_gets_no_metrics(cohort_of, tmp_path, prefix):
    other = cohort_of(patients(150, 0, prefix))
    TRAINING.to_csv(tmp_path / "training.csv", index=False)
    model, train = fit(table_cohort(tmp_path / "training.csv"), {"method": "cox"})
    kept, why = without_training_patients(other, train)
    assert len(kept) == 150 and why.startswith(
        "150 of its 150 patients match patients of the training"
    )
    applied = Applied(model, model.fit_settings)
    applied.add(model, kept, PredictionSettings(dataset="other"), why)
    assert len(applied.parts) == 1 and not prediction_table({"m": applied}).validation()
    table = held_out_tables(applied.parts, 20)["performance"]
    assert table[["estimate", "se", "lower", "upper"]].isna().all(axis=None)
    assert set(table["note"]) == {why}
