"""Read a cohort from its source."""

from bencox.cohort.cohort import save_cohort
from bencox.cohort.read import read_cohort
from bencox.files import write_json
from bencox.jobs.steps import Job, run_step, warn
from bencox.settings.cohorts import CohortSettings


def main(job: Job) -> None:
    cohort = read_cohort(
        CohortSettings(**job.params.settings), job.params.files, job.params.columns
    )
    print(
        f"{len(cohort):,} patients, {cohort.record['counted']}", cohort.record["counts"], sep="\n"
    )
    warn(cohort.record["warnings"] + cohort.record["named_patients"])
    save_cohort(cohort, job.output.cohort)
    write_json({**cohort.record, "version": job.params.version}, job.output.record)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
