"""Saved models in an evaluation: which form of one is applied, and the tables about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.cohort.cohort import Cohort
from bencox.errors import BencoxError
from bencox.evaluation.apply import apply_model
from bencox.evaluation.out_of_fold import pool_folds
from bencox.evaluation.predictions import Predictions
from bencox.files import PathLike, checksum
from bencox.fitting.saved import saved_model
from bencox.fitting.summary import Z_95
from bencox.model.file import load_model
from bencox.model.fitted import FORMAT, Model
from bencox.prepare.split import fold_numbers
from bencox.settings.models import Saved
from bencox.settings.resolved import PredictionSettings, RecalibrationFolds

SAVED_MODELS = [
    *("model", "file", "sha256", "format", "saved_name", "training_patients", "training_events"),
    *("event", "training_event", "standardise", "recalibrate"),
    *("genes", "genes_missing", "weight_missing", "missing", "overlap"),
]
RECALIBRATION = [
    "model",
    "cause",
    "recalibrate",
    "patients",
    "events",
    "slope",
    "se",
    "lower",
    "upper",
]


def as_in_its_file(model: Model, file: PathLike, external: bool) -> Model:
    """A model that is not recalibrated, from the copy that was brought to the analysis's cohort.

    Any other cohort meets the original. And a copy cannot hold an older format's baselines, which
    give that file's own risks.
    """
    if not model.origin or not (external or model.origin["format"] < FORMAT):
        return model
    if checksum(file) != model.origin["sha256"]:
        raise BencoxError(f"{file} changed while the analysis ran. Run it again.")
    original = load_model(file)
    if external:
        return replace(original, name=model.name, origin=None)
    return _with_baselines_of(original, model)


def _with_baselines_of(original: Model, copy: Model) -> Model:
    parts = [
        replace(own, baselines=stored.baselines, format_1=stored.format_1)
        for own, stored in zip(copy.components, original.components, strict=True)
    ]
    inner = copy.grouped_by and _with_baselines_of(original.grouped_by or original, copy.grouped_by)
    return replace(copy, components=parts, training=original.training, grouped_by=inner)


def out_of_its_folds(
    name: str, cohort: Cohort, settings: PredictionSettings, plan: RecalibrationFolds
) -> list[Predictions]:
    """A recalibrated model's predictions for everyone, each from the folds that leave them out.

    They are in the cohort's order, so that they are resampled in pairs with the other models'.
    """
    saved = plan.model.method
    assert isinstance(saved, Saved)
    numbers, folds = fold_numbers(cohort.outcome.event, plan.folds, plan.seed), []
    for fold in np.unique(numbers):
        others, members = (
            cohort.take(np.flatnonzero(own)) for own in (numbers != fold, numbers == fold)
        )
        try:
            model = saved_model(name, others, plan.model, saved)
        except BencoxError as error:
            raise type(error)(f"without fold {fold} of {plan.folds}, {error}") from None
        folds += apply_model(model, members, settings)[0]
    ids = cohort.patients.ids
    found = []
    for pooled in pool_folds(folds):
        row_of = {patient: row for row, patient in enumerate(pooled["patient_id"])}
        own = pooled.take(np.array([row_of[patient] for patient in ids]))
        # The folds share their coefficients, so C counts all pairs, as it does for those models.
        found.append(replace(own, columns=own.columns | {"fold": np.zeros(len(ids), int)}))
    return found


def saved_model_table(models: Sequence[Model]) -> pd.DataFrame:
    """What each file holds, beside what the cohort does."""
    rows = [
        {
            **origin,
            "model": model.name,
            "saved_name": origin["name"],
            "genes": origin["features"],
            "genes_missing": len(origin["absent"]),
            "weight_missing": origin["absent_weight"],
            "missing": ", ".join(origin["absent"]),
        }
        for model in models
        if (origin := model.origin)
    ]
    return pd.DataFrame(rows, columns=SAVED_MODELS)


def recalibration_table(models: Sequence[Model]) -> pd.DataFrame:
    """Of the models that are saved, with each slope's Wald interval."""
    rows = [
        {**origin, "model": model.name, "cause": cause, **update}
        for model in models
        if (origin := model.origin)
        for cause, update in origin["updates"].items()
    ]
    table = pd.DataFrame(rows, columns=RECALIBRATION)
    half = Z_95 * table["se"]
    return table.assign(lower=table["slope"] - half, upper=table["slope"] + half)
