"""Writing results: whole or not at all, and with users' text kept as text."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block succeeds."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".partial.{final.name}")
    try:
        yield partial
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def checksum(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: PathLike) -> list[Path]:
    """At any depth and through links, without the hidden ones."""
    return sorted(
        Path(own)
        for own in glob.iglob(f"{glob.escape(str(folder))}/**", recursive=True)
        if os.path.isfile(own)
    )


def write_text(text: str, path: PathLike) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(value: Any, path: PathLike) -> None:
    write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", path)


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def store(value: object, path: PathLike) -> None:
    """What one job hands to the next. Nothing that users keep or share is stored this way."""
    store_each([value], path)


def store_each(values: Iterable[object], path: PathLike) -> None:
    """Each is written as soon as it is made, so that memory need not hold them all."""
    with atomic_write(path) as partial, partial.open("wb") as file:
        for value in values:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def each_stored(path: PathLike) -> Iterator[Any]:
    with open(path, "rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def stored(path: PathLike) -> Any:
    (value,) = each_stored(path)
    return value


def write_parquet(table: pd.DataFrame, path: PathLike) -> None:
    with atomic_write(path) as partial:
        table.to_parquet(partial, index=False)


def escape_formula(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def unescape_formula(text: str) -> str:
    """Undo what `write_tsv` does to text that a spreadsheet would run."""
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def _as_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value == value:
        return f"{value:.8g}"
    return escape_formula(value) if isinstance(value, str) else value


def tsv_text(table: pd.DataFrame) -> str:
    """A table for people. Text that a spreadsheet would run as a formula gets an apostrophe."""
    import pandas as pd

    cells = {name: [_as_cell(value) for value in table[name].tolist()] for name in table}
    return pd.DataFrame(cells, dtype=object).to_csv(sep="\t", index=False, lineterminator="\n")


def write_tsv(table: pd.DataFrame, path: PathLike) -> None:
    write_text(tsv_text(table), path)


def write_workbook(table: pd.DataFrame, path: PathLike) -> None:
    import pandas as pd

    with atomic_write(path) as partial, pd.ExcelWriter(partial, engine="openpyxl") as writer:
        table.to_excel(writer, index=False)
        for row in writer.book.active.rows:
            for cell in row:
                if cell.data_type == "f":  # text that starts with = stays text
                    cell.data_type = "s"


def read_tsv(path: PathLike, text: tuple[str, ...] = ()) -> pd.DataFrame:
    """A table that `write_tsv` wrote. Names stay text, as do the columns in `text`."""
    import pandas as pd

    names = ("model", "reference", "dataset", "cause", "patient_id", "term", "parameter", *text)
    return pd.read_csv(
        path,
        sep="\t",
        converters=dict.fromkeys(names, unescape_formula),
        keep_default_na=False,
        na_values=[""],
    )
