"""A model's predictors, looked up in a cohort. What its method cannot fit is refused here."""

import math
from collections.abc import Iterator

from bencox.errors import ConfigError, listing
from bencox.labels import name_key
from bencox.settings.cohorts import ALL, EXPRESSION, CohortSettings, CovariateSettings
from bencox.settings.config import Config, lookup
from bencox.settings.models import Ben, ElasticNet, Lasso, ModelPredictors, Saved, Score, Signature
from bencox.settings.resolved import ComponentSettings
from bencox.settings.saved import saved_components


def predictors_of(name: str, config: Config) -> ModelPredictors:
    """The model's own or, for a signature, those of the model that it is projected from."""
    model = config.models[name]
    if isinstance(model, Score | Saved):
        return ModelPredictors(genes=False)
    if not isinstance(model, Signature):
        return model
    full = lookup(config.models, model.of, "model", f"models.{name}.of")
    if isinstance(full, Saved):
        raise ConfigError(
            f"models.{name}",
            "a signature is projected in its model's training patients, so `of` cannot name a saved"
            " model. Make the signature where that model was fitted, and validate its file.",
        )
    if isinstance(full, Signature | Score) or not any(
        part.has_features for part in full.by_cause.values()
    ):
        raise ConfigError(
            f"models.{name}", "`of` must name a model that has genes and is no signature itself."
        )
    if any(part.periods for part in full.by_cause.values()):
        raise ConfigError(
            f"models.{name}",
            "a signature has one score for all times, so `of` must name a model without `periods`.",
        )
    return full


def _chosen_components(
    name: str, config: Config, cohort: CohortSettings, place: str
) -> Iterator[ComponentSettings]:
    """For each cause, what its Cox model is fitted on. A stratum is never a covariate too."""
    model, declared, causes = (
        predictors_of(name, config),
        cohort.declared_covariates,
        cohort.outcome.causes,
    )

    def fault(problem: str) -> ConfigError:
        return ConfigError(place, f"model {name}: {problem}.")

    def named(keys: list[str]) -> dict[str, CovariateSettings]:
        return {key: lookup(declared, key, "covariate", f"models.{name}") for key in keys}

    known = list(causes.values) if causes else []
    if model.causes is not None and (not known or set(model.causes) != set(known)):
        raise fault(
            f"its causes are {listing(model.causes)}, but the cohort's outcome declares"
            f" {listing(known)}. List the same causes in both"
        )
    if isinstance(model, Ben) and isinstance(model.prior, dict):
        used = {b for part in model.by_cause.values() for b in part.used_blocks(cohort.block_names)}
        if unused := set(model.prior) - used:
            raise fault(f"`prior` names {listing(unused)}, which is not among its `blocks`")
    for cause, part in model.by_cause.items():
        if part.covariates is True and not declared:
            raise fault("it needs covariates. Declare some under the cohort's `covariates`")
        wanted = list(declared) if part.covariates is True else part.covariates or []
        strata, covariates = (
            named(part.strata),
            named([key for key in wanted if key not in part.strata]),
        )
        if numeric := [key for key, item in strata.items() if item.type != "categorical"]:
            raise fault(f"the strata {listing(numeric)} must be categorical covariates")
        blocks = part.used_blocks(cohort.block_names)
        if absent := [block for block in blocks if block not in cohort.block_names]:
            raise fault(
                f"it uses {listing(absent)}, but the cohort's blocks are"
                f" {listing(cohort.block_names)}. Name some of those under the model's `blocks`"
            )
        if isinstance(model, Ben) and model.hyperprior != "scaled" and len(blocks) > 1:
            raise fault("blocks get their own penalties only under `hyperprior: scaled`. Set that")
        if isinstance(model, Ben) and not (blocks or covariates):
            raise fault("method ben needs genes or covariates for each cause. Add some, or use cox")
        if isinstance(model, Lasso | ElasticNet) and blocks and cohort.outcome.entry:
            raise fault(f"method {model.method} cannot fit delayed entry. Use ridge or ben")
        for pair in part.interactions:
            if absent := [key for key in pair if key not in covariates | strata]:
                raise fault(f"an interaction names {listing(absent)}. Add that to its `covariates`")
            if set(pair) <= set(strata):
                raise fault(f"the strata {listing(pair)} already interact. Drop that interaction")
        if part.periods and not (blocks or covariates):
            raise fault("`periods` need a predictor whose effect may differ. Remove them")
        if part.periods and part.periods[-1] >= (cohort.outcome.censor_years or math.inf):
            raise fault("its last period would begin after `censor_years`. Shorten `periods`")
        has_efron = not (isinstance(model, Lasso | ElasticNet) and blocks)
        yield ComponentSettings(
            cause=cause,
            genes=EXPRESSION in blocks,
            blocks=[block for block in blocks if block != EXPRESSION],
            covariates=covariates,
            strata=strata,
            causes=None if cause == ALL else causes,
            interactions=part.interactions,
            periods=part.periods,
            ties=part.ties or ("efron" if has_efron else "breslow"),
        )


def score_covariate(score: Score, cohort: CohortSettings) -> dict[str, CovariateSettings]:
    """The score as a number, untransformed. If the cohort declares it as a covariate, it has that
    one's name and codes for missing."""
    if score.weights:  # it is computed from the genes
        return {}
    declared = cohort.declared_covariates
    names = [
        key for key, item in declared.items() if name_key(item.column) == name_key(score.column)
    ]
    name = names[0] if names else score.column
    known = declared.get(name, CovariateSettings(column=score.column, type="numeric"))
    codes = [*(known.missing or []), *(score.missing or [])]
    kept = {"column": known.column, "unit": known.unit, "range": known.range}
    return {name: CovariateSettings(type="numeric", missing=codes or None, **kept)}


def _score_components(name: str, score: Score, cohort: CohortSettings) -> list[ComponentSettings]:
    """The other causes get a baseline hazard alone, which the cause's risk needs."""
    covariates, causes = score_covariate(score, cohort), cohort.outcome.causes
    genes = bool(score.weights)
    if genes and not cohort.has_expression:
        raise ConfigError(f"models.{name}.weights", "it needs genes, and the cohort declares none.")
    if name_key(score.column) in map(name_key, cohort.outcome.columns):
        raise ConfigError(f"models.{name}.column", "that is the outcome itself. Name a score.")
    if score.cause in (None, ALL):
        return [ComponentSettings(genes=genes, covariates=covariates, ties=score.ties)]
    if not causes or score.cause not in causes.values:
        raise ConfigError(
            f"models.{name}.cause",
            f"the cohort's outcome declares the causes {listing(causes.values if causes else [])}."
            f" Declare '{score.cause}' under `outcome.causes`, or remove `cause`.",
        )
    return [
        ComponentSettings(
            cause=cause,
            genes=genes and cause == score.cause,
            covariates=covariates if cause == score.cause else {},
            causes=causes,
            ties=score.ties,
        )
        for cause in causes.values
    ]


def components_of(
    name: str, config: Config, cohort: CohortSettings, place: str
) -> dict[str, ComponentSettings]:
    """By cause. `place` is the analysis's, for errors."""
    if isinstance(model := config.models[name], Score):
        return {part.cause: part for part in _score_components(name, model, cohort)}
    if isinstance(model, Saved):
        return {part.cause: part for part in saved_components(name, model, cohort, place)}
    return {part.cause: part for part in _chosen_components(name, config, cohort, place)}
