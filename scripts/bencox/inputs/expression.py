"""Expression values, streamed from a table in either orientation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns, check_ids
from bencox.inputs.frames import FrameRow
from bencox.inputs.genes import (
    ENTREZ_COLUMNS,
    SYMBOL_COLUMNS,
    Gene,
    gene_from_cells,
    match_genes,
)
from bencox.inputs.limits import check_limit
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.table import Table
from bencox.labels import name_key

EXPRESSION = "expression"  # the name of the block of genes


@dataclass(frozen=True)
class Block:
    """One kind of measurement, such as expression, on many features."""

    origin: str
    ids: list[str]
    genes: list[Gene]
    values: Array  # samples x genes, float32, NaN where missing
    left_out: dict[str, list[str]] = field(default_factory=dict)  # gene names, by reason

    def take(self, rows: Sequence[int] | Array) -> "Block":
        return replace(self, ids=[self.ids[i] for i in rows], values=self.values[rows])


def choose_genes(
    found: list[Gene], wanted: Sequence[Gene] | None
) -> tuple[list[int], list[Gene], dict[str, list[str]]]:
    """Positions and names of the genes to keep. Of a repeated gene, the first is kept."""
    absent: list[str] = []
    if wanted is None:
        first = {name_key(gene.name): i for i, gene in reversed(list(enumerate(found)))}
        kept = sorted(i for i in first.values() if found[i].name)
        genes = [found[i] for i in kept]
    else:
        pairs = list(zip(match_genes(wanted, found), wanted, strict=True))
        kept, genes = [i for i, _ in pairs if i is not None], [g for i, g in pairs if i is not None]
        absent = [gene.name for i, gene in pairs if i is None]
    rest = [found[i].name for i in sorted(set(range(len(found))) - set(kept))]
    left_out: dict[str, list[str]] = {
        "absent": absent,
        "duplicate": [name for name in rest if name],
        "unnamed": [name for name in rest if not name],
    }
    return kept, genes, left_out


def _stack(rows: list[Array], width: int) -> Array:
    return np.array(rows, dtype=np.float32).reshape(len(rows), width)


def read_gene_rows(table: Table, wanted: Sequence[Gene] | None) -> Block:
    """One gene per row. Only the `wanted` rows are parsed, so a large file costs little memory."""
    symbol, entrez = table.find(*SYMBOL_COLUMNS), table.find(*ENTREZ_COLUMNS)
    if symbol is None and entrez != 0:
        symbol = 0
    labels = {name_key(name) for name in SYMBOL_COLUMNS + ENTREZ_COLUMNS}
    columns = [
        i
        for i, name in enumerate(table.header)
        if i != symbol and name_key(name) not in labels and (name or i)
    ]
    ids = [table.header[i] for i in columns]
    check_limit(table.origin, "patients", len(ids))
    check_ids(ids, [f"column {i + 1}" for i in columns], table.origin)
    names = {name_key(gene.name) for gene in wanted or []}
    numbers = {gene.entrez for gene in wanted or []} - {""}
    found: list[Gene] = []
    rows: list[Array] = []
    for count, (line, cells) in enumerate(table.rows, 1):
        check_limit(table.origin, "genes", count)
        gene = gene_from_cells(*("" if i is None else cells[i] for i in (symbol, entrez)))
        if wanted is None or name_key(gene.name) in names or gene.entrez in numbers:
            check_limit(table.origin, "expression values", (len(rows) + 1) * len(ids))
            found.append(gene)
            rows.append(_parse_row(table, line, cells, columns))
    kept, genes, left_out = choose_genes(found, wanted)
    return Block(table.origin, ids, genes, _stack([rows[i] for i in kept], len(ids)).T, left_out)


def _parse_row(table: Table, line: int, cells: Sequence[str], columns: list[int]) -> Array:
    def place(index: int) -> str:
        return f"{table.origin}, line {line}, column '{table.header[columns[index]]}'"

    if isinstance(cells, FrameRow) and (stored := cells.numbers(columns)) is not None:
        return stored
    return parse_numbers([cells[i] for i in columns], table.decimal, place).astype(np.float32)


def read_patient_rows(
    table: Table,
    id_index: int,
    candidates: Sequence[int],
    wanted: Sequence[Gene] | None,
    text_columns: Sequence[int] = (),
) -> tuple[Block, Columns]:
    """One patient per row: the genes among the `candidates` columns, and the `text_columns`."""
    check_limit(table.origin, "genes", len(candidates))
    if wanted is not None:
        names = {name_key(gene.name) for gene in wanted}
        candidates = [i for i in candidates if name_key(table.header[i]) in names]
    kept, genes, left_out = choose_genes([Gene(table.header[i]) for i in candidates], wanted)
    columns = [candidates[i] for i in kept]
    ids: list[str] = []
    lines, rows, text = [], [], []
    for line, cells in table.rows:
        check_limit(table.origin, "patients", len(ids) + 1)
        check_limit(table.origin, "expression values", (len(ids) + 1) * len(columns))
        ids.append(cells[id_index])
        lines.append(f"line {line}")
        rows.append(_parse_row(table, line, cells, columns))
        text.append([cells[i] for i in text_columns])
    check_ids(ids, lines, table.origin)
    places = [f"{line} ({patient})" for line, patient in zip(lines, ids, strict=True)]
    return (
        Block(table.origin, ids, genes, _stack(rows, len(columns)), left_out),
        Columns(table.origin, [table.header[i] for i in text_columns], text, places, table.decimal),
    )


def header_holds(table: Table, names: Collection[str], what: str) -> bool:
    """Whether these names (patients, or genes) run along the header, not down the first column."""
    keys = {name_key(name) for name in names}
    across = np.mean([name_key(name) in keys for name in table.header[1:]] or [False])
    down = np.mean([name_key(cells[0]) in keys for _, cells in table.sample] or [False])
    if across and down and max(across, down) < 10 * min(across, down):
        raise BencoxError(
            f"{table.origin} has {what} both in its header and in its first column. "
            "Set `orientation` to genes_in_rows or patients_in_rows."
        )
    if not across and not down:
        raise BencoxError(
            f"{table.origin} has none of the {what} ({listing(list(names)[:3])}, ...) in its header"
            f" ({listing(table.header, 4)}) or at the top of its first column"
            f" ({listing([cells[0] for _, cells in table.sample], 3)}). Spell them alike, or set"
            " `orientation`."
        )
    return bool(across > down)


def transformed(expression: Block, transform: str) -> Block:
    """With `log2`, log2(x + 1)."""
    if transform == "none":
        return expression
    if len(negative := np.argwhere(expression.values < 0)):
        row, column = negative[0]
        raise BencoxError(
            f"{expression.origin}, patient '{expression.ids[row]}', gene"
            f" '{expression.genes[column].name}': {expression.values[row, column]:g} is negative,"
            " so these values are no counts or intensities. Set `transform` to none."
        )
    return replace(expression, values=np.log2(expression.values + 1))
