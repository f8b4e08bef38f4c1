"""The published equation: the plug-in model, and as much of the posterior's spread as it needs.

A mean risk over the posterior lies nearer the middle than the risk at the posterior's mean. A
patient's log hazard is nearly normal over the draws, so its SD, the spread, closes the gap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from bencox.arrays import DAYS_PER_YEAR, Array, stream
from bencox.export.invented import DESCRIBED, Distance, distances, invented_patients, mean_risks
from bencox.export.plug_in import plug_in
from bencox.inputs.patients import Patients
from bencox.model.fitted import Component, Model
from bencox.model.old_formats import migrated
from bencox.model.risk import LinearPredictors
from bencox.model.studies import for_new_study

# A binomial in place of the normal: by the number of spreads from the score, its weight.
NODES = {-2: 1 / 16, -1: 4 / 16, 0: 6 / 16, 1: 4 / 16, 2: 1 / 16}
# The largest gap among the invented patients at which no spread will do, and one by the score.
# Real patients lie further from the first, which errs in one direction.
NEAR_WITHOUT, NEAR_BY_SCORE = 0.02, 0.045
SHORT = 40  # inputs. With more, invented patients' spreads say little of real, correlated ones'.
MOST_COLUMNS, EXACT_COLUMNS = 120, 20


def input_count(model: Model) -> int:
    return len(model.covariates) + sum(len(model.features(name)) for name in model.blocks)


class ScoreSpread(NamedTuple):
    """A spread that follows from the score, so that the risk does too."""

    least: float
    slope: float
    centre: float

    def of(self, score: Array) -> Array:
        return np.asarray(np.hypot(self.least, self.slope * (score - self.centre)))

    @staticmethod
    def fitted(scores: Array, spreads: Array) -> "ScoreSpread":
        fits = [
            (*nnls(np.column_stack([np.ones(len(scores)), (scores - own) ** 2]), spreads**2), own)
            for own in np.linspace(scores.min(), scores.max(), 21)
        ]
        squares, _, centre = min(fits, key=lambda own: own[1])
        least, slope = np.sqrt(squares)
        # Any steeper, and a lower score could give a higher risk.
        return ScoreSpread(*(np.round([least, min(slope, 0.5), centre], 2) + 0.0).tolist())


@dataclass(frozen=True)
class RiskEquation:
    """With at most one kind of spread. Either is by cause, and then by period."""

    point: Model
    by_score: list[list[ScoreSpread]] = field(default_factory=list)
    # (A constant, and then the terms) x columns. The spread is the length of the product with x.
    weights: list[Array] = field(default_factory=list)
    # The share of the spread in which periods move together. What they do apart averages out in
    # the sum of their hazards, and only raises its mean.
    together: float = 1
    distances: list[Distance] = field(default_factory=list)  # from the model's own risks

    @property
    def has_spread(self) -> bool:
        return bool(self.by_score or self.weights)

    @property
    def largest_gap(self) -> float:
        return max((own.largest for own in self.distances), default=0)

    @property
    def accuracy(self) -> str:
        if not (found := self.distances):
            return "Its distance from the model's own risks could not be measured."
        mean, largest = max(own.mean for own in found), self.largest_gap
        return (
            f"Its risks, from 0 to 1, lie {mean:.3f} on average and at most {largest:.3f} from the"
            f" validated model's, on {DESCRIBED}."
        )

    def spreads(self, patients: Patients) -> list[Array]:
        """For each cause, periods x patients."""
        if self.weights:
            return [
                np.linalg.norm(own[:, :1] + part.predictors.matrix(patients) @ own[:, 1:], axis=2)
                for part, own in zip(self.point.components, self.weights, strict=True)
            ]
        scores = [own[..., 0] for own in LinearPredictors.of(self.point, patients).draws]
        if not self.by_score:
            return list(map(np.zeros_like, scores))
        return [
            np.array([spread.of(score) for spread, score in zip(*own, strict=True)])
            for own in zip(self.by_score, scores, strict=True)
        ]

    def _shift(self, k: int, spread: Array) -> Array:
        share = self.together if len(spread) > 1 else 1
        return k * share * spread + (1 - share**2) * spread**2 / 2

    def risks(self, patients: Patients, years: Sequence[float]) -> dict[str, Array]:
        """By cause, patients x times. The causes' posteriors are independent."""
        scores, spreads = LinearPredictors.of(self.point, patients), self.spreads(patients)
        total = {cause: np.zeros((len(patients.ids), len(years))) for cause in self.point.causes}
        for nodes in product(NODES if self.has_spread else [0], repeat=len(spreads)):
            weight = np.prod([NODES[k] for k in nodes]) if self.has_spread else 1
            moved = [
                eta + self._shift(k, spread)[..., None].astype(np.float32)
                for eta, k, spread in zip(scores.draws, nodes, spreads, strict=True)
            ]
            for cause, risk in mean_risks(self.point, replace(scores, draws=moved), years).items():
                total[cause] += weight * risk
        return total


def _square_root(deviations: Array) -> Array:
    """Variables x columns, whose product with its transpose is the covariance of these centred
    draws. Beyond the leading directions, that of many variables is a random projection."""
    scaled = deviations / np.sqrt(len(deviations))
    if scaled.shape[1] <= MOST_COLUMNS:
        return np.asarray(np.linalg.qr(scaled, mode="r"), float).T
    random = stream(0, "the equation's spread")
    leading = random.standard_normal((len(scaled), EXACT_COLUMNS))
    for _ in range(5):  # power iteration
        leading = np.linalg.qr(scaled @ (scaled.T @ leading.astype(scaled.dtype)))[0]
    count = MOST_COLUMNS - EXACT_COLUMNS
    rest = random.standard_normal((len(scaled), count)) / np.sqrt(count)
    rest -= leading @ (leading.T @ rest)
    return np.asarray(scaled.T @ np.hstack([leading, rest]).astype(scaled.dtype), float)


def _spread_weights(part: Component, day: float) -> Array:
    """The log baseline varies with the coefficients, so it is the constant's own coefficient."""
    by_period, starts = [], np.r_[-1, part.cut_days]
    for draws, start, end in zip(part.draws_by_period, starts, [*part.cut_days, day], strict=True):
        days = np.array([start, end if end > start else np.inf])
        met = np.array(
            [np.exp(own.log_cumulative(days).clip(max=80)) for own in part.baselines.values()]
        )
        baseline = np.log(np.diff(met, axis=1)[:, 0].clip(1e-30)).mean(axis=0, dtype=np.float32)
        both = np.column_stack([baseline, draws])
        by_period.append(_square_root(both - both.mean(axis=0)).round(5) + 0.0)
    return np.array(by_period)


def _by_score(exact: RiskEquation, patients: Patients) -> RiskEquation:
    scores = [own[..., 0] for own in LinearPredictors.of(exact.point, patients).draws]
    pairs = zip(scores, exact.spreads(patients), strict=True)
    return RiskEquation(exact.point, [list(map(ScoreSpread.fitted, *own)) for own in pairs])


def _forms(model: Model, days: Array, patients: Patients) -> Iterator[tuple[RiskEquation, float]]:
    """From the simplest, each with the largest gap that it may leave."""
    point, parts = plug_in(model, days), model.components
    yield RiskEquation(point), NEAR_WITHOUT
    if not model.has_posterior:
        return
    weights = [_spread_weights(part, model.usual_years[-1] * DAYS_PER_YEAR) for part in parts]
    if input_count(model) <= SHORT:
        yield _by_score(RiskEquation(point, weights=weights), patients), NEAR_BY_SCORE
    # Risks come from the draws in the file, and in so wide a posterior their own mean matters.
    centred = [replace(part, mean=part.draws.mean(axis=0, dtype=float)) for part in parts]
    yield RiskEquation(plug_in(replace(model, components=centred), days), weights=weights), 1


def risk_equation(loaded: Model, also_years: Sequence[float] = (), forms: int = 3) -> RiskEquation:
    """The simplest that is near enough: with no spread, one by the score, or each patient's own.
    Only so many of these `forms` are tried."""
    model = migrated(for_new_study(loaded))
    years, patients = model.usual_years, invented_patients(model)
    expected = mean_risks(model, patients, years)
    days = np.array([*years, *also_years]) * DAYS_PER_YEAR

    def measured(form: RiskEquation) -> RiskEquation:
        return replace(form, distances=distances(expected, form.risks(patients, years), years))

    for form, most in islice(_forms(model, days, patients), forms):
        has_periods = form.has_spread and any(len(part.cut_days) for part in model.components)
        each = (
            replace(form, together=own)
            for own in ((1, 0.9, 0.8, 0.7, 0.6) if has_periods else (1,))
        )
        best = min(map(measured, each), key=lambda own: own.largest_gap)
        if best.largest_gap <= most:
            break
    return best
