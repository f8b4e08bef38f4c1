"""The one table of predictions: for test patients, for external cohorts, and out of fold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.predictions import BLOCK_SCORE, Predictions
from bencox.inputs.columns import Columns
from bencox.inputs.patients import natural_order
from bencox.labels import label_key
from bencox.model.risk_groups import group_column
from bencox.prepare.covariates import covariate_cells
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.resolved import OUT_OF_FOLD
from bencox.survival.followup import EVENT

NO_LEVEL = "(missing)"
Repeats = dict[tuple[str, str], list[Predictions]]  # by model and cause: one for each repeat


def _column(part: Predictions, name: str) -> Array:
    """A block that the model lacks adds nothing, as when a signature leaves it out in one fold.
    All causes together have no score to share out."""
    if name.startswith(BLOCK_SCORE) and name not in part.columns:
        return np.where(np.isnan(part["risk_score"]), np.nan, 0)
    return part[name]


def pool_folds(parts: Sequence[Predictions]) -> list[Predictions]:
    """One repeat's folds, joined for each model and cause. The column `fold` tells them apart."""
    grouped = defaultdict(list)
    for part in parts:
        grouped[part.about["model"], part.about["cause"]].append(part)
    pooled = []
    for own in grouped.values():
        names = dict.fromkeys(name for part in own for name in part.columns)
        columns = {name: np.concatenate([_column(part, name) for part in own]) for name in names}
        columns["fold"] = np.repeat(np.arange(len(own)), [len(part["status"]) for part in own])
        about = own[0].about.copy()
        if any(part.about["converged"] is False for part in own):
            about["converged"] = False
        if "folds" in about:
            about["folds"] = [name for part in own for name in part.about["folds"]]
        if len({part.about.get("study") for part in own}) > 1:
            del about["study"]
        if "cuts" in about:
            about["cuts"] = [cuts for part in own for cuts in part.about["cuts"]]
        pooled.append(Predictions(about, columns))
    return pooled


class SkippedFold(NamedTuple):
    """Its training patients could not give the model."""

    scheme: str
    fold: str
    model: str
    reason: str


@dataclass(frozen=True)
class PredictionTable:
    """Model by model. A part is one cause's predictions in one dataset, or in one fold."""

    parts: list[Predictions]
    folds: dict[str, list[str]] = field(
        default_factory=dict
    )  # each scheme's, the leading one first
    skipped: list[SkippedFold] = field(default_factory=list)

    def held_out(self, dataset: str | None = None) -> list[Predictions]:
        """Of the test patients and the external cohorts."""
        parts = (own for own in self.parts if not own.out_of_fold)
        return [own for own in parts if dataset in (None, own.about["dataset"])]

    def in_folds(self, scheme: str | None = None) -> list[Predictions]:
        """Of the leading scheme, unless another is named."""
        scheme = scheme or next(iter(self.folds), "")
        return [own for own in self.parts if own.about.get("scheme") == scheme]

    def repeats(self, scheme: str | None = None) -> Repeats:
        parts, found = self.in_folds(scheme), {}
        for key in dict.fromkeys((own.about["model"], own.about["cause"]) for own in parts):
            by_repeat = defaultdict(list)
            for own in parts:
                if (own.about["model"], own.about["cause"]) == key:
                    by_repeat[own.about["repeat"]].append(own)
            found[key] = [pool_folds(own)[0] for own in by_repeat.values()]
        return found

    def by_study(self, scheme: str | None = None) -> dict[str, "PredictionTable"]:
        """Empty unless the cohort is of several. They come in the order of the config."""
        parts = self.in_folds(scheme)
        each = {k: [own for own in parts if own.about.get("study") == k] for k in self.studies}
        return {name: PredictionTable(own, self.folds) for name, own in each.items() if own}

    def left_out_studies(self) -> list[Predictions]:
        """Each as a dataset of its own, which is what an external cohort would be."""
        parts = (own for own in self.in_folds() if "study" in own.about)
        return [
            Predictions(own.about | {"dataset": own.about["study"]}, own.columns) for own in parts
        ]

    @property
    def studies(self) -> list[str]:
        of_studies = any("study" in own.about for own in self.parts)
        return self.folds["leave_group_out"] if of_studies else []

    def validation(self, dataset: str | None = None) -> list[Predictions]:
        """Those that may be set against what happened. Out of fold, they are the first repeat's,
        which holds each patient once."""
        parts = self.held_out(dataset)
        if dataset == OUT_OF_FOLD:
            parts = pool_folds([own for own in self.in_folds() if own.about["repeat"] == 1])
        return [own for own in parts if "no_validation" not in own.about]


def cohort_rows(cohort: Cohort, predictions: Predictions) -> Array:
    row_of = {patient: row for row, patient in enumerate(cohort.patients.ids)}
    return np.array([row_of[patient] for patient in predictions["patient_id"]], int)


def level_members(clinical: Columns, declared: CovariateSettings) -> tuple[dict[str, Array], Array]:
    """A mask of each level's patients, and one of those who have no level."""
    cells = covariate_cells(clinical, declared)
    keys = np.array([label_key(cell) for cell in cells])
    spelling = {label_key(cell): cell for cell in sorted(cells, reverse=True) if cell}
    levels = {spelling[key]: keys == key for key in sorted(spelling, key=natural_order)}
    return levels, np.array([not cell for cell in cells])


def prediction_rows(parts: Sequence[Predictions], blocks: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each part and patient. `entry_days` is a column only if somebody enters late."""
    names = [BLOCK_SCORE + name for name in blocks]

    def rows(part: Predictions) -> pd.DataFrame:
        scores, about = {name: _column(part, name) for name in names}, part.about
        columns = {
            **part.key,
            "repeat": about.get("repeat"),
            "fold": about.get("folds", [""])[0],
            **({"study": about["study"]} if "study" in about else {}),
            "patient_id": part["patient_id"],
            "years": about["horizon_years"],
            "entry_days": part.columns.get("entry_days", 0.0),
            "time_days": part["time_days"],
            "event": (part["status"] == EVENT).astype(int),
            "risk_score": part["risk_score"],
            **scores,
            "clinical_score": np.round(part["risk_score"] - sum(scores.values()), 8) + 0.0,
            **{name: part[name] for name in ("risk", "risk_lower", "risk_upper", "warnings")},
            "risk_group": group_column(part.groups),
        }
        return pd.DataFrame(columns)

    if not parts:  # every fold was skipped
        return pd.DataFrame(columns=["model", "dataset", "cause", "repeat", "fold", "patient_id"])
    table = pd.concat(map(rows, parts), ignore_index=True)
    return table if table["entry_days"].any() else table.drop(columns="entry_days")
