"""A table as people save it, streamed as a header and rows of text."""

import csv
import gzip
import io
import itertools
import statistics
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bencox.errors import BencoxError, listing
from bencox.files import PathLike
from bencox.inputs.frames import cell_text, frame_rows
from bencox.inputs.limits import LIMITS, check_limit
from bencox.inputs.numbers import decimal_mark
from bencox.labels import name_key

Row = tuple[int, Sequence[str]]
HEADER_WITHIN_ROWS = 30
SAMPLE_ROWS, SAMPLE_CELLS = 300, 200_000


@dataclass
class Table:
    origin: str
    header: list[str]
    sample: list[Row]  # the first rows, to look at without consuming `rows`
    rows: Iterator[Row]
    decimal: str

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        return next(
            (i for name in names if (i := find_column(self.header, name, self.origin)) is not None),
            None,
        )

    def column(self, name: str) -> int:
        return require_column(self.header, name, self.origin)


def find_column(header: list[str], name: str, origin: str) -> int | None:
    key = name_key(name)
    found = [index for index, label in enumerate(header) if name_key(label) == key]
    if len(found) > 1:
        raise BencoxError(f"{origin} has {len(found)} columns named '{name}'. Rename all but one.")
    return found[0] if found else None


def require_column(header: list[str], name: str, origin: str) -> int:
    if (index := find_column(header, name, origin)) is None:
        raise BencoxError(
            f"{origin} has no column '{name}'. Its columns are {listing(header, 40)}. "
            "Correct the name, or the file's header."
        )
    return index


def _header_position(sample: list[Row], expected: Collection[str]) -> tuple[int, int]:
    """Which row is the header, and how many of the expected names it holds."""
    keys = {name_key(name) for name in expected}
    hits = [
        len(keys.intersection(map(name_key, cells))) for _, cells in sample[:HEADER_WITHIN_ROWS]
    ]
    filled = [sum(map(bool, cells)) for _, cells in sample[:HEADER_WITHIN_ROWS]]
    # Titles and comments above the header fill few cells, or start with a hash.
    least = min(max(filled), max(2, max(filled) // 2 + 1))
    wide = [i for i, count in enumerate(filled) if count >= least - bool(hits[i])]
    plain = [i for i in wide if not sample[i][1][0].startswith("#")] or wide
    position = max(plain, key=lambda i: (hits[i], -i))
    return position, hits[position]


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        stripped = list(map(str.strip, cells))
        if any(stripped):
            yield number, stripped


def _assemble(
    origin: str, source: Iterable[Row], expected: Collection[str], separator: str
) -> Table:
    rows, sample, size = _filled(source), [], 0
    for row in rows:
        sample.append(row)
        size += len(row[1])
        if len(sample) >= SAMPLE_ROWS or (size > SAMPLE_CELLS and len(sample) > 10):
            break
    if not sample:
        raise BencoxError(f"{origin} is empty. Give a table with a header and rows.")
    position, _ = _header_position(sample, expected)
    header, sample = list(sample[position][1]), sample[position + 1 :]
    longer = [cells for _, cells in sample if len(cells) == len(header) + 1]
    if len(longer) == len(sample) and any(cells[-1] for cells in longer):
        header = ["", *header]  # R writes no header cell above the row names
    while not header[-1] and not any("".join(cells[len(header) - 1 :]) for _, cells in sample):
        header = header[:-1]

    def squared(body: Iterable[Row]) -> Iterator[Row]:
        for count, (number, cells) in enumerate(body, 1):
            check_limit(origin, "rows", count)
            if any(cells[len(header) :]) or (separator and len(cells) < len(header)):
                raise BencoxError(
                    f"{origin}, line {number}: the row has {len(cells):,} cells but the header has"
                    f" {len(header):,}. Complete or remove the row, and quote text that holds the"
                    " separator."
                )
            yield number, list(cells[: len(header)]) + [""] * (len(header) - len(cells))

    sample = list(squared(sample))
    decimal = decimal_mark((cell for _, cells in sample for cell in cells), separator)
    return Table(origin, header, sample, itertools.chain(sample, squared(rows)), decimal)


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader, last = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield last + 1, cells
        last = reader.line_num


def _without_runaway_quotes(rows: Iterable[Row], separator: str, origin: str) -> Iterator[Row]:
    """An unclosed quote in the last column would swallow the rows below it without a trace."""
    for number, cells in rows:
        if cells and "\n" in cells[-1] and cells[-1].count(separator) >= len(cells) - 1:
            raise BencoxError(
                f"{origin}, line {number}: a quotation mark is not closed. Close or remove it."
            )
        yield number, cells


def _choose_separator(lines: list[str], expected: Collection[str]) -> str:
    def merit(separator: str) -> tuple[int, int]:
        try:
            sample = list(_filled(_split(lines, separator)))
        except csv.Error:  # a long line that this separator does not cut
            sample = []
        if not sample:
            return 0, 0
        width = statistics.median_high(len(cells) for _, cells in sample)
        return _header_position(sample, expected)[1], width

    best = max("\t;,|", key=merit)
    return best if merit(best)[1] > 1 or merit(" ") <= merit(best) else " "


def _lines(text: IO[str], origin: str) -> Iterator[str]:
    size = 0
    while line := text.readline(LIMITS["characters in a line"] + 1):
        size += len(line)
        check_limit(origin, "characters in a line", len(line))
        check_limit(origin, "bytes in a table", size)
        yield line


@contextmanager
def open_text_table(
    stream: IO[bytes], origin: str, expected: Collection[str] = ()
) -> Iterator[Table]:
    """Read delimited text. The `expected` column names help to find the header."""
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    try:
        lines, first, size = _lines(text, origin), [], 0
        for line in lines:
            first.append(line)
            size += len(line)
            if len(first) >= 2 * HEADER_WITHIN_ROWS or (size > SAMPLE_CELLS and len(first) > 10):
                break
        if first and first[0].startswith("version https://git-lfs"):
            raise BencoxError(
                f"{origin} is a Git LFS pointer, not the data. Run `git lfs pull` in the checkout, "
                "or download the study's archive from cBioPortal."
            )
        separator = _choose_separator(first, expected)
        rows = _split(itertools.chain(first, lines), separator)
        yield _assemble(
            origin, _without_runaway_quotes(rows, separator, origin), expected, separator
        )
    except UnicodeDecodeError:
        raise BencoxError(
            f"{origin} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BencoxError(f"{origin} is damaged or cut short ({error}). Save it again.") from None
    finally:
        text.close()


def _excel_rows(path: Path, decimal: str) -> Iterator[Row]:
    import openpyxl

    try:
        check_limit(
            str(path),
            "bytes in a table",
            sum(part.file_size for part in zipfile.ZipFile(path).infolist()),
        )
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise BencoxError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
    try:
        sheet = book.worksheets[0]
        sheet.reset_dimensions()
        # A sheet's cells have fixed columns, so a short header must not pass for one of R's.
        width = max(map(len, itertools.islice(sheet.values, HEADER_WITHIN_ROWS)), default=0)
        for number, row in enumerate(sheet.values, 1):
            yield number, [cell_text(value, decimal) for value in row] + [""] * (width - len(row))
    finally:
        book.close()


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


@contextmanager
def _open_parquet(path: Path, decimal: str | None) -> Iterator[Table]:
    try:
        with pq.ParquetFile(path) as file:
            check_limit(str(path), "rows", file.metadata.num_rows)
            # pandas stores a frame's index last, where a table has its labels first.
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            names = sorted(file.schema_arrow.names, key=lambda name: name not in index)
            header = ["" if name.startswith("__index_level") else name for name in names]
            frames = (
                batch.select(names).to_pandas(ignore_metadata=True)
                for batch in file.iter_batches(max(1, 20_000_000 // max(len(names), 1)))
            )
            yield frame_table(str(path), header, frames, decimal)
    except pa.ArrowException as error:
        raise BencoxError(
            f"{path} is not a readable Parquet file ({error}). Save it again."
        ) from None


@contextmanager
def open_table(
    file: PathLike, expected: Collection[str] = (), decimal: str | None = None
) -> Iterator[Table]:
    """Read CSV or TSV (also gzipped), a workbook's first sheet, or Parquet, by its ending."""
    path, ending = Path(file), Path(file).suffix.lower()
    if not path.is_file():
        raise BencoxError(f"{path} is not a file. Check the path.")
    check_limit(str(path), "bytes in a table", path.stat().st_size)
    if ending == ".parquet":
        with _open_parquet(path, decimal) as table:
            yield table
        return
    if ending == ".xlsx":
        table = _assemble(str(path), _excel_rows(path, decimal or "."), expected, "")
        table.decimal = decimal or table.decimal
        yield table
        return
    opener: Any = gzip.open if ending == ".gz" else open
    with opener(path, "rb") as stream, open_text_table(stream, str(path), expected) as table:
        table.decimal = decimal or table.decimal
        yield table
