"""Put patients into the risk groups that a model has stored. See docs/results.md."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model, RiskGroups
from bencox.model.given_score import given_score
from bencox.model.risk import LinearPredictors, Risks, predict_risks

NO_GROUP = 0
NOT_STORED = (
    "was saved before model files held risk groups, so its patients get none. Fit it again to cut"
    " them"
)
# Risks that were already predicted for these patients, with their days.
Known = tuple[Mapping[str, Risks], Array]


def values_to_cut(
    model: Model,
    patients: Patients | LinearPredictors,
    rules: Mapping[str, RiskGroups],
    known: Known | None = None,
) -> dict[str, Array]:
    """By cause, each patient's value of what its rule cuts."""
    years = {own.years for own in rules.values() if own.years is not None}
    days = np.array(sorted(years), float) * DAYS_PER_YEAR
    if known and np.isin(days, known[1]).all():
        risks, days = known
    else:
        risks = predict_risks(model, patients, days, days[:0])
    given, values = given_score(model, patients.clinical), {}
    for cause, own in rules.items():
        if own.years is not None:
            values[cause] = risks[cause].mean[:, np.argmax(days == own.years * DAYS_PER_YEAR)]
        elif own.of == "given_score" and given is not None:
            values[cause] = given
        else:
            values[cause] = risks[cause].score
    return values


def assign_risk_groups(
    model: Model, patients: Patients | LinearPredictors, known: Known | None = None
) -> dict[str, Array]:
    """For each of the model's causes, each patient's group, from 1 for the lowest risk.

    It is NO_GROUP where the model has no cut-points, or gives the patient no risk to cut.
    """
    groups = {cause: np.full(len(patients.ids), NO_GROUP) for cause in model.causes}
    if rules := {cause: own for cause, own in model.risk_groups.items() if own.cuts}:
        source, known = (model.grouped_by, None) if model.grouped_by else (model, known)
        if isinstance(patients, LinearPredictors):
            patients = patients.grouped_by or patients
        for cause, values in values_to_cut(source, patients, rules, known).items():
            above = np.searchsorted(rules[cause].cuts, values, "left")
            groups[cause] = np.where(np.isnan(values), NO_GROUP, above + 1)
    return groups


def group_column(groups: Array) -> pd.arrays.IntegerArray:
    """For a table: whole numbers, and missing for a patient without a group."""
    return pd.arrays.IntegerArray(groups.astype(np.int64), groups == NO_GROUP)


def with_groups_of(original: Model, updated: Model, slopes: Mapping[str, float]) -> Model:
    """A recalibrated model in which every patient keeps the group that the original gives them.

    `slopes` holds what each cause's coefficients were multiplied by, and 1 where it is absent.
    """
    rules = dict(original.risk_groups)
    if original.grouped_by:
        return replace(updated, risk_groups=rules, grouped_by=original.grouped_by)
    for cause, own in original.risk_groups.items():
        if not own.cuts or own.of == "given_score":
            continue
        slope = slopes.get(cause, 1.0)
        if own.of == "risk" or slope <= 0:  # the order of patients may have changed
            return replace(updated, risk_groups=original.risk_groups, grouped_by=original)
        rules[cause] = replace(own, cuts=[cut * slope for cut in own.cuts])
    return replace(updated, risk_groups=rules, grouped_by=None)
