"""Robust scaling: each gene's value becomes the normal score of its rank in the training patients.

The map is a broken line through a few knots, and flat beyond the outer ones. So no value, however
wild, lies further out than the highest patients do, and one new patient can be scored alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bencox.arrays import Array, chunks

PATIENTS_PER_KNOT = 10  # a knot is a mean over that many, so that it is no patient's own value
MOST_KNOTS = 15


@dataclass(frozen=True)
class RankMap:
    values: Array  # genes x knots, ascending, in the data's own units
    scores: Array  # genes x knots; the training patients' scores have mean 0 and SD 1

    def take(self, genes: Array) -> "RankMap":
        return RankMap(self.values[genes], self.scores[genes])

    def apply(self, values: Array) -> Array:
        """Patients x genes. NaN stays NaN."""
        return _broken_lines(values, self.values, self.scores)

    def invert(self, scores: Array) -> Array:
        return _broken_lines(scores, self.scores, self.values)


def _broken_lines(points: Array, knots: Array, heights: Array) -> Array:
    """np.interp for every column at once: the first height, plus each segment's part climbed."""
    found = np.empty(points.shape, np.float32)
    for genes in chunks(points.shape[1], len(points), 50_000):
        own, starts = np.ascontiguousarray(points[:, genes]), knots[genes].T.copy()
        widths, rises = np.diff(starts, axis=0), np.diff(heights[genes].T.copy(), axis=0)
        slopes = rises / np.where(widths > 0, widths, np.inf)
        total = heights[genes, 0] + 0 * own
        for start, width, slope in zip(starts, widths, slopes, strict=False):
            total += slope * np.minimum(np.maximum(own - start, 0), width)
        found[:, genes] = total
    return found


def _knot_groups(patients: int) -> Array:
    """Where each knot's patients start, in sorted order. Groups are narrow in the tails, where
    normal scores change fastest."""
    count = int(np.clip(patients // PATIENTS_PER_KNOT, 2, MOST_KNOTS))
    least = min(PATIENTS_PER_KNOT, patients // count)
    bell = np.sin(np.pi * np.arange(count) / (count - 1)) ** 2 + 1e-9
    spare = np.floor(np.cumsum(bell)[:-1] / bell.sum() * (patients - least * count) + 1e-6)
    return np.r_[0, least * np.arange(1, count) + spare.astype(int)]


def _normal_scores(ordered: Array) -> Array:
    """Of sorted columns (patients x genes). Tied values share the score of their mean rank."""
    count = len(ordered)
    position, steps_up = np.arange(count)[:, None], np.diff(ordered, axis=0) > 0
    first = np.maximum.accumulate(position * np.pad(steps_up, ((1, 0), (0, 0))))
    from_end = np.maximum.accumulate(position * np.pad(steps_up[::-1], ((1, 0), (0, 0))))[::-1]
    return ndtri((np.arange(2 * count - 1) / 2 + 0.5) / count)[first + count - 1 - from_end]


def learn_ranks(values: Array) -> RankMap:
    """From the training patients' values (patients x genes), with missing ones at the median."""
    patients, starts = len(values), _knot_groups(len(values))
    sizes = np.diff(starts, append=patients)[:, None]
    knots, scores = np.empty((2, values.shape[1], len(starts)), np.float32)
    for genes in chunks(values.shape[1], patients):
        own = values[:, genes].astype(float)
        if np.isnan(own).any():
            own = np.where(np.isnan(own), np.nanmedian(own, axis=0), own)
        ordered = np.sort(own, axis=0)
        normal = _normal_scores(ordered)
        # The two most extreme values at each end are winsorised, or would set the outer knots.
        inner = (
            ordered.clip(ordered[2], ordered[-3]) if patients >= 2 * PATIENTS_PER_KNOT else ordered
        )
        inner = np.where(np.ptp(inner, axis=0) > 0, inner, ordered)
        knots[genes] = (np.add.reduceat(inner, starts) / sizes).T
        scores[genes] = (np.add.reduceat(normal, starts) / sizes).T
        mapped = RankMap(knots[genes], scores[genes]).apply(values[:, genes]).astype(float)
        centre, spread = np.nanmean(mapped, axis=0), np.nanstd(mapped, axis=0, ddof=1)
        scores[genes] = (scores[genes] - centre[:, None]) / np.where(spread > 0, spread, 1)[:, None]
    return RankMap(knots, scores)
