"""Write the report, and the record of how the analysis was made."""

from pathlib import Path

from bencox.evaluation.predictions import prediction_record
from bencox.files import read_json, write_json, write_text, write_tsv
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model
from bencox.prepare.gene_filter import load_filtered
from bencox.report.assemble import assemble, events_analysed, find_figures, read_tables
from bencox.report.context import Context
from bencox.report.page import page_of
from bencox.report.provenance import Provenance, file_names, versions, without_folders
from bencox.report.word import write_docx
from bencox.sampling.gate import load_verdict
from bencox.settings.resolved import TEST


def main(job: Job) -> None:
    cohorts, verdicts = (
        list(map(read_json, job.input.records)),
        list(map(load_verdict, job.input.verdicts)),
    )
    checksums = {file: found for record in cohorts for file, found in record["checksums"].items()}
    datasets = [TEST, *(entry["cohort"] for entry in job.params.resolved["settings"]["external"])]
    record = job.params.resolved | {
        "supported_years": {
            name: own["supported_years"] for name, own in zip(datasets, cohorts, strict=True)
        },
        "checksums": checksums | job.params.checksums,
        "versions": versions(verdicts, job.params.engine),
    }
    names = file_names(Provenance(**record), record["checksums"])
    provenance = Provenance(**without_folders(record, names))
    warnings = cohorts[0]["warnings"] + load_filtered(job.input.genes).warnings
    warnings += [
        note for file in job.input.predictions for note in prediction_record(file)["warnings"]
    ]
    models, tables = list(map(load_model, job.input.models)), read_tables(job.input.tables, names)
    warnings += [note for model in models for note in model.warnings]
    context = Context(
        resolved=provenance,
        tables=tables,
        figures=find_figures(job.input.figures, Path(job.output.page).parent / "figures"),
        models=models,
        verdicts=verdicts,
        events=events_analysed(provenance, tables),
    )
    report = assemble(context, provenance, warnings, names)
    write_json(provenance.plain(), job.output.provenance)
    write_tsv(report.tripod, job.output.tripod)
    write_docx(report.document, job.output.word)
    write_text(page_of(report.document), job.output.page)
    warn(report.warnings)
    print(f"Finding: {provenance.analysis}: {report.answer}")


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
