"""The scales on which a metric's errors are about normal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from bencox.arrays import Array


class Scale(NamedTuple):
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # of `forward`

    def apply(self, estimates: Array, errors: Array) -> tuple[Array, Array]:
        """Estimates and their standard errors, on this scale."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.forward(estimates), errors * self.slope(estimates)


IDENTITY = Scale("identity", np.asarray, np.asarray, np.ones_like)
LOG = Scale("log", np.log, np.exp, np.reciprocal)
LOGIT = Scale("logit", logit, expit, lambda share: 1 / (share * (1 - share)))
