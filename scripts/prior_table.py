"""Tabulate a prior's quantile function."""

from typing import Any

import numpy as np

from bencox.steps import run_step
from bencox.files import whole
from bencox.sampling.prior import tabulate


def main(job: Any) -> None:
    with whole(job.output.spline) as partial:
        np.save(partial, tabulate(job.wildcards.prior))


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
