"""Summarise one simulation experiment."""

import pandas as pd

from bencox.figures.style import save
from bencox.files import write_tsv
from bencox.pipeline.job import Job
from studies.simulation_results import SUMMARIES


def main(job: Job) -> None:
    shards = [shard for shard in map(pd.read_parquet, job.input) if len(shard)]
    table, figure = SUMMARIES[job.wildcards.experiment](
        pd.concat(shards).sort_values("cohort", kind="stable")
    )
    write_tsv(table, job.output.table)
    save(figure, job.output.figure[0])
