"""Reading a simulated download from GDC: a file for each of 500 samples, of 60,000 genes."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from measure import Row, timed
from product import costs

NAME, SAMPLES, GENES = "sample_files", 500, 60_000
COUNTS = ("unstranded", "stranded_first", "stranded_second")
SHARES = ("tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded")


def _write_download(folder: Path) -> list[Path]:
    random, files = np.random.default_rng(0), []
    cases = [f"TCGA-ZZ-{1000 + k}" for k in range(SAMPLES)]
    labels = [f"ENSG{j:011}.5\tGENE{j}\tprotein_coding" for j in range(GENES)]
    usual = random.lognormal(3, 2.5, GENES)
    head = "\t".join(["# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type", *COUNTS, *SHARES])
    head += "\nN_unmapped\t\t\t900\t900\t900\t\t\t\n"
    for k in range(SAMPLES):
        counts = random.poisson(usual * random.lognormal(0, 0.5, GENES)).tolist()
        lines = (
            f"{label}\t{n}\t{n // 2}\t{n // 2}\t{n / 37:.4f}\t{n / 91:.4f}\t{n / 83:.4f}\n"
            for label, n in zip(labels, counts, strict=True)
        )
        files.append(file := folder / "download" / f"id{k}" / f"file{k}.star_gene_counts.tsv")
        file.parent.mkdir(parents=True)
        file.write_text(head + "".join(lines))
    sheet = {"File Name": [file.name for file in files], "Sample ID": np.char.add(cases, "-01A")}
    pd.DataFrame(sheet).to_csv(folder / "sheet.tsv", sep="\t", index=False)
    outcomes = {"days": random.integers(1, 4000, SAMPLES), "dead": random.integers(0, 2, SAMPLES)}
    pd.DataFrame({"patient_id": cases} | outcomes).to_csv(folder / "patients.csv", index=False)
    return files


def measurements(work: Path) -> Iterator[Row]:
    """The workflow's job that reads the cohort, beside pandas reading one column of each file."""
    files = _write_download(folder := work / NAME)
    outcome = {"time": "days", "unit": "days", "status": "dead", "event": 1, "censored": 0}
    cohort = {"table": "patients.csv", "expression": "download", "sample_sheet": "sheet.tsv"}
    config = {"cohorts": {"gdc": cohort | {"transform": "log_cpm", "outcome": outcome}}}
    (folder / "bencox.yaml").write_text(yaml.safe_dump(config))
    target = ["resources/cohorts/gdc.pickle", "--directory", folder]
    run = timed([sys.executable, "-m", "bencox", "run", *target], folder / "workflow.log")
    where = {"analysis": NAME, "patients": SAMPLES, "genes": GENES}
    peak = costs([folder / "logs/cohorts/gdc.log"])[1]
    yield where | {"tool": "bencox", "seconds": run.seconds, "peak_mb": peak}
    started = time.perf_counter()
    for file in files:
        pd.read_csv(file, sep="\t", skiprows=1, usecols=["gene_id", "gene_name", COUNTS[0]])
    yield where | {"tool": "pandas", "seconds": time.perf_counter() - started}
    shutil.rmtree(folder / "download")
