"""From a hierarchical model's draws to the shared effects, and to each study's own."""

from dataclasses import replace

import numpy as np

from bencox.arrays import Array, stream
from bencox.fitting.components import component_from_draws, kept_rows, study_rows
from bencox.inputs.expression import term_name
from bencox.model.fitted import Component
from bencox.prepare.hierarchy import StudyDeviations
from bencox.prepare.predictors import Predictors
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.draws import Draws
from bencox.sampling.laplace import block_units
from bencox.sampling.scaled_prior import EFFECT_SD
from bencox.settings.models import BY_STUDY


def shared_draws(predictors: Predictors, sampled: Array) -> Array:
    """Without the columns of the studies' deviations, if there are any."""
    start = sum(predictors.fitted_blocks.values())
    stop = sampled.shape[1] - len(predictors.covariate_terms)
    return np.delete(sampled, slice(start, stop), axis=1) if stop > start else sampled


def hierarchical_component(
    cause: str, sets: TrainingSets, draws: Draws, keep: int, seed: int
) -> Component:
    predictors, deviations = sets.predictors(), StudyDeviations(sets[0])
    sampled, shared = draws.coefficients, shared_draws(predictors, draws.coefficients)
    units = block_units(deviations.design())[-len(deviations.blocks) :]
    names = [term_name(block + BY_STUDY, EFFECT_SD) for block in deviations.blocks]
    prior_sds = np.column_stack([draws.hyperparameters[name].ravel() for name in names]) * units
    kept = kept_rows(len(sampled), keep, draws.imputation)
    rows = kept[study_rows(len(kept), len(sets[0].studies))]
    mean = sampled.mean(axis=0, dtype=float, keepdims=True)

    def own_effects(study: str) -> tuple[Array, Array]:
        random = stream(seed, "deviation", cause, study)
        own_mean, own = shared_draws(predictors, mean), shared[rows]
        features = slice(len(predictors.features))
        own_mean[:, features] += deviations.of_study(study, mean, 0 * prior_sds[:1], random)
        own[:, features] += deviations.of_study(study, sampled[rows], prior_sds[rows], random)
        return own_mean[0], own

    part = component_from_draws(
        cause, predictors, sets, shared, keep, draws.imputation, own_effects
    )
    return replace(part, heterogeneity=prior_sds[kept].astype(np.float32))
