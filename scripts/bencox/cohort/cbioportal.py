"""A cBioPortal study, read through its meta files. An archive is streamed, never unpacked."""

import gzip
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns, read_columns
from bencox.inputs.expression import read_gene_rows
from bencox.inputs.genes import ENTREZ_COLUMNS, SYMBOL_COLUMNS, Gene
from bencox.inputs.limits import check_limit
from bencox.inputs.patients import Patients, join, natural_order
from bencox.inputs.table import Table, open_text_table
from bencox.labels import name_key

Meta = dict[str, str]


@dataclass(frozen=True)
class Study:
    origin: str
    files: dict[str, Callable[[], IO[bytes]]]
    metas: list[Meta]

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
            open_text_table(stream, f"{self.origin}: {name}", expected) as table,
        ):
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
            f"{study.origin} has no meta file with `datatype: SAMPLE_ATTRIBUTES`, so it is no "
            "cBioPortal study. For plain tables, give the cohort a `table` instead."
        )
    with study.table(sample_meta, ["PATIENT_ID", "SAMPLE_ID"]) as table:
        samples, clinical = read_columns(table, "SAMPLE_ID")
    owners = clinical.text("PATIENT_ID")
    if not (patient_meta := study.meta("datatype", "PATIENT_ATTRIBUTES")):
        return samples, clinical, set(owners)
    with study.table(patient_meta, ["PATIENT_ID"]) as table:
        patients, shared = read_columns(table, "PATIENT_ID")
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


def _one_sample_each(samples: Patients) -> Patients:
    """A primary tumour if there is one, and of several the lowest sample id."""
    clinical, owners = samples.clinical, samples.clinical.text("PATIENT_ID")
    kinds = clinical.text("SAMPLE_TYPE") if clinical.has("SAMPLE_TYPE") else [""] * len(owners)
    preferred = sorted(
        range(len(owners)),
        key=lambda i: ("primary" not in kinds[i].lower(), natural_order(samples.ids[i])),
    )
    chosen = {owners[i]: i for i in reversed(preferred)}
    kept = samples.take(list(chosen.values()))
    return Patients.of_expression(replace(kept.expression, ids=list(chosen)), kept.clinical)


def read_study(
    path: Path, profile: str, wanted: Sequence[Gene] | None
) -> tuple[Patients, dict[str, int]]:
    """The patients with expression, and counts of the rest."""
    with open_study(path) as study:
        sample_ids, clinical, everyone = read_clinical(study)
        if not (meta := study.meta("stable_id", profile)):
            profiles = sorted(
                m.get("stable_id", "")
                for m in study.metas
                if m.get("genetic_alteration_type") == "MRNA_EXPRESSION"
            )
            raise BencoxError(
                f"{path} has no profile '{profile}'. Set `profile` to one that it has:"
                f" {listing(profiles)}."
            )
        with study.table(meta, SYMBOL_COLUMNS + ENTREZ_COLUMNS) as table:
            expression = read_gene_rows(table, wanted)
    samples = join(expression, sample_ids, clinical)
    unknown = len(expression.ids) - len(samples.ids)
    del expression
    patients = _one_sample_each(samples)
    return patients, {
        "patients_raw": len(everyone),
        "samples_without_clinical_data": unknown,
        "samples_extra_per_patient": len(samples.ids) - len(patients.ids),
    }
