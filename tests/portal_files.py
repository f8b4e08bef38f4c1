"""One simulated cohort, and ways to write it as the field's tools and portals do."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox.errors import BencoxError
from helpers import read

RANDOM = np.random.default_rng(0)
IDS = [f"TCGA-ZZ-{9000 + k}" for k in range(60)]
GENES = [f"G{j}" for j in range(12)]
ENSEMBL = [f"ENSG{90000000001 + j}" for j in range(12)]
VALUES = pd.DataFrame(RANDOM.normal(8, 1, (12, 60)).round(2), GENES, IDS)
COUNTS = (2**VALUES * RANDOM.uniform(0.5, 2, 60)).round().astype(int)
DAYS, DEAD = RANDOM.integers(30, 4000, 60), RANDOM.random(60) < 0.5
CLINICAL = pd.DataFrame({"patient_id": IDS, "days": DAYS, "status": DEAD.astype(int)})
OUTCOME = {"time": "days", "unit": "days", "status": "status", "event": [1], "censored": [0]}


def tabs(frame, label="gene", **options):
    return frame.to_csv(sep="\t", index_label=label, **options)


def with_columns(frame, **columns):
    return pd.concat([pd.DataFrame(columns, frame.index), frame], axis=1)


def series_matrix(values, *more, outcome=True):
    """Real ones have more remarks than a table has title rows."""
    samples = list(values)
    attributes = [
        ("characteristics_ch1", [f"os days: {day}" for day in np.resize(DAYS, len(samples))]),
        ("characteristics_ch1", [f"os event: {int(own)}" for own in np.resize(DEAD, len(samples))]),
    ]
    attributes = [("geo_accession", samples), *attributes * outcome, *more]
    return (
        '!Series_summary\t"one, two; a 5" tumour"\n' * 70
        + "\n"
        + "".join(
            "\t".join([f"!Sample_{name}", *(f'"{cell}"' for cell in cells)]) + "\n"
            for name, cells in attributes
        )
        + "!series_matrix_table_begin\n"
        + tabs(values, "ID_REF", quoting=2)
        + "!series_matrix_table_end\n"
    )


def feature_counts(counts):
    named = counts.rename(columns=lambda name: f"bam/{name}_Aligned.sortedByCoord.out.bam")
    about = {"Chr": "1;1", "Start": 100, "End": 900, "Strand": "+;+", "Length": 702}
    return '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"\n' + tabs(
        with_columns(named, **about), "Geneid"
    )


def cohort_of(folder, matrix=None, clinical=CLINICAL, outcome=None, **settings):
    """The settings of a cohort of two files, which are written into `folder`."""
    (folder / "matrix.txt").write_text(tabs(VALUES) if matrix is None else matrix)
    clinical.to_csv(folder / "clinical.csv", index=False)
    return {
        "table": str(folder / "clinical.csv"),
        "expression": str(folder / "matrix.txt"),
        "outcome": OUTCOME | (outcome or {}),
        **settings,
    }


def assert_is_the_cohort(settings, values=VALUES):
    cohort = read(settings)
    np.testing.assert_allclose(cohort.patients.expression.values.T, values, rtol=1e-6)
    np.testing.assert_array_equal(cohort.outcome.time, DAYS)
    np.testing.assert_array_equal(cohort.outcome.event, DEAD)
    return cohort


def warnings_of(settings):
    return " ".join(read(settings).record["warnings"])


def refusal(settings, match):
    """The message with which the cohort is refused."""
    with pytest.raises(BencoxError, match=match) as caught:
        read(settings)
    return str(caught.value)


def advice_in(message, key):
    """The setting of this key that a message spells out, as a config's text would give it."""
    return yaml.safe_load(re.search(rf"`({key}: [^`]+)`", message)[1])


STAR_COLUMNS = ["unstranded", "stranded_first", "stranded_second", "tpm_unstranded"]
COUNTERS = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]


def gdc_download(folder, counts, cases=None, types="Primary Tumor"):
    """A STAR file for each column of `counts`, and the sample sheet, as GDC lays them out."""
    sheet = pd.DataFrame(
        {
            "File ID": [f"{k:08x}-0000-4000" for k in range(counts.shape[1])],
            "File Name": [f"f{k:07x}.rna_seq.star_gene_counts.tsv" for k in range(counts.shape[1])],
            "Data Type": "Gene Expression Quantification",
            "Case ID": [name[:12] for name in counts] if cases is None else cases,
            "Sample ID": counts.columns,
            "Sample Type": types,
        }
    )
    head = "\t".join(
        ["# gene-model: GENCODE v36\ngene_id", "gene_name", "gene_type", *STAR_COLUMNS]
    )
    head += "".join(f"\n{name}\t\t\t9000\t9000\t9000\t" for name in COUNTERS) + "\n"
    for k, (file_id, name) in enumerate(sheet[["File ID", "File Name"]].to_numpy()):
        (own := folder / "gdc_download" / file_id / "logs").mkdir(parents=True)
        (own / f"{name}.parcel").write_bytes(bytes(range(256)))
        lines = (
            f"ENSG{90000000001 + j}.7\t{gene}\tprotein_coding\t{n}\t{n // 2}\t{n // 3}\t{n / 4}\n"
            for j, (gene, n) in enumerate(counts.iloc[:, k].items())
        )
        (own.parent / name).write_text(head + "".join(lines))
    (folder / "gdc_download/MANIFEST.txt").write_text("id\tfilename\n")
    sheet.to_csv(folder / "gdc_sample_sheet.tsv", sep="\t", index=False)
    return {
        "expression": str(folder / "gdc_download"),
        "sample_sheet": str(folder / "gdc_sample_sheet.tsv"),
    }


def log_cpm(counts):
    return np.log2(1 + 1e6 * counts / counts.sum())
