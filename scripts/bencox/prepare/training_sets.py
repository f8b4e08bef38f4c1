"""What one component is fitted to: one design or, with multiple imputation, one per imputation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from bencox.arrays import Array, stream
from bencox.cohort.cohort import Cohort
from bencox.prepare.design import Design
from bencox.prepare.predictors import Predictors, prepare
from bencox.prepare.scaling import Scaling
from bencox.settings.models import ScalingKind
from bencox.settings.resolved import ComponentSettings

if TYPE_CHECKING:
    from bencox.prepare.imputation import Imputer


def median_will_do(gaps: Sequence[int], patients: int, impute_above: float | None) -> bool:
    """`gaps` counts each covariate's missing values."""
    return impute_above is not None and max(gaps, default=0) / patients <= impute_above


class TrainingSets:
    """Designs that share their levels, knots and scaling, so that their coefficients can be pooled.

    Without a gap, or with fewer than the component's `impute_above`, there is one, whatever
    `imputations` says. Each is built when it is asked for, since a transcriptome's is large, and
    depends on the patients, the seed and its number alone.
    """

    def __init__(
        self,
        train: Cohort,
        blocks: Mapping[str, Scaling],
        component: ComponentSettings,
        scaling: ScalingKind,
        imputations: int | None = None,
        seed: int | None = None,
    ) -> None:
        self._train, self._component, self._seed = train, component, seed or 0
        self._predictors, design = prepare(train, blocks, component, scaling)
        gaps = [item.gaps(train.patients.clinical).sum() for item in self._predictors.variables]
        few = median_will_do(gaps, len(train), component.impute_above)
        self._imputations = imputations if gaps and not few else None
        self._only_design = None if self._imputations and any(gaps) else design
        self.of_studies = design.study is not None
        self._drawn: dict[int, dict[str, Array]] = {}

    def __len__(self) -> int:
        return 1 if self._only_design else self._imputations or 1

    def __iter__(self) -> Iterator[Design]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Design:
        if self._only_design:
            return self._only_design
        values, patients = self._values(index), self._train.patients
        imputed = {
            item.name: values[item.name] if item.levels else item.value_at(values[item.name])
            for item in self._imputer.incomplete
        }
        patients = replace(patients, clinical=replace(patients.clinical, imputed=imputed))
        completed = replace(self._train, patients=patients)
        return self._predictors.training_design(completed, self._component)

    @cached_property
    def _imputer(self) -> "Imputer":
        from bencox.prepare.imputation import Imputer  # only those who impute wait for it

        return Imputer(self._train, self._predictors, self._component)

    def _values(self, index: int) -> dict[str, Array]:
        if index not in self._drawn:
            self._drawn[index] = self._imputer.draw(stream(self._seed, "imputation", index))
        return self._drawn[index]

    @property
    def terms(self) -> list[str]:
        """The designs' columns."""
        return self._predictors.fitted_terms

    def predictors(self) -> Predictors:
        """With multiple imputation, they hold the rules for other patients' gaps. Those patients
        may have some even if no training patient has."""
        if not self._imputations:
            return self._predictors
        from bencox.prepare.imputation import learn_rules, observed_values

        variables = self._predictors.variables
        observed = observed_values(variables, self._train)
        completed = [observed] if self._only_design else list(map(self._values, range(len(self))))
        return replace(self._predictors, imputation=learn_rules(variables, observed, completed))


Designs = TrainingSets | list[Design]
