"""What a config says of a model: its method, and its predictors."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from bencox.settings.base import (
    Count,
    Label,
    Labelled,
    Name,
    Names,
    Number,
    OneOrMany,
    Positive,
    Settings,
    Text,
    Whole,
    Years,
)
from bencox.settings.cohorts import ALL, EXPRESSION

Criterion = Literal["c_index", "deviance"]
PriorName = Literal["mixture", "exact", "horseshoe"]
ScalingKind = Literal["standard", "robust"]
Ties = Literal["breslow", "efron"]
MOST_PERIODS, TUNING_FOLDS = 5, 5
LARGE_EFFECTS = 8  # at most, by default under the scaled hyperprior
BY_STUDY = " by study"  # after a block's name: the studies' deviations from its shared effects
# The half-Cauchy's scale is the paper's. The scaled hyperprior's is the mean of the effect SD.
DEFAULT_HYPERPRIOR_SCALES = {"half_cauchy": 5.0, "scaled": 0.5}


class MethodTraits(Settings):
    """What the rest of bencox needs to know of a method."""

    sampled: ClassVar = False  # by MCMC
    tuned: ClassVar = False  # by cross-validation within the training patients
    develops: ClassVar = True  # it chooses the coefficients here, unlike a given score or a file
    shrinks_all: ClassVar = False  # every feature keeps a coefficient, which a prior pulls to zero

    def in_words(self) -> str:
        """For the report. A Bayesian model's prior describes itself."""
        return "a Cox model"


class Fitted(MethodTraits):
    scaling: ScalingKind = "standard"


class Tuned(Fitted):
    tuned: ClassVar = True
    tune: Criterion = "deviance"

    @property
    def tuning(self) -> str:
        criterion = "the deviance" if self.tune == "deviance" else "C"
        return (
            f"its penalty chosen by {TUNING_FOLDS}-fold cross-validation of {criterion} within the"
            " training patients"
        )


class Cox(Fitted):
    method: Literal["cox"] = "cox"


class ModelEntry(Labelled):
    like: Name | None = Field(None, exclude=True, description="A model to start from")


class Score(Cox, ModelEntry):
    """An existing score, where higher is worse. A Cox model of it alone turns it into risks."""

    develops: ClassVar = False
    method: Literal["score"] = "score"  # type: ignore[assignment]
    scaling: Literal["standard"] = "standard"
    column: Text = Field("", description="Of the score; or give `weights`")
    weights: Text | None = Field(None, description="A file of genes and their weights")
    cause: Name | None = None
    missing: OneOrMany[Label] | None = None
    ties: Ties = Field("efron", exclude=True)  # its components record them

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.column) == bool(self.weights):
            raise ValueError(
                "give the score's `column`, or else a file of genes and weights as `weights`"
            )
        if self.weights and self.missing:
            raise ValueError("`missing` only goes with `column`")
        return self


class Published(Fitted):
    """What `method: score` is with `weights`: a signature whose score is computed from genes."""

    develops: ClassVar = False
    method: Literal["published"] = "published"
    weights: Text
    cause: Name | None = None

    @property
    def path(self) -> Path:
        return Path(self.weights).expanduser()


class Ridge(Tuned):
    shrinks_all: ClassVar = True
    method: Literal["ridge"] = "ridge"
    penalty: Positive | None = None

    def in_words(self) -> str:
        return f"a ridge Cox model ({f'penalty {self.penalty:g}' if self.penalty else self.tuning})"


class Lasso(Tuned):
    l1_ratio: ClassVar = 1.0
    method: Literal["lasso"] = "lasso"

    def in_words(self) -> str:
        return f"a lasso Cox model ({self.tuning})"


class ElasticNet(Tuned):
    method: Literal["elastic_net"] = "elastic_net"
    l1_ratio: Number = Field(0.5, gt=0, le=1)

    def in_words(self) -> str:
        return f"an elastic-net Cox model (l1 ratio {self.l1_ratio:g}; {self.tuning})"


def _default_hyperprior_scale(others: dict[str, str]) -> float:
    return DEFAULT_HYPERPRIOR_SCALES[others.get("hyperprior", "half_cauchy")]


def _default_large_effects(others: dict[str, str]) -> int:
    """A horseshoe allows for large effects in its own way."""
    elastic_net = others.get("prior") != "horseshoe"
    return LARGE_EFFECTS if elastic_net and others.get("hyperprior") == "scaled" else 0


def _form_of_prior(value: object) -> str:
    return "<by block>" if isinstance(value, dict) else "<name>"


PriorChoice = Annotated[
    Annotated[PriorName, Tag("<name>")] | Annotated[dict[Name, PriorName], Tag("<by block>")],
    Discriminator(_form_of_prior),
]


def _has_several_scales(choice: object) -> bool:
    if not isinstance(choice, dict):
        return False
    other_blocks = choice.get("blocks") not in (None, EXPRESSION, [EXPRESSION])
    return other_blocks or bool(choice.get("periods"))


class Ben(Fitted):
    sampled: ClassVar = True
    shrinks_all: ClassVar = True
    method: Literal["ben"] = "ben"
    prior: PriorChoice = "mixture"
    hyperprior: Literal["half_cauchy", "scaled"] = "half_cauchy"
    hyperprior_scale: Positive = Field(default_factory=_default_hyperprior_scale)
    large_effects: Whole = Field(
        default_factory=_default_large_effects, ge=0, le=50, description="The most that it allows"
    )
    lambda1: Positive | None = None
    lambda2: Positive | None = None

    def prior_of(self, block: str) -> str:
        if block.endswith(BY_STUDY):
            return "normal"
        return self.prior.get(block, "mixture") if isinstance(self.prior, dict) else self.prior

    @property
    def has_horseshoe(self) -> bool:
        return "horseshoe" in (
            self.prior.values() if isinstance(self.prior, dict) else [self.prior]
        )

    @model_validator(mode="before")
    @classmethod
    def _scaled_unless_the_papers(cls, given: Any) -> Any:
        """The paper's hyperprior knows no blocks, periods, large effects or horseshoe."""
        if not isinstance(given, dict) or "hyperprior" in given:
            return given
        causes = given["causes"].values() if isinstance(given.get("causes"), dict) else []
        several_scales = any(map(_has_several_scales, [given, *causes]))
        several_scales = several_scales or given.get("large_effects") not in (None, 0, "0")
        if several_scales or given.get("prior", "mixture") not in ("mixture", "exact"):
            return given | {"hyperprior": "scaled"}
        return given

    @model_validator(mode="after")
    def _check_hyperprior(self) -> Self:
        papers = self.prior in ("mixture", "exact") and not self.large_effects
        if self.hyperprior != "scaled" and not papers:
            raise ValueError(
                "large effects, the horseshoe and priors by block need `hyperprior: scaled`"
            )
        if self.hyperprior == "scaled" and (self.lambda1 or self.lambda2):
            raise ValueError(
                "the scaled hyperprior learns both penalties. To fix lambda1 or lambda2, set"
                " `hyperprior` to half_cauchy"
            )
        return self


class Signature(MethodTraits, ModelEntry):
    method: Literal["signature"] = "signature"
    of: Name
    max_genes: Count = Field(30, le=200)
    fidelity: Number = Field(0.95, gt=0, le=1)


class Saved(MethodTraits, ModelEntry):
    """A model that was fitted elsewhere, from its file."""

    develops: ClassVar = False
    method: Literal["saved"] = "saved"
    file: Text
    recalibrate: Literal["none", "baseline", "slope"] = "none"
    standardise: Literal["cohort", "model"] | None = None

    @property
    def path(self) -> Path:
        return Path(self.file).expanduser()

    @property
    def recalibrated(self) -> bool:
        return self.recalibrate != "none"


Method = Annotated[
    Cox | Ridge | Lasso | ElasticNet | Ben | Signature | Score | Published | Saved,
    Field(discriminator="method"),
]


def _form_of_covariates(value: object) -> str:
    return "<all or none>" if str(value).lower() in ("true", "false") else "<names>"


Covariates = Annotated[
    Annotated[bool, Tag("<all or none>")] | Annotated[Names, Tag("<names>")],
    Discriminator(_form_of_covariates),
]


def _ascending(years: list[float]) -> list[float]:
    if years != sorted(set(years)) or len(years) >= MOST_PERIODS:
        raise ValueError(
            f"list up to {MOST_PERIODS - 1} years at which a period ends, in ascending order: [5]"
            " makes the periods up to 5 years, and after"
        )
    return years


def _as_pairs(value: object) -> object:
    """One pair may stand without its outer list."""
    one_pair = isinstance(value, list) and value and all(isinstance(own, str) for own in value)
    return [value] if one_pair else value


def _distinct_pairs(pairs: list[list[str]]) -> list[list[str]]:
    if any(len(pair) != 2 for pair in pairs) or len(set(map(frozenset, pairs))) < len(pairs):
        raise ValueError("list pairs of covariates, each pair once, as in [[age, stage]]")
    return pairs


Periods = Annotated[OneOrMany[Years], AfterValidator(_ascending)]
Interactions = Annotated[list[Names], BeforeValidator(_as_pairs), AfterValidator(_distinct_pairs)]


class PredictorChoice(Settings):
    genes: bool = True
    blocks: Covariates | None = None
    covariates: Covariates = False
    strata: Names = []
    interactions: Interactions = []
    periods: Periods = []
    ties: Ties | None = Field(None, description="Default: efron, where the method can")

    def used_blocks(self, declared: list[str]) -> list[str]:
        """Of a cohort's blocks. `genes: false` takes the expression block out of any choice."""
        if self.blocks is None:
            names = [EXPRESSION]
        else:
            names = declared if self.blocks is True else self.blocks or []
        return [name for name in names if self.genes or name != EXPRESSION]

    @property
    def has_features(self) -> bool:
        return self.blocks is True or bool(self.used_blocks([]))


class ModelPredictors(PredictorChoice, ModelEntry):
    causes: dict[Name, PredictorChoice] | None = None

    @property
    def by_cause(self) -> dict[str, PredictorChoice]:
        """The model's own choice, amended by what each cause sets."""
        return {
            cause: self.only(PredictorChoice, **own.model_dump(exclude_unset=True))
            for cause, own in (self.causes or {ALL: PredictorChoice()}).items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        parts = self.by_cause.values()
        if isinstance(self, Lasso | ElasticNet):
            cannot, penalised = (
                f"method {self.method} cannot fit",
                [p for p in parts if p.has_features],
            )
            if any(part.strata for part in penalised):
                raise ValueError(f"{cannot} strata; use ridge or ben, or make them covariates")
            if any(part.ties == "efron" for part in penalised):
                raise ValueError(f"{cannot} Efron's ties; use ridge or ben, or remove `ties`")
            if any(part.periods for part in parts):
                raise ValueError(f"{cannot} `periods`; use ridge or ben")
        if isinstance(self, Ben) and self.hyperprior != "scaled" and any(p.periods for p in parts):
            raise ValueError(
                "`periods` need `hyperprior: scaled`, which learns how far they differ"
            )
        return self


class CoxModel(ModelPredictors, Cox): ...


class RidgeModel(ModelPredictors, Ridge): ...


class LassoModel(ModelPredictors, Lasso): ...


class ElasticNetModel(ModelPredictors, ElasticNet): ...


class BenModel(ModelPredictors, Ben): ...


ModelSettings = Annotated[
    CoxModel | RidgeModel | LassoModel | ElasticNetModel | BenModel | Signature | Score | Saved,
    Field(discriminator="method"),
]


def method_of(model: ModelSettings) -> Method:
    """The model without its predictors."""
    if isinstance(model, Score) and model.weights:
        return Published(weights=model.weights, cause=model.cause)
    for kind in (Score, Cox, Ridge, Lasso, ElasticNet, Ben):
        if isinstance(model, kind):
            return model.only(kind)  # type: ignore[return-value]
    return model
