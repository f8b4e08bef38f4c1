"""Cox regression on a few predictors, by Newton's method."""

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.fitting.likelihood import RiskSets


def fit_cox(x: Array, risk_sets: RiskSets, penalty: float = 0.0) -> tuple[Array, Array]:
    """The estimate and its covariance; `penalty` is the precision of a normal prior."""
    beta, identity = np.zeros(x.shape[1]), np.eye(x.shape[1])

    def objective(at: Array) -> tuple[float, Array]:
        value, residuals = risk_sets.log_likelihood(x @ at)
        return float(value - penalty * at @ at / 2), x.T @ residuals - penalty * at

    value, gradient = objective(beta)
    for _ in range(100):
        information = risk_sets.information(x, x @ beta) + penalty * identity
        if len(beta) and np.linalg.cond(information) > 1e13:
            break
        covariance = np.linalg.inv(information)
        step = covariance @ gradient
        if gradient @ step < 1e-8:
            return beta + step, covariance
        while (trial := objective(beta + step))[0] < value:
            step = step / 2
        beta, (value, gradient) = beta + step, trial
    raise BencoxError(
        "the unpenalised Cox model has no unique estimate: some predictors are collinear, or "
        "there are too many for the events. Drop predictors, or use method ridge or ben."
    )
