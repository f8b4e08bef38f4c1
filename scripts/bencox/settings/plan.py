"""An analysis, with every name in its settings looked up."""

import contextlib
from collections.abc import Mapping
from typing import Any, Literal

from bencox.errors import ConfigError, joined, listing
from bencox.settings.analyses import AnalysisSettings, FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, Causes, CovariateSettings
from bencox.settings.components import components_of, predictors_of, score_covariate
from bencox.settings.config import Config, load_config, lookup
from bencox.settings.files import existing
from bencox.settings.label_plan import labels_of
from bencox.settings.labels import Labels
from bencox.settings.models import Ben, Cox, Method, Published, Saved, Score, Signature, method_of
from bencox.settings.plan_checks import check_saved, first_problem
from bencox.settings.resolved import (
    EVERYONE,
    HOLDOUT,
    RECALIBRATION,
    TEST,
    ComponentSettings,
    FitSettings,
    ModelPlan,
    PoolSettings,
    PredictionSettings,
    Resolved,
    SplitPlan,
)
from bencox.settings.saved import NoSavedFile, needs_of
from bencox.settings.studies import for_studies

ONE_COUNT_PER_MILLION = 1  # as log2(x + 1)
USUAL_FOLDS = 5


def _with_needed_folds(settings: AnalysisSettings, place: str) -> AnalysisSettings:
    """With cross-validation, if something needs it and the config leaves it open."""
    validation = settings.cross_validation
    needs = {
        "`test_fraction: 0`": not (settings.split.file or settings.split.test_fraction),
        "`subgroups`": settings.subgroups,
        "`treatment`": settings.treatment,
    }
    need = next((key for key, asked in needs.items() if asked), None)
    if not need or validation.folds or validation.group:
        return settings
    if "folds" in validation.model_fields_set:
        raise ConfigError(
            f"{place}.cross_validation.folds",
            f"{need} needs cross-validation. Set `folds` to 2 or more, or remove it to get"
            f" {USUAL_FOLDS}.",
        )
    validation = validation.model_copy(update={"folds": USUAL_FOLDS})
    return settings.model_copy(update={"cross_validation": validation})


class Analysis:
    def __init__(self, name: str, config: Config) -> None:
        self.name, self.place, self.config = name, f"analyses.{name}", config
        settings = config.analyses[name]
        self.cohort = lookup(config.cohorts, settings.cohort, "cohort", f"{self.place}.cohort")
        if self.cohort.studies:
            settings = for_studies(settings, self.place)
        self.settings = settings = _with_needed_folds(settings, self.place)
        self.models = settings.models
        for model in self.models:
            lookup(config.models, model, "model", f"{self.place}.models")
        for model in settings.cross_validation.models:
            lookup(config.models, model, "model", f"{self.place}.cross_validation.models")
        check_saved(self)
        self.external = {entry.cohort: entry for entry in settings.external}
        self.components = {model: self._components(model) for model in self.models}
        self.subgroups = self._categorical("subgroups", settings.subgroups)
        self.treatment = self._categorical(
            "treatment", [settings.treatment] if settings.treatment else []
        )
        self.gene_set_file = settings.gene_sets and existing(
            settings.gene_sets, f"{self.place}.gene_sets"
        )
        for model, file in self.weight_files.items():
            existing(file, f"models.{model}.weights")
        if problem := first_problem(self):
            raise ConfigError(self.place, f"{problem}.")

    def _components(self, model: str) -> dict[str, ComponentSettings]:
        parts = components_of(model, self.config, self.cohort, self.place)
        if not self.method(model).develops:
            return parts
        above = {"impute_above": self.settings.impute_above}
        return {
            cause: part.model_copy(update=above) if part.covariates or part.strata else part
            for cause, part in parts.items()
        }

    def _categorical(self, key: str, names: list[str]) -> dict[str, CovariateSettings]:
        declared, place = self.cohort.declared_covariates, f"{self.place}.{key}"
        found = {name: lookup(declared, name, "covariate", place) for name in names}
        if numeric := [name for name, item in found.items() if item.type != "categorical"]:
            raise ConfigError(
                place,
                f"{listing(numeric)} is numeric. Name a categorical covariate, such as a column"
                " that holds its classes.",
            )
        return found

    def undeclared(self, model: str, cohort: str) -> str | None:
        """What the model needs and an external cohort does not declare, in words."""
        other, plan = self.config.cohorts[cohort], self.model_plan(model)
        names = [key for part in plan.components for key in (*part.covariates, *part.strata)]
        is_saved_score = model in self.saved and needs_of(model, self.saved[model]).is_score
        if isinstance(plan.method, Score) or is_saved_score:  # its column needs no declaring
            names = []
        lacking = []
        if absent := [key for key in dict.fromkeys(names) if key not in other.covariates]:
            lacking.append(f"the covariates {listing(absent)}")
        for name in plan.used_blocks:
            ours, theirs = self.cohort.blocks.get(name), other.blocks.get(name)
            if name not in other.block_names or (ours and theirs and ours.kind != theirs.kind):
                lacking.append(f"the block {name}" + (f" ({ours.kind})" if ours else ""))
        return joined(lacking) if lacking else None

    @property
    def scores(self) -> dict[str, CovariateSettings]:
        """The columns that the models of method score read."""
        methods = [own for own in map(self.method, self.models) if isinstance(own, Score)]
        found = [score_covariate(own, self.cohort) for own in methods]
        for model, own in self.saved.items():
            if needs_of(model, own).is_score:
                found += [part.covariates for part in self.components[model].values()]
        return {key: item for own in found for key, item in own.items()}

    @property
    def saved(self) -> dict[str, Saved]:
        """The models that come from a file."""
        methods = {model: self.method(model) for model in self.models}
        return {model: own for model, own in methods.items() if isinstance(own, Saved)}

    @property
    def weight_files(self) -> dict[str, str]:
        """Those of the published signatures."""
        methods = {model: self.method(model) for model in self.models}
        return {
            model: str(own.path) for model, own in methods.items() if isinstance(own, Published)
        }

    @property
    def new_models(self) -> list[str]:
        """Those that the analysis fits or recalibrates, and so writes a file of."""
        return [
            model
            for model in self.models
            if model not in self.saved or self.saved[model].recalibrated
        ]

    @property
    def recalibration_folds(self) -> int:
        """Where everyone is tested, each patient's recalibrated risk comes from the other folds."""
        needed = self.settings.split.tests_everyone and self.new_models
        return (self.settings.cross_validation.folds or USUAL_FOLDS) if needed else 0

    @property
    def filters_genes(self) -> bool:
        """A saved model brings its own genes."""
        fitted = [model for model in self.models if model not in self.saved]
        return not self.saved or any(self.model_plan(model).uses_genes for model in fitted)

    @property
    def signatures(self) -> dict[str, str]:
        """Each signature, with the model that it is projected from."""
        methods = {model: self.method(model) for model in self.models}
        return {model: own.of for model, own in methods.items() if isinstance(own, Signature)}

    @property
    def gene_set_blocks(self) -> list[str]:
        plans = (own for own in map(self.model_plan, self.models) if own.has_gene_sets)
        return list(dict.fromkeys(name for plan in plans for name in plan.used_blocks))

    @property
    def all_components(self) -> list[ComponentSettings]:
        return [part for parts in self.components.values() for part in parts.values()]

    @property
    def covariates(self) -> dict[str, CovariateSettings]:
        """Those that some model uses. A score's and a saved model's need not be declared."""
        used = {
            key: item
            for part in self.all_components
            for key, item in (part.covariates | part.strata).items()
        }
        declared = self.cohort.declared_covariates
        undeclared = {key: item for key, item in used.items() if key not in declared}
        return {key: item for key, item in declared.items() if key in used} | undeclared

    def covariates_of(self, cohort: str) -> dict[str, CovariateSettings]:
        """The same, as one of the analysis's cohorts declares them, if it does."""
        if cohort == self.settings.cohort:
            return self.covariates
        declared = self.config.cohorts[cohort].declared_covariates
        return {key: declared[key] for key in self.covariates if key in declared}

    @property
    def causes(self) -> Causes | None:
        """The outcome's causes, if some model tells them apart."""
        return next((part.causes for part in self.all_components if part.causes), None)

    @property
    def sampled(self) -> list[tuple[str, str]]:
        """Each model and cause that runs chains."""
        return [(model, cause) for model in self.models for cause in self.sampled_causes(model)]

    def sampled_causes(self, model: str) -> list[str]:
        return list(self.components[model]) if self.method(model).sampled else []

    @property
    def leading_cause(self) -> str:
        """The user's choice; else that of the first existing score for one cause; else any."""
        methods = map(self.method, self.models)
        scores = [own for own in methods if isinstance(own, Score | Published)]
        return self.settings.leading_cause or next((own.cause for own in scores if own.cause), ALL)

    def models_of_cause(self, cause: str) -> list[str]:
        """Those that predict it. Every model predicts an event of any cause."""
        return [model for model in self.models if cause == ALL or cause in self.components[model]]

    @property
    def featured(self) -> str:
        """The model that the single-model figures show."""
        able = self.models_of_cause(self.settings.leading_cause or ALL) or self.models
        if len(self.saved) == len(self.models):  # a validation is of the model as it came
            able = [model for model in able if model not in self.new_models] or able
        sampled = [model for model in able if self.sampled_causes(model)]
        return self.settings.figures.model or (sampled or able)[-1]

    @property
    def cohort_names(self) -> list[str]:
        return [self.settings.cohort, *self.external]

    @property
    def has_test(self) -> bool:
        """Without test patients, the hold-out split trains on everyone."""
        return bool(self.settings.split.file or self.settings.split.test_fraction)

    @property
    def datasets(self) -> list[str]:
        return [TEST, *self.external] if self.has_test else list(self.external)

    @property
    def schemes(self) -> list[str]:
        """The kinds of resampling that are switched on. The first leads the report."""
        validation = self.settings.cross_validation
        switches = {"cross_validation": validation.folds, "leave_group_out": validation.group}
        found = [scheme for scheme, switch in switches.items() if switch]
        return found[::-1] if self.cohort.studies else found

    @property
    def validated(self) -> list[str]:
        """The models that are refitted in each fold: all, if something else rests on the folds."""
        if not self.has_test or self.subgroups or self.treatment or self.signatures:
            return self.models
        chosen = self.settings.cross_validation.models
        return [model for model in self.models if model in chosen] or self.models

    def schemes_of(self, model: str) -> list[str]:
        """Those in whose folds it is refitted."""
        recalibrated = self.recalibration_folds and model in self.new_models
        return [RECALIBRATION] * bool(recalibrated) + self.schemes * (model in self.validated)

    def seed(self, section: Literal["split", "sampler", "bootstrap"]) -> int:
        own = getattr(self.settings, section).seed
        return self.settings.seed if own is None else own

    def method(self, model: str) -> Method:
        return method_of(self.config.models[model])

    def model_plan(self, model: str) -> ModelPlan:
        return ModelPlan(
            method=self.method(model), components=list(self.components[model].values())
        )

    def split_plan(self, split: str) -> SplitPlan:
        """Of the hold-out split, of everyone, or of all of a scheme's folds. A score is never
        imputed, and all models are compared on the same patients."""
        chosen, validation = self.settings.split, self.settings.cross_validation
        seed, file = self.seed("split"), chosen.file
        plan = {
            HOLDOUT: SplitPlan(test_fraction=chosen.test_fraction, seed=seed),
            EVERYONE: SplitPlan(),
            "cross_validation": SplitPlan(
                folds=validation.folds, repeats=validation.repeats, seed=seed
            ),
            "leave_group_out": SplitPlan(column=validation.group),
            RECALIBRATION: SplitPlan(folds=self.recalibration_folds, seed=seed),
        }[split]
        listed = file and existing(file, f"{self.place}.split.file")
        if split == HOLDOUT and file:
            plan = SplitPlan(file=listed)
        needed = self.covariates if self.settings.missing_covariates == "complete" else {}
        return plan.only(SplitPlan, listed=listed, complete=needed | self.scores)

    def filter_settings(self, split: str) -> FilterSettings:
        own = self.settings.filter
        sources = [self.config.cohorts[name] for name in self.cohort.studies] or [self.cohort]
        if own.expressed_above is None and all(own.transform == "log_cpm" for own in sources):
            own = own.only(FilterSettings, expressed_above=ONE_COUNT_PER_MILLION)
        return own if split == HOLDOUT else own.only(FilterSettings, patients="train")

    def sampler_settings(self, model: str) -> PosteriorSettings:
        """With the seed and the chains' lengths filled in."""
        sampler, method = self.settings.sampler, self.method(model)
        lengths = sampler.lengths(method)._asdict() if isinstance(method, Ben) else {}
        return sampler.only(PosteriorSettings, seed=self.seed("sampler"), **lengths)

    def fit_settings(self, model: str, split: str) -> FitSettings:
        plan, sampler = self.model_plan(model), None
        if isinstance(plan.method, Saved):
            return plan.only(FitSettings, seed=self.settings.seed)
        imputations = plan.imputations_under(self.settings)
        seed = None if isinstance(plan.method, Cox) and not imputations else self.settings.seed
        if plan.method.sampled:
            sampler = self.sampler_settings(model)
            seed = sampler.seed
        genes = self.filter_settings(split) if plan.uses_genes else None
        if isinstance(plan.method, Published):  # its authors chose the genes
            genes = FilterSettings(variance_quantile=0, missing="impute")
        return plan.only(
            FitSettings,
            seed=seed,
            filter=genes,
            sampler=sampler,
            imputations=imputations,
            risk_groups=self.settings.figures.risk_groups,
            horizon_years=self.settings.evaluation.horizon_years if plan.groups_cut_risks else None,
        )

    def prediction_settings(self, model: str, dataset: str = TEST) -> PredictionSettings:
        cohort = self.cohort if dataset == TEST else self.config.cohorts[dataset]
        changes: dict[str, object] = {"dataset": dataset}
        if len(self.components[model]) > 1:
            changes["causes"] = cohort.outcome.causes
        if dataset != TEST:
            changes["standardise"] = self.external[dataset].standardise
            changes["covariates"] = cohort.declared_covariates
            changes["undeclared"] = self.undeclared(model, dataset)
        return self.settings.evaluation_of(dataset).only(PredictionSettings, **changes)

    @property
    def labels(self) -> Labels:
        labels = labels_of(self.settings, self.config, [*self.scores, *self.covariates])
        for model, own in self.saved.items():  # its file's, where the config gives none
            stored = needs_of(model, own).labels
            blocks = {name: label for name, label in stored.blocks.items() if label}
            labels = labels.over(stored.only(Labels, models={}, causes={}, about={}, blocks=blocks))
        return labels

    def resolved(self) -> Resolved:
        sampler = self.settings.sampler
        methods = [self.method(model) for model in self.models]
        lengths = {sampler.lengths(method) for method in methods if isinstance(method, Ben)}
        if len(lengths) == 1:  # otherwise they are each model's own, in its file
            sampler = sampler.model_copy(update=lengths.pop()._asdict())
        cohorts = (*self.cohort_names, *self.cohort.studies)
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
            cohorts={name: self.config.cohorts[name].spelt_out for name in cohorts},
            models={model: self.model_plan(model) for model in self.models},
            featured=self.featured,
            leading_cause=self.leading_cause,
            recalibration_folds=self.recalibration_folds,
            labels=self.labels,
        )


class Plan:
    """The whole configuration. Shipped analyses are checked against it only when asked for."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self.config = config = load_config(changes)
        self._analyses: dict[str, Analysis] = {}
        for name in config.models:
            predictors_of(name, config)
        for name in config.defaults.models:
            lookup(config.models, name, "model", "defaults.models")
        for name in (*config.run, *(changes.get("analyses") or {})):
            with contextlib.suppress(NoSavedFile):  # until that analysis is asked for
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
            if cohort in analysis.cohort_names:
                used = [*analysis.covariates_of(cohort).values(), *analysis.scores.values()]
                if cohort == analysis.settings.cohort:
                    used += [*analysis.subgroups.values(), *analysis.treatment.values()]
                columns |= {item.column for item in used}
                for model in analysis.saved:  # their covariates may go by their own names
                    columns.update(analysis.model_plan(model).variables)
                if analysis.causes and causes:
                    columns.add(causes.column)
                if group := analysis.settings.cross_validation.group:
                    columns.add(group)
        for name, pooled in self.config.cohorts.items():
            if cohort in pooled.studies:
                own = self.config.cohorts[cohort].declared_covariates
                columns |= {
                    own.get(k, item).column for k, item in self.pooled_columns(name).items()
                }
                if pooled.outcome.causes and causes:
                    columns.add(causes.column)
        return sorted(columns)

    def pooled_columns(self, cohort: str) -> dict[str, CovariateSettings]:
        """What a cohort of studies takes from their clinical tables, beside their outcomes."""
        scores: dict[str, CovariateSettings] = {}
        for name, settings in self.config.analyses.items():
            if settings.cohort == cohort:
                with contextlib.suppress(ConfigError):
                    scores |= self[name].scores
        return scores | self.config.cohorts[cohort].declared_covariates

    def pool_settings(self, cohort: str) -> PoolSettings:
        own = self.config.cohorts[cohort]
        studies = {name: self.config.cohorts[name].spelt_out for name in own.studies}
        return PoolSettings(cohort=own, studies=studies, columns=self.pooled_columns(cohort))
