"""A table as people save it: a header, found below any titles, and a stream of rows of text."""

import difflib
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bencox.errors import BencoxError, listing
from bencox.inputs.limits import check_limit
from bencox.inputs.numbers import UNDECIDED, decimal_mark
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
    shows_decimal: bool = True
    # What a matrix's own format declares to be no measurement.
    annotation_columns: Collection[int] = ()
    annotation_rows: list[str] = field(default_factory=list)
    about_samples: "Table | None" = None  # that annotation, with a row for each sample
    titles: Sequence[Sequence[str]] = ()  # the rows above the header
    separator: str = ""  # these two are of a text file
    encoding: str = ""

    @property
    def read_as(self) -> list[str]:
        return [f"{self.origin} is read as {self.encoding} text."] if self.encoding else []

    @property
    def rows_above(self) -> list[Sequence[str]]:
        """Of a table that has no header: those of its rows that were taken for titles and one."""
        width = len(self.header)
        whole = [cells for cells in self.titles if 2 * sum(map(bool, cells)) > width]
        # R writes no header cell above the row names.
        return [[""] * (width - len(own)) + list(own[:width]) for own in [*whole, self.header]]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        return next(
            (i for name in names if (i := find_column(self.header, name, self.origin)) is not None),
            None,
        )

    def column(self, name: str) -> int:
        return require_column(self.header, name, self.origin)

    def set_aside(self, columns: Iterable[int]) -> None:
        """From here on, these are neither samples nor labels."""
        for column in (aside := set(columns)):
            self.header[column] = ""
        self.annotation_columns = aside.union(self.annotation_columns)

    def first_cells(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.sample]


def find_column(header: list[str], name: str, origin: str) -> int | None:
    key = name_key(name)
    found = [index for index, label in enumerate(header) if name_key(label) == key]
    if len(found) > 1:
        raise BencoxError(f"{origin} has {len(found)} columns named '{name}'. Rename all but one.")
    return found[0] if found else None


def _nearest(name: str, header: list[str]) -> list[str]:
    """Names that hold this one, as `demographic.days_to_death` does, and then its near misses."""
    key, spelling = name_key(name), {name_key(label): label for label in header}
    holding = sorted((label for label in spelling if len(key) > 3 and key in label), key=len)
    close = difflib.get_close_matches(key, spelling, 3, 0.7)
    return [spelling[label] for label in dict.fromkeys(holding + close)][:3]


def require_column(header: list[str], name: str, origin: str) -> int:
    if (index := find_column(header, name, origin)) is None:
        near = _nearest(name, header)
        known = f"The nearest: {listing(near)}" if near else f"Its columns are {listing(header)}"
        raise BencoxError(
            f"{origin} has no column '{name}'. {known}. Correct the name, or the file's header."
        )
    return index


def lists_sequenced_samples(cells: Sequence[str]) -> bool:
    """A line above a MAF's header, which may be much wider than the header."""
    return name_key(cells[0]).startswith("#sequenced_samples")


def header_position(sample: list[Row], expected: Collection[str]) -> tuple[int, int]:
    """Which row is the header, and how many of the expected names it holds."""
    keys, rows = set(map(name_key, expected)), [cells for _, cells in sample[:HEADER_WITHIN_ROWS]]
    hits = [len(keys.intersection(map(name_key, set(cells)))) for cells in rows]
    filled = [1 if lists_sequenced_samples(cells) else sum(map(bool, cells)) for cells in rows]
    # Titles and comments above the header fill few cells, or start with a hash.
    least = min(max(filled), max(2, max(filled) // 2 + 1))
    wide = [i for i, count in enumerate(filled) if count >= least - bool(hits[i])]
    plain = [i for i in wide if not rows[i][0].startswith("#")] or wide
    # A line that repeats a few words under every sample gives the unit, and names no column.
    naming = [i for i in plain if len(set(rows[i])) > min(4, filled[i] - 1)] or plain
    position = max(naming, key=lambda i: (hits[i], -i))
    return position, hits[position]


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        stripped = list(map(str.strip, cells))
        if any(stripped):
            yield number, stripped


def table_of_columns(origin: str, columns: Iterable[Sequence[str]], decimal: str = ".") -> Table:
    """Each column starts with its heading."""
    header, *cells = map(list, zip(*columns, strict=True))
    rows: list[Row] = list(enumerate(cells, 2))
    return Table(origin, header, rows[:SAMPLE_ROWS], iter(rows), decimal)


def with_patients_in_rows(table: Table, needed: Collection[str], id_name: str) -> Table:
    """A clinical table, which is transposed if the `needed` names run down its first column."""
    keys, across = set(map(name_key, needed)), list(map(name_key, table.header))
    down = set(map(name_key, [cells[0] for cells in table.rows_above] + table.first_cells(0)))
    # The row of a lone name is taken for the header, and the row of ids for a title.
    in_header = keys.intersection(across)
    lone = (
        in_header == {across[0]} and len(table.rows_above) > 1 and name_key(id_name) not in across
    )
    if len(keys.intersection(down)) <= len(in_header) and not lone:
        return table
    columns = [*map(list, table.rows_above)]
    for _, cells in table.rows:
        columns.append(list(cells))
        check_limit(table.origin, "expression values", len(columns) * len(cells))
    if name_key(id_name) not in down:
        columns[0][0] = id_name
    transposed = table_of_columns(f"{table.origin}, transposed", columns, table.decimal)
    return replace(transposed, encoding=table.encoding)


def _gct_annotation(sample: list[Row]) -> tuple[int, int] | None:
    """A GCT file's first two lines say how many columns, and rows, of annotation it has."""
    if len(sample) < 3 or sample[0][1][0] not in ("#1.2", "#1.3"):
        return None
    sizes = [int(cell) for cell in sample[1][1] if cell.isdecimal()]
    return (sizes[2], sizes[3]) if len(sizes) == 4 else (1, 0)


def assemble(
    origin: str, source: Iterable[Row], expected: Collection[str], separator: str, whole: bool
) -> Table:
    """`whole` is whether a row with too few cells is a fault."""
    rows, sample, size = filled_rows(source), [], 0
    for row in rows:
        sample.append(row)
        size += len(row[1])
        if len(sample) >= SAMPLE_ROWS or (size > SAMPLE_CELLS and len(sample) > 10):
            break
    if not sample:
        raise BencoxError(f"{origin} is empty. Give a table with a header and rows.")
    annotation_columns, annotation_rows = (gct := _gct_annotation(sample)) or (0, 0)
    position = 2 if gct else header_position(sample, expected)[0]
    titles = [cells for _, cells in sample[:position]]
    header, sample = list(sample[position][1]), sample[position + 1 :]
    sample += itertools.islice(rows, annotation_rows)
    longer = [cells for _, cells in sample if len(cells) == len(header) + 1]
    if len(longer) == len(sample) and any(cells[-1] for cells in longer):
        header = ["", *header]  # R writes no header cell above the row names
    while not header[-1] and not any("".join(cells[len(header) - 1 :]) for _, cells in sample):
        header = header[:-1]

    def squared(body: Iterable[Row], before: int) -> Iterator[Row]:
        for count, (number, cells) in enumerate(body, before + 1):
            check_limit(origin, "rows", count)
            if any(cells[len(header) :]) or (whole and len(cells) < len(header)):
                raise BencoxError(
                    f"{origin}, line {number}: the row has {len(cells):,} cells but the header has"
                    f" {len(header):,}. Complete or remove the row, and quote text that holds the"
                    " separator."
                )
            yield number, list(cells[: len(header)]) + [""] * (len(header) - len(cells))

    sample = list(squared(sample, 0))
    declared, sample = [cells for _, cells in sample[:annotation_rows]], sample[annotation_rows:]
    about = [[cells[0], *cells[1 + annotation_columns :]] for cells in [header, *declared]]
    shown = decimal_mark(cell for _, cells in sample for cell in cells)
    return Table(
        origin,
        header,
        sample,
        itertools.chain(sample, squared(rows, len(sample))),
        shown or (UNDECIDED if separator == ";" else "."),
        bool(shown),
        range(1, 1 + annotation_columns),
        [cells[0] for cells in declared],
        table_of_columns(origin, about) if declared else None,
        titles,
        separator,
    )
