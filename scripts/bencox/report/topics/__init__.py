"""One module for each topic, with its tables, its figures and its sentences. report/manifest.py
lists them."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal


def part_of_topic(
    topic: str, part: Literal["tables", "figures", "section"]
) -> Callable[[Any], Any]:
    """A topic need not have all three."""
    return getattr(import_module(f"{__name__}.{topic}"), part, lambda _: {})
