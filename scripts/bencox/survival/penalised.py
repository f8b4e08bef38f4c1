"""Cox regression under a penalty, on many predictors."""

import numpy as np
from scipy.optimize import Bounds, minimize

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


def elastic_net_path(
    x: Array, risk_sets: RiskSets, penalised: Array, penalties: Array, l1_ratio: float
) -> Array:
    """Coefficients (terms x penalties), for descending penalties. A coefficient is the difference
    of two that are not negative, which makes the lasso smooth. Only those are solved for whose
    gradient has passed the penalty."""
    beta, active, path = np.zeros(x.shape[1]), ~penalised, []
    for penalty in penalties:
        l1, l2 = penalty * l1_ratio * penalised, penalty * (1 - l1_ratio) * penalised

        def loss(parts: Array, own: Array, l1: Array, l2: Array) -> tuple[float, Array]:
            plus, minus = np.split(parts, 2)
            value, residuals = risk_sets.log_likelihood(own @ (at := plus - minus))
            slope = l2 * at - residuals @ own
            return l1 @ (plus + minus) + l2 @ at**2 / 2 - value, np.r_[l1 + slope, l1 - slope]

        while True:
            if active.any():
                start = np.r_[beta[active], -beta[active]].clip(0)
                given, options = (x[:, active], l1[active], l2[active]), {"ftol": 1e-13}
                found = minimize(
                    loss, start, given, "L-BFGS-B", True, bounds=Bounds(0), options=options
                )
                beta[active] = np.subtract(*np.split(found.x, 2))
            entering = ~active & (
                np.abs(risk_sets.log_likelihood(x @ beta)[1] @ x) > l1 * (1 + 1e-9)
            )
            if not entering.any():
                break
            active = active | entering
        path.append(beta.copy())
    return np.array(path).T
