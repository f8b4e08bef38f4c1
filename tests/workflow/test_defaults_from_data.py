"""A short study with many gaps, whose files lie in a private folder, under the default settings."""

import zipfile

import numpy as np
import pytest

from bencox import load_model
from bencox.files import read_json, read_tsv
from helpers import COVARIATES, simulated_table, table_cohort
from workflow_helpers import run


@pytest.fixture(scope="module")
def results(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("defaults")
    cohorts = {}
    for seed, (name, months) in enumerate({"mine": 52, "other": 40}.items()):
        table = simulated_table(200, seed=seed)
        table["status"] = np.where(table["months"] > months, "alive", table["status"])
        table["months"] = table["months"].clip(upper=months)
        table["age"] = table["age"].mask(table.index % 4 == 0)
        (private := folder / "secret_user" / name).mkdir(parents=True)
        table.to_csv(private / "patients.csv", index=False)
        cohorts[name] = table_cohort(private / "patients.csv", covariates=COVARIATES)
    analysis = {
        **{"cohort": "mine", "models": ["ben_auto_clinical"], "external": ["other"]},
        **{"imputations": 2, "bootstrap": {"replicates": 50, "shards": 1}, "figures": {"dpi": 60}},
        "sampler": {"chains": 2, "draws": 200, "continuations": 0, "require_convergence": False},
    }
    run(folder, {"run": ["mine"], "cohorts": cohorts, "analyses": {"mine": analysis}})
    return folder / "results/mine"


pytestmark = pytest.mark.xdist_group("defaults")


def test_the_horizons_are_those_that_each_cohort_supports(results):
    table = read_tsv(results / "tables/performance.tsv").query("metric in ['brier', 'ibs']")
    assert table.groupby("dataset")["years"].agg(set).to_dict() == {"test": {4}, "other": {3}}
    assert table["estimate"].notna().all()
    page = (results / "report.html").read_text()
    assert "calibration at 4 years" in page and "horizons of 3 and 3 years" in page


def test_many_gaps_are_imputed(results):
    (part,) = load_model(results / "models/ben_auto_clinical.bencox").components
    assert part.details["imputations"] == 2 and "age" in part.predictors.imputation
    assert len(read_tsv(results / "tables/sampling.tsv")) == 4
    assert "imputed 2 times" in (results / "report.html").read_text()


def test_no_shared_file_names_a_folder(results):
    texts = [(results / name).read_bytes() for name in ("report.html", "provenance.json")]
    for name in ("report.docx", "models/ben_auto_clinical.bencox"):
        with zipfile.ZipFile(results / name) as archive:
            texts += map(archive.read, archive.namelist())
    assert not any(b"secret_user" in text for text in texts)
    assert b"patients.csv (2): age is missing" in texts[0]
    checksums = read_json(results / "provenance.json")["checksums"]
    assert list(checksums) == ["patients.csv", "patients.csv (2)"]
