"""The one prediction path: risk scores, and risks over time, in bounded memory.

Linear predictors and baselines are added on the log scale, since either alone may overflow.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from bencox.arrays import Array, chunks
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.model.baseline import AnyBaseline
from bencox.model.fitted import Model, linear_predictors
from bencox.model.limits import interval_notes
from bencox.model.support import supported

CACHED_CELLS = 50_000
# Past these, a risk is 0 or 1 in single precision, and exp would leave its range.
LOG_HAZARD_RANGE = (-80, 80)
# Competing causes are integrated over time, in steps that must not multiply with the training
# patients. A step of several event times only approximates which cause came first within it.
MOST_STEPS_OF_A_POSTERIOR, MOST_STEPS_OF_AN_ESTIMATE = 64, 1000


@dataclass(frozen=True)
class Risks:
    """Of one cause. NaN stands for a risk that the training data do not support, for the score
    of all causes together, and for intervals without a posterior or that would be too narrow."""

    score: Array  # patients
    mean: Array  # patients x times
    lower: Array  # patients x interval times
    upper: Array

    def as_columns(self) -> dict[str, Array]:
        """One row per patient and time, where the means and the intervals share their times."""
        return {
            "risk_score": np.repeat(self.score, self.mean.shape[1]),
            "risk": self.mean.ravel(),
            "risk_lower": self.lower.ravel(),
            "risk_upper": self.upper.ravel(),
        }


@dataclass(frozen=True)
class LinearPredictors:
    """Some patients as one model sees them. Their risks at any time follow from these and its
    baseline hazards, so a fold's model need not keep its coefficients."""

    ids: list[str]
    clinical: Columns  # for their strata
    means: list[Array]  # for each component: the risk score, on the log hazard's scale
    draws: list[Array]  # for each component: periods x patients x draws
    withheld: Array  # a mask of those who get no interval
    grouped_by: "LinearPredictors | None" = None  # as the model's own `grouped_by` sees them

    @staticmethod
    def of(model: Model, patients: Patients, with_draws: bool = True) -> "LinearPredictors":
        count, means, draws = len(patients.ids), [], []
        for part in model.components:
            by_period = part.draws_by_period[:, : None if with_draws else 0]
            mean = np.empty(count)
            etas = np.empty((len(by_period), count, by_period.shape[1]), np.float32)
            for rows in chunks(count, len(part.mean)):
                x = part.predictors.matrix(patients.take(range(count)[rows]))
                mean[rows] = x @ part.mean
                if with_draws:
                    etas[:, rows] = [linear_predictors(x, own) for own in by_period]
            means.append(mean.round(10))
            draws.append(etas)
        source = model.grouped_by
        original = LinearPredictors.of(source, patients, with_draws) if source else None
        withheld = np.array([bool(note) for note in interval_notes(model, patients)], bool)
        return LinearPredictors(patients.ids, patients.clinical, means, draws, withheld, original)

    def take(self, rows: Sequence[int]) -> "LinearPredictors":
        return LinearPredictors(
            [self.ids[row] for row in rows],
            self.clinical.take(rows),
            [own[rows] for own in self.means],
            [own[:, rows] for own in self.draws],
            self.withheld[rows],
            self.grouped_by and self.grouped_by.take(rows),
        )


def _hazard(eta: Array, log_baseline: Array) -> Array:
    """exp(eta + log_baseline), as patients x draws. An empty baseline gives exactly zero."""
    if log_baseline[0] == -np.inf:
        return np.zeros(eta.shape, np.float32)
    log_hazard = eta + log_baseline
    return np.exp(log_hazard.clip(*LOG_HAZARD_RANGE, out=log_hazard), out=log_hazard)


def _risk_of(hazard: Array | float) -> Array:
    """1 - exp(-hazard). As exact as expm1, which is three times slower without AVX-512."""
    half = np.tanh(hazard / 2)
    return 2 * half / (1 + half)


def _log_difference(later: Array, earlier: Array) -> Array:
    """log(exp(later) - exp(earlier)) in single precision, and -inf where they are equal."""
    with np.errstate(divide="ignore", invalid="ignore"):
        difference = np.maximum(later + np.log(-np.expm1(earlier - later)), -1e30)
    grows = (later > earlier).any(axis=1, keepdims=True)
    return np.where(grows, np.nan_to_num(difference, nan=-1e30), -np.inf).astype(np.float32)


class _SingleCause:
    """Per-draw risks at fixed times, for patients who share their stratum.

    Here and below, a cause's `etas` are periods x patients x draws.
    """

    def __init__(self, baseline: AnyBaseline, cuts: Array, days: Array) -> None:
        self.by_period = [  # the log hazard met within each, as days x draws
            _log_difference(
                baseline.log_cumulative(days.clip(start, end)),
                baseline.log_cumulative(np.array([start])),
            )
            for start, end in pairwise([-1, *cuts, np.inf])
        ]

    def risks(self, etas: Sequence[Array]) -> Iterator[tuple[int, list[Array]]]:
        for position, log_hazards in enumerate(zip(*self.by_period, strict=True)):
            yield position, [_risk_of(reduce(np.add, map(_hazard, etas[0], log_hazards)))]


def step_ends(baselines: Sequence[AnyBaseline], most: int | None) -> Array:
    """All the baselines' steps or, if those are too many, some that share them and the hazard out.
    They depend on the model alone, so one time's risk never depends on the others asked for."""
    steps = [baseline.steps() for baseline in baselines]
    times = np.unique(np.concatenate([days for days, _ in steps]))
    if most is None or len(times) <= most:
        return times
    progress = np.arange(1, len(times) + 1) / len(times)
    for days, log_hazard in steps:
        hazard = np.cumsum(np.exp(log_hazard - log_hazard.max()))
        reached = np.r_[0, hazard / hazard[-1]][np.searchsorted(days, times, "right")]
        progress += reached / len(baselines)
    return times[np.unique(np.searchsorted(progress, np.arange(1, most) * 2 / most))]


class _CompetingCauses:
    """The same for several causes: overall, then each one's cumulative incidence."""

    def __init__(
        self,
        baselines: Sequence[AnyBaseline],
        cuts: Sequence[Array],
        days: Array,
        most_steps: int | None,
    ) -> None:
        # No step may straddle two periods.
        ends = np.union1d(step_ends(baselines, most_steps), np.concatenate(cuts))
        ends = np.r_[-1, ends[ends <= days.max(initial=0)]]
        self.cuts, self.ends, self.days = cuts, ends[1:], days
        self.steps_before = np.searchsorted(ends, days, "right") - 1
        self.steps, self.remainders = [], []  # for each cause, log hazards as rows x draws
        for baseline in baselines:
            at_ends, at_days = baseline.log_cumulative(ends), baseline.log_cumulative(days)
            self.steps.append(_log_difference(at_ends[1:], at_ends[:-1]))
            self.remainders.append(_log_difference(at_days, at_ends[self.steps_before]))

    def _advance(
        self,
        incidence: list[Array],
        etas: Sequence[Array],
        log_hazards: Sequence[Array],
        day: float,
    ) -> list[Array]:
        """Those who leave in a step are shared among its causes, so the risks sum to 1 - S."""
        hazards = {
            cause: _hazard(etas[cause][bisect_left(self.cuts[cause], day)], log_hazard)
            for cause, log_hazard in enumerate(log_hazards)
            if log_hazard[0] > -np.inf
        }
        if not hazards:
            return incidence
        total = sum(hazards.values())
        leaving = np.maximum(1 - sum(incidence), 0) * _risk_of(total)
        return [
            so_far + leaving * (hazards[cause] / total) if cause in hazards else so_far
            for cause, so_far in enumerate(incidence)
        ]

    def risks(self, etas: Sequence[Array]) -> Iterator[tuple[int, list[Array]]]:
        incidence, done = [np.zeros_like(eta[0]) for eta in etas], 0
        for position in np.argsort(self.steps_before, kind="stable"):
            for step in range(done, self.steps_before[position]):
                hazards = [rows[step] for rows in self.steps]
                incidence = self._advance(incidence, etas, hazards, self.ends[step])
            done = self.steps_before[position]
            hazards = [rows[position] for rows in self.remainders]
            now = self._advance(incidence, etas, hazards, self.days[position])
            yield int(position), [np.minimum(sum(now), 1), *now]


def _curves(
    model: Model, baselines: Sequence[AnyBaseline], days: Array
) -> _SingleCause | _CompetingCauses:
    cuts = [part.cut_days for part in model.components]
    if len(baselines) == 1:
        return _SingleCause(baselines[0], cuts[0], days)
    most_steps = MOST_STEPS_OF_A_POSTERIOR if model.has_posterior else MOST_STEPS_OF_AN_ESTIMATE
    # A format 1 file keeps the results that it was stored with.
    return _CompetingCauses(baselines, cuts, days, None if model.format == 1 else most_steps)


def _predict_within_strata(
    model: Model,
    strata: Sequence[int],
    patients: LinearPredictors,
    days: Array,
    interval_days: Array,
) -> tuple[Array, Array]:
    """Means (causes x patients x days) and limits (causes x 2 x patients x interval days)."""
    parts, count = model.components, len(patients.ids)
    means = np.full((len(model.causes), count, len(days)), np.nan)
    limits = np.full((len(model.causes), 2, count, len(interval_days)), np.nan)
    if not supported(model, strata, np.zeros(1)).all():
        return means, limits
    pairs = list(zip(parts, strata, strict=True))
    baselines = [part.baselines[stratum] for part, stratum in pairs]
    expected = _curves(model, baselines, days)
    varied = _curves(
        model, [part.interval_baselines[stratum] for part, stratum in pairs], interval_days
    )
    for rows in chunks(count, len(parts[0].draws), CACHED_CELLS):
        own = [np.ascontiguousarray(eta[:, rows]) for eta in patients.draws]
        for position, risks in expected.risks(own):
            means[:, rows, position] = [risk.mean(axis=1, dtype=float) for risk in risks]
        for position, risks in varied.risks(own) if model.has_posterior else ():
            for cause, risk in enumerate(risks):
                limits[cause][:, rows, position] = np.quantile(risk, [0.025, 0.975], axis=1)
    means[..., ~supported(model, strata, days)] = np.nan
    limits[..., ~supported(model, strata, interval_days)] = np.nan
    limits[:, :, patients.withheld] = np.nan
    starts = [(own.early_day, own.first_risk_day) for own in baselines]
    for cause, (early, first) in enumerate([min(starts)] * (len(parts) > 1) + starts):
        limits[cause, 0][:, interval_days < early] *= 0
        # Before the first of an older format's steps, 0 to 0 would claim a certainty.
        limits[cause][..., (interval_days > 0) & (interval_days < first)] = np.nan
    return means, limits


def predict_risks(
    model: Model, patients: Patients | LinearPredictors, days: Array, interval_days: Array
) -> dict[str, Risks]:
    """Posterior mean risks at `days` and 95% intervals at `interval_days`, overall and by cause."""
    count = len(patients.ids)
    means = np.empty((len(model.causes), count, len(days)))
    limits = np.empty((len(model.causes), 2, count, len(interval_days)))
    scores = {cause: np.full(count, np.nan) for cause in model.causes}
    for batch in chunks(count, len(model.components[0].draws)):
        members = patients.take(range(count)[batch])
        if isinstance(members, Patients):
            members = LinearPredictors.of(model, members, with_draws=bool(len(days)))
        for part, score in zip(model.components, members.means, strict=True):
            scores[part.cause][batch] = score
        for strata, rows in model.strata_of(members.clinical).items() if len(days) else ():
            means[:, batch.start + rows], limits[:, :, batch.start + rows] = _predict_within_strata(
                model, strata, members.take(rows.tolist()), days, interval_days
            )
    return {
        cause: Risks(scores[cause], means[k], *limits[k]) for k, cause in enumerate(model.causes)
    }
