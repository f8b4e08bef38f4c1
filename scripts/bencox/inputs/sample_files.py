"""Which file of a folder is which sample's: by a sample sheet such as GDC's, or by its name."""

import re
from collections import Counter
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from bencox.errors import BencoxError, listing
from bencox.files import PathLike, files_in
from bencox.inputs.formats import open_table
from bencox.inputs.limits import check_limit
from bencox.inputs.sample_ids import ids_in_labels
from bencox.inputs.tissue import SAMPLE_TYPE_COLUMNS, Donor, by_all_clues, tissue_of_words
from bencox.labels import composed, is_missing, name_key

_FILE = ("file name", "file_name", "filename", "file")
_SAMPLE = ("sample id", "sample_id", "sample", "patient_id", "id")
_CASE = ("case id", "case_id", "patient_id", "patient")
_NO_SAMPLES = re.compile(r"(manifest|readme|annotations|md5sums?|filelist)\b|gdc_", re.IGNORECASE)


class SampleFile(NamedTuple):
    path: Path
    label: str
    donor: Donor | None = None


def named_files(folder: Path) -> dict[str, Path]:
    """By their paths within the folder, without .gz."""
    files = files_in(folder)
    check_limit(str(folder), "files in a folder", len(files), "samples")
    return {
        composed(file.relative_to(folder).as_posix()).removesuffix(".gz"): file
        for file in files
        if not _NO_SAMPLES.match(file.name)
    }


def _usual_pattern(names: list[str]) -> str:
    """The ending that all the files of the commonest type share."""
    commonest = Counter(Path(name).suffix for name in names).most_common(1)[0][0]
    shared = commonprefix([name[::-1] for name in names if Path(name).suffix == commonest])[::-1]
    ending = re.search(r"[._/][A-Za-z].*", shared)
    return "*" + (ending[0] if ending else "")


def files_by_name(folder: Path, files: dict[str, Path], pattern: str | None) -> list[SampleFile]:
    names, found = list(files), dict[str, SampleFile]()
    for index, label in ids_in_labels(names, pattern or _usual_pattern(names)).items():
        own = SampleFile(files[names[index]], label)
        if (first := found.setdefault(label, own)) is not own:
            raise BencoxError(
                f"{first.path} and {own.path} are both of the sample '{label}'. Keep one, or say"
                ' which files hold the expression, as in `expression_samples: "*/quant.sf"`.'
            )
    if not found:
        raise BencoxError(
            f"{folder} has no file like '{pattern}', only such as {listing(names, 3)}. Correct"
            " `expression_samples`, in which * is the id."
        )
    return list(found.values())


def files_by_sheet(folder: Path, files: dict[str, Path], sheet: PathLike) -> list[SampleFile]:
    with open_table(sheet, [*_FILE, *_SAMPLE]) as table:
        rows = list(table.rows)
    file, sample, case = (table.find(*names) for names in (_FILE, _SAMPLE, _CASE))
    if file is None or sample is None:
        raise BencoxError(
            f"{table.origin} has the columns {listing(table.header)}. A sample sheet needs File"
            " Name and Sample ID."
        )
    if (kind := table.find("data type")) is not None:  # a cart may hold mutations too
        rows = [row for row in rows if "gene expression" in name_key(row[1][kind])] or rows
    types = [i for i, name in enumerate(table.header) if name_key(name) in SAMPLE_TYPE_COLUMNS]
    directory, located = table.find("file id"), dict[str, list[Path]]()
    for within_folder, path in files.items():
        located.setdefault(Path(within_folder).name, []).append(path)
    found, uses = [], Counter[str]()
    for line, cells in sorted(rows, key=lambda row: row[1][file]):
        place, name = f"{table.origin}, line {line}", Path(cells[file].removesuffix(".gz"))
        within = name.parent.name if directory is None else cells[directory]
        paths = located.get(name.name, [])
        if len(paths := [own for own in paths if own.parent.name == within] or paths) != 1:
            raise BencoxError(
                f"{place}: {folder} has {len(paths) or 'no'} files named {cells[file]}. Download"
                " what is missing, and use the sample sheet of the same download."
            )
        # A file of pooled samples lists them all.
        label, patient = ("" if i is None else cells[i].split(", ")[0] for i in (sample, case))
        if is_missing(label):
            raise BencoxError(f"{place}: the sample is missing. Add it, or remove the row.")
        donor = Donor(patient or label, by_all_clues(tissue_of_words(cells[i]) for i in types))
        uses[label] += 1  # a sample may have been sequenced twice
        label += f" ({uses[label]})" if uses[label] > 1 else ""
        found.append(SampleFile(paths[0], label, donor))
    return found
