"""Delimited text, whatever its separator and its encoding."""

import csv
import gzip
import io
import itertools
import re
import statistics
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from bencox.errors import BencoxError
from bencox.inputs import geo
from bencox.inputs.limits import LIMITS, check_limit
from bencox.inputs.table import (
    HEADER_WITHIN_ROWS,
    SAMPLE_CELLS,
    Row,
    Table,
    assemble,
    filled_rows,
    header_position,
)
from bencox.labels import composed

SEPARATORS = "\t;,|"
BYTES_TO_DETECT = 32_000_000
FORMATS = "text, .xlsx, .xlsm, .xls, .parquet, .dta, .sas7bdat, .xpt and .sav"


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader, last = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield last + 1, cells
        last = reader.line_num


def _split_at_every_tab(lines: Iterable[str]) -> Iterator[Row]:
    """As cBioPortal reads its files: a lone quotation mark is text."""
    for number, line in enumerate(lines, 1):
        cells = line.rstrip("\r\n").split("\t")
        yield number, [re.sub(r'^"(.*)"$', r"\1", c) for c in cells] if '"' in line else cells


def _without_runaway_quotes(rows: Iterable[Row], separator: str, origin: str) -> Iterator[Row]:
    """An unclosed quote in the last column would swallow the rows below it without a trace."""
    for number, cells in rows:
        if cells and "\n" in cells[-1] and cells[-1].count(separator) >= len(cells) - 1:
            raise BencoxError(
                f"{origin}, line {number}: a quotation mark is not closed. Close or remove it."
            )
        yield number, cells


def _choose_separator(lines: list[str], expected: Collection[str]) -> str:
    filled = list(filter(str.strip, lines))

    def merit(separator: str) -> tuple[int, int]:
        try:
            sample = list(filled_rows(_split(filled, separator)))
        except csv.Error:  # a long line that this separator does not cut
            sample = []
        if not sample:
            return 0, 0
        width = statistics.median_high(len(cells) for _, cells in sample)
        return header_position(sample, expected)[1], width

    best = max(SEPARATORS, key=merit)
    return best if merit(best)[1] > 1 or merit(" ") <= merit(best) else " "


def _lines(text: IO[str], origin: str, geo_remarks: list[str]) -> Iterator[str]:
    """GEO's remarks are moved to `geo_remarks`, and leave empty lines."""
    size, count = 0, 0
    while line := text.readline(LIMITS["characters in a line"] + 1):
        size, count = size + len(line), count + 1
        check_limit(origin, "lines, with the empty ones", count, "rows")
        check_limit(origin, "bytes in a table", size)
        check_limit(origin, "characters in a line", len(line))
        if len(line) >= LIMITS["columns"]:
            check_limit(origin, "columns", 1 + max(map(line.count, SEPARATORS + " ")))
        if geo.REMARK.match(line := composed(line.removeprefix("\N{BYTE ORDER MARK}"))):
            geo_remarks.append(line)
            line = "\n"
        yield line


@contextmanager
def _decoded(stream: IO[bytes], origin: str, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    try:
        with io.BufferedReader(stream, BYTES_TO_DETECT) as buffered:  # type: ignore[type-var]
            found = chardet.detect(
                buffered.peek(),
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                max_bytes=BYTES_TO_DETECT,
            )
            if not (encoding := encoding or found["encoding"]):
                raise BencoxError(
                    f"{origin} is a binary file ({found['mime_type']}), and no table that bencox"
                    f" reads. By their endings, it reads {FORMATS}; and text as .gz or .zip."
                    " Export the table as one of those."
                )
            # ASCII is UTF-8, which the rest of a longer file may need.
            encoding = {"ascii": "utf-8"}.get(encoding, encoding)
            with io.TextIOWrapper(buffered, encoding, newline="") as text:
                yield text
    except UnicodeError:
        raise BencoxError(
            f"{origin} is not {encoding} text throughout. Name its encoding, as in `encoding:"
            " cp1252` (for `predict`, --encoding), or save it as 'CSV UTF-8' or as .xlsx."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise BencoxError(f"{origin} is damaged or cut short ({error}). Save it again.") from None


def ragged_rows(stream: IO[bytes], origin: str) -> Iterator[Row]:
    """The rows of a file that has no header, and whose rows may differ in length."""
    with _decoded(stream, origin, None) as text:
        lines = _lines(text, origin, [])
        first = list(itertools.islice(lines, 2 * HEADER_WITHIN_ROWS))
        lines = itertools.chain(first, lines)
        if any("\t" in line.strip() for line in first):
            yield from _split_at_every_tab(lines)
        else:
            separator = _choose_separator(first, ())
            for number, cells in _split(lines, separator):
                if any("\n" in cell for cell in cells):
                    raise BencoxError(
                        f"{origin}, line {number}: a quotation runs past the end of the line. Close"
                        " it, or remove the line break."
                    )
                yield number, cells


@contextmanager
def open_text_table(
    stream: IO[bytes],
    origin: str,
    expected: Collection[str] = (),
    encoding: str | None = None,
    quoted: bool = True,
) -> Iterator[Table]:
    """The `expected` column names help to find the header."""
    remarks: list[str] = []
    with _decoded(stream, origin, encoding) as text:
        lines, first, size, filled = _lines(text, origin, remarks), [], 0, 0
        for line in lines:
            first.append(line)
            size, filled = size + len(line), filled + bool(line.strip())
            if filled >= 2 * HEADER_WITHIN_ROWS or (size > SAMPLE_CELLS and filled > 10):
                break
        if first and first[0].startswith("version https://git-lfs"):
            study = found[1] if (found := re.search(r"public/([^/:]+)", origin)) else "<study>"
            raise BencoxError(
                f"{origin} is a Git LFS pointer, not the data. In the checkout, run `git -c"
                f' lfs.fetchexclude="" lfs pull -I public/{study}`, or download the study\'s'
                " archive from cBioPortal."
            )
        separator, lines = _choose_separator(first, expected), itertools.chain(first, lines)
        if separator == "\t" and not quoted:
            rows = _split_at_every_tab(lines)
        else:
            rows = _without_runaway_quotes(_split(lines, separator), separator, origin)
        about = [next(_split([own], separator))[1] for own in remarks if geo.is_about_samples(own)]
        # A platform's table leaves out the empty cells at the end of a row.
        of_platform = any(own.lower().startswith("!platform_table") for own in remarks)
        table = assemble(origin, rows, expected, separator, whole=not of_platform)
        table.encoding = text.encoding
        if about:
            table.about_samples = geo.sample_attributes(origin, about)
            table.about_samples.encoding = text.encoding
        yield table
