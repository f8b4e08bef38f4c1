"""An analysis, cut into the settings that each of its jobs depends on, and no others."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from bencox.errors import ConfigError, listing
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, EXPRESSION, Causes, CohortSettings, CovariateSettings
from bencox.settings.config import Config, load_config, lookup
from bencox.settings.files import existing
from bencox.settings.models import (
    Ben,
    Cox,
    ElasticNet,
    Lasso,
    Method,
    ModelPredictors,
    Signature,
    method_of,
)
from bencox.settings.resolved import (
    EVERYONE,
    HOLDOUT,
    TEST,
    ComponentSettings,
    FitSettings,
    ModelPlan,
    PredictionSettings,
    Resolved,
    SplitPlan,
)

STUDY_FOLDERS = ("paper_audit", "simulation_study")
ONE_COUNT_PER_MILLION = 1  # as log2(x + 1)


def _predictors_of(name: str, config: Config) -> ModelPredictors:
    """The model's own or, for a signature, those of the model that it is projected from."""
    model = config.models[name]
    if not isinstance(model, Signature):
        return model
    full = lookup(config.models, model.of, "model", f"models.{name}.of")
    if isinstance(full, Signature) or not any(part.has_features for part in full.by_cause.values()):
        raise ConfigError(
            f"models.{name}", "`of` must name a model that has genes and is no signature itself."
        )
    if any(part.periods for part in full.by_cause.values()):
        raise ConfigError(
            f"models.{name}",
            "a signature has one score for all times, so `of` must name a model without `periods`.",
        )
    return full


def _components(
    name: str, config: Config, cohort: CohortSettings, place: str
) -> Iterator[ComponentSettings]:
    """For each cause, what its Cox model is fitted on. A stratum is never a covariate too."""
    model, declared, causes = (
        _predictors_of(name, config),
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
        yield ComponentSettings(
            cause=cause,
            genes=EXPRESSION in blocks,
            blocks=[block for block in blocks if block != EXPRESSION],
            covariates=covariates,
            strata=strata,
            causes=None if cause == ALL else causes,
            interactions=part.interactions,
            periods=part.periods,
            ties=part.ties,
        )


class Analysis:
    def __init__(self, name: str, config: Config) -> None:
        self.name, self.place, self.config = name, f"analyses.{name}", config
        self.settings = settings = config.analyses[name]
        self.cohort = lookup(config.cohorts, settings.cohort, "cohort", f"{self.place}.cohort")
        self.models = settings.models
        for model in self.models:
            lookup(config.models, model, "model", f"{self.place}.models")
        self.external = {entry.cohort: entry for entry in settings.external}
        self.components = {
            model: {
                part.cause: part for part in _components(model, config, self.cohort, self.place)
            }
            for model in self.models
        }
        if problem := self._problem():
            raise ConfigError(self.place, f"{problem}.")

    def _problem(self) -> str | None:
        if self.name in STUDY_FOLDERS:
            return "that name belongs to a study's folder; choose another"
        if absent := [full for full in self.signatures.values() if full not in self.models]:
            return (
                f"add {listing(absent)} to `models`, since a signature is compared with its full"
                " model"
            )
        if self.featured not in self.models:
            return f"figures.model must be one of {listing(self.models)}"
        strata = [
            item.column.casefold() for part in self.all_components for item in part.strata.values()
        ]
        if (self.settings.cross_validation.group or "").casefold() in strata:
            return (
                "a model cannot be stratified by the group that is left out, which would have no"
                " baseline hazard"
            )
        repeated = len(self.external) < len(self.settings.external)
        if repeated or {TEST, self.settings.cohort} & set(self.external):
            return "`external` must list other cohorts than its own, each once, and none named test"
        for name in self.external:
            cohort = lookup(self.config.cohorts, name, "cohort", f"{self.place}.external")
            if lacking := [key for key in self.covariates if key not in cohort.covariates]:
                return (
                    f"its models need the covariates {listing(lacking)}; declare them on the"
                    f" external cohort {name} too"
                )
        return None

    @property
    def signatures(self) -> dict[str, str]:
        """Each signature, with the model that it is projected from."""
        methods = {model: self.method(model) for model in self.models}
        return {model: own.of for model, own in methods.items() if isinstance(own, Signature)}

    @property
    def all_components(self) -> list[ComponentSettings]:
        return [part for parts in self.components.values() for part in parts.values()]

    @property
    def covariates(self) -> dict[str, CovariateSettings]:
        """Those that some model uses."""
        used = {key for part in self.all_components for key in (*part.covariates, *part.strata)}
        return {key: item for key, item in self.cohort.declared_covariates.items() if key in used}

    def covariates_of(self, cohort: str) -> dict[str, CovariateSettings]:
        """The same, as one of the analysis's cohorts declares them."""
        declared = self.config.cohorts[cohort].declared_covariates
        return {key: declared[key] for key in self.covariates}

    @property
    def causes(self) -> Causes | None:
        """The outcome's causes, if some model tells them apart."""
        return next((part.causes for part in self.all_components if part.causes), None)

    @property
    def sampled(self) -> list[tuple[str, str]]:
        """Each model and cause that runs chains."""
        return [(model, cause) for model in self.models for cause in self.sampled_causes(model)]

    def sampled_causes(self, model: str) -> list[str]:
        return list(self.components[model]) if isinstance(self.method(model), Ben) else []

    @property
    def featured(self) -> str:
        """The model that the single-model figures show."""
        return self.settings.figures.model or (
            self.sampled[-1][0] if self.sampled else self.models[-1]
        )

    @property
    def has_test(self) -> bool:
        """Without test patients, the hold-out split trains on everyone."""
        return bool(self.settings.split.file or self.settings.split.test_fraction)

    @property
    def datasets(self) -> list[str]:
        return [TEST, *self.external] if self.has_test else list(self.external)

    @property
    def schemes(self) -> list[str]:
        """The kinds of resampling that are switched on."""
        validation = self.settings.cross_validation
        switches = {"cross_validation": validation.folds, "leave_group_out": validation.group}
        return [scheme for scheme, switch in switches.items() if switch]

    @property
    def folds(self) -> list[str]:
        validation = self.settings.cross_validation
        return [
            f"repeat{r + 1}_fold{f + 1}"
            for r in range(validation.repeats)
            for f in range(validation.folds)
        ]

    def seed(self, section: Literal["split", "sampler", "bootstrap"]) -> int:
        own = getattr(self.settings, section).seed
        return self.settings.seed if own is None else own

    def method(self, model: str) -> Method:
        return method_of(self.config.models[model])

    def model_plan(self, model: str) -> ModelPlan:
        return ModelPlan(
            method=self.method(model), components=list(self.components[model].values())
        )

    def imputations(self, model: str) -> int | None:
        """How many completed data sets the model is fitted to, if it needs any."""
        clinical = any(part.covariates or part.strata for part in self.components[model].values())
        multiple = self.settings.missing_covariates == "multiple"
        return self.settings.imputations if multiple and clinical else None

    def split_plan(self, split: str) -> SplitPlan:
        needed = self.covariates if self.settings.missing_covariates == "complete" else {}
        return self._held_out(split).only(SplitPlan, complete=needed)

    def _held_out(self, split: str) -> SplitPlan:
        chosen, validation, seed = (
            self.settings.split,
            self.settings.cross_validation,
            self.seed("split"),
        )
        if split == HOLDOUT and chosen.file:
            return SplitPlan(file=existing(chosen.file, f"{self.place}.split.file"))
        if split == HOLDOUT:
            return SplitPlan(test_fraction=chosen.test_fraction, seed=seed)
        if split == EVERYONE:
            return SplitPlan()
        numbers = list(map(int, re.findall(r"\d+", split)))
        if split.startswith("repeat"):
            return SplitPlan(folds=validation.folds, repeat=numbers[0], fold=numbers[1], seed=seed)
        return SplitPlan(column=validation.group, group=numbers[0])

    def filter_settings(self, split: str) -> FilterSettings:
        own = self.settings.filter
        if own.expressed_above is None and self.cohort.transform == "log_cpm":
            own = own.only(FilterSettings, expressed_above=ONE_COUNT_PER_MILLION)
        return own if split == HOLDOUT else own.only(FilterSettings, patients="train")

    def sampler_settings(self, model: str) -> PosteriorSettings:
        """With the seed and the chains' lengths filled in."""
        sampler, method = self.settings.sampler, self.method(model)
        lengths = sampler.lengths(method)._asdict() if isinstance(method, Ben) else {}
        return sampler.only(PosteriorSettings, seed=self.seed("sampler"), **lengths)

    def fit_settings(self, model: str, split: str) -> FitSettings:
        plan, sampler = self.model_plan(model), None
        imputations = self.imputations(model)
        seed = None if isinstance(plan.method, Cox) and not imputations else self.settings.seed
        if isinstance(plan.method, Ben):
            sampler = self.sampler_settings(model)
            seed = sampler.seed
        genes = self.filter_settings(split) if plan.uses_genes else None
        return plan.only(
            FitSettings, seed=seed, filter=genes, sampler=sampler, imputations=imputations
        )

    def prediction_settings(self, model: str, dataset: str) -> PredictionSettings:
        cohort = self.cohort if dataset == TEST else self.config.cohorts[dataset]
        changes: dict[str, object] = {"dataset": dataset}
        if len(self.components[model]) > 1:
            changes["causes"] = cohort.outcome.causes
        if dataset != TEST:
            changes |= self.external[dataset].model_dump(exclude={"cohort"}, exclude_none=True)
            changes["covariates"] = cohort.declared_covariates
        return self.settings.evaluation.only(PredictionSettings, **changes)

    def resolved(self) -> Resolved:
        sampler = self.settings.sampler
        methods = [self.method(model) for model in self.models]
        lengths = {sampler.lengths(method) for method in methods if isinstance(method, Ben)}
        if len(lengths) == 1:  # otherwise they are each model's own, in its file
            sampler = sampler.model_copy(update=lengths.pop()._asdict())
        cohorts = {
            name: self.config.cohorts[name] for name in (self.settings.cohort, *self.external)
        }
        return Resolved(
            analysis=self.name,
            settings=self.settings.model_copy(
                update={"sampler": sampler, "filter": self.filter_settings(HOLDOUT)}
            ),
            seeds={
                "tuning": self.settings.seed,
                "split": self.seed("split"),
                "sampler": self.seed("sampler"),
                "bootstrap": self.seed("bootstrap"),
            },
            cohorts={
                name: own.only(CohortSettings, covariates=own.declared_covariates)
                for name, own in cohorts.items()
            },
            models={model: self.model_plan(model) for model in self.models},
            featured=self.featured,
        )


class Plan:
    """The whole configuration. Shipped analyses are checked against it only when asked for."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self.config = config = load_config(changes)
        self._analyses: dict[str, Analysis] = {}
        for name in config.models:
            _predictors_of(name, config)
        for name in (*config.run, *(changes.get("analyses") or {})):
            self[str(name)]

    def __getitem__(self, name: str) -> Analysis:
        if name not in self._analyses:
            lookup(self.config.analyses, name, "analysis", "run")
            self._analyses[name] = Analysis(name, self.config)
        return self._analyses[name]

    def columns_used(self, cohort: str) -> list[str]:
        """The clinical columns that any analysis takes from this cohort, beside its outcome."""
        causes, columns = self.config.cohorts[cohort].outcome.causes, set()
        for name in self.config.analyses:
            try:
                analysis = self[name]
            except ConfigError:  # a shipped analysis that this config has made impossible
                continue
            if cohort in (analysis.settings.cohort, *analysis.external):
                columns |= {item.column for item in analysis.covariates_of(cohort).values()}
                if analysis.causes and causes:
                    columns.add(causes.column)
                if group := analysis.settings.cross_validation.group:
                    columns.add(group)
        return sorted(columns)
