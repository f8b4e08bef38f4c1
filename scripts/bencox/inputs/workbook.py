"""One sheet of an Excel workbook."""

import itertools
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bencox.errors import BencoxError, listing
from bencox.inputs.frames import cell_text
from bencox.inputs.limits import check_limit
from bencox.inputs.table import HEADER_WITHIN_ROWS, Row, Table, assemble
from bencox.labels import name_key


class Sheet(NamedTuple):
    title: str
    visible: bool
    rows: Callable[[str, str], Iterator[Row]]  # given its origin and its decimal mark


def _rows(values: Any, formulas: Any, origin: str, decimal: str) -> Iterator[Row]:
    values.reset_dimensions()
    formulas.reset_dimensions()
    # A sheet's cells have fixed columns, so a short header must not pass for one of R's.
    width = max(map(len, itertools.islice(values.values, HEADER_WITHIN_ROWS)), default=0)
    as_typed = enumerate(formulas.rows, 1)  # read only as far as an empty cell makes it needed
    for number, row in enumerate(values.rows, 1):
        check_limit(origin, "lines, with the empty ones", number, "rows")
        # A formula whose result is empty text has another type.
        if empty := [i for i, c in enumerate(row) if c.value is None and c.data_type == "n"]:
            typed = next(cells for line, cells in as_typed if line == number)
            for cell in (typed[i] for i in empty if typed[i].data_type == "f"):
                raise BencoxError(
                    f"{origin}, cell {cell.coordinate}: the formula has no stored result. Open"
                    " the workbook in a spreadsheet program, and save it."
                )
        yield number, [cell_text(cell.value, decimal) for cell in row] + [""] * (width - len(row))


def _rows_of_xls(book: CalamineWorkbook, title: str, origin: str, decimal: str) -> Iterator[Row]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    for number, cells in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield number, [cell_text(cell, decimal) for cell in cells]


@contextmanager
def _sheets(path: Path) -> Iterator[list[Sheet]]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        try:
            if path.suffix.lower() == ".xls":
                book, visible = CalamineWorkbook.from_filelike(file), SheetVisibleEnum.Visible
                sheets = [
                    Sheet(own.name, own.visible == visible, partial(_rows_of_xls, book, own.name))
                    for own in book.sheets_metadata
                ]
            else:
                size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
                check_limit(str(path), "bytes in a table", size)
                values, formulas = (
                    stack.enter_context(closing(openpyxl.load_workbook(file, True, data_only=own)))
                    for own in (True, False)
                )
                sheets = [
                    Sheet(own.title, own.sheet_state == "visible", partial(_rows, own, typed))
                    for own, typed in zip(values.worksheets, formulas.worksheets, strict=True)
                ]
        except (zipfile.BadZipFile, CalamineError, KeyError, OSError) as error:
            raise BencoxError(
                f"{path} is not an Excel workbook, or has a password ({error}). Save it again."
            ) from None
        yield sorted(sheets, key=lambda own: not own.visible)


@contextmanager
def open_sheet(
    path: Path, expected: Collection[str], decimal: str, sheet: str | None, usual: str | None
) -> Iterator[Table]:
    """The named `sheet`; or else the `usual` one if the workbook has it, or its first visible."""
    with _sheets(path) as sheets:
        named = {name_key(own.title): own for own in sheets}
        if sheet and name_key(sheet) not in named:
            titles = listing(own.title for own in sheets)
            raise BencoxError(f"{path} has no sheet '{sheet}'. Choose from {titles}.")
        chosen = named.get(name_key(sheet or usual or ""), sheets[0])
        others = [own.title for own in sheets if own is not chosen]
        origin = f"{path}, sheet '{chosen.title}'" if others else str(path)
        try:
            yield assemble(origin, chosen.rows(origin, decimal), expected, "", whole=False)
        except BencoxError as error:
            if sheet or not others:
                raise
            raise BencoxError(
                f"{error} If the data are on another sheet, {listing(others)}, name it with"
                " `sheet` (for the matrix of a cohort, `expression_sheet`)."
            ) from None


def sheet_rows(path: Path) -> Iterator[Row]:
    """The rows of the first visible sheet, as they stand."""
    with _sheets(path) as sheets:
        yield from sheets[0].rows(str(path), ".")
