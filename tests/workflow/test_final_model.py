"""With `test_fraction: 0` everyone trains, and cross-validation judges the pipeline."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.files import read_tsv
from bencox.settings.config import merged
from helpers import simulated_table
from report_helpers import check_report
from workflow_helpers import jobs, run, small_analysis

pytestmark = pytest.mark.xdist_group("final")
EVERYONE_TRAINS = {
    "models": {
        "index": {"method": "score", "column": "age"},
        "ridge": {"penalty": 20, "covariates": True},
    },
    "analyses": {
        "mine": {
            "models": ["index", "ridge"],
            "split": {"test_fraction": 0},
            "cross_validation": {"folds": 2},
            "subgroups": ["er"],
            "treatment": "er",
            "refit_all": True,
        }
    },
}
PATIENTS = len(simulated_table())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("final")
    config = merged(small_analysis(folder), EVERYONE_TRAINS)
    run(folder, config)
    return folder, config


@pytest.fixture
def results(finished):
    return finished[0] / "results/mine"


def test_the_saved_model_is_fitted_once_to_everyone_and_tabulated(results):
    file = results / "models/ridge.bencox"
    model = bencox.load_model(file)
    assert model.training["patients"] == PATIENTS
    assert file.read_bytes() == (results / "models/ridge.all.bencox").read_bytes()
    assert not (results / "work/all").exists()
    tabulated = read_tsv(results / "tables/coefficients.tsv").query("model == 'ridge'")
    np.testing.assert_allclose(tabulated["mean"], model.components[0].summary["mean"], rtol=1e-6)


def test_nothing_speaks_of_test_patients(results):
    page = (results / "report.html").read_text()
    assert "test patients" not in page.lower() and 'href="#test"' not in page
    assert not (results / "tables/performance.tsv").exists()
    for path in (results / "tables").iterdir():
        assert not [cell for cell in path.read_text().split() if cell.startswith("test")], path


def test_cross_validation_gives_the_findings_and_the_figures(results):
    page = (results / "report.html").read_text()
    means = read_tsv(results / "tables/cross_validation.tsv")
    c_index = means.query("model == 'ridge' and metric == 'c_index'")["estimate"].item()
    assert re.search(
        rf"In cross-validation, [^<]*</b> [^>]*>Harrell&#39;s C is {c_index:.3f}", page
    )
    assert "than the existing score age" in page and "Hazard ratios of the covariates" in page
    assert "Figure 4. Calibration out of fold" in page and "does not show who benefits" in page
    checks = read_tsv(results / "tables/proportional_hazards.tsv").query("term == 'gene score'")
    assert checks["patients"].tolist() == ["out of fold"] and checks["p_value"].notna().all()


def test_the_checklist_follows_the_analysis(results):
    status = check_report(results)["status"]
    assert status[["6c", "20c", "23b"]].tolist() == ["partly", "authors", "not applicable"]


def test_the_out_of_fold_tables_cover_the_cohort(results):
    predictions, subgroups, treatment = (
        read_tsv(results / f"tables/{name}.tsv").query("model == 'ridge'")
        for name in ("out_of_fold", "subgroups", "treatment")
    )
    assert sorted(predictions["patient_id"]) == sorted(simulated_table()["patient_id"])
    assert subgroups.query("metric == 'c_index'")["patients"].sum() == PATIENTS
    assert (treatment["hazard_ratio"] > 1).tolist() == [True, True]


def test_asking_for_the_test_patients_table_says_why_there_is_none(finished):
    said = run(*finished, "results/mine/tables/performance.tsv", "--dry-run", succeeds=False)
    assert "split.test_fraction" in said and "cross_validation.tsv" in said


def test_external_cohorts_are_still_evaluated_but_not_on_the_training_patients(finished, tmp_path):
    """`partly` has 60 of them and `wholly` has no others, under new ids and measured again."""
    folder, config = finished
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    again, new = simulated_table()[:60], simulated_table(90, seed=1)
    again.loc[:, "<script>":] += np.random.default_rng(0).normal(0, 0.2, (60, 12))
    cohorts = {"partly": pd.concat([again, new]), "wholly": again}
    for name, table in cohorts.items():
        ids = [f"E{row}" for row in range(len(table))]
        table.assign(patient_id=ids).to_csv(tmp_path / f"{name}.csv", index=False)
    changes = {
        "cohorts": {name: {"like": "mine", "table": f"{name}.csv"} for name in cohorts},
        "analyses": {"mine": {"external": list(cohorts)}},
    }
    output = run(tmp_path, merged(config, changes))
    assert "predict:ridge" in jobs(output)
    assert not [job for job in jobs(output) if job.startswith(("fit", "folds"))]

    results = tmp_path / "results/mine"
    scored = read_tsv(results / "tables/predictions.tsv").query("dataset == 'partly'")
    external = set(scored["patient_id"])
    # A new patient whose time matches a training patient's by chance may be left out too.
    days_apart = 30.4375 * np.subtract.outer(
        new["months"].values, simulated_table()["months"].values
    )
    unmatched = 60 + np.flatnonzero(np.abs(days_apart).min(axis=1) > 1)
    assert len(unmatched) > 45
    assert {f"E{row}" for row in unmatched} <= external <= {f"E{row}" for row in range(60, 150)}
    performance = read_tsv(results / "tables/performance.tsv").dropna(subset="estimate")
    assert set(performance["dataset"]) == {"partly"}
    assert (results / "figures/partly/calibration.pdf").exists()
    for text in (output, (results / "report.html").read_text()):
        assert f"{150 - len(external)} of its 150 patients match patients of the training" in text
        assert "60 of its 60 patients match patients of the training" in text
    check_report(results)
