"""One model's predictions for one set of patients, with what happened to them."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.settings.resolved import OUT_OF_FOLD

GRID_POINTS = 101
# Out of fold, each of two patients helps to predict the other. With no signal, that doubles a
# statistic's variance, and with any it adds less. See docs/method.md.
OUT_OF_FOLD_VARIANCE = 2
BLOCK_SCORE = "score_"  # with a block's name, the column of its part of the risk score


class About(TypedDict):
    model: str
    dataset: str
    cause: str
    horizon_years: float
    ibs_years: float
    converged: bool | None
    ranked_by: Literal["risk_score", "risk"]
    # The risk groups' cut-points: the model's, or each fold's model's. Format 1 files have none.
    cuts: NotRequired[list[list[float]]]
    no_validation: NotRequired[str]  # why no metric may be computed: these patients trained it
    # Out of fold: cross_validation or leave_group_out; the repeat, from 1; and the folds' names.
    scheme: NotRequired[str]
    repeat: NotRequired[int]
    folds: NotRequired[list[str]]
    study: NotRequired[str]  # in a cohort of studies, a part is of one


class PredictionRecord(TypedDict):
    warnings: list[str]
    named_patients: list[str]  # warnings for the terminal alone
    external: NotRequired[dict[str, object]]  # a row of tables/external.tsv


@dataclass(frozen=True)
class Predictions:
    """The columns are patient_id, time_days, status, risk_score, each block's part of it, risk,
    its limits, curve, warnings, risk_group and uninformed, which marks those of whom the model knew
    nothing; and where they apply, stratum, entry_days, given_score and fold, a position in
    `folds`."""

    about: About
    columns: dict[str, Array]

    @property
    def key(self) -> dict[str, str]:
        return {
            "model": self.about["model"],
            "dataset": self.about["dataset"],
            "cause": self.about["cause"],
        }

    @property
    def horizon(self) -> float:
        return self.about["horizon_years"] * DAYS_PER_YEAR

    @property
    def grid(self) -> Array:
        """The days of `curve`."""
        return time_grid(self.about["ibs_years"])

    @property
    def ranking_point(self) -> int:
        """The last point of `curve` at which every patient has a risk; else its very last."""
        complete = np.flatnonzero(~np.isnan(self["curve"][:, 1:]).any(axis=0))
        return int(complete[-1]) + 1 if len(complete) else GRID_POINTS - 1

    @property
    def ranking(self) -> Array:
        if self.about["ranked_by"] == "risk_score":
            return self.columns.get("given_score", self["risk_score"])
        return self["curve"][:, self.ranking_point]

    def ranking_by(self, risk: Array) -> Array:
        """What an AUC ranks by: the risks at its time, but an existing score keeps its order."""
        if self.about["ranked_by"] == "risk_score":
            return self.columns.get("given_score", risk)
        return risk

    @property
    def entry(self) -> Array | None:
        return self.columns.get("entry_days")

    @property
    def out_of_fold(self) -> bool:
        return self.about["dataset"] == OUT_OF_FOLD

    @property
    def variance_factor(self) -> float:
        """What a variance that takes the patients for independent must be multiplied by."""
        return OUT_OF_FOLD_VARIANCE if self.out_of_fold else 1

    @property
    def groups(self) -> Array:
        """Each patient's risk group from 1, or 0 for none."""
        return self.columns.get("risk_group", np.zeros(len(self["status"]), int))

    @property
    def block_scores(self) -> dict[str, Array]:
        return {name: own for name, own in self.columns.items() if name.startswith(BLOCK_SCORE)}

    def take(self, rows: Array) -> "Predictions":
        return Predictions(self.about, {name: own[rows] for name, own in self.columns.items()})

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]


def time_grid(years: float) -> Array:
    return np.linspace(0, years * DAYS_PER_YEAR, GRID_POINTS)
