"""The one error that users are meant to read, and helpers for wording it."""

from collections.abc import Iterable


class BencoxError(Exception):
    """A fault that the user can fix. Its message names the place and the fix."""


class BencoxWarning(UserWarning):
    """Something that a reader of the result must know."""


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few values for a message, and count the rest."""
    quoted = [f"'{value}'" for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest if quoted else "none"
