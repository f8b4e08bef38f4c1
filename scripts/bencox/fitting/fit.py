"""The one fit: filter and prepare, sample or optimise, and finish a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bencox.cohort.cohort import Cohort
from bencox.fitting.components import component_from_draws
from bencox.fitting.cut_points import TrainingScores, cut_risk_groups
from bencox.fitting.estimates import fit_point_estimate
from bencox.fitting.posteriors import sample
from bencox.fitting.published import find_signature, fit_published
from bencox.fitting.saved import saved_model
from bencox.fitting.signature import fit_signature
from bencox.fitting.stand_ins import with_large_effects
from bencox.fitting.study_effects import hierarchical_component
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.model.fingerprint import fingerprint_of
from bencox.model.fitted import Component, Model, Study, training_of
from bencox.model.new_blocks import usual_profiles
from bencox.prepare.covariates import level_warnings
from bencox.prepare.gene_filter import Filtered, filter_genes
from bencox.prepare.hierarchy import is_hierarchical
from bencox.prepare.predictors import with_scaling
from bencox.prepare.scaling import Scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.prepare.unusual_values import describe_unusual, unusual_values
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.draws import Draws
from bencox.sampling.scaled_prior import summarise_effect_sds
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ben, Published, Saved, Signature
from bencox.settings.resolved import FitSettings


class Sampled(NamedTuple):
    """What a model takes from one component's chains."""

    draws: Draws
    converged: bool


@dataclass(frozen=True)
class Fit:
    """Its risk groups are cut last, so that other ones, or another horizon, need no refit."""

    ungrouped: Model
    settings: FitSettings
    training: TrainingScores | None = None  # a saved model brings its own groups
    posteriors: dict[str, Posterior] = field(default_factory=dict)  # by cause, if sampled here
    warnings: list[str] = field(default_factory=list)  # they may name patients

    @cached_property
    def model(self) -> Model:
        if not self.training:
            return self.ungrouped
        groups = cut_risk_groups(self.ungrouped, self.training, self.settings)
        return replace(self.ungrouped, risk_groups=groups, settings=self.settings.recorded())

    def without_draws(self, in_studies: bool = True) -> "Fit":
        return replace(self, ungrouped=self.ungrouped.without_draws(in_studies), posteriors={})


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The last digit of a sum depends on its threads, and a chain's draws on that digit."""
    with threadpool_limits(1):
        yield


def _with_level_warnings(part: Component, clinical: Columns) -> Component:
    notes = list(part.details.get("warnings", []))
    for item in part.predictors.covariates + part.predictors.strata:
        notes += level_warnings(item, clinical)
    return replace(part, details={**part.details, "warnings": list(dict.fromkeys(notes))})


def _value_warnings(model: Model, train: Cohort) -> list[str]:
    """The training values that look wrong. Ranks are safe from those."""
    scalings = (own for part in model.components for own in part.predictors.blocks.items())
    blocks = {name: own for name, own in scalings if not own.ranks}
    cells = unusual_values(train.patients, blocks, model.covariates)
    return describe_unusual(cells, train.patients.expression.origin)


def _bayesian_components(
    sets: Mapping[str, TrainingSets],
    sampled: Sequence[Sampled],
    method: Ben,
    sampler: PosteriorSettings,
) -> list[Component]:
    # Competing causes are combined draw by draw, so each keeps as many.
    keep, parts = min(sampler.keep, *(len(own.draws.coefficients) for own in sampled)), []
    for (cause, own), (draws, _) in zip(sets.items(), sampled, strict=True):
        if own.of_studies and is_hierarchical(own[0], method):
            part = hierarchical_component(cause, own, draws, keep, sampler.seed or 0)
        else:
            part = component_from_draws(
                cause, own.predictors(), own, draws.coefficients, keep, draws.imputation
            )
        if draws.large is not None:
            part = with_large_effects(part, draws.large, own[0].features)
        if effect_sds := summarise_effect_sds(
            draws.hyperparameters | draws.statistics, part.shrunk_blocks
        ):
            part.details["effect_sd"] = effect_sds
        parts.append(part)
    return parts


def training_sets(
    train: Cohort, blocks: Mapping[str, Scaling], settings: FitSettings
) -> dict[str, TrainingSets]:
    """By cause. `blocks` are what the filter kept."""
    method, seed = settings.method, settings.seed
    assert not isinstance(method, Signature | Saved)
    if method.sampled:
        train, seed = train.in_fixed_order(), (settings.sampler or PosteriorSettings()).seed
    used = {name: blocks[name] for name in settings.used_blocks}
    scaled = with_scaling(train, used, method.scaling)  # once, for all causes
    return {
        part.cause: TrainingSets(train, scaled, part, method.scaling, settings.imputations, seed)
        for part in settings.components
    }


def _finished(
    name: str,
    parts: Sequence[Component],
    converged: bool | None,
    train: Cohort,
    settings: FitSettings,
) -> Fit:
    parts = [_with_level_warnings(part, train.patients.clinical) for part in parts]
    has_posterior = len(parts[0].draws) > 1
    model = Model(name, parts, has_posterior, converged, training_of(train), settings.recorded())

    def about(components: list[Component], cohort: Cohort, study: str = "") -> Study:
        usual = usual_profiles(replace(model, components=components), cohort.patients)
        return Study(training_of(cohort, study), usual, fingerprint_of(cohort.outcome))

    studies = {
        study: about([(part.studies or {})[study] for part in parts], own, study)
        for study, own in train.studies()
    }
    model = (
        replace(model, studies=studies)
        if studies
        else replace(model, **about(parts, train)._asdict())
    )
    return Fit(model, settings, TrainingScores.of(model, train, settings))


@on_one_thread()
def fit(
    name: str,
    train: Cohort,
    settings: FitSettings,
    *,
    full: Model | None = None,
    filtered: Filtered | None = None,
    sampled: Sequence[Sampled] = (),
    held_out: Patients | None = None,
    workers: int = 1,
    show_progress: bool | str = False,
) -> Fit:
    """Fit a model to these patients, with `workers` chains at a time.

    A signature needs the `full` model that it is projected from. Features that are `filtered`
    already, and chains that other jobs `sampled`, are taken as they are. A model that will only
    score the `held_out` patients is judged to converge by their scores, and never their outcomes.
    """
    method, posteriors, notes, converged = settings.method, {}, [], None
    if isinstance(method, Saved):
        model = saved_model(name, train, settings, method)
        return Fit(model, settings, warnings=_value_warnings(model, train) + model.warnings)
    if isinstance(method, Signature):
        if full is None:
            raise ValueError("a signature needs the model that it is projected from")
        parts = [
            fit_signature(part, part.predictors.design(train, own), method)
            for part, own in zip(full.components, settings.components, strict=True)
        ]
        return _finished(name, parts, full.converged, train, settings)
    if not filtered and settings.uses_genes:
        everyone = np.ones(len(train), bool)
        filtered = filter_genes(train.patients, everyone, settings.filter or FilterSettings())
        notes = filtered.warnings
    blocks = filtered.blocks if filtered else {}
    if isinstance(method, Published):
        found = find_signature(method, blocks[EXPRESSION])
        blocks = {EXPRESSION: found.scaling}
    sets = training_sets(train, blocks, settings)
    if isinstance(method, Ben):
        sampler = settings.sampler or PosteriorSettings()
        if not sampled:
            posteriors = {
                cause: sample(name, own, cause, method, sampler, workers, show_progress, held_out)
                for cause, own in sets.items()
            }
            sampled = [Sampled(own.draws, own.verdict.converged) for own in posteriors.values()]
        parts = _bayesian_components(sets, sampled, method, sampler)
        converged = all(own.converged for own in sampled)
    elif isinstance(method, Published):
        parts = [fit_published(cause, own, found) for cause, own in sets.items()]
    else:
        parts = [
            fit_point_estimate(cause, own.predictors(), own, method, settings.seed or 0)
            for cause, own in sets.items()
        ]
    del sets  # a transcriptome's are large
    done = _finished(name, parts, converged, train, settings)
    notes = notes + _value_warnings(done.ungrouped, train) + done.ungrouped.warnings
    return replace(done, posteriors=posteriors, warnings=notes)
