"""Mutations, copy number or other features, from a file of their own or from a table's columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, listing
from bencox.inputs.annotation import describes_samples, may_number_rows
from bencox.inputs.barcodes import barcode
from bencox.inputs.columns import DISPUTED, Columns
from bencox.inputs.counted_variants import USUAL_CLASSES, Classes
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.genes import Gene
from bencox.inputs.limits import check_limit
from bencox.inputs.matrix import (
    feature_columns,
    labels_are_in_header,
    labels_in_words,
    read_gene_rows,
    read_patient_rows,
)
from bencox.inputs.mutation_list import (
    SAMPLE_COLUMNS,
    check_is_no_list,
    gene_column,
    read_mutation_list,
    sample_column,
)
from bencox.inputs.numbers import parse_numbers
from bencox.inputs.patients import check_spelling
from bencox.inputs.sample_ids import IdIndex
from bencox.inputs.table import Row, Table, require_column
from bencox.inputs.tissue import tissue_of_id
from bencox.inputs.variants import as_number, is_tert
from bencox.labels import name_key
from bencox.settings.cohorts import BlockKind

HEADINGS = (*SAMPLE_COLUMNS, *LABEL_COLUMNS)  # which help to find a block's header
COPY_CHANGE = " - cn values"


def _copy_numbers(block: Block) -> Block:
    """As cBioPortal does, take -1.5 among calls for a deep deletion. Of GISTIC's two rows for a
    peak, take the change in copies, since its call is positive for a deletion too."""
    keys = [name_key(gene.name) for gene in block.genes]
    changes = {key.removesuffix(COPY_CHANGE) for key in keys if key.endswith(COPY_CHANGE)}
    block = block.without([i for i, key in enumerate(keys) if key in changes], "annotation")
    partial_loss = block.values == -1.5
    if partial_loss.any() and not ((block.values % 1 > 0) & ~partial_loss).any():
        return replace(block, values=np.where(partial_loss, np.float32(-2), block.values))
    return block


def of_kind(block: Block, kind: BlockKind, counts: bool = True) -> Block:
    """Each feature once. With `counts`, a number of mutations becomes 1; without, it is refused."""
    block = replace(choose_genes(block, None), kind=kind)
    if kind != "mutation":
        return _copy_numbers(block) if kind == "copy_number" else block
    values = block.values
    # A column of 1s and 2s is a code, or an age, and would read as a mutation in everyone.
    coded = ~(values == 0).any(axis=0) & ((values > 0).sum(axis=0) >= 10) if counts else True
    if len(wrong := np.argwhere((values < 0) | (values % 1 > 0) | ((values > 1) & coded))):
        row, column = wrong[0]
        raise BencoxError(
            f"{block.origin}, sample '{block.ids[row]}', feature '{block.genes[column].name}':"
            f" {values[row, column]:g} is no mutation call. Write 0 for wild type, 1 for a mutation"
            " and nothing if it was not sequenced, or give the block another `kind`."
        )
    return replace(block, values=np.minimum(values, 1))


def _with_calls_as_numbers(table: Table, labels: Collection[int]) -> Table:
    def recoded(rows: Iterable[Row]) -> Iterator[Row]:
        of_tert = list(map(is_tert, table.header))
        for line, cells in rows:
            in_row = any(is_tert(cells[i]) for i in labels)
            yield (
                line,
                [
                    cell if i in labels else as_number(cell, in_row or of_tert[i])
                    for i, cell in enumerate(cells)
                ],
            )

    return replace(table, sample=list(recoded(table.sample)), rows=recoded(table.rows))


def _has_genes_in_rows(table: Table, known: IdIndex | None, samples: int | None) -> bool:
    if known is not None:
        if samples and any(map(known.__contains__, table.first_cells(samples))):
            return False
        if (across := labels_are_in_header(table, known.__contains__, "patient ids")) is not None:
            return across
        labels = [*table.header[1:], *table.first_cells(samples or 0)]
        check_spelling(labels, table.origin, known.ids, "the table of patients")
    if samples is not None:
        return False
    if table.find(*LABEL_COLUMNS) is not None or table.annotation_columns:
        return True
    ids = f" ({listing(known.ids[:3])}, ...)" if known else ""
    raise BencoxError(
        f"{table.origin} has no patient ids{ids} {labels_in_words(table)}. Spell the ids alike in"
        " every file, and head the first column sample_id or gene, whichever it holds."
    )


def read_block(
    table: Table,
    kind: BlockKind,
    ids: Sequence[str] | None = None,
    id_name: str | None = None,
    classes: Classes = USUAL_CLASSES,
) -> Block:
    """A list of mutations, or a matrix in either orientation, under the table's own ids."""
    known = None if ids is None else IdIndex(ids)
    samples = sample_column(table, known, id_name)
    in_header = known is not None and any(map(known.__contains__, table.header))
    if samples is not None and gene_column(table) is not None and not in_header:
        if kind != "mutation":
            raise BencoxError(
                f"{table.origin} has a row for each sample and gene, which only a block of `kind:"
                " mutation` may. Correct `kind`, or give a matrix of samples and features."
            )
        return read_mutation_list(table, samples, classes)
    if genes_in_rows := _has_genes_in_rows(table, known, samples):
        labels = {i for i, name in enumerate(table.header) if name_key(name) in HEADINGS}
        labels |= set() if labels and table.header[0] in (known or ()) else {0}
        labels |= {1} if may_number_rows(table) and table.header[1] not in (known or ()) else set()
    else:
        labels = {samples or 0}
        if kind == "mutation":
            check_is_no_list(table, samples or 0)
    if kind == "mutation":
        table = _with_calls_as_numbers(table, labels)
    if genes_in_rows:
        return of_kind(read_gene_rows(table, None, known), kind)
    others = [i for i in range(len(table.header)) if i not in labels]
    named = [i for i in others if name_key(table.header[i]) not in SAMPLE_COLUMNS]
    features = feature_columns(table, named)
    block = read_patient_rows(table, samples or 0, features, None, known=known)[0]
    return of_kind(with_annotation(block, table.header, set(others) - set(features)), kind)


def with_annotation(block: Block, header: Sequence[str], columns: Collection[int]) -> Block:
    """With these columns on record as having stood among its features, and being none."""
    names = [header[i] for i in sorted(columns) if header[i]]
    return replace(block, left_out={"annotation": names})


def _feature_name(column: str, pattern: str) -> str:
    """Without a tag that the pattern spells out: TP53_mut under *_mut, or mut_TP53 under mut_*."""
    if tag := re.fullmatch(r"\*([_. :-][^*?[]+)", pattern):
        return column[: -len(tag[1])] or column
    tag = re.fullmatch(r"([^*?[]+[_. :-])\*", pattern)
    # Under t_*, t_15_17 keeps its name.
    return rest if tag and (rest := column[len(tag[1]) :])[:1].isalpha() else column


def matching_columns(header: Sequence[str], patterns: Iterable[str]) -> dict[int, str]:
    """The columns that have one of these names or fit one of these patterns, and their features."""
    keys, found = list(map(name_key, header)), dict[int, str]()
    for pattern in patterns:
        key = name_key(pattern)
        if key in keys:
            found.setdefault(keys.index(key), header[keys.index(key)])
            continue
        for column in (i for i, own in enumerate(keys) if own and fnmatchcase(own, key)):
            found.setdefault(column, _feature_name(header[column], pattern))
    return dict(sorted(found.items()))


def require_patterns(header: list[str], patterns: Iterable[str], origin: str) -> None:
    keys = set(map(name_key, header))
    for pattern in patterns:
        if name_key(pattern) in keys or matching_columns(header, [pattern]):
            continue
        if not re.search(r"[*?[]", pattern):
            require_column(header, pattern, origin)
        raise BencoxError(
            f"{origin} has no column like '{pattern}'. Its last ones are {listing(header[-3:])}."
            " Correct the pattern under `columns`."
        )


def require_one_column_each(
    features: Mapping[int, str], header: Sequence[str], block: str, origin: str
) -> None:
    uses = Counter(map(name_key, features.values()))
    if twice := [header[i] for i, feature in features.items() if uses[name_key(feature)] > 1]:
        raise BencoxError(
            f"{origin} has several columns for one feature of {block}: {listing(twice)}. Keep one."
        )


def parse_features(columns: Columns, features: Sequence[int], kind: BlockKind) -> Array:
    """These columns as numbers. A mutation may be given as a word or a protein change."""
    check_limit(columns.origin, "expression values", len(columns.rows) * len(features))
    values = np.empty((len(columns.rows), len(features)), np.float32)
    for position, column in enumerate(features):
        name, cells = columns.header[column], [row[column] for row in columns.rows]
        if DISPUTED in "".join(cells):
            columns.text(name)  # which names the rows that disagree
        if kind == "mutation":
            cells = [as_number(cell, is_tert(name)) for cell in cells]
        values[:, position] = parse_numbers(
            cells, columns.decimal, partial(columns.place, name=name)
        )
    return values


def block_of_columns(
    columns: Columns,
    ids: Sequence[str],
    patterns: Sequence[str],
    kind: BlockKind,
    reserved: Collection[str] = (),
) -> Block:
    """The columns that fit, which may be none. The `reserved` ones are never features, and nor is
    one such as age or status that only fits a pattern."""
    header, named = columns.header, set(map(name_key, patterns))
    never = {*map(name_key, reserved), *SAMPLE_COLUMNS}
    found = matching_columns(header, patterns)
    features = [
        i
        for i in found
        if name_key(header[i]) not in never
        and (name_key(header[i]) in named or not describes_samples(header[i]))
    ]
    genes = [Gene(found[i]) for i in features]
    block = Block(columns.origin, list(ids), genes, parse_features(columns, features, kind))
    return of_kind(with_annotation(block, header, set(found) - set(features)), kind)


def with_rows(block: Block, rows: Sequence[int | None], ids: Sequence[str]) -> Block:
    """These rows of the block under new ids, and a row of NaN for each None."""
    values = np.full((len(ids), len(block.genes)), np.nan, np.float32)
    for position, row in enumerate(rows):
        if row is not None:
            values[position] = block.values[row]
    return replace(block, ids=list(ids), values=values)


def aligned(block: Block, ids: Sequence[str]) -> Block:
    """A row for each id, of NaN where the block lacks it. A barcode finds its patient's nearest
    tumour sample."""
    own = {sample: row for row, sample in enumerate(block.ids)}
    tumours = IdIndex([sample for sample in block.ids if tissue_of_id(sample).may_be_tumour])
    known = IdIndex(ids)
    for sample in (sample for sample in block.ids if not barcode(sample)):
        if (at := known.row_of(sample)) is not None:
            own.setdefault(ids[at], own[sample])
    rows = [
        own[name]
        if name in own
        else (None if (at := tumours.row_of(name)) is None else own[tumours.ids[at]])
        for name in ids
    ]
    taken = set(rows)
    unused = [sample for row, sample in enumerate(block.ids) if row not in taken]
    lacking = [name for name, row in zip(ids, rows, strict=True) if row is None]
    unmatched = unused + block.not_samples.get("unmatched", [])
    check_spelling(unmatched, block.origin, lacking, "the table of patients")
    return with_rows(block, rows, ids)
