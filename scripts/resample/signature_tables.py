"""Write the tables about the signatures."""

import pandas as pd

from bencox.evaluation.signature_sizes import gene_table, summarise_paths
from bencox.files import write_tsv
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job, run_step
from bencox.model.file import load_model


def main(job: Job) -> None:
    models = [load_model(file) for file in job.input.models if not why_skipped(file)]
    write_tsv(gene_table(models), job.output.signature)
    paths = pd.concat(
        [pd.read_parquet(file) for file in job.input.paths if not why_skipped(file)],
        ignore_index=True,
    )
    write_tsv(
        summarise_paths(paths, job.params.folds, job.params.has_test), job.output.signature_path
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
