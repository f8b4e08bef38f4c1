"""Covariates, imputation, causes, a signature and resampling, on one simulated cohort."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cohort.read import read_cohort
from bencox.cohort.sources import source_of
from bencox.evaluation.folds import fit_folds
from bencox.files import each_stored, read_tsv
from bencox.fitting.fit import fit
from bencox.model.file import load_model, save_model
from bencox.pipeline import job_settings
from bencox.prepare.split import make_split, part_of
from bencox.settings.config import merged
from bencox.settings.plan import Plan
from helpers import CAUSES, HOSTILE, HOSTILE_IDS, simulated_table
from report_helpers import check_report
from workflow_helpers import planned, run, small_analysis

pytestmark = pytest.mark.xdist_group("features")
MODELS = ["clinical_causes", "lasso", "ben_causes", "short"]
FEATURES = {
    "cohorts": {"mine": {"outcome": {"causes": CAUSES}}},
    "models": {
        "lasso": {"covariates": True},
        "short": {"method": "signature", "of": "ben_causes", "max_genes": 3},
    },
    "analyses": {
        "mine": {
            "models": MODELS,
            "missing_covariates": "multiple",
            "imputations": 2,
            "cross_validation": {"group": "site"},
            "note": "<b>Simulated</b>",
        }
    },
}
COLUMNS = {
    "cohort": "item value",
    "split": "patient_id set",
    "features": "block feature kept reason patients_altered",
    "diagnostics": "model cause parameter median rhat ess_bulk ess_tail",
    "sampling": "model cause chain seconds gradients divergences bfmi",
    "performance": "model dataset cause metric years estimate boot_mean se lower upper converged",
    "comparisons": "model reference dataset cause metric difference se lower upper",
    "coefficients": "model cause term mean sd lower upper hazard_ratio selected",
    "predictions": (
        "model dataset cause patient_id years time_days event risk_score risk risk_lower risk_upper"
    ),
    "leave_group_out": "model metric estimate lower upper",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("features")
    config = merged(small_analysis(folder), FEATURES)
    run(folder, config)
    return folder, config


def table(finished, name):
    return read_tsv(finished[0] / f"results/mine/tables/{name}.tsv")


@pytest.mark.parametrize("name", COLUMNS)
def test_the_released_columns_come_first(finished, name):
    assert " ".join(table(finished, name).columns).startswith(COLUMNS[name])


def test_a_second_run_does_nothing(finished):
    assert planned(*finished) == set()


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
@pytest.mark.parametrize("model", MODELS)
def test_the_model_file_reproduces_the_predictions(finished, model):
    expected = (
        table(finished, "predictions").query("model == @model").set_index(["cause", "patient_id"])
    )
    scored = bencox.predict(
        finished[0] / f"results/mine/models/{model}.bencox", finished[0] / "patients.csv", 5
    ).set_index(["cause", "patient_id"])
    columns = ["risk_score", "risk", "risk_lower", "risk_upper"]
    np.testing.assert_allclose(scored.loc[expected.index, columns], expected[columns], atol=1e-6)
    np.testing.assert_array_equal(
        scored.loc[expected.index, "risk_group"].astype(float), expected["risk_group"]
    )
    complete = simulated_table().set_index("patient_id")["size"].notna()
    has_interval = complete[expected.index.get_level_values("patient_id")] & (model == "ben_causes")
    assert expected["risk_lower"].notna().tolist() == has_interval.tolist()


@pytest.mark.parametrize(("dataset", "source"), [("test", "predictions"), ("out_of_fold",) * 2])
def test_the_risk_groups_count_the_predictions(finished, dataset, source):
    key = ["model", "cause", "risk_group"]
    expected = table(finished, source).groupby(key)["event"].agg(["size", "sum"])
    rows = table(finished, "risk_groups").query("dataset == @dataset and patients > 0")
    found = rows.groupby(key)[["patients", "events"]].sum()
    assert found.index.equals(expected.index) and (found.values == expected.values).all()
    assert set(rows["model"]) == set(MODELS)


def test_the_report_opens_with_the_genes_added_value(finished):
    page = (finished[0] / "results/mine/report.html").read_text()
    gain = table(finished, "leave_group_out_comparisons").query(
        "model == 'ben_causes' and reference == 'clinical_causes' and metric == 'c_index'"
    )
    answer = page.partition('class="answer"')[2].partition("</div>")[0]
    assert (
        f"{gain['difference'].item():+.3f}".replace("-", "−") in answer
        and "the “Clinical, by cause” model" in answer
    )
    assert "did not converge in the folds north, south" in page


def test_the_report_is_ordered_as_a_paper_with_its_formula_and_checklist(finished):
    results = finished[0] / "results/mine"
    status = check_report(results)["status"]
    assert status[["6c", "20c", "23b"]].tolist() == ["authors", "partly", "answered"]
    page = (results / "report.html").read_text()
    order = ["Findings", "Patients", "Performance", "The model", "Methods", "Diagnostics"]
    assert re.findall(r"<h2 [^>]*>\d (.*?)<", page)[:6] == order
    assert page.index("Calibration out of fold") < page.index("Calibration on the test patients")
    assert "The formula of" in page and "PAM50" not in page and "Grouped χ²" not in page


def test_users_text_stays_text(finished):
    results = finished[0] / "results/mine"
    page = (results / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>Simulated" not in page
    assert set(HOSTILE) <= set(table(finished, "coefficients")["term"])
    assert set(HOSTILE_IDS) <= set(table(finished, "split")["patient_id"])
    for path in (results / "tables").iterdir():
        assert not pd.read_csv(path, sep="\t", dtype=str).isin(["=1+1"]).any(axis=None)


def test_the_signature_is_short_and_finds_the_strongest_gene(finished):
    genes = read_tsv(finished[0] / "results/mine/tables/signature.tsv", text=("gene",)).query(
        "chosen"
    )["gene"]
    assert len(genes) <= 3 and HOSTILE[0] in set(genes)


def test_snakemakes_own_report(finished):
    run(*finished, "--report", "bundle.zip")
    with zipfile.ZipFile(finished[0] / "bundle.zip") as bundle:
        assert {"model.png", "traces.png", "risk_groups.png", "calibration.png", "forest.png"} <= {
            name.rpartition("/")[2] for name in bundle.namelist()
        }


def analysis_and_cohort(config):
    """Of the files in the current folder."""
    plan = Plan(config)
    source = source_of("mine", plan.config.cohorts["mine"])
    return plan["mine"], read_cohort(*source, plan.columns_used("mine"))


def file_of(fold, folder):
    """The bytes of the model that a fold keeps."""
    save_model(fold.fitted.model, folder / "fold.bencox")
    return (folder / "fold.bencox").read_bytes()


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_nothing_fitted_in_a_fold_depends_on_its_held_out_patients(finished, tmp_path, monkeypatch):
    folder, config = finished
    patients = simulated_table()
    held_out = patients["site"] == "north"
    changed = patients.columns.drop(["patient_id", "site"])
    patients.loc[held_out, changed] = simulated_table(seed=1).loc[held_out, changed]
    patients.loc[held_out, "LAST"] *= 50  # would change the variance filter
    patients.loc[held_out, "G5"] = np.nan  # would drop the gene
    patients.loc[held_out, "er"] = "a new level"
    patients.loc[held_out, "size"] *= patients["age"]  # would change the imputations and their rule
    patients.loc[held_out & (patients.index % 2 == 0), "age"] = np.nan
    patients.to_csv(tmp_path / "patients.csv", index=False)
    monkeypatch.chdir(tmp_path)
    (analysis, cohort), compared = analysis_and_cohort(config), []
    for model in MODELS[:3]:  # the signature comes with its full model
        work = folder / "results/mine/work/leave_group_out" / model
        before = [own for own in each_stored(work / "shard1.pickle") if own.name == "north"]
        settings = job_settings.folds(analysis, model, "leave_group_out")
        for ours, theirs in zip(
            fit_folds(cohort, settings, shard=1, shards=2), before, strict=True
        ):
            assert file_of(ours, tmp_path) == file_of(theirs, tmp_path)
            compared.append(ours.model)
        assert before[0].fitted.model.components[0].details["imputations"]
    assert compared == MODELS


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_the_imputations_jobs_give_the_model_of_one_whole_fit(finished, monkeypatch):
    folder, config = finished
    monkeypatch.chdir(folder)
    analysis, cohort = analysis_and_cohort(config)
    staged = load_model("results/mine/models/ben_causes.bencox")
    train = part_of(cohort, make_split(cohort, analysis.split_plan("holdout")), "train")
    whole = fit("ben_causes", train, staged.fit_settings).model
    for ours, theirs in zip(staged.components, whole.components, strict=True):
        np.testing.assert_array_equal(ours.draws, theirs.draws)
        np.testing.assert_equal(vars(ours.baselines[0]), vars(theirs.baselines[0]))
        assert ours.predictors.imputation == theirs.predictors.imputation
