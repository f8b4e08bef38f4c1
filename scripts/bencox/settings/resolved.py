"""Settings with their names looked up: all that one stage of an analysis needs."""

import math
from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from bencox.settings.analyses import (
    AnalysisSettings,
    Evaluation,
    FigureSettings,
    FilterSettings,
    Horizons,
    PosteriorSettings,
)
from bencox.settings.base import Settings
from bencox.settings.cohorts import ALL, EXPRESSION, Causes, CohortSettings, CovariateSettings
from bencox.settings.labels import Labels
from bencox.settings.models import Method, Published, Saved, Score, Signature, Ties

HOLDOUT, EVERYONE, TEST = "holdout", "all", "test"
OUT_OF_FOLD = "out_of_fold"  # as a dataset: one repeat's held-out folds, pooled
RECALIBRATION = "recalibration"  # the scheme that stands in for test patients, if all are ones


class SplitPlan(Settings):
    """Who is held out: those in a file, a share up to all, a fold, a group, or else nobody."""

    seed: int = 0
    file: str | None = None
    test_fraction: float | None = None
    folds: int = 0
    repeats: int = 1
    repeat: int = 0
    fold: int = 0
    column: str | None = None
    group: int = 0
    complete: dict[str, CovariateSettings] = {}  # whoever lacks one of these is left out
    listed: str | None = None  # and so is whoever is not in this split file


class ComponentSettings(Settings):
    """What one cause's Cox model is fitted on."""

    cause: str = ALL
    genes: bool = True
    blocks: list[str] = []  # beside the genes
    covariates: dict[str, CovariateSettings] = {}
    strata: dict[str, CovariateSettings] = {}
    causes: Causes | None = None
    interactions: list[list[str]] = []  # pairs of covariates or strata
    periods: list[float] = []  # the years at which one ends and the next begins
    ties: Ties = "breslow"  # as in a file that does not say
    impute_above: float | None = None  # if no covariate lacks more than this share, medians do

    @property
    def used_blocks(self) -> list[str]:
        return [EXPRESSION, *self.blocks] if self.genes else self.blocks


class ModelPlan(Settings):
    """In a file, the method's keys stand beside the others, as they do in a config."""

    method: Method
    components: list[ComponentSettings] = [ComponentSettings()]

    @property
    def used_blocks(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.components for name in part.used_blocks))

    @property
    def variables(self) -> list[str]:
        """Its covariates and strata."""
        names = (name for part in self.components for name in (*part.covariates, *part.strata))
        return list(dict.fromkeys(names))

    @property
    def uses_genes(self) -> bool:
        """Or the features of any other block."""
        return bool(self.used_blocks)

    @property
    def groups_cut_risks(self) -> bool:
        """Whether no one score ranks the patients, so that risk groups need a horizon."""
        first = self.components[0]
        several_hazards = len(self.components) > 1 or bool(first.strata or first.periods)
        return several_hazards and not isinstance(self.method, Score)

    @property
    def has_gene_sets(self) -> bool:
        """No signature has, since each of its genes stands in for others that were dropped."""
        return self.uses_genes and not isinstance(self.method, Signature | Published)

    def imputations_under(self, settings: AnalysisSettings) -> int | None:
        """How many completed data sets it is fitted to, if it needs any."""
        imputed = self.variables and self.method.develops
        return settings.imputations if settings.imputes and imputed else None

    @model_serializer(mode="wrap")
    def _spread_method(self, standard: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = standard(self)
        return values.pop("method") | values

    @model_validator(mode="before")
    @classmethod
    def _gather_method(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("method"), str):
            return values
        own = {key: values[key] for key in cls.model_fields.keys() & values.keys() - {"method"}}
        return own | {"method": {key: values[key] for key in values.keys() - own.keys()}}


class FitSettings(ModelPlan):
    """Everything that decides a fitted model, which its file records."""

    seed: int | None = None  # of the folds that tune a penalty
    filter: FilterSettings | None = None
    sampler: PosteriorSettings | None = None
    imputations: int | None = None  # of missing covariates; without, each gets its median
    risk_groups: int = FigureSettings.model_fields["risk_groups"].default
    horizon_years: float | None = None  # of the risk that the groups cut, if they cut one

    def recorded(self) -> dict[str, Any]:
        """For a model's file, which is shared, and so names no folder."""
        method = self.method
        return self.plain() | (
            {"weights": method.path.name} if isinstance(method, Published) else {}
        )

    @property
    def before_grouping(self) -> "FitSettings":
        """The risk groups are cut after a fit, which therefore does not depend on them."""
        return self.only(FitSettings, horizon_years=None, risk_groups=FigureSettings().risk_groups)


class PredictionSettings(Evaluation):
    """How a model is applied to the held-out patients, or to an external cohort."""

    dataset: str = TEST
    causes: Causes | None = None
    standardise: Literal["cohort", "model"] | None = None
    covariates: dict[str, CovariateSettings] = {}  # as the external cohort declares them
    undeclared: str | None = None  # what the model needs and that cohort lacks, in words

    @property
    def external(self) -> bool:
        return self.dataset != TEST


class PoolSettings(Settings):
    """How studies are joined into one cohort."""

    cohort: CohortSettings
    studies: dict[str, CohortSettings]
    columns: dict[str, CovariateSettings]  # its covariates, and any scores that a model reads


class DataSettings(Settings):
    """What the tables about an analysis's patients and features depend on."""

    filter: FilterSettings | None = None
    covariates: dict[str, CovariateSettings]
    external: dict[str, dict[str, CovariateSettings]]  # the same, as each cohort declares them
    trains: bool  # whether any model learns from these patients
    causes: Causes | None = None
    has_criteria: bool
    group: str | None = None
    gene_sets: str | None = None
    gene_set_blocks: list[str]
    labels: Labels


class FoldSettings(Settings):
    """How one model is refitted in the folds of one scheme."""

    scheme: str
    split: SplitPlan
    models: dict[str, FitSettings]  # it, and then its signatures, which need its draws
    scoring: PredictionSettings = PredictionSettings()
    ibs_years: float | None = None  # where signatures of each size are ranked by their risks then


class TreatmentModel(Settings):
    """What adjusts the effects of one model's gene score, in each level of a treatment."""

    components: list[ComponentSettings]
    imputations: int | None = None
    seed: int = 0


class Resolved(Settings):
    """Everything that concerns one analysis, for its report and its record."""

    analysis: str
    settings: AnalysisSettings
    seeds: dict[str, int]
    cohorts: dict[str, CohortSettings]
    models: dict[str, ModelPlan]
    featured: str
    leading_cause: str = ALL
    recalibration_folds: int = 0  # if they stand in for test patients, since everyone is one
    labels: Labels = Labels()
    # By dataset, once the cohorts are read.
    supported_years: dict[str, float] = {}

    def horizons(self, dataset: str = TEST) -> Horizons:
        limits = (self.supported_years.get(name, math.inf) for name in (TEST, dataset))
        return self.settings.evaluation_of(dataset).within(*limits)

    @property
    def cohort(self) -> CohortSettings:
        return self.cohorts[self.settings.cohort]

    @property
    def studies(self) -> list[str]:
        """Empty unless the cohort is of several."""
        return self.cohort.studies

    @property
    def published(self) -> dict[str, Published]:
        methods = {name: own.method for name, own in self.models.items()}
        return {name: own for name, own in methods.items() if isinstance(own, Published)}

    @property
    def saved(self) -> dict[str, Saved]:
        """The models that come from a file."""
        return {
            name: own.method for name, own in self.models.items() if isinstance(own.method, Saved)
        }

    @property
    def all_saved(self) -> bool:
        return len(self.saved) == len(self.models)
