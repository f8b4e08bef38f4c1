"""The paired bootstrap: every model is measured in the same resampled patients."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from bencox.arrays import Array, chunks, stream
from bencox.evaluation.patient_sets import Figure, PatientSet, Place

# Replicates are computed in fixed blocks, so that sharding cannot change a sum's order.
BLOCK = 100
# Out of fold only their SD is used, which takes fewer replicates than a percentile does.
SHARE_OUT_OF_FOLD, FEWEST_OUT_OF_FOLD = 0.2, 400
Shard = dict[tuple[Place, int], dict[Figure, Array]]  # by a set's place and a block's start
Replicates = dict[Place, dict[Figure, Array]]


def resample(patients: int, seed: int, replicates: Sequence[int]) -> Array:
    """How often each patient is drawn, as replicates x patients. A replicate depends on the seed
    and its number alone."""
    drawn = (
        stream(seed, "bootstrap", number).integers(patients, size=patients) for number in replicates
    )
    return np.array([np.bincount(sample, minlength=patients) for sample in drawn], dtype=float)


def percentile_limits(estimate: Array | float, replicates: Array, variance_factor: float) -> Array:
    """95% limits along the first axis, widened about the estimate."""
    limits = np.quantile(replicates, [0.025, 0.975], axis=0)
    return estimate + np.sqrt(variance_factor) * (limits - estimate)


def replicates_out_of_fold(replicates: int) -> int:
    return max(min(replicates, FEWEST_OUT_OF_FOLD), int(SHARE_OUT_OF_FOLD * replicates))


def bootstrap_shard(
    sets: Iterable[PatientSet], seed: int, replicates: int, shard: int = 1, shards: int = 1
) -> Shard:
    """This shard's blocks of replicates. A single fold gets none."""
    found = {}
    for patients in (own for own in sets if not own.place.fold):
        out_of_fold, size = patients.dependent, len(patients.ids)
        total = replicates_out_of_fold(replicates) if out_of_fold else replicates
        for start in range((shard - 1) * BLOCK, total, shards * BLOCK):
            for part in chunks(BLOCK, size, 500_000):
                numbers = range(start, start + BLOCK)[part]
                if wanted := max(0, total - numbers[0]):
                    values = patients.measure(resample(size, seed, numbers))
                    found[patients.place, numbers[0]] = {
                        k: v[:, :wanted] for k, v in values.items()
                    }
    return found


def joined_shards(shards: Iterable[Shard]) -> Replicates:
    blocks = {key: own for shard in shards for key, own in shard.items()}
    found: dict[Place, dict[Figure, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for place, start in sorted(blocks):
        for figure, values in blocks[place, start].items():
            found[place][figure].append(values)
    return {
        place: {figure: np.hstack(values) for figure, values in own.items()}
        for place, own in found.items()
    }
