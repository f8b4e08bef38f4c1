"""One simulated cohort, and ways to write it as the field's tools and portals do."""

import numpy as np
import pandas as pd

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


def series_matrix(values):
    """Real ones have more remarks than a table has title rows."""
    samples = list(values)
    attributes = [
        ("geo_accession", samples),
        ("characteristics_ch1", [f"os days: {day}" for day in DAYS]),
        ("characteristics_ch1", [f"os event: {int(dead)}" for dead in DEAD]),
    ]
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
