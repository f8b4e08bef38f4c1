"""A short gene list: the projection of a model's linear predictor onto its best few genes."""

import bisect
from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import CELLS_AT_ONCE, Array, chunks
from bencox.fitting.components import component_from_draws, component_from_estimate, study_rows
from bencox.fitting.stand_ins import standing_out, with_probabilities
from bencox.model.fitted import Component, Details, linear_predictors
from bencox.prepare.design import Design
from bencox.settings.models import Signature

SWAP_ROUNDS = 3


@dataclass(frozen=True)
class GeneSet:
    columns: list[int]
    fidelity: float  # the share of the genes' part of the linear predictor that these reproduce


class _Search:
    """Least squares on a few genes, after the covariates and strata have taken their part.

    The genes whose large effects stand out come first, and are never swapped for a stand-in.
    """

    def __init__(self, design: Design, full: Component) -> None:
        self.first = [group["features"][0] for group in standing_out(full)]
        # The search multiplies by them hundreds of times, so a small matrix is converted once.
        small = design.features.size <= CELLS_AT_ONCE
        self.genes = design.features.astype(float) if small else design.features
        strata = design.baseline[:, None] == np.unique(design.baseline)
        self.fixed = np.linalg.qr(np.hstack([design.covariates, strata]))[0]
        self.target = self._free(design.feature_score(full.mean))
        self.squares = np.einsum("ij,ij->j", self.genes, self.genes, dtype=float) - (
            self._times(self.fixed) ** 2
        ).sum(axis=1)

    def _free(self, values: Array) -> Array:
        return values - self.fixed @ (self.fixed.T @ values)

    def _times(self, values: Array) -> Array:
        return np.concatenate(
            [self.genes[:, part].T @ values for part in chunks(*self.genes.shape[::-1])]
        )

    def best_addition(self, chosen: list[int]) -> GeneSet:
        basis = np.linalg.qr(self._free(self.genes[:, chosen]))[0]
        residual = self.target - basis @ (basis.T @ self.target)
        products = self._times(np.column_stack([residual, basis]))
        left = self.squares - (products[:, 1:] ** 2).sum(axis=1)
        gain = np.where(
            left > 1e-6 * len(residual), products[:, 0] ** 2 / np.maximum(left, 1e-12), 0
        )
        gain[chosen] = -1
        best = next((gene for gene in self.first if gene not in chosen), int(gain.argmax()))
        unexplained = (residual @ residual - gain[best]) / (self.target @ self.target or 1)
        return GeneSet([*chosen, best], float(1 - unexplained))

    def improved(self, found: GeneSet) -> GeneSet:
        """Swap each gene for a better one, since a greedy first choice is often outdone later."""
        for _ in range(SWAP_ROUNDS):
            before = set(found.columns)
            for _ in before:
                found = self.best_addition(found.columns[1:])
            if set(found.columns) == before:
                break
        return found


def gene_sets(design: Design, full: Component, sizes: list[int]) -> list[GeneSet]:
    """The best genes found for each of the ascending `sizes`, by forward selection and swaps."""
    search, found, best = _Search(design, full), GeneSet([], 0.0), []
    for size in sizes:
        while len(found.columns) < size:
            found = search.best_addition(found.columns)
        best.append(search.improved(found))
    return best


def largest_size(design: Design) -> int:
    return max(
        1, min(design.feature_count, (len(design.outcome.time) - design.covariates.shape[1]) // 2)
    )


def choose_gene_set(design: Design, full: Component, max_genes: int, fidelity: float) -> GeneSet:
    """The fewest genes that forward selection needs to reach `fidelity`, up to `max_genes`."""
    search, found = _Search(design, full), GeneSet([], 0.0)
    while len(found.columns) < min(max_genes, largest_size(design)):
        if found.fidelity >= fidelity and len(found.columns) >= len(search.first):
            break
        found = search.best_addition(found.columns)
    return search.improved(found)


def projection(design: Design, columns: list[int]) -> tuple[Design, Array]:
    """The design on these genes, and the matrix that gives a draw's least-squares image in it."""
    small = design.with_features(columns)
    strata = design.baseline[:, None] == np.unique(design.baseline)
    inverse = np.linalg.pinv(np.hstack([small.predictors, strata]))[: -strata.shape[1]]
    return small, inverse @ design.predictors


def project_component(full: Component, design: Design, genes: GeneSet) -> Component:
    """`full`, reduced to these genes."""
    starts = [own.start for own in full.predictors.block_terms.values()]
    columns = sorted(genes.columns, key=lambda column: bisect.bisect(starts, column))
    predictors, details = full.predictors.with_features(columns), Details(fidelity=genes.fidelity)
    small, matrix = projection(design, columns)
    mean = matrix @ full.mean
    if len(full.draws) == 1:
        return component_from_estimate(full.cause, predictors, [small], mean, details)

    def own_effects(study: str) -> tuple[Array, Array]:
        """In the genes that it lacks, it has the shared ones."""
        studies, measured = full.studies or {}, full.predictors.of_study(study).measured
        own_mean, own = full.mean.copy(), full.draws[study_rows(len(full.draws), len(studies))]
        own_mean[measured], own[:, measured] = studies[study].mean, studies[study].draws
        return matrix @ own_mean, linear_predictors(matrix, own).T.astype(np.float32)

    draws = linear_predictors(matrix, full.draws).T
    part = component_from_draws(
        full.cause, predictors, [small], draws, len(draws), own_effects=own_effects
    )
    if of_full := full.summary.get("probability_large"):
        part = with_probabilities(part, [of_full[column] for column in columns])
    return replace(part, mean=mean, details=details)


def fit_signature(full: Component, design: Design, method: Signature) -> Component:
    if not design.feature_count:
        return full
    return project_component(
        full, design, choose_gene_set(design, full, method.max_genes, method.fidelity)
    )
