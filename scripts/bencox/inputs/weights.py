"""A published signature: a gene and its weight in each row."""

from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.formats import open_table
from bencox.inputs.gene_labels import LABEL_COLUMNS, GeneLabels
from bencox.inputs.genes import Gene
from bencox.inputs.numbers import parse_numbers

WEIGHT_COLUMNS = ("weight", "weights", "coefficient", "coefficients", "coef", "beta", "log_hr")


def read_weights(path: str | Path) -> tuple[list[Gene], Array]:
    with open_table(path, [*LABEL_COLUMNS, *WEIGHT_COLUMNS]) as table:
        # Another heading may stand for hazard ratios, which would all read as harmful.
        if (column := table.find(*WEIGHT_COLUMNS)) is None or len(table.header) < 2:
            raise BencoxError(
                f"{table.origin} has the headings {listing(table.header)}. It needs a first line"
                " that heads the genes `gene`, and their weights `weight`. A weight is a log hazard"
                " ratio, so take the logarithm of any hazard ratios."
            )
        labels = GeneLabels(table, [i for i in range(len(table.header)) if i != column])
        rows = list(table.rows)
    genes, lines = [labels.gene(cells) for _, cells in rows], dict[str, int]()
    places = [f"{table.origin}, line {line}" for line, _ in rows]
    weights = parse_numbers([cells[column] for _, cells in rows], table.decimal, places.__getitem__)
    for (line, _), place, gene, weight in zip(rows, places, genes, weights, strict=True):
        if not gene.name or np.isnan(weight):
            raise BencoxError(
                f"{place}: the gene or its weight is missing. Add it, or remove the row."
            )
        if (first := lines.setdefault(gene.identity, line)) != line:
            raise BencoxError(f"{place}: {gene.name} is in line {first} too. Give it one weight.")
    if not weights.any():
        raise BencoxError(f"{table.origin} has no gene with a weight other than zero. Add some.")
    return [gene for gene, own in zip(genes, weights, strict=True) if own], weights[weights != 0]
