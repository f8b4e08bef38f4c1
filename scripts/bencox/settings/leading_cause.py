"""The competing cause that an analysis is about."""

from collections.abc import Iterable

from bencox.settings.cohorts import ALL
from bencox.settings.models import Method, Score


def leading_cause(methods: Iterable[Method]) -> str:
    """That of the first existing score that is for one cause; without one, any event."""
    return next((own.cause for own in methods if isinstance(own, Score) and own.cause), ALL)
