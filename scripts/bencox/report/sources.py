"""What every topic makes its tables from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.applied import Applied, prediction_table
from bencox.evaluation.bootstrap import Replicates
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.patient_sets import patient_sets
from bencox.evaluation.prediction_table import PredictionTable
from bencox.model.fitted import Model
from bencox.prepare.gene_filter import Filtered
from bencox.settings.resolved import Resolved

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Sources:
    resolved: Resolved
    cohort: Cohort
    external: Mapping[str, Cohort]
    split: Array  # each patient's label
    filtered: Filtered
    applied: Mapping[str, Applied]
    replicates: Replicates
    diagnostics: Sequence[Tables]  # of each sampled model and cause: its parameters and its chains

    @property
    def models(self) -> list[Model]:
        """The Bayesian ones lack their coefficients' draws."""
        return [own.model for own in self.applied.values()]

    @cached_property
    def predictions(self) -> PredictionTable:
        return prediction_table(self.applied)

    @cached_property
    def results(self) -> pd.DataFrame:
        """Every metric and paired difference, in every set of patients."""
        declared = self.resolved.cohort.covariates
        subgroups = {name: declared[name] for name in self.resolved.settings.subgroups}
        return evaluate(patient_sets(self.predictions, self.cohort, subgroups), self.replicates)


def stacked(tables: Sequence[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    """Tables of several models and causes, as one. Whole numbers stay whole beside gaps."""
    names = ["model", "cause", *columns]
    rows = [row for own in tables for row in own.reindex(columns=names).itertuples(index=False)]
    return pd.DataFrame(rows, columns=names)
