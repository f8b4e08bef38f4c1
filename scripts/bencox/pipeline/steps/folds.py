"""Fit one model, and any signatures of it, in a share of the folds."""

import warnings

from bencox.errors import BencoxWarning
from bencox.evaluation.folds import fit_folds
from bencox.files import store_each, stored
from bencox.pipeline.job import Job
from bencox.settings.resolved import FoldSettings


def main(job: Job) -> None:
    where, settings = job.wildcards, FoldSettings(**job.params.settings)
    warnings.simplefilter("ignore", BencoxWarning)  # the reported model's jobs give the same advice
    label, cohort = f"{where.analysis}, {where.model}", stored(job.input.cohort)
    store_each(
        fit_folds(cohort, settings, int(where.shard), job.params.shards, label, job.threads),
        job.output[0],
    )
