"""The base class of all settings, and the kinds of value that they hold."""

from datetime import date
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Narrower = TypeVar("Narrower", bound="Settings")
Item = TypeVar("Item")


class Settings(BaseModel):
    # Numbers may come as text: Snakemake's --config gives them so, as does YAML for 1e-3.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def plain(self) -> dict[str, Any]:
        """As JSON's types, for a file or for Snakemake, which tracks only those for reruns."""
        return self.model_dump(mode="json", exclude_none=True)

    def only(self, kind: type[Narrower], **changes: object) -> Narrower:
        """The part of these settings that `kind` has, so that a job depends on no more."""
        shared = kind.model_fields.keys() & type(self).model_fields.keys()
        return kind(**{key: getattr(self, key) for key in shared} | changes)


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: object) -> object:
    """A column may be named 2020, which YAML reads as a number."""
    return str(value) if type(value) is int else value


def _as_printed(value: object) -> object:
    """YAML reads an unquoted Yes as a Boolean, and 2 as a number."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(str(value).split()) if isinstance(value, str | int | float | date) else value


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is no number")
    return value


def _distinct(values: list[str]) -> list[str]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"'{repeated[0]}' is listed twice")
    return values


NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9_-]*$"
Name = Annotated[str, Field(pattern=NAME_PATTERN), BeforeValidator(_as_text)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Label = str | bool | int | float
Printed = Annotated[str, Field(min_length=1, max_length=120), BeforeValidator(_as_printed)]
Phrase = Annotated[str, Field(min_length=1, max_length=300), BeforeValidator(_as_printed)]
OneOrMany = Annotated[list[Item], BeforeValidator(_as_list)]
Names = Annotated[OneOrMany[Name], AfterValidator(_distinct)]
Whole = Annotated[int, BeforeValidator(_no_boolean)]
Number = Annotated[float, BeforeValidator(_no_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_boolean)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_no_boolean)]
Positive = Annotated[float, Field(gt=0, le=1e12), BeforeValidator(_no_boolean)]
Years = Annotated[float, Field(gt=0, le=150), BeforeValidator(_no_boolean)]


class Labelled(Settings):
    # `plain` leaves labels out, so that a job depends on one only if it asks for `Labels`.
    label: Printed | None = Field(None, exclude=True, description="What pages and figures print")
