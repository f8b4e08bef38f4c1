"""Update a model to new patients: its baseline hazards, and perhaps one slope for each cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from bencox.arrays import Array, stream
from bencox.cohort.cohort import Cohort
from bencox.errors import CannotFit
from bencox.fitting.components import component_from_draws, component_from_estimate
from bencox.model.fitted import Component, Model
from bencox.model.origin import Update
from bencox.model.risk_groups import with_groups_of
from bencox.prepare.design import Design
from bencox.settings.resolved import ComponentSettings
from bencox.survival.cox import fit_cox


def _slope(design: Design, coefficients: Array) -> tuple[float, float] | None:
    """The Cox coefficient of the model's score, with its standard error. None without a score."""
    if not coefficients.any():
        return None
    try:
        estimate, covariance = fit_cox(
            (design.predictors @ coefficients)[:, None], design.risk_sets
        )
    except CannotFit:
        raise CannotFit(
            "its slope cannot be estimated, since the patients at risk all have the same score, or"
            " the score orders their events perfectly. Use `recalibrate: baseline`."
        ) from None
    return float(estimate[0]), float(np.sqrt(covariance[0, 0]))


def _slope_draws(slope: float, se: float, count: int, random: np.random.Generator) -> Array:
    """Normal quantiles in a random order, so that their mean is the estimate itself."""
    return slope + se * random.permutation(ndtri((np.arange(count) + 0.5) / count))


def _updated(
    part: Component, cohort: Cohort, settings: ComponentSettings, with_slope: bool, seed: int
) -> tuple[Component, Update]:
    predictors, design = part.predictors, part.predictors.design(cohort, settings)
    update = Update(events=design.outcome.events)
    if not update["events"]:
        raise CannotFit(
            f"no patient to recalibrate on had an event of the cause '{part.cause}'. Check the"
            " outcome's `causes`, or set `recalibrate: none`."
        )
    mean, draws = part.mean, part.draws
    if layout := predictors.period_layout:
        # A cohort with a shorter follow-up may never reach the last period.
        design, draws = layout.split(design, need_events=False), layout.fitted(part.draws_by_period)
        mean = draws.mean(axis=0, dtype=float)
    found = _slope(design, mean) if with_slope else None
    slope, se = found or (1.0, 0.0)
    if len(draws) == 1:
        new = component_from_estimate(part.cause, predictors, [design], slope * mean, {})
    else:
        # Each draw gets a slope of its own and then its own baseline, so that an interval holds
        # the uncertainty of the coefficients, of the slope and of the baseline.
        slopes = _slope_draws(slope, se, len(draws), stream(seed, "slope", part.cause))
        scaled = slopes[:, None] * draws
        new = component_from_draws(part.cause, predictors, [design], scaled, len(draws))
    if found:
        update |= {"slope": slope, "se": se}
    notes = [*part.details.get("warnings", []), *new.details.get("warnings", [])]
    return replace(
        new,
        mean=slope * part.mean,
        summary=part.summary | new.summary if found else part.summary,
        details={"warnings": list(dict.fromkeys(notes))},
    ), update


def recalibrate(
    model: Model,
    cohort: Cohort,
    components: Sequence[ComponentSettings],
    with_slope: bool,
    seed: int,
) -> tuple[Model, dict[str, Update]]:
    """The new model, and what was found for each cause. `cohort` is on the model's scale."""
    found = [
        _updated(part, cohort, settings, with_slope, seed)
        for part, settings in zip(model.components, components, strict=True)
    ]
    updates = {part.cause: update for part, update in found}
    slopes = {cause: own.get("slope", 1.0) for cause, own in updates.items()}
    updated = replace(model, components=[part for part, _ in found])
    return with_groups_of(model, updated, slopes), updates
