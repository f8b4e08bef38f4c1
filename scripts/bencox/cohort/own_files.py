"""A user's own files: one wide table, or a clinical table and an expression matrix."""

from collections.abc import Sequence

from bencox.errors import BencoxError
from bencox.inputs.columns import id_column, read_columns
from bencox.inputs.expression import (
    Block,
    header_holds,
    read_gene_rows,
    read_patient_rows,
)
from bencox.inputs.genes import ENTREZ_COLUMNS, SYMBOL_COLUMNS, Gene
from bencox.inputs.patients import Patients, join
from bencox.inputs.table import Table, open_table
from bencox.labels import name_key
from bencox.settings.cohorts import CohortSettings, GeneRange

# Beside a gene list, a wide table's other columns may be thousands more genes.
CLINICAL_COLUMNS_AT_EACH_END = 500


def _gene_range(table: Table, genes: GeneRange) -> range:
    first, last = table.column(genes.first), table.column(genes.last)
    if first > last:
        raise BencoxError(
            f"{table.origin}: '{genes.first}' comes after '{genes.last}'. Swap `first` and `last`."
        )
    return range(first, last + 1)


def _read_wide(table: Table, settings: CohortSettings, wanted: Sequence[Gene] | None) -> Patients:
    identifier = id_column(table, settings.id)
    reserved = [
        identifier,
        table.column(settings.outcome.time),
        table.column(settings.outcome.status),
    ]
    if isinstance(settings.genes, GeneRange):
        genes = list(_gene_range(table, settings.genes))
    else:
        names = {name_key(gene.name) for gene in wanted or []}
        genes = [i for i, name in enumerate(table.header) if name_key(name) in names]
    if clash := set(reserved).intersection(genes):
        raise BencoxError(
            f"{table.origin}: `genes` takes in the column '{table.header[min(clash)]}', which is"
            " the id or the outcome. Narrow `genes`, or move the column."
        )
    others = sorted(set(range(len(table.header))) - set(genes))
    ends = {
        *others[:CLINICAL_COLUMNS_AT_EACH_END],
        *others[-CLINICAL_COLUMNS_AT_EACH_END:],
        *reserved,
    }
    return Patients.of_expression(
        *read_patient_rows(table, identifier, genes, wanted, sorted(ends))
    )


def _read_matrix(
    table: Table, settings: CohortSettings, ids: list[str], wanted: Sequence[Gene] | None
) -> Block:
    named = table.find(settings.id)
    if orientation := settings.orientation:
        genes_in_rows = orientation == "genes_in_rows"
    else:
        genes_in_rows = not named and header_holds(table, ids, "patient ids")
    ranged = settings.genes if isinstance(settings.genes, GeneRange) else None
    if genes_in_rows and ranged:
        raise BencoxError(
            f"{table.origin} has its genes in rows, so `genes` cannot be a range of columns. Give a"
            " gene list, or all."
        )
    if genes_in_rows:
        return read_gene_rows(table, wanted)
    identifier = named or 0
    columns = _gene_range(table, ranged) if ranged else range(len(table.header))
    genes = [i for i in columns if i != identifier and (i or table.header[i])]
    return read_patient_rows(table, identifier, genes, wanted)[0]


def read_own_files(
    settings: CohortSettings, wanted: Sequence[Gene] | None
) -> tuple[Patients, dict[str, int]]:
    """The patients with expression, and counts of the rest."""
    outcome, decimal = settings.outcome, settings.decimal
    with open_table(
        str(settings.table), [settings.id, outcome.time, outcome.status], decimal
    ) as table:
        if not settings.expression:
            patients = _read_wide(table, settings, wanted)
            return patients, {"patients_raw": len(patients.ids)}
        ids, clinical = read_columns(table, settings.id)
    with open_table(
        settings.expression, [settings.id, *SYMBOL_COLUMNS, *ENTREZ_COLUMNS], decimal
    ) as table:
        expression = _read_matrix(table, settings, ids, wanted)
    outcome_names = {name_key(outcome.time), name_key(outcome.status)}
    if clash := [gene.name for gene in expression.genes if name_key(gene.name) in outcome_names]:
        raise BencoxError(
            f"{expression.origin} has the outcome '{clash[0]}' among its genes. Remove it, or"
            " narrow `genes`."
        )
    patients = join(expression, ids, clinical)
    return patients, {
        "patients_raw": len(ids),
        "samples_without_clinical_data": len(expression.ids) - len(patients.ids),
    }
