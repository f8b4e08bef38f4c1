"""An analysis gives the numbers that an earlier version of the workflow gave.

Its models are point estimates, since chains differ between processors.
"""

import shutil

import pandas as pd
import pytest
import yaml

from bencox.files import read_tsv
from bencox.settings.config import merged
from helpers import ROOT
from report_helpers import check_report
from workflow_helpers import jobs, run, tables_in

pytestmark = pytest.mark.xdist_group("stored_tables")
STORED = ROOT / "tests/oracle/tables"
CONFIG = yaml.safe_load((STORED / "bencox.yaml").read_text())
EVERY_SEVENTH_ROW = {"decision_curves", "out_of_fold", "predictions", "time_curves"}
# That version took cross-validated figures and intervals from the folds, and not the patients.
NOT_STORED = {"subgroups", "subgroup_comparisons", "tripod", "large_effects", "score_adjusted"} | {
    scheme + ending
    for scheme in ("cross_validation", "leave_group_out")
    for ending in ("", "_comparisons")
}
CHANGED = {
    "signature_path": ["cv_difference", "cv_lower", "cv_upper"],
    "treatment": ["lower", "upper"],
}
CHANGED_OUT_OF_FOLD = "(observed|hazard_ratio)_(lower|upper)|log_rank_(chi_square|p_value|note)"
NAMES = sorted(file.stem for file in STORED.glob("*.tsv"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored_tables")
    for file in STORED.glob("*.csv"):
        shutil.copy(file, folder)
    run(folder, CONFIG)
    return folder


def comparable(table, name):
    table = table.drop(columns=CHANGED.get(name, []))
    table = table.replace("status is dead", "dead in the column status")
    if "metric" in table:  # that version's GND test rejected too often
        table = table[~table["metric"].str.startswith("gnd")]
    if name == "risk_groups":
        for column in table.filter(regex=CHANGED_OUT_OF_FOLD):
            table[column] = table[column].astype(object).where(table["dataset"] != "out_of_fold")
    return table.infer_objects().reset_index(drop=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_is_as_it_was_stored(folder, name):
    expected = read_tsv(STORED / f"{name}.tsv")
    found = read_tsv(folder / f"results/mine/tables/{name}.tsv")
    if "note" not in expected:
        found = found.drop(columns="note", errors="ignore")
    if name == "proportional_hazards":  # that version did not say whose covariates it tested
        assert (alone := found["note"] == "in a Cox model of the covariates alone").any()
        found["note"] = found["note"].astype(object).mask(alone)
    if name == "coefficients":
        assert found.pop("probability_large").isna().all()
    pd.testing.assert_frame_equal(
        comparable(found[:: 7 if name in EVERY_SEVENTH_ROW else 1], name),
        comparable(expected, name),
        check_dtype=False,
        check_exact=False,
        rtol=1e-4,
        atol=1e-5,
    )


def test_no_table_is_overlooked_and_the_report_is_whole(folder):
    assert {file.stem for file in folder.glob("results/mine/tables/*")} == {*NAMES, *NOT_STORED}
    check_report(folder / "results/mine")


def test_shards_change_no_table(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    shards = {"cross_validation": {"shards": 2}, "bootstrap": {"shards": 3}}
    ran = jobs(run(tmp_path, merged(CONFIG, {"analyses": {"mine": shards}}), "tables"))
    assert {"folds:cross_validation:penalised:2", "folds:leave_group_out:lasso:2"} <= ran
    assert {"bootstrap:3", "tables_of_mine"} <= ran
    assert tables_in(tmp_path, "mine") == tables_in(folder, "mine")
