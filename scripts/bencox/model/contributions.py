"""What each part of a model adds to a patient's risk score.

A part is one feature, or a whole covariate or interaction: the terms of a spline or of a
categorical covariate mean nothing apart. Its contribution is

    the sum, over its terms j, of x_j * beta_j

where x is the patient's row of `Predictors.matrix`. That is centred in training, so a
contribution is a log hazard ratio against the average training patient, and a patient's
contributions add up to their risk score. Like the score, it uses `Component.mean`. Its 95%
interval is that of the same sum over `Component.draws`. With periods, both hold each coefficient's
mean over the periods. A stratum has a baseline and no coefficient, so it contributes nothing.
"""

from typing import Literal, NamedTuple

import numpy as np

from bencox.arrays import Array, chunks, quantiles_of_sorted
from bencox.inputs.expression import term_name
from bencox.model.fitted import Component
from bencox.prepare.interactions import Interaction
from bencox.prepare.predictors import Predictors

INTERVAL = [0.025, 0.975]


class Part(NamedTuple):
    name: str  # a feature's term, such as "mutations:TP53"; or "age"; or an interaction's name
    kind: Literal["feature", "covariate", "interaction"]
    block: str  # empty for a covariate or an interaction
    terms: slice  # its place among the coefficients


def parts_of(predictors: Predictors) -> list[Part]:
    """In the order of the coefficients: the features, the covariates, the interactions."""
    parts = [
        Part(term_name(block, gene.name), "feature", block, slice(column, column + 1))
        for block, own in predictors.block_terms.items()
        for column, gene in enumerate(predictors.blocks[block].genes, own.start)
    ]
    start = len(parts)
    for item in predictors.clinical:
        terms = slice(start, start := start + len(item.terms))
        if isinstance(item, Interaction) and item.terms:
            parts.append(Part(item.name, "interaction", "", terms))
        elif item.terms:  # a covariate with one level has none
            parts.append(Part(item.name, "covariate", "", terms))
    return parts


def contribution(component: Component, x: Array, terms: slice | Array) -> Array:
    """What these terms add to each patient's score. `x` is patients x all the terms."""
    return x[:, terms] @ component.mean[terms]


def contribution_draws(component: Component, x: Array, terms: slice | Array) -> Array:
    """The same in each draw, as patients x draws."""
    own, draws = x[:, terms], component.draws
    return np.hstack([own @ draws[rows, terms].T.astype(float) for rows in chunks(*draws.shape)])


def interval(draws: Array) -> Array:
    """The lower and upper limits (2 x rows) of rows x draws."""
    return quantiles_of_sorted(np.sort(draws), INTERVAL)
