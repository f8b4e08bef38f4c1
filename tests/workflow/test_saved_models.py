"""A saved model is validated and recalibrated in an analysis, from its file alone."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli.check import check
from bencox.cohort.cohort import load_cohort
from bencox.files import read_tsv
from bencox.model.file import load_model, save_model
from bencox.prepare.split import fold_numbers
from bencox.report.assemble import read_tables
from bencox.report.findings import findings
from bencox.report.methods import methods
from bencox.settings.plan import Plan
from helpers import COVARIATES, fit, jobs, run, simulated_table, table_cohort

pytestmark = pytest.mark.xdist_group("saved_models")
OLD = {"method": "saved", "file": "old.bencox", "standardise": "cohort"}
CONFIG = {
    "run": ["mine"],
    "cohorts": {"mine": table_cohort("new.csv")},  # which declares no covariate
    "models": {"old": OLD, "updated": OLD | {"recalibrate": "slope"}},
    "analyses": {
        "mine": {
            "cohort": "mine",
            "models": ["old", "updated"],
            "split": {"test_fraction": 1},
            "evaluation": {"horizon_years": 2, "ibs_years": 3},
            "bootstrap": {"replicates": 100, "shards": 1},
            "figures": {"dpi": 50},
        }
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The new cohort is simulated to die three times as fast."""
    folder = tmp_path_factory.mktemp("saved")
    simulated_table().to_csv(folder / "first.csv", index=False)
    first = table_cohort(folder / "first.csv", covariates=COVARIATES)
    save_model(fit(first, {"method": "cox", "covariates": True})[0], folder / "old.bencox")
    (folder / "first.csv").unlink()
    new = simulated_table(seed=1).drop(columns="G4")
    new.assign(months=new["months"] / 3).to_csv(folder / "new.csv", index=False)
    tables = [f"results/mine/tables/{name}.tsv" for name in ("performance", "saved_models")]
    run(folder, CONFIG, "--scheduler=greedy", "models", *tables)
    return folder


def table(folder, name, query):
    return read_tsv(folder / f"results/mine/tables/{name}.tsv").query(query)


def test_the_model_gives_what_predict_does_and_recalibration_corrects_it(folder):
    with pytest.warns(bencox.BencoxWarning):
        expected = bencox.predict(
            folder / "old.bencox",
            folder / "new.csv",
            2,
            standardise="cohort",
            allow_missing_genes=True,
        )
    found = table(folder, "predictions", "model == 'old'")
    np.testing.assert_allclose(sorted(found["risk"]), sorted(expected["risk"]), atol=1e-5)
    before, after = table(folder, "performance", "metric == 'observed_expected'").itertuples()
    assert before.lower > 1.2 and after.lower < 1 < after.upper
    assert table(folder, "saved_models", "model == 'old'")["missing"].tolist() == ["G4"]
    assert [file.name for file in (folder / "results/mine/models").iterdir()] == ["updated.bencox"]
    assert not (folder / "resources/stan").exists()


def test_no_patient_is_predicted_by_a_recalibration_that_saw_them(folder):
    """Each fold's risks are worked out again, from a file that holds only the other folds."""
    new = pd.read_csv(folder / "new.csv", dtype=str)
    reported = pd.read_parquet(
        folder / "results/mine/work/holdout/updated/predictions.test.parquet"
    )
    folds = fold_numbers(reported["status"].to_numpy(bool), 5, seed=1)
    reported = reported.set_index("patient_id")["risk"]
    for fold in range(1, 6):
        held_out = reported.index[folds == fold]
        left_out = new["patient_id"].isin(held_out)
        new[~left_out].to_csv(folder / "others.csv", index=False)
        saved = OLD | {"file": str(folder / "old.bencox"), "recalibrate": "slope"}
        model, _ = fit(table_cohort(folder / "others.csv"), saved)
        with pytest.warns(bencox.BencoxWarning):  # of a missing size
            risks = bencox.predict(model, new, 2).set_index("patient_id")["risk"]
        np.testing.assert_allclose(reported[held_out], risks[held_out], atol=1e-6)


def test_the_sentences_and_check_say_where_the_model_came_from(folder, capsys):
    with contextlib.chdir(folder):
        resolved = Plan(CONFIG)["mine"].resolved()
    results = folder / "results/mine"
    tables = read_tables(list(results.glob("tables/*.tsv")), names={})
    tables["coefficients"] = pd.DataFrame(columns=["model", "kind"])
    answer, others = findings(resolved, tables)
    assert "without refitting" in answer[0] and "too low here" in answer[0]
    assert "did not see" in answer[1] and others[0].startswith("The slope of the “Updated” model")
    models = [load_model(results / f"work/holdout/{name}/model.bencox") for name in resolved.models]
    counts = load_cohort(folder / "resources/cohorts/mine.parquet").record["counts"] | {"test": 150}
    text = " ".join(methods(resolved, counts, "events", models, pd.DataFrame(), pd.DataFrame(), []))
    assert "read from the file old.bencox" in text and "dealt into 5 folds" in text
    assert not any(claim in text for claim in ("fitted to", "is a Cox model", "Genes were"))
    check(["mine"], [str(folder / "test.yaml")], str(folder))
    said = capsys.readouterr().out
    assert "11 of its 12 genes found" in said and "size from the column 'size'" in said


def test_a_changed_file_reruns_its_jobs(folder):
    file = folder / "old.bencox"
    before = file.read_bytes()
    try:
        save_model(bencox.load_model(folder / "results/mine/models/updated.bencox"), file)
        found = jobs(run(folder, CONFIG, "--dry-run", "--scheduler=greedy"))
    finally:
        file.write_bytes(before)
    assert {"fit:old", "predict:old", "predict:updated"} <= found
    assert not {"cohort", "split"} & found
