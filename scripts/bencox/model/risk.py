"""The one prediction path: risk scores, and risks over time, in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bencox.arrays import Array, chunks
from bencox.cohort.outcome import ALL
from bencox.inputs.patients import Patients
from bencox.model.fitted import Baseline, Model

CACHED_CELLS = 100_000
LARGEST_ETA = 60  # exp of this is finite in single precision, and the risk is 1 long before


@dataclass(frozen=True)
class Risks:
    """Of one cause. The score is NaN for all causes together, and intervals without a posterior."""

    score: Array
    mean: Array  # patients x times
    lower: Array  # patients x interval times
    upper: Array


def _uncertain_increments(baseline: Baseline, seed: int) -> Array:
    """Gamma(events, risk-set sum) draws, whose means are Breslow's increments."""
    # NumPy has frozen RandomState's stream, so a stored model keeps its intervals.
    events = baseline.events[:, None]
    factors = np.random.RandomState(seed).standard_gamma(events, baseline.increments.shape) / events
    return baseline.increments * factors.astype(np.float32)


Hazard = tuple[Array, Array]  # ascending times, and increments (times x draws)


def _within(baseline: Baseline, increments: Array, stratum: int) -> Hazard:
    entries = np.flatnonzero(baseline.stratum == stratum)
    entries = entries[np.argsort(baseline.time[entries])]
    return baseline.time[entries], increments[entries]


class _Curves:
    """Per-draw risks at fixed times, for patients who share their strata."""

    def __init__(self, hazards: Sequence[Hazard], times: Array) -> None:
        self.hazards, self.times = hazards, times
        if len(hazards) == 1:
            at, increments = hazards[0]
            cumulative = np.pad(np.cumsum(increments, axis=0, dtype=float), [(1, 0), (0, 0)])
            self.cumulative = cumulative[np.searchsorted(at, times, "right")].astype(np.float32)
        else:
            self.steps: dict[float, list[tuple[int, Array]]] = {}
            for cause, (at, increments) in enumerate(hazards):
                for time, increment in zip(at, increments, strict=True):
                    self.steps.setdefault(time, []).append((cause, increment))

    def risks(self, relative: Sequence[Array]) -> Iterator[tuple[int, list[Array]]]:
        """For each time, its position and the risks (patients x draws): overall, then by cause."""
        if len(self.hazards) == 1:
            for position, cumulative in enumerate(self.cumulative):
                yield position, [-np.expm1(relative[0] * -cumulative)]
            return
        alive, incidence = np.ones_like(relative[0]), [np.zeros_like(part) for part in relative]
        pending = sorted(self.steps, reverse=True)
        for position in np.argsort(self.times):
            while pending and pending[-1] <= self.times[position]:
                # Those who leave at a time are shared among its causes, so the risks sum to 1 - S.
                jumps = {cause: relative[cause] * step for cause, step in self.steps[pending.pop()]}
                total = reduce(np.add, jumps.values())
                leaving = alive * -np.expm1(-total)
                alive -= leaving
                for cause, jump in jumps.items():
                    incidence[cause] += (
                        leaving if len(jumps) == 1 else leaving * (jump / (total + 1e-37))
                    )
            yield int(position), [np.minimum(reduce(np.add, incidence), 1), *incidence]


def predict_risks(
    model: Model, patients: Patients, days: Array, interval_days: Array
) -> dict[str, Risks]:
    """Posterior mean risks at `days` and 95% intervals at `interval_days`, overall and by cause."""
    parts, count = model.components, len(patients.ids)
    causes = [ALL] if len(parts) == 1 else [ALL, *(part.cause for part in parts)]
    scores = np.full((len(causes), count), np.nan)
    means = np.empty((len(causes), count, len(days)))
    bounds = np.full((len(causes), 2, count, len(interval_days)), np.nan)
    uncertain = [
        _uncertain_increments(part.baseline, model.seed + k)
        for k, part in enumerate(parts)
        if model.posterior
    ]
    strata = np.column_stack([part.predictors.stratum(patients.clinical) for part in parts])

    for combination in np.unique(strata, axis=0):
        members = np.flatnonzero((strata == combination).all(axis=1))
        baselines = [part.baseline for part in parts]
        expected = _Curves(
            list(map(_within, baselines, [b.increments for b in baselines], combination)), days
        )
        varied = _Curves(list(map(_within, baselines, uncertain, combination)), interval_days)
        for batch in chunks(len(members), max(max(part.draws.shape) for part in parts)):
            rows, relative = members[batch], []
            for k, part in enumerate(parts, len(causes) - len(parts)):
                x = part.predictors.matrix(patients.take(rows))
                scores[k, rows] = np.round(x @ part.mean, 10)
                eta = np.clip(part.linear_predictors(x), -LARGEST_ETA, LARGEST_ETA)
                relative.append(np.exp(eta).astype(np.float32))
            for few in chunks(len(rows), len(parts[0].draws), CACHED_CELLS):
                hazards = [values[few] for values in relative]
                for position, risks in expected.risks(hazards):
                    means[:, rows[few], position] = [
                        risk.mean(axis=1, dtype=float) for risk in risks
                    ]
                for position, risks in varied.risks(hazards) if model.posterior else ():
                    for k, risk in enumerate(risks):
                        bounds[k][:, rows[few], position] = np.quantile(
                            risk, [0.025, 0.975], axis=1
                        )
    return {cause: Risks(scores[k], means[k], *bounds[k]) for k, cause in enumerate(causes)}
