"""Models with several blocks, on TCGA's cohorts: what noise costs, and what the omics add."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bencox.cohort.cohort import Cohort
from bencox.inputs.expression import Block, term_name
from bencox.inputs.genes import Gene
from bencox.prepare.gene_filter import filter_genes
from bencox.settings.analyses import FilterSettings
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.resolved import ComponentSettings
from real_data import NOISE, OMICS
from real_methods import BEN_AUTO, FILTER, Fold, Result, ours


def _omics(fold: Fold) -> list[str]:
    """KIRP's table has no copy number."""
    return [name for name in OMICS if name in fold.train.patients.blocks]


def own_blocks(fold: Fold, beside_genes: list[str]) -> Result:
    return ours(
        BEN_AUTO,
        fold.with_blocks(beside_genes),
        ComponentSettings(blocks=beside_genes, ties="efron"),
    )


def one_block(fold: Fold) -> Result:
    """The features that the three blocks' filters keep, all treated as genes."""
    fold = fold.with_blocks(_omics(fold))
    kept = filter_genes(fold.train.patients, np.ones(len(fold.train), bool), FILTER).blocks
    genes = [Gene(term_name(name, gene.name)) for name, own in kept.items() for gene in own.genes]

    def pasted(cohort: Cohort) -> Cohort:
        patients = cohort.patients
        values = np.hstack([own.columns_of(patients.blocks[name]) for name, own in kept.items()])
        block = Block("the pasted blocks", patients.ids, genes, values)
        return replace(cohort, patients=replace(patients, blocks={EXPRESSION: block}))

    return ours(
        BEN_AUTO,
        replace(fold, train=pasted(fold.train), test=pasted(fold.test)),
        gene_filter=FILTER.only(FilterSettings, variance_quantile=0),
    )


BLOCK_METHODS: dict[str, Callable[[Fold], Result]] = {
    "three_blocks": lambda fold: own_blocks(fold, _omics(fold)),
    "one_block": one_block,
    "noise_block": lambda fold: own_blocks(fold, [NOISE]),
}
