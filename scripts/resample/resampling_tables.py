"""Summarise cross-validation, or leaving one group out."""

import itertools

from bencox.evaluation.predictions import load_predictions
from bencox.evaluation.resampling import fold_table, skipped_folds, summarise_folds
from bencox.files import read_json, write_tsv
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job, run_step, warn


def main(job: Job) -> None:
    labels, files = job.params.folds or read_json(job.input.groups), job.input.predictions
    keys = itertools.product(labels, job.params.models)
    folds = fold_table(
        {
            key: why_skipped(file) or load_predictions([file])
            for key, file in zip(keys, files, strict=True)
        }
    )
    warn(skipped_folds(folds))
    means, differences = summarise_folds(folds, len(labels) // job.params.repeats)
    write_tsv(folds, job.output.scheme_folds)
    write_tsv(means, job.output.scheme)
    write_tsv(differences, job.output.scheme_comparisons)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
