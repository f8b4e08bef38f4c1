"""What a run presents as current is current, and a fold that cannot be fitted is only reported."""

import os

import numpy as np
import pandas as pd
import pytest
from sksurv.util import Surv

import bencox
from bencox import BenCox
from bencox.files import checksum, read_json, read_tsv
from bencox.settings.config import merged
from helpers import CAUSES, simulated_table
from workflow_helpers import bencox_run, jobs, planned, run, small_analysis

pytestmark = pytest.mark.xdist_group("small")


def test_a_column_that_nothing_uses_reruns_only_the_report(copy):
    folder, _ = copy
    simulated_table().assign(site="elsewhere", remark="new").to_csv(
        folder / "patients.csv", index=False
    )
    assert jobs(run(*copy)) == {"report", "gate_run"}
    recorded = read_json(folder / "results/mine/provenance.json")["checksums"]
    assert recorded == {"patients.csv": checksum(folder / "patients.csv")}
    # Once something uses the column, the cohort is read again.
    grouped = merged(copy[1], {"analyses": {"mine": {"cross_validation": {"group": "site"}}}})
    assert "cohort" in planned(folder, grouped)


def test_only_what_a_run_brought_up_to_date_is_presented(copy):
    folder, config = copy
    results = folder / "results/mine"
    assert f"Report: {results / 'report.html'}" in bencox_run(folder, config)

    simulated_table()[:100].to_csv(folder / "patients.csv", index=False)
    os.utime(folder / "patients.csv", (1e9, 1e9))
    assert "Report:" not in bencox_run(folder, config, "data")
    assert "\npatients\t100\n" in (results / "tables/cohort.tsv").read_text()

    dropped = (results / "models/ben.bencox").read_bytes()
    (results / "models/shared.bencox").write_text("the user's own")
    config = merged(config, {"analyses": {"mine": {"models": ["clinical"]}}})
    assert "no longer makes models/ben.bencox" in bencox_run(folder, config, "models")
    assert {path.stem for path in results.glob("models/*.bencox")} == {"clinical", "shared"}
    assert (results / "outdated/1/models/ben.bencox").read_bytes() == dropped
    assert (results / "work/holdout/ben/OUTDATED.txt").exists()


@pytest.mark.xdist_group("features")
def test_a_skipped_fold_and_one_test_event_are_reported_as_such(tmp_path):
    config, table = small_analysis(tmp_path), simulated_table()
    table["site"] = ["north", "south", "west"] * 50
    table.loc[(table["site"] != "north") & (table["cause"] == "other"), "cause"] = "cancer"
    table.assign(er="pos").to_csv(tmp_path / "p{final}.csv", index=False)
    dead, alive = (table.index[table["status"] == status] for status in ("dead", "alive"))
    held_out = table.index.isin([dead[0], *alive[:20]])
    table[["patient_id"]].assign(set=["test" if out else "train" for out in held_out]).to_csv(
        tmp_path / "split.csv", index=False
    )
    changes = {
        "cohorts": {"mine": {"table": "p{final}.csv", "outcome": {"causes": CAUSES}}},
        "models": {
            "c": {
                "method": "cox",
                "genes": False,
                "covariates": True,
                "causes": {"cancer": {}, "other": {}},
            }
        },
        "analyses": {
            "mine": {
                "models": ["c"],
                "cross_validation": {"group": "site"},
                "split": {"file": "split.csv"},
                "evaluation": {"ibs_years": 40},
            }
        },
    }
    reported = "could not be fitted in the fold north, which its figures leave out: no training"
    assert f"Warning: [mine] The “C” model (c) {reported}" in run(tmp_path, merged(config, changes))
    page, tables = (
        (tmp_path / "results/mine/report.html").read_text(),
        tmp_path / "results/mine/tables",
    )
    warnings = page.partition("<b>Warnings</b>")[2].partition("</div>")[0]
    assert (
        f"The “C” model {reported}" in warnings
        and "only 1 event, so" in warnings
        and "Undefined on the test patients" in warnings
    )
    assert "age (restricted cubic spline, 3 knots) and the log of size." in page
    assert read_tsv(tables / "performance.tsv")["lower"].isna().all()
    c_index = read_tsv(tables / "leave_group_out.tsv").query("metric == 'c_index'")
    assert c_index[["folds", "undefined_folds"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_the_estimator_gives_the_workflows_model_from_the_same_data_and_seed(copy):
    folder, config = copy
    config = merged(config, {"analyses": {"mine": {"models": ["ben_auto"]}}})
    run(folder, config, file := "results/mine/models/ben_auto.all.bencox")
    table = simulated_table().set_index("patient_id")
    x, y = table.loc[:, "<script>":], Surv.from_arrays(table["status"] == "dead", table["months"])
    given = config["defaults"]["sampler"]
    sampler = {key: given[key] for key in ("chains", "draws", "continuations")}
    BenCox(time_unit="months", random_state=1, verbose=False, **sampler).fit(x, y).save(
        folder / "m.bencox"
    )
    ours, theirs = (bencox.load_model(folder / name) for name in ("m.bencox", file))
    assert ours.settings == theirs.settings
    np.testing.assert_array_equal(ours.components[0].draws, theirs.components[0].draws)
    pd.testing.assert_frame_equal(bencox.predict(ours, x), bencox.predict(theirs, x))


def test_a_new_covariate_from_the_middle_of_a_very_wide_table_is_read(tmp_path):
    config, table = small_analysis(tmp_path), simulated_table()
    others = pd.DataFrame(np.arange(150 * 1200).reshape(150, -1) % 7).add_prefix("c")
    pd.concat([table, others], axis=1).to_csv(tmp_path / "patients.csv", index=False)
    run(tmp_path, config, "data")
    config["cohorts"]["mine"]["covariates"] = {"c600": {"type": "numeric"}}
    assert "cohort" in jobs(run(tmp_path, config, "data"))
    assert "c600, median" in (tmp_path / "results/mine/tables/characteristics.tsv").read_text()
    assert planned(tmp_path, config, "data") == set()
