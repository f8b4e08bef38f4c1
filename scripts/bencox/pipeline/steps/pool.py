"""Join a cohort's studies."""

from bencox.files import store, stored, write_json
from bencox.pipeline.job import Job
from bencox.prepare.pooling import pool_studies
from bencox.settings.resolved import PoolSettings


def main(job: Job) -> None:
    settings = PoolSettings(**job.params.settings)
    studies = dict(zip(settings.cohort.studies, map(stored, job.input), strict=True))
    cohort = pool_studies(job.wildcards.cohort, studies, settings)
    print(f"{len(cohort):,} patients, {cohort.record['counted']}")
    store(cohort, job.output.cohort)
    write_json(cohort.record, job.output.record)
