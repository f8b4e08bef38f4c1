"""How a fitted score follows each gene set. Coefficients are shrunk, so nothing here is a test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.inputs.patients import Patients
from bencox.model.fitted import Component

LEADING_GENES = 5


def set_contributions(
    component: Component, block: str, patients: Patients, sets: Sequence[Array]
) -> tuple[pd.DataFrame, Array]:
    """A row for each set, which is given as its positions among the block's features; and the
    activities (sets x patients): the sum of a set's scaled genes, over its SD."""
    scaling, terms = component.predictors.blocks[block], component.predictors.block_terms[block]
    # Genes are in rows, so that a set's are quick to gather.
    values = np.ascontiguousarray(scaling.standardise(patients.blocks[block]).T)
    values -= values.mean(axis=1, keepdims=True)
    mean = component.mean[terms].astype(values.dtype)
    score, rows, activities = mean @ values, [], np.zeros((len(sets), values.shape[1]), np.float32)
    for genes, activity in zip(sets, activities, strict=True):
        total = (own := values[genes]).sum(axis=0)
        if np.linalg.norm(total) > 1e-5 * np.linalg.norm(own):  # or it is the same in everyone
            activity[:] = total / total.std(ddof=1)
        weights = activity / (len(activity) - 1)  # they turn a score into its slope per SD
        shares = own @ weights * mean[genes]
        towards = shares * np.sign(shares.sum())
        first = np.argsort(-towards, kind="stable")[:LEADING_GENES]
        leading = ", ".join(scaling.genes[genes[j]].name for j in first if towards[j] > 0)
        rows.append((shares.sum(), weights @ score, (mean[genes] @ own).std(ddof=1), leading))
    columns = ["contribution", "association", "spread", "leading_genes"]
    return pd.DataFrame(rows, columns=columns), activities
