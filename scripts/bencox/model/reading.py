"""Read new patients for a model, as its training file was read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from bencox.cohort.own_files import columns_in
from bencox.errors import BencoxError, counted, listing
from bencox.files import PathLike
from bencox.inputs.annotation import may_number_rows, numbers_its_rows
from bencox.inputs.columns import Columns, could_be_ids, id_column, read_columns
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.formats import Layout, frame_table, open_table
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.genes import Gene, could_be_among
from bencox.inputs.matrix import (
    feature_columns,
    labels_in_words,
    read_gene_rows,
    read_patient_rows,
    runs_across,
)
from bencox.inputs.patients import Patients, join
from bencox.inputs.table import Table
from bencox.inputs.transforms import transformed
from bencox.labels import name_key
from bencox.model.fitted import Model
from bencox.settings.cohorts import GeneRange

Source: TypeAlias = PathLike | pd.DataFrame
ID_COLUMNS = (
    *("patient_id", "patient id", "id", "patient", "sample_id", "sample"),
    *("case_submitter_id", "geo_accession"),
)


@dataclass(frozen=True)
class ReadingOptions:
    """What the user said. The rest follows the file, or the model's training."""

    clinical: Source | None = None
    id: str | None = None
    transform: str | None = None
    orientation: str | None = None
    decimal: str | None = None
    sheet: str | None = None


@contextmanager
def _open(
    source: Source, expected: Sequence[str], layout: Layout, usual: Layout
) -> Iterator[Table]:
    if not isinstance(source, pd.DataFrame):
        with open_table(source, expected, layout, usual) as table:
            yield table
        return
    header = list(map(str, source.columns))
    if source.index.name is not None or not pd.api.types.is_integer_dtype(source.index):
        header = [str(name or "") for name in source.index.names] + header
        source = pd.concat(
            [source.index.to_frame(index=False), source.reset_index(drop=True)], axis=1
        )
    yield frame_table("the data frame", header, [source], layout.decimal)


def _covariate_names(model: Model) -> list[str]:
    return [name for item in model.covariates for name in (item.declared.column, item.name)]


def _id_column(table: Table, model: Model, chosen: str | None) -> int:
    """The chosen column, a column with a usual name, or else the first if it is no predictor."""
    if chosen:
        return id_column(table, chosen)
    if (found := table.find(model.training["id"], *ID_COLUMNS)) is not None:
        return found
    covariates, is_gene = set(map(name_key, _covariate_names(model))), could_be_among(model.genes)
    others = [
        index
        for index, name in enumerate(table.header)
        if name_key(name) not in covariates and not is_gene(Gene(name))
    ]
    if 0 not in others:
        raise BencoxError(
            f"{table.origin} has no column of patient ids. Add one named patient_id, or name it"
            " with --id."
        )
    if may_number_rows(table) and numbers_its_rows(table):
        candidates = [i for i in others[1:50] if could_be_ids(table.first_cells(i))]
        if candidates:
            raise BencoxError(
                f"{table.origin}: the first column only numbers the rows. Name the column of"
                " patient ids with --id; it may be"
                f" {listing((table.header[i] for i in candidates), 3)}."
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


def _has_genes_in_rows(table: Table, model: Model, options: ReadingOptions) -> bool:
    if options.orientation:
        return options.orientation == "genes_in_rows"
    if table.find(options.id or model.training["id"], *ID_COLUMNS):
        return False
    if table.find(*LABEL_COLUMNS) in (0, 1) or table.annotation_columns:
        return True
    is_gene = could_be_among(model.genes)
    # A few genes may all lie below the rows that can be seen from here.
    return bool(model.genes) and not runs_across(
        table, lambda name: is_gene(Gene(name)), "the model's genes"
    )


def _counted_columns(table: Table, model: Model, others: list[int]) -> list[int]:
    """Those whose sum is a sample's sequencing depth."""
    if declared := model.training.get("reading", {}).get("counted_columns"):
        ends = [declared[key] for key in ("first", "last") if key in declared]
        if all(table.find(name) is not None for name in ends):
            others = columns_in(table, GeneRange(**declared))
    clinical = set(map(name_key, [*_covariate_names(model), model.training.get("status", "")]))
    return feature_columns(table, [i for i in others if name_key(table.header[i]) not in clinical])


def _on_the_models_scale(block: Block, model: Model, transform: str) -> Block:
    usual = model.training.get("reading", {}).get("counted_genes", 0)
    if transform == "log_cpm" and model.genes and len(block.genes) < 0.5 * usual:
        raise BencoxError(
            f"{block.origin} has {len(block.genes):,} genes, and in training a sample's counts per"
            f" million were over {usual:,}. Give the whole count matrix."
        )
    return choose_genes(transformed(block, transform), model.genes)


def _read_measured(table: Table, model: Model, options: ReadingOptions) -> Patients:
    transform = options.transform or model.training["transform"]
    wanted = None if transform == "log_cpm" and model.genes else model.genes
    if genes_in_rows := _has_genes_in_rows(table, model, options):
        as_in_training = model.training.get("reading", {}).get("annotation", [])
        table.annotation_columns = {*table.annotation_columns} | {
            i for i, name in enumerate(table.header) if name in as_in_training
        }
        block = read_gene_rows(table, wanted)
        places = [f"patient {patient}" for patient in block.ids]
        clinical = Columns(table.origin, [], [[] for _ in places], places)
    else:
        if options.clinical is None:
            _require_covariates(model, table.header, table.origin)
        identifier = _id_column(table, model, options.id)
        columns = [i for i in range(len(table.header)) if i != identifier]
        if wanted is None:
            columns = _counted_columns(table, model, columns)
        text = {i for name in _covariate_names(model) if (i := table.find(name)) is not None}
        block, clinical = read_patient_rows(table, identifier, columns, wanted, sorted(text))
    if model.genes and not choose_genes(block.take([]), model.genes).genes:
        raise BencoxError(
            f"{table.origin} has none of the model's genes"
            f" ({listing(gene.name for gene in model.genes[:3])}, ...) {labels_in_words(table)}."
            " Name them alike."
        )
    if not block.ids:
        raise BencoxError(f"{table.origin} has a header but no patients.")
    if genes_in_rows and options.clinical is None:
        _require_covariates(model, None, table.origin)
    return Patients.of_expression(_on_the_models_scale(block, model, transform), clinical)


def read_new_patients(
    model: Model, data: Source, options: ReadingOptions
) -> tuple[Patients, list[str]]:
    """The samples that can be scored, and what is to be said of the rest."""
    reading, notes = model.training.get("reading", {}), []
    expected = [options.id or model.training["id"], *ID_COLUMNS, *_covariate_names(model)]
    usual = Layout(reading.get("decimal"), reading.get("sheet"))
    layout = Layout(options.decimal, options.sheet)
    with _open(data, [*expected, *LABEL_COLUMNS], layout, usual) as table:
        if options.clinical is None and model.covariates and table.about_samples:
            return read_new_patients(model, data, replace(options, clinical=data))
        patients = _read_measured(table, model, options)
    block = patients.expression
    if others := block.not_samples.get("annotation"):
        notes.append(f"{block.origin}: taken for annotation, and not scored: {listing(others)}.")
    if model.genes and (empty := np.isnan(block.values).all(axis=1)).any() and not empty.all():
        names = [block.ids[row] for row in np.flatnonzero(empty)]
        notes.append(
            f"{block.origin} has no values for {counted(len(names), 'patient')}, who get no risk:"
            f" {listing(names)}."
        )
        patients = patients.take(np.flatnonzero(~empty))
    if options.clinical is None:
        return patients, notes
    usual = Layout(reading.get("decimal"), reading.get("clinical_sheet"))
    with _open(options.clinical, expected, Layout(options.decimal), usual) as table:
        table = table.about_samples or table
        _require_covariates(model, table.header, table.origin)
        ids, clinical, _ = read_columns(table, table.header[_id_column(table, model, options.id)])
    joined, _ = join(patients.expression, ids, clinical)
    if lost := sorted(set(patients.ids) - set(joined.ids)):
        notes.append(
            f"{clinical.origin} has no row for {counted(len(lost), 'patient')}, who get no risk:"
            f" {listing(lost)}."
        )
    return joined, notes
