"""Write the report, and the record of how the analysis was made."""

from bencox.files import read_json, store, stored, write_json, write_text, write_tsv
from bencox.pipeline.context import applied_of, context_of, resolved_of
from bencox.pipeline.job import Job, warn
from bencox.report.assemble import assemble
from bencox.report.index import validation_table
from bencox.report.page import page_of
from bencox.report.provenance import (
    Provenance,
    file_names,
    one_for_each_folder,
    versions,
    without_folders,
)
from bencox.report.word import write_docx


def main(job: Job) -> None:
    cohorts, applied = list(map(read_json, job.input.records)), applied_of(job)
    checksums = {file: found for record in cohorts for file, found in record["checksums"].items()}
    resolved = resolved_of(job)
    record = resolved.plain() | {
        "checksums": one_for_each_folder(resolved, checksums | job.params.checksums),
        "versions": versions(list(map(stored, job.input.verdicts)), job.params.engine),
    }
    names = file_names(Provenance(**record), record["checksums"])
    provenance = Provenance(**without_folders(record, names))
    studies = cohorts[0].get("studies", {}).items()
    of_studies = [f"{name}: {note}" for name, own in studies for note in own["warnings"]]
    warnings = of_studies + cohorts[0]["warnings"] + stored(job.input.described).warnings
    for own in applied.values():
        warnings += [note for found in own.records.values() for note in found["warnings"]]
    warnings += [note for own in applied.values() for note in own.model.warnings]
    context = context_of(job, provenance, applied, names)
    report = assemble(context, provenance, warnings, names)
    store(report.summary, job.output.summary)
    write_tsv(validation_table(context), job.output.validation)
    write_json(provenance.plain(), job.output.provenance)
    write_tsv(report.tripod, job.output.tripod)
    write_docx(report.document, job.output.word)
    write_text(page_of(report.document), job.output.page)
    # Each study's own job has given its warnings.
    warn(provenance.analysis, (note for note in report.warnings if note not in of_studies))
    print(f"Finding: {provenance.analysis}: {report.answer}")
