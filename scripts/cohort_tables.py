"""Write the tables about the cohort."""

from typing import Any

import pandas as pd

from bencox.steps import run_step
from bencox.cohort.cohort import load_cohort
from bencox.files import read_json, write_tsv
from bencox.prepare.covariates import learn_covariate
from bencox.prepare.gene_filter import load_scaling
from bencox.prepare.split import load_split
from bencox.prepare.unusual_values import UnusualValue, unusual_values
from bencox.report.cohort_tables import characteristics_table, cohort_table


def main(job: Any) -> None:
    cohort, labels = load_cohort(job.input.cohort), load_split(job.input.split)
    write_tsv(
        cohort_table(cohort, labels, read_json(job.input.genes)["counts"], job.params.causes),
        job.output.cohort,
    )
    write_tsv(
        pd.DataFrame({"patient_id": cohort.patients.ids, "set": labels})[labels != "unused"],
        job.output.split,
    )
    external = {
        name: (load_cohort(file, with_expression=False), declared)
        for file, (name, declared) in zip(
            job.input.external, job.params.external.items(), strict=True
        )
    }
    write_tsv(
        characteristics_table(cohort, labels, job.params.covariates, external),
        job.output.characteristics,
    )
    covariates = [
        learn_covariate(name, declared, cohort.patients.clinical)
        for name, declared in job.params.covariates.items()
        if declared["type"] == "numeric"
    ]
    cells = unusual_values(cohort.patients, load_scaling(job.input.genes), covariates)
    write_tsv(pd.DataFrame(cells, columns=UnusualValue._fields), job.output.unusual_values)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
