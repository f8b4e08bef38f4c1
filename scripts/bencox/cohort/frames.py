"""A cohort from a data frame or an array, and scikit-survival's structured outcome."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sksurv.util import check_y_survival

from bencox.arrays import Array, rows_by_label
from bencox.cohort.blocks import block_reading
from bencox.cohort.cautions import losses, require_enough
from bencox.cohort.cohort import FEWEST_PATIENTS, Cohort, cohort_in_memory
from bencox.cohort.observation import ever_at_risk, with_events_at_zero
from bencox.cohort.times import DAYS_PER, in_unit
from bencox.cohort.training import check_training
from bencox.errors import InputError, counted, listing
from bencox.inputs.blocks import (
    matching_columns,
    of_kind,
    parse_features,
    require_one_column_each,
    require_patterns,
)
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.frames import DataFrame, as_pandas, cell_text, holds_numbers, stored_numbers
from bencox.inputs.genes import Gene
from bencox.inputs.limits import check_limit
from bencox.inputs.numbers import LARGEST
from bencox.inputs.patients import Patients
from bencox.labels import name_key
from bencox.settings.cohorts import (
    EXPRESSION,
    BlockKind,
    BlockSettings,
    CohortSettings,
    CovariateSettings,
    OutcomeSettings,
)
from bencox.settings.faults import suggestion, validated
from bencox.settings.resolved import ComponentSettings
from bencox.survival.outcome import Outcome

Declared = dict[str, CovariateSettings]
BLOCKS_EXAMPLE = 'blocks={"mutations": {"kind": "mutation", "columns": "*_mut"}}'
OUTCOME = OutcomeSettings(time="time", unit="days", status="event", event=[True], censored=[False])


def has_names(given: DataFrame | Array) -> bool:
    """pandas numbers the columns that were given no names."""
    numbered = isinstance(given, pd.DataFrame) and list(given) == list(range(given.shape[1]))
    return isinstance(given, DataFrame) and not numbered


def named_frame(given: DataFrame | Array) -> pd.DataFrame:
    """With text for column names. Columns that had none are x0, x1 and so on."""
    if isinstance(given, DataFrame):
        table = as_pandas(given)
    else:
        try:
            table = pd.DataFrame(check_array(given, dtype=None, ensure_all_finite=False))
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a data frame or a 2D array. {error}") from None
        table = table.infer_objects()
    if not len(table):
        raise InputError("X has no rows.")
    prefix = "" if has_names(given) else "x"
    names = pd.Index([f"{prefix}{name}" for name in table.columns])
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
        # Dates and durations are no levels. As numbers, they are refused.
        dtype = frame[column].dtype
        is_quantity = dtype.kind in "mM" or (holds_numbers(dtype) and dtype.kind != "b")
        kind = "numeric" if is_quantity else "categorical"
        values = {"type": kind, **given, "column": column}
        item = validated(CovariateSettings, values, "covariates", str(key))
        if column not in stratified:
            declared[key if isinstance(key, str) else column] = item
    return declared, {
        name: CovariateSettings(column=name, type="categorical") for name in stratified
    }


def declare_interactions(
    frame: pd.DataFrame, given: Sequence[Sequence[str | int]] | None, clinical: Declared
) -> list[list[str]]:
    """Pairs of names of the `clinical` variables, which may be given by their columns too."""
    pairs = np.atleast_2d(np.array([] if given is None else given, object))
    if not pairs.size:
        return []
    if pairs.shape[1:] != (2,) or not all(map(np.isscalar, pairs.flat)):
        raise InputError('BenCox: interactions must be pairs, as in [["age", "stage"]].')
    names = {item.column: name for name, item in clinical.items()}

    def name_of(key: str | int) -> str:
        return str(key) if key in clinical else names.get(column := _column(frame, key), column)

    named = [list(map(name_of, pair)) for pair in pairs]
    distinct = {frozenset(pair) for pair in named if pair[0] != pair[1]}
    if len(distinct) < len(named):
        raise InputError("BenCox: interactions must pair two different covariates, each pair once.")
    return named


def declare_cohort(
    frame: pd.DataFrame, blocks: Mapping[str, Mapping[str, object]] | None, clinical: Declared
) -> CohortSettings:
    """X as a config would declare it, with each block from `columns`."""
    declared = {}
    if not isinstance(blocks, Mapping | None):
        raise InputError(f"BenCox: blocks must be a dict, as in {BLOCKS_EXAMPLE}.")
    for name, given in (blocks or {}).items():
        if not isinstance(given, Mapping) or given.get("columns") is None:
            raise InputError(f"BenCox, block '{name}': give its `columns`, as in {BLOCKS_EXAMPLE}.")
        keys = np.atleast_1d(np.array(given["columns"], object))
        patterns = [key if isinstance(key, str) else _column(frame, key) for key in keys]
        require_patterns(list(frame.columns), set(patterns) - set(frame.columns), "X")
        declared[name] = {**given, "columns": patterns}
    values = {"table": "X", "expression": "X", "outcome": OUTCOME, "blocks": declared}
    # A column may have any name, where a config's covariate may not.
    return validated(CohortSettings, values).model_copy(update={"covariates": clinical})


def clinical_columns(covariates: Declared, strata: Declared) -> list[str]:
    return list(dict.fromkeys(item.column for item in (covariates | strata).values()))


def features_of_frame(
    frame: pd.DataFrame, clinical: Collection[str], blocks: Mapping[str, BlockSettings]
) -> dict[str, dict[str, str]]:
    """By block, each of its columns with its feature. Expression has the columns that are left."""
    header = [column for column in frame.columns if column not in clinical]
    features, owner = {}, dict[str, str]()
    for name, block in blocks.items():
        found = matching_columns(header, block.columns or [])
        require_one_column_each(found, header, name, "X")
        if not (own := {header[i]: feature for i, feature in found.items()}):
            raise InputError(f"BenCox, block '{name}': all its columns are covariates or strata.")
        if shared := [column for column in own if column in owner]:
            raise InputError(
                f"X has columns in both the blocks {owner[shared[0]]} and {name}:"
                f" {listing(shared)}. Narrow their `columns`."
            )
        features[name], owner = own, owner | dict.fromkeys(own, name)
    return {EXPRESSION: {column: column for column in header if column not in owner}, **features}


def _as_text(frame: pd.DataFrame) -> Columns:
    cells = [[cell_text(value) for value in frame[name].array] for name in frame.columns]
    rows = [[column[row] for column in cells] for row in range(len(frame))]
    return Columns("X", list(frame.columns), rows, [f"row {name}" for name in frame.index])


def _block(frame: pd.DataFrame, features: Iterable[str], kind: BlockKind) -> Block:
    """Stored numbers are taken as they are. Any other cell is read as it is in a file."""
    check_limit("X", "genes", frame.shape[1])
    check_limit("X", "expression values", frame.size)
    numeric, stored = stored_numbers(frame)
    if kind != "mutation" and not numeric.all():
        raise InputError(
            f"X has columns that are not numbers: {listing(frame.columns[~numeric])}. List them"
            " under `covariates`, or as mutations under `blocks`, or drop them."
        )
    values = np.zeros(frame.shape, np.float32)
    values[:, numeric] = stored
    unread = ~numeric | (np.abs(values) >= LARGEST).any(axis=0)
    values[:, unread] = parse_features(_as_text(frame.iloc[:, unread]), range(unread.sum()), kind)
    block = Block("X", list(map(str, frame.index)), list(map(Gene, features)), values)
    return of_kind(replace(block, gaps_allowed=True), kind, counts=False)


def patients_of_frame(
    frame: pd.DataFrame, component: ComponentSettings, blocks: Mapping[str, BlockSettings]
) -> Patients:
    """Every column that is no covariate or stratum is a feature."""
    clinical, found = clinical_columns(component.covariates, component.strata), {}
    for name, features in features_of_frame(frame, clinical, blocks).items():
        own = blocks.get(name)
        block = _block(frame[list(features)], features.values(), own.kind if own else "continuous")
        found[name] = replace(block, min_patients=own.min_patients) if own else block
    return Patients(found, _as_text(frame[clinical]))


def _check_order(values: ArrayLike, index: pd.Index, name: str) -> None:
    own = values.index if isinstance(values, pd.Series) else index
    if not own.equals(index) and set(own) == set(index):
        raise InputError(
            f"{name} has X's index in another order. Pass {name}.loc[X.index], or an array in the"
            " order of X's rows."
        )


def study_labels(study: ArrayLike | None, index: pd.Index) -> Array | None:
    """As text, one for each row of X, whose `index` this is. One label may stand for them all."""
    if study is None:
        return None
    _check_order(study, index, "study")
    given = np.asarray(study, object)
    if given.ndim and given.shape != (len(index),):
        raise InputError(f"study must hold one label for each of the {len(index):,} patients.")
    labels = np.array(list(map(cell_text, np.broadcast_to(given, len(index)))))
    if len(missing := np.flatnonzero(labels == "")):
        raise InputError(
            f"study is missing at position {missing[0]}. Add it, or drop that patient."
        )
    return labels


def _of_studies(cohort: Cohort, labels: Array) -> Cohort:
    records = {}
    for name, rows in rows_by_label(labels).items():
        outcome = cohort.outcome.take(rows)
        if len(rows) < FEWEST_PATIENTS or not outcome.events:
            raise InputError(
                f"the study '{name}' has {counted(len(rows), 'patient')} and"
                f" {counted(outcome.events, 'event')}. A study needs {FEWEST_PATIENTS} patients and"
                " an event, so drop its rows."
            )
        records[name] = cohort.record
    record = cohort.record | {"studies": records}
    return Cohort(cohort.patients.of_studies(labels), cohort.outcome, record)


def _entry_times(entry: ArrayLike, index: pd.Index, days_per_unit: float | None) -> Array:
    """As numbers, one for each row of X, whose `index` this is."""
    _check_order(entry, index, "entry")
    if len(values := in_unit(entry, days_per_unit, "entry")) != len(index):
        raise InputError(
            f"entry must hold one time for each of the {len(index):,} patients, and has"
            f" {len(values):,}."
        )
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(
            f"entry is {values[wrong[0]]:g} at position {wrong[0]}. Write 0 for a patient who was"
            " observed from the origin, and drop those whose entry is unknown."
        )
    return values


def events_and_times(y: Array, days_per_unit: float | None) -> tuple[Array, Array]:
    """The times are numbers in that unit."""
    try:
        event, time = check_y_survival(y)
    except (TypeError, ValueError) as error:
        raise InputError(f"y: {error}. sksurv.util.Surv makes an outcome.") from None
    if np.isnan(time := in_unit(time, days_per_unit, "y")).any():
        raise InputError(f"y has no time at position {np.isnan(time).argmax()}. Drop that patient.")
    return event, time


class Observed(NamedTuple):
    rows: Array  # of the patients who were ever at risk
    outcome: Outcome  # theirs
    declared: OutcomeSettings  # as a config would have it
    left_out: dict[str, int]

    @property
    def warnings(self) -> list[str]:
        reasons = losses(self.left_out).items()
        return [f"Left out: {counted(count, 'patient')} {why}." for why, count in reasons]


def observed(
    frame: pd.DataFrame, y: Array, entry: ArrayLike | None, days_per_unit: float | None
) -> Observed:
    """Without `days_per_unit` the unit is unknown, and the times are kept as if they were days."""
    (event, time), scale = events_and_times(y, days_per_unit), days_per_unit or 1
    if len(time) != len(frame):
        raise InputError(f"X has {len(frame):,} rows, but y has {len(time):,}.")
    outcome = Outcome(with_events_at_zero(time * scale, event), event)
    if entry is not None and (delays := _entry_times(entry, frame.index, days_per_unit)).any():
        outcome = replace(outcome, entry=delays * scale)
    names = dict(zip(("status", "time"), y.dtype.names or (), strict=True))
    unit = next((unit for unit, days in DAYS_PER.items() if days == days_per_unit), None)
    entry_name = str(getattr(entry, "name", None) or "")
    declared = OUTCOME.model_copy(update={**names, "unit": unit, "entry": entry_name})
    at_risk, left_out = ever_at_risk(outcome, declared, "entry")
    rows = np.flatnonzero(at_risk)
    return Observed(rows, outcome.take(rows), declared, left_out)


def cohort_of_frame(
    frame: pd.DataFrame,
    y: Array,
    component: ComponentSettings,
    days_per_unit: float | None,
    blocks: Mapping[str, BlockSettings] | None = None,
    entry: ArrayLike | None = None,
    study: Array | None = None,
) -> Cohort:
    seen = observed(frame, y, entry, days_per_unit)
    require_enough(len(seen.rows), seen.left_out, "X")
    patients = patients_of_frame(frame, component, blocks or {}).take(seen.rows)
    checked = check_training(patients, seen.outcome, seen.declared, patients.clinical.header)
    cohort = cohort_in_memory(checked.patients, seen.outcome, seen.declared.status)
    cohort.record["warnings"] = seen.warnings + checked.warnings
    cohort.record["named_patients"] = checked.named_patients
    if blocks:  # so that `bencox predict` finds them in a table like this one
        cohort.record["reading"]["blocks"] = {
            name: block_reading(own) for name, own in blocks.items()
        }
    return cohort if study is None else _of_studies(cohort, study[seen.rows])
