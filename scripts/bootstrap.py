"""Compute one shard of the bootstrap."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bencox.steps import need_no_pandas, run_step
from bencox.evaluation.metrics import bootstrap_shard
from bencox.evaluation.predictions import load_predictions
from bencox.files import whole


def main(job: Any) -> None:
    columns = bootstrap_shard(
        load_predictions(job.input.predictions),
        shard=int(job.wildcards.shard),
        **job.params.settings,
    )
    need_no_pandas()
    with whole(job.output.replicates) as partial:
        pq.write_table(pa.table(columns), partial)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
