"""List the groups that are left out in turn."""

from bencox.cohort.cohort import load_cohort
from bencox.files import write_json
from bencox.jobs.steps import Job, run_step
from bencox.prepare.split import group_labels


def main(job: Job) -> None:
    write_json(
        group_labels(load_cohort(job.input.cohort, with_features=False), job.params.column),
        job.output.groups,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
