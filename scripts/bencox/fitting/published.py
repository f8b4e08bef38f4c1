"""A published signature, as a comparator. Its weights are given, per SD of each gene. Only one
slope and the baseline hazard are fitted, which turn its score into risks."""

from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, counted, listing
from bencox.fitting.components import component_from_estimate
from bencox.inputs.genes import match_genes
from bencox.inputs.weights import read_weights
from bencox.model.fitted import Component, Details
from bencox.prepare.scaling import Scaling
from bencox.prepare.training_sets import TrainingSets
from bencox.settings.models import Published
from bencox.survival.cox import fit_cox

# A log hazard ratio per SD. Its authors chose the score's direction, so no slope may reverse it.
LEAST_SLOPE = 1e-3


class Found(NamedTuple):
    """The part of a signature that a cohort has."""

    scaling: Scaling
    weights: Array
    details: Details


def find_signature(method: Published, scaling: Scaling) -> Found:
    """`scaling` is of all the cohort's genes."""
    genes, weights = read_weights(method.path)
    positions = match_genes(genes, scaling.genes)
    present = np.array([at is not None for at in positions])
    if not present.any():
        raise CannotFit(
            f"the cohort has none of the genes of {method.path.name}"
            f" ({listing((gene.name for gene in genes), 3)}). Its own are named like"
            f" {listing((gene.name for gene in scaling.genes), 3)}. Name them alike, and check the"
            " cohort's `genes`."
        )
    share = float(np.abs(weights[present]).sum() / np.abs(weights).sum())
    details = Details(listed=len(genes), listed_weight=share, warnings=[])
    if absent := [gene.name for gene, own in zip(genes, present, strict=True) if not own]:
        details["warnings"].append(
            f"the cohort lacks {len(absent):,} of its {counted(len(genes), 'gene')}, with"
            f" {1 - share:.0%} of its weight, so it may do worse than as published:"
            f" {listing(absent)}"
        )
    return Found(
        scaling.take([at for at in positions if at is not None]), weights[present], details
    )


def fit_published(cause: str, sets: TrainingSets, found: Found) -> Component:
    design = sets[0]
    if not design.feature_count:  # a competing cause has a baseline hazard alone
        return component_from_estimate(cause, sets.predictors(), sets, np.zeros(0), {})
    weights = found.weights / (design.feature_score(found.weights).std() or 1)
    (slope,), _ = fit_cox(design.feature_score(weights)[:, None], design.risk_sets)
    details = found.details.copy()
    if slope < 0:
        details["warnings"] = [
            *details["warnings"],
            "in the training patients, higher scores did better. It still ranks higher as worse,"
            " and gives everyone about the same risk. If lower is meant to be worse, negate the"
            " weights",
        ]
    estimate = max(slope, LEAST_SLOPE) * weights
    return component_from_estimate(cause, sets.predictors(), sets, estimate, details)
