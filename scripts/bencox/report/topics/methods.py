"""The methods under their headings, and the record of the settings."""

from collections.abc import Iterator

import yaml

from bencox.figures.graph import model_graph
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.context import Context
from bencox.report.document import Listing, Paragraph, Part, Section
from bencox.report.evidence import best_evidence
from bencox.report.methods import methods
from bencox.report.provenance import Provenance
from bencox.report.risk_group_text import risk_group_methods
from bencox.report.topics.gene_sets import gene_set_methods


def section(context: Context) -> Iterator[Part]:
    resolved, tables = context.resolved, context.tables
    data, *models, evaluation = methods(
        resolved,
        context.counts,
        context.events,
        context.models,
        tables["sampling"],
        tables["features"],
        list(best_evidence(resolved, tables).means["model"].unique()),
    )
    yield Section("data_methods", "Data")
    yield Paragraph(data)
    yield Section("model_methods", "Models")
    yield from map(Paragraph, models)
    if any(model.has_posterior for model in context.models):
        yield Paragraph(
            "The Bayesian elastic-net Cox model is that of Yılmaz, Ahmed and Aydın, Entropy 2026,"
            " doi:10.3390/e28030264."
        )
    yield Paragraph(gene_set_methods(context))
    title = f"The structure of {context.labels.the_model(resolved.featured)}."
    # The figure would show a saved model as estimated here, and several studies as one.
    if resolved.featured not in resolved.saved and not resolved.studies:
        yield from context.figure("model", title, 90)
    yield Section("evaluation_methods", "Evaluation")
    yield Paragraph(evaluation)
    yield Paragraph(risk_group_methods(resolved, context.models))


def settings_chapter(provenance: Provenance) -> Iterator[Part]:
    record = provenance.plain()
    for name, cohort in provenance.cohorts.items():
        for column in filter(cohort.holds_ids, cohort.include):  # the report is shared
            record["cohorts"][name]["include"][column] = "the ids in provenance.json"
    software = ", ".join(f"{name} {number}" for name, number in provenance.versions.items())
    yield Section("settings", "Settings", level=1)
    yield Paragraph(
        f"Made with {software}. provenance.json has the settings, seeds and the inputs' checksums."
        " Every table is in full under tables/, and every figure under figures/ as PNG and PDF."
    )
    text = yaml.safe_dump(
        {key: record[key] for key in ("settings", "seeds", "cohorts", "checksums")},
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
    )
    yield Listing("Show the settings", text)


def figures(context: Context) -> Drawings:
    if context.resolved.studies:
        yield "model", nothing_to_show("A model of several studies is described in the methods.")
        return
    yield "model", model_graph(context.resolved.models[context.resolved.featured], context.labels)
