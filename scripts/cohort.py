"""Read a cohort from its source."""

from typing import Any

from bencox.steps import need_no_pandas, run_step, warn
from bencox.cohort.cohort import save_cohort
from bencox.cohort.read import read_cohort
from bencox.files import write_json


def main(job: Any) -> None:
    cohort = read_cohort(job.params.settings, job.params.files)
    print(
        f"{len(cohort):,} patients, {cohort.record['counted']}", cohort.record["counts"], sep="\n"
    )
    warn(cohort.record["warnings"])
    need_no_pandas()
    save_cohort(cohort, job.output.cohort)
    write_json({**cohort.record, "version": job.params.version}, job.output.record)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
