"""Names and helpers for arrays, shared by the whole library."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DAYS_PER_YEAR = 365.25
DAYS_PER_MONTH = DAYS_PER_YEAR / 12
Z_95 = 1.959963984540054
CELLS_AT_ONCE = 2_000_000
FEWEST_POOLED = 10  # patients or events behind a number that is to be shared


def chunks(count: int, cells_each: int, budget: int = CELLS_AT_ONCE) -> Iterator[slice]:
    """Cut `count` items into runs of about `budget` cells, to bound memory."""
    step = max(1, budget // max(1, cells_each))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def rows_by_label(labels: Array | None) -> dict[str, Array]:
    """In sorted order, so that the order of the rows decides nothing."""
    if labels is None:
        return {}
    return {label: np.flatnonzero(labels == label) for label in np.unique(labels).tolist()}


def stream(seed: int, *labels: object) -> np.random.Generator:
    """The random stream of one task, independent of every other task's."""
    digest = hashlib.sha256(repr([int(seed), *map(str, labels)]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


def stream_seed(seed: int, *labels: object) -> int:
    """The same, as a seed for another program's generator."""
    return int(stream(seed, *labels).integers(2**31 - 1))


def last_day_reached(follow_up: Array | float) -> Array:
    """A little after the follow-up, since a study cut at 10 years may have written 3,650 days."""
    return np.asarray(follow_up / (365 / DAYS_PER_YEAR * (1 - 1e-9)))


def reaches(follow_up: Array | float, day: Array | float) -> Array:
    """Whether follow-up lasts to that day."""
    return np.asarray(last_day_reached(follow_up) >= day)


def evenly_spaced(count: int, most: int) -> Array:
    """At most `most` positions, spread evenly over `count`."""
    kept = min(count, most)
    return np.arange(kept) * count // kept


def quantiles_of_sorted(rows: Array, shares: list[float]) -> Array:
    """np.quantile of each sorted row, as shares x rows. Sorting is quicker than its selection."""
    positions = np.array(shares)[:, None] * (rows.shape[1] - 1)
    low, high = (
        rows.T[side(positions[:, 0]).astype(int)].astype(float) for side in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):  # between infinite values
        return low + (high - low) * (positions % 1)
