"""What becomes of a numeric covariate, under each name that its `transform` may have."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bencox.arrays import Array


@dataclass(frozen=True)
class Transform:
    """A `logged` term is log(value + shift). The exports take those two as data."""

    term: str  # a pattern of its name
    in_words: str  # likewise, for the report's methods
    logged: bool = False
    shift: float = 0
    inverse: Callable[[Array], Array] = np.asarray


TRANSFORMS = {
    "none": Transform("{}", "{}"),
    "log": Transform("log({})", "the log of {}", True, 0, np.exp),
    "log1p": Transform("log({} + 1)", "the log of one plus {}", True, 1, np.expm1),
    "spline": Transform("{}", "{} (restricted cubic spline, {} knots)"),
}
