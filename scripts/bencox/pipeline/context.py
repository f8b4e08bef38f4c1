"""What the figures and the report are made from, out of their jobs' inputs."""

from collections.abc import Mapping
from pathlib import Path

from bencox.evaluation.applied import Applied, prediction_table
from bencox.files import read_json, stored
from bencox.pipeline.job import Job
from bencox.report.assemble import find_figures, read_tables
from bencox.report.context import Context
from bencox.settings.resolved import TEST, Resolved


def resolved_of(job: Job) -> Resolved:
    resolved = Resolved(**job.params.resolved)
    datasets = [TEST, *(entry.cohort for entry in resolved.settings.external)]
    years = [read_json(file)["supported_years"] for file in job.input.records]
    return resolved.only(Resolved, supported_years=dict(zip(datasets, years, strict=True)))


def applied_of(job: Job) -> dict[str, Applied]:
    return {own.model.name: own for own in map(stored, job.input.predictions)}


def context_of(
    job: Job, resolved: Resolved, applied: Mapping[str, Applied], names: Mapping[str, str]
) -> Context:
    """`names` stand in for the paths in the tables."""
    tables, folder = read_tables(job.input.tables, names), Path(job.input.tables[0]).parent.parent
    return Context(
        resolved=resolved,
        tables=tables,
        figures=find_figures(job.input.get("figures", []), folder / "figures"),
        models=[own.model for own in applied.values()],
        verdicts=list(map(stored, job.input.get("verdicts", []))),
        predictions=prediction_table(applied),
        external=stored(job.input.described).external,
        draws={Path(file).parent.name: file for file in job.input.get("draws", [])},
        model_files=list(job.input.models),
    )
