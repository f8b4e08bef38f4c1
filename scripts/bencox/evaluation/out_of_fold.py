"""Every patient's prediction by a model that was fitted without them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.observation import entry_days
from bencox.evaluation.predictions import BLOCK_SCORE, Predictions
from bencox.inputs.columns import Columns
from bencox.inputs.patients import natural_order
from bencox.labels import label_key
from bencox.model.risk_groups import group_column
from bencox.prepare.covariates import covariate_cells
from bencox.settings.cohorts import CovariateSettings
from bencox.survival.followup import EVENT

NO_LEVEL = "(missing)"
Folds = Mapping[str, Sequence[Predictions]]  # by name: every model that could be fitted there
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
        if "cuts" in about:
            about["cuts"] = [cuts for part in own for cuts in part.about["cuts"]]
        pooled.append(Predictions(about, columns))
    return pooled


def by_repeat(repeats: Sequence[Folds], models: Sequence[str]) -> Repeats:
    """In the order of `models`."""
    found = defaultdict(list)
    for folds in repeats:
        for pooled in pool_folds([part for parts in folds.values() for part in parts]):
            found[pooled.about["model"], pooled.about["cause"]].append(pooled)
    return {key: found[key] for key in sorted(found, key=lambda key: models.index(key[0]))}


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


def _rows(part: Predictions, repeat: int, fold: str, blocks: Sequence[str]) -> pd.DataFrame:
    score = part["risk_score"]
    parts = {name: _column(part, name) for name in blocks}
    entry = entry_days(part)
    return pd.DataFrame(
        {
            "model": part.about["model"],
            "cause": part.about["cause"],
            "repeat": repeat,
            "fold": fold,
            "patient_id": part["patient_id"],
            "years": part.about["horizon_years"],
            "entry_days": 0.0 if entry is None else entry,
            "time_days": part["time_days"],
            "event": (part["status"] == EVENT).astype(int),
            "risk_score": score,
            **parts,
            "clinical_score": np.round(score - sum(parts.values()), 8) + 0.0,
            **{name: part[name] for name in ("risk", "risk_lower", "risk_upper", "warnings")},
            "risk_group": group_column(part.groups),
        }
    )


def out_of_fold_table(repeats: Sequence[Folds], blocks: Sequence[str]) -> pd.DataFrame:
    """A row for each repeat, model, cause and patient."""
    columns = [BLOCK_SCORE + name for name in blocks]
    rows = [
        _rows(part, repeat, fold, columns)
        for repeat, folds in enumerate(repeats, 1)
        for fold, parts in folds.items()
        for part in parts
    ]
    if not rows:  # every fold was skipped
        return pd.DataFrame(columns=["model", "cause", "repeat", "fold", "patient_id"])
    table = pd.concat(rows, ignore_index=True)
    return table if table["entry_days"].any() else table.drop(columns="entry_days")
