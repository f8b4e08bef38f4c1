"""Find the ids, genes and covariates that a model needs, in the main file of new patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from bencox.cohort.own_files import columns_in
from bencox.errors import BencoxError, listing
from bencox.files import PathLike
from bencox.inputs.annotation import may_number_rows, numbers_its_rows
from bencox.inputs.blocks import matching_columns
from bencox.inputs.columns import PRIMARY_DISEASE, Columns, could_be_ids, id_column
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.folder import PerSample, check_is_for_no_folder, read_folder
from bencox.inputs.formats import Layout
from bencox.inputs.frames import DataFrame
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
from bencox.inputs.patients import Patients
from bencox.inputs.probes import Platform, by_gene, label_by_probes, read_platform
from bencox.inputs.sample_files import named_files
from bencox.inputs.sample_ids import ids_in_labels
from bencox.inputs.table import Table
from bencox.inputs.transforms import transformed
from bencox.labels import name_key
from bencox.model.block_reading import (
    block_columns,
    other_blocks,
)
from bencox.model.fitted import Model
from bencox.settings.cohorts import GeneRange

Source: TypeAlias = PathLike | DataFrame
ID_COLUMNS = (
    *("patient_id", "patient id", "id", "patient", "sample_id", "sample"),
    *("case_submitter_id", "geo_accession"),
)


@dataclass(frozen=True)
class ReadingOptions:
    """What the user said. The rest follows the file, or the model's training."""

    clinical: Source | None = None
    blocks: Mapping[str, Source] | None = None  # those that come in a table of their own
    id: str | None = None
    transform: str | None = None
    orientation: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    probes: PathLike | None = None
    sample_sheet: PathLike | None = None
    expression_column: str | None = None
    expression_samples: str | None = None


def covariate_names(model: Model) -> list[str]:
    return [name for item in model.covariates for name in (item.declared.column, item.name)]


def columns_of_blocks(table: Table, model: Model, names: Sequence[str]) -> set[int]:
    return {column for name in names for column in block_columns(model, name, table.header)}


def column_of_ids(table: Table, model: Model, chosen: str | None) -> int:
    """The chosen column, a column with a usual name, or else the first if it is no predictor."""
    if chosen:
        return id_column(table, chosen)
    if (found := table.find(model.training["id"], *ID_COLUMNS)) is not None:
        return found
    covariates, is_gene = set(map(name_key, covariate_names(model))), could_be_among(model.genes)
    in_blocks = columns_of_blocks(table, model, other_blocks(model))
    others = [
        index
        for index, name in enumerate(table.header)
        if name_key(name) not in covariates and not is_gene(Gene(name)) and index not in in_blocks
    ]
    if 0 not in others:
        raise BencoxError(
            f"{table.origin} has no column of patient ids. Add one named patient_id, or name it"
            " with --id."
        )
    if may_number_rows(table) and numbers_its_rows(table):
        candidates = [i for i in others[1:50] if could_be_ids(table.first_cells(i))]
        if candidates:
            raise BencoxError(
                f"{table.origin}: the first column only numbers the rows. Name the column of"
                " patient ids with --id; it may be"
                f" {listing((table.header[i] for i in candidates), 3)}."
            )
    return 0


def require_covariates(model: Model, header: list[str] | None, origin: str) -> None:
    """`header` is None for a matrix with genes in its rows."""
    keys = set(map(name_key, header or []))
    lacking = [
        item.declared.column
        for item in model.covariates
        if not keys & {name_key(item.name), name_key(item.declared.column)}
    ]
    if lacking and header is None:
        raise BencoxError(
            f"{origin} has genes in its rows, and so no column for the covariates"
            f" {listing(lacking)}. Give them in a table of their own, with --clinical."
        )
    if lacking:
        genes = {name_key(gene.name) for gene in model.genes}
        others = [name for name in header or [] if name_key(name) not in genes]
        raise BencoxError(
            f"{origin} has no column {listing(lacking)}, which the model needs. Apart from the"
            f" model's genes, its columns are {listing(others, 20)}. Rename or add the column, or"
            " give a table that has it with --clinical."
        )


def _platform(model: Model, options: ReadingOptions) -> Platform | None:
    """The one that the user gives, or else the probes that the model was trained on."""
    if options.probes:
        return read_platform(options.probes)
    stored = model.training.get("reading", {}).get("probes")
    return Platform({key: Gene(*own) for key, own in stored["genes"].items()}) if stored else None


def _sample_pattern(model: Model, options: ReadingOptions, labels: Sequence[str]) -> str | None:
    usual = model.training.get("reading", {}).get("expression_samples")
    return options.expression_samples or (usual if usual and ids_in_labels(labels, usual) else None)


def _has_genes_in_rows(
    table: Table, model: Model, options: ReadingOptions, features: Sequence[Gene]
) -> bool:
    if options.orientation:
        return options.orientation == "genes_in_rows"
    if table.find(options.id or model.training["id"], *ID_COLUMNS):
        return False
    if table.find(*LABEL_COLUMNS) in (0, 1) or table.annotation_columns:
        return True
    is_gene = could_be_among(features)
    # A few genes may all lie below the rows that can be seen from here.
    return bool(model.genes) and not labels_are_in_header(
        table, lambda name: is_gene(Gene(name)), "the model's genes"
    )


def _counted_columns(table: Table, model: Model, others: list[int]) -> list[int]:
    """Those whose sum is a sample's sequencing depth."""
    if declared := model.training.get("reading", {}).get("counted_columns"):
        ends = [declared[key] for key in ("first", "last") if key in declared]
        if all(table.find(name) is not None for name in ends):
            others = columns_in(table, GeneRange(**declared))
    clinical = set(map(name_key, [*covariate_names(model), model.training.get("status", "")]))
    for block in model.training.get("reading", {}).get("blocks", {}).values():
        in_block = matching_columns(table.header, block.get("columns", []))
        others = [i for i in others if i not in in_block]
    return feature_columns(table, [i for i in others if name_key(table.header[i]) not in clinical])


def _on_the_models_scale(
    block: Block, model: Model, transform: str, platform: Platform | None, labels: str
) -> Block:
    """`labels` says what the file has, for a message."""
    block = by_gene(block, platform) if platform and model.genes else block
    if model.genes and not choose_genes(block.take([]), model.genes).genes:
        raise BencoxError(
            f"{block.origin} has none of the model's genes"
            f" ({listing(gene.name for gene in model.genes[:3])}, ...) {labels}. Name them alike"
            " or, if those are probes, give their platform's annotation with --probes."
        )
    if not block.ids:
        raise BencoxError(f"{block.origin} has a header but no patients.")
    usual = model.training.get("reading", {}).get("counted_genes", 0)
    if transform == "log_cpm" and model.genes and len(block.genes) < 0.5 * usual:
        raise BencoxError(
            f"{block.origin} has {len(block.genes):,} genes, and in training a sample's counts per"
            f" million were over {usual:,}. Give the whole count matrix."
        )
    return choose_genes(transformed(block, transform), model.genes)


def _what_to_read(
    model: Model, options: ReadingOptions
) -> tuple[str, Platform | None, list[Gene], list[Gene] | None]:
    """The transform, the platform, the model's genes with their probes, and those to parse."""
    transform, platform = (
        options.transform or model.training["transform"],
        _platform(model, options),
    )
    features = platform.with_probes(model.genes) if platform else model.genes
    return transform, platform, features, None if transform == "log_cpm" and features else features


def read_sample_files(folder: Path, model: Model, options: ReadingOptions) -> Patients:
    transform, platform, _, wanted = _what_to_read(model, options)
    how = PerSample(
        options.sample_sheet,
        _sample_pattern(model, options, list(named_files(folder))),
        options.expression_column or model.training.get("reading", {}).get("expression_column"),
        of_counts=transform == "log_cpm",
    )
    block = read_folder(
        folder, how, Layout(options.decimal, options.sheet, options.encoding), wanted
    )
    labels = f"among its own ({listing(block.first_labels)})"
    block = _on_the_models_scale(block, model, transform, platform, labels)
    if options.clinical is None:
        require_covariates(model, None, block.origin)
    return Patients.of_expression(block, no_columns(block))


def read_measured(
    table: Table, model: Model, options: ReadingOptions, blocks: Sequence[str]
) -> Patients:
    """The columns of these `blocks` come with the clinical ones."""
    check_is_for_no_folder(table.origin, options.sample_sheet, options.expression_column)
    transform, platform, features, wanted = _what_to_read(model, options)
    if genes_in_rows := _has_genes_in_rows(table, model, options, features):
        if pattern := _sample_pattern(model, options, table.header):
            name_samples(table, pattern)
        if platform:
            label_by_probes(table, platform)
        annotation = model.training.get("reading", {}).get("annotation", [])
        table.annotation_columns = {*table.annotation_columns} | {
            i for i, name in enumerate(table.header) if name in annotation
        }
        block = read_gene_rows(table, wanted)
        clinical = no_columns(block)
    else:
        if options.clinical is None:
            require_covariates(model, table.header, table.origin)
        identifier = column_of_ids(table, model, options.id)
        text = columns_of_blocks(table, model, blocks)
        columns = [i for i in range(len(table.header)) if i != identifier and i not in text]
        if wanted is None:
            columns = _counted_columns(table, model, columns)
        text |= {i for name in covariate_names(model) if (i := table.find(name)) is not None}
        text |= {i for i, name in enumerate(table.header) if name.endswith(PRIMARY_DISEASE)}
        block, clinical = read_patient_rows(table, identifier, columns, wanted, sorted(text))
    block = _on_the_models_scale(block, model, transform, platform, labels_in_words(table))
    if genes_in_rows and options.clinical is None:
        require_covariates(model, None, table.origin)
    return Patients.of_expression(block, clinical)


def no_columns(block: Block) -> Columns:
    places = [f"patient {patient}" for patient in block.ids]
    return Columns(block.origin, [], [[] for _ in places], places)
