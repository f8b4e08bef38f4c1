"""The errors that users are meant to read, and helpers for wording messages."""

from collections.abc import Iterable, Sequence


class BencoxError(Exception):
    """A fault that the user can fix. Its message names the place and the fix."""


class InputError(BencoxError, ValueError):
    """A bad argument of the estimator, for which scikit-learn expects a ValueError."""


class ConfigError(BencoxError):
    """A fault at a place in the config, such as analyses.mine.split, or in one `key` there."""

    def __init__(self, place: str, problem: str, key: str = "") -> None:
        super().__init__(f"config, {place or 'the top level'}: {problem}")
        self.path, self.problem = [*filter(None, [*place.split("."), key])], problem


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


def joined(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def p_in_words(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
