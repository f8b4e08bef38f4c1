"""Cut a model's risk groups among its training patients. See docs/method.md."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort.cohort import Cohort
from bencox.fitting.left_out_scores import left_out_shift
from bencox.model.fitted import Model, RiskGroups
from bencox.model.risk import LinearPredictors
from bencox.model.risk_groups import values_to_cut
from bencox.model.support import supported
from bencox.settings.analyses import Evaluation
from bencox.settings.cohorts import ALL
from bencox.settings.models import Score
from bencox.settings.resolved import FitSettings

FEWEST_PER_GROUP = 5
# A cut-point may pass this share of the patients, to be a number that a paper can print in full.
SHARE_PASSED_TO_ROUND = 0.005
# Risks have single precision, so values that agree to this share of the largest are tied.
TIE = 1e-6


@dataclass(frozen=True)
class TrainingScores:
    """All that it takes to cut a model's risk groups."""

    patients: LinearPredictors
    shifts: dict[str, Array]  # by cause: how each score would move, had the patient been left out
    event_days: Array
    supported_years: float

    @staticmethod
    def of(model: Model, train: Cohort, settings: FitSettings) -> "TrainingScores":
        shifts = {
            part.cause: left_out_shift(part, train, own, settings.method)
            for part, own in zip(model.components, settings.components, strict=True)
        }
        patients = LinearPredictors.of(model, train.patients, with_draws=not model.proportional)
        event_days = train.outcome.time[train.outcome.event]
        return TrainingScores(patients, shifts, event_days, train.record["supported_years"])


def _roundest_between(values: Array, low: float, high: float, aim: float, tie: float) -> float:
    """The number with the fewest digits in (low, high) that is none of the values."""
    digits = -math.ceil(math.log10(high - low))
    while True:
        unit = 10.0**-digits
        nearby = [round((round(aim / unit) + k) * unit, digits) + 0.0 for k in range(-9, 10)]
        for number in sorted(nearby, key=lambda number: abs(number - aim)):
            if low < number < high and np.abs(values - number).min() > tie / 4:
                return number
        digits += 1


def _boundaries(possible: Array, count: int, groups: int) -> list[int]:
    """How many patients lie below each cut, given where the sorted values step up."""
    if len(possible) >= groups:  # otherwise each value is a group, as a score's classes should be
        aims = np.arange(1, groups) * count / groups
        possible = possible[np.abs(possible[:, None] - aims).argmin(axis=0)]
    chosen = [0]
    for below in possible.tolist():
        if below - chosen[-1] >= FEWEST_PER_GROUP:
            chosen.append(below)
    return chosen[1:]


def cut_points(values: Array, groups: int) -> list[float]:
    """Round numbers that share the values out evenly. Ties stay together, so there may be fewer.

    None is a patient's own value, as a plain quantile would be.
    """
    values = np.sort(values[~np.isnan(values)])
    count, tie = len(values), TIE * float(np.abs(values).max(initial=0))
    if (groups := min(groups, count // FEWEST_PER_GROUP)) < 2:
        return []
    steps = np.flatnonzero(np.diff(values) > tie) + 1
    steps = steps[(steps >= FEWEST_PER_GROUP) & (steps <= count - FEWEST_PER_GROUP)]
    boundaries = _boundaries(steps, count, groups)
    sizes, cuts = np.diff([0, *boundaries, count]), []
    for k, below in enumerate(boundaries):
        spare = (sizes[k : k + 2].min() - FEWEST_PER_GROUP) // 2
        leeway = min(int(count * SHARE_PASSED_TO_ROUND), spare)
        low, high = values[below - 1 - leeway], values[below + leeway]
        aim = float(values[below - 1] + values[below]) / 2
        cuts.append(_roundest_between(values, low, high, aim, tie))
    return cuts


def _years_of_risk(model: Model, train: TrainingScores, horizon: float) -> float:
    """The horizon, unless it comes before the first event or after most patients' strata end."""
    day = np.array([horizon * DAYS_PER_YEAR])
    by_strata = model.strata_of(train.patients.clinical).items()
    reached = sum(len(rows) for strata, rows in by_strata if supported(model, strata, day)[0])
    if reached >= len(train.patients.ids) / 2 and train.event_days.min() <= day[0]:
        return horizon
    return float(f"{np.median(train.event_days) / DAYS_PER_YEAR:.2g}")


def _as_if_left_out(
    values: dict[str, Array], of: str, shifts: dict[str, Array]
) -> dict[str, Array]:
    """By cause. A risk moves as its cumulative hazard does, and that of any event is their sum."""
    if not any(shift.any() for shift in shifts.values()):
        return values
    if of == "risk_score":
        return {cause: values[cause] + shift for cause, shift in shifts.items()}
    moved = {cause: 1 - (1 - values[cause]) ** np.exp(shift) for cause, shift in shifts.items()}
    return {ALL: np.minimum(sum(moved.values()), 1)} | moved


def cut_risk_groups(
    model: Model, train: TrainingScores, settings: FitSettings
) -> dict[str, RiskGroups]:
    """By cause. An existing score has none for the causes that it is not about."""
    causes = model.causes
    if isinstance(method := settings.method, Score):
        rule = RiskGroups("given_score")
        causes = [cause for cause in causes if cause in (ALL, method.cause)]
    elif model.proportional:
        rule = RiskGroups("risk_score")
    else:
        horizons = settings.only(Evaluation).within(train.supported_years)
        rule = RiskGroups("risk", years=_years_of_risk(model, train, horizons.horizon_years))
    values = values_to_cut(model, train.patients, dict.fromkeys(causes, rule))
    values = _as_if_left_out(values, rule.of, train.shifts)
    cuts = {cause: cut_points(own, settings.risk_groups) for cause, own in values.items()}
    return {cause: replace(rule, cuts=cuts.get(cause, [])) for cause in model.causes}
