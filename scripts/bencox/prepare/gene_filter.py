"""Which genes enter the models, and the training moments that standardise them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bencox.arrays import Array, chunks
from bencox.errors import CannotFit, listing
from bencox.files import PathLike, read_json
from bencox.inputs.expression import Expression
from bencox.inputs.genes import Gene, match_genes


@dataclass(frozen=True)
class GeneScaling:
    genes: list[Gene]
    mean: Array
    sd: Array

    def take(self, columns: Sequence[int] | Array) -> "GeneScaling":
        columns = np.asarray(columns, int)
        return GeneScaling([self.genes[i] for i in columns], self.mean[columns], self.sd[columns])

    def columns_of(self, expression: Expression) -> Array:
        """The expression of these genes, with NaN for a gene that it lacks."""
        positions = np.array(
            [-1 if i is None else i for i in match_genes(self.genes, expression.genes)], int
        )
        if (positions < 0).all():
            return np.full((len(expression.ids), len(positions)), np.nan, np.float32)
        values = expression.values[:, positions]
        values[:, positions < 0] = np.nan
        return values

    def standardise(self, expression: Expression) -> Array:
        """Z-scores in float32. A missing value gets the training mean."""
        values = self.columns_of(expression)
        for rows in chunks(*values.shape):
            values[rows] = np.nan_to_num((values[rows] - self.mean) / self.sd)
        return values

    def to_json(self) -> dict[str, Any]:
        return {"genes": self.genes, "mean": self.mean.tolist(), "sd": self.sd.tolist()}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "GeneScaling":
        return GeneScaling(
            [Gene(*gene) for gene in stored["genes"]],
            np.array(stored["mean"]),
            np.array(stored["sd"]),
        )


def load_scaling(path: PathLike | None) -> GeneScaling:
    """From the filter's file. A model without genes has no such file."""
    return GeneScaling.from_json(
        read_json(path)["scaling"] if path else {"genes": [], "mean": [], "sd": []}
    )


def moments(values: Array) -> tuple[Array, Array, Array]:
    """Each gene's mean and SD over its known values, and its number of missing ones."""
    mean, sd, missing = (np.empty(values.shape[1]) for _ in range(3))
    for columns in chunks(values.shape[1], len(values)):
        part = values[:, columns].astype(float)
        missing[columns] = np.isnan(part).sum(axis=0)
        known = len(part) - missing[columns]
        mean[columns] = np.nansum(part, axis=0) / np.maximum(known, 1)
        sd[columns] = np.sqrt(
            np.nansum((part - mean[columns]) ** 2, axis=0) / np.maximum(known - 1, 1)
        )
    return mean, sd, missing


def filter_genes(
    expression: Expression, train: Array, settings: Mapping[str, Any]
) -> tuple[GeneScaling, dict[str, Any]]:
    """The kept genes with their scaling, and a record of the rest. `train` is a mask."""
    mean, sd, missing = moments(expression.values[train])
    spread = sd
    if settings["patients"] == "all":
        _, spread, missing = moments(expression.values)
    incomplete = missing > 0 if settings["missing"] == "drop" else np.zeros(len(sd), bool)
    constant = ~incomplete & (sd <= 1e-7 * np.abs(mean))
    usable = np.flatnonzero(~incomplete & ~constant)
    if not len(usable):
        raise CannotFit(
            f"{expression.origin}: no gene is left, since {incomplete.sum()} have missing values"
            f" and {constant.sum()} are constant. Set filter.missing to impute, or check the data."
        )
    variance = spread[usable] ** 2
    kept = usable[variance >= np.quantile(variance, settings["variance_quantile"])]
    kept = np.sort(kept[np.argsort(-spread[kept], kind="stable")[: settings.get("top")]])

    warnings = []
    for mask, words in (
        (incomplete, "incomplete"),
        (constant, "constant in training"),
    ):
        if mask.any():
            names = [expression.genes[i].name for i in np.flatnonzero(mask)]
            warnings.append(f"Genes left out as {words} ({len(names):,}): {listing(names)}.")
    if imputed := int(np.isnan(expression.values).sum(axis=0)[kept].sum()):
        warnings.append(
            f"{imputed:,} missing expression values are replaced by their gene's training mean."
        )
    if len(kept) < len(usable) and np.abs(np.quantile(variance, [0.05, 0.95]) - 1).max() < 0.15:
        warnings.append(
            "The expression values are already standardised, so the variance filter drops genes "
            "almost at random. Set filter.variance_quantile to 0 to keep them all."
        )
    counts = {
        "genes_missing_values": int(incomplete.sum()),
        "genes_constant": int(constant.sum()),
        "genes_low_variance": len(usable) - len(kept),
        "genes_kept": len(kept),
        "values_imputed": imputed,
    }
    return GeneScaling(expression.genes, mean, sd).take(kept), {
        "counts": counts,
        "warnings": warnings,
    }
