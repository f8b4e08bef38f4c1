"""Where the data cannot give a risk, or a patient's values look wrong, the result says so."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox import BencoxError, BencoxWarning
from bencox.cli import main
from bencox.evaluation.apply import apply_model
from bencox.evaluation.metrics import METRICS
from bencox.evaluation.undefined import why_undefined
from bencox.model import risk
from bencox.model.file import save_model
from bencox.prepare.unusual_values import describe_unusual, unusual_values
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.resolved import ComponentSettings, FitSettings, PredictionSettings
from evaluation_helpers import estimates
from helpers import (
    CAUSES,
    OUTCOME,
    fit,
    read,
    simulated_table,
    table_cohort,
    with_draws,
    with_posterior,
)

COVARIATES = {
    "age": {"type": "numeric"},
    "er": {"type": "categorical"},
    "site": {"type": "categorical"},
}
RISKS = ["risk", "risk_lower", "risk_upper"]
BY_CAUSE = {"cancer": {}, "other": {}}


def cohort_of(table, folder):
    table.to_csv(folder / "training.csv", index=False)
    return table_cohort(
        folder / "training.csv", covariates=COVARIATES, outcome={**OUTCOME, "causes": CAUSES}
    )


def posterior_of(table, folder, **model):
    point, train = fit(cohort_of(table, folder), {"method": "cox", **model})
    return with_posterior(point, train, draws=400)


def cut_at(table, rows, months):
    late = rows & (table["months"] > months)
    table.loc[late, ["months", "status", "cause"]] = months, "alive", ""
    return table


@pytest.mark.parametrize("fault", ["no patients", "no events", "no events of one cause"])
def test_a_stratum_without_events_gets_no_risk(table, tmp_path, fault):
    corner, training = (table["er"] == "neg") & (table["site"] == "north"), table.copy()
    if fault == "no patients":
        training = table[~corner]
    elif fault == "no events":
        training.loc[corner, "status"] = "alive"
    else:
        training.loc[corner & (table["status"] == "dead"), "cause"] = "cancer"
    causes = {"causes": BY_CAUSE} if fault == "no events of one cause" else {}
    model = posterior_of(
        training, tmp_path, genes=False, covariates=["age"], strata=["er", "site"], **causes
    )
    with pytest.warns(BencoxWarning, match="in the stratum er = neg, site = north had an event"):
        found = bencox.predict(model, table, 12)
    affected = found["patient_id"].isin(table["patient_id"][corner])
    assert found.loc[affected, RISKS].isna().all(axis=None)
    assert found.loc[affected, "warnings"].str.contains("er = neg, site = north").all()
    assert found.loc[~affected, RISKS].notna().all(axis=None)


def test_a_stratum_gives_no_risk_past_its_own_follow_up(table, tmp_path):
    model = posterior_of(cut_at(table.copy(), table["er"] == "neg", 24), tmp_path, strata=["er"])
    with pytest.warns(BencoxWarning, match="10 years is beyond .* 2 years in the stratum er = neg"):
        found = bencox.predict(model, table, [2, 10])
    expected = np.repeat(table["er"] == "neg", 2).to_numpy() & (found["years"] == 10)
    assert found["risk"].isna().equals(expected.rename("risk"))
    assert ((found["warnings"] != "") == expected).all()

    settings = PredictionSettings(horizon_years=2, ibs_years=10)
    (predictions,), record = apply_model(model, read(cohort_of(table, tmp_path)), settings)
    metrics = estimates(predictions)
    assert np.isnan(metrics["ibs"]) and np.isfinite([metrics["brier"], metrics["c_index"]]).all()
    assert "no 10-year risk" in why_undefined(predictions, METRICS["ibs"])
    assert METRICS["c_index"].years(predictions) == pytest.approx(2)
    assert "er = neg" in record["warnings"][0]


def test_an_interval_reaches_down_to_zero_until_an_event_is_expected(table, tmp_path):
    found = bencox.predict(posterior_of(table, tmp_path), table[:1], [0, 0.001, 2])
    assert (found[RISKS] > 0).to_numpy().tolist() == [[0, 0, 0], [1, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize("causes", [1, 2])
def test_extreme_linear_predictors_give_the_closed_form(table, tmp_path, causes):
    """With a huge effect, a patient's risk is 0 or 1, by whether they died in time."""
    age = -table["months"].clip(upper=250)  # an exact copy of the time would be refused
    table = table.assign(age=age, status="dead", cause=["cancer", "other"] * 75)
    settings = {"method": "cox", "genes": False, "covariates": ["er"]}
    point, train = fit(
        cohort_of(table, tmp_path), settings | ({"causes": BY_CAUSE} if causes > 1 else {})
    )
    age = {"age": CovariateSettings(column="age", type="numeric")}
    parts = [own.only(ComponentSettings, covariates=age) for own in point.fit_settings.components]
    point = replace(point, settings=point.fit_settings.only(FitSettings, components=parts).plain())
    model = with_draws(point, train, [np.full((50, 1), 400.0)] * causes)
    found = bencox.predict(model, table, 5).query("cause == 'all'")
    months = table["months"].to_numpy()
    assert found["risk"][months < 54].min() > 0.9999 and found["risk"][months > 66].max() < 1e-4


def test_long_steps_through_competing_causes_change_no_risk(tmp_path, monkeypatch):
    table = simulated_table(1500)
    model = posterior_of(table, tmp_path, causes=BY_CAUSE, covariates=["age"])
    stepped = bencox.predict(model, table[:100], [1, 5, 20])
    alone = bencox.predict(model, table[:100], 5)
    np.testing.assert_allclose(alone[RISKS], stepped.query("years == 5")[RISKS], atol=1e-7)
    monkeypatch.setattr(risk, "MOST_STEPS_OF_A_POSTERIOR", 10**6)
    every_time = bencox.predict(model, table[:100], [1, 5, 20])
    np.testing.assert_allclose(stepped["risk"], every_time["risk"], atol=0.003)
    assert 0 < (stepped["risk"] - every_time["risk"]).abs().mean() < 2e-4


@pytest.mark.parametrize(
    ("columns", "value", "message"),
    [
        ("G5", 560.0, "G5 = 560 is"),
        ("age", 999.0, "age = 999 is"),
        (slice("<script>", "LAST"), 0.0, "the whole profile is on another scale"),
        (slice("<script>", "LAST"), 900.0, "the whole profile is on another scale"),
    ],
)
@pytest.mark.parametrize("patients", [4, 40])
def test_one_wild_patient_is_flagged_and_the_rest_unchanged(
    table, tmp_path, columns, value, message, patients
):
    model, new = posterior_of(table, tmp_path, covariates=["age"]), table[:patients].copy()
    clean = bencox.predict(model, new, 5)
    new.loc[3, columns] = value
    with pytest.warns(BencoxWarning, match=f"1 of {patients} patients.*'000': {message}"):
        found = bencox.predict(model, new, 5)
    assert message in found["warnings"][3] and (clean["warnings"] == "").all()
    pd.testing.assert_frame_equal(found.drop(index=3), clean.drop(index=3))


def test_standardising_within_a_cohort_does_not_hide_a_wild_value(table, tmp_path):
    model = posterior_of(table, tmp_path)
    table.loc[3, "G5"] = 560.0
    with pytest.warns(BencoxWarning, match="1 of 150 patients.*G5 = 560"):
        bencox.predict(model, table, 5, standardise="cohort")


def test_wild_training_values_are_named_even_if_they_repeat(table, tmp_path):
    model, clean = fit(cohort_of(table, tmp_path), {"method": "cox", "covariates": ["age"]})
    scaling = model.components[0].predictors.blocks
    assert unusual_values(clean.patients, scaling, model.covariates) == []
    table.loc[[5, 6, 7], "G5"], table.loc[8, "age"] = -500.0, 999.0
    cells = unusual_values(read(cohort_of(table, tmp_path)).patients, scaling, model.covariates)
    assert {cell[:3] for cell in cells} == {
        *((f"00{k}", "G5", -500) for k in (2, 3, 4)),
        ("005", "age", 999),
    }
    assert "patient '005', age = 999" in describe_unusual(cells, "file")[0]


def test_a_constant_factor_and_the_level_null_draw_warnings(table, tmp_path):
    table = table.assign(er=table["er"].replace("neg", "null"))
    model, _ = fit(cohort_of(table, tmp_path), {"method": "cox", "covariates": ["er"]})
    assert "'null' in the column 'er' is read as missing" in model.warnings[0]
    assert "er is 'pos' for every training patient" in model.warnings[1]


def test_messages_about_columns_give_the_files_own(table, tmp_path):
    model = posterior_of(table, tmp_path, covariates=["age"])
    with pytest.raises(BencoxError, match="no column 'age'.*'years_old', 'size'"):
        bencox.predict(model, table.rename(columns={"age": "years_old"}))
    with pytest.raises(BencoxError, match="genes in its rows.*'age'.*--clinical"):
        bencox.predict(model, table.set_index("patient_id").loc[:, "<script>":].T)
    table.rename(columns={"patient_id": "MRN"}).to_csv(tmp_path / "numbered.csv")
    with pytest.raises(BencoxError, match="only numbers the rows.*--id; it may be 'MRN'"):
        bencox.predict(model, tmp_path / "numbered.csv")
    assert bencox.predict(model, tmp_path / "numbered.csv", 5, id="MRN")["patient_id"][3] == "000"


def test_workbooks_take_a_decimal_mark_and_can_be_written(table, tmp_path, capsys):
    model, new = posterior_of(table, tmp_path, covariates=["age"]), table[3:7]
    typed = new.astype({"age": object})
    typed.loc[3, "age"] = str(new["age"][3]).replace(".", ",")
    typed.rename(columns={"=1+1": "placeholder"}).to_excel(tmp_path / "new.xlsx", index=False)
    scaling = model.components[0].predictors.blocks["expression"]
    scaling.genes[1] = scaling.genes[1]._replace(name="placeholder")
    save_model(model, tmp_path / "m.bencox")
    command = ["predict", str(tmp_path / "m.bencox"), str(tmp_path / "new.xlsx"), "--decimal", ","]
    assert main([*command, "--output", str(tmp_path / "risks.xlsx")]) == 0
    expected = bencox.predict(model, new.rename(columns={"=1+1": "placeholder"}))
    written = pd.read_excel(tmp_path / "risks.xlsx", engine="openpyxl")
    np.testing.assert_allclose(written["risk"], expected["risk"])
    assert main([*command, "--output", str(tmp_path)]) == 1
    assert "is a folder" in capsys.readouterr().err
