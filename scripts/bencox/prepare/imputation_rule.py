"""How a patient who was not trained on gets a missing covariate: from their other covariates.

The rule never sees an outcome or a feature. It is a few regression weights, which the model file
holds. See docs/method.md.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import Array
from bencox.inputs.columns import Columns
from bencox.prepare.covariates import Covariate

MOST_SDS = 5  # from the training mean, so that one wild value cannot make another


class Rule(TypedDict):
    """For one covariate. A numeric one has one score, its value in SDs from the mean. A
    categorical one has a score for each of `levels`, and the highest wins."""

    levels: list[int]  # positions among the covariate's levels; empty if it is numeric
    intercept: list[float]  # scores
    weights: dict[str, list[list[float]]]  # by other covariate: its inputs x scores


def inputs_of(item: Covariate, clinical: Columns) -> Array:
    """An indicator for each level, or the first standardised term. A missing value gives zeros,
    which stand for the average training patient."""
    if item.levels:
        return (item.codes(clinical)[:, None] == np.arange(len(item.levels))).astype(float)
    return np.where(item.gaps(clinical)[:, None], 0, item.encode(clinical)[:, :1])


def impute_by_rules(
    variables: Sequence[Covariate], rules: Mapping[str, Rule], clinical: Columns
) -> Columns:
    """With a value for each gap. Training patients come with their own already."""
    if not rules or clinical.imputed:
        return clinical
    incomplete = [item for item in variables if item.name in rules and item.gaps(clinical).any()]
    if not incomplete:
        return clinical
    inputs, imputed = {item.name: inputs_of(item, clinical) for item in variables}, {}
    for item in incomplete:
        rule = rules[item.name]
        scores = np.tile(rule["intercept"], (len(clinical.rows), 1))
        for name, weights in rule["weights"].items():
            scores += inputs[name] @ np.array(weights)
        if item.levels:
            imputed[item.name] = np.array(rule["levels"])[scores.argmax(axis=1)]
        else:
            imputed[item.name] = item.value_at(scores[:, 0].clip(-MOST_SDS, MOST_SDS))
    return replace(clinical, imputed=imputed)
