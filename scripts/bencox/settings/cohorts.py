"""What a config says of a cohort. config/README.md explains each key."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from bencox.errors import listing
from bencox.labels import label_key, name_key
from bencox.settings.base import (
    Count,
    Label,
    Labelled,
    Name,
    Names,
    Number,
    OneOrMany,
    Phrase,
    Printed,
    Settings,
    Text,
    Whole,
    Years,
)

ALL = "all"  # the cause that stands for any event
EXPRESSION = "expression"  # the name of the block of genes
NO_GENES = "none"  # the `genes` of a cohort of studies, none of which has any
SOURCES = ("cbioportal", "table", "builtin", "studies")
BLOCK_SOURCES = ("profile", "file", "columns")
TimeUnit = Literal["days", "weeks", "months", "years"]
BlockKind = Literal["mutation", "copy_number", "continuous"]
Transform = Literal["none", "log2", "log_cpm"]


def _overlap(groups: Iterable[list[Label]]) -> set[str]:
    keys = [key for labels in groups for key in set(map(label_key, labels))]
    return {key for key in keys if keys.count(key) > 1}


class Causes(Settings):
    column: Text
    values: dict[Name, OneOrMany[Label]] = Field(min_length=2)
    unknown: Name = "censor"
    labels: dict[Name, Printed] = Field({}, exclude=True, description="By cause")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if both := _overlap(self.values.values()):
            raise ValueError(f"{listing(both)} is listed under two causes")
        if taken := {ALL, "censor"} & set(self.values):
            raise ValueError(f"a cause cannot be named {listing(taken)}")
        if absent := [name for name in self.labels if name not in self.values]:
            raise ValueError(
                f"`labels` names {listing(absent)}, but the causes are {listing(self.values)}. Use"
                " those names"
            )
        if self.unknown not in ("censor", *self.values):
            raise ValueError(
                f"`unknown` must be censor or one of the causes, {listing(self.values)}"
            )
        return self


def _text_or_section(value: object) -> str:
    return "<section>" if isinstance(value, dict | Settings) else "<text>"


class EndColumns(Settings):
    """A column of dates for each status."""

    event: Text
    censored: Text


End = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[EndColumns, Tag("<section>")],
    Discriminator(_text_or_section),
]


class TimeColumns(Settings):
    """A duration's column for each status, or the dates on which follow-up starts and ends."""

    event: Text | None = None
    censored: Text | None = None
    start: Text | None = None
    end: End | None = None
    order: Literal["dmy", "mdy", "ymd"] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if set(self.plain()) not in (
            {"event", "censored"},
            {"start", "end"},
            {"start", "end", "order"},
        ):
            raise ValueError(
                "give `event` and `censored`, or the dates `start` and `end`; `end` may be {event:"
                " COLUMN, censored: COLUMN}"
            )
        return self


Time = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[TimeColumns, Tag("<section>")],
    Discriminator(_text_or_section),
]


class OutcomeWords(Labelled):
    origin: Phrase | None = Field(None, exclude=True, description="Time zero, as in diagnosis")


class OutcomeSettings(OutcomeWords):
    time: Time
    unit: TimeUnit | None = None
    status: Text
    event: OneOrMany[Label] = Field(min_length=1)
    censored: OneOrMany[Label]
    missing: OneOrMany[Label] = []
    missing_times: Literal["check", "drop"] = "check"
    events_at_zero: Literal["keep", "drop"] = "keep"
    entry: Text | None = None
    censor_years: Years | None = None
    causes: Causes | None = None

    @property
    def start(self) -> str | None:
        """The column of the dates on which follow-up starts, if the time is given by dates."""
        return None if isinstance(self.time, str) else self.time.start

    @property
    def dates(self) -> bool:
        return self.start is not None

    @property
    def ends(self) -> tuple[str, str]:
        """The columns that say when follow-up ends: for the censored, and for the events."""
        end = self.time if isinstance(self.time, str) else self.time.end or self.time
        return (end, end) if isinstance(end, str) else (str(end.censored), str(end.event))

    @property
    def date_order(self) -> str | None:
        return None if isinstance(self.time, str) else self.time.order

    @property
    def columns(self) -> list[str]:
        return [*self.time_and_status, *filter(None, [self.entry])]

    @property
    def time_and_status(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.start, *self.ends[::-1], self.status])))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.unit or self.dates):
            raise ValueError("`unit` is required: days, weeks, months or years")
        if both := _overlap([self.event, self.censored]):
            raise ValueError(f"{listing(both)} is in both `event` and `censored`")
        if both := _overlap([self.event + self.censored, self.missing]):
            raise ValueError(f"{listing(both)} is a status, and under `missing` too")
        if self.entry and name_key(self.entry) in map(name_key, self.time_and_status):
            raise ValueError(
                f"`entry` is '{self.entry}', a column of the time or the status. Name the column"
                " that says when each patient came under observation, or remove `entry`"
            )
        return self


def _date_or_number(value: object) -> str:
    dated = isinstance(value, date) or re.fullmatch(r"\d{4}-\d\d-\d\d", str(value))
    return "<date>" if dated else "<number>"


Limit = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[date, Tag("<date>")],
    Discriminator(_date_or_number),
]


class Range(Settings):
    """Of numbers or of dates. Both ends belong to it."""

    min: Limit | None = None
    max: Limit | None = None

    @property
    def dates(self) -> bool:
        return isinstance(self.min, date) or isinstance(self.max, date)

    @property
    def in_words(self) -> str:
        low, high = (str(limit).removesuffix(".0") for limit in (self.min, self.max))
        if self.max is None:
            return f"{low} or {'later' if self.dates else 'more'}"
        if self.min is None:
            return f"{high} or {'earlier' if self.dates else 'less'}"
        return f"{low} to {high}"

    @model_validator(mode="after")
    def _check(self) -> Self:
        limits = list(self.plain().values())
        if not limits:
            raise ValueError("give `min`, `max` or both, or else a list of values")
        if len(set(map(type, limits))) > 1:
            raise ValueError("`min` and `max` must both be numbers, or both be dates")
        if limits != sorted(limits):
            raise ValueError("`min` is above `max`. Swap them")
        return self


def _plain_values(given: object) -> object:
    values = given if isinstance(given, list | tuple) else [given]
    if not values or not all(isinstance(value, Label) for value in values):
        raise ValueError(
            "list the values that make a patient eligible, as in [I, II], with quotes around a date"
            " or the word null; or give a range, as in {min: 18, max: 70}"
        )
    return values


def _values_or_range(value: object) -> str:
    return "<range>" if isinstance(value, dict | Settings) else "<values>"


Criterion = Annotated[
    Annotated[list[Label], BeforeValidator(_plain_values), Tag("<values>")]
    | Annotated[Range, Tag("<range>")],
    Discriminator(_values_or_range),
]


def _criterion_in_words(criterion: list[Label] | Range) -> str:
    if isinstance(criterion, Range):
        return criterion.in_words
    return " or ".join(
        label_key(value) if isinstance(value, bool) else str(value) or "empty"
        for value in criterion
    )


class CovariateSettings(Labelled):
    column: Text = Field("", description="Default: the covariate's name")
    type: Literal["numeric", "categorical"]
    transform: Literal["none", "log", "log1p", "spline"] = "none"
    knots: Whole = Field(3, ge=3, le=5)
    reference: Label | None = None
    missing: OneOrMany[Label] | None = None
    unit: Printed | None = Field(None, description="As in mm; messages and forms show it")
    range: tuple[Number, Number] | None = Field(None, description="A value outside is an error")
    labels: dict[str, Printed] = Field({}, exclude=True, description="By level")

    def with_unit(self, value: float) -> str:
        return f"{value:g} {self.unit or ''}".rstrip()

    def range_in_words(self, low: float, high: float) -> str:
        return f"{low:g} to {self.with_unit(high)}"

    @property
    def range_refusal(self) -> str:
        """What follows a value that is outside the `range`."""
        return f"is outside its range, {self.range_in_words(*self.range)}" if self.range else ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "categorical" and self.transform != "none":
            raise ValueError("a categorical covariate cannot have a `transform`")
        if self.type == "categorical" and (self.unit or self.range):
            raise ValueError("a categorical covariate cannot have a `unit` or a `range`")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("give `range` as the lowest value and the highest, as in [1, 200]")
        if self.type == "numeric" and self.reference is not None:
            raise ValueError("a numeric covariate cannot have a `reference`")
        if self.type == "numeric" and self.labels:
            raise ValueError("`labels` are for levels. Name a numeric covariate with `label`")
        printed = list({label_key(level): own for level, own in self.labels.items()}.values())
        if shared := [label for label in printed if printed.count(label) > 1]:
            raise ValueError(
                f"two levels have the label '{shared[0]}', and a label merges none. Give each its"
                " own, or merge them in the file"
            )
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
    """Columns of a table: from one to another, or all whose names fit a pattern."""

    first: Text | None = None
    last: Text | None = None
    columns: Text | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (given := set(self.plain())) in ({"first"}, {"last"}):
            raise ValueError(f"`{'last' if self.first else 'first'}` is required too")
        if given not in ({"first", "last"}, {"columns"}):
            raise ValueError("give `first` and `last`, or a pattern as `columns`")
        return self


Genes = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[GeneRange, Tag("<section>")],
    Discriminator(_text_or_section),
]


def known_encoding(name: str) -> str:
    try:
        "text".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"'{name}' is no encoding. Try utf-8, cp1252, gbk or utf-16") from None
    return name


def sample_pattern(pattern: str) -> str:
    if "*" not in pattern:
        raise ValueError(f"'{pattern}' needs a * in the place of the id, as in \"*_FPKM\"")
    return pattern


Encoding = Annotated[Text, AfterValidator(known_encoding)]
SamplePattern = Annotated[Text, AfterValidator(sample_pattern)]


class BlockSettings(Labelled):
    """Features beside the genes: from a study's profile, a file, or columns of the table."""

    kind: BlockKind
    profile: Text | None = None
    file: Text | None = None
    columns: OneOrMany[Text] | None = None
    id: Text | None = Field(None, description="The heading of the samples' column in `file`")
    sheet: Text | None = None
    sequenced: Text | None = Field(None, description="all, or a file that lists the samples")
    counted: OneOrMany[Text] | None = Field(None, description="More classes of variant that count")
    min_patients: Count = 10

    @property
    def sequenced_file(self) -> str | None:
        return None if self.sequenced == ALL else self.sequenced

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(sources := [key for key in BLOCK_SOURCES if getattr(self, key)]) != 1:
            raise ValueError(
                f"a block needs exactly one source of {listing(BLOCK_SOURCES)}, and this has"
                f" {listing(sources)}"
            )
        if not self.file and (extra := [key for key in ("id", "sheet") if getattr(self, key)]):
            raise ValueError(f"{listing(extra)} only go with `file`")
        for key in ("sequenced", "counted"):
            if getattr(self, key) and (self.kind != "mutation" or self.columns):
                raise ValueError(
                    f"`{key}` only goes with a list of mutations, in a file or profile"
                )
        return self


class CohortWords(Labelled):
    population: Phrase | None = Field(None, exclude=True, description="Who the patients are")


class CohortSettings(CohortWords):
    cbioportal: Portal | None = None
    builtin: Literal["gse7390"] | None = None
    table: Text | None = None
    studies: Names = Field([], description="Other cohorts, each on its own scale")
    like: Name | None = None
    expression: Text | None = None
    sheet: Text | None = None
    expression_sheet: Text | None = None
    sample_sheet: Text | None = Field(None, description="Says whose each file of a folder is")
    expression_column: Text | None = Field(None, description="Of each sample's file")
    expression_samples: SamplePattern | None = Field(
        None, description="As in *_FPKM, where * is the id"
    )
    probes: Text | None = Field(None, description="The platform's annotation")
    encoding: Encoding | None = None
    id: Text = "patient_id"
    patient: Text | None = None
    all_tumours: bool | None = Field(None, description="No sample of unknown tissue is normal")
    repeated_rows: Literal["agree", "longest"] | None = None
    orientation: Literal["genes_in_rows", "patients_in_rows"] | None = None
    decimal: Literal[".", ","] | None = None
    transform: Transform = "none"
    genes: Genes = "all"
    include: dict[Text, Criterion] = {}
    outcome: OutcomeSettings
    covariates: dict[Name, CovariateSettings] = {}
    blocks: dict[Name, BlockSettings] = {}

    @property
    def has_expression(self) -> bool:
        if self.studies:
            return self.genes != NO_GENES
        return not (self.table and not self.expression and self.genes == "all")

    @property
    def block_names(self) -> list[str]:
        return [EXPRESSION, *self.blocks] if self.has_expression else list(self.blocks)

    @property
    def block_columns(self) -> list[str]:
        """The names and patterns of every block that is columns of the table."""
        return [pattern for block in self.blocks.values() for pattern in block.columns or []]

    def holds_ids(self, column: str) -> bool:
        """Whether the column names patients or their samples. cBioPortal has its own two."""
        names = [self.id, self.patient or "", "PATIENT_ID", "SAMPLE_ID"]
        return name_key(column) in map(name_key, names)

    @property
    def criteria_in_words(self) -> list[str]:
        """As in "ER_STATUS is Positive" and "AGE is 18 to 70"."""
        return [f"{column} is {_criterion_in_words(own)}" for column, own in self.include.items()]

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

    @property
    def spelt_out(self) -> "CohortSettings":
        return self.only(CohortSettings, covariates=self.declared_covariates)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(sources := [key for key in SOURCES if getattr(self, key)]) != 1:
            raise ValueError(
                f"a cohort needs exactly one source of {listing(SOURCES)}, and this has"
                f" {listing(sources)}. Give a new cohort a new name"
            )
        of_tables = ["expression", "orientation", "sheet", "expression_sheet", "patient"]
        of_tables += ["probes", "all_tumours", "repeated_rows"]
        extra = [key for key in of_tables if getattr(self, key)]
        if extra and not self.table:
            raise ValueError(f"{listing(extra)} only go with `table`")
        of_expression = ("sample_sheet", "expression_column", "expression_samples")
        if (extra := [key for key in of_expression if getattr(self, key)]) and not self.expression:
            raise ValueError(f"{listing(extra)} only go with `expression`")
        if isinstance(self.genes, GeneRange) and not self.table:
            raise ValueError(
                "a range of columns under `genes` only goes with `table`; give a gene list, or all"
            )
        if EXPRESSION in map(str.casefold, self.blocks):
            raise ValueError(
                f"a block cannot be named {EXPRESSION}, which is the cohort's `genes`. Rename it"
            )
        for name, block in self.blocks.items():
            if block.profile and not (self.cbioportal or self.studies):
                raise ValueError(
                    f"the block '{name}' has a `profile`, which only goes with `cbioportal`. Give"
                    " it a `file` or `columns`"
                )
        if not self.has_expression and self.blocks and self.transform != "none":
            raise ValueError("`transform` is for expression, and this cohort declares no `genes`")
        if not self.block_names:
            raise ValueError(
                "say which columns are genes, with `genes: {first: ..., last: ...}`, `genes:"
                ' {columns: "*_rnaseq"}` or a gene list, or add `expression`'
            )
        if self.transform == "log_cpm" and self.table and not self.expression and self.gene_list:
            raise ValueError(
                "log_cpm needs each sample's total over all genes, and a gene list does not say"
                " which columns those are. Give the counts as a matrix of their own, `expression`"
            )
        keys = list(map(name_key, self.include))
        if twice := [column for column in self.include if keys.count(name_key(column)) > 1]:
            raise ValueError(f"`include` names one column twice, as {listing(twice)}. Keep one")
        outcome_columns = {name.casefold() for name in self.outcome.time_and_status}
        for name, item in self.declared_covariates.items():
            if item.column.casefold() in outcome_columns:
                raise ValueError(f"the covariate '{name}' is the outcome itself")
        return self
