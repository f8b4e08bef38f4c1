"""Expression from a folder with a file for each sample."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bencox.arrays import Array
from bencox.errors import BencoxError, counted, listing
from bencox.files import PathLike
from bencox.inputs.annotation import describes_samples, mostly_text
from bencox.inputs.expression import Block
from bencox.inputs.formats import Layout, open_table
from bencox.inputs.gene_labels import LABEL_COLUMNS, GeneLabels
from bencox.inputs.genes import Gene, could_be_among, gene_from_cells
from bencox.inputs.limits import check_limit
from bencox.inputs.matrix import sort_columns
from bencox.inputs.numbers import LARGEST, parse_numbers
from bencox.inputs.patients import check_spelling
from bencox.inputs.sample_files import SampleFile, files_by_name, files_by_sheet, named_files
from bencox.inputs.sample_ids import IdIndex, pattern_advice
from bencox.inputs.table import Table

STAR_COLUMNS = ["unstranded", "stranded_first", "stranded_second"]  # as GDC heads them
COUNT_COLUMNS = ("unstranded", "expected_count", "numreads", "est_counts", "raw_count", "count")


class PerSample(NamedTuple):
    """What a user may have to say about the folder."""

    sheet: PathLike | None
    pattern: str | None
    column: str | None
    of_counts: bool


def check_is_for_no_folder(matrix: object, sheet: PathLike | None, column: str | None) -> None:
    if sheet or column:
        raise BencoxError(
            f"{matrix} is one table, and `sample_sheet` and `expression_column` are for a folder"
            " with a file for each sample. Name that folder, or remove them."
        )


class _Measured(NamedTuple):
    table: Table
    column: str
    labels: list[pa.Array]  # each row's symbol, then its Entrez id, then its Ensembl id
    cells: pa.Array

    @property
    def label_lists(self) -> list[list[str]]:
        return [own.to_pylist() for own in self.labels]

    def numbers(self, rows: Array, genes: list[Gene]) -> Array:
        cells, place = self.cells.take(rows), f"{self.table.origin}, column '{self.column}', gene"
        with suppress(pa.ArrowInvalid):  # a gap, a decimal comma or a fault
            values = cells.cast(pa.float64()).to_numpy()
            if self.table.decimal == "." and (np.abs(values) < LARGEST).all():
                return values
        return parse_numbers(
            cells.to_pylist(), self.table.decimal, lambda i: f"{place} '{genes[i].name}'"
        )


def _with_header(table: Table) -> Table:
    """STAR and HTSeq write none."""
    if mostly_text(table.header[1:]) or not table.header[0] or table.find(*LABEL_COLUMNS) == 0:
        return table
    above = [(0, cells) for cells in table.rows_above]
    names = list(map(str, range(2, len(table.header) + 1)))
    of_star = above[0][1][0] == "N_unmapped" and len(names) == len(STAR_COLUMNS)
    header, rows = (
        ["name", *(STAR_COLUMNS if of_star else names)],
        itertools.chain(above, table.rows),
    )
    return replace(table, header=header, sample=above + table.sample, rows=rows)


def _value_column(table: Table, numeric: list[int], how: PerSample) -> int:
    if how.column and how.column.isdecimal() and int(how.column) - 1 in numeric:
        return int(how.column) - 1
    if how.column:
        found = table.find(how.column)
    elif len(numeric) == 1:
        found = numeric[0]
    else:
        found = table.find(*COUNT_COLUMNS) if how.of_counts else None
    if found is None:
        problem = f"no column '{how.column}'" if how.column else "no one column of expression"
        raise BencoxError(
            f"{table.origin} has {problem}. Set `expression_column` to one of"
            f" {listing(table.header[i] for i in numeric)}. Read counts need `transform: log_cpm`,"
            " and TPM or FPKM `transform: log2`."
        )
    return found


def _whole_columns(table: Table, path: Path, columns: list[int]) -> dict[int, pa.Array]:
    """Hundreds of transcriptomes are too much to read row by row. So below the first rows Arrow
    reads plain text, and leaves to the table only what it cannot read, or has a fault."""
    if table.separator and table.sample and path.suffix.lower() != ".zip":
        names = list(map(str, range(len(table.header))))
        parts = {i: [pa.array(table.first_cells(i))] for i in columns}
        wanted = [names[i] for i in parts]
        start = {"skip_rows": table.sample[-1][0], "encoding": table.encoding}
        options = (
            csv.ReadOptions(column_names=names, **start),
            csv.ParseOptions(delimiter=table.separator),
            csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        with suppress(pa.ArrowException, OSError, UnicodeError):
            for batch in csv.open_csv(path, *options):
                for own, more in zip(parts.values(), batch.columns, strict=True):
                    own.append(pc.utf8_trim_whitespace(more))
                check_limit(table.origin, "rows", sum(map(len, own)))
            found = {i: pa.concat_arrays(own) for i, own in parts.items()}
            filled = np.any([pc.binary_length(own).to_numpy() for own in found.values()], axis=0)
            return {i: own.filter(filled) for i, own in found.items()}
    rows = [[cells[i] for i in columns] for _, cells in table.rows]
    return {own: pa.array([row[i] for row in rows], pa.string()) for i, own in enumerate(columns)}


def _read_file(path: Path, how: PerSample, layout: Layout) -> _Measured:
    with open_table(path, LABEL_COLUMNS, layout) as opened:
        table = _with_header(opened)
        numeric = sort_columns(table, None)[0]
        column = _value_column(table, numeric, how)
        names = GeneLabels(table, [i for i in range(len(table.header)) if i not in numeric])
        of_gene = [names.name, names.entrez, names.ensembl]
        found = _whole_columns(table, path, [column, *(i for i in of_gene if i is not None)])
    check_limit(table.origin, "genes", count := len(found[column]))
    labels = [pa.repeat("", count) if i is None else found[i] for i in of_gene]
    return _Measured(table, table.header[column], labels, found[column])


def _rows_in_order(own: _Measured, first: _Measured) -> Array:
    """Where each gene of the first file is in this one."""
    if own.labels == first.labels:
        return np.arange(len(own.cells))
    ours, theirs = (
        sorted(zip(*file.label_lists, itertools.count(), strict=False)) for file in (first, own)
    )
    if [row[:3] for row in ours] != [row[:3] for row in theirs]:
        raise BencoxError(
            f"{own.table.origin} has other genes ({len(theirs):,}) than {first.table.origin}"
            f" ({len(ours):,}). If it was cut short, get it again. Otherwise keep only files of"
            " one kind and one annotation, or choose them with `expression_samples`."
        )
    return np.array([row[3] for row in theirs])[np.argsort([row[3] for row in ours])]


def _sample_files(
    folder: Path, how: PerSample, known: IdIndex | None
) -> tuple[list[SampleFile], list[str]]:
    """Those of known samples, and the other samples."""
    if not (named := named_files(folder)):
        raise BencoxError(f"{folder} is empty. Give a folder with a file for each sample.")
    if sheet := how.sheet:
        files = files_by_sheet(folder, named, sheet)
    else:
        files = files_by_name(folder, named, how.pattern)
    if known is None:
        return files, []
    kept = [own for own in files if known.row_of_either(own.label, own.donor) is not None]
    others = sorted({own.label for own in files} - {own.label for own in kept})
    if not kept:
        check_spelling(others, str(folder), known.ids, "the table of patients")
        fix = "Set `id` to the column that has the sample sheet's Case ID or Sample ID"
        if not sheet:
            fix = pattern_advice(named, known) or (
                "Name each file by its sample or, as for a download from GDC, give its"
                " `sample_sheet`"
            )
        raise BencoxError(
            f"{folder} has the samples {listing(others, 3)}, and none of the patient ids"
            f" ({listing(known.ids[:3])}, ...). {fix}."
        )
    return kept, others


def read_folder(
    folder: Path,
    how: PerSample,
    layout: Layout,
    wanted: Sequence[Gene] | None,
    known: IdIndex | None = None,
) -> Block:
    files, unmatched = _sample_files(folder, how, known)
    first = _read_file(files[0].path, how, layout)
    listed, may_be_wanted = list(map(gene_from_cells, *first.label_lists)), could_be_among(wanted)
    counters = [gene.name for gene in listed if wanted is None and describes_samples(gene.name)]
    kept = [i for i, gene in enumerate(listed) if may_be_wanted(gene) and gene.name not in counters]
    genes, rows = [listed[i] for i in kept], np.array(kept, int)
    check_limit(str(folder), "expression values", len(files) * len(genes))
    values = np.empty((len(files), len(genes)), np.float32)
    for sample, file in enumerate(files):
        own = _read_file(file.path, how, layout) if sample else first
        values[sample] = own.numbers(_rows_in_order(own, first)[rows], genes)
    return Block(
        str(folder),
        [file.label for file in files],
        genes,
        values,
        {"annotation": counters},
        {"unmatched": unmatched},
        [gene.name for gene in listed[-3:]],
        donors={file.label: file.donor for file in files if file.donor},
        read_as=[f"{folder}: the column '{first.column}' of {counted(len(files), 'file')}."],
    )
