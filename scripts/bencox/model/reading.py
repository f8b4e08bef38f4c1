"""Read new patients for a model, as its training file was read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bencox.errors import BencoxError, counted, listing
from bencox.inputs.blocks import HEADINGS
from bencox.inputs.columns import Columns, read_columns
from bencox.inputs.expression import Block
from bencox.inputs.formats import Layout, frame_table, open_table
from bencox.inputs.frames import DataFrame, as_pandas
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.patients import Patients, join
from bencox.inputs.table import Table, with_patients_in_rows
from bencox.model.block_reading import (
    as_in_training,
    block_columns,
    block_in_columns,
    block_in_table,
    block_not_given,
    check_block_names,
    other_blocks,
)
from bencox.model.expression_reading import (
    ID_COLUMNS,
    ReadingOptions,
    Source,
    column_of_ids,
    columns_of_blocks,
    covariate_names,
    no_columns,
    read_measured,
    read_sample_files,
    require_covariates,
)
from bencox.model.fitted import Model
from bencox.settings.cohorts import EXPRESSION


@contextmanager
def _open(
    source: Source, expected: Sequence[str], layout: Layout, usual: Layout
) -> Iterator[Table]:
    if not isinstance(source, DataFrame):
        with open_table(source, expected, layout, usual) as table:
            yield table
        return
    frame = as_pandas(source)
    header = list(map(str, frame.columns))
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        header = [str(name or "") for name in frame.index.names] + header
        frame = pd.concat([frame.index.to_frame(index=False), frame.reset_index(drop=True)], axis=1)
    yield frame_table("the data frame", header, [frame], layout.decimal)


def _is_the_only_block(table: Table, model: Model, options: ReadingOptions) -> bool:
    """A model of one block, and no genes, takes that block's own file as its main one."""
    names = other_blocks(model)
    return (
        len(names) == len(model.blocks) == 1
        and not options.blocks
        and (options.clinical is not None or not model.covariates)
        and not columns_of_blocks(table, model, names)
    )


def _read_only_block(table: Table, model: Model) -> Patients:
    (name,) = model.blocks
    block = block_in_table(model, name, table, None)
    if not block.ids:
        raise BencoxError(f"{table.origin} has a header but no patients.")
    no_genes = Block(block.origin, block.ids, [], block.values[:, :0])
    return Patients({EXPRESSION: no_genes, name: block}, no_columns(block))


def _as_clinical(table: Table, model: Model, options: ReadingOptions) -> Table:
    needed = [item.declared.column for item in model.covariates]
    return with_patients_in_rows(table, needed, options.id or model.training["id"])


def _read_clinical(
    model: Model, source: Source, expected: Sequence[str], options: ReadingOptions
) -> tuple[list[str], Columns]:
    reading = model.training.get("reading", {})
    usual = Layout(reading.get("decimal"), reading.get("clinical_sheet"))
    with _open(source, expected, Layout(options.decimal, None, options.encoding), usual) as table:
        table = _as_clinical(table.about_samples or table, model, options)
        require_covariates(model, table.header, table.origin)
        return read_columns(table, table.header[column_of_ids(table, model, options.id)])[:2]


def _with_blocks_in_columns(model: Model, patients: Patients, names: Sequence[str]) -> Patients:
    found = {name: block_in_columns(model, name, patients.clinical, patients.ids) for name in names}
    blocks = {name: block for name, block in found.items() if block}
    return replace(patients, blocks=patients.blocks | blocks)


def _with_clinical(patients: Patients, ids: Sequence[str], clinical: Columns) -> Patients:
    joined = join(patients.expression, ids, clinical)
    kept = set(joined.ids)
    rows = [row for row, patient in enumerate(patients.ids) if patient in kept]
    return replace(patients.take(rows), clinical=joined.clinical)


def _with_block_files(model: Model, patients: Patients, options: ReadingOptions) -> Patients:
    blocks, decimal = {}, model.training.get("reading", {}).get("decimal")
    for name, source in (options.blocks or {}).items():
        usual = Layout(decimal, as_in_training(model, name).get("sheet"))
        expected = [model.training["id"], *HEADINGS]
        with _open(
            source, expected, Layout(options.decimal, None, options.encoding), usual
        ) as table:
            blocks[name] = block_in_table(model, name, table, patients.ids)
    return replace(patients, blocks=patients.blocks | blocks)


def _with_empty_blocks(model: Model, patients: Patients, allowed: bool) -> Patients:
    """For those that were found nowhere."""
    origin, ids, blocks = patients.clinical.origin, patients.ids, dict(patients.blocks)
    for name in (name for name in model.blocks if name not in patients.blocks):
        if not allowed:
            raise block_not_given(model, name, origin)
        blocks[name] = Block(origin, ids, [], np.empty((len(ids), 0)), kind=model.blocks[name])
    return replace(patients, blocks=blocks)


def read_new_patients(
    model: Model, data: Source, options: ReadingOptions, allow_missing_blocks: bool = False
) -> tuple[Patients, list[str]]:
    """The samples that can be scored, and what is to be said of the rest.

    A block comes from its own table, or else the clinical table's columns, or else the main one's.
    """
    check_block_names(model, options.blocks or {})
    reading, notes = model.training.get("reading", {}), []
    expected = [options.id or model.training["id"], *ID_COLUMNS, *covariate_names(model)]
    usual = Layout(reading.get("decimal"), reading.get("sheet"))
    layout = Layout(options.decimal, options.sheet, options.encoding)
    in_main = [name for name in other_blocks(model) if name not in (options.blocks or {})]
    clinical, in_clinical = None, []
    if options.clinical is not None:
        ids, clinical = _read_clinical(model, options.clinical, expected, options)
        in_clinical = [name for name in in_main if block_columns(model, name, clinical.header)]
        in_main = [name for name in in_main if name not in in_clinical]
    if not isinstance(data, DataFrame) and Path(data).is_dir():
        patients = read_sample_files(Path(data), model, options)
    else:
        with _open(data, [*expected, *LABEL_COLUMNS], layout, usual) as table:
            if options.clinical is None and model.covariates and table.about_samples:
                with_clinical = replace(options, clinical=data)
                return read_new_patients(model, data, with_clinical, allow_missing_blocks)
            table = _as_clinical(table, model, options) if options.clinical is None else table
            if in_main and _is_the_only_block(table, model, options):
                patients = _read_only_block(table, model)
            else:
                patients = read_measured(table, model, options, in_main)
                patients = _with_blocks_in_columns(model, patients, in_main)
    block = patients.expression
    if others := block.not_samples.get("annotation"):
        notes.append(f"{block.origin}: taken for annotation, and not scored: {listing(others)}.")
    if not other_blocks(model) and block.lacking.any() and not block.lacking.all():
        names = [block.ids[row] for row in np.flatnonzero(block.lacking)]
        notes.append(
            f"{block.origin} has no values for {counted(len(names), 'patient')}, who get no risk:"
            f" {listing(names)}."
        )
        patients = patients.take(np.flatnonzero(~block.lacking))
    if clinical is not None:
        joined = _with_clinical(patients, ids, clinical)
        if lost := sorted(set(patients.ids) - set(joined.ids)):
            notes.append(
                f"{clinical.origin} has no row for {counted(len(lost), 'patient')}, who get no"
                f" risk: {listing(lost)}."
            )
        patients = _with_blocks_in_columns(model, joined, in_clinical)
    patients = _with_block_files(model, patients, options)
    notes += [note for own in patients.blocks.values() for note in own.notes]
    return _with_empty_blocks(model, patients, allow_missing_blocks), notes
