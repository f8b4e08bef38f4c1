"""Put the form, the model, the style and the scripts into one HTML file."""

import base64
import hashlib
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from bencox.errors import BencoxError
from bencox.export.calculator.fields import form_sections
from bencox.export.calculator.rules import rules
from bencox.export.description import RESEARCH_ONLY, describe
from bencox.export.opening import opening
from bencox.export.risk_equation import input_count
from bencox.model.contributions import parts_of
from bencox.model.fitted import Model
from bencox.settings.cohorts import ALL

MOST_INPUTS = 100
FOLDER = Path(__file__).parent
SCRIPTS = (  # in js/, in the order in which the page has them
    *("data", "text", "paste", "checks"),  # from text to a patient
    *("terms", "risk", "support", "score"),  # from a patient to numbers
    *("elements", "chart", "results", "fields", "form"),  # the page itself
)


def check_size(model: Model) -> None:
    if (inputs := input_count(model)) > MOST_INPUTS:
        raise BencoxError(
            f"Model {model.name} has {inputs:,} inputs, and a calculator takes at most"
            f" {MOST_INPUTS}. Fit a signature of it, as in `short: {{method: signature, of:"
            f" {model.name}}}` under `models`, and export that. `--to r` and `--to csv` take a"
            " model of any size."
        )


def _as_lists(array: Any) -> Any:
    """Single precision is written with its own few digits, which halves the page."""
    if array.dtype == np.float32:
        array = array.astype(str).astype(float)
    return array.tolist()


def _parts(model: Model) -> list[list[dict[str, Any]]]:
    """For each cause, what has a contribution."""
    labels = model.labels
    return [
        [
            {
                "label": (labels.feature if part.block else labels.covariate)(part.name),
                "start": part.terms.start,
                "stop": part.terms.stop,
            }
            for part in parts_of(component.predictors)
        ]
        for component in model.components
    ]


def page_data(model: Model) -> dict[str, Any]:
    """All that the scripts know, as JSON's own types."""
    sections = form_sections(model)
    data = {
        "model": describe(model),
        "rules": rules(),
        "fields": [asdict(field) for section in sections for field in section.fields],
        "parts": _parts(model),
        "outcomes": [{"cause": name, "label": model.labels.cause(name)} for name in model.causes],
        "event": model.labels.causes.get(ALL)
        or ("any event" if len(model.causes) > 1 else "the event"),
        "origin": model.labels.about.get("origin", ""),
        "block_labels": [model.labels.block(name) for name in model.blocks],
    }
    return dict(json.loads(json.dumps(data, default=_as_lists, allow_nan=False)))


def _first_years(usual: list[float]) -> str:
    """Rounded down, to stay within the follow-up."""
    return " ".join(f"{math.floor(1000 * years) / 1000:g}" for years in usual)


def _source(*names: str) -> str:
    return "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in names)


def page_script() -> str:
    return _source(*(f"js/{name}.js" for name in SCRIPTS))


def _digest(text: str) -> str:
    """By which the page's policy tells its own script and style from any other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def calculator_page(model: Model) -> str:
    check_size(model)
    data = page_data(model)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["digest"] = _digest
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_source("page.html")).render(
        label=model.labels.model(model.name),
        model=data["model"],
        opening=opening(model),
        population=model.labels.about.get("population"),
        event=data["event"],
        sections=form_sections(model),
        years=_first_years(data["model"]["usual_years"]),
        research_only=RESEARCH_ONLY,
        data=data,
        script=page_script(),
        style=_source("style.css"),
    )
