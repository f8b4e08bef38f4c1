"""The manual's recipes and `bencox check`, on simulated files and on the portals' real ones."""

import gzip
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

import bencox
from bencox.cli import main
from helpers import ROOT, SHARED, fit, needs_shared, read
from portal_files import (
    CLINICAL,
    COUNTS,
    DAYS,
    DEAD,
    IDS,
    VALUES,
    assert_is_the_cohort,
    cohort_of,
    feature_counts,
    gdc_download,
    log_cpm,
    series_matrix,
    tabs,
)

MANUAL = (ROOT / "docs/your-own-data.md").read_text().partition("## Recipes")[2]
RECIPES = {
    name: settings
    for block in re.findall(r"```yaml\n(.*?)```", MANUAL.partition("\n## ")[0], re.DOTALL)
    for name, settings in yaml.safe_load(block).items()
}
PORTALS = SHARED / "data/portals"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simulated_matrix(ids, path):
    values = np.random.default_rng(0).lognormal(3, 1, (12, len(ids)))
    pd.DataFrame(values, VALUES.index, ids).to_csv(path, sep="\t")


def test_gdc(tmp_path):
    rows = pd.DataFrame(
        {
            "cases.submitter_id": IDS,
            "demographic.vital_status": np.where(DEAD, "Dead", "Alive"),
            "demographic.days_to_death": np.where(DEAD, DAYS.astype(str), "'--"),
            "diagnoses.days_to_last_follow_up": np.where(DEAD, DAYS // 2, DAYS),
        }
    )
    pd.concat([rows.assign(treatment=name) for name in "ab"]).to_csv("clinical.tsv", sep="\t")
    gdc_download(tmp_path, COUNTS.add_suffix("-01A"))
    assert_is_the_cohort(RECIPES["gdc"], log_cpm(COUNTS))


def test_a_trial(tmp_path):
    rows = pd.DataFrame({"USUBJID": IDS, "PARAMCD": "OS", "AVAL": DAYS, "CNSR": 1 - DEAD})
    pyreadstat.write_xport(pd.concat([rows.assign(PARAMCD="PFS", AVAL=9), rows]), "adtte.xpt")
    (tmp_path / "expression.tsv").write_text(tabs(VALUES))
    assert not assert_is_the_cohort(RECIPES["trial"]).record["warnings"]


def test_xena():
    matrix = pd.concat([(VALUES + 1).add_suffix("-11A"), VALUES.add_suffix("-01A")], axis=1)
    columns = {"OS": [*DEAD * 1] * 2, "_PATIENT": IDS * 2, "OS.time": [*DAYS] * 2}
    pd.DataFrame(columns, matrix.columns).to_csv("survival.tsv", sep="\t", index_label="sample")
    matrix.to_csv("star_tpm.tsv.gz", sep="\t", index_label="Ensembl_ID")
    assert assert_is_the_cohort(RECIPES["xena"]).patients.ids == IDS


def test_geo(tmp_path):
    text = series_matrix(VALUES.set_axis([f"GSM{k}" for k in range(60)], axis=1))
    (tmp_path / "series_matrix.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert_is_the_cohort(RECIPES["geo"])


def test_counts(tmp_path):
    start = pd.Timestamp("2005-01-01")
    CLINICAL.assign(
        diagnosed=start,
        last_seen=start + pd.to_timedelta(DAYS, "D"),
        status=np.where(DEAD, "dead", "alive"),
    ).to_excel("patients.xlsx", sheet_name="Follow-up", index=False)
    (tmp_path / "counts.txt").write_text(feature_counts(COUNTS))
    assert_is_the_cohort(RECIPES["counts"], log_cpm(COUNTS))


def test_check_prints_what_it_understood_and_writes_nothing(tmp_path, capsys):
    cohort = cohort_of(tmp_path, tabs(VALUES.iloc[:, 10:]))
    config = {"run": ["a"], "cohorts": {"c": cohort}, "analyses": {"a": {"cohort": "c"}}}
    (tmp_path / "bencox.yaml").write_text(yaml.safe_dump(config))
    before = set(tmp_path.iterdir())
    assert main(["check"]) == 0
    printed = capsys.readouterr().out
    assert f"The event is 1 in the column status: {DEAD[10:].sum()} of 50 patients." in printed
    assert "10  Left out: no expression" in printed and "Warning: 10 of 60 patients" in printed
    assert set(tmp_path.iterdir()) == before
    assert main(["check", "metabric"]) == 1
    assert "not downloaded yet" in capsys.readouterr().err


@needs_shared
def test_gdcs_older_real_table():
    table = PORTALS / "gdc_cesc_clinical.tsv.gz"
    simulated_matrix(pd.read_csv(table, sep="\t")["case_submitter_id"].unique(), "tpm.tsv")
    settings = yaml.safe_load(re.sub(r"demographic\.|diagnoses\.", "", yaml.dump(RECIPES["gdc"])))
    older = {"id": "case_submitter_id", "expression": "tpm.tsv", "sample_sheet": None}
    cohort = read(settings | older | {"table": str(table)})
    assert (len(cohort), cohort.outcome.events) == (291, 72)


@needs_shared
@pytest.mark.parametrize("ids", [{"patient": "_PATIENT"}, {"patient": None}, {"id": "_PATIENT"}])
def test_xenas_real_table(ids):
    table = PORTALS / "TCGA-LUAD.survival.tsv"
    simulated_matrix(pd.read_csv(table, sep="\t")["sample"], "star_tpm.tsv.gz")
    outcome = RECIPES["xena"]["outcome"] | {"time": "_OS", "status": "_OS_IND"}
    cohort = read(RECIPES["xena"] | {"table": str(table), "outcome": outcome} | ids)
    assert (len(cohort), cohort.outcome.events) == (509, 183)


@needs_shared
def test_a_real_gct_file(tmp_path):
    plain = pd.read_csv(file := PORTALS / "all_aml_train.gct.gz", sep="\t", skiprows=2, index_col=0)
    clinical = CLINICAL[:38].assign(patient_id=plain.columns[1:])
    block = read(cohort_of(tmp_path, None, clinical, expression=str(file))).patients.expression
    np.testing.assert_array_equal(block.values.T, plain[block.ids])


@needs_shared
@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
@pytest.mark.parametrize("cancer", ["blca", "gbmlgg", "hnsc", "kirp", "luad", "paad", "stad"])
def test_tcgas_zipped_tables(cancer):
    file = SHARED / f"data/tcga/tcga_{cancer}_all_clean.csv.zip"
    outcome = {"time": "survival_months", "unit": "months", "status": "censorship"}
    settings = {
        "table": str(file),
        "id": "case_id",
        "genes": {"columns": "*_rnaseq"},
        "outcome": outcome | {"event": [0], "censored": [1]},
    }
    model, cohort = fit(settings, {"method": "ridge", "penalty": 1000, "scaling": "robust"})
    plain = pd.read_csv(
        file, usecols=["case_id", "survival_months", "censorship"]
    ).drop_duplicates()
    assert cohort.record["counts"]["patients_raw"] == len(plain)
    followed = plain[plain["survival_months"] > 0]
    assert (len(cohort), cohort.outcome.events) == (
        len(followed),
        (followed["censorship"] == 0).sum(),
    )
    assert len(bencox.predict(model, file, 2)) == len(plain)
