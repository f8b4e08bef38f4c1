"""Modules of features that rise and fall together, found without the outcomes."""

import numpy as np

from bencox.arrays import Array

MOST_SEEDS, FEWEST_MEMBERS = 100, 5
WITH_SEED, WITH_MEAN = 0.35, 0.5  # the least correlations, in size


def find_modules(features: Array) -> Array:
    """Modules x features: weights, equal but for their sign, that give each one's activity an SD
    of 1. A feature is in one module at most, and the best connected ones found theirs first."""
    z = (features - features.mean(axis=0)).astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->j", z, z))
    lengths[lengths == 0] = 1
    z /= lengths
    # Each feature's sum of squared correlations, by whichever product is smaller.
    connectivity = np.einsum("ij,ij->j", z, np.linalg.multi_dot([z, z.T, z]))
    free, modules = np.ones(z.shape[1], bool), []
    for _ in range(MOST_SEEDS):
        if free.sum() < FEWEST_MEMBERS:
            break
        seed = np.where(free, connectivity, -1).argmax()
        activity = z[:, seed]
        for least in (WITH_SEED, WITH_MEAN):
            correlations = activity @ z / (np.linalg.norm(activity) or 1)
            members = np.flatnonzero(free & (np.abs(correlations) >= least))
            signs = np.sign(correlations[members])
            activity = z[:, members] @ signs
        free[seed] = False
        if len(members) >= FEWEST_MEMBERS:
            free[members] = False
            modules.append(weights := np.zeros(z.shape[1], np.float32))
            weights[members] = signs / (features[:, members] @ signs).std()
    return np.array(modules, np.float32).reshape(len(modules), z.shape[1])
