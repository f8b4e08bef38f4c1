"""Mutations and copy number: who has an alteration, and where a feature is centred."""

from typing import NamedTuple

import numpy as np

from bencox.arrays import Array, chunks
from bencox.settings.cohorts import BlockKind

DIPLOID = 2
FEWEST_TO_AVERAGE = 5  # a mean over fewer altered patients would tell of single patients


class Calls(NamedTuple):
    """Of each feature, among the patients who have a value."""

    altered: Array  # how many are mutant, or have lost or gained a copy
    commonest: Array  # the commonest call
    others: Array  # how many have another


def are_calls(values: Array) -> bool:
    """Whole numbers, as GISTIC gives them, and not log ratios."""
    return not any((values[rows] % 1 > 0).any() for rows in chunks(*values.shape))


def count_calls(values: Array, kind: BlockKind) -> Calls:
    """`values` are patients x features."""
    levels = np.unique(np.r_[0, *(np.unique(values[rows]) for rows in chunks(*values.shape))])
    levels = levels[~np.isnan(levels)]
    counts = np.array([(values == level).sum(axis=0) for level in levels])
    # Copy number is counted from normal (-2 to 2), or in copies (0 and up).
    in_copies = levels[0] == 0 and levels[counts.sum(axis=1).argmax()] == DIPLOID
    normal = DIPLOID if kind == "copy_number" and in_copies else 0
    return Calls(
        counts[levels != normal].sum(axis=0),
        levels[counts.argmax(axis=0)],
        counts.sum(axis=0) - counts.max(axis=0),
    )


def shareable_centres(mean: Array, calls: Calls) -> Array:
    """The training means, but the commonest call where a mean would count a few patients."""
    return np.where(calls.others < FEWEST_TO_AVERAGE, calls.commonest, mean)
