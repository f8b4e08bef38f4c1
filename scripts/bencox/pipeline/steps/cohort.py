"""Read a cohort from its source."""

from bencox.cohort.read import read_cohort
from bencox.files import store, write_json
from bencox.pipeline.job import Job, warn
from bencox.settings.cohorts import CohortSettings


def main(job: Job) -> None:
    cohort = read_cohort(
        CohortSettings(**job.params.settings), job.params.files, job.params.columns
    )
    record = cohort.record
    print(f"{len(cohort):,} patients, {record['counted']}", record["counts"], sep="\n")
    warn(f"cohort {job.wildcards.cohort}", record["warnings"] + record["named_patients"])
    store(cohort, job.output.cohort)
    write_json({**record, "version": job.params.version}, job.output.record)
