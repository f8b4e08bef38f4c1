"""A block's features, and the training moments that standardise them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict  # the one that pydantic can check

from bencox.arrays import Array, chunks
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene, match_genes
from bencox.inputs.patients import Patients
from bencox.prepare.alterations import Coding
from bencox.prepare.ranks import PATIENTS_PER_KNOT, RankMap, learn_ranks
from bencox.settings.cohorts import BlockKind

WIDEST_RANK_SCORE = 5


class StoredScaling(TypedDict):
    genes: list[Gene]
    mean: list[float]
    sd: list[float]
    kind: NotRequired[BlockKind]  # format 1 has only continuous features
    coding: NotRequired[Coding | None]


@dataclass(frozen=True)
class Scaling:
    """Mutations and copy number are only centred, so their `sd` is 1 and they have no ranks."""

    genes: list[Gene]
    mean: Array
    sd: Array
    ranks: RankMap | None = None  # with robust scaling; the moments then only check new values
    kind: BlockKind = "continuous"
    coding: Coding | None = None  # of copy number
    # Of several studies: each one's own, with NaN for the genes that it lacks. The rest of this
    # scaling then takes values that are standardised already, and leaves them as they are.
    by_study: "dict[str, Scaling] | None" = None

    @property
    def unit(self) -> str:
        """What a coefficient is per."""
        units = {"mutation": "mutant vs wild type", "copy_number": "per copy-number unit"}
        return units.get(self.kind, "per SD of rank score" if self.ranks else "per SD")

    def take(self, columns: Sequence[int] | Array) -> "Scaling":
        columns = np.asarray(columns, int)
        ranks = self.ranks and self.ranks.take(columns)
        genes = [self.genes[i] for i in columns]
        by_study = self.by_study and {k: own.take(columns) for k, own in self.by_study.items()}
        mean, sd = self.mean[columns], self.sd[columns]
        return replace(self, genes=genes, mean=mean, sd=sd, ranks=ranks, by_study=by_study)

    def made_robust(self, train: Block) -> "Scaling":
        if self.ranks or self.kind != "continuous" or not self.genes:
            return self
        if self.by_study:
            by_study = self.by_study | {  # one that lacks the whole block has nothing to rank
                name: self.by_study[name].made_robust(train.take(rows))
                for name, rows in train.studies.items()
            }
            ends = np.tile(
                np.array([-WIDEST_RANK_SCORE, WIDEST_RANK_SCORE], np.float32), (len(self.genes), 1)
            )
            return replace(self, ranks=RankMap(ends, ends), by_study=by_study)
        if (measured := ~np.isnan(self.mean)).all():
            return replace(self, ranks=learn_ranks(self.columns_of(train)))
        found = learn_ranks(self.columns_of(train)[:, measured])
        knots = np.full((2, len(measured), found.values.shape[1]), np.nan, np.float32)
        knots[:, measured] = found.values, found.scores
        return replace(self, ranks=RankMap(*knots))

    def with_studies_of(self, block: Block) -> "Scaling":
        """A study that it has not seen is scaled within its samples here."""
        if not self.by_study:
            return self
        by_study = dict(self.by_study)
        for name in (name for name in block.studies if name not in by_study):
            values = self.columns_of(own := block.take(block.studies[name]))
            plain = Scaling(
                self.genes, *np.where(measured_features(values), moments(values)[:2], np.nan)
            )
            by_study[name] = plain.made_robust(own) if self.ranks else plain
        return replace(self, by_study=by_study)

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
        """Z-scores, rank scores or centred values, in float32. A missing value gets their training
        mean, 0, so a patient who lacks the whole block gets nothing from it."""
        values = self.columns_of(block)
        if not (self.by_study and block.studies):
            return self._standardised(values)
        for name, rows in block.studies.items():
            values[rows] = self.by_study[name]._standardised(values[rows])
        return values

    def _standardised(self, values: Array) -> Array:
        if self.ranks:
            return np.nan_to_num(self.ranks.apply(values), copy=False)
        for rows in chunks(*values.shape):
            values[rows] = np.nan_to_num((values[rows] - self.mean) / self.sd)
        return values

    def to_json(self) -> StoredScaling:
        return {
            "genes": self.genes,
            "mean": self.mean.tolist(),
            "sd": self.sd.tolist(),
            "kind": self.kind,
            "coding": self.coding,
        }

    @staticmethod
    def from_json(stored: StoredScaling) -> "Scaling":
        return Scaling(
            [Gene(*gene) for gene in stored["genes"]],
            np.array(stored["mean"]),
            np.array(stored["sd"]),
            kind=stored.get("kind", "continuous"),
            coding=stored.get("coding"),
        )


def has_block(patients: Patients, name: str) -> Array:
    """A mask of the patients. With no other block beside it, expression has only missing values,
    and no patients who lack it."""
    values = patients.blocks[name].values
    if len(patients.blocks) == 1 or not values.size:
        return np.ones(len(values), bool)
    return np.asarray(~np.isnan(values).all(axis=1))


def measured_features(values: Array, fewest: int = PATIENTS_PER_KNOT) -> Array:
    """A mask of those that have a scale. A constant has none, and the mean and SD of a few values
    would reveal them."""
    mean, sd, missing = moments(values)
    return np.asarray((sd > 1e-7 * np.abs(mean)) & (len(values) - missing >= fewest))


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
