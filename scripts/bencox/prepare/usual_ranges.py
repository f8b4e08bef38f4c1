"""What is usual among the training patients, by which new ones are judged. See docs/predict.md.

A limit is extrapolated from the ten most extreme patients, so it is nobody's own value.
"""

import math

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import FEWEST_POOLED, Array, chunks
from bencox.prepare.scaling import Scaling

FEWEST_TO_LEARN = 2 * FEWEST_POOLED
# The share of ordinary patients beyond any one limit. A model has a dozen limits or two.
CHANCE_BEYOND = 0.0007
WINSORISED = 2  # of the ten, since a mistake among them must not set the limit
MOST_BELOW_A_TENTH = 0.015
OFTEN_TIED = 0.25  # the share of patients with one value, such as a count of zero
TIED_LEEWAY = 0.25
LONG_TAILED = 0.8  # the interquartile range in SDs, which is 1.35 without outliers
# Where many features have outliers, as amplified genes do, a new patient may have one in any.
MANY_LONG_TAILED, MOST_SDS_OF_A_NEW_OUTLIER = 10, 200


class UsualProfile(TypedDict):
    """Of a continuous block. Each pair is a lower and an upper limit, in training SDs."""

    value: tuple[float, float]  # of any one feature's z-score
    long_tailed: list[str]  # the features whose outliers must not widen the others' limits
    long_tailed_value: tuple[float, float]
    distance: tuple[float, float]  # of a patient's median absolute z-score
    shift: tuple[float, float]  # of a patient's median z-score
    often_tied: list[str]  # the features that may well be constant among new patients


def _upper_limit(values: Array, logged: bool) -> float:
    """What a further patient is predicted to stay below, if the tail is exponential."""
    top = np.sort(values)[-FEWEST_POOLED - 1 :]
    top = np.minimum(top, top[-WINSORISED - 1])
    if top[0] == top[-1]:
        return float(top[0])
    sign, known = np.sign(top[0]), FEWEST_POOLED - WINSORISED
    if logged := logged and bool((sign * top > 0).all()):
        top = sign * np.log(sign * top)
    odds = max(len(top) / (len(values) + 1) / CHANCE_BEYOND, 2)
    limit = top[0] + (top - top[0]).sum() * (odds ** (1 / known) - 1)
    return float(sign * np.exp(min(sign * limit, 60)) if logged else limit)


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    def rounded(limit: float, sign: int) -> float:
        size = min(abs(limit), high - low) or 1
        digits = 1 - math.floor(math.log10(size))
        return round(sign * math.ceil(round(sign * limit * 10.0**digits, 6)) / 10.0**digits, digits)

    return rounded(low, -1), rounded(high, 1)


def usual_range(values: Array, logged: bool) -> tuple[float, float]:
    """A long upper tail is `logged`. A positive quantity's lower limit is positive too."""
    low = -_upper_limit(-values, logged or bool(values.min() > 0))
    return _rounded_outward(low, _upper_limit(values, logged))


def usual_of_covariate(values: Array, logged: bool) -> list[float]:
    """Empty if too few patients have a value."""
    if len(values) < FEWEST_TO_LEARN:
        return []
    low, high = usual_range(values, logged)
    # Centimetres for millimetres: the training data may hold a few such slips themselves, which
    # must not make them usual.
    tenth = np.sort(values)[-max(len(values) // 5, FEWEST_POOLED) :].mean() / 10
    if values.min() > 0 and (values < tenth).mean() <= MOST_BELOW_A_TENTH:
        low = max(low, _rounded_outward(tenth, high)[0])
    return [low, high]


def patient_medians(z: Array) -> dict[str, Array]:
    """From z-scores (patients x features), of which each patient has at least one."""
    median = np.nanmedian if np.isnan(z).any() else np.median
    return {"distance": median(np.abs(z), axis=1), "shift": median(z, axis=1)}


def _as_if_left_out(z: Array, patients: int) -> Array:
    """A new patient's value has no part in the mean and SD, and so lies further out."""
    rest = np.maximum(patients - 1 - z**2 * patients / (patients - 1), 1e-4) / (patients - 2)
    return z * patients / (patients - 1) / np.sqrt(rest)


def usual_profile(values: Array, scaling: Scaling) -> UsualProfile | None:
    """From the training patients' values (patients x features). None if they are too few."""
    values = values[~np.isnan(values).all(axis=1)]
    if (count := len(values)) < FEWEST_TO_LEARN:
        return None
    ordered, run = np.sort(values, axis=0), int(OFTEN_TIED * count)
    tied = (ordered[run:] == ordered[:-run]).any(axis=0)
    # Missing values sort last.
    quartiles = (np.outer([0.25, 0.75], (~np.isnan(values)).sum(axis=0) - 1)).round().astype(int)
    lower, upper = np.take_along_axis(ordered, quartiles, axis=0)
    long_tailed, batches = upper - lower < LONG_TAILED * scaling.sd, []
    for rows in chunks(*values.shape):
        z = _as_if_left_out((values[rows] - scaling.mean) / scaling.sd, count).astype(np.float32)
        extremes = [
            extreme.reduce(z, axis=1, where=own, initial=0)
            for own in (~long_tailed, long_tailed)
            for extreme in (np.fmin, np.fmax)
        ]
        batches.append([*extremes, *patient_medians(z).values()])
    low, high, long_low, long_high, distance, shift = np.hstack(batches, dtype=float)
    names = np.array([gene.name for gene in scaling.genes], object)
    wide = usual_range(long_low, logged=True)[0], usual_range(long_high, logged=True)[1]
    reach = MOST_SDS_OF_A_NEW_OUTLIER if long_tailed.sum() >= MANY_LONG_TAILED else 0
    if tied.mean() > 0.5:
        # Most values are zero, say, so every patient's medians are about the same. They then vary
        # with the training means alone, which these patients cannot show.
        distance = np.r_[distance * (1 - TIED_LEEWAY), distance * (1 + TIED_LEEWAY)]
        shift = np.r_[shift * (1 - TIED_LEEWAY), shift * (1 + TIED_LEEWAY)]
    return UsualProfile(
        value=(
            min(usual_range(low, logged=True)[0], max(wide[0], -reach)),
            max(usual_range(high, logged=True)[1], min(wide[1], reach)),
        ),
        long_tailed=names[long_tailed].tolist(),
        long_tailed_value=wide,
        distance=usual_range(distance, logged=True),
        shift=usual_range(shift, logged=False),
        often_tied=names[tied].tolist(),
    )
