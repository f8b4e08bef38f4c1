"""Cox regression under a Gaussian penalty, on many predictors."""

import numpy as np
from scipy.optimize import minimize

from bencox.arrays import Array
from bencox.survival.risk_sets import RiskSets


class PenalisedCox:
    """Maximises loglik - sum(penalties * beta^2) / 2, each time from the last solution."""

    def __init__(self, x: Array, risk_sets: RiskSets) -> None:
        self.x, self.risk_sets = x, risk_sets
        self.curvature = x.var(axis=0) * risk_sets.event.sum() + 1e-8
        self.solution = np.zeros(x.shape[1])

    def solve(self, penalties: Array, tolerance: float) -> Array:
        # On principal axes, this makes the Hessian nearly the identity.
        scale = 1 / np.sqrt(self.curvature + penalties)

        def loss(scaled: Array) -> tuple[float, Array]:
            beta = scaled * scale
            value, residuals = self.risk_sets.log_likelihood(self.x @ beta)
            return penalties @ beta**2 / 2 - value, (penalties * beta - residuals @ self.x) * scale

        options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": 5000}
        found = minimize(loss, self.solution / scale, jac=True, method="L-BFGS-B", options=options)
        self.solution = scale * found.x
        return self.solution
