"""A user's own files: one wide table, or a clinical table and an expression matrix."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bencox.cohort.people import (
    PATIENT_COLUMNS,
    Register,
    Source,
    check_nobody_repeats,
    owners_of,
)
from bencox.cohort.rows import RowChoice
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import describes_samples
from bencox.inputs.blocks import matching_columns, require_patterns, with_annotation
from bencox.inputs.columns import PRIMARY_DISEASE, Columns, id_column, read_columns
from bencox.inputs.expression import Block
from bencox.inputs.folder import PerSample, check_is_for_no_folder, read_folder
from bencox.inputs.formats import Layout, open_table
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.genes import Gene, could_be_among
from bencox.inputs.matrix import (
    feature_columns,
    labels_are_in_header,
    labels_in_words,
    name_samples,
    read_gene_rows,
    read_patient_rows,
)
from bencox.inputs.patients import Patients, check_spelling, join
from bencox.inputs.probes import Platform, by_gene, label_by_probes, read_platform
from bencox.inputs.sample_ids import IdIndex, check_one_measurement, pattern_advice
from bencox.inputs.table import Table, with_patients_in_rows
from bencox.inputs.tissue import SAMPLE_TYPE_COLUMNS
from bencox.labels import name_key
from bencox.settings.cohorts import CohortSettings, GeneRange

# A wide table's other columns may be thousands more features. So between its two ends, only the
# columns that the config names are kept.
COLUMNS_AT_EACH_END = 500
CLUES = (*SAMPLE_TYPE_COLUMNS, *PATIENT_COLUMNS, PRIMARY_DISEASE)  # and these, to whose a row is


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
    table: Table, rows: RowChoice, wanted: Sequence[Gene] | None, used: Collection[str]
) -> Patients:
    settings = rows.settings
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
    clinical = set(map(name_key, [*used, *settings.include, settings.patient or ""])) - {""}
    named = {i for i, name in enumerate(table.header) if name_key(name) in clinical}
    genes = [i for i in chosen if wanted or not (i in named or describes_samples(table.header[i]))]
    others = sorted(set(range(len(table.header))) - set(genes))
    text = {*others[:COLUMNS_AT_EACH_END], *others[-COLUMNS_AT_EACH_END:], *reserved, *of_blocks}
    text |= named | {i for i in others if name_key(table.header[i]).endswith(CLUES)}
    text |= set(map(table.column, settings.include))
    block, columns = read_patient_rows(table, identifier, genes, wanted, sorted(text), choose=rows)
    block = with_annotation(block, table.header, set(chosen) - set(genes))
    return Patients.of_expression(block, columns)


def _no_ids_found(table: Table, known: IdIndex, clinical: Columns) -> BencoxError:
    labels = [*table.header[1:], *table.first_cells(0)]
    check_spelling(labels, table.origin, known.ids, clinical.origin)
    fix = pattern_advice(table.header, known) or (
        "Spell them alike in both files, or set `id` to the column that the matrix uses"
    )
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
    platform: Platform | None,
) -> Block:
    if settings.expression_samples:
        name_samples(table, settings.expression_samples)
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
        if platform:
            label_by_probes(table, platform)
        return read_gene_rows(table, wanted, known)
    columns = set(columns_in(table, ranged) if ranged else range(len(table.header))) - {identifier}
    genes = sorted(columns) if wanted else feature_columns(table, sorted(columns))
    block = read_patient_rows(table, identifier, genes, wanted, known=known)[0]
    return with_annotation(block, table.header, columns - set(genes))


def _read_expression(
    settings: CohortSettings,
    known: IdIndex,
    clinical: Columns,
    wanted: Sequence[Gene] | None,
    platform: Platform | None,
) -> Block:
    path = Path(str(settings.expression))
    layout = Layout(settings.decimal, settings.expression_sheet, settings.encoding)
    how = PerSample(
        settings.sample_sheet,
        settings.expression_samples,
        settings.expression_column,
        of_counts=settings.transform == "log_cpm",
    )
    if path.is_dir():
        if isinstance(settings.genes, GeneRange):
            raise BencoxError(
                f"{path} is a folder, so `genes` cannot name columns. Give a gene list, or all."
            )
        return read_folder(path, how, layout, wanted, known)
    check_is_for_no_folder(path, how.sheet, how.column)
    with open_table(path, [settings.id, *LABEL_COLUMNS], layout) as table:
        return _read_matrix(table, settings, known, clinical, wanted, platform)


def read_own_files(
    settings: CohortSettings, wanted: Sequence[Gene] | None, used: Collection[str]
) -> Source:
    """`used` are the clinical columns that some analysis needs."""
    platform = read_platform(settings.probes) if settings.probes else None
    wanted = platform.with_probes(wanted) if platform and wanted else wanted
    rows, needed = RowChoice(settings), settings.outcome.columns
    layout = Layout(settings.decimal, settings.sheet, settings.encoding)
    with open_table(str(settings.table), [settings.id, *needed], layout) as table:
        if settings.expression:
            table = with_patients_in_rows(table.about_samples or table, needed, settings.id)
            for name in (*needed, *settings.include):
                table.column(name)
            ids, clinical, further = read_columns(table, settings.id, rows)
        else:
            table = with_patients_in_rows(table, needed, settings.id)
            samples, further = _read_wide(table, rows, wanted, used), {}
            ids, clinical = samples.ids, samples.clinical
    owners = owners_of(ids, clinical, settings.patient)
    if not settings.patient:
        check_nobody_repeats(owners, clinical)
    if settings.expression:
        expression = _read_expression(settings, IdIndex(ids), clinical, wanted, platform)
        check_one_measurement(expression.ids, expression.origin)
        read_as = list(dict.fromkeys(table.read_as + expression.read_as))
        samples = join(replace(expression, read_as=read_as), ids, clinical)
    if platform:
        samples = Patients.of_expression(by_gene(samples.expression, platform), samples.clinical)
    return Source(
        samples,
        set(owners),
        Register(ids, owners, clinical, bool(settings.all_tumours)),
        further,
        rows.every_row,
        rows.warnings,
        keeps_row_ids=not settings.patient and len(set(owners)) == len(ids),
        columns_unread=len(clinical.header) < len(table.header),
    )
