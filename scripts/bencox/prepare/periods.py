"""Effects that differ between periods of follow-up.

A period's coefficient is a common one plus a deviation, and the deviations sum to zero. They are
fitted as further blocks of features, so the prior or the penalty shrinks them like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import helmert

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import CannotFit
from bencox.prepare.design import Design
from bencox.survival.outcome import Outcome

# With spaces, which no block's own name has.
BY_PERIOD, CLINICAL = "{} by period", "clinical terms"


def period_names(cuts: Sequence[float]) -> list[str]:
    closed = [f"years {start:g} to {end:g}" for start, end in pairwise([0, *cuts])]
    return [*closed, f"after year {cuts[-1]:g}"]


@dataclass(frozen=True)
class Periods:
    """The fitted coefficients run: the features, each group's deviations, the clinical terms."""

    cuts: list[float]  # years; a cut itself belongs to the period that it ends
    block_sizes: dict[str, int]
    clinical_terms: int

    @property
    def count(self) -> int:
        return len(self.cuts) + 1

    @property
    def _groups(self) -> dict[str, int]:
        sizes = self.block_sizes | {CLINICAL: self.clinical_terms}
        return {BY_PERIOD.format(name): size for name, size in sizes.items() if size}

    @property
    def fitted_blocks(self) -> dict[str, int]:
        return self.block_sizes | {
            name: size * len(self.cuts) for name, size in self._groups.items()
        }

    def _columns(self) -> tuple[Array, Array]:
        """Where each term's common coefficient is, and (cuts x terms) its contrasts of periods."""
        features, sizes = sum(self.block_sizes.values()), list(self._groups.values())
        starts = features + len(self.cuts) * np.cumsum([0, *sizes])
        contrasts = [
            np.arange(start, stop).reshape(len(self.cuts), -1) for start, stop in pairwise(starts)
        ]
        common = np.r_[np.arange(features), starts[-1] + np.arange(self.clinical_terms)]
        return common, np.hstack(contrasts)

    def fitted_terms(self, terms: Sequence[str]) -> list[str]:
        common, contrasts = self._columns()
        names = np.empty(self.count * len(terms), object)
        names[common] = terms
        for number, columns in enumerate(contrasts, 1):
            names[columns] = [f"{term}, contrast {number} of periods" for term in terms]
        return names.tolist()

    def common(self, fitted: Array) -> Array:
        """The mean over the periods, from fitted coefficients along the last axis."""
        return fitted[..., self._columns()[0]]

    def by_period(self, fitted: Array) -> Array:
        """Each period's own coefficients, along a new first axis."""
        common, contrasts = self._columns()
        weights = helmert(self.count).astype(fitted.dtype)
        deviations = np.einsum("ck,...ct->k...t", weights, fitted[..., contrasts])
        return fitted[..., common] + deviations

    def fitted(self, by_period: Array) -> Array:
        """The inverse of `by_period`."""
        common, contrasts = self._columns()
        fitted = np.empty((*by_period.shape[1:-1], common.size + contrasts.size))
        fitted[..., common] = by_period.mean(axis=0, dtype=float)
        fitted[..., contrasts] = np.einsum("ck,k...t->...ct", helmert(self.count), by_period)
        return fitted

    def _episodes(self, outcome: Outcome) -> tuple[Array, Array, Outcome]:
        """The period, the patient and the outcome of each part of a patient's follow-up."""
        edges = np.r_[-np.inf, self.cuts, np.inf] * DAYS_PER_YEAR
        entry = np.full(len(outcome), -np.inf) if outcome.entry is None else outcome.entry
        period, patient = np.nonzero((outcome.time > edges[:-1, None]) & (entry < edges[1:, None]))
        whole, end = outcome.take(patient), edges[period + 1]
        own = Outcome(np.minimum(whole.time, end), whole.event & (whole.time <= end), whole.entry)
        return period, patient, own

    def split(self, design: Design, need_events: bool = True) -> Design:
        """One row for each patient in each period. A period is a stratum of its own, which keeps
        its rows out of the other periods' risk sets."""
        period, patient, outcome = self._episodes(design.outcome)
        for number, name in enumerate(period_names(self.cuts)):
            if need_events and not outcome.event[period == number].any():
                raise CannotFit(
                    f"no training patient had the event in the period '{name}'. Change the model's"
                    " `periods`, which are in years."
                )
        x = np.hstack([design.features, design.covariates], dtype=np.float32)[patient]
        features = np.empty((len(patient), sum(self.fitted_blocks.values())), np.float32)
        features[:, : design.feature_count] = design.features[patient]
        for columns, weights in zip(self._columns()[1], helmert(self.count), strict=True):
            features[:, columns] = x * weights[period, None].astype(np.float32)
        return Design(
            features,
            design.covariates[patient],
            outcome,
            design.stratum[patient] * self.count + period,
            self.fitted_blocks,
            design.ties,
            patient,
            None if design.study is None else design.study[patient],
        )
