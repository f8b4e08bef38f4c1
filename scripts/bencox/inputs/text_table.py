"""Delimited text, whatever its separator, and GEO's series matrices."""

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

from bencox.errors import BencoxError
from bencox.inputs.limits import LIMITS, check_limit
from bencox.inputs.table import (
    HEADER_WITHIN_ROWS,
    SAMPLE_CELLS,
    Row,
    Table,
    assemble,
    filled_rows,
    header_position,
    table_of_columns,
)

_GEO_REMARK = re.compile(r'"?!(series|sample|platform)_', re.IGNORECASE)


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
    def merit(separator: str) -> tuple[int, int]:
        try:
            sample = list(filled_rows(_split(lines, separator)))
        except csv.Error:  # a long line that this separator does not cut
            sample = []
        if not sample:
            return 0, 0
        width = statistics.median_high(len(cells) for _, cells in sample)
        return header_position(sample, expected)[1], width

    best = max("\t;,|", key=merit)
    return best if merit(best)[1] > 1 or merit(" ") <= merit(best) else " "


def _lines(text: IO[str], origin: str, geo_remarks: list[str]) -> Iterator[str]:
    """GEO's remarks are moved to `geo_remarks`, and leave empty lines."""
    size = 0
    while line := text.readline(LIMITS["characters in a line"] + 1):
        size += len(line)
        check_limit(origin, "characters in a line", len(line))
        check_limit(origin, "bytes in a table", size)
        if _GEO_REMARK.match(line):
            geo_remarks.append(line)
            line = "\n"
        yield line


def _geo_samples(origin: str, remarks: list[str], separator: str) -> Table | None:
    """The samples' attributes. A characteristic goes by its own key, since GEO shifts a sample's
    later ones up a line where it lacks one."""
    rows = [next(_split([line], separator))[1] for line in remarks]
    rows = [cells for cells in rows if cells[0].lower().startswith("!sample_")]
    samples, columns = max(map(len, rows), default=1) - 1, dict[str, list[str]]()
    for label, *cells in rows:
        for sample, cell in enumerate(cells):
            name, value = label[len("!Sample_") :], cell
            if name.startswith("characteristics") and ":" in cell:
                name, _, value = cell.partition(":")
            columns.setdefault(name.strip(), [""] * samples)[sample] = value.strip()
    return table_of_columns(origin, columns) if columns else None


@contextmanager
def _decoded(stream: IO[bytes], origin: str) -> Iterator[IO[str]]:
    with io.TextIOWrapper(stream, "utf-8-sig", newline="") as text:
        try:
            yield text
        except UnicodeDecodeError:
            raise BencoxError(
                f"{origin} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
            ) from None
        except (csv.Error, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise BencoxError(
                f"{origin} is damaged or cut short ({error}). Save it again."
            ) from None


def ragged_rows(stream: IO[bytes], origin: str) -> Iterator[Row]:
    """The rows of a file that has no header, and whose rows may differ in length."""
    with _decoded(stream, origin) as text:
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
    stream: IO[bytes], origin: str, expected: Collection[str] = (), quoted: bool = True
) -> Iterator[Table]:
    """The `expected` column names help to find the header."""
    remarks: list[str] = []
    with _decoded(stream, origin) as text:
        lines, first, size, filled = _lines(text, origin, remarks), [], 0, 0
        for line in lines:
            first.append(line)
            size, filled = size + len(line), filled + bool(line.strip())
            if filled >= 2 * HEADER_WITHIN_ROWS or (size > SAMPLE_CELLS and filled > 10):
                break
        if first and first[0].startswith("version https://git-lfs"):
            raise BencoxError(
                f"{origin} is a Git LFS pointer, not the data. Run `git lfs pull` in the checkout, "
                "or download the study's archive from cBioPortal."
            )
        separator, lines = _choose_separator(first, expected), itertools.chain(first, lines)
        if separator == "\t" and not quoted:
            rows = _split_at_every_tab(lines)
        else:
            rows = _without_runaway_quotes(_split(lines, separator), separator, origin)
        table = assemble(origin, rows, expected, separator)
        table.about_samples = table.about_samples or _geo_samples(origin, remarks, separator)
        yield table
