"""The columns that say which gene a row is, in a matrix or a gene list."""

from collections.abc import Sequence
from pathlib import Path

from bencox.errors import BencoxError
from bencox.inputs.annotation import (
    ROW_NUMBER_HEADINGS,
    describes_genes,
    may_number_rows,
    numbers_its_rows,
)
from bencox.inputs.formats import open_table
from bencox.inputs.genes import SEVERAL, Gene, ensembl_id, gene_from_cells
from bencox.inputs.table import Table
from bencox.labels import name_key

# In order of preference. The last ones may hold any kind of name.
SYMBOL_COLUMNS = (
    *("hugo_symbol", "symbol", "gene_symbol", "gene symbol", "gene.symbol", "hgnc_symbol"),
    *("gene_name", "gene name", "genename", "external_gene_name"),
    *("gene", "genes", "gene_id", "geneid", "gene id"),
)
ENTREZ_COLUMNS = (
    "entrez_gene_id",
    "entrez_id",
    "entrezid",
    "entrez",
    "entrezgene_id",
    "entrez gene",
)
LABEL_COLUMNS = (*SYMBOL_COLUMNS, *ENTREZ_COLUMNS, "ensembl_id", "ensembl_gene_id", "id_ref")


class GeneLabels:
    """`candidates` are the table's columns that are no samples."""

    def __init__(self, table: Table, candidates: Sequence[int]) -> None:
        def mostly_ensembl(column: int) -> bool:
            return 2 * sum(bool(ensembl_id(c)) for c in table.first_cells(column)) > len(
                table.sample
            )

        self.name, self.entrez = table.find(*SYMBOL_COLUMNS), table.find(*ENTREZ_COLUMNS)
        self.ensembl = next(filter(mostly_ensembl, candidates), None)
        # Probes are often numbered too, so numbers are Entrez ids only under a gene's heading.
        numbered = table.find("gene_id", "geneid", "gene id", "gene")
        if self.entrez is None:
            self.entrez = numbered
        description = table.find("description")
        if self.name is None and self.ensembl is not None and description is not None:
            is_symbol = not any(" " in cell for cell in table.first_cells(description))
            self.name = description if is_symbol else None  # as GTEx and CCLE write GCT
        if self.name is None and self.entrez != 0:
            self.name = self._first_label(table, candidates)
        self.columns = {0, self.name, self.entrez, self.ensembl}

    @staticmethod
    def _first_label(table: Table, candidates: Sequence[int]) -> int:
        if 0 not in candidates:  # the first column is a sample
            if not candidates:
                raise BencoxError(f"{table.origin} has no column of genes. Add one, headed gene.")
            return candidates[-1]
        second = name_key(table.header[1]) if 1 in candidates else "length"
        if may_number_rows(table) and (not describes_genes(second) or "id" in second):
            return 1
        if name_key(table.header[0]) in ROW_NUMBER_HEADINGS and numbers_its_rows(table):
            raise BencoxError(
                f"{table.origin}: the first column only numbers the rows. Add a column of the"
                " genes' names, headed gene."
            )
        return 0

    def gene(self, cells: Sequence[str]) -> Gene:
        columns = (self.name, self.entrez, self.ensembl)
        return gene_from_cells(*("" if i is None else cells[i] for i in columns))


def read_gene_list(path: str | Path) -> list[Gene]:
    """One gene per line, or a table with a column of symbols, of ids, or both, such as a
    platform's annotation."""
    with open_table(path, LABEL_COLUMNS) as table:
        if table.find(*LABEL_COLUMNS) is not None or not table.header[0]:
            labels = GeneLabels(table, range(len(table.header)))
            found = [labels.gene(cells) for _, cells in table.rows]
        elif len(table.header) == 1:
            names = [table.header[0], *(cells[0] for _, cells in table.rows)]
            found = [gene_from_cells(name, name) for name in names]
        else:
            raise BencoxError(
                f"{path} has several columns. Name the one with the genes 'symbol', or give one"
                " gene per line."
            )
    genes: dict[str, Gene] = {}
    for gene in found:
        if gene.name and not gene.name.startswith("#") and SEVERAL not in gene.name:
            genes.setdefault(name_key(gene.name), gene)
    return list(genes.values())
