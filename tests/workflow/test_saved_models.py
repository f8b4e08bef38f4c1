"""A saved model is validated and recalibrated in an analysis, from its file alone."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli.check import check
from bencox.files import read_tsv, stored
from bencox.model.file import save_model
from bencox.prepare.split import fold_numbers
from helpers import COVARIATES, fit, simulated_table, table_cohort
from report_helpers import check_report
from workflow_helpers import planned, run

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
    run(folder, CONFIG)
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
    assert [file.name for file in folder.glob("results/mine/models/*.bencox")] == ["updated.bencox"]
    assert not (folder / "resources/stan").exists()


def test_no_patient_is_predicted_by_a_recalibration_that_saw_them(folder):
    """Each fold's risks are worked out again, from a file that holds only the other folds."""
    new = pd.read_csv(folder / "new.csv", dtype=str)
    (reported,) = stored(folder / "results/mine/work/predictions/updated.pickle").parts
    folds = fold_numbers(reported["status"].astype(bool), 5, seed=1)
    reported = pd.Series(reported["risk"], reported["patient_id"])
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
    results = folder / "results/mine"
    check_report(results)
    page = html.unescape((results / "report.html").read_text())
    answer = page.partition('class="answer"')[2].partition("</div>")[0]
    assert re.search(
        "without refitting.*too low.*recalibrated in other patients", answer, re.DOTALL
    )
    assert "The slope of the “Updated” model" in page
    text = re.search(r"<h2 [^>]*>\d Methods<(.*?)<h2", page, re.DOTALL)[1]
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
        found = planned(folder, CONFIG)
    finally:
        file.write_bytes(before)
    assert {"fit:old", "predict:old", "folds:recalibration:updated:1", "predict:updated"} <= found
    assert not {"cohort", "describe"} & found
