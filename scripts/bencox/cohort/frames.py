"""A cohort from a data frame or an array, and scikit-survival's structured outcome."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import ValidationError
from sksurv.util import check_y_survival

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort, cohort_in_memory
from bencox.cohort.read import FEWEST_PATIENTS
from bencox.errors import InputError, counted, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.frames import cell_text, holds_numbers
from bencox.inputs.genes import Gene
from bencox.inputs.limits import check_limit
from bencox.inputs.numbers import LARGEST
from bencox.inputs.patients import Patients
from bencox.labels import name_key
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.faults import first_fault, suggestion
from bencox.settings.resolved import ComponentSettings
from bencox.survival.outcome import Outcome

Declared = dict[str, CovariateSettings]


def named_frame(table: pd.DataFrame | Array) -> pd.DataFrame:
    """With text for column names. Columns that had none are x0, x1 and so on."""
    if not isinstance(table, pd.DataFrame):
        if np.ndim(table) != 2:
            raise InputError(
                f"X must have one row per patient, but its shape is {np.shape(table)}."
            )
        table = pd.DataFrame(np.asarray(table)).infer_objects()
    if not len(table):
        raise InputError("X has no rows.")
    unnamed = list(table.columns) == list(range(table.shape[1]))
    names = pd.Index([f"x{name}" if unnamed else str(name) for name in table.columns])
    if (repeated := names.map(name_key).duplicated(keep=False)).any():
        raise InputError(
            f"X has the columns {listing(names[repeated])}, which are named alike. Rename them."
        )
    return table.set_axis(names, axis=1)


def _column(frame: pd.DataFrame, key: str | int) -> str:
    if isinstance(key, int | np.integer) and 0 <= key < frame.shape[1]:
        return frame.columns[key]
    if key not in frame:
        hint = suggestion(str(key), frame.columns) or "Columns of an array go by their positions."
        raise InputError(f"X has no column '{key}'. {hint}")
    return str(key)


def declare_covariates(
    frame: pd.DataFrame,
    covariates: Sequence[str | int] | Mapping[str, Mapping[str, object]] | None,
    strata: Sequence[str | int] | None,
) -> tuple[Declared, Declared]:
    """Covariates and strata, as a config would declare them. A stratum is no covariate too."""
    covariates, strata = ([own] if isinstance(own, str) else own for own in (covariates, strata))  # type: ignore[assignment]
    stratified = [_column(frame, key) for key in (() if strata is None else strata)]
    declared = {}
    for key in () if covariates is None else covariates:
        given = dict(covariates[key]) if isinstance(covariates, Mapping) else {}  # type: ignore[index]
        column = _column(frame, str(given["column"]) if "column" in given else key)
        kind = "numeric" if holds_numbers(frame[column].dtype) else "categorical"
        try:
            item = CovariateSettings.model_validate({"type": kind, **given, "column": column})
        except ValidationError as error:
            problem = first_fault(error, CovariateSettings).problem
            raise InputError(f"BenCox, covariate '{key}': {problem}") from None
        if column not in stratified:
            declared[key if isinstance(key, str) else column] = item
    return declared, {
        name: CovariateSettings(column=name, type="categorical") for name in stratified
    }


def patients_of_frame(frame: pd.DataFrame, component: ComponentSettings) -> Patients:
    """Every column that is no covariate or stratum is a feature."""
    clinical = list(
        dict.fromkeys(item.column for item in (component.covariates | component.strata).values())
    )
    features, ids = frame.drop(columns=clinical), list(map(str, frame.index))
    check_limit("X", "genes", features.shape[1])
    check_limit("X", "expression values", features.size)
    if text := [
        name for name, dtype in features.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)
    ]:
        raise InputError(
            f"X has columns that are not numbers: {listing(text)}. List them under `covariates`,"
            " or drop them."
        )
    with np.errstate(over="ignore"):
        values = features.to_numpy(np.float32, na_value=np.nan)
    if len(wild := np.argwhere(np.abs(values) >= LARGEST)):
        row, column = wild[0]
        raise InputError(
            f"X, row {ids[row]}, column '{features.columns[column]}': {features.iat[row, column]}"
            " is not a finite number. Correct it, or make it NaN if it is missing."
        )
    cells = [[cell_text(value) for value in frame[name].array] for name in clinical]
    rows = [[column[row] for column in cells] for row in range(len(frame))]
    return Patients.of_expression(
        Block("X", ids, list(map(Gene, features.columns)), values),
        Columns("X", clinical, rows, [f"row {name}" for name in ids]),
    )


def cohort_of_frame(
    frame: pd.DataFrame, y: Array, component: ComponentSettings, days_per_unit: float
) -> Cohort:
    """Patients with a time of zero are left out and counted, as they are from a file."""
    event, time = check_y_survival(y)
    if len(time) != len(frame):
        raise InputError(f"X has {len(frame):,} rows, but y has {len(time):,}.")
    outcome = Outcome(time.astype(float) * days_per_unit, event)
    cohort = cohort_in_memory(
        patients_of_frame(frame, component), outcome, str((y.dtype.names or "")[0])
    )
    if left_out := int((time <= 0).sum()):
        cohort = cohort.take(np.flatnonzero(time > 0))
        cohort.record["warnings"].append(
            f"{counted(left_out, 'patient')} left out, for a time of zero."
        )
    if len(cohort) < FEWEST_PATIENTS:
        raise InputError(
            f"X has {counted(len(cohort), 'usable patient')}, and bencox needs {FEWEST_PATIENTS}."
        )
    return cohort
