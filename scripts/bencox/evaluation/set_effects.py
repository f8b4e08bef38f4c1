"""Each gene set's own effect, beside the covariates and the sets that stand out: docs/method.md."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bencox.arrays import Array, chunks
from bencox.prepare.design import Design
from bencox.survival.cox import fit_cox

HIGHER, LOWER, UNCLEAR = "higher risk", "lower risk", "unclear"
FEW_EVENTS, FEW_PATIENTS = "too few events", "too few patients differ in activity"
UNBOUNDED, NO_ROOM = "collinear or unbounded", "more sets stand out than the events allow"
EVENTS_PER_TERM, EVENTS_PER_KURTOSIS = 10, 5
# The penalty moves no estimate. It lets a collinear or unbounded term show as a huge SD.
PENALTY, UNBOUNDED_SD = 1e-6, 20
SCREENED_AT_ONCE, TRIED = 64, 10


class _Adjusted:
    """A Cox model of the design and the `chosen` sets, to which one more set can be added."""

    def __init__(self, design: Design, activities: Array, chosen: list[int]) -> None:
        self.activities, self.rows, self.risk_sets = activities, design.patient, design.risk_sets
        self.x = np.hstack([design.predictors, activities[chosen][:, self.rows].T])
        self.beta, self.covariance = fit_cox(self.x, self.risk_sets, PENALTY)
        self.value, self.residuals = self.risk_sets.log_likelihood(self.x @ self.beta)

    def scores(self, sets: Array) -> Iterator[float]:
        """The score test of each, as a chi-square."""
        k = len(self.beta)
        for batch in chunks(len(sets), 1, SCREENED_AT_ONCE):
            x = np.hstack([self.x, self.activities[sets[batch]][:, self.rows].T])
            information = self.risk_sets.information(x, self.x @ self.beta)
            shared = information[:k, k:]
            variance = np.diag(information)[k:] - (shared * (self.covariance @ shared)).sum(axis=0)
            yield from (self.residuals @ x[:, k:]) ** 2 / np.maximum(variance, UNBOUNDED_SD**-2)

    def effect(self, number: int) -> tuple[float, float]:
        """With its SD: Wald's, or the likelihood ratio's if larger, as for a skewed activity."""
        x = np.column_stack([self.x, self.activities[number, self.rows]])
        beta, covariance = fit_cox(x, self.risk_sets, PENALTY, start=np.r_[self.beta, 0])
        ratio = 2 * (self.risk_sets.log_likelihood(x @ beta)[0] - self.value)
        sd = max(covariance[-1, -1] ** 0.5, abs(beta[-1]) / max(ratio, 1) ** 0.5)
        return (beta[-1], sd) if sd < UNBOUNDED_SD else (0, np.inf)

    def z(self, number: int) -> float:
        return abs(float(np.divide(*self.effect(number))))


def _select(design: Design, activities: Array, sets: Array, limit: float, most: int) -> list[int]:
    """Forward, but a set leaves once later ones explain it. It enters only once, so this ends."""
    chosen: list[int] = []
    while len(chosen) < most:
        model = _Adjusted(design, activities, chosen)
        best = sets[np.argsort(-np.fromiter(model.scores(sets), float), kind="stable")[:TRIED]]
        if (new := next((int(j) for j in best if model.z(j) > limit), None)) is None:
            break
        chosen, sets = [*chosen, new], sets[sets != new]
        for old in chosen[:-1]:
            others = [j for j in chosen if j != old]
            chosen = chosen if _Adjusted(design, activities, others).z(old) > limit else others
    return chosen


def set_effects(design: Design, activities: Array) -> pd.DataFrame:
    """A row for each of the `activities`: sets x patients, with an SD of 1 or 0. The `design` has
    what every effect is adjusted for, and says whose each of its rows is."""
    events, count = design.outcome.events, len(activities)
    terms = int((design.predictors != design.predictors[:1]).any(axis=0).sum())
    found, reason = np.full((count, 2), np.nan), np.full(count, FEW_EVENTS, object)
    single, joint = stdtrit(max(events - terms - 1, 1), 1 - 0.025 / np.array([1, count]))
    if events >= EVENTS_PER_TERM * max(terms + 1, 2):
        # For a rare mutation, the events over the kurtosis are those expected among its carriers.
        patients = np.unique(np.asarray(design.patient))
        squares = ((own[patients] - own[patients].mean()) ** 2 for own in activities)
        inverse_kurtosis = np.array([own.mean() ** 2 / ((own**2).mean() or 1) for own in squares])
        sets = np.flatnonzero(events * inverse_kurtosis > EVENTS_PER_KURTOSIS)
        most = events // EVENTS_PER_TERM - terms
        chosen = _select(design, activities, sets, joint, most)
        model, reason[:] = _Adjusted(design, activities, chosen), FEW_PATIENTS
        for j in sets.tolist():
            others = [k for k in chosen if k != j]
            effect, sd = (_Adjusted(design, activities, others) if j in chosen else model).effect(j)
            crowded = len(others) == most and abs(effect) > joint * sd
            reason[j] = UNBOUNDED if np.isinf(sd) else NO_ROOM if crowded else ""
            found[j] = np.nan if reason[j] else (effect, sd)
    effects, sds = found.T
    table = pd.DataFrame({"effect": effects, "reason": reason})
    for name, reach in (("", single * sds), ("simultaneous_", joint * sds)):
        table[f"{name}lower"], table[f"{name}upper"] = effects - reach, effects + reach
    cases = [np.isnan(effects), table["lower"] > 0, table["upper"] < 0]
    return table.assign(direction=np.select(cases, ["", HIGHER, LOWER], UNCLEAR))


def stands_out(table: pd.DataFrame) -> pd.Series:
    """Whether each set's direction is clear even after allowing for the number of sets."""
    return (table["simultaneous_lower"] > 0) | (table["simultaneous_upper"] < 0)
