"""Write the report, and the record of how the analysis was made."""

from pathlib import Path

from bencox.evaluation.predictions import prediction_record
from bencox.files import read_json, write_json, write_text
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model
from bencox.prepare.gene_filter import load_filtered
from bencox.report.page import Provenance, Report, versions
from bencox.sampling.gate import load_verdict


def main(job: Job) -> None:
    cohorts, verdicts = (
        list(map(read_json, job.input.records)),
        list(map(load_verdict, job.input.verdicts)),
    )
    checksums = {file: found for record in cohorts for file, found in record["checksums"].items()}
    provenance = Provenance(
        **job.params.resolved,
        checksums=checksums | job.params.checksums,
        versions=versions(verdicts, job.params.engine),
    )
    warnings = cohorts[0]["warnings"] + load_filtered(job.input.genes).warnings
    warnings += [
        note for file in job.input.predictions for note in prediction_record(file)["warnings"]
    ]
    models, figures = (
        list(map(load_model, job.input.models)),
        Path(job.output.page).parent / "figures",
    )
    warnings += [note for model in models for note in model.warnings]
    report = Report(provenance, job.input.tables, verdicts, warnings)
    write_json(provenance.plain(), job.output.provenance)
    write_text(report.render(models, figures, cohorts[0]["counted"]), job.output.page)
    warn(report.warnings)
    print(f"Finding: {provenance.analysis}: {report.answer[0]}")


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
