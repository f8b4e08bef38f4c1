"""A block's features, and the training moments that standardise them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from bencox.arrays import Array, chunks
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene, match_genes
from bencox.prepare.ranks import RankMap, learn_ranks


class StoredScaling(TypedDict):
    genes: list[Gene]
    mean: list[float]
    sd: list[float]


@dataclass(frozen=True)
class Scaling:
    genes: list[Gene]
    mean: Array
    sd: Array
    ranks: RankMap | None = None  # with robust scaling; the moments then only check new values

    def take(self, columns: Sequence[int] | Array) -> "Scaling":
        columns = np.asarray(columns, int)
        ranks = self.ranks and self.ranks.take(columns)
        return Scaling(
            [self.genes[i] for i in columns], self.mean[columns], self.sd[columns], ranks
        )

    def made_robust(self, train: Block) -> "Scaling":
        return self if self.ranks else replace(self, ranks=learn_ranks(self.columns_of(train)))

    def columns_of(self, block: Block) -> Array:
        """The values of these genes (patients x genes), with NaN for a gene that `block` lacks."""
        positions = np.array(
            [-1 if i is None else i for i in match_genes(self.genes, block.genes)], int
        )
        if (positions < 0).all():
            return np.full((len(block.ids), len(positions)), np.nan, np.float32)
        values = block.values[:, positions]
        values[:, positions < 0] = np.nan
        return values

    def standardise(self, block: Block) -> Array:
        """Z-scores or rank scores, in float32. A missing value gets their training mean, 0."""
        values = self.columns_of(block)
        if self.ranks:
            return np.nan_to_num(self.ranks.apply(values), copy=False)
        for rows in chunks(*values.shape):
            values[rows] = np.nan_to_num((values[rows] - self.mean) / self.sd)
        return values

    def to_json(self) -> StoredScaling:
        return {"genes": self.genes, "mean": self.mean.tolist(), "sd": self.sd.tolist()}

    @staticmethod
    def from_json(stored: StoredScaling) -> "Scaling":
        return Scaling(
            [Gene(*gene) for gene in stored["genes"]],
            np.array(stored["mean"]),
            np.array(stored["sd"]),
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
