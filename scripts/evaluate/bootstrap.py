"""Compute one shard of the bootstrap."""

import pyarrow as pa
import pyarrow.parquet as pq

from bencox.evaluation.metrics import bootstrap_shard
from bencox.evaluation.predictions import load_predictions
from bencox.files import atomic_write
from bencox.jobs.steps import Job, run_step


def main(job: Job) -> None:
    columns = bootstrap_shard(
        load_predictions(job.input.predictions),
        shard=int(job.wildcards.shard),
        **job.params.settings,
    )
    with atomic_write(job.output.replicates) as partial:
        pq.write_table(pa.table(columns), partial)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
