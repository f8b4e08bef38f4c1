"""Restricted cubic splines, with Harrell's knots and scaling."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array


def spline_knots(values: Array, count: int) -> list[float]:
    outer = 0.1 if count == 3 else 0.05
    return np.quantile(values, np.linspace(outer, 1 - outer, count)).tolist()


def restricted_cubic(x: Array, knots: Sequence[float]) -> Array:
    """x, and one more column for each inner knot. The span is linear beyond the outer knots."""
    *earlier, before_last, last = knots

    def cube(knot: float) -> Array:
        return np.maximum(x - knot, 0) ** 3 / (last - knots[0]) ** 2

    curved = [
        cube(knot)
        + (cube(last) * (before_last - knot) - cube(before_last) * (last - knot))
        / (last - before_last)
        for knot in earlier
    ]
    return np.column_stack([x, *curved])
