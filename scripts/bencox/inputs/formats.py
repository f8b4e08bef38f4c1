"""Open a table by its file's ending: text, which may be compressed, a workbook, or Parquet."""

import gzip
import itertools
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bencox.errors import BencoxError, listing
from bencox.files import PathLike
from bencox.inputs.frames import frame_rows
from bencox.inputs.limits import check_limit
from bencox.inputs.table import SAMPLE_ROWS, Row, Table
from bencox.inputs.text_table import open_text_table


class Layout(NamedTuple):
    """What a user may have to say about a file."""

    decimal: str | None = None
    sheet: str | None = None


DEFAULT_LAYOUT = Layout()


def frame_table(
    origin: str, header: list[str], frames: Iterable[pd.DataFrame], decimal: str | None
) -> Table:
    """A table whose columns have types already. `frames` hold its rows, batch by batch."""
    stored = (row for frame in frames for row in frame_rows(frame, decimal or "."))
    rows: Iterator[Row] = ((line, row) for line, row in enumerate(stored, 2) if not row.empty)
    sample = list(itertools.islice(rows, SAMPLE_ROWS))
    if not header:
        raise BencoxError(f"{origin} is empty. Give a table with a header and rows.")
    header = [name.strip() for name in header]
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
def _open_zip(path: Path, expected: Collection[str]) -> Iterator[Table]:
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
        if len(names) != 1 or encrypted or names[0].lower().endswith((".xlsx", ".parquet", ".gz")):
            raise BencoxError(
                f"{path} holds {listing(names)}, and a zip can be read only if it holds one text"
                " table, without a password. Unzip it, and name the table."
            )
        check_limit(str(path), "bytes in a table", members[0].file_size)
        with open_text_table(archive.open(members[0]), str(path), expected) as table:
            yield table


@contextmanager
def _open_text(path: Path, expected: Collection[str]) -> Iterator[Table]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as stream, open_text_table(stream, str(path), expected) as table:
        yield table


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
    if layout.sheet and ending != ".xlsx":
        raise BencoxError(f"{path} is no .xlsx workbook, so it has no sheet. Remove `sheet`.")
    check_limit(str(path), "bytes in a table", path.stat().st_size)
    decimal = layout.decimal or usual.decimal
    opened: AbstractContextManager[Table]
    if ending == ".parquet":
        opened = _open_parquet(path, decimal)
    elif ending == ".xlsx":
        from bencox.inputs.workbook import open_sheet  # only those who use it wait for openpyxl

        opened = open_sheet(path, expected, decimal or ".", layout.sheet, usual.sheet)
    else:
        opened = (_open_zip if ending == ".zip" else _open_text)(path, expected)
    with opened as table:
        if decimal and (layout.decimal or not table.shows_decimal):
            table.decimal = decimal
        yield table
