"""Write the report, and the record of how the analysis was made."""

from pathlib import Path
from typing import Any

from bencox.steps import run_step
from bencox.evaluation.predictions import prediction_record
from bencox.files import read_json, write_json, write_text
from bencox.model.file import load_model
from bencox.report.page import render, versions


def main(job: Any) -> None:
    cohorts, verdicts = (
        list(map(read_json, job.input.records)),
        list(map(read_json, job.input.verdicts)),
    )
    checksums = {file: found for record in cohorts for file, found in record["checksums"].items()}
    checksums |= job.params.checksums
    provenance = {
        **job.params.resolved,
        "checksums": checksums,
        "versions": versions(verdicts, job.params.engine),
    }
    records = [
        cohorts[0],
        read_json(job.input.genes),
        *map(prediction_record, job.input.predictions),
    ]
    warnings = [note for record in records for note in record["warnings"]]
    warnings += [
        f"Model {found['model']}: {note}." for found in verdicts for note in found["warnings"]
    ]
    figures = Path(job.output.page).parent / "figures"
    write_json(provenance, job.output.provenance)
    write_text(
        render(
            provenance,
            job.input.tables,
            figures,
            cohorts[0]["counted"],
            verdicts,
            warnings,
            list(map(load_model, job.input.models)),
        ),
        job.output.page,
    )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
