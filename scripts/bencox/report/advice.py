"""A warning tells the analyst what to change. A report's reader needs none of it."""

import re

_CLAUSE = r"(?:`[^`]*`|[^.;:`]|\.(?=\w))*"
_ORDER = r"\b(?:set|use|add|raise|lower|choose|remove|swap|declare|list|leave them|write|widen)\b"
_SYNTAX = r"`|\b(?:sampler|filter|split|cross_validation)\.[a-z]"
_ADVICE = re.compile(
    rf"[.;:] (?={_CLAUSE}?{_ORDER})(?={_CLAUSE}?(?:{_SYNTAX})){_CLAUSE}(?:; {_CLAUSE})*",
    re.IGNORECASE,
)


def without_advice(message: str) -> str:
    """Less each later clause that gives an order in config syntax. The terminal marks a key with
    backticks, and one that states a fact stays, in quotes."""
    return re.sub(r"`([^`]+)`", r"“\1”", _ADVICE.sub("", message))
