"""A block of measurements, and the choice of its genes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.arrays import Array, rows_by_label
from bencox.inputs.genes import Gene, match_genes
from bencox.inputs.tissue import Donor
from bencox.labels import name_key
from bencox.settings.cohorts import EXPRESSION, BlockKind


def term_name(block: str, feature: str) -> str:
    """As tables and figures name a feature: TP53, or mutations:TP53."""
    return feature if block == EXPRESSION else f"{block}:{feature}"


@dataclass(frozen=True)
class Block:
    """One kind of measurement, such as expression, on many features."""

    origin: str
    ids: list[str]
    genes: list[Gene]
    values: Array  # samples x genes, float32, NaN where missing
    left_out: dict[str, list[str]] = field(default_factory=dict)  # gene names, by reason
    # The labels of the file's other samples, by reason: annotation, unmatched or repeated.
    not_samples: dict[str, list[str]] = field(default_factory=dict)
    first_labels: list[str] = field(default_factory=list)  # how the file names genes, for messages
    kind: BlockKind = "continuous"
    min_patients: int = 0  # how many must have an alteration, for the filter to keep its feature
    # Of a list of mutations: a gene without a row is wild type in every sample that was sequenced.
    absent_is_zero: bool = False
    bare_list: bool = False  # nothing says which of the samples without a row were sequenced
    gaps_allowed: bool = False  # NaN is how the estimator's user asks for the training mean
    rows_not_counted: int = 0  # silent, rejected, of an unknown class or in no gene
    classes_left_out: list[str] | None = None  # where a study lists them, for the silent ones
    probes: dict[str, Gene] = field(default_factory=dict)  # those whose means the genes are
    donors: dict[str, Donor] = field(default_factory=dict)  # by sample
    read_as: list[str] = field(default_factory=list)  # how, for `bencox check`
    notes: list[str] = field(default_factory=list)  # warnings about how it was read
    study: Array | None = None  # each sample's, in a cohort of studies; each has its own scale

    @property
    def studies(self) -> dict[str, Array]:
        """Each one's rows. Empty unless the cohort is of several."""
        return rows_by_label(self.study)

    @property
    def lacking(self) -> Array:
        """Which samples have no value at all. Nobody lacks a block that has no features."""
        return np.asarray(np.isnan(self.values).all(axis=1) & bool(self.genes))

    def take(self, rows: Sequence[int] | Array) -> "Block":
        if list(rows) == list(range(len(self.ids))):  # a transcriptome is too large to copy idly
            return self
        study = None if self.study is None else self.study[rows]
        return replace(self, ids=[self.ids[i] for i in rows], values=self.values[rows], study=study)

    def without(self, columns: Sequence[int], reason: str) -> "Block":
        if not (dropped := set(columns)):
            return self
        kept = [i for i in range(len(self.genes)) if i not in dropped]
        names = self.left_out.get(reason, []) + [self.genes[i].name for i in columns]
        return replace(
            self,
            genes=[self.genes[i] for i in kept],
            values=self.values[:, kept],
            left_out=self.left_out | {reason: names},
        )


def _told_apart(genes: list[Gene]) -> list[Gene]:
    """Some symbols stand for several Ensembl genes, and each needs a name of its own."""
    uses = Counter(name_key(gene.name) for gene in genes)
    return [
        gene._replace(name=f"{gene.name}|{gene.ensembl}")
        if gene.ensembl and uses[name_key(gene.name)] > 1
        else gene
        for gene in genes
    ]


def choose_genes(block: Block, wanted: Sequence[Gene] | None) -> Block:
    """The `wanted` genes under their wanted names, or all. Of a repeated one, the first is kept."""
    found, absent = block.genes, list[str]()
    if wanted is None:
        first = {gene.identity: i for i, gene in reversed(list(enumerate(found)))}
        kept = sorted(i for i in first.values() if found[i].name)
        genes = _told_apart([found[i] for i in kept])
    else:
        pairs = list(zip(match_genes(wanted, found), wanted, strict=True))
        kept = [i for i, _ in pairs if i is not None]
        genes = [gene for i, gene in pairs if i is not None]
        absent = [gene.name for i, gene in pairs if i is None]
    chosen = {found[i].identity for i in kept}
    rest = [found[i] for i in sorted(set(range(len(found))) - set(kept))]
    left_out: dict[str, list[str]] = block.left_out | {
        "absent": absent,
        "duplicate": [gene.name for gene in rest if gene.name and gene.identity in chosen],
        "unnamed": [gene.name for gene in rest if not gene.name and wanted is None],
    }
    values = block.values if kept == list(range(len(found))) else block.values[:, kept]
    return replace(block, genes=genes, values=values, left_out=left_out)
