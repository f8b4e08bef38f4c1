"""Compute one shard of the paired bootstrap."""

from bencox.evaluation.applied import prediction_table
from bencox.evaluation.bootstrap import bootstrap_shard
from bencox.evaluation.patient_sets import patient_sets
from bencox.files import store, stored
from bencox.pipeline.job import Job
from bencox.settings.cohorts import CovariateSettings


def main(job: Job) -> None:
    table = prediction_table({own.model.name: own for own in map(stored, job.input.predictions)})
    subgroups = {name: CovariateSettings(**own) for name, own in job.params.subgroups.items()}
    sets = patient_sets(table, stored(job.input.cohort) if subgroups else None, subgroups)
    store(
        bootstrap_shard(sets, shard=int(job.wildcards.shard), **job.params.settings), job.output[0]
    )
