"""Rubin's rules, which pool the estimates from several imputations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bencox.arrays import Array
from bencox.model.fitted import Summary


class Pooled(NamedTuple):
    mean: Array
    sd: Array
    degrees_of_freedom: Array


def rubins_rules(estimates: Array, variances: Array, complete_df: float) -> Pooled:
    """From imputations x terms, with Barnard and Rubin's degrees of freedom. `complete_df` are
    those of a fit to data without gaps."""
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    missing = between / total
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - missing)
    df = 1 / (missing**2 / (count - 1) + 1 / observed_df)
    return Pooled(estimates.mean(axis=0), np.sqrt(total), df)


def pool_summaries(summaries: Sequence[Summary], complete_df: float) -> Summary:
    """Of Cox fits, row by row, with 95% intervals from Student's t."""
    means, sds = (np.array([own[key] for own in summaries]) for key in ("mean", "sd"))
    mean, sd, df = rubins_rules(means, sds**2, complete_df)
    margin = stdtrit(df, 0.975) * sd
    columns = {
        "mean": mean,
        "sd": sd,
        "lower": mean - margin,
        "upper": mean + margin,
        "hazard_ratio": np.exp(np.minimum(mean, 700)),
        "selected": np.abs(mean) > margin,
    }
    return summaries[0] | {key: values.tolist() for key, values in columns.items()}
