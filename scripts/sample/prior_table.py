"""Tabulate a prior's quantile function."""

import numpy as np

from bencox.files import atomic_write
from bencox.jobs.steps import Job, run_step
from bencox.sampling.prior_table import tabulate


def main(job: Job) -> None:
    with atomic_write(job.output.spline) as partial:
        np.save(partial, tabulate(job.wildcards.prior))


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
