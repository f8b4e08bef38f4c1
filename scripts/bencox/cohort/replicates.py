"""Ids that are probably one person: with the same profile, or nearly so and the same outcome."""

from collections import defaultdict

import numpy as np
from scipy.spatial.distance import pdist, squareform

from bencox.arrays import Array, evenly_spaced
from bencox.inputs.expression import Block
from bencox.survival.outcome import Outcome

FEWEST_GENES_IN_A_PROFILE = 10
# So many show how far apart strangers are. More patients with one outcome than this are a tie.
MOST_PATIENTS, MOST_GENES = 400, 1000
NEARER = 0.5  # in squared distance, than all but a twentieth of the patients are to any stranger


def same_profiles(block: Block) -> list[list[str]]:
    """The groups of ids whose values are all equal."""
    groups = defaultdict(list)
    if len(block.genes) >= FEWEST_GENES_IN_A_PROFILE:
        for patient, values in zip(block.ids, block.values, strict=True):
            if len(np.unique(values)) >= FEWEST_GENES_IN_A_PROFILE:  # 0/1 values repeat by chance
                groups[hash(values.tobytes())].append(patient)
    return [ids for ids in groups.values() if len(ids) > 1]


def _squared_distances(values: Array) -> Array:
    return squareform(pdist(values, "sqeuclidean"))


def replicates(block: Block, outcome: Outcome) -> list[list[str]]:
    """The pairs of ids that have one time and status, and far nearer profiles than strangers do."""
    kind = np.unique(np.c_[outcome.time, outcome.event], axis=0, return_inverse=True)[1]
    groups = np.split(np.argsort(kind, kind="stable"), np.cumsum(np.bincount(kind))[:-1])
    groups = [rows for rows in groups if 1 < len(rows) <= MOST_PATIENTS]
    some = evenly_spaced(len(outcome), MOST_PATIENTS)
    strangers = kind[some, None] != kind[some]
    if not (groups and strangers.any()):
        return []
    spread = np.nan_to_num(block.values[some].std(axis=0))
    genes = np.argsort(-spread)[: min(MOST_GENES, np.count_nonzero(spread))]
    if len(genes) < FEWEST_GENES_IN_A_PROFILE:
        return []
    values = block.values[:, genes]
    apart = np.where(strangers, _squared_distances(values[some]), np.inf)
    limit = NEARER * np.quantile(apart.min(axis=1), 0.05)
    pairs = []
    for rows in groups:
        within = np.triu(_squared_distances(values[rows]), 1)  # equal ones are named elsewhere
        pairs += rows[np.argwhere((within > 0) & (within < limit))].tolist()
    # Where many share a time, a few of them are near each other by chance.
    tested = sum(len(rows) * (len(rows) - 1) for rows in groups)
    by_chance = tested * ((apart < limit).sum() / 2 + 1) / strangers.sum()
    return (
        [[block.ids[row] for row in pair] for pair in pairs] if len(pairs) > 5 * by_chance else []
    )
