"""Write the tables about the cohort."""

import numpy as np
import pandas as pd

from bencox.cohort.cohort import load_cohort
from bencox.files import write_tsv
from bencox.jobs.steps import Job, run_step, warn
from bencox.prepare.covariates import under_either_name
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.level_labels import level_label_warnings
from bencox.prepare.split import load_split
from bencox.report.cohort_tables import (
    characteristics_table,
    cohort_table,
    feature_counts,
    feature_table,
    unusual_value_table,
)
from bencox.settings.cohorts import Causes, CovariateSettings
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    cohort, sets = load_cohort(job.input.cohort), load_split(job.input.split)
    filtered, causes = (
        load_filtered(job.input.genes),
        job.params.causes and Causes(**job.params.causes),
    )
    (_, covariates), *others = (
        (name, {key: CovariateSettings(**item) for key, item in declared.items()})
        for name, declared in job.params.covariates.items()
    )
    external = {
        name: (load_cohort(file, with_features=False), declared)
        for file, (name, declared) in zip(job.input.external, others, strict=True)
    }
    labels, clinical = Labels(**job.params.labels), cohort.patients.clinical
    # The job that applies a model explains a column that is not there.
    covariates = {
        name: item
        for name, item in under_either_name(covariates, clinical).items()
        if clinical.has(item.column)
    }
    warn(level_label_warnings(clinical, covariates, labels, job.params.has_criteria))
    results = {
        "cohort": cohort_table(cohort, sets, feature_counts(filtered), causes),
        "features": feature_table(cohort, filtered),
        "split": pd.DataFrame({"patient_id": cohort.patients.ids, "set": sets})[
            np.isin(sets, ["train", "test"])
        ],
        "characteristics": characteristics_table(cohort, sets, covariates, external, labels),
        "unusual_values": unusual_value_table(cohort, filtered.blocks, covariates),
    }
    for name, table in results.items():
        write_tsv(table, job.output[name])


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
