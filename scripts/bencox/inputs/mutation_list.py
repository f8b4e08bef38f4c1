"""A MAF, or any other list with a row for each mutation."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bencox.errors import BencoxError
from bencox.files import PathLike
from bencox.inputs.counted_variants import Classes, VariantJudge
from bencox.inputs.expression import Block
from bencox.inputs.formats import open_table
from bencox.inputs.gene_labels import ENTREZ_COLUMNS, SYMBOL_COLUMNS
from bencox.inputs.genes import Gene, gene_from_cells
from bencox.inputs.limits import check_limit
from bencox.inputs.patients import check_spelling
from bencox.inputs.sample_ids import IdIndex
from bencox.inputs.table import Table, lists_sequenced_samples
from bencox.labels import is_missing, name_key

# Each in order of preference.
SAMPLE_COLUMNS = (
    *("tumor_sample_barcode", "sample_id", "sample id", "sampleid", "sample_name", "sample name"),
    *("sample", "patient_id", "patient id", "patient", "case_id", "icgc_donor_id", "id"),
)
GENE_COLUMNS = (*SYMBOL_COLUMNS, "gene.refgene", "gene.refgenewithver", "gene_affected")
LIST_HINT = "If it is a list with a row for each mutation, head the column of genes Hugo_Symbol."


def gene_column(table: Table) -> int | None:
    return table.find(*GENE_COLUMNS, *ENTREZ_COLUMNS)


def sample_column(table: Table, known: IdIndex | None, name: str | None) -> int | None:
    """The column that has a usual name and known ids; or else one of the two."""
    named = [i for own in (name, *SAMPLE_COLUMNS) if own and (i := table.find(own)) is not None]
    if known is not None:
        # Under another heading, numbers may be positions or depths that equal ids by chance.
        for column in [*named, *range(min(len(table.header), 50))]:
            cells = [c for c in table.first_cells(column) if column in named or not c.isdecimal()]
            normal = "norm" in name_key(table.header[column])
            if not normal and column != gene_column(table) and any(map(known.__contains__, cells)):
                return column
    return named[0] if named else None


def check_is_no_list(table: Table, samples: int) -> None:
    """Of a table without a column of genes, whose depths and classes would pass for genes."""
    first: dict[str, tuple[str, ...]] = {}
    for line, cells in table.sample:
        if first.setdefault(cells[samples], tuple(cells)) != tuple(cells):
            raise BencoxError(
                f"{table.origin}, line {line}: '{cells[samples]}' has a second row, and a matrix"
                f" has one for each sample. {LIST_HINT}"
            )
    if table.find("variant_classification") is not None:
        raise BencoxError(f"{table.origin} has no column of genes. {LIST_HINT}")


def _sequenced_in_title(table: Table) -> list[str] | None:
    for cells in filter(lists_sequenced_samples, table.titles):
        return " ".join(cells).partition(":")[2].split()
    return None


def read_mutation_list(table: Table, samples: int, classes: Classes) -> Block:
    """The samples that have a row, silent or not, and those that the file says were sequenced."""
    symbol, entrez = table.find(*GENE_COLUMNS), table.find(*ENTREZ_COLUMNS)
    judge = VariantJudge(table, classes)
    rows, genes = dict[str, int](), dict[str, Gene]()
    mutated, unknown = set(), set()
    for line, cells in table.rows:
        if is_missing(sample := cells[samples]):
            raise BencoxError(
                f"{table.origin}, line {line}, column '{table.header[samples]}': the sample is"
                " missing. Add it, or remove the row."
            )
        row = rows.setdefault(sample, len(rows))
        name, number = ("" if i is None else cells[i] for i in (symbol, entrez))
        gene = gene_from_cells("" if name_key(name) in ("unknown", ".", "-") else name, number)
        if gene.name:
            genes.setdefault(key := name_key(gene.name), gene)
        if gene.name and judge.is_gap(cells):
            unknown.add((row, key))
        elif judge.counts(cells, gene):
            mutated.add((row, key))
    check_limit(table.origin, "genes", len(genes))
    check_limit(table.origin, "expression values", len(rows) * len(genes))
    columns = {key: column for column, key in enumerate(sorted(genes))}
    values = np.zeros((len(rows), len(genes)), np.float32)
    for places, value in ((unknown, np.nan), (mutated, 1)):
        for row, key in places:
            values[row, columns[key]] = value
    block = Block(
        table.origin,
        list(rows),
        [genes[key] for key in columns],
        values,
        kind="mutation",
        absent_is_zero=True,
        bare_list=True,
        rows_not_counted=judge.rows[False].total(),
        classes_left_out=None if classes.left_out is None else list(classes.left_out),
        read_as=table.read_as + judge.read_as,
        notes=list(judge.warnings()),
    )
    if judge.undecided and not mutated:
        raise BencoxError(block.notes[0])
    listed = _sequenced_in_title(table)
    return block if listed is None else with_sequenced(block, listed, "its #sequenced_samples line")


def with_sequenced(block: Block, sequenced: Sequence[str], origin: str) -> Block:
    """A list's block, in which the `sequenced` samples that have no row are wild type."""
    listed = IdIndex(sequenced := list(dict.fromkeys(sequenced)))
    found = {sample: listed.row_of(sample) for sample in block.ids}
    with_rows = set(found.values()) | {i for i, name in enumerate(sequenced) if name in found}
    rest = [sample for i, sample in enumerate(sequenced) if i not in with_rows]
    unlisted = [sample for sample, row in found.items() if row is None]
    check_spelling(unlisted, block.origin, rest, origin)
    if block.ids and rest and not with_rows - {None}:
        raise BencoxError(
            f"{block.origin} and {origin} share no sample: one has '{block.ids[0]}', and the other"
            f" '{rest[0]}'. Spell the ids alike."
        )
    check_limit(block.origin, "expression values", (len(found) + len(rest)) * len(block.genes))
    values = np.pad(block.values, ((0, len(rest)), (0, 0)))
    return replace(block, ids=block.ids + rest, values=values, bare_list=False)


def meta_value(text: str, key: str) -> str:
    """In one of cBioPortal's case lists or gene panels."""
    return found[1].strip() if (found := re.search(rf"^{key}:(.*)", text, re.MULTILINE)) else ""


def read_sample_list(path: PathLike, id_name: str) -> list[str]:
    """One id per line, a table with a column of ids, or a case list."""
    with open(path, "rb") as file:
        text = file.read(10_000_000).decode("utf-8-sig", "replace")
    if listed := meta_value(text, "case_list_ids").split():
        return listed
    with open_table(path, [id_name, *SAMPLE_COLUMNS]) as table:
        if (column := table.find(id_name, *SAMPLE_COLUMNS)) is not None:
            return [cells[column] for _, cells in table.rows]
        if len(table.header) > 1:
            raise BencoxError(
                f"{path} has several columns. Head the one with the samples sample_id, or give one"
                " id per line."
            )
        return [table.header[0], *(cells[0] for _, cells in table.rows)]
