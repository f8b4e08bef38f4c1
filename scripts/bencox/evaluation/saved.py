"""Saved models in an evaluation: which form of one is applied, and the tables about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.errors import BencoxError
from bencox.evaluation.out_of_fold import pool_folds
from bencox.evaluation.predictions import Predictions
from bencox.files import PathLike, checksum
from bencox.fitting.summary import Z_95
from bencox.model.file import load_model
from bencox.model.fitted import Model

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

    Any other cohort meets the original. And a copy cannot hold format 1's exact baselines, which
    give that file's own risks.
    """
    if not model.origin or not (external or model.origin["format"] == 1):
        return model
    if checksum(file) != model.origin["sha256"]:
        raise BencoxError(f"{file} changed while the analysis ran. Run it again.")
    original = load_model(file)
    if external:
        return replace(original, name=model.name, origin=None)
    parts = [
        replace(own, baselines=stored.baselines, format_1=stored.format_1)
        for own, stored in zip(model.components, original.components, strict=True)
    ]
    return replace(model, components=parts)


def in_place_of_test(folds: Sequence[Predictions], ids: Sequence[str]) -> list[Predictions]:
    """A recalibrated model's predictions for everyone, each from the fold that left them out.

    They are in the order of `ids`, so that they are resampled in pairs with the other models'.
    """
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
