"""A run of several analyses, of which one takes its patients from a split file."""

import html

import pandas as pd
import pytest

import bencox
from bencox.export.opening import opening, with_validation
from bencox.files import read_tsv
from bencox.settings.config import merged
from report_helpers import check_report
from workflow_helpers import run, small_analysis

pytestmark = pytest.mark.xdist_group("index")
LISTED = 120


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    config = small_analysis(folder := tmp_path_factory.mktemp("index"))
    ids = pd.read_csv(folder / "patients.csv")["patient_id"][:LISTED]
    split = pd.DataFrame({"patient_id": ids, "set": ["train", "train", "test"] * (LISTED // 3)})
    split.to_csv(folder / "split.csv", index=False)
    listed = {"split": {"file": "split.csv"}, "cross_validation": {"folds": 2}}
    changes = {
        "run": ["mine", "listed"],
        "cohorts": {"mine": {"population": "adults <i>", "outcome": {"origin": "surgery"}}},
        "analyses": {
            "mine": {"models": ["clinical"]},
            "listed": {"cohort": "mine", "models": ["null_cox", "clinical"], **listed},
        },
    }
    run(folder, merged(config, changes))
    return folder / "results"


def test_the_index_has_each_reports_own_figures(results):
    summary = read_tsv(results / "summary.tsv").set_index("analysis")
    page = (results / "index.html").read_text(encoding="utf-8")
    for name, table in (("mine", "performance"), ("listed", "cross_validation")):
        check_report(results / name)
        rows = read_tsv(results / name / f"tables/{table}.tsv")
        c_index = rows.query("model == 'clinical' and metric == 'c_index'")["estimate"].item()
        assert summary.loc[name, "c_index"] == pytest.approx(c_index)
        assert f"{c_index:.3f}" in page and f'href="{name}/report.html"' in page
    assert "Adults &lt;i&gt;" in page and summary["patients"].tolist() == [150, LISTED]


def test_patients_whom_the_split_file_leaves_out_are_in_no_fold_and_no_sentence(results):
    assert read_tsv(results / "listed/tables/out_of_fold.tsv")["patient_id"].nunique() == LISTED
    page = html.unescape((results / "listed/report.html").read_text(encoding="utf-8"))
    assert f"We analysed {LISTED} patients" in page


def test_the_model_file_says_who_was_studied_and_its_exports_how_well_it_did(results):
    model = bencox.load_model(file := results / "listed/models/clinical.bencox")
    facts = opening(with_validation(model, file))
    assert facts["Patients"].startswith("Adults <i>.") and facts["Time origin"] == "Surgery."
    c_index = read_tsv(results / "summary.tsv").set_index("analysis").loc["listed", "c_index"]
    assert f"Harrell's C is {c_index:.3f}" in facts["How well it predicts"]
