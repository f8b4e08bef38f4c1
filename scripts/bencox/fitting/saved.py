"""Method saved: bring a model from its file to a cohort, and recalibrate it if asked."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import event_in_words
from bencox.errors import BencoxError, counted, listing
from bencox.files import checksum
from bencox.fitting.recalibration import recalibrate
from bencox.inputs.columns import Columns
from bencox.inputs.expression import term_name
from bencox.labels import name_key
from bencox.model.file import load_model
from bencox.model.fingerprint import fingerprint_of
from bencox.model.fitted import Model, training_of
from bencox.model.limits import block_limits
from bencox.model.new_blocks import feature_table, with_unlisted_genes
from bencox.model.new_patients import align
from bencox.model.origin import Origin, Update
from bencox.model.overlap import why_alike
from bencox.model.patient_checks import failed_features
from bencox.model.studies import for_new_study
from bencox.model.transfer import transferred
from bencox.prepare.covariates import Covariate
from bencox.prepare.scaling import measured_features
from bencox.settings.cohorts import ALL, EXPRESSION, CovariateSettings
from bencox.settings.labels import Labels
from bencox.settings.models import Saved
from bencox.settings.resolved import ComponentSettings, FitSettings


def _found_in(clinical: Columns, item: Covariate, planned: CovariateSettings) -> CovariateSettings:
    """Unless the cohort names another column, a covariate also goes by its own name."""
    if clinical.has(planned.column):
        return planned
    as_trained = name_key(planned.column) == name_key(item.declared.column)
    if as_trained and clinical.has(item.name):
        return planned.only(CovariateSettings, column=item.name)
    raise BencoxError(
        f"{clinical.origin} has no column '{planned.column}', for the covariate {item.name}. Say"
        f" where it is, under the cohort's `covariates`: {item.name}: {{column: ..., type:"
        f" {item.declared.type}}}."
    )


def _covariates(
    model: Model, cohort: Cohort, settings: FitSettings
) -> dict[str, CovariateSettings]:
    planned = {
        name: item
        for part in settings.components
        for name, item in (part.covariates | part.strata).items()
    }
    clinical = cohort.patients.clinical
    return {item.name: _found_in(clinical, item, planned[item.name]) for item in model.covariates}


def _absent(model: Model, cohort: Cohort, rescaled: bool) -> tuple[list[str], float]:
    """The features that the cohort lacks, and their share of the sum of absolute coefficients."""
    names, lost, total = [], 0.0, 0.0
    for name in model.blocks:
        scaling, weight = feature_table(model, name)
        block = with_unlisted_genes(model, name, cohort.patients.blocks[name])
        absent = np.isnan(values := scaling.columns_of(block)).all(axis=0)
        absent |= failed_features(values, block_limits(model, name, scaling))
        if rescaled and scaling.kind == "continuous":
            absent = ~measured_features(values)
        if absent.all():
            what = "genes" if name == EXPRESSION else f"features of the block {name}"
            ours, theirs = (listing((g.name for g in own.genes), 3) for own in (scaling, block))
            raise BencoxError(
                f"{block.origin} has none of its {what} ({ours}). The cohort's own are named like"
                f" {theirs}. Name them alike, and check the cohort's `genes`."
            )
        names += [term_name(name, scaling.genes[i].name) for i in np.flatnonzero(absent)]
        lost, total = lost + weight[absent].sum(), total + weight.sum()
    return names, float(lost / (total or 1))


def _about_the_cohort(
    original: Model, cohort: Cohort, origin: Origin, components: list[ComponentSettings]
) -> Iterator[str]:
    if evidence := origin["overlap"]:
        yield (
            f"this cohort seems to hold patients that it was trained on: {evidence}. If so, it"
            " cannot be validated here: leave them out with the cohort's `include`"
        )
    if absent := origin["absent"]:
        noun = "gene" if set(original.blocks) == {EXPRESSION} else "feature"
        yield (
            f"the cohort lacks {len(absent):,} of its {counted(origin['features'], noun)}, with"
            f" {origin['absent_weight']:.0%} of its weight: {listing(absent)}. They are held at"
            " their training means, and so add nothing to a score"
        )
    ours, theirs = cohort.record["transform"], original.training["transform"]
    if original.genes and theirs != "none" and ours == "none":
        yield (
            f"its training file had `transform: {theirs}`, and this cohort has none. Set that on"
            " the cohort, unless its values are already on a log scale"
        )
    if unknown := [own.cause for own in components if own.cause != ALL and not own.causes]:
        yield (
            f"its risks of {listing(unknown)} are not validated, since the cohort's"
            " `outcome.causes` has no cause of that name"
        )


def _about_updates(updates: dict[str, Update]) -> Iterator[str]:
    for cause, own in updates.items():
        if (slope := own.get("slope", 1)) <= 0:
            which = "" if cause == ALL else f" for the cause {cause}"
            yield (
                f"its slope{which} is {slope:.2f}, so recalibration reverses its order of patients,"
                " though not their risk groups. The score does not carry over to this cohort"
            )


def _bring(
    name: str, original: Model, cohort: Cohort, settings: FitSettings, saved: Saved
) -> Model:
    overlap = why_alike(original, cohort.outcome) or ""
    if original.studies:  # it has no scale of its own
        saved = saved.model_copy(update={"standardise": saved.standardise or "cohort"})
    original, rescaled = for_new_study(original), saved.standardise == "cohort"
    declared = _covariates(original, cohort, settings)
    absent, absent_weight = _absent(original, cohort, rescaled)
    align(original, cohort.patients, saved.standardise, True, declared)  # for its refusals
    components = [
        own.only(
            ComponentSettings,
            covariates={key: declared[key] for key in own.covariates},
            strata={key: declared[key] for key in own.strata},
        )
        for own in settings.components
    ]
    origin = Origin(
        file=saved.path.name,
        sha256=checksum(saved.path),
        format=original.format,
        name=original.name,
        training_patients=original.training["patients"],
        training_events=original.training["events"],
        training_event=event_in_words(original.training),
        event=event_in_words(cohort.record),
        standardise=saved.standardise or "model",
        recalibrate=saved.recalibrate,
        patients=len(cohort),
        features=sum(len(original.features(block)) for block in original.blocks),
        absent=absent,
        absent_weight=absent_weight,
        overlap=overlap,
        updates={},
        warnings=[],
    )
    if original.origin:
        origin["earlier"] = original.origin
    # By the file's name, so that models of one file warn once.
    notes = _about_the_cohort(original, cohort, origin, components)
    origin["warnings"] += [f"File {origin['file']}: {note}." for note in notes]
    # The labels of the model and of its event need not suit this cohort.
    causes = {cause: own for cause, own in original.labels.causes.items() if cause != ALL}
    model = replace(
        transferred(original, declared, set(absent), cohort.patients if rescaled else None),
        name=name,
        settings=original.settings | {"components": [own.plain() for own in components]},
        labels=original.labels.only(Labels, models={}, causes=causes, about={}),
    )
    if saved.recalibrated:
        blocks = {
            key: with_unlisted_genes(model, key, cohort.patients.blocks[key])
            for key in model.blocks
        }
        complete = replace(
            cohort, patients=replace(cohort.patients, blocks=cohort.patients.blocks | blocks)
        )
        model, origin["updates"] = recalibrate(
            model, complete, components, saved.recalibrate == "slope", settings.seed or 0
        )
        origin["warnings"] += [
            f"Model {name}: {note}." for note in _about_updates(origin["updates"])
        ]
        model = replace(
            model, training=training_of(cohort), fingerprint=fingerprint_of(cohort.outcome)
        )
    return replace(model, origin=origin)


def saved_model(name: str, cohort: Cohort, settings: FitSettings, saved: Saved) -> Model:
    """The model as it applies to this cohort. These patients give it its scale, if it is to be
    standardised; their outcomes reach it only if it is to be recalibrated."""
    original = load_model(saved.path)
    try:
        return _bring(name, original, cohort, settings, saved)
    except BencoxError as error:
        if type(error) is not BencoxError:  # a job names the model that cannot be fitted
            raise
        raise BencoxError(f"model {name}: {error}") from None
