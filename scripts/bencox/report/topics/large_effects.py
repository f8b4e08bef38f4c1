"""Which features have a large effect of their own: the finding, and the table."""

from collections.abc import Iterator

import pandas as pd

from bencox.errors import joined
from bencox.figures.text import probability_text
from bencox.fitting.stand_ins import STANDS_OUT, standing_out
from bencox.model.fitted import Component, LargeGroup, Model
from bencox.report.blocks import feature_noun
from bencox.report.context import Context
from bencox.report.document import Part, Section, Table
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import ALL

LEAST_SHOWN, MOST_NAMED = 0.5, 5
COLUMNS = ["model", "cause", "group", "block", "feature", "probability", "group_probability"]


def _rows(model: Model, part: Component) -> Iterator[tuple[object, ...]]:
    for number, group in enumerate(part.details.get("large_effects", []), 1):
        for row in group["features"]:
            block, term, own = (
                part.summary[key][row] for key in ("block", "term", "probability_large")
            )
            feature = term.removeprefix(f"{block}:")
            yield model.name, part.cause, number, block, feature, own, group["probability"]


def tables(sources: Sources) -> Tables:
    rows = [
        row for model in sources.models for part in model.components for row in _rows(model, part)
    ]
    return {"large_effects": pd.DataFrame(rows, columns=COLUMNS)}


def _shown(context: Context) -> Iterator[tuple[str, Component]]:
    """The featured model's components or, if it has no large effects, the last such model's."""
    able = [
        own
        for own in context.models
        if any("large_effects" in part.details for part in own.components)
    ]
    able.sort(key=lambda own: own.name == context.resolved.featured)
    for model in able[-1:]:
        for part in (own for own in model.components if "large_effects" in own.details):
            cause = "" if part.cause == ALL else f" of {context.labels.cause(part.cause, False)}"
            yield context.labels.the_model(model.name) + cause, part


def _members(context: Context, part: Component, group: LargeGroup) -> list[str]:
    return [context.labels.feature(part.summary["term"][row]) for row in group["features"]]


def _in_words(names: list[str], noun: str) -> str:
    if len(names) == 1:
        return names[0]
    if len(names) > MOST_NAMED:
        return f"one of {len(names)} correlated {noun}s, most likely {names[0]}"
    return f"one of the correlated {noun}s {joined(names)}"


def large_effect_findings(context: Context) -> Iterator[str]:
    for which, part in _shown(context):
        noun = feature_noun(part.predictors.blocks)
        named = [
            f"{_in_words(_members(context, part, own), noun)} (probability"
            f" {probability_text(own['probability'])})"
            for own in standing_out(part)
        ]
        if named:
            yield f"In {which}, a large effect stands out for {', and for '.join(named)}."
        else:
            yield (
                f"In {which}, no {noun} stands out: none has a large effect of its own with a"
                f" probability above {STANDS_OUT:g}, alone or with the {noun}s that could stand in"
                " for it."
            )


def section(context: Context) -> Iterator[Part]:
    found = []
    for which, part in _shown(context):
        noun, rows = feature_noun(part.predictors.blocks), []
        for group in part.details["large_effects"]:
            if group["probability"] >= LEAST_SHOWN:
                names = _members(context, part, group)
                if len(names) > 1:
                    each = (part.summary["probability_large"][row] for row in group["features"])
                    names = [f"{name} ({own:.2f})" for name, own in zip(names, each, strict=True)]
                rows.append((" or ".join(names), probability_text(group["probability"])))
        note = (
            f"The posterior probability of a large effect. Correlated {noun}s that stand in for"
            " each other share a row, whose probability is that of any of them. Rows under"
            f" {LEAST_SHOWN:g} are left out."
        )
        frame = pd.DataFrame(rows, columns=[noun.capitalize(), "Probability"])
        found += [Table("large_effects", f"Large effects in {which}.", frame, note)] if rows else []
    if found:
        yield Section("large_effects", "Large effects")
        yield from found
