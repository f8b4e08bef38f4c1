"""With `test_fraction: 0` everyone trains, and cross-validation judges the pipeline."""

import re

import numpy as np
import pytest

import bencox
from bencox.files import read_tsv
from bencox.settings.config import merged
from helpers import jobs, run, simulated_table, small_analysis
from report_helpers import check_report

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
    assert re.search(rf"model has a C of {c_index:.3f} \([^)]*\) in cross-validation", page)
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


def test_an_external_cohort_is_still_evaluated(finished):
    folder, config = finished
    changes = {
        "cohorts": {"other": config["cohorts"]["mine"]},
        "analyses": {"mine": {"external": ["other"]}},
    }
    planned = jobs(run(folder, merged(config, changes), "--dry-run"))
    assert {"predict:ridge:other", "performance_tables", "external_figures:other"} <= planned
    assert not planned & {"predict:ridge", "fit:ridge", "test_figures"}
