"""What every method yields: preprocessing, coefficient draws and a baseline hazard per draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import DAYS_PER_YEAR, Array, chunks
from bencox.cohort.cohort import Cohort, Reading
from bencox.errors import listing
from bencox.inputs.columns import Columns
from bencox.inputs.genes import Gene
from bencox.model.baseline import AnyBaseline, Breslow, StepBaseline
from bencox.model.fingerprint import Fingerprint
from bencox.model.origin import Origin
from bencox.prepare.covariates import Covariate
from bencox.prepare.predictors import Predictors
from bencox.prepare.usual_ranges import UsualProfile
from bencox.settings.analyses import Evaluation
from bencox.settings.cohorts import ALL, EXPRESSION, BlockKind
from bencox.settings.labels import Labels
from bencox.settings.models import BY_STUDY
from bencox.settings.resolved import FitSettings
from bencox.survival.round_times import follow_up_bound, round_years_within, second_longest

FORMAT = 3  # of the model files that are written
Summary = dict[str, list[Any]]  # the columns of tables/coefficients.tsv


class LargeGroup(TypedDict):
    """Features that stand in for each other, or a single one."""

    features: list[int]  # their rows in the summary, the likeliest first
    probability: float  # of a large effect in any of them


class Details(TypedDict, total=False):
    """What a component's method found on its way."""

    penalty: float
    tuning: dict[str, list[float]]  # each penalty tried, with its cross-validated score
    effect_sd: dict[str, list[float]]  # by block: the median, and the 95% interval
    large_effects: list[LargeGroup]  # if it allowed for any
    imputations: int  # how many were pooled; absent if no training patient had a gap
    fidelity: float  # of a signature
    listed: int  # the genes of a published signature
    listed_weight: float  # the share of its weight that the cohort has
    warnings: list[str]


class Training(TypedDict):
    """Whom a model was fitted to, and how their file was read."""

    patients: int
    events: int
    follow_up_years: float  # a round bound on it, from format 3
    event: str
    status: NotRequired[str]  # format 1 lacks it
    transform: str
    id: str
    reading: NotRequired[Reading]
    study: NotRequired[str]  # if these patients are one of several studies that trained it


class Study(NamedTuple):
    """The fields of a model that each of its training studies has for itself."""

    training: Training
    usual: dict[str, UsualProfile]
    fingerprint: Fingerprint


class Platform(TypedDict):
    """The patients from whom a model has taken another platform's scale."""

    patients: int
    features: int  # that the model had before
    absent: list[str]  # those that the platform lacks, and the model has lost
    absent_weight: float


def training_of(cohort: Cohort, study: str = "") -> Training:
    studies = cohort.patients.expression.studies.values() or [slice(None)]
    follow_up = second_longest([follow_up_bound(cohort.outcome.time[rows]) for rows in studies])
    training = Training(
        patients=len(cohort),
        events=cohort.outcome.events,
        follow_up_years=follow_up / DAYS_PER_YEAR,
        event=cohort.record["event"],
        status=cohort.record["status"],
        transform=cohort.record["transform"],
        id=cohort.record["id"],
        reading=cohort.record["reading"],
    )
    return training | {"study": study} if study else training


@dataclass(frozen=True)
class Format1Baselines:
    """What only a format 1 file has, by stratum. Its mean risks leave the baseline's noise out."""

    exact: dict[int, Breslow]
    with_noise: dict[int, StepBaseline]


@dataclass(frozen=True)
class Component:
    """One cause's Cox model. A point estimate has one draw."""

    cause: str
    predictors: Predictors
    mean: Array  # of the standardised coefficients, over all the sampler's draws
    draws: Array  # draws x terms
    baselines: dict[int, AnyBaseline]  # by stratum, for those that had events
    summary: Summary
    details: Details
    format_1: Format1Baselines | None = None
    # Periods x draws x terms. `mean` and `draws` then hold the mean over the periods.
    period_draws: Array | None = None
    # Of several studies: each one's own component. This one has the shared effects, and a new
    # study's baselines; `heterogeneity` (draws x blocks) is the SD of a study's deviation in one
    # coefficient. See model/studies.py.
    studies: "dict[str, Component] | None" = None
    heterogeneity: Array | None = None

    def without_draws(self, in_studies: bool = True) -> "Component":
        studies = self.studies
        if studies and in_studies:
            studies = {name: own.without_draws() for name, own in studies.items()}
        by_period = None if self.period_draws is None else self.period_draws[..., :0].copy()
        return replace(
            self, draws=self.draws[:, :0].copy(), period_draws=by_period, studies=studies
        )

    @property
    def shrunk_blocks(self) -> dict[str, int]:
        """The size of each block that has a prior of its own, among them the deviations'."""
        sizes = {} if self.heterogeneity is None else self.predictors.block_sizes
        return self.predictors.fitted_blocks | {name + BY_STUDY: n for name, n in sizes.items()}

    @property
    def cut_days(self) -> Array:
        """Where one period ends and the next begins."""
        cuts = [] if self.period_draws is None else self.predictors.periods
        return np.array(cuts, float) * DAYS_PER_YEAR

    @property
    def draws_by_period(self) -> Array:
        """Periods x draws x terms, also if there is one period."""
        return self.draws[None] if self.period_draws is None else self.period_draws

    @property
    def interval_baselines(self) -> Mapping[int, AnyBaseline]:
        return self.format_1.with_noise if self.format_1 else self.baselines

    def linear_predictors(self, x: Array) -> Array:
        """Patients x draws."""
        return linear_predictors(x, self.draws)


def linear_predictors(x: Array, draws: Array) -> Array:
    # Double precision, so that patients with equal predictors stay tied.
    x = x.astype(float, copy=False)
    return np.hstack([x @ draws[rows].T.astype(float) for rows in chunks(*draws.shape)])


@dataclass(frozen=True)
class RiskGroups:
    """One cause's groups, cut in training. A value above k of the cuts is in group k + 1."""

    # What is cut: the risk score, an existing score's own value, or the mean risk at `years`.
    of: Literal["risk_score", "given_score", "risk"]
    cuts: list[float] = field(default_factory=list)  # ascending; none if all patients are alike
    years: float | None = None


@dataclass(frozen=True)
class Model:
    """A fitted model: one component, or one for each competing cause."""

    name: str
    components: list[Component]
    has_posterior: bool  # whether the draws carry uncertainty
    converged: bool | None  # None without MCMC
    training: Training
    settings: dict[str, Any]  # as the file has them; `fit_settings` is the typed form
    risk_groups: dict[str, RiskGroups] = field(default_factory=dict)  # by cause; format 1 has none
    # The model whose values the cut-points apply to, if recalibration has reordered its patients.
    grouped_by: "Model | None" = None
    labels: Labels = field(default_factory=Labels)
    origin: Origin | None = None  # of a model that was brought to a cohort from a file
    # Formats 1 and 2 have neither: by continuous block, what is usual; and the training times'.
    usual: dict[str, UsualProfile] = field(default_factory=dict)
    fingerprint: Fingerprint = field(default_factory=dict)
    studies: dict[str, Study] | None = None
    platform: Platform | None = None

    def without_draws(self, in_studies: bool = True) -> "Model":
        """Without its coefficients' draws, it still turns `LinearPredictors` into risks."""
        parts = [part.without_draws(in_studies) for part in self.components]
        original = self.grouped_by and self.grouped_by.without_draws()
        return replace(self, components=parts, grouped_by=original)

    @property
    def fit_settings(self) -> FitSettings:
        # A file that does not mention large effects has none, whatever a config's default is.
        unsaid = {"large_effects": 0} if self.settings.get("method") == "ben" else {}
        return FitSettings.model_validate(unsaid | self.settings)

    @property
    def format(self) -> int:
        """Of the file that holds this model as it is."""
        if any(part.format_1 for part in self.components):
            return 1
        baselines = (own for part in self.components for own in part.baselines.values())
        return 2 if any(isinstance(own, StepBaseline) for own in baselines) else FORMAT

    @property
    def follow_up_days(self) -> float:
        return self.training["follow_up_years"] * DAYS_PER_YEAR

    @property
    def usual_years(self) -> list[float]:
        """The times of its risks, unless others are asked for."""
        horizons = Evaluation().within(round_years_within(self.follow_up_days))
        return sorted({horizons.horizon_years, horizons.ibs_years})

    @property
    def causes(self) -> list[str]:
        """What it predicts: any event, and then each competing cause."""
        return list(dict.fromkeys([ALL, *(part.cause for part in self.components)]))

    @property
    def warnings(self) -> list[str]:
        """What its fit gave cause for."""
        notes = [note for part in self.components for note in part.details.get("warnings", [])]
        own = [f"Model {self.name}: {note}." for note in dict.fromkeys(notes)]
        return own + (self.origin["warnings"] if self.origin else []) + self.platform_warnings

    @property
    def platform_warnings(self) -> list[str]:
        if not (self.platform and (absent := self.platform["absent"])):
            return []
        return [
            f"Model {self.name}: this platform lacks {len(absent):,} of its"
            f" {self.platform['features']:,} features, with {self.platform['absent_weight']:.0%} of"
            f" its weight, which count as average: {listing(absent)}."
        ]

    @property
    def needs_a_scale(self) -> bool:
        """Each of several studies had its own, so a new patient's must come from somewhere."""
        return bool(self.studies) and "continuous" in self.blocks.values()

    def strata_of(self, clinical: Columns) -> dict[tuple[int, ...], Array]:
        """The rows of the patients who share their stratum in every component."""
        strata = np.column_stack([part.predictors.stratum(clinical) for part in self.components])
        return {
            tuple(shared.tolist()): np.flatnonzero((strata == shared).all(axis=1))
            for shared in np.unique(strata, axis=0)
        }

    @property
    def blocks(self) -> dict[str, BlockKind]:
        """The blocks that it needs, each with its kind."""
        parts = [part.predictors for part in self.components]
        return {name: own.kind for part in parts for name, own in part.blocks.items()}

    def features(self, block: str) -> list[Gene]:
        scalings = [part.predictors.blocks.get(block) for part in self.components]
        return list(dict.fromkeys(gene for own in scalings if own for gene in own.genes))

    @property
    def genes(self) -> list[Gene]:
        """Those of the expression block."""
        return self.features(EXPRESSION)

    @property
    def covariates(self) -> list[Covariate]:
        """Every clinical variable that the model needs, strata included."""
        parts = [part.predictors for part in self.components]
        return list(
            {item.name: item for part in parts for item in part.covariates + part.strata}.values()
        )

    @property
    def proportional(self) -> bool:
        """Whether the risk score ranks patients as their risk does, at every time."""
        first = self.components[0].predictors
        return len(self.components) == 1 and not (first.strata or first.periods)
