"""What a set of genes adds to the risk score, as its genes rise together.

With x the scaled genes, a patient's *activity* is the sum of x_j over the set, and the set's *part*
of their score is the sum of x_j * beta_j. Across patients,

    contribution = cov(the set's part, activity) / sd(activity)
    association  = cov(the part of all the block's genes, activity) / sd(activity)

Both are log hazard ratios per SD of activity, and linear in beta. So the prior centres them on zero
for a set of any size and correlation, whereas a set's SD is positive in every draw, even if its
genes do nothing. docs/results.md says what they cannot tell.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array, chunks
from bencox.inputs.patients import Patients
from bencox.model.contributions import INTERVAL, interval
from bencox.model.fitted import Component

HIGHER, LOWER, UNCLEAR = "higher risk", "lower risk", "unclear"
LEADING_GENES = 5


def slope_weights(values: Array) -> Array:
    """The patients' weights that turn a score into its slope per SD of a set's activity. `values`
    are the set's genes x patients, centred."""
    activity = values.sum(axis=0)
    length = float(np.linalg.norm(activity))
    if length <= 1e-5 * np.linalg.norm(values):  # it is the same in everyone
        return np.zeros_like(activity)
    return activity / (length * (len(activity) - 1) ** 0.5)


def direction(lower: Array, upper: Array) -> Array:
    """Empty where there is no interval."""
    return np.select([np.isnan(lower), lower > 0, upper < 0], ["", HIGHER, LOWER], UNCLEAR)


def _leading_genes(names: list[str], shares: Array) -> str:
    """Those that do most for the contribution, which is the sum of their `shares`."""
    towards = shares * np.sign(shares.sum())
    first = np.argsort(-towards, kind="stable")[:LEADING_GENES]
    return ", ".join(names[j] for j in first if towards[j] > 0)


def _limits(draws: Array) -> Array:
    return interval(draws) if draws.shape[1] > 1 else np.full((2, len(draws)), np.nan)


def set_contributions(
    component: Component, block: str, patients: Patients, sets: Sequence[Array]
) -> pd.DataFrame:
    """One row for each set, which is given as its positions among the block's features.

    The simultaneous intervals hold all these sets' contributions at once, in 95% of the draws.
    """
    scaling, terms = component.predictors.blocks[block], component.predictors.block_terms[block]
    # Genes are in rows, so that a set's are quick to gather.
    values = np.ascontiguousarray(scaling.standardise(patients.blocks[block]).T)
    values -= values.mean(axis=1, keepdims=True)
    mean = component.mean[terms].astype(values.dtype)
    draws = np.ascontiguousarray(component.draws[:, terms].T)
    score, score_draws, tables = mean @ values, values.T @ draws, []
    furthest = np.zeros(draws.shape[1])  # in each draw, how many SDs out the furthest set is
    for batch in chunks(len(sets), max(score_draws.shape)):
        weights, own_draws, estimates, spreads, leading = [], [], [], [], []
        for genes in sets[batch]:
            own = values[genes]
            weights.append(slope_weights(own))
            slopes = own @ weights[-1]  # of each gene, on the activity
            own_draws.append(slopes @ draws[genes])
            estimates.append(float(slopes @ mean[genes]))
            spreads.append(float((mean[genes] @ own).std(ddof=1)))
            names = [scaling.genes[j].name for j in genes]
            leading.append(_leading_genes(names, slopes * mean[genes]))
        varied, all_weights = np.array(own_draws), np.array(weights)
        lower, upper = _limits(varied)
        association_lower, association_upper = _limits(all_weights @ score_draws)
        higher = ((1 + np.sign(varied)) / 2).mean(axis=1, dtype=float)
        sd = varied.std(axis=1, dtype=float)
        distances = np.abs(varied - np.array(estimates)[:, None])
        furthest = np.maximum(furthest, (distances[sd > 0] / sd[sd > 0, None]).max(0, initial=0))
        columns = {
            "contribution": estimates,
            "lower": lower,
            "upper": upper,
            "direction": direction(lower, upper),
            "probability_higher": np.where(np.isnan(lower), np.nan, higher),
            "association": (all_weights @ score).astype(float),
            "association_lower": association_lower,
            "association_upper": association_upper,
            "sd": sd,
            "spread": spreads,
            "leading_genes": leading,
        }
        tables.append(pd.DataFrame(columns))
    table = pd.concat(tables, ignore_index=True)
    reach = table.pop("sd") * np.quantile(furthest, INTERVAL[1] - INTERVAL[0])
    # Never narrower than a set's own interval, as a skewed posterior could make it.
    lower = np.minimum(table["contribution"] - reach, table["lower"])
    upper = np.maximum(table["contribution"] + reach, table["upper"])
    return table.assign(simultaneous_lower=lower, simultaneous_upper=upper)


def stands_out(table: pd.DataFrame) -> pd.Series:
    """Whether each set's direction is clear even after allowing for the number of sets."""
    return (table["simultaneous_lower"] > 0) | (table["simultaneous_upper"] < 0)
