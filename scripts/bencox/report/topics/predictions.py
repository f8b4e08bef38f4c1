"""Predictions against what happened, in each set of patients: risk groups, calibration, net
benefit and accuracy over time. The topics of those sets show them."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bencox.errors import p_in_words
from bencox.evaluation.leading import leading_pair
from bencox.evaluation.risk_groups import group_name, risk_group_table, why_no_groups
from bencox.figures import risk_groups as curves
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.context import Context
from bencox.report.display import for_cause, with_interval
from bencox.report.document import Part, Table
from bencox.report.manifest import OF_PREDICTIONS
from bencox.report.risk_group_text import leading_rows
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import OUT_OF_FOLD, TEST

BEFORE_UPDATE = "_before_recalibration"


def _what_is_cut(first: Any) -> str:
    kind = first["cut_on"].removesuffix(BEFORE_UPDATE)
    heading = {
        "risk": f"Range of {first['cut_years']:g}-year risk",
        "risk_score": "Range of risk score",
        "given_score": "Range of score",
    }[kind]
    return heading if kind == first["cut_on"] else f"{heading} before recalibration"


def _cut(value: float, cut_on: str) -> str:
    """In full, so that a reader can apply it."""
    is_risk = cut_on.removesuffix(BEFORE_UPDATE) == "risk"
    return (f"{100 * value:.6g}%" if is_risk else f"{value:.6g}").replace("-", "−")


def _range(row: Any) -> str:
    ends = [
        f"{words} {_cut(row[name], row['cut_on'])}"
        for words, name in (("over", "cut_lower"), ("up to", "cut_upper"))
        if not math.isnan(row[name])
    ]
    return ", ".join(ends)


def _percent(value: float, lower: float = math.nan, upper: float = math.nan) -> str:
    return with_interval(100 * value, 100 * lower, 100 * upper, 1)


def _hazard_ratio(row: Any) -> str:
    if row["risk_group"] == row["reference_group"]:
        return "1\nreference"
    return with_interval(
        row["hazard_ratio"], row["hazard_ratio_lower"], row["hazard_ratio_upper"], 2
    )


def _table(context: Context, rows: pd.DataFrame, where: str) -> Table:
    first, count = rows.iloc[0], int(rows["risk_group"].max())
    risk, frame, footnotes = f"{first['years']:g}-year risk, %", [], []
    for row in rows.to_dict("records"):
        grouped = not math.isnan(row["risk_group"])
        name = group_name(int(row["risk_group"]), count) if grouped else "None"
        observed = (row[f"observed_{part}"] for part in ("risk", "lower", "upper"))
        frame.append(
            {
                "Group": name,
                _what_is_cut(first): _range(row) if grouped else "",
                "Patients": row["patients"],
                "Events": row["events"],
                f"Predicted {risk}": _percent(row["predicted_risk"]),
                f"Observed {risk}": _percent(*observed),
                "Hazard ratio": _hazard_ratio(row) if grouped else "",
            }
        )
        if isinstance(row["note"], str) and row["note"]:
            footnotes.append(f"{f'Group {name}' if grouped else name}: {row['note']}.")
    note = "With 95% intervals. Events and hazard ratios are over the whole follow-up."
    if first["cause"] != ALL:
        note += (
            " Risks are cumulative incidences. Hazard ratios and the test are cause-specific: they"
            " compare patients who are still free of every event."
        )
    if out_of_fold := first["dataset"] == OUT_OF_FOLD:
        note += (
            " The cut-points are the saved model's; each patient was grouped by those of their own"
            " fold's model."
        )
    if not math.isnan(p := first["log_rank_p_value"]):
        note += (
            f" The log-rank χ² is {first['log_rank_chi_square']:.1f} on"
            f" {first['log_rank_df']:.0f} df, {p_in_words(p)}."
        )
        if out_of_fold:
            note += " It is halved, and the intervals widened, for the folds' shared patients."
    model, cause = context.labels.the_model(first["model"]), first["cause"]
    title = f"Risk groups of {model} {where}{for_cause(cause, context.labels)}."
    return Table("risk_groups", title, pd.DataFrame(frame), note, footnotes)


def risk_groups(context: Context, dataset: str, where: str, folder: str) -> Iterator[Part]:
    """`where` names the dataset in a title, and `folder` holds its figures."""
    if (rows := leading_rows(context.resolved, context.table("risk_groups"), dataset)).empty:
        return
    cause = rows["cause"].iloc[0]
    labels, has_groups = context.labels, rows["risk_group"].notna().any()
    title = f"{labels.survival if cause == ALL else 'Cumulative incidence'} by risk group {where}"
    notes = [f"The curves are {'Kaplan–Meier' if cause == ALL else 'Aalen–Johansen'} estimates."]
    cohort = context.resolved.cohorts.get(dataset, context.resolved.cohort)
    if cohort.outcome.entry:
        notes.append("Entry was delayed, so they start once enough patients are at risk.")
    if not has_groups:
        parts = context.predictions.validation(dataset)
        part = next(own for own in parts if own.about["model"] == rows["model"].iloc[0])
        notes.append(f"There are no groups, since {why_no_groups(part)}.")
    yield from context.figure(f"{folder}risk_groups", f"{title}{for_cause(cause, labels)}.", *notes)
    if has_groups:
        yield _table(context, rows, where)


def _folder(context: Context, dataset: str) -> str:
    return "" if dataset == (TEST if context.has_test else OUT_OF_FOLD) else f"{dataset}/"


def shown(context: Context, dataset: str, where: str, brief: bool = False) -> Iterator[Part]:
    folder = _folder(context, dataset)
    yield from risk_groups(context, dataset, where, folder)
    rows = leading_rows(context.resolved, context.table("risk_groups"), dataset)
    which = for_cause(rows["cause"].iloc[0], context.labels) if len(rows) else ""
    yield from context.figure(f"{folder}calibration", f"Calibration {where}{which}.")
    if not brief:
        late = "It and the AUC start at the tenth event."
        yield from context.figure(f"{folder}decision", f"Decision curves {where}{which}.")
        yield from context.figure(
            f"{folder}accuracy",
            f"Accuracy over time {where}{which}.",
            late if dataset == OUT_OF_FOLD else "",
        )


def tables(sources: Sources) -> Tables:
    table = sources.predictions
    parts = (table.left_out_studies() or table.validation(OUT_OF_FOLD)) + table.validation()
    return {"risk_groups": risk_group_table(parts, sources.models)}


def figures(context: Context) -> Drawings:
    pooled = bool(context.predictions.folds) and not context.resolved.studies
    datasets = [TEST] * context.has_test + [OUT_OF_FOLD] * pooled
    for dataset in (*datasets, *context.external):
        folder, labels = _folder(context, dataset), context.labels
        parts = {
            (p.about["model"], p.about["cause"]): p for p in context.predictions.validation(dataset)
        }
        if not parts:
            for name in OF_PREDICTIONS.split():
                yield folder + name, nothing_to_show("No model can be judged on these patients.")
            continue
        leading = leading_pair(list(parts), context.resolved.featured, context.leading_cause)
        models = [own for (_, cause), own in parts.items() if cause == leading[1]]
        yield f"{folder}risk_groups", curves.risk_groups(parts[leading], labels)
        yield f"{folder}calibration", calibration_plot(parts[leading], labels)
        yield f"{folder}accuracy", accuracy_over_time(models, labels)
        yield f"{folder}decision", decision_plot(models, labels)
