"""A user's own files: one wide table, or a clinical table and an expression matrix."""

from collections.abc import Collection, Sequence

from bencox.cohort.people import (
    PATIENT_COLUMNS,
    SAMPLE_TYPE_COLUMNS,
    Register,
    Source,
    check_nobody_repeats,
    owners_of,
)
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import describes_samples
from bencox.inputs.blocks import matching_columns, require_patterns, with_annotation
from bencox.inputs.columns import Columns, id_column, read_columns
from bencox.inputs.expression import Block
from bencox.inputs.formats import Layout, open_table
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.genes import Gene, could_be_among
from bencox.inputs.matrix import (
    feature_columns,
    labels_are_in_header,
    labels_in_words,
    read_gene_rows,
    read_patient_rows,
)
from bencox.inputs.patients import Patients, check_spelling, join
from bencox.inputs.sample_ids import IdIndex
from bencox.inputs.table import Table
from bencox.labels import name_key
from bencox.settings.cohorts import CohortSettings, GeneRange

# A wide table's other columns may be thousands more features. So between its two ends, only the
# columns that the config names are kept.
COLUMNS_AT_EACH_END = 500


def columns_in(table: Table, genes: GeneRange) -> list[int]:
    if genes.columns:
        require_patterns(table.header, [genes.columns], table.origin)
        return list(matching_columns(table.header, [genes.columns]))
    first, last = table.column(str(genes.first)), table.column(str(genes.last))
    if first > last:
        raise BencoxError(
            f"{table.origin}: '{genes.first}' comes after '{genes.last}'. Swap `first` and `last`."
        )
    return list(range(first, last + 1))


def _read_wide(
    table: Table, settings: CohortSettings, wanted: Sequence[Gene] | None, used: Collection[str]
) -> tuple[Patients, bool]:
    """The samples, and whether some columns were not kept."""
    identifier = id_column(table, settings.id)
    reserved = [identifier, *map(table.column, settings.outcome.columns)]
    require_patterns(table.header, settings.block_columns, table.origin)
    of_blocks = matching_columns(table.header, settings.block_columns)
    if isinstance(settings.genes, GeneRange):
        chosen = columns_in(table, settings.genes)
    elif not settings.has_expression:
        chosen = []
    else:
        is_listed = could_be_among(wanted)
        chosen = [i for i, name in enumerate(table.header) if is_listed(Gene(name))]
    if clash := set(reserved).intersection(chosen):
        raise BencoxError(
            f"{table.origin}: `genes` takes in the column '{table.header[min(clash)]}', which is"
            " the id or the outcome. Narrow `genes`, or move the column."
        )
    chosen = [i for i in chosen if i not in of_blocks]
    genes = [i for i in chosen if wanted or not describes_samples(table.header[i])]
    others = sorted(set(range(len(table.header))) - set(genes))
    named = set(map(name_key, [*used, *SAMPLE_TYPE_COLUMNS, *PATIENT_COLUMNS]))
    named |= {name_key(settings.patient)} if settings.patient else set()
    text = {*others[:COLUMNS_AT_EACH_END], *others[-COLUMNS_AT_EACH_END:], *reserved, *of_blocks}
    text |= {i for i in others if name_key(table.header[i]) in named}
    text |= set(map(table.column, settings.include))
    block, clinical = read_patient_rows(table, identifier, genes, wanted, sorted(text))
    block = with_annotation(block, table.header, set(chosen) - set(genes))
    return Patients.of_expression(block, clinical), not text.issuperset(others)


def _no_ids_found(table: Table, known: IdIndex, clinical: Columns) -> BencoxError:
    labels = [*table.header[1:], *table.first_cells(0)]
    check_spelling(labels, table.origin, known.ids, clinical.origin)
    fix = "Spell them alike in both files, or set `id` to the column that the matrix uses"
    for column, name in enumerate(clinical.header):
        cells = {row[column] for row in clinical.rows}
        if sum(map(IdIndex(list(cells)).__contains__, labels)) > len(cells) / 4 > 2:
            fix = f"The column '{name}' of {clinical.origin} has them: set `id: {name}`"
            break
    return BencoxError(
        f"{table.origin} has none of the patient ids ({listing(known.ids[:3])}, ...)"
        f" {labels_in_words(table)}. {fix}."
    )


def _read_matrix(
    table: Table,
    settings: CohortSettings,
    known: IdIndex,
    clinical: Columns,
    wanted: Sequence[Gene] | None,
) -> Block:
    identifier = table.find(settings.id) or 0
    if settings.orientation:
        genes_in_rows: bool | None = settings.orientation == "genes_in_rows"
    else:
        genes_in_rows = not identifier and labels_are_in_header(
            table, known.__contains__, "patient ids"
        )
    if not genes_in_rows and not identifier:  # the ids may come after row numbers
        matches = [
            sum(map(known.__contains__, table.first_cells(column)))
            for column in range(min(2, len(table.header)))
        ]
        identifier = int(not matches[0] and any(matches))
        if genes_in_rows is None and not identifier:
            raise _no_ids_found(table, known, clinical)
    ranged = settings.genes if isinstance(settings.genes, GeneRange) else None
    if genes_in_rows and ranged:
        raise BencoxError(
            f"{table.origin} has its genes in rows, so `genes` cannot name columns. Give a gene"
            " list, or all."
        )
    if genes_in_rows:
        return read_gene_rows(table, wanted, known)
    columns = set(columns_in(table, ranged) if ranged else range(len(table.header))) - {identifier}
    genes = sorted(columns) if wanted else feature_columns(table, sorted(columns))
    block = read_patient_rows(table, identifier, genes, wanted, known=known)[0]
    return with_annotation(block, table.header, columns - set(genes))


def read_own_files(
    settings: CohortSettings, wanted: Sequence[Gene] | None, used: Collection[str]
) -> Source:
    """`used` are the clinical columns that some analysis needs."""
    expected, repeated, unread = [settings.id, *settings.outcome.columns], 0, False
    with open_table(
        str(settings.table), expected, Layout(settings.decimal, settings.sheet)
    ) as table:
        if settings.expression:
            table = table.about_samples or table
            ids, clinical, repeated = read_columns(table, settings.id)
            # Before a large matrix is read in vain.
            for name in (*settings.outcome.columns, *settings.include):
                table.column(name)
        else:
            samples, unread = _read_wide(table, settings, wanted, used)
            ids, clinical, rows = samples.ids, samples.clinical, list(range(len(samples.ids)))
    owners = owners_of(ids, clinical, settings.patient)
    if not settings.patient:
        check_nobody_repeats(owners, clinical)
    if settings.expression:
        layout = Layout(settings.decimal, settings.expression_sheet)
        with open_table(settings.expression, [settings.id, *LABEL_COLUMNS], layout) as table:
            expression = _read_matrix(table, settings, IdIndex(ids), clinical, wanted)
        samples, rows = join(expression, ids, clinical)
    return Source(
        samples,
        [ids[row] for row in rows],
        [owners[row] for row in rows],
        set(owners),
        Register(ids, owners, clinical),
        repeated,
        keeps_row_ids=not settings.patient and len(set(owners)) == len(ids),
        columns_unread=unread,
    )
