"""How each training patient's risk score would move, had they been left out of the fit.

With more genes than patients, a patient's own outcome pushes their score outwards. Cut at those
scores' quantiles, the outer risk groups would be nearly empty among new patients.
"""

import numpy as np

from bencox.arrays import Array, evenly_spaced
from bencox.cohort.cohort import Cohort
from bencox.model.fitted import Component, linear_predictors
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.settings.models import Method
from bencox.settings.resolved import ComponentSettings

DRAWS_FOR_A_VARIANCE = 500
# One Newton step overshoots for a patient who alone decides their score.
MOST_LEVERAGE = 0.9


def needs_left_out_scores(part: Component, method: Method, patients: int) -> bool:
    """Mutations alone leave patients tied, and a shift would put cut-points within their ties."""
    blocks = part.predictors.blocks.values()
    continuous = sum(len(own.genes) for own in blocks if own.kind == "continuous")
    return method.shrinks_all and continuous > patients and not part.predictors.periods


def _score_errors(part: Component, design: Design, expected_events: Array) -> Array:
    """A matrix E, with a row for each patient, such that E E' is the scores' covariance."""
    if len(part.draws) > 1:
        draws = part.draws[evenly_spaced(len(part.draws), DRAWS_FOR_A_VARIANCE)]
        scores = linear_predictors(design.predictors, draws)
        return (scores - scores.mean(axis=1, keepdims=True)) / np.sqrt(len(draws))
    x = PrincipalAxes(design.features).rotated
    information = (x.T * expected_events) @ x + part.details["penalty"] * np.eye(x.shape[1])
    return np.linalg.solve(np.linalg.cholesky(information), x.T).T


def left_out_shift(
    part: Component, train: Cohort, settings: ComponentSettings, method: Method
) -> Array:
    """For each patient, by one Newton step. Zero for a model that has no need of it."""
    if not needs_left_out_scores(part, method, len(train)):
        return np.zeros(len(train))
    design = part.predictors.design(train, settings)
    score = design.feature_score(part.mean) + design.covariates @ part.mean[~design.penalised]
    residual = design.risk_sets.log_likelihood(score)[1]
    expected = np.maximum(design.outcome.event - residual, 0)
    errors = _score_errors(part, design, expected)
    # The likelihood sees a score only relative to those of the other patients at risk.
    relative = errors - expected @ errors / expected.sum()
    leverage = np.minimum(expected * (relative**2).sum(axis=1), MOST_LEVERAGE)
    return -(errors * relative).sum(axis=1) * residual / (1 - leverage)
