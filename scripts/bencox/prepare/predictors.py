"""One Cox model's predictors: its genes, covariates and strata."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import ALL, events_by_cause
from bencox.errors import CannotFit
from bencox.fitting.likelihood import Design
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.prepare.covariates import Covariate, encode_all, learn_covariate
from bencox.prepare.gene_filter import GeneScaling


@dataclass(frozen=True)
class Predictors:
    scaling: GeneScaling
    covariates: list[Covariate]
    strata: list[Covariate]

    @property
    def terms(self) -> list[str]:
        return [gene.name for gene in self.scaling.genes] + [
            term for item in self.covariates for term in item.terms
        ]

    def stratum(self, clinical: Columns) -> Array:
        """Each patient's stratum: the levels of `strata`, read as the digits of one number."""
        number = np.zeros(len(clinical.rows), int)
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

    def matrix(self, patients: Patients) -> Array:
        """Standardised genes, then covariates."""
        parts = [
            self.scaling.standardise(patients.expression),
            encode_all(self.covariates, patients.clinical),
        ]
        return np.hstack(parts, dtype=float)

    def design(self, cohort: Cohort, event: Array) -> Design:
        clinical = cohort.patients.clinical
        genes = self.scaling.standardise(cohort.patients.expression)
        return Design(
            genes, encode_all(self.covariates, clinical), cohort.time, event, self.stratum(clinical)
        )


def cause_events(cohort: Cohort, component: Mapping[str, Any]) -> Array:
    """The events that one component of a model is fitted to."""
    if component["cause"] == ALL:
        return cohort.event
    return events_by_cause(cohort.patients.clinical, cohort.event, component["causes"])[
        component["cause"]
    ]


def prepare(
    train: Cohort, scaling: GeneScaling, component: Mapping[str, Any]
) -> tuple[Predictors, Design]:
    """Learn the predictors of one of `config.models.components`, and build its design."""
    covariates, strata = (
        [
            learn_covariate(name, declared, train.patients.clinical)
            for name, declared in component[key].items()
        ]
        for key in ("covariates", "strata")
    )
    predictors = Predictors(scaling if component["genes"] else scaling.take([]), covariates, strata)
    event = cause_events(train, component)
    if not event.any():
        raise CannotFit(
            f"no training patient had an event of the cause '{component['cause']}'. Merge it with"
            " another cause."
        )
    return predictors, predictors.design(train, event)
