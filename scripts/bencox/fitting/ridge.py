"""Ridge Cox, with unpenalised covariates and strata.

scikit-survival's ridge has no strata, and its Newton steps cost the square of the genes.
"""

import numpy as np

from bencox.arrays import Array
from bencox.fitting.tuning import Tuning
from bencox.model.fitted import Details
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.settings.models import Criterion
from bencox.survival.penalised import PenalisedCox

STEPS_PER_DECADE = 4
STEPS_PAST_BEST = 6


def fit_ridge(
    design: Design, seed: int, penalty: float | None = None, criterion: Criterion = "deviance"
) -> tuple[Array, Details]:
    """Coefficients at `penalty`, or else at the one that cross-validation prefers."""
    axes = PrincipalAxes(design.features)
    x = np.hstack([axes.rotated, design.covariates])
    penalised = np.arange(x.shape[1]) < len(axes.lengths)
    if penalty is not None:
        details = Details(penalty=penalty)
    else:
        # Seven decades down from 100 times the largest curvature, which shrinks all to nothing.
        largest = 100 * axes.lengths.max() ** 2 * design.outcome.event.mean()
        grid = largest * 10.0 ** -(np.arange(7 * STEPS_PER_DECADE + 1) / STEPS_PER_DECADE)
        tuning = Tuning(design, seed, criterion)
        solvers = [
            PenalisedCox(x[~fold], risk_sets)
            for fold, risk_sets in zip(tuning.held_out, tuning.risk_sets, strict=True)
        ]
        for step, candidate in enumerate(grid):
            tuning.add(candidate, [x @ own.solve(candidate * penalised, 1e-3) for own in solvers])
            # Above the curvature the ranking hardly moves, so a dip there is no optimum.
            if step - max(tuning.best, 3 * STEPS_PER_DECADE) >= STEPS_PAST_BEST:
                break
        details = tuning.details()
    solution = PenalisedCox(x, design.risk_sets).solve(details["penalty"] * penalised, 1e-7)
    return np.r_[axes.to_features(solution[penalised]), solution[~penalised]], details
