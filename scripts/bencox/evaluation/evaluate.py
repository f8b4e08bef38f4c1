"""Every estimate and paired difference, with its interval, as one long table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bencox.arrays import Z_95, Array
from bencox.errors import counted
from bencox.evaluation.bootstrap import Replicates
from bencox.evaluation.metrics import METRICS, Metric
from bencox.evaluation.patient_sets import Figure, PatientSet, Place
from bencox.evaluation.prediction_table import NO_LEVEL
from bencox.evaluation.undefined import (
    FEWEST_FOR_AN_INTERVAL,
    effective_event_count,
    why_undefined,
)
from bencox.survival.followup import EVENT

Row = dict[str, object]
HALFWAY_Z = 3
# `reference` is empty for a model's own figure. Otherwise the estimate is model minus reference.
# `plain_se` takes the patients for independent, and is given however few the events are.
COLUMNS = [
    *Place._fields,
    *("model", "reference", "cause", "metric", "years", "patients", "events", "outcomes_used"),
    *("folds", "converged", "estimate", "boot_mean", "se", "plain_se", "lower", "upper"),
    *("undefined_replicates", "note"),
]


def dependence_factor(most: float, z: float) -> float:
    """The folds' dependence adds most to a ranking that is all noise, and less the further that
    lies from chance: `z` plain standard errors. See docs/method.md."""
    return 1 + (most - 1) / (1 + (z / HALFWAY_Z) ** 2)


def _spread(
    patients: PatientSet, metric: Metric, estimate: float, replicates: Array, chance: float
) -> Row:
    """Over the replicates in which the metric is defined. `chance` is a ranking's value then."""
    defined = replicates[0][~np.isnan(replicates[0])]
    row: Row = {"undefined_replicates": len(replicates[0]) - len(defined)}
    if np.isnan(estimate) or len(defined) < 2:
        return row
    plain = defined.std(ddof=1)
    z = (estimate - chance) / plain if metric.aspect == "ranking" and plain else 0
    widening = np.sqrt(dependence_factor(patients.variance_factor, z))
    se = widening * plain
    if metric.error:
        limits = estimate + widening * np.nanquantile(replicates[1], 0.95) * np.array([-1, 1])
    elif patients.dependent:
        limits = estimate + Z_95 * se * np.array([-1, 1])
    else:
        limits = np.quantile(defined, [0.025, 0.975])
    row |= {"boot_mean": defined.mean(), "se": se, "plain_se": plain}
    return row if metric.why_no_interval else row | {"lower": limits[0], "upper": limits[1]}


def _wald(patients: PatientSet, metric: Metric, estimate: float, error: float) -> Row:
    centre, plain = metric.scale.apply(np.array(estimate), np.array(error))
    widening = np.sqrt(patients.variance_factor)
    lower, upper = metric.scale.inverse(centre + Z_95 * widening * plain * np.array([-1, 1]))
    return {"se": widening * error, "plain_se": error, "lower": lower, "upper": upper}


def _row(
    patients: PatientSet,
    figure: Figure,
    estimate: float,
    replicates: Array | None,
    is_difference: bool = False,
    error: float = np.nan,
) -> Row:
    metric, place = METRICS[figure.metric], patients.place
    row: Row = {"model": figure.key[0], "cause": figure.key[1], "metric": figure.metric}
    if not (counting := list(patients.parts(figure))):
        return row | {"note": "no patient is left to compare them on", "folds": 0}
    parts = [part for _, part in counting]
    count, what = min(effective_event_count(part, metric) for part in parts)
    row |= {
        "years": metric.years(parts[0]),
        "patients": len({at for rows, _ in counting for at in rows}),
        "events": len({at for rows, part in counting for at in rows[part["status"] == EVENT]}),
        "outcomes_used": count,
        "converged": parts[0].about["converged"],
    }
    note = "" if place.fold else metric.why_no_interval
    if place.level == NO_LEVEL:
        estimate, note = np.nan, f"these patients lack {place.subgroup}, and are only counted"
    elif np.isnan(estimate) and (count or not place.subgroup):
        note = why_undefined(parts[0], metric)
    elif count < FEWEST_FOR_AN_INTERVAL and place.subgroup:
        # Among many small subgroups, some estimate would stand out by chance.
        estimate = np.nan
        note = f"it would rest on {counted(count, what)}, and needs {FEWEST_FOR_AN_INTERVAL}"
    elif count < FEWEST_FOR_AN_INTERVAL and not place.fold:
        note = f"it rests on {counted(count, what)}, and an interval needs {FEWEST_FOR_AN_INTERVAL}"
    if replicates is not None:
        row |= _spread(patients, metric, estimate, replicates, 0 if is_difference else 0.5)
    elif metric.wald:
        row |= _wald(patients, metric, estimate, error)
    if is_difference and metric.aspect == "ranking" and "lower" in row and count:
        # If two models order these patients alike, so does every resample. The rule of three
        # bounds the share of other pairs on which they may yet differ.
        pairs = count * len(counting[0][0]) / 2 / len(np.unique(parts[0].columns.get("fold", 0)))
        row["lower"] = np.minimum(row["lower"], estimate - 3 / pairs)  # type: ignore[call-overload]
        row["upper"] = np.maximum(row["upper"], estimate + 3 / pairs)  # type: ignore[call-overload]
    if count < FEWEST_FOR_AN_INTERVAL:
        row |= dict.fromkeys(("se", "lower", "upper"), np.nan)
    reach = np.ptp(metric.limits)
    limits = (-reach, reach) if is_difference else metric.limits
    row |= {end: np.clip(row[end], *limits) for end in ("lower", "upper") if end in row}  # type: ignore[call-overload]
    folds = sum(len(np.unique(part.columns.get("fold", []))) for part in parts)
    return row | {"estimate": estimate, "note": note, "folds": 0 if np.isnan(estimate) else folds}


def _rows(patients: PatientSet, replicates: dict[Figure, Array]) -> Iterator[Row]:
    measured = patients.measure()
    estimates = {figure: float(own[0, 0]) for figure, own in measured.items()}
    for figure in patients.figures:
        error = float(measured[figure][-1, 0])
        row = _row(patients, figure, estimates[figure], replicates.get(figure), error=error)
        if (unscored := patients.size - row["patients"]) > 0:  # type: ignore[operator]
            left_out = f"left out, with no out-of-fold prediction: {counted(unscored, 'patient')}"
            row["note"] = "; ".join(filter(None, [str(row["note"]), left_out]))
        yield row | {"reference": ""}
    for ours, theirs, note in patients.comparisons:
        paired = None
        if ours in replicates:  # two errors add up, whatever their signs
            paired = replicates[ours] + replicates[theirs]
            paired[0] = replicates[ours][0] - replicates[theirs][0]
        row = _row(patients, ours, estimates[ours] - estimates[theirs], paired, is_difference=True)
        yield row | {"reference": theirs.key[0], "note": note}


def evaluate(sets: Iterable[PatientSet], replicates: Replicates) -> pd.DataFrame:
    rows = [
        own.place._asdict() | row
        for own in sets
        for row in _rows(own, replicates.get(own.place, {}))
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"estimate": float})
