"""Invented patients, made from a model's means and spreads alone, and what is measured on them.

A model file has no correlations, so every value is drawn independently of the others.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, stream
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.limits import covariate_limits
from bencox.model.new_blocks import feature_table
from bencox.model.risk import LinearPredictors, predict_risks
from bencox.prepare.covariates import Covariate
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION

COUNT = 500
ORIGIN = "the invented patients"
MOST_SDS = 2  # of a covariate from its mean, as a normal's tails hold ages that nobody has
COPY_NUMBER_SD = 0.6  # the file has only their means
DESCRIBED = (
    f"{COUNT} simulated patients, whose values were drawn independently around the model's"
    " training means"
)


class Distance(NamedTuple):
    """Between two models' mean risks, over the patients to whom both give one."""

    cause: str
    years: float
    patients: int
    mean: float
    largest: float


def _rounded(values: Array, spread: Array | float) -> Array:
    """To about a hundredth of their spread, so that they can be typed."""
    unit = 10.0 ** (np.floor(np.log10(spread)) - 1)
    return np.round(values / unit) * unit


def _features(scaling: Scaling, random: np.random.Generator) -> Array:
    shape = (COUNT, len(scaling.genes))
    if scaling.kind == "mutation":
        return random.random(shape) < scaling.mean
    normal = random.standard_normal(shape, np.float32)
    if scaling.kind == "copy_number":
        values = scaling.mean + COPY_NUMBER_SD * normal
        if scaling.coding == "ratios":
            return values.round(2)
        return values.round().clip(*((0, None) if scaling.coding == "copies" else (-2, 2)))
    values = scaling.ranks.invert(normal) if scaling.ranks else scaling.mean + scaling.sd * normal
    return _rounded(values, scaling.sd)


def _cells(item: Covariate, random: np.random.Generator) -> list[str]:
    if item.levels:
        shares = np.r_[1 - sum(item.centre), item.centre].clip(0)
        drawn = random.choice(len(shares), COUNT, p=shares / shares.sum())
        return [item.levels[level] for level in drawn]
    values = item.value_at(random.standard_normal(COUNT).clip(-MOST_SDS, MOST_SDS))
    low, high = covariate_limits(item)["usual"]
    values = values.clip(low, high)
    if item.two_valued:
        values = np.where(values > (low + high) / 2, high, low)
    if item.fill % 1 == 0 and np.ptp(values) >= 4 and values.min() > -1:  # such as a count of nodes
        values = values.round().clip(item.transform.logged and not item.transform.shift) + 0.0
    return [f"{value:.4g}" for value in values]


def invented_patients(model: Model) -> Patients:
    """Always the same for one model. Their genes are on the scale after any `transform`."""
    random, ids = stream(0, ORIGIN), [f"invented {number + 1}" for number in range(COUNT)]
    blocks = {EXPRESSION: Block(ORIGIN, ids, [], np.empty((COUNT, 0), np.float32))}
    for name, kind in model.blocks.items():
        scaling, _ = feature_table(model, name)
        values = _features(scaling, random).astype(np.float32)
        blocks[name] = Block(ORIGIN, ids, scaling.genes, values, kind=kind)
    # Where two covariates read one column, its cells must be levels of the categorical one.
    items = sorted(model.covariates, key=lambda item: bool(item.levels))
    columns = {item.declared.column: _cells(item, random) for item in items}
    rows = [[cells[row] for cells in columns.values()] for row in range(COUNT)]
    return Patients(blocks, Columns(ORIGIN, list(columns), rows, ids))


def mean_risks(
    model: Model, patients: Patients | LinearPredictors, years: Sequence[float]
) -> dict[str, Array]:
    """By cause, patients x times."""
    days = np.array(years) * DAYS_PER_YEAR
    return {k: own.mean for k, own in predict_risks(model, patients, days, days[:0]).items()}


def distances(
    first: Mapping[str, Array], second: Mapping[str, Array], years: Sequence[float]
) -> list[Distance]:
    """Between two sets of `mean_risks`."""
    found = []
    for cause in first:
        for time, gaps in zip(years, np.abs(first[cause] - second[cause]).T, strict=True):
            if len(known := gaps[~np.isnan(gaps)]):
                found.append(
                    Distance(cause, time, len(known), float(known.mean()), float(known.max()))
                )
    return found
