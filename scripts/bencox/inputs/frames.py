"""Rows of a data frame or a Parquet file. Their measurements never pass through text."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.inputs.numbers import LARGEST
from bencox.labels import composed


@runtime_checkable
class DataFrame(Protocol):
    """Of pandas, Polars, Arrow, or any other library that exports Arrow's stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def as_pandas(frame: DataFrame) -> pd.DataFrame:
    try:
        return frame if isinstance(frame, pd.DataFrame) else pd.DataFrame.from_arrow(frame)
    except pa.ArrowException as error:
        raise BencoxError(
            f"This {type(frame).__name__} is no table ({error}). Give a data frame."
        ) from None


def cell_text(value: object, decimal: str = ".") -> str:
    """A stored value as a label. A number keeps every digit, and takes the table's decimal mark."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0").replace(".", decimal)
    return composed(str(value).strip())


def holds_numbers(dtype: Any) -> bool:
    """True and False count as 1 and 0."""
    return pd.api.types.is_numeric_dtype(dtype) and not pd.api.types.is_complex_dtype(dtype)


def stored_numbers(frame: pd.DataFrame) -> tuple[Array, Array]:
    """A mask of the numeric columns, and their values."""
    numeric = np.array([holds_numbers(dtype) for dtype in frame.dtypes], bool)
    with np.errstate(over="ignore"):  # such a value is refused when it is asked for
        return numeric, frame.iloc[:, numeric].to_numpy(np.float32, na_value=np.nan)


class _Frame:
    """A frame's numeric columns as one matrix, and its other columns as they are needed."""

    def __init__(self, frame: pd.DataFrame, decimal: str) -> None:
        self.frame, self.decimal = frame, decimal
        numeric, self.numbers = stored_numbers(frame)
        self.position = np.where(numeric, np.cumsum(numeric) - 1, -1)
        self.text: dict[int, list[str]] = {}
        self.empty = np.asarray(np.isnan(self.numbers).all(axis=1))
        for column in np.flatnonzero(~numeric).tolist() if self.empty.any() else ():
            self.empty &= np.array([not cell for cell in self.column(column)], bool)

    def column(self, index: int) -> list[str]:
        if index not in self.text:
            self.text[index] = [cell_text(v, self.decimal) for v in self.frame.iloc[:, index].array]
        return self.text[index]


class FrameRow(Sequence[str]):
    """Reads like a row of text, for ids and labels, and gives its numbers as they are stored."""

    def __init__(self, frame: _Frame, row: int) -> None:
        self._frame, self._row = frame, row
        self.empty = bool(frame.empty[row])

    def __len__(self) -> int:
        return len(self._frame.position)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[column] for column in range(len(self))[index]]
        return self._frame.column(range(len(self))[index])[self._row]

    def numbers(self, columns: Sequence[int]) -> Array | None:
        """None if some of these cells are text or out of range, and so need parsing."""
        positions = self._frame.position[columns]
        if (positions < 0).any():
            return None
        values = self._frame.numbers[self._row, positions]
        return None if (np.abs(values) >= LARGEST).any() else values


def frame_rows(frame: pd.DataFrame, decimal: str) -> Iterator[FrameRow]:
    shared = _Frame(frame, decimal)
    return (FrameRow(shared, row) for row in range(len(frame)))
