"""Write the tables about the fitted models."""

import pandas as pd

from bencox.evaluation.predictions import load_predictions
from bencox.files import write_tsv
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job, run_step
from bencox.model.file import load_model
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_part
from bencox.report import model_tables as tables
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    models, sampled = list(map(load_model, job.input.models)), job.params.sampled
    train, test = (load_part(job.input.cohort, job.input.split, part) for part in ("train", "test"))
    folds = load_predictions([file for file in job.input.folds if not why_skipped(file)])
    tests, periods = tables.proportional_hazards_tables(models, train, test, folds)
    labels = Labels(**job.params.labels)
    results = {
        "coefficients": tables.with_term_labels(tables.coefficient_table(models), labels),
        "diagnostics": tables.stacked(
            zip(sampled, map(pd.read_parquet, job.input.parameters), strict=True),
            tables.DIAGNOSTICS,
        ),
        "sampling": tables.stacked(
            zip(sampled, map(pd.read_parquet, job.input.chains), strict=True), tables.SAMPLING
        ),
        "blocks": tables.block_table(models),
        "tuning": tables.tuning_table(models),
        "pam50": tables.pam50_table(models, load_filtered(job.input.genes).blocks),
        "proportional_hazards": tests,
        "hazard_ratios_over_time": periods,
    }
    for name, table in results.items():
        write_tsv(table, job.output[name])


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
