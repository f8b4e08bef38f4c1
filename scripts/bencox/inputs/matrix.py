"""Measurements, streamed from a table in either orientation.

A sample is what matches an id. Where no ids are known, it is whatever is no annotation.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import (
    describes_genes,
    describes_samples,
    has_fractions,
    is_text_column,
    may_number_rows,
    mostly_text,
)
from bencox.inputs.columns import Choice, Columns, one_row_each
from bencox.inputs.expression import Block
from bencox.inputs.frames import FrameRow
from bencox.inputs.gene_labels import LABEL_COLUMNS, GeneLabels
from bencox.inputs.genes import Gene, could_be_among
from bencox.inputs.limits import check_limit
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.sample_ids import IdIndex, ids_in_labels
from bencox.inputs.table import Table
from bencox.inputs.variants import changes_protein
from bencox.labels import name_key


def _stack(rows: list[Array], width: int) -> Array:
    return np.array(rows, dtype=np.float32).reshape(len(rows), width)


def _parse_row(table: Table, line: int, cells: Sequence[str], columns: list[int]) -> Array | None:
    """None for a row of words, which is annotation."""

    def place(index: int) -> str:
        return f"{table.origin}, line {line}, column '{table.header[columns[index]]}'"

    if isinstance(cells, FrameRow) and (stored := cells.numbers(columns)) is not None:
        return stored
    own = [cells[i] for i in columns]
    try:
        return parse_numbers(own, table.decimal, place).astype(np.float32)
    except BencoxError as error:
        if len(own) > 2 and mostly_text(own):
            return None
        for index in (i for i, cell in enumerate(own) if changes_protein(cell) is not None):
            raise BencoxError(
                f"{place(index)}: '{own[index][:40]}' is a protein change, and no number. Declare"
                " mutations under the cohort's `blocks`, as in `mutations: {kind: mutation,"
                ' columns: "*_mut"}`.'
            ) from error
        raise


def _starts_with_a_sample(table: Table, known: IdIndex | None) -> bool:
    """As where the genes' column is the last."""
    if known is not None and table.header[0] in known:
        return not is_text_column(table, 0)
    alike = len({re.sub(r"\d+", "0", name)[:4] for name in table.header[:2]}) == 1
    later = (table.find(*LABEL_COLUMNS) or 0) > 1 or is_text_column(table, len(table.header) - 1)
    return later and not is_text_column(table, 0) and (alike or has_fractions(table.first_cells(0)))


def sort_columns(table: Table, known: IdIndex | None) -> tuple[list[int], list[int]]:
    """The columns that are samples, and those that would be if `known` had their ids."""
    labels, first = set(map(name_key, LABEL_COLUMNS)), not _starts_with_a_sample(table, known)
    named = [i for i in range(first, len(table.header)) if name_key(table.header[i]) not in labels]
    matched = [i for i in named if known is not None and table.header[i] in known]
    numeric = [
        i
        for i in sorted(set(named) - set(matched) - set(table.annotation_columns))
        if not describes_genes(table.header[i]) and not is_text_column(table, i)
    ]
    if known is None:
        return numeric, []
    # Before the first of the samples, whose ids all hold a digit, a plain word is no id.
    numbered = [i for i in matched + numeric if any(map(str.isdigit, table.header[i]))]
    start = min(numbered) if matched and set(matched) <= set(numbered) else 0
    return matched, [i for i in numeric if i >= start]


def name_samples(table: Table, pattern: str) -> None:
    """Of several columns for each sample, those that fit are headed by the id alone."""
    if not (ids := ids_in_labels(table.header, pattern)):
        raise BencoxError(
            f"{table.origin} has no column like '{pattern}'. Its last ones are"
            f" {listing(table.header[-3:])}. Correct `expression_samples`, in which * is the id."
        )
    table.set_aside(set(sort_columns(table, None)[0]) - set(ids))
    table.header = [ids.get(i, name) for i, name in enumerate(table.header)]


def _check_sample_ids(table: Table, columns: list[int]) -> None:
    first: dict[str, int] = {}
    for column in columns:
        if not (name := table.header[column]):
            raise BencoxError(f"{table.origin}, column {column + 1} has no id. Add it.")
        if first.setdefault(name, column) != column:
            raise BencoxError(
                f"{table.origin}: duplicate id '{name}', at column {first[name] + 1} and column"
                f" {column + 1}. Give each sample one column, with an id of its own."
            )


def _of_the_first_unit(table: Table, columns: list[int]) -> list[int]:
    """Firehose may give a sample several columns, and name their units on the second line."""
    units = table.sample[0][1] if table.sample else table.header
    repeats = len({table.header[i] for i in columns}) < len(columns)
    if repeats and mostly_text(units[i] for i in columns):
        return [i for i in columns if units[i] == units[columns[0]]]
    return columns


def read_gene_rows(
    table: Table, wanted: Sequence[Gene] | None, known: IdIndex | None = None
) -> Block:
    """One gene per row. Only rows that may be `wanted` are parsed, which saves much memory."""
    columns, unmatched = (_of_the_first_unit(table, own) for own in sort_columns(table, known))
    others = sorted(set(range(len(table.header))) - {*columns, *unmatched})
    labels = GeneLabels(table, others)
    check_limit(table.origin, "patients", len(columns))
    _check_sample_ids(table, columns)
    may_be_wanted, annotation = could_be_among(wanted), list(table.annotation_rows)
    found, rows = [], list[Array]()
    for count, (line, cells) in enumerate(table.rows, 1):
        check_limit(table.origin, "genes", count)
        if not may_be_wanted(gene := labels.gene(cells)):
            continue
        check_limit(table.origin, "expression values", (len(rows) + 1) * len(columns))
        if (wanted is None and describes_samples(gene.name)) or (
            values := _parse_row(table, line, cells, columns)
        ) is None:
            annotation.append(gene.name)
        else:
            found.append(gene)
            rows.append(values)
    return Block(
        table.origin,
        [table.header[i] for i in columns],
        found,
        _stack(rows, len(columns)).T,
        {"annotation": annotation},
        {
            "annotation": [
                table.header[i] for i in others if i not in labels.columns and table.header[i]
            ],
            "unmatched": [table.header[i] for i in unmatched],
        },
        [labels.gene(cells).name for _, cells in table.sample[-3:]],
        read_as=table.read_as,
    )


def feature_columns(table: Table, candidates: Sequence[int]) -> list[int]:
    """Of a table with patients in its rows, those columns that are no annotation."""
    return [
        i
        for i in candidates
        if (i or (table.header[0] and not may_number_rows(table)))
        and not describes_samples(table.header[i])
        and not is_text_column(table, i)
    ]


def _check_repeats(
    table: Table, by_id: dict[str, list[int]], lines: list[int], rows: list[Array]
) -> None:
    for patient, (first, *rest) in by_id.items():
        for row in rest:
            if not np.array_equal(rows[first], rows[row], equal_nan=True):
                raise BencoxError(
                    f"{table.origin}: duplicate id '{patient}', at line {lines[first]} and line"
                    f" {lines[row]}, with other values. If these are one patient's samples, set"
                    " `id` to the samples' column, and in a config `patient` to this one. If they"
                    " are two patients, correct the id."
                )


def read_patient_rows(
    table: Table,
    id_index: int,
    candidates: Sequence[int],
    wanted: Sequence[Gene] | None,
    text_columns: Sequence[int] = (),
    known: IdIndex | None = None,
    choose: Choice | None = None,
) -> tuple[Block, Columns]:
    """One sample per row: the `candidates` that may be `wanted`, and the `text_columns`."""
    check_limit(table.origin, "genes", len(candidates))
    may_be_wanted = could_be_among(wanted)
    columns = [i for i in candidates if may_be_wanted(Gene(table.header[i]))]
    others: dict[str, list[str]] = {"annotation": [], "unmatched": []}
    ids, lines, rows, text = list[str](), [], [], []
    for line, cells in table.rows:
        check_limit(table.origin, "patients", len(ids) + 1)
        check_limit(table.origin, "expression values", (len(ids) + 1) * len(columns))
        name = cells[id_index]
        if known is not None and name not in known:
            words = describes_genes(name) or mostly_text(cells[i] for i in columns[:20])
            others["annotation" if words else "unmatched"].append(name)
        elif (values := _parse_row(table, line, cells, columns)) is None:
            others["annotation"].append(name)
        else:
            ids.append(name)
            lines.append(line)
            rows.append(values)
            text.append([cells[i] for i in text_columns])
    header = [table.header[i] for i in text_columns]
    by_id, clinical, further = one_row_each(table, header, text, ids, lines, choose)
    _check_repeats(table, by_id, lines, rows)
    values = _stack([rows[own[0]] for own in by_id.values()], len(columns))
    genes = [Gene(table.header[i]) for i in columns]
    block = Block(table.origin, list(by_id), genes, values, {}, others | further, table.header[-3:])
    return replace(block, read_as=table.read_as), clinical


def labels_are_in_header(table: Table, is_one: Callable[[str], bool], what: str) -> bool | None:
    """Whether these labels (patients, or genes) run along the header, and not down the first
    column. None if they are in neither."""
    across = np.mean(list(map(is_one, table.header[1:])) or [False])
    down = np.mean(list(map(is_one, table.first_cells(0))) or [False])
    if may_number_rows(table) and across > 0.5:
        return True
    if across and down and max(across, down) < 10 * min(across, down):
        raise BencoxError(
            f"{table.origin} has {what} both in its header and in its first column. "
            "Set `orientation` to genes_in_rows or patients_in_rows."
        )
    return bool(across > down) if across or down else None


def labels_in_words(table: Table) -> str:
    """For a message about labels that were not found."""
    return (
        f"in its header ({listing(table.header, 4)}) or its first column"
        f" ({listing(table.first_cells(0)[:3])}, ...)"
    )
