"""The one error that users are meant to read, and helpers for wording it."""

from collections.abc import Iterable


class BencoxError(Exception):
    """A fault that the user can fix. Its message names the place and the fix."""


class CannotFit(BencoxError):
    """These training patients cannot give this model. In a fold, that does not stop the run."""


class BencoxWarning(UserWarning):
    """Something that a reader of the result must know."""


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few values for a message, and count the rest."""
    quoted = [f"'{value}'" for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest if quoted else "none"


def counted(count: float, noun: str) -> str:
    """As in "1 event" and "1,103 events"."""
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
