"""A short model's equation, as a paper prints it."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, reaches
from bencox.export.plug_in import baseline_survival
from bencox.export.risk_equation import RiskEquation, risk_equation
from bencox.inputs.expression import term_name
from bencox.model.fitted import Component, Model
from bencox.prepare.covariates import Covariate
from bencox.prepare.periods import period_names
from bencox.settings.labels import Labels

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
DIGITS = 4
TRANSFORMS = {"log2": "log2(x + 1)", "log_cpm": "log2(counts per million + 1)"}


class PrintedFormula(NamedTuple):
    text: str  # its line breaks and spaces matter
    note: str  # what its symbols mean, and how a score becomes a risk


def _number(value: float, spread: float | None = None) -> str:
    """To four digits of itself, or of the `spread` against which it is measured."""
    decimals = DIGITS - 1 - math.floor(math.log10(abs(spread or value) or 1))
    text = np.format_float_positional(round(float(value), decimals) + 0.0, trim="-")
    return text.replace("-", MINUS)


def _less(symbol: str, centre: float, spread: float) -> str:
    return f"({symbol} {'+' if centre < 0 else MINUS} {_number(abs(centre), spread)})"


def _standardised(symbol: str, centre: float, scale: float) -> str:
    return _less(symbol, centre, scale) + ("" if scale == 1 else f" / {_number(scale)}")


def _basis(item: Covariate, labels: Labels) -> list[str]:
    name = labels.covariate(item.name, False)
    if item.levels:
        return [f"[{name} = {labels.level(item.name, own, False)}]" for own in item.levels[1:]]
    if item.knots:
        return [name, *(f"s{k}({name})" for k in range(2, len(item.knots)))]
    return [item.transform.term.replace("log", "ln").format(name)]


def _encoded(item: Covariate, labels: Labels) -> list[str]:
    return list(map(_standardised, _basis(item, labels), item.centre, item.scale))


def _terms(part: Component, labels: Labels) -> Iterator[str]:
    for block, scaling in part.predictors.blocks.items():
        for gene, mean, sd in zip(scaling.genes, scaling.mean, scaling.sd, strict=True):
            name = labels.with_variables([], [block]).feature(term_name(block, gene.name))
            yield f"rank({name})" if scaling.ranks else _standardised(name, mean, sd)
    for item in part.predictors.covariates:
        yield from _encoded(item, labels)
    for own in part.predictors.interactions:
        factors = [
            _basis(item, labels) if item.levels else _encoded(item, labels)
            for item in (own.first, own.second)
        ]
        for (first, second), centre in zip(product(*factors), own.centre, strict=True):
            yield _less(f"{first} {TIMES} {second}", centre, 1)


def _score(terms: Sequence[str], coefficients: Array) -> list[str]:
    lines = [
        f"  {MINUS if beta < 0 else '+'} {_number(abs(beta))} {TIMES} {term}"
        for term, beta in zip(terms, coefficients, strict=True)
        if beta
    ]
    return lines or ["  0"]


def _baseline_survival(part: Component, years: float, stratum: int) -> str:
    baseline, day = part.baselines[stratum], np.array([years * DAYS_PER_YEAR])
    if not reaches(baseline.follow_up, day)[0]:
        return f"S0({years:g}) is beyond follow-up"
    return f"S0({years:g}) = {baseline_survival(baseline, day).item():.4f}"


def _lines(part: Component, model: Model, years: Sequence[float], labels: Labels) -> Iterator[str]:
    cause = f", {labels.cause(part.cause, False)}" if len(model.components) > 1 else ""
    periods = [""]
    if part.period_draws is not None:
        periods = [f", {name}" for name in period_names(part.predictors.periods)]
    for period, (coefficients,) in zip(periods, part.draws_by_period, strict=True):
        yield f"score{cause}{period} ="
        yield from _score(list(_terms(part, labels)), coefficients)
        yield ""
    for stratum in part.baselines:
        name = labels.stratum(part.predictors.stratum_name(stratum))
        values = ", ".join(_baseline_survival(part, time, stratum) for time in years)
        yield f"{name}:  {values}" if name else values
    yield ""


def _risk(model: Model, equation: RiskEquation) -> Iterator[str]:
    risk, first = f"1 {MINUS} S0(t)^exp(score)", model.components[0].predictors
    if len(model.components) > 1 or first.periods or equation.weights:
        yield (
            f"S0(t) is exp({MINUS}cumulative baseline hazard) at t years. A risk needs more than"
            " the score and this: follow the steps of the exported equation."
        )
        return
    if equation.by_score:
        least, slope, centre = equation.by_score[0][0]
        growth = f"{slope:g} {TIMES} {_less('score', centre, 1)}"
        spread = f"√({least:g}² + [{growth}]²)" if slope else f"{least:g}"
        yield (
            f"The risk by t years is [R({MINUS}2) + 4 R({MINUS}1) + 6 R(0) + 4 R(1) + R(2)] / 16,"
            f" where R(k) = {risk[:-1]} + k s). This allows for the score's uncertainty,"
            f" s = {spread}."
        )
    else:
        yield f"The risk by t years is {risk}."
    yield equation.accuracy


def _note(model: Model, labels: Labels) -> Iterator[str]:
    parts = [part.predictors for part in model.components]
    if model.genes and (transform := TRANSFORMS.get(model.training["transform"])):
        yield f"A gene stands for {transform}."
    if "mutation" in model.blocks.values():
        yield "A mutation is 1, and wild type 0."
    if any(own.ranks for part in parts for own in part.blocks.values()):
        whom = "in the patient's own study" if model.studies else "among the training patients"
        yield f"rank() is the normal score of a value's rank {whom}."
    elif model.studies:
        yield "A continuous feature stands for its z-score in the patient's own study."
    if any(item.levels for item in model.covariates):
        yield "A condition in square brackets is 1 if it holds, and otherwise 0."
    for item in (item for item in model.covariates if item.knots):
        knots = ", ".join(_number(knot, item.scale[0]) for knot in item.knots)
        yield (
            f"s2() and any later s are the curved terms of Harrell's restricted cubic spline of"
            f" {labels.covariate(item.name, False)}, with knots at {knots}."
        )
    yield (
        "The command “bencox export --to csv” writes every table that the formula needs, with a"
        " worked example."
    )


def formula(model: Model, years: Sequence[float], labels: Labels) -> PrintedFormula:
    """With the baseline survival at these `years`."""
    years = sorted(set(years))
    equation = risk_equation(model, years)
    point = equation.point
    lines = [line for part in point.components for line in _lines(part, point, years, labels)]
    note = [*_risk(model, equation), *_note(model, labels)]
    return PrintedFormula("\n".join(lines).rstrip(), " ".join(note))
