"""How well the models predict in each of several studies, and what to expect in a new one."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from bencox.evaluation.leading import leading_pair
from bencox.evaluation.metrics import METRICS, SCORE_SLOPE
from bencox.evaluation.study_tables import EXTERNAL, LEFT_OUT, OWN_PATIENTS, study_tables
from bencox.figures.studies import FOREST, study_calibration, study_curves, study_forest
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.context import Context
from bencox.report.display import cell, for_cause, with_interval
from bencox.report.document import Part, Section, Table
from bencox.report.metric_tables import featured_first, grid_frame
from bencox.report.sources import Sources, Tables
from bencox.report.study_text import WHOM
from bencox.settings.wording import capitalised

TITLES = {
    LEFT_OUT: "Each study left out in turn",
    OWN_PATIENTS: "The studies' own patients",
    EXTERNAL: "The external cohorts",
}
COMPARED = ("c_index", "ibs")
Grid = dict[str, dict[str, str]]


def tables(sources: Sources) -> Tables:
    return study_tables(sources.results, sources.predictions.skipped)


def _metric(row: dict) -> tuple[str, int]:
    """Its name and its digits."""
    own = METRICS[SCORE_SLOPE if row["metric"] == "calibration_slope" else row["metric"]]
    at_time = own.period != "follow-up" and row["years"] > 0
    return own.label + (f", {row['years']:g} years" if at_time else ""), own.digits


def _leading(context: Context, validation: str) -> tuple[str, str]:
    rows = context.tables["meta_analysis"].query("validation == @validation")
    pairs = list(zip(rows["model"], rows["cause"], strict=True))
    return leading_pair(pairs, context.resolved.featured, context.leading_cause)


def _rows(context: Context, name: str, validation: str) -> pd.DataFrame:
    """Of the leading cause."""
    table, cause = context.tables[name], _leading(context, validation)[1]
    return table[(table["validation"] == validation) & (table["cause"] == cause)]


def _footnotes(rows: pd.DataFrame, names: pd.Series) -> list[str]:
    noted = rows.assign(name=names).dropna(subset="note").groupby("note", sort=False)["name"]
    return [f"{'; '.join(own.unique())}: {note}." for note, own in noted]


def _overall(rows: pd.DataFrame, names: pd.Series, heading: str) -> pd.DataFrame:
    frame = []
    for name, row in zip(names, rows.to_dict("records"), strict=True):
        metric, digits = _metric(row)
        ends = row["prediction_lower"], row["prediction_upper"]
        frame.append(
            {
                heading: name,
                "Metric": metric,
                "Studies": row["studies"],
                "Mean": with_interval(row["estimate"], row["lower"], row["upper"], digits),
                "In a new study": with_interval(0, *ends, digits).partition("\n")[2],
                "I²": "" if math.isnan(row["i_squared"]) else f"{row['i_squared']:.0%}",
            }
        )
    return pd.DataFrame(frame)


def _summaries(context: Context, validation: str, which: str) -> Iterator[Table]:
    labels, model = context.labels, _leading(context, validation)[0]
    rows = _rows(context, "meta_analysis", validation)
    # A model without predictors has no slope, which needs no saying.
    has_terms = rows["model"].isin(context.tables["coefficients"]["model"])
    rows = rows[rows["metric"].isin(FOREST) & (has_terms | rows["estimate"].notna())]
    names = rows["model"].map(labels.model)
    yield Table(
        "performance",
        f"Performance over the {WHOM[validation]}{which}.",
        _overall(rows, names, "Model"),
        "Random-effects means with 95% intervals, and 95% prediction intervals for the true value"
        " in a new study. I² is the share of the studies' differences that is not chance.",
        _footnotes(rows, names),
    )
    pairs = _rows(context, "meta_analysis_comparisons", validation)
    pairs = pairs[
        pairs["metric"].isin(COMPARED) & pairs[["model", "reference"]].eq(model).any(axis=1)
    ]
    pairs = featured_first(pairs, model).rename(columns={"difference": "estimate"})
    names = pairs["reference"].map(labels.model)
    yield Table(
        "differences",
        f"Paired differences over the {WHOM[validation]}{which}.",
        _overall(pairs, names, "Compared with"),
        f"{labels.the_model(model, True)} minus the other. Higher is better for C, and lower for"
        " the integrated Brier score.",
        _footnotes(pairs, names),
    )


def _each_study(context: Context, validation: str, which: str) -> Iterator[Table]:
    labels, model = context.labels, _leading(context, validation)[0]
    rows = _rows(context, "studies", validation)
    own: Grid = defaultdict(dict)
    ranking: Grid = defaultdict(dict)
    for row in rows[rows["metric"].isin(FOREST)].to_dict("records"):
        (metric, digits), study = _metric(row), labels.study(row["study"])
        text = with_interval(row["estimate"], row["lower"], row["upper"], digits)
        if row["model"] == model:
            own[study] |= {
                "Patients": cell(row["patients"]),
                "Events": cell(row["events"]),
                metric: text,
            }
        if row["metric"] == "c_index":
            ranking[study][labels.model(row["model"])] = text
    shown = rows[rows["model"].eq(model) & rows["metric"].isin(FOREST)]
    places = [
        f"{labels.study(row['study'])}, {_metric(row)[0]}" for row in shown.to_dict("records")
    ]
    yield Table(
        "each_group",
        f"Performance of {labels.the_model(model)} in each study{which}.",
        grid_frame(own, "Study"),
        "With 95% intervals.",
        _footnotes(shown, pd.Series(places, shown.index, object)),
    )
    if rows["model"].nunique() > 1:
        note = "With 95% intervals. tables/study_comparisons.tsv has their paired differences."
        yield Table(
            "each_group", f"Harrell's C in each study{which}.", grid_frame(ranking, "Study"), note
        )


def section(context: Context) -> Iterator[Part]:
    if (overall := context.table("meta_analysis")).empty:
        return
    for position, validation in enumerate(overall["validation"].unique()):
        model, cause = _leading(context, validation)
        which, name = for_cause(cause, context.labels), context.labels.the_model(model)
        yield Section("studies", TITLES[validation])
        if not position:
            yield from context.figure("studies", f"Performance of {name} by study{which}.")
        yield from _summaries(context, validation, which)
        yield from _each_study(context, validation, which)
        if validation == LEFT_OUT:
            title = f"of {name} in each study{which}."
            yield from context.figure("study_risk_groups", f"Risk groups {title}")
            yield from context.figure("study_calibration", f"Calibration {title}")


def figures(context: Context) -> Drawings:
    labels, overall = context.labels, context.tables["meta_analysis"]
    if overall.empty:
        names = [
            "studies",
            *(["study_risk_groups", "study_calibration"] * bool(context.resolved.studies)),
        ]
        yield from ((name, nothing_to_show("No model can be judged by study.")) for name in names)
        return
    model, cause = _leading(context, overall["validation"].iloc[0])
    heading = capitalised(labels.the_model(model)) + for_cause(cause, labels)

    def rows(name: str) -> pd.DataFrame:
        table = context.tables[name]
        return table[(table["model"] == model) & (table["cause"] == cause)]

    each, summary = rows("studies"), rows("meta_analysis")
    groups = {
        TITLES[str(validation)]: (each[each["validation"] == validation], own)
        for validation, own in summary.groupby("validation", sort=False)
    }
    yield "studies", study_forest(groups, heading, labels)
    if context.resolved.studies:
        parts = {
            part.about["dataset"]: part
            for part in context.predictions.left_out_studies()
            if (part.about["model"], part.about["cause"]) == (model, cause)
        }
        yield "study_risk_groups", study_curves(parts, heading, labels)
        by_group = rows("risk_groups")
        by_group = by_group[by_group["dataset"].isin(parts)]
        yield "study_calibration", study_calibration(by_group, heading, labels)
