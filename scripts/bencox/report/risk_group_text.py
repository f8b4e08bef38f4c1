"""What the findings and the methods say of the risk groups."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bencox.errors import joined
from bencox.evaluation.leading import leading_pair
from bencox.fitting.left_out_scores import needs_left_out_scores
from bencox.model.fitted import Model
from bencox.report.evidence import Tables
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import OUT_OF_FOLD, TEST, Resolved


def leading_rows(resolved: Resolved, table: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Those of the model and cause that lead in this dataset."""
    if table.empty or (rows := table[table["dataset"] == dataset]).empty:
        return table.iloc[:0]
    pairs = list(zip(rows["model"], rows["cause"], strict=True))
    model, cause = leading_pair(pairs, resolved.featured, resolved.leading_cause)
    return rows[(rows["model"] == model) & (rows["cause"] == cause)]


def _observed(row: Any) -> str:
    if math.isnan(row["observed_lower"]):
        return f"{row['observed_risk']:.0%} of {row['patients']:,} patients"
    limits = f"{row['observed_lower']:.0%} to {row['observed_upper']:.0%}"
    return f"{row['observed_risk']:.0%} (95% interval {limits})"


def places_judged(resolved: Resolved, table: pd.DataFrame) -> dict[str, str]:
    """The leading evidence and each external cohort, as a sentence opens, by dataset."""
    places = {TEST: "On the test patients"}
    if not leading_rows(resolved, table, OUT_OF_FOLD).empty:
        places = {OUT_OF_FOLD: "Out of fold"}
    for entry in resolved.settings.external:
        places[entry.cohort] = f"In {resolved.labels.cohort(entry.cohort, start=False)}"
    return places


def risk_group_findings(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """Where both outer groups have a risk. Those two stand for all only if all are in order."""
    table, labels = tables.get("risk_groups", pd.DataFrame()), resolved.labels
    for dataset, place in places_judged(resolved, table).items():
        if (rows := leading_rows(resolved, table, dataset)).empty:
            continue
        groups = rows.dropna(subset="risk_group").to_dict("records")
        if not groups or math.isnan(groups[0]["observed_risk"] + groups[-1]["observed_risk"]):
            continue
        lowest, highest = groups[0], groups[-1]
        cause = "" if lowest["cause"] == ALL else f" of {labels.cause(lowest['cause'], False)}"
        risk = f"observed {lowest['years']:g}-year risk{cause}"
        which = f"the {len(groups)} risk groups of {labels.the_model(lowest['model'])}"
        risks = pd.Series([own["observed_risk"] for own in groups])
        if risks.dropna().round(2).is_monotonic_increasing:
            yield (
                f"{place}, the {risk} is {_observed(lowest)} in the lowest of {which}, and"
                f" {_observed(highest)} in the highest."
            )
        else:
            each = joined(["unknown" if math.isnan(own) else f"{own:.0%}" for own in risks])
            yield (
                f"{place}, {which} are out of order: from the lowest to the highest, their {risk}"
                f" is {each}."
            )


def _cut_as_if_left_out(model: Model) -> bool:
    patients = model.origin["training_patients"] if model.origin else model.training["patients"]
    method = model.fit_settings.method
    return bool(model.risk_groups) and any(
        needs_left_out_scores(part, method, patients) for part in model.components
    )


def risk_group_methods(resolved: Resolved, models: Sequence[Model]) -> str:
    """Empty if no model has risk groups."""
    rules = [own for model in models for own in model.risk_groups.values() if own.cuts]
    if not rules:
        return ""
    names = {"risk_score": "the risk score", "given_score": "an existing score's own values"}
    cut = dict.fromkeys(
        names.get(own.of) or f"the predicted {own.years:g}-year risk" for own in rules
    )
    by_cause = any(len(model.causes) > 1 for model in models)
    sentences = [
        f"Risk groups were cut among each model's training patients, at rounded quantiles of"
        f" {' or '.join(cut)}, stored with the model, and applied unchanged to all other patients."
    ]
    if any(map(_cut_as_if_left_out, models)):
        sentences.append(
            "Where genes outnumbered the patients, the quantiles were of approximate leave-one-out"
            " values."
        )
    validation = resolved.settings.cross_validation
    if resolved.saved:
        sentences.append("A saved model kept the groups in its file, also when recalibrated.")
    if resolved.studies:
        sentences.append("A study that was left out was grouped by the model of the others.")
    elif (validation.folds or validation.group) and not resolved.all_saved:
        repeat = " in the first repeat" if validation.folds and validation.repeats > 1 else ""
        sentences.append(
            f"Out of fold, each patient had the group and the risk given by their own fold's model"
            f"{repeat}."
        )
    estimate = "Aalen–Johansen" if by_cause else "Kaplan–Meier"
    hazards = "cause-specific hazards" if by_cause else "hazards"
    sentences.append(
        f"A group's observed risk is its {estimate} estimate, with a log-log interval."
    )
    if not resolved.studies:  # whose groups have no table in the report
        sentences.append(
            f"The groups' {hazards} were compared by Cox regression, with Efron's ties, and by the"
            " log-rank test."
        )
    return " ".join(sentences)
