"""Method saved: a model from its file, on another cohort, as it is or recalibrated."""

import json
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.arrays import DAYS_PER_YEAR
from bencox.errors import BencoxError, ConfigError
from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.apply import apply_model
from bencox.files import store, stored
from bencox.fitting import fit as library
from bencox.model.baseline import StepBaseline
from bencox.model.file import load_model, save_model
from bencox.model.fingerprint import fingerprint_of
from bencox.model.overlap import why_alike
from bencox.model.risk import predict_risks
from bencox.report.topics import recalibration, saved_models
from bencox.settings.plan import Plan
from bencox.survival.outcome import Outcome
from evaluation_helpers import held_out_tables
from helpers import (
    CAUSES,
    COVARIATES,
    OUTCOME,
    ROOT,
    fit,
    read,
    simulated_table,
    table_cohort,
    with_posterior,
)

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
R = json.loads((ROOT / "tests/oracle/recalibration.json").read_text())
FORMAT_1 = ROOT / "tests/compatibility/demo.format1.bencox"
TRUNCATED = {
    "table": str(ROOT / "tests/oracle/truncated_cohort.csv"),
    "genes": {"first": "g1", "last": "g2"},
    "outcome": {
        **{"time": "years", "unit": "years", "status": "event", "event": [1], "censored": [0]},
        "entry": "entry",
        "causes": {"column": "cause", "values": {"first": [1], "second": [2]}},
    },
    "covariates": {
        "age": {"type": "numeric"},
        "grade": {"type": "categorical", "reference": "a"},
        "er": {"type": "categorical"},
    },
}
DEMO = {
    "builtin": "gse7390",
    "outcome": {
        **{"time": "days", "unit": "days", "status": "status"},
        **{"event": ["distant metastasis"], "censored": ["none"]},
    },
}
BY_CAUSE = OUTCOME | {"causes": CAUSES}


def analysis(cohort, file, models=("old",), split=1, **saved):
    config = {
        "cohorts": {"new": cohort},
        "models": {"old": {"method": "saved", "file": str(file), **saved}},
        "analyses": {"new": {"cohort": "new", "models": models, "split": {"test_fraction": split}}},
    }
    return Plan(config)["new"]


def brought(cohort, file, rows=None, **saved):
    """The model as an analysis has it, after a trip through its own file, and its patients."""
    patients = read(cohort) if rows is None else read(cohort).take(rows)
    settings = analysis(cohort, file, **saved).fit_settings("old", "holdout")
    return library.fit("old", patients, settings).model, patients


def saved(model, path):
    save_model(model, path)
    return path


def from_r(tmp_path, recalibrate, **model):
    first, _ = fit(
        TRUNCATED, {"method": "cox", "covariates": ["age", "grade"], **model}, range(200)
    )
    file = saved(first, tmp_path / "old.bencox")
    model, patients = brought(TRUNCATED, file, range(200, 385), recalibrate=recalibrate)
    days = np.array(R["times"]) * DAYS_PER_YEAR
    model = load_model(saved(model, tmp_path / "new.bencox"))
    risks = predict_risks(model, patients.patients.take(range(6)), days, days)["all"].mean
    return recalibration.tables(SimpleNamespace(models=[model]))["recalibration"], risks


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("recalibrate", ["baseline", "slope"])
def test_recalibration_with_strata_and_entry_matches_r(
    tmp_path, ties, recalibrate, a_span_per_event
):
    table, risks = from_r(tmp_path, recalibrate, strata=["er"], ties=ties)
    expected = R[ties][recalibrate]
    np.testing.assert_allclose(risks, expected["risk"], atol=2e-5)
    if recalibrate == "slope":
        limits = expected["slope"] + 1.96 * expected["se"] * np.array([0, -1, 1])
        np.testing.assert_allclose(table[["slope", "lower", "upper"]].iloc[0], limits, atol=1e-4)
    else:
        assert table["slope"].isna().all()


def test_each_cause_gets_its_own_slope_and_periods_share_one(tmp_path, a_span_per_event):
    table, risks = from_r(tmp_path, "slope", ties="breslow", causes={"first": {}, "second": {}})
    np.testing.assert_allclose(table[["slope", "se"]], pd.DataFrame(R["causes"]["slopes"]), 1e-4)
    np.testing.assert_allclose(risks, R["causes"]["risk"], atol=2e-5)
    table, _ = from_r(tmp_path, "slope", ties="breslow", periods=[3])
    np.testing.assert_allclose(table[["slope", "se"]].iloc[0], [*R["periods"].values()], 1e-4)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two simulated cohorts. The second is larger, on another scale, and lacks the gene G4."""
    folder = tmp_path_factory.mktemp("saved")
    simulated_table().to_csv(folder / "first.csv", index=False)
    second = simulated_table(400, seed=1).drop(columns="G4")
    genes = second.columns[8:]
    second[genes] = (second[genes] * 3 + 40).round(3)
    second["months"] /= 2
    second.to_csv(folder / "second.csv", index=False)
    cohorts = (
        table_cohort(folder / name, covariates=COVARIATES, outcome=BY_CAUSE)
        for name in ("first.csv", "second.csv")
    )
    return folder, *cohorts


MODELS = {
    "genes": {"method": "cox"},
    "robust": {"method": "ridge", "penalty": 5, "scaling": "robust", "covariates": True},
    "strata": {
        **{"method": "cox", "covariates": ["age", "size"], "strata": ["er"]},
        "interactions": [["size", "er"]],
    },
    "periods": {"method": "ridge", "penalty": 5, "periods": [2]},
    "causes": {"method": "cox", "causes": {"cancer": {}, "other": {"genes": False}}},
    "score": {"method": "score", "column": "age"},
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_keeps_its_risks_and_then_its_groups(study, kind):
    folder, first, second = study
    file, data = saved(fit(first, MODELS[kind])[0], folder / f"{kind}.bencox"), second["table"]
    expected = bencox.predict(file, data, 2, standardise="cohort", allow_missing_genes=True)
    assert expected["risk_group"].nunique() == 5

    def predicted(recalibrate):
        model, _ = brought(second, file, standardise="cohort", recalibrate=recalibrate)
        return bencox.predict(saved(model, folder / "new.bencox"), data, 2)

    np.testing.assert_allclose(predicted("none")["risk"], expected["risk"], atol=1e-5)
    for recalibrate in ("baseline", "slope"):
        found = predicted(recalibrate)
        assert found["risk_group"].equals(expected["risk_group"])
        assert found["risk"].mean() > 1.2 * expected["risk"].mean()  # its times were halved


def test_a_recalibrated_model_scores_one_patient_and_can_be_recalibrated_again(study):
    folder, first, second = study
    file = saved(fit(first, MODELS["strata"])[0], folder / "old.bencox")
    model, _ = brought(second, file, standardise="cohort", recalibrate="slope")
    again, table = saved(model, folder / "again.bencox"), pd.read_csv(second["table"], dtype=str)
    alone, together = (bencox.predict(again, own, 2) for own in (table[5:6], table))
    assert alone["risk"][0] == pytest.approx(together["risk"][5])
    tables = saved_models.tables(SimpleNamespace(models=[load_model(again)]))
    (row,) = tables["saved_models"].itertuples()
    assert (row.file, row.genes, row.missing, row.training_patients) == (
        "old.bencox",
        12,
        "G4",
        150,
    )
    assert model.training["patients"] == 400
    with zipfile.ZipFile(again) as archive:
        text = archive.read("model.json").decode()
    assert str(folder) not in text and "script id" not in text

    twice, _ = brought(second, again, recalibrate="slope")
    assert twice.origin["updates"]["all"]["slope"] == pytest.approx(1, abs=1e-4)
    assert twice.origin["earlier"] == model.origin
    assert any("patients that it was trained on" in note for note in twice.warnings)
    assert not any("trained on" in note for note in model.warnings)


def test_the_intervals_gain_the_slopes_uncertainty_and_no_draw_gives_a_patient_away(study):
    folder, first, second = study
    posterior = with_posterior(*fit(first, MODELS["genes"]), draws=400, spread=1e-3)
    file = saved(posterior, folder / "posterior.bencox")
    model, cohort = brought(second, file, standardise="cohort", recalibrate="slope")
    (part,), update = model.components, model.origin["updates"]["all"]
    ratios = part.draws[:, 0] / posterior.components[0].mean[0]
    assert (ratios.mean(), ratios.std()) == pytest.approx((update["slope"], update["se"]), 0.01)
    (baseline,) = part.baselines.values()
    assert len(baseline.time) <= update["events"] / 10  # pooled, as in any fit
    days = np.array([2 * DAYS_PER_YEAR])
    kept, _ = brought(second, file, standardise="cohort", recalibrate="baseline")
    assert np.isnan(predict_risks(model, cohort.patients, days, days)["all"].lower).all()  # no G4
    whole = (replace(own, origin=None) for own in (model, kept))
    wide, narrow = (predict_risks(m, cohort.patients, days, days)["all"] for m in whole)
    width = [np.log(own.upper / own.lower)[own.score.argmin(), 0] for own in (wide, narrow)]
    assert width[0] > 1.5 * width[1] > 0


def test_a_model_that_is_not_recalibrated_learns_nothing_of_the_outcome(study):
    folder, first, second = study
    file = saved(fit(first, MODELS["robust"])[0], folder / "old.bencox")
    settings, cohort = analysis(second, file, standardise="cohort"), read(second)
    shuffled = replace(cohort, outcome=cohort.outcome.take(np.arange(400)[::-1]))
    files = [
        saved(library.fit("old", own, settings.fit_settings("old", "holdout")).model, folder / name)
        for own, name in ((cohort, "a.bencox"), (shuffled, "b.bencox"))
    ]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_a_saved_model_gets_no_metrics_among_its_training_patients(study):
    folder, first, second = study
    file = saved(fit(first, MODELS["genes"])[0], folder / "old.bencox")
    for cohort, is_validation in ((first, False), (second, True)):
        plan = analysis(cohort, file, standardise="cohort")
        model, patients = brought(cohort, file, standardise="cohort")
        applied = Applied(model, plan.fit_settings("old", "holdout"))
        applied.add(model, patients, plan.prediction_settings("old", "test"))
        assert bool(prediction_table({"old": applied}).validation()) == is_validation
        table = held_out_tables(applied.parts, 20)["performance"]
        assert table["estimate"].notna().any() == is_validation
        assert is_validation or table["note"].str.contains("trained it").all()


def test_a_format_1_file_keeps_its_own_risks_and_is_recalibrated_into_format_3(tmp_path):
    model, cohort = brought(DEMO, FORMAT_1)
    assert any("patients that it was trained on" in note for note in model.warnings)
    store(model, tmp_path / "copy.pickle")
    copy = stored(tmp_path / "copy.pickle")
    settings = analysis(DEMO, FORMAT_1).prediction_settings("old", "test")
    ours, theirs = (apply_model(m, cohort, settings)[0][0] for m in (copy, load_model(FORMAT_1)))
    for column in ("risk", "risk_lower", "curve"):
        np.testing.assert_allclose(ours[column], theirs[column], atol=1e-7)
    updated, _ = brought(DEMO, FORMAT_1, recalibrate="baseline")
    assert (updated.format, updated.origin["format"]) == (3, 1)


@pytest.mark.parametrize(
    ("column", "covariates"),
    [
        ("AGE_DX", {}),
        ("age", {}),
        ("years", {"age": {"column": "years", "type": "numeric"}}),
        ("AGE_DX", {"diagnosed": {"column": "AGE_DX", "type": "numeric"}}),
    ],
)
def test_a_covariate_is_found_by_its_name_or_its_column(tmp_path, column, covariates):
    table = simulated_table(60)
    table.rename(columns={"age": "AGE_DX"}).to_csv(tmp_path / "a.csv", index=False)
    table.rename(columns={"age": column}).to_csv(tmp_path / "b.csv", index=False)
    age = {"age": {"column": "AGE_DX", "type": "numeric", "transform": "log"}}
    model = {"method": "cox", "genes": False, "covariates": True}
    first, _ = fit(table_cohort(tmp_path / "a.csv", covariates=age), model)
    file = saved(first, tmp_path / "old.bencox")
    found, _ = brought(table_cohort(tmp_path / "b.csv", covariates=covariates), file)
    expected = bencox.predict(first, tmp_path / "a.csv", 2)["risk"]
    assert bencox.predict(found, tmp_path / "b.csv", 2)["risk"].equals(expected)

    table.drop(columns="age").to_csv(tmp_path / "c.csv", index=False)
    with pytest.raises(BencoxError, match=r"model old: .* no column 'AGE_DX'.* age: \{column"):
        brought(table_cohort(tmp_path / "c.csv"), file)


def test_what_cannot_work_is_refused_with_its_fix(study, tmp_path):
    folder, first, second = study
    file = saved(fit(first, MODELS["causes"])[0], folder / "causes.bencox")
    with pytest.raises(ConfigError, match="Remove 'ridge', or set the fraction to 0"):
        analysis(second, file, models=["old", "ridge"])
    with pytest.raises(ConfigError, match="Declare those under `outcome.causes`"):
        analysis(second | {"outcome": OUTCOME}, file, recalibrate="baseline")
    with pytest.raises(ConfigError, match="models.old.file: there is no .* run it first"):
        analysis(second, tmp_path / "absent.bencox")
    with pytest.raises(ConfigError, match="not a whole .bencox model file"):
        analysis(second, second["table"])
    with pytest.raises(BencoxError, match="model old: .* another scale .* `standardise`"):
        brought(second, file)
    model, _ = brought(second | {"outcome": OUTCOME}, file, standardise="cohort")
    assert any("'cancer', 'other' are not validated" in note for note in model.warnings)


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("step", [0.001, 1, 7, 30.4375, 365.25])
def test_strangers_are_not_taken_for_training_patients_however_coarse_their_times(
    study, step, older
):
    model, random = fit(study[1], MODELS["genes"])[0], np.random.default_rng(0)

    def outcome(count):
        days = np.ceil(random.exponential(1500, count) / step) * step
        return Outcome(days, random.random(count) < 0.6)

    def evidence(trained, here):
        if not older:
            return why_alike(replace(model, fingerprint=fingerprint_of(trained)), here)
        steps = StepBaseline(0, np.unique(trained.time[trained.event]), *[None] * 3)
        parts = [replace(model.components[0], baselines={0: steps})]
        return why_alike(replace(model, components=parts, fingerprint={}), here)

    for ours, theirs in random.choice([20, 100, 1000], (60, 2)):
        assert evidence(outcome(ours), outcome(theirs)) is None
    if step <= 1:
        everyone = outcome(300)
        assert evidence(everyone.take(range(240)), everyone)
        assert evidence(everyone.take(range(240)), everyone.take(range(60, 300)))
        assert not older or evidence(everyone.take(range(180)), everyone.take(range(120, 300)))
