"""What the models hold: hazard ratios, each block's effect, and a signature."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from bencox.export.formula import formula
from bencox.report.blocks import only_genes
from bencox.report.context import Context
from bencox.report.display import (
    causes_in,
    for_cause,
    labelled,
    shows_paper_statistic,
    with_interval,
)
from bencox.report.document import Formula, Paragraph, Part, Section, Table
from bencox.report.metric_tables import grid_frame
from bencox.settings.labels import TIMES, Labels
from bencox.settings.models import Signature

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
        note = "Per unit of the term, with 95% credible or Wald intervals."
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
        "The SD of the log hazard that a block's prior implies: its posterior median and 95%"
        " interval. Near zero, the block carries no signal."
    )
    if blocks["block"].str.endswith(" by period").any():
        note += " A row by period is for the departures from the common effect."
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


def effects(context: Context) -> Iterator[Part]:
    featured = context.resolved.featured
    yield Section("effects", "Hazard ratios")
    if context.resolved.saved:
        yield Paragraph(
            "A saved model's hazard ratios were not estimated here. They are those in its file,"
            " scaled by the slope if that was recalibrated."
        )
    note = ""
    if isinstance(context.resolved.models[featured].method, Signature):
        note = f"The intervals ignore that these {context.noun}s were chosen, so they are no tests."
    title = f"Hazard ratios of {context.labels.the_model(featured)}."
    yield from context.figure("forest", title, 95, note)
    if not context.table("coefficients").empty:
        yield from _covariates(context)
    yield from _blocks(context)
    yield from pam50(context)


def signature(context: Context) -> Iterator[Part]:
    if (table := context.table("signature")).empty:
        return
    noun, chosen = context.noun, table[table["chosen"]]
    shown = chosen[["model", "cause"]].assign(
        **{
            noun.capitalize(): chosen["gene"].map(context.labels.feature),
            "Hazard ratio": chosen["hazard_ratio"].map("{:.2f}".format),
        }
    )
    if chosen["folds"].any():
        shown["Folds that chose it"] = [
            f"{row['folds_chosen']} of {row['folds']}" for row in chosen.to_dict("records")
        ]
    if shown["model"].nunique() == 1:
        shown = shown.drop(columns="model")
    unit = "per SD" if noun == "gene" else "in each block's unit (see tables/coefficients.tsv)"
    yield Section("signature", "Signature")
    yield Table(
        "signature_genes",
        f"The signature's {noun}s.",
        labelled(shown, context.labels),
        f"Hazard ratios are {unit}. Correlated {noun}s can stand in for each other, so the list is"
        " one of many that predict about as well.",
    )
    yield from context.figure("signature", "Choosing the signature.", 95)


def formulas(context: Context) -> Iterator[Part]:
    horizons = context.resolved.horizons()
    years = sorted({horizons.horizon_years, horizons.ibs_years})
    for model in context.models:
        # The formula of a saved model that is not recalibrated is for its authors to give.
        is_new = not model.origin or model.origin["updates"]
        if is_new and isinstance(model.fit_settings.method, Signature):
            printed = formula(model, years, context.labels)
            yield Section("formula", f"The formula of {context.labels.the_model(model.name)}")
            yield Formula(printed.text)
            yield Paragraph(printed.note, small=True)


def availability(context: Context) -> Iterator[Part]:
    featured = context.resolved.featured
    saved, file = context.resolved.saved.get(featured), f"models/{featured}.bencox"
    if saved and not saved.recalibrated:
        file = saved.path.name
    yield Section("model_file", "Using the model")
    yield Paragraph(
        f"The whole of {context.labels.the_model(featured)} is in the file"
        f" {file}. From it, “bencox predict” gives a new"
        " patient's risk at any time within the follow-up, and “bencox export” writes the equation"
        " as tables, as an R script or, for a short model, as a calculator."
    )
