"""What pydantic found wrong with some settings, in the user's terms."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bencox.errors import ConfigError, listing
from bencox.settings.base import NAME_PATTERN, Narrower, Settings

CLOSE_ENOUGH = 0.75


def suggestion(name: str, known: Iterable[str]) -> str:
    """Empty unless a known name differs by no more than a slip of the keys."""
    spelling = {key.casefold(): key for key in known}
    close = difflib.get_close_matches(name.casefold(), spelling, 1, CLOSE_ENOUGH)
    return f"Did you mean '{spelling[close[0]]}'?" if close else ""


def _settings_in(annotation: Any) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for inner in get_args(annotation):
        yield from _settings_in(inner)


def _walk(
    root: type[Settings], location: Iterable[str | int]
) -> tuple[list[str], list[type[Settings]]]:
    """The place as the config spells it, and the classes that could describe what stands there.

    pydantic's location also holds the alternative that it tried: a method, or a <form>.
    """
    place: list[str] = []
    kinds, is_name = [root], False
    for step in map(str, location):
        if step == "[key]" or step.startswith("<"):
            continue
        if len(kinds) > 1 and not is_name:
            kinds = [kind for kind in kinds if kind.model_fields["method"].default == step]
            continue
        place.append(step)
        if is_name:
            is_name = False
        elif kinds and (field := kinds[0].model_fields.get(step)):
            kinds, is_name = list(_settings_in(field.annotation)), "dict[" in str(field.annotation)
    return place, kinds


def _unknown_key(root: type[Settings], fault: ErrorDetails) -> ConfigError:
    place, (kind,) = _walk(root, fault["loc"][:-1])
    key, known = str(fault["loc"][-1]), kind.model_fields
    hint = suggestion(key, known) or f"The keys there are {listing(known, 20)}."
    problem = f"unknown key '{key}'"
    if "method" in known:
        problem = f"method {known['method'].default} does not take '{key}'"
    return ConfigError(".".join(place), f"{problem}. {hint}", key)


def first_fault(error: ValidationError, root: type[Settings]) -> ConfigError:
    # A misspelt key also shows as a missing one, and the spelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    kind, value, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_key(root, fault)
    place = _walk(root, fault["loc"])[0]
    if kind == "missing":
        return ConfigError(
            ".".join(place[:-1]), f"`{place[-1]}` is required. See config/README.md."
        )
    if kind == "value_error":
        problem = f"{context['error']}."
    elif context.get("pattern") == NAME_PATTERN:
        problem = f"'{value}' is no valid name. Use letters, digits, _ and -."
    elif kind == "union_tag_not_found":
        problem = "`method` is required. See config/README.md."
    elif kind == "union_tag_invalid":
        problem = f"there is no method '{context['tag']}'. Choose from {context['expected_tags']}."
    elif kind in ("model_type", "dict_type", "model_attributes_type"):
        problem = f"{value!r} should be a section with keys of its own. See config/README.md."
    else:
        problem = f"{value!r} {fault['msg'].partition(' ')[2]}. See config/README.md."
    return ConfigError(".".join(place), problem)


def validated(kind: type[Narrower], values: Mapping[str, object], *place: str) -> Narrower:
    """Settings that come from no config file. `place` is where they would stand in one."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = first_fault(error, kind)
        raise ConfigError(".".join([*place, *fault.path]), fault.problem) from None
