"""From a file's values to those that are modelled, and what their scale gives cause to say."""

from dataclasses import replace

import numpy as np

from bencox.arrays import Array, evenly_spaced
from bencox.errors import BencoxError
from bencox.inputs.expression import Block

# log2 of any count or intensity stays below this.
LARGEST_LOG = 30
# A share of the values, and a share of the largest value.
FEW_NEGATIVE, SLIGHTLY_NEGATIVE = 0.02, 0.001


def _slightly_negative_at_worst(values: Array) -> bool:
    """Batch correction, as in the PanCancer Atlas, pushes a few unlogged values below zero."""
    lowest, largest = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    few = (values < 0).mean() < FEW_NEGATIVE and lowest > -SLIGHTLY_NEGATIVE * largest
    return bool(lowest == 0 or few or (lowest >= -1 and largest > LARGEST_LOG))


def transformed(block: Block, transform: str) -> Block:
    """log2(x + 1), where for `log_cpm` x is per million of the sample's total over the block."""
    if transform == "none" or not block.values.size:
        return block
    if not _slightly_negative_at_worst(block.values):
        row, column = np.unravel_index(np.nanargmin(block.values), block.values.shape)
        raise BencoxError(
            f"{block.origin}, patient '{block.ids[row]}', gene '{block.genes[column].name}':"
            f" {block.values[row, column]:g} is negative, so these values are no counts or"
            " intensities. Set `transform` to none."
        )
    values = np.maximum(block.values, 0)
    if transform == "log_cpm":
        totals = np.nansum(values, axis=1, dtype=float, keepdims=True)
        values *= 1e6 / np.where(totals > 0, totals, np.nan)  # no reads, so no expression
    values += 1
    return replace(block, values=np.log2(values, out=values))


def scale_warnings(block: Block, transform: str | None) -> list[str]:
    """Of the values as they were read. A data frame has no `transform` to set."""
    some = block.values[evenly_spaced(len(block.ids), 50)]
    if not len(known := some[~np.isnan(some)]):
        return []
    largest, lowest = np.nanmax(block.values), np.nanmin(block.values)
    counts = lowest >= 0 and bool((known == np.rint(known)).all())
    if transform in (None, "none"):
        # A few z-scores are huge, so with negative values the largest alone says little.
        if np.quantile(known, 0.99) <= LARGEST_LOG and not (largest > 100 and lowest >= 0):
            return []
        if not _slightly_negative_at_worst(block.values):
            fix = "Negative values cannot be logged, so use models with `scaling: robust`"
        elif not transform:
            fix = "Take their logarithm, or list the clinical columns under `covariates`"
        elif counts:
            fix = "If they are read counts, set `transform: log_cpm`; if not, `transform: log2`"
        else:
            fix = "Set `transform: log2`"
        return [f"Expression values reach {largest:,.0f} and look unlogged. {fix}."]
    if largest <= LARGEST_LOG and not counts:
        return [
            f"Expression values reach only {largest:.3g} and look logged already, so they are now"
            " logged twice. Remove `transform`."
        ]
    notes = []
    if negative := int((block.values < 0).sum()):
        notes.append(f"{negative:,} slightly negative expression values are taken as 0.")
    if counts and transform == "log2":
        notes.append(
            "Expression values are whole numbers. If they are read counts, log2 leaves each"
            " sample's sequencing depth in every gene: set `transform: log_cpm`."
        )
    return notes
