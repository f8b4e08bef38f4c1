"""What the models hold: hazard ratios, and each block's effect."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from bencox.figures.fit import effect_sds
from bencox.figures.forest import forest
from bencox.figures.style import Drawings
from bencox.report.blocks import only_genes
from bencox.report.context import Context
from bencox.report.display import (
    causes_in,
    for_cause,
    labelled,
    shows_paper_statistic,
    with_interval,
)
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.metric_tables import grid_frame
from bencox.report.model_tables import block_table, coefficient_table, pam50_table
from bencox.report.sources import Sources, Tables
from bencox.settings.labels import TIMES, Labels
from bencox.settings.models import BY_STUDY, Signature

BREAST_CANCER_STUDIES = ("brca_", "breast_")  # cBioPortal names a study by its cancer
LARGEST_LOG_RATIO = 20


def hazard_ratios(coefficients: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Of one cause's covariates: terms down, models across."""
    grid: dict[str, dict[str, str]] = defaultdict(dict)
    of_no_block = coefficients["block"].fillna("").eq("")
    clinical = coefficients[coefficients["kind"].isin(["covariate", "period"]) & of_no_block]
    for row in clinical.to_dict("records"):
        ratio, lower, upper = (
            math.exp(min(row[key], LARGEST_LOG_RATIO)) for key in ("mean", "lower", "upper")
        )
        cells = grid[labels.term(row["term"], row["kind"])]
        cells[labels.model(row["model"])] = with_interval(ratio, lower, upper, 2)
    return grid_frame(grid, "Term")


def _covariates(context: Context) -> Iterator[Table]:
    coefficients = context.tables["coefficients"]
    causes = causes_in(coefficients, context.leading_cause)
    for cause in causes:
        rows = coefficients[coefficients["cause"] == cause]
        kinds = {own.has_posterior for own in context.models if own.name in set(rows["model"])}
        intervals = " or ".join("credible" if own else "Wald" for own in sorted(kinds))
        note = f"Per unit of the term, with 95% {intervals} intervals."
        if rows.loc[rows["kind"] == "covariate", "lower"].isna().any():
            note += " Penalised point estimates have none."
        if rows["term"].str.contains("log(", regex=False).any():
            note += " On a log scale, the unit is a 2.72-fold rise."
        if rows["kind"].eq("spline").any():
            note += " A spline compares its upper with its lower quartile."
        if rows["term"].str.contains(TIMES).any():
            note += " An interaction (×) is a ratio of hazard ratios."
        which = for_cause(cause, context.labels, several=len(causes) > 1)
        title = f"Hazard ratios of the covariates{which}."
        yield Table("hazard_ratios", title, hazard_ratios(rows, context.labels), note)


def _blocks(context: Context) -> Iterator[Part]:
    if (blocks := context.table("blocks")).empty:
        return
    spreads = [
        with_interval(row["effect_sd"], row["lower"], row["upper"], 2)
        for row in blocks.to_dict("records")
    ]
    table = blocks[["model", "cause", "block"]].assign(
        **{f"{context.noun.capitalize()}s": blocks["features"], "Effect SD": spreads}
    )
    note = (
        "The SD of the log hazard that a block's small and large effects imply: its posterior"
        " median and 95% interval. Near zero, the block carries no signal."
    )
    if blocks["block"].str.endswith(" by period").any():
        note += " A row by period is for the departures from the common effect."
    if blocks["block"].str.endswith(BY_STUDY).any():
        note += " A row by study is the heterogeneity: a study's departure from the shared effect."
    title = "The genes' joint effect." if only_genes(context.resolved) else "Each block's effect."
    yield Table("blocks", title, labelled(table, context.labels), note)
    yield from context.figure("blocks", "Each block's effect SD.")


def pam50(context: Context) -> Iterator[Table]:
    """Only in a study of breast cancer, for models that select genes and could select these. The
    paper's analysis shows them all, as the paper does."""
    portal = context.resolved.cohorts[context.resolved.settings.cohort].cbioportal
    study, table = (portal and portal.study) or "", context.table("pam50")
    if table.empty or not study.startswith(BREAST_CANCER_STUDIES):
        return
    if not shows_paper_statistic(context.resolved):
        table = table[table["pam50_selected"] > 0]
    headings = {
        "genes_selected": "Genes selected",
        "pam50_available": "PAM50 genes available",
        "pam50_selected": "PAM50 genes selected",
        "pam50_genes": "Which",
    }
    yield Table(
        "pam50",
        "Coverage of the PAM50 breast-cancer panel.",
        labelled(table.rename(columns=headings), context.labels),
        "Recall is over the panel's genes that survive the filter.",
    )


def _about_forest(context: Context) -> Iterator[str]:
    resolved, rows = context.resolved, context.of_featured("coefficients")
    model = context.featured_model
    if model.has_posterior:
        yield "Each is the exponential of the posterior mean, with a 95% credible interval."
    elif rows["lower"].notna().any():
        yield "With 95% Wald intervals."
    if rows["lower"].notna().any():
        yield "A filled point's interval excludes 1."
    if rows["kind"].eq("covariate").any():
        yield "Covariates are in their own units."
    if isinstance(resolved.models[model.name].method, Signature):
        yield f"The estimates ignore that these {context.noun}s were chosen, so they are no tests."
    if rows["probability_large"].notna().any():
        yield f"Correlated {context.noun}s may share the probability of a large effect."
    if resolved.studies:
        yield "These are the effects that the studies share, each on a study's own scale."


def section(context: Context) -> Iterator[Part]:
    featured = context.resolved.featured
    yield Section("effects", "Hazard ratios")
    if context.resolved.saved:
        yield Paragraph(
            "A saved model's hazard ratios were not estimated here. They are those in its file,"
            " scaled by the slope if that was recalibrated."
        )
    title = f"Hazard ratios of {context.labels.the_model(featured)}."
    yield from context.figure("forest", title, *_about_forest(context))
    if not context.table("coefficients").empty:
        yield from _covariates(context)
    yield from _blocks(context)
    yield from pam50(context)


def tables(sources: Sources) -> Tables:
    return {
        "coefficients": coefficient_table(sources.models, sources.resolved.labels),
        "blocks": block_table(sources.models),
        "pam50": pam50_table(sources.models, sources.filtered.blocks),
    }


def figures(context: Context) -> Drawings:
    terms, labels = context.resolved.settings.figures.forest_terms, context.labels
    yield (
        "forest",
        forest(context.of_featured("coefficients"), terms, labels, context.leading_cause),
    )
    if any(part.blocks for plan in context.resolved.models.values() for part in plan.components):
        yield "blocks", effect_sds(context.tables["blocks"], labels)
