"""Filter the genes, and take their training moments."""

from typing import Any

from bencox.steps import run_step, warn
from bencox.cohort.cohort import load_cohort
from bencox.files import write_json
from bencox.prepare.gene_filter import filter_genes
from bencox.prepare.split import load_split


def main(job: Any) -> None:
    expression = load_cohort(job.input.cohort).patients.expression
    scaling, record = filter_genes(
        expression, load_split(job.input.split) == "train", job.params.settings
    )
    print(record["counts"])
    if job.wildcards.split == "holdout":
        warn(record["warnings"])
    write_json({**record, "scaling": scaling.to_json()}, job.output.genes)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
