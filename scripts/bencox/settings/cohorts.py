"""What a config says of a cohort. config/README.md explains each key."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from bencox.errors import listing
from bencox.labels import label_key
from bencox.settings.base import Label, Name, OneOrMany, Settings, Text, Whole

ALL = "all"  # the cause that stands for any event
SOURCES = ("cbioportal", "table", "builtin")
TimeUnit = Literal["days", "weeks", "months", "years"]


def _overlap(groups: Iterable[list[Label]]) -> set[str]:
    keys = [key for labels in groups for key in set(map(label_key, labels))]
    return {key for key in keys if keys.count(key) > 1}


class Causes(Settings):
    column: Text
    values: dict[Name, OneOrMany[Label]] = Field(min_length=2)
    unknown: Name = "censor"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if both := _overlap(self.values.values()):
            raise ValueError(f"{listing(both)} is listed under two causes")
        if taken := {ALL, "censor"} & set(self.values):
            raise ValueError(f"a cause cannot be named {listing(taken)}")
        if self.unknown not in ("censor", *self.values):
            raise ValueError(
                f"`unknown` must be censor or one of the causes, {listing(self.values)}"
            )
        return self


class OutcomeSettings(Settings):
    time: Text
    unit: TimeUnit
    status: Text
    event: OneOrMany[Label] = Field(min_length=1)
    censored: OneOrMany[Label]
    causes: Causes | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if both := _overlap([self.event, self.censored]):
            raise ValueError(f"{listing(both)} is in both `event` and `censored`")
        return self


class CovariateSettings(Settings):
    column: Text = Field("", description="Default: the covariate's name")
    type: Literal["numeric", "categorical"]
    transform: Literal["none", "log", "log1p", "spline"] = "none"
    knots: Whole = Field(3, ge=3, le=5)
    reference: Label | None = None
    missing: OneOrMany[Label] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "categorical" and self.transform != "none":
            raise ValueError("a categorical covariate cannot have a `transform`")
        if self.type == "numeric" and self.reference is not None:
            raise ValueError("a numeric covariate cannot have a `reference`")
        return self


class Portal(Settings):
    study: Name | None = None
    profile: Text
    archive: Text | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.study or self.archive):
            raise ValueError("`cbioportal` needs a `study` or an `archive`")
        return self


class GeneRange(Settings):
    first: Text
    last: Text


def _form_of_genes(value: object) -> str:
    return "<range>" if isinstance(value, dict | GeneRange) else "<list>"


Genes = Annotated[
    Annotated[Text, Tag("<list>")] | Annotated[GeneRange, Tag("<range>")],
    Discriminator(_form_of_genes),
]


class CohortSettings(Settings):
    cbioportal: Portal | None = None
    builtin: Literal["gse7390"] | None = None
    table: Text | None = None
    like: Name | None = None
    expression: Text | None = None
    id: Text = "patient_id"
    orientation: Literal["genes_in_rows", "patients_in_rows"] | None = None
    decimal: Literal[".", ","] | None = None
    transform: Literal["none", "log2"] = "none"
    genes: Genes = "all"
    outcome: OutcomeSettings
    covariates: dict[Name, CovariateSettings] = {}

    @property
    def gene_list(self) -> str | None:
        return self.genes if isinstance(self.genes, str) and self.genes != "all" else None

    @property
    def declared_covariates(self) -> dict[str, CovariateSettings]:
        """Each with its column spelt out."""
        return {
            name: item.model_copy(update={"column": item.column or name})
            for name, item in self.covariates.items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(sources := [key for key in SOURCES if getattr(self, key)]) != 1:
            raise ValueError(
                f"a cohort needs exactly one source of {listing(SOURCES)}, and this has"
                f" {listing(sources)}. Give a new cohort a new name"
            )
        extra = [key for key in ("decimal", "expression", "orientation") if getattr(self, key)]
        if extra and not self.table:
            raise ValueError(f"{listing(extra)} only go with `table`")
        if isinstance(self.genes, GeneRange) and not self.table:
            raise ValueError(
                "a range of columns under `genes` only goes with `table`; give a gene list, or all"
            )
        if self.table and not self.expression and self.genes == "all":
            raise ValueError(
                "say which columns are genes, with `genes: {first: ..., last: ...}` or a gene"
                " list, or add `expression`"
            )
        outcome_columns = {self.outcome.time.casefold(), self.outcome.status.casefold()}
        for name, item in self.declared_covariates.items():
            if item.column.casefold() in outcome_columns:
                raise ValueError(f"the covariate '{name}' is the outcome itself")
        return self
