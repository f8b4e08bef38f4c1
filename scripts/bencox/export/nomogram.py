"""A short model's equation as scales: each input's points, and the risk for their total."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, reaches
from bencox.errors import BencoxError
from bencox.export.formula import TRANSFORMS
from bencox.export.plug_in import baseline_survival
from bencox.export.risk_equation import (
    NEAR_BY_SCORE,
    NODES,
    SHORT,
    RiskEquation,
    input_count,
    risk_equation,
)
from bencox.inputs.columns import Columns
from bencox.inputs.expression import term_name
from bencox.model.fitted import Model
from bencox.model.limits import covariate_limits
from bencox.prepare.alterations import DIPLOID
from bencox.prepare.covariates import Covariate
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.labels import Labels

MOST_POINTS = 100  # of the input that matters most
REACH = np.linspace(-3, 3, 601)  # of a number's scale, in training SDs
MOST_STRATA = 4
LEAST_RISK, MOST_RISK = 0.005, 0.995
LEGIBLE = 0.01  # how finely a risk can be read off a ruler


class Scale(NamedTuple):
    label: str
    values: Array | list[str]  # ascending numbers, between which it is straight; or levels
    points: Array  # of each value


@dataclass(frozen=True)
class Nomogram:
    inputs: list[Scale]
    risks: list[Scale]  # whose values are per cent, and whose points are totals
    note: str


class NoNomogram(BencoxError):
    def __init__(self, model: Model, reason: str) -> None:
        super().__init__(f"model {model.name} has no nomogram, since {reason}.")


def check_form(model: Model) -> None:
    """What can be told without its draws."""
    first, count = model.components[0].predictors, input_count(model)
    instead = "so no one total gives a risk. Use its calculator"
    if count > SHORT:
        raise NoNomogram(
            model, f"it has {count:,} inputs, and one takes at most {SHORT}. Fit a signature of it"
        )
    if len(model.components) > 1 or first.periods or first.interactions:
        raise NoNomogram(model, f"it has competing causes, periods or interactions, {instead}")
    if len(model.components[0].baselines) > MOST_STRATA:
        raise NoNomogram(model, f"it has over {MOST_STRATA} strata. Use its calculator")
    if not model.components[0].mean.any():
        raise NoNomogram(model, "no input changes its score")


def _covariate_scale(item: Covariate, coefficients: Array, labels: Labels) -> Scale:
    """Its points are still on the scale of the score, as are a feature's."""
    values: Array | list[str] = [labels.level(item.name, own) for own in item.levels]
    cells = item.levels
    if not item.levels:
        low, high = covariate_limits(item)["usual"]
        values = np.unique(item.value_at(REACH).clip(low, high))
        if item.two_valued:
            values = [f"{own:g}" for own in item.usual]
        cells = list(map(str, values))
    clinical = Columns("the nomogram", [item.declared.column], [[own] for own in cells], cells)
    label = labels.with_unit(item.name, item.declared.unit)
    return Scale(label, values, item.encode(clinical) @ coefficients)


def _feature_scale(label: str, scaling: Scaling, j: int, coefficient: float) -> Scale:
    if scaling.ranks:  # flat beyond the outer knots
        values, first = np.unique(scaling.ranks.values[j], return_index=True)
        return Scale(label, values.astype(float), coefficient * scaling.ranks.scores[j][first])
    values, names = scaling.mean[j] + scaling.sd[j] * REACH, None
    if scaling.kind == "mutation":
        values, names = np.arange(2), ["Wild type", "Mutant"]
    elif scaling.kind == "copy_number":
        values = np.arange(-2, 3) + DIPLOID * (scaling.coding == "copies")
        names = None if scaling.coding == "ratios" else list(map(str, values))
    return Scale(label, names or values, coefficient * (values - scaling.mean[j]) / scaling.sd[j])


def _input_scales(point: Model, labels: Labels) -> Iterator[Scale]:
    (part,) = point.components
    start = len(part.predictors.features)
    for item in (item for item in part.predictors.covariates if item.terms):
        yield _covariate_scale(item, part.mean[start : (start := start + len(item.terms))], labels)
    for block, scaling in part.predictors.blocks.items():
        for j, coefficient in enumerate(part.mean[part.predictors.block_terms[block]]):
            label = labels.feature(term_name(block, scaling.genes[j].name))
            yield _feature_scale(label, scaling, j, coefficient)


def _risk_scales(
    equation: RiskEquation, years: Sequence[float], scores: Array, totals: Array, labels: Labels
) -> Iterator[Scale]:
    (part,) = equation.point.components
    spread = equation.by_score[0][0].of(scores) if equation.by_score else 0
    for stratum, baseline in part.baselines.items():
        name = labels.stratum(part.predictors.stratum_name(stratum))
        for time in (own for own in years if reaches(baseline.follow_up, own * DAYS_PER_YEAR)):
            survival = baseline_survival(baseline, np.array([time * DAYS_PER_YEAR]))
            risk = 1 - sum(w * survival ** np.exp(scores + k * spread) for k, w in NODES.items())
            if (shown := np.flatnonzero((risk > LEAST_RISK) & (risk < MOST_RISK))).size > 1:
                label = f"{time:g}-year risk, %" + (f"\n{name}" if name else "")
                yield Scale(label, 100 * np.asarray(risk)[shown], totals[shown])


def _note(model: Model, equation: RiskEquation) -> Iterator[str]:
    yield (
        "Read each value's points off the top scale, add them up, and read the risk below that"
        " total."
    )
    blocks = equation.point.components[0].predictors.blocks
    if model.needs_a_scale:
        kind = "rank-normal score" if any(own.ranks for own in blocks.values()) else "z-score"
        yield f"A continuous feature is its {kind} within the patient's own study."
    elif EXPRESSION in blocks:
        logged = TRANSFORMS.get(model.training["transform"])
        yield f"Genes are measured as in training{f', and given as {logged}' if logged else ''}."
    if any(own.ranks for own in blocks.values()):
        yield "A gene or feature beyond the end of its scale gets the points of that end."
    yield equation.accuracy
    if equation.largest_gap > NEAR_BY_SCORE:  # then the exported one has a finer spread
        yield "For a patient with extreme values, use the calculator or the exported equation."


def nomogram(model: Model, years: Sequence[float], labels: Labels) -> Nomogram:
    check_form(model)
    equation = risk_equation(model, years, forms=2)  # in which a risk follows from the score
    if (
        equation.largest_gap > NEAR_BY_SCORE
        and max(own.mean for own in equation.distances) > LEGIBLE
    ):
        raise NoNomogram(
            model,
            "its effects are so uncertain that patients with one total differ in risk. Use its"
            " calculator",
        )
    scales = [own for own in _input_scales(equation.point, labels) if np.ptp(own.points)]
    per_point = max(np.ptp(own.points) for own in scales) / MOST_POINTS
    inputs = [own._replace(points=(own.points - own.points.min()) / per_point) for own in scales]
    totals = np.linspace(0, sum(own.points.max() for own in inputs), 2001)
    scores = sum(own.points.min() for own in scales) + per_point * totals
    if not (risks := list(_risk_scales(equation, years, scores, totals, labels))):
        raise NoNomogram(model, "it gives no risk between 0.5% and 99.5% at its horizons")
    return Nomogram(inputs, risks, " ".join(_note(model, equation)))
