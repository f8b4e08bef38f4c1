"""The manual's study: GDC's real table and GEO's real annotation, with simulated expression."""

import gzip
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sksurv.metrics import concordance_index_censored

import bencox
from bencox.files import read_tsv, stored
from helpers import ROOT, SHARED, needs_shared
from portal_files import DAYS, DEAD, gdc_download, series_matrix
from workflow_helpers import planned, run

PORTALS = SHARED / "data/portals"
MANUAL = (ROOT / "docs/your-own-data.md").read_text().partition("## Train on TCGA")[2]


def simulated_expression(random, genes, days):
    """On a log scale. The first ten genes are higher in those who are followed less long."""
    risk = -(pd.Series(days).rank().fillna(len(days) / 2).to_numpy() / len(days) - 0.5)
    signal = np.outer(np.arange(len(genes)) < 10, 3 * risk)
    return pd.DataFrame(8 + signal + random.normal(size=signal.shape), genes)


@needs_shared
@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_train_on_gdc_and_validate_on_geo(tmp_path):
    config, random = (
        yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]),
        np.random.default_rng(0),
    )
    (tmp_path / "clinical.tsv").write_bytes(
        gzip.decompress((PORTALS / "gdc_meso_clinical.tsv.gz").read_bytes())
    )
    platform = shutil.copy(
        PORTALS / "GPL97.annot.gz", tmp_path / config["cohorts"]["geo"]["probes"]
    )
    probes = pd.read_csv(platform, sep="\t", skiprows=27, index_col=0, quoting=3)["Gene symbol"][
        :70
    ]
    probes = probes[~probes.str.contains("///") & probes.notna()]
    genes = list(probes.unique())

    table = pd.read_csv(tmp_path / "clinical.tsv", sep="\t", na_values="'--")
    cases = table.groupby("cases.submitter_id").first()
    days = cases["demographic.days_to_death"].fillna(cases["diagnoses.days_to_last_follow_up"])
    logged = simulated_expression(random, [*genes, "NOT_ON_THE_ARRAY"], days.to_numpy())
    gdc_download(tmp_path, (2**logged).round().astype(int).set_axis(cases.index + "-01A", axis=1))
    array = simulated_expression(random, genes, DAYS).loc[probes].set_axis(probes.index)
    array = (array - 3).round(3).set_axis([f"GSM{k}" for k in range(60)], axis=1)
    (tmp_path / "series_matrix.txt.gz").write_bytes(gzip.compress(series_matrix(array).encode()))

    quick = {"bootstrap": {"replicates": 20}, "cross_validation": {"folds": 2}}
    config["analyses"]["tcga"] |= quick | {"models": ["stage", "fair_ridge"]}
    run(tmp_path, config)
    assert not planned(tmp_path, config)

    cohort, results = stored(tmp_path / "resources/cohorts/tcga.pickle"), tmp_path / "results/tcga"
    stages = cohort.patients.clinical.text("diagnoses.ajcc_pathologic_stage")
    assert (len(cohort), cohort.outcome.events) == (84, 73)
    assert (stages.count("Stage III"), stages.count("Stage IV")) == (43, 16)
    assert [gene.name for gene in cohort.patients.expression.genes] == genes

    metrics = read_tsv(results / "tables/performance.tsv").set_index(["model", "dataset", "metric"])
    series = tmp_path / "series_matrix.txt.gz"
    scores = bencox.predict(
        results / "models/fair_ridge.bencox",
        series,
        1,
        probes=platform,
        transform="none",
        standardise="cohort",
    ).risk_score
    c_index = concordance_index_censored(DEAD, DAYS, scores)[0]
    assert c_index > 0.7
    np.testing.assert_allclose(
        metrics.loc[("fair_ridge", "geo", "c_index"), "estimate"], c_index, 1e-6
    )

    # Files may be named after patients, and the report is shared.
    checksums = json.loads((results / "provenance.json").read_text())["checksums"]
    assert "gdc_download" in checksums and len(checksums) == 5
    assert "star_gene_counts" not in (results / "report.html").read_text()
