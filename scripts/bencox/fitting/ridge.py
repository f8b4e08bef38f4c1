"""Ridge Cox, with unpenalised covariates and strata.

scikit-survival's ridge has no strata, and its Newton steps cost the square of the genes.
"""

import numpy as np
from scipy.optimize import minimize

from bencox.arrays import Array, chunks
from bencox.fitting.tuning import best_penalty, held_out_concordance, inner_folds
from bencox.model.fitted import Details
from bencox.prepare.design import Design
from bencox.survival.risk_sets import RiskSets

STEPS_PER_DECADE = 4
STEPS_PAST_BEST = 6


class RidgeProblem:
    """The design on the genes' principal axes: the same penalty, in at most n coordinates."""

    def __init__(self, design: Design) -> None:
        self.design, genes = design, design.features
        self.wide = genes.shape[1] > genes.shape[0]
        long_way = genes.T if self.wide else genes
        gram = sum(
            part.T @ part
            for part in (long_way[rows].astype(float) for rows in chunks(*long_way.shape))
        )
        squares, axes = np.linalg.eigh(gram)
        kept = squares > 1e-10 * squares.max()
        self.lengths, self.axes = np.sqrt(squares[kept]), axes[:, kept]
        rotated = self.axes * self.lengths if self.wide else genes @ self.axes
        self.x = np.hstack([rotated, design.covariates])
        self.penalised = np.arange(self.x.shape[1]) < kept.sum()

    def coefficients(self, solution: Array) -> Array:
        """Back from the principal axes, to genes and then covariates."""
        rotated, genes = solution[self.penalised], self.design.features
        if self.wide:
            weights = self.axes @ (rotated / self.lengths)
            beta = np.concatenate([weights @ genes[:, part] for part in chunks(*genes.shape[::-1])])
        else:
            beta = self.axes @ rotated
        return np.r_[beta, solution[~self.penalised]]

    def solver(self, rows: Array) -> "Solver":
        design = self.design
        return Solver(
            self.x[rows],
            self.penalised,
            RiskSets(design.outcome.take(rows), design.stratum[rows]),
        )


class Solver:
    """Maximises loglik - penalty * |beta|^2 / 2, each time from the last solution."""

    def __init__(self, x: Array, penalised: Array, risk_sets: RiskSets) -> None:
        self.x, self.penalised, self.risk_sets = x, penalised, risk_sets
        self.curvature = x.var(axis=0) * risk_sets.event.sum() + 1e-8
        self.solution = np.zeros(x.shape[1])

    def solve(self, penalty: float, tolerance: float) -> Array:
        weights = penalty * self.penalised
        scale = 1 / np.sqrt(self.curvature + weights)  # makes the Hessian nearly the identity

        def loss(scaled: Array) -> tuple[float, Array]:
            beta = scaled * scale
            value, residuals = self.risk_sets.log_likelihood(self.x @ beta)
            return weights @ beta**2 / 2 - value, (weights * beta - residuals @ self.x) * scale

        options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": 5000}
        self.solution = (
            scale
            * minimize(loss, self.solution / scale, jac=True, method="L-BFGS-B", options=options).x
        )
        return self.solution


def fit_ridge(design: Design, seed: int, penalty: float | None = None) -> tuple[Array, Details]:
    """Coefficients at `penalty`, or else at the one that cross-validation prefers."""
    problem = RidgeProblem(design)
    if penalty is not None:
        details = Details(penalty=penalty)
    else:
        # Seven decades down from 100 times the largest curvature, which shrinks all to nothing.
        largest = 100 * problem.lengths.max() ** 2 * design.outcome.event.mean()
        grid = largest * 10.0 ** -(np.arange(7 * STEPS_PER_DECADE + 1) / STEPS_PER_DECADE)
        folds = inner_folds(design, seed)
        solvers, scores = [problem.solver(~fold) for fold in folds], []
        for step, candidate in enumerate(grid):
            held_out = [
                problem.x[fold] @ solver.solve(candidate, 1e-3)
                for fold, solver in zip(folds, solvers, strict=True)
            ]
            scores.append(held_out_concordance(design, folds, held_out))
            # Above the curvature the ranking hardly moves, so a dip there is no optimum.
            if step - max(int(np.argmax(scores)), 3 * STEPS_PER_DECADE) >= STEPS_PAST_BEST:
                break
        _, details = best_penalty(grid.tolist(), scores)
    solution = problem.solver(np.ones(len(design.outcome.time), bool)).solve(
        details["penalty"], 1e-7
    )
    return problem.coefficients(solution), details
