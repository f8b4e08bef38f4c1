"""How well the out-of-fold predictions do within each level of a covariate.

A metric is averaged over the repeats. The bootstrap draws patients, who bring all their
predictions with them, so that more repeats do not pass for more patients.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bencox.arrays import Array, chunks
from bencox.cohort.cohort import Cohort
from bencox.errors import counted
from bencox.evaluation.metrics import (
    FEWEST_FOR_AN_INTERVAL,
    SAME_RISK,
    metric_years,
    outcomes_behind,
    resample,
    weighted_metrics,
    why_undefined,
)
from bencox.evaluation.observation import follow_up
from bencox.evaluation.out_of_fold import NO_LEVEL, Repeats, cohort_rows, level_members
from bencox.evaluation.predictions import Predictions
from bencox.settings.cohorts import CovariateSettings
from bencox.survival.followup import EVENT

METRICS = ("c_index", "auc", "brier", "scaled_brier", "ibs", "observed_expected")
PLACE = ["cause", "subgroup", "level"]
SUBGROUPS = ["model", *PLACE, "patients", "events", "metric", "years", "estimate"]
COMPARISONS = ["model", "reference", *PLACE, "metric", "difference", "lower", "upper"]
RESAMPLED_CELLS = 200_000
Row = dict[str, object]


@dataclass(frozen=True)
class _Judged:
    """One model's predictions of one cause, for a level's patients. Each list runs over the
    repeats, and `members` says which of the level's patients the predictions are for."""

    parts: list[Predictions]
    members: list[Array]

    def metrics(self, counts: Array) -> dict[str, Array]:
        """Means over the repeats, for each row of `counts`: how often each patient is drawn."""
        found = [
            weighted_metrics(part, follow_up(part, counts[:, rows]), calibration=False)
            for part, rows in zip(self.parts, self.members, strict=True)
        ]
        return {name: np.mean([own[name] for own in found], axis=0) for name in METRICS}

    @property
    def patients(self) -> Array:
        return np.unique(np.concatenate(self.members))

    @property
    def events(self) -> int:
        pairs = zip(self.parts, self.members, strict=True)
        return len({row for part, rows in pairs for row in rows[part["status"] == EVENT]})


def _within(repeats: Sequence[Predictions], cohort: Cohort, level: Array) -> _Judged | None:
    """None if nobody of the level has a prediction."""
    parts, members, position = [], [], np.cumsum(level) - 1
    for part in repeats:
        rows = cohort_rows(cohort, part)
        if len(inside := np.flatnonzero(level[rows])):
            parts.append(part.take(inside))
            members.append(position[rows[inside]])
    return _Judged(parts, members) if parts else None


def _why_not(part: Predictions, metric: str, value: float) -> str:
    """Empty if the metric is defined, in one repeat."""
    count, what = outcomes_behind(part, metric)
    if np.isnan(value) and count:
        return why_undefined(part, metric)
    if count < FEWEST_FOR_AN_INTERVAL:
        return f"it would rest on {counted(count, what)}, and needs {FEWEST_FOR_AN_INTERVAL}"
    folds = (part["risk"][part["fold"] == fold] for fold in np.unique(part["fold"]))
    if metric == "auc" and not any(map(np.ptp, folds)):  # it would rank the folds' baselines
        return SAME_RISK
    return ""


def _reasons(judged: _Judged) -> dict[str, str]:
    """For each undefined metric."""
    reasons = {}
    for part in judged.parts:
        values = weighted_metrics(part, follow_up(part), calibration=False)
        for metric in METRICS:
            if reason := _why_not(part, metric, values[metric][0]):
                reasons[metric] = reason
    return reasons


def _measure(
    models: Mapping[tuple[str, str], _Judged], size: int, seed: int, replicates: int
) -> dict[tuple[str, str], dict[str, Array]]:
    """Each metric's estimate, and then its replicates. Every model sees the same patients."""
    found = {key: [own.metrics(np.ones((1, size)))] for key, own in models.items()}
    for rows in chunks(replicates, size, RESAMPLED_CELLS) if models else ():
        counts = resample(size, seed, range(replicates)[rows])
        for key, own in models.items():
            found[key].append(own.metrics(counts))
    return {
        key: {name: np.concatenate([block[name] for block in blocks]) for name in METRICS}
        for key, blocks in found.items()
    }


def _interval(values: Array) -> dict[str, float]:
    """Over the replicates in which the metric is defined."""
    defined = values[1:][~np.isnan(values[1:])]
    if len(defined) < 2:
        return {}
    return dict(zip(("lower", "upper"), np.quantile(defined, [0.025, 0.975]), strict=True))


def _differences(
    judged: Mapping[tuple[str, str], _Judged], values: Mapping[tuple[str, str], dict[str, Array]]
) -> Iterator[Row]:
    """Each model minus those listed before it, unless skipped folds left them other patients."""
    for earlier, later in itertools.combinations(values, 2):
        theirs, ours = (np.concatenate(judged[key].members) for key in (earlier, later))
        if earlier[1] != later[1] or not np.array_equal(theirs, ours):
            continue
        for metric in (name for name in values[later] if name in values[earlier]):
            paired = values[later][metric] - values[earlier][metric]
            yield {
                "model": later[0],
                "reference": earlier[0],
                "cause": later[1],
                "metric": metric,
                "difference": paired[0],
                **_interval(paired),
            }


def _level_rows(
    repeats: Repeats, cohort: Cohort, level: Array, refusal: str, seed: int, replicates: int
) -> tuple[list[Row], list[Row]]:
    """With a `refusal`, the patients are only counted."""
    size = int(level.sum())
    judged = {key: own for key in repeats if (own := _within(repeats[key], cohort, level))}
    reasons = {
        key: dict.fromkeys(METRICS, refusal) if refusal else _reasons(own)
        for key, own in judged.items()
    }
    wanted = {key: own for key, own in judged.items() if len(reasons[key]) < len(METRICS)}
    values = {
        key: {name: own[name] for name in METRICS if name not in reasons[key]}
        for key, own in _measure(wanted, size, seed, replicates).items()
    }
    rows = []
    for key, metric in itertools.product(repeats, METRICS):
        row: Row = {"model": key[0], "cause": key[1], "metric": metric, "patients": 0, "events": 0}
        notes, unscored = [], size
        if own := judged.get(key):
            years, unscored = metric_years(own.parts[0], metric), size - len(own.patients)
            row |= {"patients": len(own.patients), "events": own.events, "years": years}
            if metric in reasons[key]:
                notes.append(reasons[key][metric])
            else:
                row |= {"estimate": values[key][metric][0], **_interval(values[key][metric])}
        if unscored:
            notes.append(
                f"left out, with no out-of-fold prediction: {counted(unscored, 'patient')}"
            )
        rows.append(row | {"note": "; ".join(notes)})
    return rows, list(_differences(judged, values))


def subgroup_tables(
    repeats: Repeats,
    cohort: Cohort,
    subgroups: Mapping[str, CovariateSettings],
    seed: int,
    replicates: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's metrics in each level, and the paired differences between models there."""
    metrics, differences = [], []
    for name, declared in subgroups.items():
        levels, lacking = level_members(cohort.patients.clinical, declared)
        groups = [(level, members, "") for level, members in levels.items()]
        if lacking.any():
            groups.append((NO_LEVEL, lacking, f"these patients lack {name}, and are only counted"))
        for level, members, refusal in groups:
            own, paired = _level_rows(repeats, cohort, members, refusal, seed, replicates)
            metrics += [row | {"subgroup": name, "level": level} for row in own]
            differences += [row | {"subgroup": name, "level": level} for row in paired]
    return (
        pd.DataFrame(metrics, columns=[*SUBGROUPS, "lower", "upper", "note"]),
        pd.DataFrame(differences, columns=COMPARISONS),
    )
