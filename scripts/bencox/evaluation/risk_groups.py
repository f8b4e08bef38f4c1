"""What happened to the patients of each stored risk group: tables/risk_groups.tsv."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.evaluation.observation import entry_days, follow_up, observed_incidence, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.model.fitted import Model
from bencox.model.risk_groups import NO_GROUP
from bencox.settings.cohorts import ALL
from bencox.survival.followup import CENSORED, COMPETING, EVENT
from bencox.survival.group_tests import LogRank, hazard_ratios, log_rank
from bencox.survival.outcome import Outcome

Row = dict[str, object]
OBSERVED = ("observed_risk", "observed_lower", "observed_upper")
HAZARD_RATIO = ("hazard_ratio", "hazard_ratio_lower", "hazard_ratio_upper")
LOG_RANK = ("log_rank_chi_square", "log_rank_df", "log_rank_p_value")
COLUMNS = [
    *("model", "dataset", "cause", "risk_group"),
    *("cut_on", "cut_years", "cut_lower", "cut_upper", "fold_cut_min", "fold_cut_max"),
    *("patients", "events", "competing_events", "years", "predicted_risk", *OBSERVED),
    *("hazard", "reference_group", *HAZARD_RATIO, *LOG_RANK, "log_rank_note", "note"),
]
HALVED = "the χ² is halved, since the folds share their training patients"
WHOLE_NUMBERS = ("risk_group", "reference_group", "log_rank_df")


def group_count(part: Predictions) -> int:
    """How many groups the model has or, out of fold, the most that a fold's model has."""
    most_cuts = max(map(len, part.about.get("cuts", [])), default=0)
    return most_cuts + 1 if most_cuts else 0


def group_name(number: int, count: int) -> str:
    return {1: "1 (lowest)", count: f"{count} (highest)"}.get(number, str(number))


def why_no_groups(part: Predictions) -> str:
    """Empty if some of these patients have one."""
    if "cuts" not in part.about:
        return "the model's file predates stored risk groups"
    if not group_count(part):
        return "the model does not tell enough training patients apart"
    return "" if part.groups.any() else "the model gives these patients no risk to cut"


def _grouped(part: Predictions) -> tuple[Outcome, Array]:
    own = part.take(np.flatnonzero(part.groups != NO_GROUP))
    return Outcome(own["time_days"], own["status"] == EVENT, entry_days(own)), own.groups


def log_rank_of(part: Predictions) -> LogRank:
    return log_rank(*_grouped(part), part.variance_factor)


def _why_no_observed_risk(own: Predictions) -> str:
    """A curve is also known after its end, if its last patients all had an event."""
    time, status = own["time_days"], own["status"]
    if entry_days(own) is None and (status[time == time.max()] != CENSORED).all():
        return ""
    return why_unobserved(own, own.horizon)


def _outcomes(own: Predictions) -> tuple[Row, list[str]]:
    """Of the patients of one row, with notes on what is undefined."""
    status, years = own["status"], own.about["horizon_years"]
    row: Row = {
        "patients": len(status),
        "events": int((status == EVENT).sum()),
        "competing_events": int((status == COMPETING).sum()),
    }
    if not len(status):
        return row, ["no patient is in this group"]
    entry, notes = entry_days(own), []
    if reason := _why_no_observed_risk(own):
        notes.append(reason)
    else:
        observed = observed_incidence(own).at(own.horizon)
        row |= dict(zip(OBSERVED, observed, strict=True))
        if observed[0] in (0, 1):
            notes.append(f"an observed risk of {observed[0]:.0%} has no interval")
    if np.isnan(own["risk"]).any():
        notes.append(f"the model gives some patients no {years:g}-year risk")
    elif entry is None or not reason:
        weights = follow_up(own).population(own.horizon)[0]
        row["predicted_risk"] = weights @ own["risk"] / len(status)
    return row, notes


def _cut_points(part: Predictions, model: Model, number: int) -> Row:
    """The saved model's. Out of fold, also the range of the upper one over the folds' models.
    A study that was left out has those that it was grouped by."""
    rule = model.risk_groups[part.about["cause"]]
    row: Row = {"cut_on": rule.of, "cut_years": rule.years}
    if model.grouped_by:
        row["cut_on"] = f"{rule.of}_before_recalibration"
    cuts = part.about["cuts"][0] if "study" in part.about else rule.cuts
    if len(cuts) + 1 == group_count(part):
        row["cut_lower"], row["cut_upper"] = [np.nan, *cuts, np.nan][number - 1 : number + 1]
    of_folds = [cuts[number - 1] for cuts in part.about["cuts"] if len(cuts) >= number]
    if part.out_of_fold and of_folds:
        row |= {"fold_cut_min": min(of_folds), "fold_cut_max": max(of_folds)}
    return row


def _rows(part: Predictions, model: Model) -> Iterator[tuple[Row, list[str]]]:
    if reason := why_no_groups(part):
        row, notes = _outcomes(part)
        yield row, [f"there are no risk groups, since {reason}", *notes]
        return
    reference, ratios = hazard_ratios(*_grouped(part), part.variance_factor)
    shared: Row = {
        "hazard": "all-cause" if part.about["cause"] == ALL else "cause-specific",
        "reference_group": reference,
        **dict(zip(LOG_RANK, log_rank_of(part), strict=True)),
        "log_rank_note": HALVED if part.out_of_fold else "",
    }
    for number in range(1, group_count(part) + 1):
        row, notes = _outcomes(part.take(np.flatnonzero(part.groups == number)))
        if number == reference:
            row["hazard_ratio"] = 1.0
        elif number in ratios:
            row |= dict(zip(HAZARD_RATIO, ratios[number], strict=True))
        elif row["events"]:
            notes.append("its events are too few, beside another group's, for a hazard ratio")
        elif row["patients"]:
            notes.append("without an event there is no hazard ratio")
        if len({len(cuts) for cuts in part.about["cuts"] if cuts}) > 1:
            notes.append("the folds' models have different numbers of groups, because of ties")
        yield {"risk_group": number, **_cut_points(part, model, number), **row, **shared}, notes
    if len(ungrouped := np.flatnonzero(part.groups == NO_GROUP)):
        reason = "the model gives them no risk to cut"
        if not all(part.about["cuts"]):
            reason = "their fold's model has no cut-points, or gives them no risk to cut"
        yield _outcomes(part.take(ungrouped))[0], [f"these have no group, since {reason}"]


def risk_group_table(parts: Sequence[Predictions], models: Sequence[Model]) -> pd.DataFrame:
    """A row for each group, and one without a number for any patients who have none."""
    named = {model.name: model for model in models}
    rows = [
        {**part.key, "years": part.about["horizon_years"], **row, "note": "; ".join(notes)}
        for part in parts
        for row, notes in _rows(part, named[part.about["model"]])
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(WHOLE_NUMBERS, "Int64"))
