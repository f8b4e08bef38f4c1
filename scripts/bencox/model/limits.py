"""The limits by which new patients are judged, with their messages, as plain data.

Python, the R script and the calculator all read these, and hold no limit of their own. In a
message, {name} and {value} stand for an input's, and {low} and {high} for its limits.
"""

import math
from typing import Literal, TypedDict

import numpy as np

from bencox.arrays import Array
from bencox.inputs.genes import match_genes
from bencox.inputs.numbers import LARGEST
from bencox.inputs.patients import Patients
from bencox.model.fitted import FORMAT, Model, Platform
from bencox.model.origin import Origin
from bencox.prepare import unusual_values
from bencox.prepare.alterations import CODING_IN_WORDS, LARGEST_CALL
from bencox.prepare.covariates import Covariate
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION

# In training SDs, for a model that has learned no ranges: one of format 1 or 2, or of very few
# patients. Under robust scaling one far value cannot move a risk much.
GENE_LIMIT, ROBUST_GENE_LIMIT, COVARIATE_LIMIT = 20, 100, 7
RATIO_LIMIT = 8  # a log2 copy-number ratio's distance from its mean: 256-fold
# A patient's genes are typically 0.7 SDs from their means. Nearer than this, they lack spread.
LEAST_SPREAD, FEWEST_TO_TELL_SPREAD = 0.15, 100
FEWEST_FOR_A_PROFILE, FEWEST_TO_BE_ALIKE = 10, 30  # features
# A value that a quarter of patients have, at most, is that of so many in a row once in a million.
FEWEST_TO_TELL_CONSTANT = 10
RARE_VALUE_SDS = 2  # by Cantelli's inequality, at most a fifth of patients can share such a value
# A gap is filled with one value, so an interval would be too narrow. It is given only if no
# covariate is missing, and at most this share of each block, by `gap_weights`.
MOST_MISSING = 0.01
FOR_GAPS = "no interval is given, since it would leave out the uncertainty of the missing values"
FOR_OMISSIONS = "no interval is given, since this model keeps only some of its original's features"


class ProfileCheck(TypedDict):
    """A patient whose `median` is outside the limits is on another scale."""

    median: Literal["distance", "shift"]  # of the absolute z-scores, or of the signed ones
    fewest: int  # known features, without which it does not apply
    low: float
    high: float
    message: str


class BlockLimits(TypedDict):
    """A feature's z-score is (value - centre) / spread."""

    centre: Array
    spread: Array
    low: Array  # features: of its z-score
    high: Array
    message: str
    more: str  # for the features that are not named
    profile: list[ProfileCheck]
    alone: list[ProfileCheck]  # further ones for a single patient, who is a whole batch
    fewest_alike: int  # features: if a patient has one value in so many, the sample has failed
    alike: str
    # A feature with one value in `fewest_constant` different patients has failed, if that value is
    # at least its `constant_beyond` SDs out.
    fewest_constant: int
    constant_beyond: Array


class CovariateLimits(TypedDict):
    """Of a number, in its own unit."""

    allowed: list[float]  # as declared; a value outside is an error
    refusal: str
    usual: list[float]  # a value outside is flagged
    message: str
    # With so many outside, and more than this share, the whole column is in another unit or coding.
    fewest_unusual: int
    most_unusual: float
    batch_message: str
    hint: str  # for a form


def scale_limit(patients: int, features: int) -> float:
    """In training SDs: how far from its mean the typical value may lie by chance."""
    return 1.5 + 3 / math.sqrt(patients) / min(features, 3)


def unit_limit(patients: int) -> float:
    """In training SDs: how far out a covariate's median may lie by chance."""
    return 3 + 5 / patients


def gap_weights(model: Model, block: str) -> Array:
    """Each feature's share of its block: half by absolute coefficient, and half by number, since a
    coefficient whose mean is zero is still uncertain."""
    sizes = dict.fromkeys(model.features(block), 1e-30)
    for part in (part for part in model.components if block in part.predictors.blocks):
        means = part.mean[part.predictors.block_terms[block]]
        for gene, mean in zip(part.predictors.blocks[block].genes, means, strict=True):
            sizes[gene] += abs(mean)
    return (np.array([*sizes.values()]) / sum(sizes.values()) + 1 / len(sizes)) / 2


def why_no_intervals(model: Model) -> str:
    """Why a posterior gives them to nobody: the features that it omits carry some of the risk."""
    origin, steps = model.origin, list[Origin | Platform](filter(None, [model.platform]))
    while origin:
        steps.append(origin)
        origin = origin.get("earlier")
    lost = (
        sum(own["absent_weight"] + len(own["absent"]) / max(own["features"], 1) for own in steps)
        / 2
    )
    omits = model.settings.get("method") == "signature" or lost > MOST_MISSING
    return FOR_OMISSIONS if omits and model.has_posterior else ""


def feature_gaps(model: Model, patients: Patients, name: str) -> Array:
    """A mask of patients x the model's features in a block. An absent one gets a column of gaps."""
    block = patients.blocks[name]
    columns = [-1 if at is None else at for at in match_genes(model.features(name), block.genes)]
    return np.column_stack([np.isnan(block.values), np.ones(len(block.ids), bool)])[:, columns]


def interval_notes(model: Model, patients: Patients) -> list[str]:
    """For each patient, why a posterior gives their risks no interval. Mostly empty."""
    count, reason = len(patients.ids), why_no_intervals(model)
    if reason or not model.has_posterior or model.format < FORMAT:  # old files keep their results
        return [reason] * count
    lacking = np.zeros(count, bool)
    for item in model.covariates:
        lacking |= item.gaps(patients.clinical)
    for name in model.blocks:
        if (gaps := feature_gaps(model, patients, name)).any():
            lacking |= gaps @ gap_weights(model, name) > MOST_MISSING
    return [FOR_GAPS if own else "" for own in lacking]


def covariate_limits(item: Covariate) -> CovariateLimits:
    declared = item.declared
    usual = item.usual or item.value_at(np.array([-COVARIATE_LIMIT, COVARIATE_LIMIT])).tolist()
    allowed = list(declared.range or (-LARGEST, LARGEST))
    usual = np.clip(usual, allowed[0], allowed[1]).tolist()
    in_words = declared.range_in_words(*usual)
    if item.two_valued:
        in_words = f"{usual[0]:g} or {usual[1]:g}"
    hints = [f"Usually {in_words}"] if item.usual else []
    hints += [f"possible: {declared.range_in_words(*allowed)}"] if declared.range else []
    return CovariateLimits(
        allowed=allowed,
        refusal=declared.range_refusal,
        usual=usual,
        message=f"{{name}} = {{value}} is outside its usual range, {in_words}",
        # Where training had only 0 and 1, a single 2 casts doubt on every 1.
        fewest_unusual=1 if item.two_valued else 3,
        most_unusual=0.0 if item.two_valued else 0.2,
        batch_message=(
            f"{{name}} is outside its usual range, {in_words}, for {{value}} patients, so it seems"
            " to have another unit or coding"
        ),
        hint="; ".join(hints),
    )


def _profile_check(
    noun: str, median: Literal["distance", "shift"], fewest: int, low: float, high: float
) -> ProfileCheck:
    lies = "is {value} SDs out" if median == "distance" else "has the z-score {value}"
    usual = f"{low:.3g} to {high:.3g}" if high < LARGEST else f"at least {low:.2g}"
    message = f"its typical {noun} {lies}, where {usual} is usual"
    return ProfileCheck(median=median, fewest=fewest, low=low, high=high, message=message)


def _among(scaling: Scaling, names: list[str]) -> Array:
    """A mask of the features."""
    listed = set(names)
    return np.array([gene.name in listed for gene in scaling.genes], bool)


def block_limits(model: Model, name: str, scaling: Scaling, within: bool = False) -> BlockLimits:
    """`within` gives those for patients who are judged against each other, and so bring their own
    centre and spread. No mutation is suspect for being rare."""
    noun, count = "gene" if name == EXPRESSION else f"{name} feature", len(scaling.genes)
    limits = BlockLimits(
        centre=np.zeros(count),
        spread=np.ones(count),
        low=np.full(count, -LARGEST),
        high=np.full(count, LARGEST),
        message="{name} = {value} is outside its usual range, {low} to {high}",
        more=f"{{value}} more {noun}s are out of range",
        profile=[],
        alone=[],
        fewest_alike=count + 1,
        alike=f"every {noun} has the value {{value}}",
        fewest_constant=FEWEST_TO_TELL_CONSTANT,
        constant_beyond=np.full(count, LARGEST),
    )
    if scaling.coding:  # such as -9 or 99 for a missing value
        limits["low"][:], limits["high"][:] = {
            "calls": (-LARGEST_CALL, LARGEST_CALL),
            "copies": (0, LARGEST),
            "ratios": (-RATIO_LIMIT, RATIO_LIMIT),
        }[scaling.coding]
        limits["centre"] = scaling.mean * (scaling.coding == "ratios")
        words = CODING_IN_WORDS[scaling.coding]
        limits["message"] = f"{{name}} = {{value}} is out of range for {words}"
    if scaling.kind != "continuous":
        return limits
    usual = None if within else model.usual.get(name)
    widest = unusual_values.GENE_LIMIT if within else GENE_LIMIT
    widest = ROBUST_GENE_LIMIT if scaling.ranks else widest
    limits["centre"], limits["spread"] = scaling.mean, scaling.sd
    limits["low"][:], limits["high"][:] = usual["value"] if usual else (-widest, widest)
    limits["fewest_alike"] = FEWEST_TO_BE_ALIKE
    farthest = scale_limit(1, count)
    checks = [_profile_check(noun, "distance", FEWEST_FOR_A_PROFILE, 0, farthest)]
    limits["alone"] = [_profile_check(noun, "distance", 1, 0, farthest)]
    if not within:
        checks.append(
            _profile_check(noun, "distance", FEWEST_TO_TELL_SPREAD, LEAST_SPREAD, LARGEST)
        )
        tied = _among(scaling, usual["often_tied"]) if usual else np.ones(count)
        limits["constant_beyond"] = RARE_VALUE_SDS * tied.astype(float)
    if usual:
        long_tailed = _among(scaling, usual["long_tailed"])
        limits["low"][long_tailed], limits["high"][long_tailed] = usual["long_tailed_value"]
        # A median over far fewer features than in training varies more.
        fewest = max(FEWEST_FOR_A_PROFILE, min(count // 2, FEWEST_TO_TELL_SPREAD))
        checks[:0] = [
            _profile_check(noun, "distance", fewest, *usual["distance"]),
            _profile_check(noun, "shift", fewest, *usual["shift"]),
        ]
    limits["profile"] = checks
    return limits
