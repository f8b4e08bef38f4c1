"""What a config says of an analysis, with every default. config/README.md explains each key."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from bencox.settings.base import (
    Count,
    Name,
    Names,
    Number,
    OneOrMany,
    Seed,
    Settings,
    Text,
    Whole,
    Years,
)
from bencox.settings.models import Ben

Engine = Literal["native", "cmdstan"]


class Lengths(NamedTuple):
    warmup: int
    draws: int


# Under the scaled hyperprior, draws are nearly independent, so fewer do.
DEFAULT_LENGTHS = {
    ("half_cauchy", "native"): Lengths(300, 1500),
    ("half_cauchy", "cmdstan"): Lengths(300, 1000),
    ("scaled", "native"): Lengths(100, 750),
    ("scaled", "cmdstan"): Lengths(200, 1000),
}
HORSESHOE_LENGTHS = Lengths(400, 1000)
# With more of a covariate missing, intervals that take the median for its value fail to cover.
MOST_GAPS_FOR_A_MEDIAN = 0.1


class FilterSettings(Settings):
    variance_quantile: Annotated[Number, Field(ge=0, lt=1)] | None = None
    top: Count | None = None
    patients: Literal["all", "train"] = "train"
    missing: Literal["drop", "impute"] = "drop"
    expressed_above: Number | None = None
    expressed_in: Number = Field(0.1, ge=0, le=1)


class SplitSettings(Settings):
    test_fraction: Number = Field(0.2, ge=0, le=1)
    file: Text | None = None
    seed: Seed | None = None

    @property
    def tests_everyone(self) -> bool:
        return not self.file and self.test_fraction == 1


class ChainSettings(Settings):
    """What decides one chain's draws. Those left empty follow the model and the data."""

    engine: Engine = "native"
    warmup: Annotated[Whole, Field(ge=20)] | None = None
    draws: Annotated[Whole, Field(ge=10)] | None = None
    thin: Count | None = None
    adapt_delta: Annotated[Number, Field(gt=0, lt=1)] | None = None
    max_treedepth: Count = Field(10, le=20)
    seed: Seed | None = None

    def lengths(self, method: Ben) -> Lengths:
        usual = DEFAULT_LENGTHS[method.hyperprior, self.engine]
        if method.has_horseshoe:
            usual = HORSESHOE_LENGTHS
        return Lengths(self.warmup or usual.warmup, self.draws or usual.draws)


class ConvergenceSettings(ChainSettings):
    """What decides a fit's merged draws."""

    continuations: Whole = Field(3, ge=0, le=10)


class PosteriorSettings(ConvergenceSettings):
    """What decides a fitted model."""

    chains: Count = Field(4, le=64)
    keep: Whole = Field(2000, ge=40, description="Draws kept in the model file, for prediction")


class SamplerSettings(PosteriorSettings):
    threads: Annotated[Count, Field(le=4)] | None = None
    require_convergence: bool = True


class Horizons(Settings):
    horizon_years: Years = 5
    ibs_years: Years = 10


class Evaluation(Settings):
    """The horizons that were asked for. Those left empty follow the cohort."""

    horizon_years: Years | None = None
    ibs_years: Years | None = None

    def within(self, *supported_years: float) -> Horizons:
        """An external cohort's are those that both it and the analysis's own cohort support."""
        usual = {key: min(years, *supported_years) for key, years in Horizons()}
        return Horizons(**usual | self.only(Evaluation).plain())


class BootstrapSettings(Settings):
    replicates: Whole = Field(2000, ge=2, le=1_000_000)
    shards: Annotated[Count, Field(le=1000)] | None = None
    seed: Seed | None = None


class CrossValidation(Settings):
    folds: Whole = Field(0, ge=0, le=50)
    repeats: Count = Field(1, le=100)
    group: Text | None = None
    models: Names = []
    shards: Annotated[Count, Field(le=1000)] | None = None

    @property
    def in_words(self) -> str:
        repeats = f"{self.repeats} repeats of " if self.repeats > 1 else ""
        return f"{repeats}{self.folds}-fold cross-validation"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.folds == 1:
            raise ValueError("`folds` must be 0 (none), or 2 or more")
        return self


class External(Evaluation):
    cohort: Name
    standardise: Literal["cohort", "model"] | None = None


def _bare_name_as_cohort(value: object) -> object:
    return {"cohort": value} if isinstance(value, str) else value


ExternalEntry = Annotated[
    External, BeforeValidator(_bare_name_as_cohort, json_schema_input_type=External | str)
]


class FigureSettings(Settings):
    model: Name | None = None
    dpi: Whole = Field(300, ge=50, le=1200)
    forest_terms: Count = Field(30, le=100)
    risk_groups: Whole = Field(5, ge=2, le=6)


class Defaults(Settings):
    models: Names = Field(["null_cox", "fair_ridge", "ben_auto"], min_length=1)
    seed: Seed = 1
    note: Text | None = None
    filter: FilterSettings = FilterSettings()
    missing_covariates: Literal["auto", "median", "complete", "multiple"] = "auto"
    imputations: Whole = Field(10, ge=2, le=100)
    split: SplitSettings = SplitSettings()
    sampler: SamplerSettings = SamplerSettings()
    evaluation: Evaluation = Evaluation()
    bootstrap: BootstrapSettings = BootstrapSettings()
    cross_validation: CrossValidation = CrossValidation()
    external: OneOrMany[ExternalEntry] = []
    subgroups: Names = []
    treatment: Name | None = None
    leading_cause: Name | None = None
    gene_sets: Text | None = None
    refit_all: bool = False
    figures: FigureSettings = FigureSettings()

    @property
    def imputes(self) -> bool:
        """Whether missing covariates may get multiple imputation."""
        return self.missing_covariates in ("auto", "multiple")

    @property
    def impute_above(self) -> float | None:
        return MOST_GAPS_FOR_A_MEDIAN if self.missing_covariates == "auto" else None


class AnalysisSettings(Defaults):
    cohort: Name

    def evaluation_of(self, dataset: str) -> Evaluation:
        own = (entry.only(Evaluation).plain() for entry in self.external if entry.cohort == dataset)
        return Evaluation(**self.evaluation.plain() | next(own, {}))
