"""Score a file of new patients: what `bencox predict` and `bencox.predict` do."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR
from bencox.errors import BencoxError, BencoxWarning, listing
from bencox.files import PathLike
from bencox.inputs.columns import Columns, could_be_ids, id_column, numbers_its_rows, read_columns
from bencox.inputs.expression import (
    header_holds,
    read_gene_rows,
    read_patient_rows,
    transformed,
)
from bencox.inputs.genes import ENTREZ_COLUMNS, SYMBOL_COLUMNS
from bencox.inputs.patients import Patients, join
from bencox.inputs.table import Table, frame_table, open_table
from bencox.labels import name_key
from bencox.model.file import load_model
from bencox.model.fitted import Model
from bencox.model.new_patients import Aligned, align
from bencox.model.patient_checks import name_flagged, time_warnings, warnings_column
from bencox.model.risk import predict_risks

Source: TypeAlias = PathLike | pd.DataFrame
ID_COLUMNS = ("patient_id", "patient id", "id", "patient", "sample_id", "sample")
# What R, pandas and spreadsheets put above row numbers.
ROW_NUMBER_HEADINGS = ("", "x", "...1", "unnamed: 0", "index", "row", "#")


@contextmanager
def _open(source: Source, expected: Sequence[str], decimal: str | None) -> Iterator[Table]:
    if not isinstance(source, pd.DataFrame):
        with open_table(source, expected, decimal) as table:
            yield table
        return
    header = list(map(str, source.columns))
    if source.index.name is not None or not pd.api.types.is_integer_dtype(source.index):
        header = [str(name or "") for name in source.index.names] + header
        source = pd.concat(
            [source.index.to_frame(index=False), source.reset_index(drop=True)], axis=1
        )
    yield frame_table("the data frame", header, [source], decimal)


def _id_column(table: Table, model: Model, chosen: str | None) -> int:
    """The chosen column, a column with a usual name, or else the first if it is no predictor."""
    if chosen:
        return id_column(table, chosen)
    if (found := table.find(model.training["id"], *ID_COLUMNS)) is not None:
        return found
    names = [gene.name for gene in model.genes] + [
        name for item in model.covariates for name in (item.name, item.declared.column)
    ]
    predictors = set(map(name_key, names))
    if name_key(table.header[0]) in predictors:
        raise BencoxError(
            f"{table.origin} has no column of patient ids. Add one named patient_id, or name it"
            " with --id."
        )
    if name_key(table.header[0]) in ROW_NUMBER_HEADINGS and numbers_its_rows(table):
        candidates = [
            name
            for index, name in enumerate(table.header[1:], 1)
            if name_key(name) not in predictors
            and could_be_ids([cells[index] for _, cells in table.sample])
        ]
        if candidates:
            raise BencoxError(
                f"{table.origin}: the first column only numbers the rows. Name the column of"
                f" patient ids with --id; it may be {listing(candidates, 3)}."
            )
    return 0


def _require_covariates(model: Model, header: list[str] | None, origin: str) -> None:
    """`header` is None for a matrix with genes in its rows."""
    keys = set(map(name_key, header or []))
    lacking = [
        item.declared.column
        for item in model.covariates
        if not keys & {name_key(item.name), name_key(item.declared.column)}
    ]
    if lacking and header is None:
        raise BencoxError(
            f"{origin} has genes in its rows, and so no column for the covariates"
            f" {listing(lacking)}. Give them in a table of their own, with --clinical."
        )
    if lacking:
        genes = {name_key(gene.name) for gene in model.genes}
        others = [name for name in header or [] if name_key(name) not in genes]
        raise BencoxError(
            f"{origin} has no column {listing(lacking)}, which the model needs. Apart from the"
            f" model's genes, its columns are {listing(others, 20)}. Rename or add the column, or"
            " give a table that has it with --clinical."
        )


def _read_patients(
    model: Model,
    data: Source,
    clinical: Source | None,
    id: str | None,
    orientation: str | None,
    decimal: str | None,
) -> Patients:
    names = [gene.name for gene in model.genes]
    needed = [name for item in model.covariates for name in (item.declared.column, item.name)]
    ids = [id or model.training["id"], *ID_COLUMNS]
    with _open(data, [*ids, *needed, *SYMBOL_COLUMNS, *ENTREZ_COLUMNS], decimal) as table:
        if orientation is None:
            labelled = (
                table.find(*SYMBOL_COLUMNS, *ENTREZ_COLUMNS) in (0, 1) and table.find(*ids) is None
            )
            genes_in_rows = labelled or (
                bool(names)
                and table.find(*ids) is None
                and not header_holds(table, names, "model's genes")
            )
        else:
            genes_in_rows = orientation == "genes_in_rows"
        if clinical is None:
            _require_covariates(model, None if genes_in_rows else table.header, table.origin)
        if genes_in_rows:
            expression = read_gene_rows(table, model.genes)
            places = [f"patient {patient}" for patient in expression.ids]
            patients = Patients.of_expression(
                expression, Columns(table.origin, [], [[] for _ in places], places)
            )
        else:
            identifier = _id_column(table, model, id)
            columns = [i for i in range(len(table.header)) if i != identifier]
            text = sorted({i for name in needed if (i := table.find(name)) is not None})
            patients = Patients.of_expression(
                *read_patient_rows(table, identifier, columns, model.genes, text)
            )
    if not patients.ids:
        raise BencoxError(f"{patients.expression.origin} has a header but no patients.")
    if clinical is None:
        return patients
    with _open(clinical, [*ids, *needed], decimal) as table:
        _require_covariates(model, table.header, table.origin)
        id_name = table.header[_id_column(table, model, id)]
        joined = join(patients.expression, *read_columns(table, id_name))
    if lost := sorted(set(patients.ids) - set(joined.ids)):
        raise BencoxError(
            f"{joined.clinical.origin} has no row for the patients {listing(lost)}. Add them."
        )
    return joined


def load_patients(
    model: Model | PathLike,
    data: Source,
    *,
    clinical: Source | None = None,
    id: str | None = None,
    standardise: str | None = None,
    allow_missing_genes: bool = False,
    transform: str | None = None,
    orientation: str | None = None,
    decimal: str | None = None,
) -> tuple[Model, Aligned]:
    for option, value, choices in (
        ("standardise", standardise, ("cohort", "model")),
        ("transform", transform, ("none", "log2")),
        ("orientation", orientation, ("genes_in_rows", "patients_in_rows")),
        ("decimal", decimal, (".", ",")),
    ):
        if value is not None and value not in choices:
            raise BencoxError(f"{option} must be one of {listing(choices)}, not '{value}'.")
    model = model if isinstance(model, Model) else load_model(model)
    patients = _read_patients(model, data, clinical, id, orientation, decimal)
    expression = transformed(patients.expression, transform or model.training["transform"])
    patients = Patients.of_expression(expression, patients.clinical)
    return model, align(model, patients, standardise, allow_missing_genes)


def predict(
    model: Model | PathLike, data: Source, years: float | Sequence[float] = (5, 10), **options: Any
) -> pd.DataFrame:
    """Risks of the patients in `data`, a file or data frame, at `years` after the start.

    Returns one row per patient, cause and time. `risk` is a probability from 0 to 1, and
    `risk_score` a log hazard ratio against the average training patient.

    The options are `bencox predict`'s: clinical, id, standardise, allow_missing_genes, transform,
    orientation and decimal. Raises BencoxError and warns with BencoxWarning. See docs/predict.md.
    """
    return risk_table(*load_patients(model, data, **options), years)


def risk_table(model: Model, aligned: Aligned, years: float | Sequence[float]) -> pd.DataFrame:
    times, patients = np.atleast_1d(np.array(years, dtype=float)), aligned.patients
    if not times.size or not (np.isfinite(times) & (times >= 0)).all():
        raise BencoxError(f"years must be zero or more, not {listing(times)}.")
    days, row = times * DAYS_PER_YEAR, np.repeat(np.arange(len(patients.ids)), len(times))
    notes = [
        *time_warnings(model, patients.clinical, days)[1],
        *aligned.warnings,
        *name_flagged(patients.ids, aligned.patient_warnings, patients.expression.origin),
    ]
    if model.converged is False:
        notes.append(
            f"Model {model.name} did not converge, so its risks and intervals may be wrong."
        )
    if repeated := patients.expression.left_out["duplicate"]:
        notes.append(f"Only the first of each repeated gene is used: {listing(repeated)}.")
    for note in notes:
        warnings.warn(note, BencoxWarning, stacklevel=3)

    flags = warnings_column(model, patients.clinical, aligned.patient_warnings, days)
    tables = [
        pd.DataFrame(
            {
                "patient_id": np.array(patients.ids, dtype=object)[row],
                "cause": cause,
                "years": np.tile(times, len(patients.ids)),
                **risks.as_columns(),
                "missing_genes": aligned.missing_genes[row],
                "missing_weight": aligned.missing_weight[row],
                "imputed_covariates": aligned.imputed_covariates[row],
                "warnings": flags,
            },
            index=row,
        )
        for cause, risks in predict_risks(model, patients, days, days).items()
    ]
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
