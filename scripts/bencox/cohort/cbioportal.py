"""A cBioPortal study, read through its meta files. An archive is streamed, never unpacked."""

import gzip
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from bencox.cohort.people import Register, Source
from bencox.cohort.sequencing import gene_panels, sequenced_samples, within_panels
from bencox.errors import BencoxError, listing
from bencox.inputs.blocks import HEADINGS, read_block
from bencox.inputs.columns import Columns, read_columns
from bencox.inputs.counted_variants import Classes
from bencox.inputs.expression import Block
from bencox.inputs.gene_labels import LABEL_COLUMNS
from bencox.inputs.genes import Gene
from bencox.inputs.limits import check_limit
from bencox.inputs.matrix import read_gene_rows
from bencox.inputs.mutation_list import read_sample_list, with_sequenced
from bencox.inputs.patients import join
from bencox.inputs.sample_ids import IdIndex
from bencox.inputs.table import Table
from bencox.inputs.text_table import open_text_table
from bencox.labels import is_missing, name_key
from bencox.settings.cohorts import BlockSettings, CohortSettings

Meta = dict[str, str]


@dataclass(frozen=True)
class Study:
    origin: str
    files: dict[str, Callable[[], IO[bytes]]]
    metas: list[Meta]
    decimal: str | None = None
    encoding: str | None = None

    def meta(self, key: str, value: str) -> Meta | None:
        found = [meta for meta in self.metas if name_key(meta.get(key, "")) == name_key(value)]
        if len({meta["data_filename"] for meta in found}) > 1:
            raise BencoxError(
                f"{self.origin} has several files with {key} {value}:"
                f" {listing(meta['data_filename'] for meta in found)}. Give one study, with one of"
                " them."
            )
        return found[0] if found else None

    @contextmanager
    def table(self, meta: Meta, expected: Sequence[str]) -> Iterator[Table]:
        name = meta["data_filename"]
        if name not in self.files:
            raise BencoxError(
                f"{self.origin} lacks {name}, which a meta file names. Download the study again."
            )
        with (
            self.files[name]() as stream,
            open_text_table(
                stream, f"{self.origin}: {name}", expected, self.encoding, quoted=False
            ) as table,
        ):
            table.decimal = self.decimal or table.decimal
            yield table


def _read_meta(name: str, opener: Callable[[], IO[bytes]]) -> list[Meta]:
    """The file's keys, if it is a meta file that describes a data file."""
    base = posixpath.basename(name).lower()
    if not (base.startswith("meta") and base.endswith(".txt")):
        return []
    with opener() as stream:
        lines = stream.read(100_000).decode("utf-8-sig", "replace").splitlines()
    meta = {
        key.strip().lower(): value.strip()
        for key, _, value in (line.partition(":") for line in lines)
    }
    if "data_filename" not in meta:
        return []
    located = posixpath.normpath(posixpath.join(posixpath.dirname(name), meta["data_filename"]))
    return [{**meta, "data_filename": located}]


def _implied_metas(study: Study) -> list[Meta]:
    """People often keep a study's data files alone. Those then go by their usual names."""
    metas, described = [], {meta["data_filename"] for meta in study.metas}
    for file in sorted(set(study.files) - described):
        if not (named := re.fullmatch(r"data_(.+)\.(txt|tsv)", posixpath.basename(file))):
            continue
        if kind := re.fullmatch(r"clinical(_sample|(_patient))?s?", named[1].lower()):
            key, value = "datatype", "PATIENT_ATTRIBUTES" if kind[2] else "SAMPLE_ATTRIBUTES"
        else:
            key, value = "stable_id", named[1]
        if not any(name_key(meta.get(key, "")) == name_key(value) for meta in study.metas):
            metas.append({key: value, "data_filename": file})
            if re.search("rna|expression", named[1].lower()):
                metas[-1]["genetic_alteration_type"] = "MRNA_EXPRESSION"
    return metas


def _opener(file: Path) -> Callable[[], IO[bytes]]:
    return lambda: file.open("rb")


@contextmanager
def _open_folder(path: Path) -> Iterator[Study]:
    files = {
        file.relative_to(path).as_posix(): _opener(file)
        for file in sorted(path.rglob("*"))
        if file.is_file()
    }
    yield Study(str(path), files, [meta for entry in files.items() for meta in _read_meta(*entry)])


@contextmanager
def _open_archive(path: Path) -> Iterator[Study]:
    try:
        with tarfile.open(path) as archive:
            study, size = Study(str(path), {}, []), 0
            for count, member in enumerate(archive, 1):
                size += member.size
                check_limit(str(path), "unpacked bytes", size)
                check_limit(str(path), "files in an archive", count)
                if member.isfile():
                    name = posixpath.normpath(member.name)
                    study.files[name] = partial(archive.extractfile, member)  # type: ignore[assignment]
                    study.metas.extend(_read_meta(name, study.files[name]))
            yield study
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error):
        raise BencoxError(
            f"{path} is not a whole .tar.gz archive: it is cut short, or something else, such as a "
            "web page or a Git LFS pointer. Download it again."
        ) from None


def open_study(path: Path) -> AbstractContextManager[Study]:
    return _open_folder(path) if path.is_dir() else _open_archive(path)


def read_clinical(study: Study) -> tuple[list[str], Columns, set[str]]:
    """Sample ids, each sample's columns with its patient's, and the id of every patient."""
    if not (sample_meta := study.meta("datatype", "SAMPLE_ATTRIBUTES")):
        raise BencoxError(
            f"{study.origin} has no data_clinical_sample.txt, nor a meta file that names one, so it"
            " is no cBioPortal study. For plain tables, give the cohort a `table` instead."
        )
    with study.table(sample_meta, ["PATIENT_ID", "SAMPLE_ID"]) as table:
        samples, clinical, _ = read_columns(table, "SAMPLE_ID")
    owners = clinical.text("PATIENT_ID")
    if not (patient_meta := study.meta("datatype", "PATIENT_ATTRIBUTES")):
        return samples, clinical, set(owners)
    with study.table(patient_meta, ["PATIENT_ID"]) as table:
        patients, shared, _ = read_columns(table, "PATIENT_ID")
    own = [
        i
        for i, name in enumerate(clinical.header)
        if name_key(name) == "patient_id" or not shared.has(name)
    ]
    inherited = [i for i, name in enumerate(shared.header) if name_key(name) != "patient_id"]
    row_of, blank = dict(zip(patients, shared.rows, strict=True)), [""] * len(shared.header)
    merged = Columns(
        f"{shared.origin} and {posixpath.basename(sample_meta['data_filename'])}",
        [clinical.header[i] for i in own] + [shared.header[i] for i in inherited],
        [
            [row[i] for i in own] + [row_of.get(owner, blank)[i] for i in inherited]
            for row, owner in zip(clinical.rows, owners, strict=True)
        ],
        [f"patient {owner}" for owner in owners],
        shared.decimal,
    )
    return samples, merged, set(owners) | set(patients)


def _profile(study: Study, profile: str, of_expression: bool) -> Meta:
    if meta := study.meta("stable_id", profile):
        return meta
    profiles = sorted(
        meta["stable_id"]
        for meta in study.metas
        if "stable_id" in meta
        and (not of_expression or meta.get("genetic_alteration_type") == "MRNA_EXPRESSION")
    )
    key = "`profile`" if of_expression else "the block's `profile`"
    raise BencoxError(
        f"{study.origin} has no profile '{profile}'. Set {key} to one that it has:"
        f" {listing(profiles)}."
    )


def _panel_of_samples(study: Study, profile: Meta) -> dict[str, str]:
    meta = study.meta("datatype", "GENE_PANEL_MATRIX") or study.meta(
        "stable_id", "gene_panel_matrix"
    )
    if not meta:
        return {}
    with study.table(meta, ["SAMPLE_ID", profile["stable_id"]]) as table:
        if (column := table.find(profile["stable_id"])) is None:
            return {}
        samples = table.column("SAMPLE_ID")
        return {cells[samples]: cells[column] for _, cells in table.rows}


def _read_profile(study: Study, declared: BlockSettings, ids: list[str]) -> Block:
    meta = _profile(study, str(declared.profile), of_expression=False)
    left_out = meta.get("variant_classification_filter")
    listed_out = None if left_out is None else [name.strip() for name in left_out.split(",")]
    with study.table(meta, HEADINGS) as table:
        block = read_block(
            table, declared.kind, ids, None, Classes(declared.counted or (), listed_out)
        )
    if declared.kind == "continuous":
        return block
    panel_of = _panel_of_samples(study, meta)
    if block.absent_is_zero:
        block = _with_sequenced(study, block, declared, ids, panel_of)
    panel_of = dict.fromkeys(block.ids, meta.get("gene_panel", "")) | panel_of
    return within_panels(block, panel_of, gene_panels(study.files))


def _with_sequenced(
    study: Study, block: Block, declared: BlockSettings, ids: list[str], panel_of: dict[str, str]
) -> Block:
    if file := declared.sequenced_file:
        return with_sequenced(block, read_sample_list(file, "SAMPLE_ID"), file)
    if declared.sequenced:
        return with_sequenced(block, ids, "the clinical file")
    if listed := sequenced_samples(study.files):
        return with_sequenced(block, *listed)
    if on_a_panel := [sample for sample, panel in panel_of.items() if not is_missing(panel)]:
        return with_sequenced(block, on_a_panel, "the gene panel matrix")
    return block


def read_study(
    path: Path, profile: str, wanted: Sequence[Gene] | None, settings: CohortSettings
) -> Source:
    with open_study(path) as opened:
        metas = opened.metas + _implied_metas(opened)
        study = replace(opened, metas=metas, decimal=settings.decimal, encoding=settings.encoding)
        sample_ids, clinical, everyone = read_clinical(study)
        meta = _profile(study, profile, of_expression=True)
        profiles = {
            name: _read_profile(study, declared, sample_ids)
            for name, declared in settings.blocks.items()
            if declared.profile
        }
        with study.table(meta, LABEL_COLUMNS) as table:
            expression = read_gene_rows(table, wanted, IdIndex(sample_ids))
    register = Register(sample_ids, clinical.text("PATIENT_ID"), clinical)
    return Source(join(expression, sample_ids, clinical), everyone, register, profiles=profiles)
