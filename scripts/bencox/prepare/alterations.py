"""Mutations and copy number: who has an alteration, and where a feature is centred."""

from typing import Literal, NamedTuple

import numpy as np

from bencox.arrays import Array, chunks

Coding = Literal["calls", "copies", "ratios"]  # of copy number
CODING_IN_WORDS = {
    "calls": "calls from -2 to 2",
    "copies": "numbers of copies",
    "ratios": "log ratios",
}
DIPLOID = LARGEST_CALL = 2
FEWEST_TO_AVERAGE = 5  # a mean over fewer altered patients would tell of single patients


class Calls(NamedTuple):
    """Of each feature, among the patients who have a value."""

    altered: Array  # how many are mutant, or have lost or gained a copy
    commonest: Array  # the commonest call
    others: Array  # how many have another


def _tally(values: Array) -> tuple[Array, Array]:
    """The calls that occur, and 0, and how many patients have each (calls x features)."""
    levels = np.unique(np.r_[0, *(np.unique(values[rows]) for rows in chunks(*values.shape))])
    levels = levels[~np.isnan(levels)]
    return levels, np.array([(values == level).sum(axis=0) for level in levels])


def coding_of(values: Array) -> Coding | None:
    """How this copy number is given. None for whole numbers that are neither calls nor copies."""
    if any((values[rows] % 1 > 0).any() for rows in chunks(*values.shape)):
        return "ratios"
    levels, counts = _tally(values)
    if levels[0] == 0 and levels[counts.sum(axis=1).argmax()] >= DIPLOID:
        return "copies"
    return "calls" if np.abs(levels).max() <= LARGEST_CALL else None


def count_calls(values: Array, coding: Coding | None) -> Calls:
    """`values` are patients x features."""
    (levels, counts), normal = _tally(values), DIPLOID if coding == "copies" else 0
    return Calls(
        counts[levels != normal].sum(axis=0),
        levels[counts.argmax(axis=0)],
        counts.sum(axis=0) - counts.max(axis=0),
    )


def shareable_centres(mean: Array, calls: Calls) -> Array:
    """The training means, but the commonest call where a mean would count a few patients."""
    return np.where(calls.others < FEWEST_TO_AVERAGE, calls.commonest, mean)
