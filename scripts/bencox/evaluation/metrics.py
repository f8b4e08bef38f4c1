"""Every metric, declared once. Each is computed for all bootstrap replicates together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.evaluation import accuracy, calibration
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.scales import IDENTITY, LOG, LOGIT, Scale
from bencox.settings.cohorts import ALL
from bencox.survival import concordance
from bencox.survival.followup import EVENT, FollowUp

SCORE_SLOPE = "score_slope"


class Sample:
    """One model's predictions for some patients, who are weighted as in each replicate. It holds
    the fits that several metrics share. Out of fold, only patients of one fold are ranked against
    each other, since each fold has a model of its own."""

    def __init__(self, predictions: Predictions, followup: FollowUp) -> None:
        self.predictions, self.followup = predictions, followup
        self.day, self.fold = predictions.horizon, predictions.columns.get("fold")
        self.risk = predictions["risk"]

    @cached_property
    def recalibration(self) -> tuple[Array, Array]:
        return calibration.recalibration(self.followup, self.risk, self.day)

    @cached_property
    def calibration_index(self) -> tuple[Array, Array]:
        return calibration.calibration_index(self.followup, self.risk, self.day)

    @cached_property
    def score_slope(self) -> Array:
        return calibration.score_slope(self.predictions)[:, None]

    @cached_property
    def hazard_ratio_per_sd(self) -> Array:
        """With its standard error."""
        slope, error = self.score_slope * self.predictions["risk_score"].std(ddof=1)
        return np.array([np.exp(slope), np.exp(slope) * error])

    @cached_property
    def gnd(self) -> Array:
        event = self.followup.status == EVENT
        return np.array(calibration.gnd(self.followup.time, event, self.risk, self.day))[:, None]


@dataclass(frozen=True)
class Metric:
    label: str
    compute: Callable[[Sample], Array]  # a value for each replicate; NaN where it is undefined
    aspect: Literal["ranking", "error", "calibration"]
    # What it reads: the score, the risks at the horizon, or those up to the IBS's last day.
    reads: Literal["ranking", "risk", "curve"] = "risk"
    period: Literal["horizon", "ibs", "follow-up"] = "horizon"
    limits: tuple[float, float] = (-np.inf, np.inf)
    digits: int = 3
    of_one_cause: bool = True  # otherwise it is only of any event
    in_subgroups: bool = False
    needs_spread: bool = False  # it is undefined if all patients have the same risk
    is_test: bool = False  # it is not resampled, and holds only for a model that is given
    error: Callable[[Sample], Array] | None = None  # a bound on it, if percentiles will not do
    wald: bool = False  # it is a Cox model's of the risk score, and `error` its standard error
    scale: Scale = IDENTITY  # on which studies are combined
    by_chance: float | None = None  # on that scale
    why_no_interval: str = ""
    why_not_with_entry: str = ""
    for_the_paper: bool = False  # only the report of the paper's own analysis prints it
    reading_aid: str = ""

    @property
    def resampled(self) -> bool:
        return not (self.is_test or self.wald)

    def applies_to(self, part: Predictions) -> bool:
        if self.wald:  # all causes together have no score
            return "stratum" in part.columns
        right_cause = self.of_one_cause or part.about["cause"] == ALL
        return right_cause and not (self.is_test and part.out_of_fold)

    def lacks(self, part: Predictions) -> Array:
        """A mask of the patients for whom the model does not give what this metric reads."""
        if self.wald:
            return np.isnan(part["risk_score"])
        if self.reads == "curve":
            return np.isnan(part["curve"][:, -1])
        return np.isnan(part.ranking if self.reads == "ranking" else part["risk"])

    def years(self, part: Predictions) -> float:
        """The time that it refers to. C has none, unless it ranks by predicted risk."""
        if self.period != "follow-up":
            return part.about["ibs_years" if self.period == "ibs" else "horizon_years"]
        if self.wald or part.about["ranked_by"] == "risk_score":
            return np.nan
        return float(part.grid[part.ranking_point] / DAYS_PER_YEAR)

    def last_day(self, part: Predictions) -> float:
        """Of the events that it counts."""
        return np.inf if self.period == "follow-up" else self.years(part) * DAYS_PER_YEAR


def _gnd(label: str, position: int, **more: object) -> Metric:
    return Metric(
        f"GND test, {label}",
        lambda s: s.gnd[position],
        "calibration",
        of_one_cause=False,
        is_test=True,
        why_not_with_entry=(
            "delayed entry leaves too few at risk in a decile, early on, for the test to hold"
        ),
        **more,  # type: ignore[arg-type]
    )


METRICS = {
    "c_index": Metric(
        "Harrell's C",
        lambda s: concordance.harrell_c(s.followup, s.predictions.ranking, s.fold),
        "ranking",
        reads="ranking",
        period="follow-up",
        limits=(0, 1),
        scale=LOGIT,
        by_chance=0,
        in_subgroups=True,
    ),
    "auc": Metric(
        "AUC",
        lambda s: concordance.auc(s.followup, s.predictions.ranking_by(s.risk), s.day, s.fold),
        "ranking",
        limits=(0, 1),
        scale=LOGIT,
        by_chance=0,
        in_subgroups=True,
    ),
    "ibs": Metric(
        "Integrated Brier score",
        lambda s: accuracy.integrated_brier(s.followup, s.predictions["curve"], s.predictions.grid),
        "error",
        reads="curve",
        period="ibs",
        limits=(0, 1),
        digits=4,
        in_subgroups=True,
    ),
    "brier": Metric(
        "Brier score",
        lambda s: accuracy.brier(s.followup, s.risk[:, None], np.array([s.day]))[:, 0],
        "error",
        limits=(0, 1),
        digits=4,
        in_subgroups=True,
    ),
    "scaled_brier": Metric(
        "Scaled Brier score",
        lambda s: accuracy.scaled_brier(s.followup, s.risk, s.day),
        "error",
        limits=(-np.inf, 1),
        in_subgroups=True,
    ),
    "observed_expected": Metric(
        "Observed / expected",
        lambda s: accuracy.observed_expected(s.followup, s.risk, s.day),
        "calibration",
        limits=(0, np.inf),
        scale=LOG,
        digits=2,
        in_subgroups=True,
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        lambda s: s.recalibration[1],
        "calibration",
        digits=2,
        needs_spread=True,
    ),
    "calibration_intercept": Metric(
        "Intercept fitted jointly with that slope",
        lambda s: s.recalibration[0],
        "calibration",
        digits=2,
        needs_spread=True,
        for_the_paper=True,
    ),
    "ici": Metric(
        "Integrated calibration index",
        lambda s: s.calibration_index[0],
        "calibration",
        limits=(0, 1),
        needs_spread=True,
        error=lambda s: s.calibration_index[1],
    ),
    "calibration_in_the_large": Metric(
        "Calibration-in-the-large",
        lambda s: calibration.calibration_in_the_large(s.followup, s.risk, s.day),
        "calibration",
        digits=2,
        reading_aid="Calibration-in-the-large is above 0 if risks are too low.",
    ),
    "uno_c": Metric(
        "Uno's C",
        lambda s: concordance.uno_c(
            s.followup, s.predictions.ranking, s.predictions.grid[-1], s.fold
        ),
        "ranking",
        reads="ranking",
        period="ibs",
        limits=(0, 1),
        of_one_cause=False,
    ),
    "gnd_paper": Metric(
        "Grouped χ² of Yılmaz et al.",
        lambda s: calibration.gnd_paper(s.followup, s.risk, s.day),
        "calibration",
        limits=(0, np.inf),
        digits=1,
        of_one_cause=False,
        needs_spread=True,
        why_no_interval="resampling inflates it",
        why_not_with_entry="delayed entry leaves its plain counts of events no valid form",
        for_the_paper=True,
        reading_aid="The grouped χ² does not test calibration: it grows with discrimination.",
    ),
    "gnd": _gnd("χ²", 0, digits=1, for_the_paper=True),
    "gnd_df": _gnd("df", 1, digits=0, for_the_paper=True),
    "gnd_p": _gnd(
        "p",
        2,
        reading_aid="A small p in the Greenwood–Nam–D'Agostino (GND) test shows miscalibration.",
    ),
    "hazard_ratio_per_sd": Metric(
        "Hazard ratio per SD of the score",
        lambda s: s.hazard_ratio_per_sd[0],
        "ranking",
        period="follow-up",
        limits=(0, np.inf),
        digits=2,
        error=lambda s: s.hazard_ratio_per_sd[1],
        wald=True,
        scale=LOG,
        by_chance=0,
    ),
    SCORE_SLOPE: Metric(
        "Calibration slope of the score",
        lambda s: s.score_slope[0],
        "ranking",
        period="follow-up",
        digits=2,
        error=lambda s: s.score_slope[1],
        wald=True,
        by_chance=0,
    ),
}
OF_ONE_COHORT = tuple(name for name, own in METRICS.items() if not own.wald)
OF_EACH_STUDY = ("c_index", "hazard_ratio_per_sd", SCORE_SLOPE, "observed_expected", "auc", "ibs")
