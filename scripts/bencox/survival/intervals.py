"""Sums over the risk sets of patients who enter late, each of whom is in a run of them."""

import numpy as np
from scipy.sparse import csr_array

from bencox.arrays import Array


def _ones_at(rows: list[Array], columns: list[Array], shape: tuple[int, int]) -> csr_array:
    places = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(places[0])), places), shape=shape)


class Intervals:
    """Patient i is in the sets first[i] to end[i] - 1.

    A running sum would subtract those who have not entered yet, and lose the others to rounding
    when hazards differ widely. So each run is cut into the nodes of a binary tree over the sets,
    and a set's sum only ever adds: its leaf, and the nodes above.
    """

    def __init__(self, first: Array, end: Array, sets: int) -> None:
        levels = max(sets, 1).bit_length() + 1
        leaves = 2 ** (levels - 1)
        low, high, nodes, patients = first + leaves, end + leaves, [], []
        for _ in range(levels):
            left, right = ((low < high) & (side % 2 == 1) for side in (low, high))
            nodes += [low[left], high[right] - 1]
            patients += [np.flatnonzero(left), np.flatnonzero(right)]
            low, high = (low + 1) // 2, high // 2
        self._members = _ones_at(nodes, patients, (2 * leaves, len(first)))
        above = [(np.arange(sets) + leaves) >> level for level in range(levels)]
        self._nodes = _ones_at([np.arange(sets)] * levels, above, (sets, 2 * leaves))

    def over_members(self, values: Array) -> Array:
        """For each set, the sum of its patients' values."""
        return self._nodes @ (self._members @ values)

    def over_sets(self, values: Array) -> Array:
        """For each patient, the sum of their sets' values."""
        return values @ self._nodes @ self._members
