"""Bias and coverage of each way with missing covariates, on simulated cohorts.

python -m studies.missing_values prints the table in docs/evidence.md.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from bencox.arrays import stream
from bencox.cohort.cohort import Cohort, cohort_in_memory
from bencox.fitting.fit import fit
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.models import Cox
from bencox.settings.resolved import ComponentSettings, FitSettings
from studies.simulate import as_cohort, simulate_outcome

TRUTH = {"age": 0.3, "marker": 0.6, "grade: b vs a": 0.4, "grade: c vs a": 0.8}
COVARIATES = {
    "age": CovariateSettings(column="age", type="numeric"),
    "marker": CovariateSettings(column="marker", type="numeric"),
    "grade": CovariateSettings(column="grade", type="categorical", reference="a"),
}
COMPONENT = ComponentSettings(genes=False, covariates=COVARIATES)


def simulate_gaps(
    random: np.random.Generator, patients: int, incomplete: Sequence[str]
) -> tuple[Cohort, Cohort]:
    """A cohort before and after it lost a third of each `incomplete` covariate. Values go missing
    at random: more often in the old, and in those who had the event."""
    age = random.standard_normal(patients)
    marker = 0.6 * age + 0.8 * random.standard_normal(patients)
    grade = random.multinomial(1, softmax(np.outer(marker, [-0.6, 0, 0.6]), axis=1))
    eta = np.column_stack([age, marker, grade[:, 1:]]) @ list(TRUTH.values())
    bare = as_cohort(np.zeros((patients, 0)), *simulate_outcome(random, eta))
    names = np.array(["a", "b", "c"])[grade.argmax(axis=1)]
    whole = pd.DataFrame({"age": age, "marker": marker, "grade": names}).astype(str)
    with_gaps, chance = whole.copy(), expit(-1.4 + 0.7 * age + bare.outcome.event)
    for name in incomplete:
        with_gaps.loc[random.random(patients) < chance, name] = ""

    def cohort(table: pd.DataFrame) -> Cohort:
        clinical = Columns("simulated", list(table), table.to_numpy().tolist(), bare.patients.ids)
        return cohort_in_memory(Patients(bare.patients.blocks, clinical), bare.outcome, "event")

    return cohort(whole), cohort(with_gaps)


def _estimates(whole: Cohort, gaps: Cohort, imputations: int, seed: int) -> Iterator[pd.DataFrame]:
    complete = gaps.take(np.flatnonzero([all(row) for row in gaps.patients.clinical.rows]))
    ways = {"no gaps": whole, "median": gaps, "complete": complete, "multiple": gaps}
    for way, train in ways.items():
        count = imputations if way == "multiple" else None
        settings = FitSettings(method=Cox(), components=[COMPONENT], seed=seed, imputations=count)
        summary = fit(way, train, settings).model.components[0].summary
        yield pd.DataFrame(summary).assign(way=way)


def coverage(
    cohorts: int, patients: int, imputations: int, incomplete: Sequence[str] = ("marker", "grade")
) -> pd.DataFrame:
    """By way and term: the log hazard ratio's bias, and its 95% interval's coverage and width."""
    fits: list[pd.DataFrame] = []
    for number in range(cohorts):
        pair = simulate_gaps(stream(1, "missing values", number), patients, incomplete)
        fits += _estimates(*pair, imputations, number)
    table = pd.concat(fits, ignore_index=True)
    truth = table["term"].map(TRUTH)
    results = table.assign(
        bias=table["mean"] - truth,
        coverage=truth.between(table["lower"], table["upper"]),
        width=table["upper"] - table["lower"],
    )
    return results.groupby(["way", "term"], sort=False)[["bias", "coverage", "width"]].mean()


if __name__ == "__main__":
    print(coverage(cohorts=200, patients=400, imputations=10).round(3).to_string())
