"""Find the blocks that a model needs beside its genes, for new patients."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bencox.cohort.cohort import BlockReading
from bencox.errors import BencoxError, counted, listing
from bencox.inputs.blocks import (
    aligned,
    matching_columns,
    of_kind,
    parse_features,
    read_block,
    require_one_column_each,
)
from bencox.inputs.columns import Columns
from bencox.inputs.counted_variants import Classes
from bencox.inputs.expression import Block, term_name
from bencox.inputs.genes import Gene, could_be_among
from bencox.inputs.mutation_list import with_sequenced
from bencox.inputs.table import Table
from bencox.labels import label_key, name_key
from bencox.model.fitted import Model
from bencox.model.new_blocks import with_unlisted_genes
from bencox.settings.cohorts import EXPRESSION


def other_blocks(model: Model) -> list[str]:
    return [name for name in model.blocks if name != EXPRESSION]


def as_in_training(model: Model, name: str) -> BlockReading:
    return model.training.get("reading", {}).get("blocks", {}).get(name, {})


def check_block_names(model: Model, given: Collection[str]) -> None:
    if unknown := [name for name in given if name not in other_blocks(model)]:
        needed = listing(other_blocks(model)) if other_blocks(model) else "no block"
        raise BencoxError(
            f"Beside the main file, model {model.name} takes {needed}, and not {listing(unknown)}."
            " Correct or remove that --block."
        )


def block_columns(model: Model, name: str, header: Sequence[str]) -> dict[int, str]:
    """The columns that hold the model's features of this block, and those features. A column is
    named as in training, or as its term is: mutations:TP53."""
    found = matching_columns(header, as_in_training(model, name).get("columns", []))
    for column, label in enumerate(header):
        block, _, feature = label.partition(":")
        if feature and name_key(block) == name_key(name):
            found[column] = feature.strip()
    is_wanted = could_be_among(model.features(name))
    return {column: feature for column, feature in found.items() if is_wanted(Gene(feature))}


def _counts_as_calls(columns: Columns) -> list[str]:
    """2 may be a number of mutations, as it may in training, but 9 or 99 may mean unknown."""
    counts = [
        (row, label, cell)
        for row, cells in enumerate(columns.rows)
        for label, cell in zip(columns.header, cells, strict=True)
        if label_key(cell).isdecimal() and int(label_key(cell)) > 1
    ]
    if not counts:
        return []
    row, label, cell = counts[0]
    return [
        f"{columns.place(row, label)}: {cell} counts as mutant, like every number above 1"
        f" ({len(counts):,} in all). If it means unknown, leave the cell empty."
    ]


def block_in_columns(model: Model, name: str, columns: Columns, ids: Sequence[str]) -> Block | None:
    """None if the table has none of the block's features."""
    if not (found := block_columns(model, name, columns.header)):
        return None
    labels = [columns.header[column] for column in found]
    require_one_column_each(found, columns.header, name, columns.origin)
    own = replace(columns, header=labels, rows=[[row[i] for i in found] for row in columns.rows])
    values = parse_features(own, range(len(labels)), model.blocks[name])
    block = Block(own.origin, list(ids), list(map(Gene, found.values())), values)
    block = of_kind(block, model.blocks[name])
    return replace(block, notes=_counts_as_calls(own) if block.kind == "mutation" else [])


def block_in_table(model: Model, name: str, table: Table, ids: Sequence[str] | None) -> Block:
    """From a table of its own: a row for each of the `ids`, or else for each of its samples."""
    reading = as_in_training(model, name)
    classes = Classes(reading.get("counted", ()), reading.get("classes_left_out"))
    id_name = reading.get("id") or model.training["id"]
    block = read_block(table, model.blocks[name], ids, id_name, classes)
    if not block.absent_is_zero:  # a matrix's columns may be tagged as in training
        tagged = block_columns(model, name, [gene.name for gene in block.genes])
        genes = [Gene(tagged[i]) if i in tagged else gene for i, gene in enumerate(block.genes)]
        block = replace(block, genes=genes)
        if not any(map(could_be_among(model.features(name)), genes)):
            raise BencoxError(
                f"{table.origin} has none of the model's features in {name}"
                f" ({listing((gene.name for gene in model.features(name)), 3)}). Name them alike,"
                f" or give the right file with --block {name}=FILE."
            )
    block = with_unlisted_genes(model, name, block)
    if ids is None:
        return block
    notes = list(block.notes)
    if block.bare_list and (rowless := int(aligned(block, ids).lacking.sum())):
        if reading.get("all_sequenced"):
            block = with_sequenced(block, ids, "the table of patients")
            meaning = "who count as wild type, as in training"
        else:
            meaning = (
                "who count as not sequenced. If they were, list every sequenced sample in a first"
                " line: #sequenced_samples: ID ID ..."
            )
        notes.append(f"{table.origin} has no row for {counted(rowless, 'patient')}, {meaning}.")
    matched = aligned(block, ids)
    if matched.lacking.all() and len(ids) > 1:
        raise BencoxError(
            f"{table.origin} has values for none of the patients ({listing(ids, 3)}). Spell the ids"
            " alike in every file."
        )
    return replace(matched, notes=notes)


def block_not_given(model: Model, name: str, origin: str) -> BencoxError:
    patterns = as_in_training(model, name).get("columns")
    like = listing(patterns, 3) if patterns else term_name(name, model.features(name)[0].name)
    return BencoxError(
        f"{origin} has no column of the block {name}, which model {model.name} needs. Add columns"
        f" like {like}, or give the block's own file with --block {name}=FILE (in Python,"
        f' blocks={{"{name}": FILE}}). If nobody was measured, pass --allow-missing-genes.'
    )
