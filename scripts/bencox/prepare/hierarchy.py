"""Several studies in one Bayesian model: shared effects, and each study's deviation from them.

Both are written as changes to the design, so the sampler needs nothing new. See docs/method.md.
"""

from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import Array
from bencox.inputs.limits import check_limit
from bencox.prepare.axes import PrincipalAxes
from bencox.prepare.design import Design
from bencox.prepare.periods import BY_PERIOD
from bencox.settings.models import BY_STUDY, Ben

# The shared score's prior variance along co-expression, for each part that is the genes' own.
COEXPRESSED_TO_OWN = 3


def is_hierarchical(design: Design, method: Ben) -> bool:
    """The paper's hyperprior knows one block only, so under it the studies share their effects."""
    return design.study is not None and design.feature_count > 0 and method.hyperprior == "scaled"


@dataclass(frozen=True)
class Coexpression:
    """The symmetric map (I + c R)^1/2, where R is the genes' correlation within studies.

    The shared coefficients are this map of those that have the usual prior, so co-expressed genes
    tend to share an effect. Such effects carry over to another platform better than one gene's.
    """

    columns: slice
    axes: Array  # axes x genes, orthonormal
    gains: Array

    @staticmethod
    def of(features: Array, columns: slice) -> "Coexpression":
        found = PrincipalAxes(features[:, columns])
        variances = found.lengths**2
        typical = np.average(variances, weights=variances)
        gains = np.sqrt(1 + COEXPRESSED_TO_OWN * variances / typical) - 1
        axes = found.to_features(np.eye(len(gains), dtype=np.float32))
        return Coexpression(columns, axes.astype(np.float32), gains.astype(np.float32))

    def applied_to(self, rows: Array) -> Array:
        """Patients' features, or draws of coefficients."""
        rows = rows.copy()
        rows[:, self.columns] += (rows[:, self.columns] @ self.axes.T) * self.gains @ self.axes
        return rows

    @property
    def inverse(self) -> "Coexpression":
        return replace(self, gains=1 / (1 + self.gains) - 1)


class _Deviation:
    """One study's, in one block. Under a normal prior, its patients speak only of the part within
    their own span, so it takes no more parameters than it has patients.

    Those are the weights of (X X')^1/2, which no choice of eigenvectors changes. So a later job, on
    another processor, gives the same draws the same meaning.
    """

    def __init__(self, features: Array) -> None:
        self.features = self.columns = features
        if len(features) < features.shape[1]:
            axes = PrincipalAxes(features)
            self.columns = axes.rotated / axes.lengths @ axes.rotated.T
            self._inverse = (axes.rotated / axes.lengths**3 @ axes.rotated.T).astype(np.float32)

    def of_genes(self, weights: Array, prior_draws: Array) -> Array:
        """Draws x genes. Outside the span, the deviation keeps its `prior_draws`."""
        if self.columns is self.features:
            return weights
        within_span = prior_draws @ self.features.T @ self._inverse
        return prior_draws + (weights - within_span) @ self._inverse @ self.features


class StudyDeviations:
    """The sampled coefficients run: the fitted features, each block's deviations study by study,
    and the clinical terms. With periods, a study deviates in the effect that is common to them."""

    def __init__(self, design: Design) -> None:
        self._design, self._own = design, dict[tuple[str, str], tuple[_Deviation, Array]]()
        of_periods = BY_PERIOD.format("")
        self.blocks = {k: own for k, own in design.blocks.items() if not k.endswith(of_periods)}
        patient = np.arange(len(design.outcome)) if design.patient is None else design.patient
        self._places, start = dict[tuple[str, str], slice](), 0
        for block, columns in self.blocks.items():
            for study, rows in design.studies.items():
                _, first, whose = np.unique(patient[rows], return_index=True, return_inverse=True)
                own = _Deviation(design.features[rows[first], columns])
                self._own[block, study] = own, whose
                self._places[block, study] = slice(start, start := start + own.columns.shape[1])
        self.count = start
        cells = len(patient) * (design.feature_count + start)
        check_limit("The model with the studies' deviations", "expression values", cells)

    @property
    def terms(self) -> list[str]:
        return [
            f"{block} in {study}, deviation {number + 1}"
            for (block, study), place in self._places.items()
            for number in range(place.stop - place.start)
        ]

    def design(self) -> Design:
        """With a further block for each block's deviations."""
        design, studies = self._design, self._design.studies
        added = np.zeros((len(design.outcome), self.count), np.float32)
        sizes = {name: own.stop - own.start for name, own in design.blocks.items()}
        for (block, study), (own, whose) in self._own.items():
            added[studies[study], self._places[block, study]] = own.columns[whose]
            sizes[block + BY_STUDY] = sizes.get(block + BY_STUDY, 0) + own.columns.shape[1]
        return replace(design, features=np.hstack([design.features, added]), block_sizes=sizes)

    def of_study(
        self, study: str, draws: Array, prior_sds: Array, random: np.random.Generator
    ) -> Array:
        """Its deviation in each of the blocks' features, as draws x features. `draws` are of the
        sampled coefficients, and `prior_sds` (draws x blocks) of one feature's deviation."""
        weights, parts = draws[:, self._design.feature_count :], []
        for (block, columns), sd in zip(self.blocks.items(), prior_sds.T, strict=True):
            shape = len(draws), columns.stop - columns.start
            from_prior = random.standard_normal(shape, np.float32) * sd[:, None].astype(np.float32)
            own, place = self._own[block, study][0], self._places[block, study]
            parts.append(own.of_genes(weights[:, place], from_prior))
        return np.hstack(parts)
