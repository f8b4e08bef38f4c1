"""Run one shard of a simulation experiment."""

from pathlib import Path
from typing import Any

import pandas as pd

from bencox.steps import run_step
from bencox.files import write_parquet
from bencox.studies.experiments import EXPERIMENTS


def main(job: Any) -> None:
    experiment, binary = EXPERIMENTS[job.wildcards.experiment], Path(job.input.binary)
    numbers = range(int(job.wildcards.shard), job.params.cohorts + 1, job.params.shards)
    rows = [
        {"cohort": number, **row}
        for number in numbers
        for row in experiment(binary, job.params.seed, number)
    ]
    write_parquet(pd.DataFrame(rows), job.output.rows)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
