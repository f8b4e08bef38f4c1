"""Cox regression on a few predictors, by Newton's method."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, listing
from bencox.survival.risk_sets import RiskSets


def _why_no_estimate(x: Array, risk_sets: RiskSets, terms: Sequence[str]) -> str:
    """At zero, the information is singular only along predictors that repeat each other."""
    sizes, directions = np.linalg.eigh(risk_sets.information(x, np.zeros(len(x))))
    flat = directions[:, sizes <= 1e-10 * max(sizes.max(), 1)]
    involved = np.abs(flat).max(axis=1, initial=0) > 1e-4
    if names := [term for term, used in zip(terms, involved, strict=False) if used]:
        return (
            f"the predictors {listing(names)} are collinear: one follows from the others, or from"
            " the strata. Drop one of them from the model's `covariates` or genes, or merge rare"
            " levels if it has `interactions` or `periods`"
        )
    return (
        "its predictors are too many for the events, or order them perfectly. Drop predictors, or"
        " use method ridge or ben"
    )


def fit_cox(
    x: Array,
    risk_sets: RiskSets,
    penalty: float = 0.0,
    terms: Sequence[str] = (),
    start: Array | None = None,
) -> tuple[Array, Array]:
    """The estimate and its covariance; `penalty` is the precision of a normal prior.

    `terms` name the columns of x, for an error.
    """
    beta, identity = np.zeros(x.shape[1]) if start is None else start, np.eye(x.shape[1])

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
    reason = _why_no_estimate(x, risk_sets, terms)
    raise CannotFit(f"the unpenalised Cox model has no unique estimate, since {reason}.")
