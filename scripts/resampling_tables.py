"""Summarise cross-validation, or leaving one group out."""

from typing import Any

from bencox.steps import run_step
from bencox.evaluation.predictions import load_predictions
from bencox.evaluation.resampling import fold_table, summarise_folds
from bencox.files import read_json, write_tsv


def main(job: Any) -> None:
    labels, files = job.params.folds or read_json(job.input.groups), job.input.predictions
    each = len(files) // len(labels)
    folds = fold_table(
        {
            label: load_predictions(files[k * each : (k + 1) * each])
            for k, label in enumerate(labels)
        }
    )
    means, differences = summarise_folds(folds, len(labels) // job.params.repeats)
    write_tsv(folds, job.output.scheme_folds)
    write_tsv(means, job.output.scheme)
    write_tsv(differences, job.output.scheme_comparisons)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
