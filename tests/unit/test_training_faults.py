"""Training data that would give a wrong model: codes, deaths at time zero, and the outcome."""

import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import bencox
from bencox import BencoxError
from bencox.cohort.frames import cohort_of_frame
from bencox.prepare.covariates import codes_for_unknown
from bencox.prepare.unusual_values import distances_from_the_rest
from bencox.settings.resolved import ComponentSettings
from helpers import OUTCOME, fit, read, simulated_table, table_cohort

RANDOM = np.random.default_rng(0)
AGES, NODES = RANDOM.normal(58, 9, 300).round(), RANDOM.negative_binomial(1, 0.3, 300)
CLINICAL = {"method": "cox", "genes": False, "covariates": True}


def cohort_of(table, folder, **changes):
    table.to_csv(folder / "patients.csv", index=False)
    return table_cohort(folder / "patients.csv", **changes)


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        *((AGES, [999] * count) for count in (1, 24, 400)),
        (AGES, [998, 999, 999, -9]),
        (AGES, [99] * 24),
        (NODES, [-1] * 5),
        (np.tile([1, 2, 3], 50), [9] * 8),
        (np.tile([0, 1], 50), [9] * 8),
    ],
)
def test_a_code_for_unknown_is_found_however_common(real, codes):
    assert codes_for_unknown(np.r_[real, codes].astype(float)) == sorted(set(codes))


@pytest.mark.parametrize(
    "values",
    [
        np.r_[AGES, 99],
        NODES,
        np.tile([6, 7, 8, 9], 30),
        np.tile([-1, 0, 1], 30),
        np.arange(100) % 100,
    ],
)
def test_real_values_that_look_like_codes_are_left_alone(values):
    assert codes_for_unknown(values.astype(float)) == []


def test_a_code_is_refused_and_the_fix_gives_the_right_effect(table, tmp_path):
    def effect(ages, **age):
        covariates = {"age": {"type": "numeric", **age}}
        model, _ = fit(cohort_of(table.assign(age=ages), tmp_path, covariates=covariates), CLINICAL)
        return model.components[0].summary["mean"][0]

    unknown = table.index % 12 == 0
    coded = table["age"].mask(unknown, 999)
    with pytest.raises(BencoxError, match=r"'age' has 999 for 13 patients.*`missing: \[999\]`"):
        effect(coded)
    with pytest.raises(BencoxError, match="999 is outside its range, 18 to 110 years .*`missing`"):
        effect(coded, range=[18, 110], unit="years")
    assert effect(coded, missing=[999]) == effect(table["age"].mask(unknown))
    assert abs(effect(coded, range=[0, 1000])) < effect(coded, missing=[999]) / 10  # as insisted


def test_any_repeated_wild_value_stands_out_however_common():
    for count in (3, 24, 100):
        distances = distances_from_the_rest(np.r_[AGES, [500] * count][:, None])[:, 0]
        assert distances[300:].min() > 40 and distances[:300].max() < 5


def test_deaths_at_time_zero_count_as_in_kaplan_meier(tmp_path):
    table = simulated_table(300)
    table["months"] = np.floor(table["months"] / 4)
    table.loc[:23, ["months", "status"]] = 0, "dead"
    table.loc[table["months"] == 0, "status"] = "dead"
    dead = table["status"] == "dead"
    times, survival = kaplan_meier_estimator(dead, table["months"])
    model, train = fit(cohort_of(table, tmp_path), {"method": "cox", "genes": False})
    expected = 1 - survival[np.searchsorted(times, [6, 12, 24], "right") - 1]
    np.testing.assert_allclose(
        bencox.predict(model, table[:1], [0.5, 1, 2])["risk"], expected, 0.01
    )

    y, genes = Surv.from_arrays(dead, table["months"]), table.loc[:, "<script>":]
    in_memory = cohort_of_frame(genes, y, ComponentSettings(), 30.4375, entry=[0] * 299 + [0.01])
    assert len(train) == len(in_memory) == 300
    dropped = read(cohort_of(table, tmp_path, outcome=OUTCOME | {"events_at_zero": "drop"}))
    assert dropped.record["counts"]["patients_nonpositive_time"] == (table["months"] == 0).sum()


@pytest.mark.parametrize("copy", ["log", "relapse", "gaps"])
def test_a_feature_that_follows_the_time_is_named_on_both_routes(table, tmp_path, copy):
    def named(table):
        y = Surv.from_arrays(table["status"] == "dead", table["months"])
        in_memory = cohort_of_frame(table.loc[:, "<script>":], y, ComponentSettings(), 30.4375)
        return [
            any("ranks of 'G7' nearly equal" in note for note in cohort.record["warnings"])
            for cohort in (read(cohort_of(table, tmp_path)), in_memory)
        ]

    months = table["months"]
    copies = {
        "log": np.log(months),
        "relapse": months * np.linspace(0.6, 1, len(table)),
        "gaps": months.where(table["status"] == "dead") ** 2,
    }
    assert named(table) == [False, False] and named(table.assign(G7=copies[copy])) == [True, True]


def test_among_few_patients_no_gene_is_named_by_chance():
    table = simulated_table(14, genes=5000)
    y = Surv.from_arrays(table["status"] == "dead", table["months"])
    assert not cohort_of_frame(table.loc[:, "G3":], y, ComponentSettings(), 30).record["warnings"]
