"""The methods under their headings, and the record of the settings."""

from collections.abc import Iterator

import yaml

from bencox.figures.graph import model_graph
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.block_methods import describe_candidates
from bencox.report.context import Context
from bencox.report.design_methods import describe_missing, describe_outcome, describe_patients
from bencox.report.document import Listing, Paragraph, Part, Section
from bencox.report.evidence import best_evidence
from bencox.report.methods import describe_evaluation, describe_models
from bencox.report.provenance import Provenance
from bencox.report.risk_group_text import risk_group_methods
from bencox.report.topics.gene_sets import gene_set_methods
from bencox.report.topics.score_adjusted import score_methods


def section(context: Context) -> Iterator[Part]:
    resolved, tables = context.resolved, context.tables
    counts, models = context.counts, context.models
    yield Section("data_methods", "Patients")
    yield Paragraph(" ".join(describe_patients(resolved, counts)))
    yield Section("outcome_methods", "Outcome")
    yield Paragraph(" ".join(describe_outcome(resolved, counts)))
    yield Section("predictor_methods", "Candidate predictors")
    yield Paragraph(" ".join(describe_candidates(resolved, counts, tables["features"], models)))
    yield Section("missing_methods", "Missing data")
    yield Paragraph(" ".join(describe_missing(resolved, counts, tables["characteristics"], models)))
    yield Section("model_methods", "Models")
    yield from map(Paragraph, describe_models(resolved, models, tables["sampling"]))
    if any(model.has_posterior for model in context.models):
        yield Paragraph(
            "The Bayesian elastic-net Cox model is that of Yılmaz, Ahmed and Aydın, Entropy 2026,"
            " doi:10.3390/e28030264."
        )
    yield Paragraph(gene_set_methods(context))
    title = f"The structure of {context.labels.the_model(resolved.featured)}."
    # The figure would show a saved model as estimated here, and several studies as one.
    if resolved.featured not in resolved.saved and not resolved.studies:
        yield from context.figure("model", title)
    yield Section("evaluation_methods", "Evaluation")
    resampled = list(best_evidence(resolved, tables).means["model"].unique())
    yield Paragraph(" ".join(describe_evaluation(resolved, resampled, context.has_test)))
    yield Paragraph(score_methods(context))
    yield Paragraph(risk_group_methods(resolved, context.models))


def settings_chapter(provenance: Provenance) -> Iterator[Part]:
    record = provenance.plain()
    for name, cohort in provenance.cohorts.items():
        for column in filter(cohort.holds_ids, cohort.include):  # the report is shared
            record["cohorts"][name]["include"][column] = "the ids in provenance.json"
    software = ", ".join(f"{name} {number}" for name, number in provenance.versions.items())
    yield Section("settings", "Settings", level=1)
    yield Paragraph(
        f"This is the analysis {provenance.analysis}, made with {software}."
        " provenance.json has the settings, seeds and the inputs' checksums."
        " Every table is in full under tables/, and every figure under figures/ as PNG and PDF."
        " report.docx is this report for Word."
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
