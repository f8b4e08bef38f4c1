"""Write the tables about the cohort."""

from typing import Any

import pandas as pd

from bencox.steps import run_step
from bencox.cohort.cohort import load_cohort
from bencox.files import read_json, write_tsv
from bencox.prepare.split import load_split
from bencox.report.cohort_tables import characteristics_table, cohort_table


def main(job: Any) -> None:
    cohort, labels = (
        load_cohort(job.input.cohort, with_expression=False),
        load_split(job.input.split),
    )
    write_tsv(
        cohort_table(cohort, labels, read_json(job.input.genes)["counts"], job.params.causes),
        job.output.cohort,
    )
    write_tsv(
        pd.DataFrame({"patient_id": cohort.patients.ids, "set": labels})[labels != "unused"],
        job.output.split,
    )
    write_tsv(
        characteristics_table(cohort, labels, job.params.covariates), job.output.characteristics
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
