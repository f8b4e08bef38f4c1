"""Whether a model file is whole: its document's types, and its arrays' shapes and values.

Each check raises a ValueError that names the part, which `load_model` puts into one line.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import Array
from bencox.model.baseline import AnyBaseline, Baseline
from bencox.model.fitted import Component, Details, Model, Platform, RiskGroups, Training
from bencox.model.origin import Origin
from bencox.prepare.covariates import Covariate
from bencox.prepare.imputation_rule import Rule
from bencox.prepare.predictors import Predictors
from bencox.prepare.scaling import StoredScaling
from bencox.prepare.usual_ranges import UsualProfile
from bencox.settings.base import Positive

STEEPEST_TILT = 200


class _Interaction(TypedDict):
    of: tuple[str, str]
    centre: list[float]


class _Stratum(TypedDict):
    stratum: Annotated[int, Field(ge=0)]
    follow_up_days: Positive | None


class _Component(TypedDict):
    cause: str
    covariates: list[Covariate]
    strata: list[Covariate]
    summary: dict[str, list[Any]]
    details: Details
    scaling: NotRequired[StoredScaling]  # format 1 has this, and none of the following
    blocks: NotRequired[dict[str, StoredScaling]]
    interactions: NotRequired[list[_Interaction]]
    periods: NotRequired[list[Positive]]
    imputation: NotRequired[dict[str, Rule]]
    baselines: NotRequired[list[_Stratum]]


@with_config(ConfigDict(allow_inf_nan=False))
class _Document(TypedDict):
    format: Literal[1, 2, 3]
    name: str
    posterior: bool
    converged: bool | None
    training: Training
    components: Annotated[list[_Component], Field(min_length=1)]
    risk_groups: NotRequired[dict[str, RiskGroups]]
    origin: NotRequired[Origin | None]
    usual: NotRequired[dict[str, UsualProfile]]
    fingerprint: NotRequired[dict[Literal["events", "censored"], str]]
    platform: NotRequired[Platform | None]
    studies: NotRequired[dict[str, dict[str, Any]]]  # each is checked as a model of its own


_DOCUMENT = TypeAdapter(_Document)


def check_document(document: object) -> None:
    try:
        _DOCUMENT.validate_json(to_json(document), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"malformed {what}")


def _numbers(values: Array | Sequence[Any], shape: tuple[int, ...], what: str) -> Array:
    _require(np.shape(values) == shape and np.isfinite(values).all(), what)
    return np.asarray(values)


def _ascending(values: Array | Sequence[float]) -> bool:
    return bool((np.diff(values) > 0).all())


def _check_covariate(item: Covariate) -> None:
    what, terms = f"covariate {item.name}", (len(item.terms),)
    _numbers(item.centre, terms, what)
    _require((_numbers(item.scale, terms, what) > 0).all(), what)
    _require(bool(item.levels) == (item.declared.type == "categorical"), what)
    _require(item.fill in item.levels if item.levels else math.isfinite(item.fill), what)
    _require(bool(item.knots) == (item.declared.transform == "spline"), what)
    _require(_ascending(item.knots) and len(item.usual) in (0, 2), what)


def _check_predictors(own: Predictors) -> None:
    for name, scaling in own.blocks.items():
        what, features = f"block {name}", (len(scaling.genes),)
        _numbers(scaling.mean, features, what)
        _require((_numbers(scaling.sd, features, what) > 0).all(), what)
        for knots in vars(scaling.ranks).values() if scaling.ranks else ():
            _numbers(knots, (*features, max(knots.shape[1], 2)), what)
            _require(scaling.ranks and knots.shape == scaling.ranks.values.shape, what)
    variables = {item.name: item for item in own.covariates + own.strata}
    for item in own.covariates + own.strata:
        _check_covariate(item)
    _require(all(item.levels for item in own.strata) and _ascending(own.periods), "design")
    for pair in own.interactions:
        _numbers(pair.centre, (len(pair.terms),), "interaction")
    for name, rule in own.imputation.items():
        what, levels, scores = f"rule for {name}", variables[name].levels, len(rule["levels"]) or 1
        _require(bool(levels) == bool(rule["levels"]), what)
        _require(set(rule["levels"]) <= set(range(len(levels))), what)
        _numbers(rule["intercept"], (scores,), what)
        for other, weights in rule["weights"].items():
            _numbers(weights, (len(variables[other].levels) or 1, scores), what)


def _check_baseline(own: AnyBaseline, draws: int) -> None:
    what, times = "baseline", len(own.time)
    _require(_numbers(own.time, (times,), what)[0] > 0 and _ascending(own.time), what)
    if isinstance(own, Baseline):
        _numbers(own.log_hazard, (times, draws), what)
        _require(np.abs(_numbers(own.tilt, (times, draws), what)).max() < STEEPEST_TILT, what)
        _require(own.follow_up > 0, what)
        return
    _numbers(own.log_hazard, (times,), what)
    _numbers(own.deviation, (own.piece[-1] + 1, draws), what)
    rises = np.diff(_numbers(own.piece, (times,), what))
    _require(own.piece.dtype.kind == "i" and own.piece[0] == 0 and set(rises) <= {0, 1}, what)


def _check_component(part: Component, draws: int) -> None:
    predictors, terms = part.predictors, len(part.predictors.terms)
    _check_predictors(predictors)
    _numbers(part.mean, (terms,), "mean coefficients")
    _numbers(part.draws, (draws, terms), "draws")
    if part.period_draws is not None:
        _numbers(part.period_draws, (len(predictors.periods) + 1, draws, terms), "periods' draws")
    _require(
        len({len(part.summary[key]) for key in ("term", "kind", *part.summary)}) == 1, "summary"
    )
    rows = {row for own in part.details.get("large_effects", []) for row in own["features"]}
    _require(rows <= set(range(len(part.summary.get("probability_large", [])))), "large effects")
    if part.heterogeneity is not None:
        _numbers(part.heterogeneity, (draws, len(predictors.blocks)), "heterogeneity")
    strata = math.prod(len(item.levels) for item in predictors.strata)
    _require(max(part.baselines, default=0) < strata, "strata")
    for own in (
        *part.baselines.values(),
        *(part.format_1.with_noise.values() if part.format_1 else ()),
    ):
        _check_baseline(own, draws)


def check_model(model: Model) -> None:
    draws, causes = len(model.components[0].draws), [part.cause for part in model.components]
    _require(draws and model.follow_up_days > 0 and model.training["patients"] > 0, "training")
    _require(causes == [own.cause for own in model.fit_settings.components], "settings")
    # One study of several may have had no event of some cause.
    _require(any(part.baselines for part in model.components), "strata")
    for part in model.components:
        _check_component(part, draws)
    for cause, own in model.risk_groups.items():
        timed = (own.of == "risk") == (own.years is not None)
        _require(timed and cause in model.causes and _ascending(own.cuts), "risk groups")
