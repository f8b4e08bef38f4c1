"""The numbers that one Cox model is fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import Array, rows_by_label
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ties
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets


@dataclass(frozen=True)
class Design:
    """Rows are patients, and predictors are standardised. Coefficients run features first."""

    features: Array  # every block's, side by side; the prior or the penalty shrinks these
    covariates: Array
    outcome: Outcome
    stratum: Array
    block_sizes: dict[str, int] | None = None  # by default, every feature is a gene
    ties: Ties = "breslow"
    patient: Array | None = None  # with periods, a patient has a row in each: whose it is
    study: Array | None = None  # each row's, if there are several

    @property
    def studies(self) -> dict[str, Array]:
        return rows_by_label(self.study)

    @property
    def baseline(self) -> Array:
        """Which baseline hazard each row has: its stratum's, within its study."""
        if self.study is None:
            return self.stratum
        return self.stratum * len(self.study) + np.unique(self.study, return_inverse=True)[1]

    @property
    def blocks(self) -> dict[str, slice]:
        """Where the features of each block that has some are."""
        slices, start = {}, 0
        for name, size in (self.block_sizes or {EXPRESSION: self.feature_count}).items():
            if size:
                slices[name] = slice(start, start := start + size)
        return slices

    @property
    def feature_count(self) -> int:
        return self.features.shape[1]

    @property
    def predictors(self) -> Array:
        return np.hstack([self.features, self.covariates], dtype=float)

    @property
    def penalised(self) -> Array:
        """A mask of the coefficients."""
        return np.arange(self.feature_count + self.covariates.shape[1]) < self.feature_count

    @property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.outcome, self.baseline, self.ties)

    def feature_score(self, coefficients: Array) -> Array:
        """The features' part of each patient's linear predictor."""
        return (self.features @ coefficients[self.penalised].astype(self.features.dtype)).astype(
            float
        )

    def take(self, rows: Array) -> "Design":
        by_row = ("features", "covariates", "stratum", "patient", "study")
        taken = {key: own[rows] for key in by_row if (own := getattr(self, key)) is not None}
        return replace(self, outcome=self.outcome.take(rows), **taken)

    def with_features(self, columns: list[int]) -> "Design":
        """`columns` must be grouped by block."""
        sizes = {
            name: sum(own.start <= column < own.stop for column in columns)
            for name, own in self.blocks.items()
        }
        return replace(self, features=self.features[:, columns], block_sizes=sizes)
