"""Whether the score is an independent prognostic factor."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bencox.errors import joined
from bencox.evaluation.score_adjusted import EVENTS_PER_TERM, NOTHING, score_adjusted_table
from bencox.report.context import Context
from bencox.report.display import for_cause, labelled, with_interval
from bencox.report.document import Part, Section, Table
from bencox.report.risk_group_text import leading_rows, places_judged
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import OUT_OF_FOLD
from bencox.settings.wording import capitalised


def tables(sources: Sources) -> Tables:
    given = sources.resolved, sources.predictions, sources.cohort, sources.external
    return {"score_adjusted": score_adjusted_table(*given)}


def _ratio(row: Any, between: str = "\n") -> str:
    return with_interval(row["hazard_ratio"], row["lower"], row["upper"], 2).replace("\n", between)


def _covariates(row: Any, context: Context) -> str:
    names = row["adjusted_for"].split(", ")
    return joined([context.labels.covariate(name, False) for name in names])


def _score_of(model: str, context: Context) -> str:
    kind = f"{context.noun} score" if context.resolved.models[model].uses_genes else "score"
    return f"the {kind} of {context.labels.the_model(model)}"


def score_findings(context: Context) -> Iterator[str]:
    """Where there is something to adjust for."""
    table = context.table("score_adjusted")
    for dataset, place in places_judged(context.resolved, table).items():
        rows = leading_rows(context.resolved, table, dataset).to_dict("records")
        if len(rows) < 2 or math.isnan(rows[0]["hazard_ratio"] + rows[1]["hazard_ratio"]):
            continue
        alone, adjusted = rows
        verdict = "is not shown to be an independent prognostic factor"
        if adjusted["lower"] > 1:
            verdict = "is an independent prognostic factor"
        elif adjusted["upper"] < 1:
            verdict = "points the wrong way"
        cause = (
            "" if alone["cause"] == ALL else f" for {context.labels.cause(alone['cause'], False)}"
        )
        yield (
            f"{place}, {_score_of(alone['model'], context)} {verdict}{cause}. Its hazard ratio per"
            f" SD is {_ratio(alone, ' (')}) alone, and {_ratio(adjusted, ' (')}) adjusted for"
            f" {_covariates(adjusted, context)}."
        )


def _shown(context: Context) -> pd.DataFrame:
    """Of the leading cause, where a dataset has it. Studies have the score alone among their
    metrics, so only their adjusted rows are news."""
    if (table := context.table("score_adjusted")).empty:
        return table
    if context.resolved.studies and table["adjusted_for"].eq(NOTHING).all():
        return table.iloc[:0]
    leading = table[table["cause"] == context.leading_cause]
    return leading if len(leading) else table


def section(context: Context) -> Iterator[Part]:
    if (table := _shown(context)).empty:
        return
    labels, frame, notes = context.labels, [], []
    for (dataset, model, cause), own in table.groupby(["dataset", "model", "cause"], sort=False):
        alone, *adjusted = own.to_dict("records")
        frame.append(
            {"model": model, "dataset": dataset, "Events": alone["events"], "Alone": _ratio(alone)}
        )
        if table["cause"].nunique() > 1:
            frame[-1]["cause"] = cause
        for row in adjusted:
            covariates = capitalised(_covariates(row, context))
            frame[-1] |= {"Adjusted": _ratio(row), "Adjusted for": covariates}
        notes += [f"Undefined where {note}." for note in own["note"].dropna()]
    shown = labelled(pd.DataFrame(frame), labels).rename(columns={"Cohort": "Patients"})
    note = (
        f"With 95% intervals. A model's score is the part that its {context.noun}s make up, without"
        " its covariates. It is an independent prognostic factor if its adjusted interval lies"
        " above 1."
    )
    if "Adjusted" not in shown:
        note = "With 95% intervals. No model here has covariates to adjust for."
    elif shown["Adjusted for"].nunique(dropna=False) == 1:
        note += f" Adjusted for: {_covariates(table.iloc[1], context)}."
        shown = shown.drop(columns="Adjusted for")
    which = for_cause(table["cause"].iloc[0], labels) if table["cause"].nunique() == 1 else ""
    yield Section("score_adjusted", "The score as a prognostic factor")
    title = f"Hazard ratios per SD of the score, in patients whom the model has not seen{which}."
    yield Table("score_adjusted", title, shown, note, list(dict.fromkeys(notes)))


def score_methods(context: Context) -> str:
    if (table := _shown(context)).empty:
        return ""
    text = "A score's hazard ratio per SD is from a Cox model of patients it had not seen"
    if table["adjusted_for"].ne(NOTHING).any():
        text += f", alone and with the covariates, given {EVENTS_PER_TERM} events for each term"
    doubled = (
        "; out of fold, its variance was doubled" if OUT_OF_FOLD in set(table["dataset"]) else ""
    )
    return f"{text}. Its interval is Wald's{doubled}."
