"""Gene lists, and which of a file's genes is which."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bencox.errors import BencoxError
from bencox.inputs.table import open_table
from bencox.labels import is_missing, name_key

SYMBOL_COLUMNS = (
    "hugo_symbol",
    "symbol",
    "gene_symbol",
    "gene symbol",
    "gene_name",
    "gene name",
    "gene",
    "genes",
    "gene_id",
)
ENTREZ_COLUMNS = ("entrez_gene_id", "entrez_id", "entrezid", "entrez")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+{_MONTH}\w*([-./ ]\d+)?|{_MONTH}[-./"
    r" ]\d\d|\d{4}-\d\d-\d\d.*|\d{1,2}[./]\d{1,2}[./]\d{2,4}",
    re.IGNORECASE,
)


class Gene(NamedTuple):
    name: str
    entrez: str = ""


def gene_from_cells(symbol: str, entrez: str) -> Gene:
    """Either cell may be blank. A gene with no symbol goes by its Entrez id."""
    entrez = entrez.removesuffix(".0")
    entrez = entrez if entrez.isdecimal() and int(entrez) > 0 else ""
    return Gene(entrez if is_missing(symbol) else symbol, entrez)


def looks_like_date(name: str) -> bool:
    return _DATE.fullmatch(name) is not None


def match_genes(wanted: Sequence[Gene], found: Sequence[Gene]) -> list[int | None]:
    """Where each wanted gene first is: by Entrez id, since symbols change, and else by name."""
    by_entrez = {gene.entrez: i for i, gene in reversed(list(enumerate(found))) if gene.entrez}
    by_name = {name_key(gene.name): i for i, gene in reversed(list(enumerate(found)))}
    # An id that several wanted genes share identifies none of them.
    uses = Counter(gene.entrez for gene in wanted)
    positions = [by_entrez.get(gene.entrez) if uses[gene.entrez] == 1 else None for gene in wanted]
    claimed = set(positions)
    for slot, gene in enumerate(wanted):
        if positions[slot] is None and (named := by_name.get(name_key(gene.name))) not in claimed:
            positions[slot] = named
    return positions


def read_gene_list(path: str | Path) -> list[Gene]:
    """One symbol per line, or a table with a symbol column, an Entrez column or both."""
    with open_table(path, SYMBOL_COLUMNS + ENTREZ_COLUMNS) as table:
        symbol, entrez = table.find(*SYMBOL_COLUMNS), table.find(*ENTREZ_COLUMNS)
        rows = [cells for _, cells in table.rows]
        if symbol is None and not table.header[0]:
            symbol = 0  # R's row names
        if symbol is None and entrez is None:
            if len(table.header) > 1:
                raise BencoxError(
                    f"{path} has several columns. Name the one with the genes 'symbol', or give one"
                    " gene per line."
                )
            symbol, rows = 0, [table.header, *rows]
    genes: dict[str, Gene] = {}
    for cells in rows:
        gene = gene_from_cells(*("" if i is None else cells[i] for i in (symbol, entrez)))
        if gene.name and not gene.name.startswith("#"):
            genes.setdefault(name_key(gene.name), gene)
    return list(genes.values())
