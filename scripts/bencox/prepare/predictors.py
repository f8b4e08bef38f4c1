"""One Cox model's predictors: its blocks of features, its covariates and its strata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import outcome_of_cause
from bencox.errors import CannotFit, listing
from bencox.inputs.columns import Columns
from bencox.inputs.expression import term_name
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.prepare.covariates import Covariate, learn_covariate
from bencox.prepare.design import Design
from bencox.prepare.imputation_rule import Rule, impute_by_rules
from bencox.prepare.interactions import Interaction, learn_interaction
from bencox.prepare.periods import Periods
from bencox.prepare.scaling import Scaling, has_block
from bencox.settings.models import ScalingKind
from bencox.settings.resolved import ComponentSettings


@dataclass(frozen=True)
class Predictors:
    """Terms run block by block, and then through the covariates and their interactions."""

    blocks: dict[str, Scaling]
    covariates: list[Covariate]
    strata: list[Covariate]
    interactions: list[Interaction] = field(default_factory=list)
    periods: list[float] = field(default_factory=list)  # the years at which effects change
    imputation: dict[str, Rule] = field(default_factory=dict)  # without one, a gap gets the `fill`

    @property
    def variables(self) -> list[Covariate]:
        """The covariates and strata in which patients differ, and so can be imputed."""
        named = {item.name: item for item in self.covariates + self.strata if item.terms}
        return list(named.values())

    @property
    def clinical(self) -> list[Covariate | Interaction]:
        """What has unpenalised terms."""
        return [*self.covariates, *self.interactions]

    @property
    def features(self) -> list[Gene]:
        return [gene for scaling in self.blocks.values() for gene in scaling.genes]

    @property
    def feature_terms(self) -> list[str]:
        return [
            term_name(name, gene.name) for name, own in self.blocks.items() for gene in own.genes
        ]

    @property
    def covariate_terms(self) -> list[str]:
        return [term for item in self.clinical for term in item.terms]

    @property
    def terms(self) -> list[str]:
        return self.feature_terms + self.covariate_terms

    @property
    def block_terms(self) -> dict[str, slice]:
        """Where each block's coefficients are."""
        slices, start = {}, 0
        for name, scaling in self.blocks.items():
            slices[name] = slice(start, start := start + len(scaling.genes))
        return slices

    @property
    def penalised(self) -> Array:
        """A mask of the terms that are features."""
        return np.repeat([True, False], [len(self.features), len(self.covariate_terms)])

    @property
    def block_sizes(self) -> dict[str, int]:
        return {name: len(own.genes) for name, own in self.blocks.items()}

    @property
    def period_layout(self) -> Periods | None:
        if not (self.periods and self.terms):
            return None
        return Periods(self.periods, self.block_sizes, len(self.covariate_terms))

    @property
    def fitted_blocks(self) -> dict[str, int]:
        """The size of each block that is shrunk, among them the periods' deviations."""
        layout = self.period_layout
        return layout.fitted_blocks if layout else self.block_sizes

    @property
    def fitted_terms(self) -> list[str]:
        """The columns of `training_design`."""
        layout = self.period_layout
        return layout.fitted_terms(self.terms) if layout else self.terms

    def with_features(self, columns: Sequence[int]) -> "Predictors":
        """`columns` count through all the blocks, and must be grouped by block."""
        blocks = {
            name: self.blocks[name].take(
                [j - own.start for j in columns if own.start <= j < own.stop]
            )
            for name, own in self.block_terms.items()
        }
        return replace(self, blocks={name: own for name, own in blocks.items() if own.genes})

    def of_study(self, study: str) -> "Predictors":
        """With that study's scaling."""
        blocks = {name: (own.by_study or {}).get(study, own) for name, own in self.blocks.items()}
        return replace(self, blocks=blocks)

    def with_studies_of(self, patients: Patients) -> "Predictors":
        """Able to scale these patients too, if they are of a study that training did not see."""
        blocks = {k: own.with_studies_of(patients.blocks[k]) for k, own in self.blocks.items()}
        return replace(self, blocks=blocks)

    @property
    def measured(self) -> Array:
        """A mask of the terms: all but the features that a study lacks."""
        features = [~np.isnan(own.mean) for own in self.blocks.values()]
        return np.concatenate([*features, np.ones(len(self.covariate_terms), bool)])

    def stratum(self, clinical: Columns) -> Array:
        """Each patient's stratum: the levels of `strata`, read as the digits of one number."""
        number = np.zeros(len(clinical.rows), int)
        if self.strata:
            clinical = impute_by_rules(self.variables, self.imputation, clinical)
        for item in self.strata:
            number = number * len(item.levels) + item.filled_codes(clinical)
        return number

    def stratum_name(self, number: int) -> str:
        """As in "stage = III, er = negative". Empty without strata."""
        names = []
        for item in reversed(self.strata):
            number, level = divmod(number, len(item.levels))
            names.append(f"{item.name} = {item.levels[level]}")
        return ", ".join(reversed(names))

    def _scaled_features(self, patients: Patients) -> Array:
        parts = [
            scaling.standardise(patients.blocks[name]) for name, scaling in self.blocks.items()
        ]
        if len(parts) == 1:  # a transcriptome is too large to copy for nothing
            return parts[0]
        return np.hstack([np.zeros((len(patients.ids), 0), np.float32), *parts])

    def clinical_matrix(self, clinical: Columns) -> Array:
        """Patients x covariate terms."""
        clinical = impute_by_rules(self.variables, self.imputation, clinical)
        parts = [item.encode(clinical) for item in self.clinical]
        return np.hstack([np.zeros((len(clinical.rows), 0)), *parts])

    def matrix(self, patients: Patients) -> Array:
        """Patients x terms."""
        covariates = self.clinical_matrix(patients.clinical)
        return np.hstack([self._scaled_features(patients), covariates], dtype=float)

    def design(self, cohort: Cohort, component: ComponentSettings) -> Design:
        """One row per patient, and one column per term."""
        clinical = cohort.patients.clinical
        return Design(
            self._scaled_features(cohort.patients),
            self.clinical_matrix(clinical),
            outcome_of_cause(clinical, cohort.outcome, component.cause, component.causes),
            self.stratum(clinical),
            self.block_sizes,
            component.ties,
            study=cohort.patients.study,
        )

    def training_design(self, cohort: Cohort, component: ComponentSettings) -> Design:
        """What is fitted: the design, split into periods if there are any."""
        design = self.design(cohort, component)
        if not design.outcome.events:
            raise CannotFit(
                f"no training patient had an event of the cause '{component.cause}'. Merge it with"
                " another cause."
            )
        layout = self.period_layout
        return layout.split(design) if layout else design


def with_scaling(
    train: Cohort, blocks: Mapping[str, Scaling], scaling: ScalingKind
) -> dict[str, Scaling]:
    if scaling != "robust":
        return dict(blocks)
    patients = train.patients
    return {
        name: own.made_robust(patients.blocks[name].take(np.flatnonzero(has_block(patients, name))))
        for name, own in blocks.items()
    }


def prepare(
    train: Cohort,
    blocks: Mapping[str, Scaling],
    component: ComponentSettings,
    scaling: ScalingKind = "standard",
) -> tuple[Predictors, Design]:
    """Learn one component's predictors, and build its design. `blocks` come from the filter."""
    covariates, strata = (
        [learn_covariate(name, own, train.patients.clinical) for name, own in declared.items()]
        for declared in (component.covariates, component.strata)
    )
    used = {name: blocks[name] for name in component.used_blocks if blocks[name].genes}
    if component.used_blocks and not used:
        fixes = dict.fromkeys(
            "for missing values, set filter.missing to impute"
            if blocks[name].kind == "continuous"
            else "for rare alterations, lower the block's `min_patients`"
            for name in component.used_blocks
        )
        raise CannotFit(
            f"the filter leaves no feature of {listing(component.used_blocks)} to fit. Check the"
            f" data; {'; '.join(fixes)}."
        )
    named = {item.name: item for item in covariates + strata}
    interactions = [
        learn_interaction(named[first], named[second], train.patients.clinical)
        for first, second in component.interactions
    ]
    predictors = Predictors(
        with_scaling(train, used, scaling), covariates, strata, interactions, component.periods
    )
    return predictors, predictors.training_design(train, component)
