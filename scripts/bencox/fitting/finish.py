"""The last stage of a fit: each component by its method, and the model that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.fitting.components import component_from_draws
from bencox.fitting.cut_points import cut_risk_groups
from bencox.fitting.estimates import fit_point_estimate
from bencox.fitting.saved import saved_model
from bencox.fitting.signature import fit_signature
from bencox.inputs.columns import Columns
from bencox.model.fingerprint import fingerprint_of
from bencox.model.fitted import Component, Model, training_of
from bencox.model.new_blocks import usual_profiles
from bencox.prepare.covariates import level_warnings
from bencox.prepare.scaling import Scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.prepare.unusual_values import describe_unusual, unusual_values
from bencox.sampling.scaled_prior import summarise_effect_sds
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.models import Ben, Saved, Signature
from bencox.settings.resolved import FitSettings


class Sampled(NamedTuple):
    """What a model takes from one component's chains."""

    coefficients: Array  # draws x terms
    converged: bool
    hyperparameters: Mapping[str, Array] = {}  # chains x draws
    imputation: Array | None = None  # of each draw, if they are pooled


def _with_level_warnings(part: Component, clinical: Columns) -> Component:
    notes = list(part.details.get("warnings", []))
    for item in part.predictors.covariates + part.predictors.strata:
        notes += level_warnings(item, clinical)
    return replace(part, details={**part.details, "warnings": list(dict.fromkeys(notes))})


def finish_model(
    name: str,
    train: Cohort,
    blocks: Mapping[str, Scaling],
    settings: FitSettings,
    *,
    sampled: Sequence[Sampled] = (),
    full: Model | None = None,
) -> Model:
    """Method ben needs what was `sampled` for each component, and a signature its `full` model.
    A saved model is read from its file, and the other methods are fitted here."""
    method, parts, converged = settings.method, [], None
    if isinstance(method, Saved):
        return saved_model(name, train, settings, method)
    for k, component in enumerate(settings.components):
        if isinstance(method, Ben):
            sampler = settings.sampler or PosteriorSettings()
            sets = TrainingSets(
                train.in_fixed_order(),
                blocks,
                component,
                method.scaling,
                settings.imputations,
                sampler.seed,
            )
            # Competing causes are combined draw by draw, so each keeps as many.
            keep = min(sampler.keep, *(len(own.coefficients) for own in sampled))
            draws, _, hyperparameters, imputation = sampled[k]
            part = component_from_draws(
                component.cause, sets.predictors(), sets, draws, keep, imputation
            )
            if effect_sds := summarise_effect_sds(hyperparameters, part.predictors.fitted_blocks):
                part.details["effect_sd"] = effect_sds
            converged = all(own.converged for own in sampled)
        elif isinstance(method, Signature):
            if full is None:
                raise ValueError("a signature needs the model that it is projected from")
            design = full.components[k].predictors.design(train, component)
            part, converged = fit_signature(full.components[k], design, method), full.converged
        else:
            sets = TrainingSets(
                train, blocks, component, method.scaling, settings.imputations, settings.seed
            )
            part = fit_point_estimate(
                component.cause, sets.predictors(), sets, method, settings.seed or 0
            )
        parts.append(_with_level_warnings(part, train.patients.clinical))
    has_posterior = len(parts[0].draws) > 1
    model = Model(name, parts, has_posterior, converged, training_of(train), settings.plain())
    return replace(
        model,
        risk_groups=cut_risk_groups(model, train, settings),
        usual=usual_profiles(model, train.patients),
        fingerprint=fingerprint_of(train.outcome),
    )


def value_warnings(model: Model, train: Cohort) -> list[str]:
    """For the terminal: the model's own warnings, and the training values that look wrong."""
    blocks = {
        name: own
        for part in model.components
        for name, own in part.predictors.blocks.items()
        if not own.ranks
    }
    cells = unusual_values(train.patients, blocks, model.covariates)
    return describe_unusual(cells, train.patients.expression.origin) + model.warnings
