"""List the groups that are left out in turn."""

from typing import Any

from bencox.steps import run_step
from bencox.cohort.cohort import load_cohort
from bencox.files import write_json
from bencox.prepare.split import group_labels


def main(job: Any) -> None:
    write_json(
        group_labels(load_cohort(job.input.cohort, with_expression=False), job.params.column),
        job.output.groups,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
