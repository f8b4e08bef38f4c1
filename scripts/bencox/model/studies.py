"""A model of several studies has no one scale or baseline. Each function here makes of it an
ordinary model for some patients, which prediction and the exports take as they take any other."""

from dataclasses import replace

import numpy as np

from bencox.errors import BencoxError, counted, listing
from bencox.inputs.expression import term_name
from bencox.inputs.patients import Patients
from bencox.labels import name_key
from bencox.model.fitted import Component, Model, Platform
from bencox.model.new_blocks import FEWEST_TO_STANDARDISE, feature_table
from bencox.model.transfer import transferred
from bencox.prepare.ranks import PATIENTS_PER_KNOT
from bencox.prepare.scaling import measured_features


def for_study(model: Model, name: str) -> Model:
    """With a training study's own scaling, effects and baseline."""
    names = list(model.studies or ())
    if not names:
        raise BencoxError(
            f"model {model.name} was not fitted to several studies. Leave out the study."
        )
    if not (alike := [own for own in names if name_key(own) == name_key(name)]):
        raise BencoxError(
            f"model {model.name} has no study '{name}'. Choose from {listing(names, 50)}; or, for"
            " patients from elsewhere, leave it out."
        )
    name = name if name in alike else alike[0]
    parts = [(part.studies or {})[name] for part in model.components]
    return replace(model, components=parts, studies=None, **(model.studies or {})[name]._asdict())


def _in_new_study(part: Component, random: np.random.RandomState) -> Component:
    blocks = {name: replace(own, by_study=None) for name, own in part.predictors.blocks.items()}
    predictors, sds = replace(part.predictors, blocks=blocks), part.heterogeneity
    part = replace(part, predictors=predictors, studies=None, heterogeneity=None)
    if sds is None or not part.draws.size:
        return part
    deviations = np.zeros_like(part.draws)
    for terms, sd in zip(predictors.block_terms.values(), sds.T, strict=True):
        deviations[:, terms] = sd[:, None] * random.standard_normal(deviations[:, terms].shape)
    by_period = None if part.period_draws is None else part.period_draws + deviations
    return replace(part, draws=part.draws + deviations, period_draws=by_period)


def for_new_study(model: Model) -> Model:
    """Each draw gets a deviation of its own, as a new study would have. The features must be
    standardised within that study. Any other model stays as it is."""
    if not model.studies:
        return model
    random = np.random.RandomState(0)  # whose stream, unlike a Generator's, NumPy never changes
    parts = [_in_new_study(part, random) for part in model.components]
    return replace(model, components=parts, studies=None)


def for_platform(model: Model, reference: Patients, allow_missing: bool = True) -> Model:
    """Any model, with its continuous features scaled as they are among the `reference` patients,
    and without those that they lack. Their outcomes play no part."""
    origin, count = reference.expression.origin, len(reference.ids)
    # A study may be as small as this, and each must be scored when it is left out.
    fewest = PATIENTS_PER_KNOT if model.studies else FEWEST_TO_STANDARDISE
    tables = {name: feature_table(model, name) for name in model.blocks}
    scaled = {name: own for name, own in tables.items() if own[0].kind == "continuous"}
    if scaled and count < fewest:
        raise BencoxError(
            f"{origin} has {counted(count, 'patient')}, too few to take a scale from: that needs"
            f" {fewest}. Give more patients who were measured the same way."
        )
    absent, lost = [], 0.0
    for name, (scaling, weight) in scaled.items():
        lacking = ~measured_features(scaling.columns_of(reference.blocks[name]))
        absent += [term_name(name, scaling.genes[i].name) for i in np.flatnonzero(lacking)]
        lost += weight[lacking].sum()
    if absent and not allow_missing:
        raise BencoxError(
            f"{origin} lacks {len(absent):,} of the model's features, or has under"
            f" {PATIENTS_PER_KNOT} values of them, or only one: {listing(absent, 50)}. Add them, or"
            " pass --allow-missing-genes to hold them at their average."
        )
    platform = Platform(
        patients=count,
        features=sum(len(weight) for _, weight in tables.values()),
        absent=absent,
        absent_weight=float(lost / (sum(weight.sum() for _, weight in tables.values()) or 1)),
    )
    declared = {item.name: item.declared for item in model.covariates}
    moved = transferred(for_new_study(model), declared, set(absent), reference)
    return replace(moved, platform=platform) if scaled else moved


def for_patients_of(model: Model, study: str, patients: Patients) -> Model:
    """A study that training did not see is scaled within these patients."""
    return (
        for_study(model, study) if study in (model.studies or ()) else for_platform(model, patients)
    )
