"""One sheet of an Excel workbook."""

import itertools
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import openpyxl

from bencox.errors import BencoxError, listing
from bencox.inputs.frames import cell_text
from bencox.inputs.limits import check_limit
from bencox.inputs.table import HEADER_WITHIN_ROWS, Row, Table, assemble
from bencox.labels import name_key


def _load(path: Path, values: bool) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        check_limit(str(path), "bytes in a table", size)
        return openpyxl.load_workbook(path, read_only=True, data_only=values)
    except (zipfile.BadZipFile, KeyError) as error:
        raise BencoxError(f"{path} is not an Excel workbook ({error}). Save it again.") from None


def _rows(origin: str, values: Any, formulas: Any, decimal: str) -> Iterator[Row]:
    values.reset_dimensions()
    formulas.reset_dimensions()
    # A sheet's cells have fixed columns, so a short header must not pass for one of R's.
    width = max(map(len, itertools.islice(values.values, HEADER_WITHIN_ROWS)), default=0)
    as_typed = enumerate(formulas.rows, 1)  # read only as far as an empty cell makes it needed
    for number, row in enumerate(values.rows, 1):
        # A formula whose result is empty text has another type.
        if empty := [i for i, c in enumerate(row) if c.value is None and c.data_type == "n"]:
            typed = next(cells for line, cells in as_typed if line == number)
            for cell in (typed[i] for i in empty if typed[i].data_type == "f"):
                raise BencoxError(
                    f"{origin}, cell {cell.coordinate}: the formula has no stored result. Open"
                    " the workbook in a spreadsheet program, and save it."
                )
        yield number, [cell_text(cell.value, decimal) for cell in row] + [""] * (width - len(row))


@contextmanager
def open_sheet(
    path: Path, expected: Collection[str], decimal: str, sheet: str | None, usual: str | None
) -> Iterator[Table]:
    """The named `sheet`; or else the `usual` one if the workbook has it, or its first visible."""
    with closing(_load(path, True)) as values, closing(_load(path, False)) as formulas:
        titles = {name_key(own.title): own.title for own in values.worksheets}
        visible = [own.title for own in values.worksheets if own.sheet_state == "visible"]
        if sheet and name_key(sheet) not in titles:
            raise BencoxError(
                f"{path} has no sheet '{sheet}'. Choose from {listing(titles.values())}."
            )
        title = titles.get(name_key(sheet or usual or ""), [*visible, *titles.values()][0])
        others = [name for name in titles.values() if name != title]
        origin = f"{path}, sheet '{title}'" if others else str(path)
        try:
            rows = _rows(origin, values[title], formulas[title], decimal)
            yield assemble(origin, rows, expected, "")
        except BencoxError as error:
            if sheet or not others:
                raise
            raise BencoxError(
                f"{error} If the data are on another sheet, {listing(others)}, name it with"
                " `sheet` (for the matrix of a cohort, `expression_sheet`)."
            ) from None


def sheet_rows(path: Path) -> Iterator[Row]:
    """The rows of the first visible sheet, as they stand."""
    with closing(_load(path, True)) as values, closing(_load(path, False)) as formulas:
        title = min(values.worksheets, key=lambda own: own.sheet_state != "visible").title
        yield from _rows(str(path), values[title], formulas[title], ".")
