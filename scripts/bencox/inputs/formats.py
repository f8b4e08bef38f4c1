"""Open a table by its file's ending: text, which may be compressed, a workbook, Parquet, or a
data set of Stata, SAS or SPSS."""

import gzip
import itertools
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bencox.errors import BencoxError, listing
from bencox.files import PathLike
from bencox.inputs.frames import frame_rows
from bencox.inputs.limits import LIMITS, check_limit
from bencox.inputs.table import SAMPLE_ROWS, Row, Table
from bencox.inputs.text_table import open_text_table
from bencox.labels import composed


class Layout(NamedTuple):
    """What a user may have to say about a file."""

    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None


DEFAULT_LAYOUT = Layout()
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# Each with its program, and pyreadstat's function for it.
DATA_SETS = {
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
}


def frame_table(
    origin: str, header: list[str], frames: Iterable[pd.DataFrame], decimal: str | None
) -> Table:
    """A table whose columns have types already. `frames` hold its rows, batch by batch."""
    stored = (row for frame in frames for row in frame_rows(frame, decimal or "."))
    rows: Iterator[Row] = ((line, row) for line, row in enumerate(stored, 2) if not row.empty)
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    if not header:
        raise BencoxError(f"{origin} is empty. Give a table with a header and rows.")
    header = [composed(name.strip()) for name in header]
    return Table(origin, header, sample, itertools.chain(sample, rows), decimal or ".")


def _with_range(frames: Iterable[pd.DataFrame], index: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """pandas stores evenly spaced ids as a start and a step, and not as a column."""
    labels = iter(range(index["start"], index["stop"], index["step"]))
    for frame in frames:
        yield pd.concat([pd.Series(list(itertools.islice(labels, len(frame)))), frame], axis=1)


@contextmanager
def _open_parquet(path: Path, decimal: str | None) -> Iterator[Table]:
    try:
        with pq.ParquetFile(path) as file:
            check_limit(str(path), "rows", file.metadata.num_rows)
            check_limit(str(path), "columns", file.metadata.num_columns)
            # pandas stores a frame's index last, where a table has its labels first.
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            names = sorted(file.schema_arrow.names, key=lambda name: name not in index)
            header = ["" if name.startswith("__index_level") else name for name in names]
            frames: Iterable[pd.DataFrame] = (
                batch.select(names).to_pandas(ignore_metadata=True)
                for batch in file.iter_batches(max(1, 20_000_000 // max(len(names), 1)))
            )
            for stored in index:
                if isinstance(stored, dict) and (stored["name"] or stored["start"]):
                    header, frames = [stored["name"] or "", *header], _with_range(frames, stored)
            yield frame_table(str(path), header, frames, decimal)
    except pa.ArrowException as error:
        raise BencoxError(
            f"{path} is not a readable Parquet file ({error}). Save it again."
        ) from None


@contextmanager
def _open_data_set(path: Path, decimal: str | None, encoding: str | None) -> Iterator[Table]:
    """A value that has a label is read as that label."""
    import pyreadstat  # only those who use it wait for it

    program, reader = DATA_SETS[path.suffix.lower()]
    try:
        frame, about = getattr(pyreadstat, reader)(
            str(path), encoding=encoding, row_limit=LIMITS["rows"] + 1
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise BencoxError(
            f"{path} is not a readable {program} file ({error}). Save it again, or name its"
            " `encoding`."
        ) from None
    check_limit(str(path), "rows", len(frame))
    frame = pyreadstat.set_value_labels(frame, about, formats_as_category=False)
    yield frame_table(str(path), list(frame.columns), [frame], decimal)


@contextmanager
def _open_zip(path: Path, expected: Collection[str], encoding: str | None) -> Iterator[Table]:
    if not zipfile.is_zipfile(path):
        raise BencoxError(f"{path} is not a whole zip file. Download or save it again.")
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        names = [member.filename for member in members]
        encrypted = any(member.flag_bits & 1 for member in members)
        binary = (".xlsx", ".xlsm", ".parquet", ".gz", *DATA_SETS)
        if len(names) != 1 or encrypted or names[0].lower().endswith(binary):
            raise BencoxError(
                f"{path} holds {listing(names)}, and a zip can be read only if it holds one text"
                " table, without a password. Unzip it, and name the table."
            )
        check_limit(str(path), "bytes in a table", members[0].file_size)
        with open_text_table(archive.open(members[0]), str(path), expected, encoding) as table:
            yield table


def _counted_first(
    rows: Iterator[Row], opener: Callable[[], IO[bytes]], table: Table
) -> Iterator[Row]:
    """A glance at the lines refuses too many of them at once, before memory fills with rows."""
    count = 2 - table.sample[0][0] if table.sample else 0
    with opener() as stream:
        while chunk := stream.read(1 << 22):
            count += len(re.findall(rb'\n["\w]', chunk))
            check_limit(table.origin, "rows", count)
            check_limit(table.origin, "bytes in a table", stream.tell())
    yield from rows


@contextmanager
def _open_text(path: Path, expected: Collection[str], encoding: str | None) -> Iterator[Table]:
    opener: Any = partial(gzip.open if path.suffix.lower() == ".gz" else open, path, "rb")
    with open_text_table(opener(), str(path), expected, encoding) as table:
        table.rows = _counted_first(table.rows, opener, table)
        yield table


def is_workbook(path: Path) -> bool:
    """Many programs give tab-separated text the ending .xls."""
    if (ending := path.suffix.lower()) != ".xls":
        return ending in WORKBOOKS
    with path.open("rb") as file:
        return file.read(4) in (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")


@contextmanager
def open_table(
    file: PathLike,
    expected: Collection[str] = (),
    layout: Layout = DEFAULT_LAYOUT,
    usual: Layout = DEFAULT_LAYOUT,
) -> Iterator[Table]:
    """The `expected` names help to find the header. `layout` is what the user declared, and
    `usual` applies where both that and the file leave it open."""
    path, ending = Path(file), Path(file).suffix.lower()
    if not path.is_file():
        raise BencoxError(f"{path} is not a file. Check the path.")
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        raise BencoxError(f"{path} is an archive. Unpack it, and name the table in it.")
    if layout.sheet and not is_workbook(path):
        raise BencoxError(f"{path} is no Excel workbook, so it has no sheet. Remove `sheet`.")
    check_limit(str(path), "bytes in a table", path.stat().st_size)
    decimal = layout.decimal or usual.decimal
    opened: AbstractContextManager[Table]
    if ending == ".parquet":
        opened = _open_parquet(path, decimal)
    elif ending in DATA_SETS:
        opened = _open_data_set(path, decimal, layout.encoding)
    elif is_workbook(path):
        from bencox.inputs.workbook import open_sheet  # only those who use it wait for openpyxl

        opened = open_sheet(path, expected, decimal or ".", layout.sheet, usual.sheet)
    else:
        opened = (_open_zip if ending == ".zip" else _open_text)(path, expected, layout.encoding)
    with opened as table:
        if decimal and (layout.decimal or not table.shows_decimal):
            table.decimal = decimal
        yield table
