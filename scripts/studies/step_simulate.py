"""Run one shard of a simulation experiment."""

import pandas as pd

from bencox.files import write_parquet
from bencox.pipeline.job import Job
from studies.experiments import EXPERIMENTS


def main(job: Job) -> None:
    experiment = EXPERIMENTS[job.wildcards.experiment]
    numbers = range(int(job.wildcards.shard), job.params.cohorts + 1, job.params.shards)
    rows = [
        {"cohort": number, **row}
        for number in numbers
        for row in experiment(job.params.seed, number)
    ]
    write_parquet(pd.DataFrame(rows), job.output.rows)
