"""Write the predictions, and the tables of their metrics."""

import pandas as pd

from bencox.errors import BencoxError
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.performance import external_table, performance_tables, prediction_table
from bencox.evaluation.predictions import load_predictions, prediction_record
from bencox.files import write_tsv
from bencox.jobs.steps import Job, run_step


def main(job: Job) -> None:
    predictions = load_predictions(job.input.predictions)
    records = list(map(prediction_record, job.input.predictions))
    if not predictions:  # there are no test patients either
        reasons = " ".join(note for record in records for note in record["warnings"])
        raise BencoxError(f"{reasons} Add what the cohorts lack, or remove them from `external`.")
    performance, comparisons = performance_tables(
        predictions, list(map(pd.read_parquet, job.input.shards))
    )
    results = {
        "performance": performance,
        "comparisons": comparisons,
        "predictions": prediction_table(predictions),
        "time_curves": time_curves(predictions),
        "decision_curves": decision_curves(predictions),
        "external": external_table(records),
    }
    for name, table in results.items():
        write_tsv(table, job.output[name])


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
