"""New patients in another unit, coding or scale get no confident risk, and ordinary ones do."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox import BencoxError, BencoxWarning
from bencox.cohort.read import read_cohort
from bencox.cohort.sources import source_of
from bencox.evaluation.apply import apply_model
from bencox.export.calculator.fields import form_sections
from bencox.fitting import fit as library
from bencox.model.new_patients import held_out_warnings
from bencox.prepare.split import fold_numbers
from bencox.prepare.usual_ranges import CHANCE_BEYOND, usual_range
from bencox.settings.plan import Plan
from bencox.settings.resolved import PredictionSettings
from helpers import OFFLINE, SHARED, fit, needs_shared, read, simulated_table, table_cohort

COVARIATES = {
    "age": {"type": "numeric", "unit": "years"},
    "size": {"type": "numeric", "transform": "log", "unit": "mm", "range": [1, 200]},
    "male": {"type": "numeric"},
}
RIDGE = {"method": "ridge", "penalty": 50, "scaling": "robust", "covariates": True}


def patients(count, seed):
    """With 20 genes as z-scores, of which G5 is zero in most."""
    table = simulated_table(count, 20, seed)
    genes = table.loc[:, "<script>":]
    table[genes.columns] = (genes - 8) / np.linspace(1.5, 0.7, 20)
    table.insert(5, "male", np.arange(count) % 2)
    return table.assign(G5=(table["G5"] - 1).clip(0), size=table["size"].fillna(20))


NEW = patients(40, seed=1)
GENES = NEW.loc[:, "<script>":].columns


def cohort_of(table, path, **covariates):
    table.to_csv(path, index=False)
    return table_cohort(path, covariates=COVARIATES | covariates)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(cohort_of(patients(400, 0), tmp_path_factory.mktemp("usual") / "a.csv"), RIDGE)[0]


def quietly(model, table, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BencoxWarning)
        return bencox.predict(model, table, 5, **options)


@pytest.mark.parametrize("count", [20, 100, 1000])
@pytest.mark.parametrize("kind", ["normal", "exponential", "lognormal"])
def test_a_range_holds_nearly_every_new_value_and_is_nobodys_own(kind, count):
    draw, beyond = getattr(np.random.default_rng(0), kind), []
    for _ in range(200):
        low, high = usual_range(values := draw(size=count), logged=kind == "lognormal")
        beyond.append(np.mean(((new := draw(size=2000)) < low) | (new > high)))
        assert not np.isin([low, high], values).any()
    assert np.mean(beyond) < 4 * CHANCE_BEYOND


def test_a_mistake_in_training_does_not_set_the_range():
    ages = np.random.default_rng(0).normal(60, 10, 300)
    assert usual_range(np.r_[ages, 5000], False) == usual_range(np.r_[ages, ages.max()], False)


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("age", -5, r"age = -5 is outside its usual range, \d+ to \d+ years"),
        ("size", 2.5, r"size = 2.5 is outside its usual range, .* mm"),
        ("G7", 9, "G7 = 9 is outside its usual range"),
    ],
)
@pytest.mark.parametrize("count", [1, 40])
def test_a_value_outside_its_usual_range_is_flagged(model, column, value, words, count):
    table = NEW[:count].copy()
    table.loc[0, column] = value
    flags = quietly(model, table)["warnings"]
    assert flags.str.contains(words).tolist() == [True] + [False] * (count - 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": NEW["size"].clip(10) / 10}, "Check its unit|another unit"),
        ({"size": NEW["size"].where(NEW.index % 3 > 0, 2.5)}, "14 of 40 patients, so it seems"),
        ({"male": NEW["male"] + 1}, "male is outside its usual range, 0 or 1, for 20 of 40"),
        ({"size": [999, *NEW["size"][1:]]}, "999 is outside its range, 1 to 200 mm"),
        ({"G7": 0}, "one value for every patient in 1 of the model's genes.*'G7'"),
    ],
)
def test_a_batch_in_another_unit_or_coding_is_refused(model, change, words):
    with pytest.raises(BencoxError, match=words):
        bencox.predict(model, NEW.assign(**change), 5)


def test_who_insists_gets_every_row_flagged_as_on_the_held_out_route(model, tmp_path):
    recoded = NEW.assign(male=NEW["male"] + 1)
    assert quietly(model, recoded, standardise="model")["warnings"].str.contains("male").all()
    held_out = read(cohort_of(recoded.assign(G7=0), tmp_path / "b.csv")).patients
    assert all("'G7'" in own[0] and "male" in own[1] for own in held_out_warnings(model, held_out))


def test_a_failed_gene_counts_as_missing_but_a_silent_or_repeated_one_does_not(model):
    failed, absent = (
        quietly(model, table, allow_missing_genes=True)
        for table in (NEW.assign(G7=3), NEW.drop(columns="G7"))
    )
    pd.testing.assert_frame_equal(failed, absent)
    assert not quietly(model, NEW.assign(G5=0))["missing_genes"].any()
    what_if = NEW[:20].assign(**NEW[GENES].iloc[0])
    assert not quietly(model, what_if)["missing_genes"].any()


def test_one_patient_on_another_scale_is_refused(model):
    logged = NEW.assign(**NEW[GENES] * 0.6 + np.linspace(0.7, 3.3, 20))
    for row in range(20):
        with pytest.raises(BencoxError, match="another scale"):
            bencox.predict(model, logged[row : row + 1], 5)


def test_an_external_cohort_must_share_the_unit_and_may_vouch_for_its_values(model, tmp_path):
    def applied(table, **declared):
        cohort = cohort_of(table, tmp_path / "b.csv", **declared)
        covariates = Plan({"cohorts": {"b": cohort}}).config.cohorts["b"].declared_covariates
        settings = PredictionSettings(dataset="b", covariates=covariates)
        return apply_model(model, read(cohort), settings)[1]["warnings"]

    with pytest.raises(BencoxError, match="declared in cm, and model m takes size in mm"):
        applied(NEW, size={"type": "numeric", "unit": "cm"})
    children = NEW.assign(age=NEW["age"].where(NEW.index % 3 > 0, 8))
    with pytest.raises(BencoxError, match="a `range` of its own"):
        applied(children)
    assert "14 of 40" in " ".join(applied(children, age={"type": "numeric", "range": [0, 100]}))


def test_the_form_shows_units_and_ranges(model):
    age, size, male = form_sections(model)[0].fields
    assert (age.label, size.label) == ("Age (years)", "Size (mm)")
    assert "possible: 1 to 200 mm" in size.hint and "Usually 0 or 1" in male.hint


def share_flagged(plan):
    analysis = plan["a"]
    used = plan.columns_used(name := analysis.settings.cohort)
    cohort = read_cohort(*source_of(name, analysis.cohort), used)
    settings, folds, flags = (
        analysis.fit_settings("m", "all"),
        fold_numbers(cohort.outcome.event, 5, 1),
        [],
    )
    for fold in range(1, 6):
        train, test = (cohort.take(np.flatnonzero(own)) for own in (folds != fold, folds == fold))
        flags += held_out_warnings(library.fit("m", train, settings).model, test.patients)
    return np.mean(list(map(bool, flags)))


@pytest.mark.parametrize(("count", "share"), [(150, 0.1), (400, 0.05), (400, 0.2)])
def test_sparse_indicators_given_as_expression_are_not_refused(count, share, tmp_path):
    table = simulated_table(count, 60)
    genes = table.loc[:, "<script>":].columns
    table[genes] = (np.random.default_rng(0).random((count, 60)) < share).astype(int)
    cohort = cohort_of(table.assign(male=0), tmp_path / "sparse.csv")
    ridge, flagged = {"method": "ridge", "penalty": 50}, []
    for fold in range(5):
        held_out = np.arange(count) % 5 == fold
        model, _ = fit(cohort, ridge, np.flatnonzero(~held_out))
        found = quietly(model, table[held_out])
        assert found["risk"].notna().all()
        flagged += found["warnings"].str.contains("its typical gene").tolist()
    assert np.mean(flagged) < 0.02


@needs_shared
@pytest.mark.parametrize(
    "name", ["metabric", "blca", "gbmlgg", "hnsc", "kirp", "luad", "paad", "stad"]
)
def test_few_ordinary_patients_are_flagged(name, tmp_path):
    config = {"models": {"m": RIDGE}, "analyses": {"a": {"cohort": name, "models": ["m"]}}}
    if name == "metabric":
        assert share_flagged(Plan(OFFLINE | config)) < 0.02
        return
    table = pd.read_csv(SHARED / f"data/tcga/tcga_{name}_all_clean.csv.zip", low_memory=False)
    table.drop_duplicates("case_id").to_parquet(tmp_path / "tcga.parquet")
    outcome = {"time": "survival_months", "unit": "months", "status": "censorship"}
    cohort = {
        **{"table": str(tmp_path / "tcga.parquet"), "id": "case_id"},
        "genes": {"columns": "*_rnaseq"},
        "outcome": outcome | {"event": [0], "censored": [1]},
        "covariates": dict.fromkeys(["age", "is_female"], {"type": "numeric"}),
    }
    assert share_flagged(Plan(config | {"cohorts": {name: cohort}})) < 0.02


@needs_shared
def test_no_rna_seq_patient_passes_a_model_of_z_scores(tmp_path):
    trained, new = (
        pd.read_csv(SHARED / f"data/studies/pancreas/{name}.csv.gz") for name in ("TCGA", "PCSI")
    )
    genes = trained.loc[:, "ARHGEF18":"ZDHHC20"]
    trained.assign(**(genes - genes.mean()) / genes.std()).to_csv(tmp_path / "z.csv", index=False)
    cohort = {
        **{"table": str(tmp_path / "z.csv"), "id": "id"},
        "genes": {"first": "ARHGEF18", "last": "ZDHHC20"},
        "outcome": {"time": "time", "unit": "days", "status": "event", "event": 1, "censored": 0},
    }
    model, _ = fit(cohort, RIDGE | {"covariates": False})
    for row in range(len(new)):
        with pytest.raises(BencoxError, match="another scale"):
            bencox.predict(model, new[row : row + 1], 1)
