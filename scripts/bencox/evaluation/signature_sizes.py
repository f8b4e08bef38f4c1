"""What a signature of each size would lose."""

from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.evaluation.predictions import About, Predictions, time_grid
from bencox.fitting.signature import gene_sets, largest_size, project_component
from bencox.model.fitted import Model
from bencox.model.risk import predict_risks
from bencox.model.support import supported
from bencox.settings.analyses import Evaluation
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import TEST

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)
FULL = "full"


@dataclass(frozen=True)
class SizePath:
    fidelity: dict[int, float]  # by size
    rankings: list[Predictions]  # of the held-out patients: the full model's, then each size's


def _ranking(name: str, model: Model, test: Cohort, years: float) -> Predictions:
    """As in the tables, a model that ranks by risk does so at the last time that it supports."""
    days, ranking = time_grid(years)[1:], np.full(len(test), np.nan)
    for strata in model.strata_of(test.patients.clinical):
        days = days[supported(model, strata, days)]
    if len(days):
        risks = predict_risks(
            model, test.patients, days[: 0 if model.proportional else None][-1:], days[:0]
        )[ALL]
        ranking = risks.score if model.proportional else risks.mean[:, 0]
    about = About(
        model=name,
        dataset=TEST,
        cause=ALL,
        horizon_years=years,
        ibs_years=years,
        converged=None,
        ranked_by="risk_score",
    )
    columns: dict[str, Array] = {
        "patient_id": np.array(test.patients.ids),
        "time_days": test.outcome.time,
        "status": test.outcome.event.astype(int),
        "entry_days": np.zeros(len(test)) if test.outcome.entry is None else test.outcome.entry,
        "risk_score": ranking,
        "risk": ranking,
    }
    return Predictions(about, columns)


def size_path(
    full: Model, train: Cohort, test: Cohort, max_genes: int, ibs_years: float | None
) -> SizePath:
    """For the figure alone: the signature's own size never depends on it."""
    years = Evaluation(ibs_years=ibs_years).within(train.record["supported_years"]).ibs_years
    parts = [
        replace(part, predictors=part.predictors.with_studies_of(test.patients))
        for part in full.components
    ]
    full = replace(full, components=parts)
    if full.proportional:  # its ranking takes only the posterior mean
        parts = [replace(part, draws=part.mean[None]) for part in parts]
    settings = zip(parts, full.fit_settings.components, strict=True)
    designs = [part.predictors.design(train, own) for part, own in settings]
    with_genes = [k for k, design in enumerate(designs) if design.feature_count]
    most = min(2 * max_genes, *(largest_size(designs[k]) for k in with_genes))
    sizes = sorted(size for size in {*SIZES, max_genes} if size <= most)
    sets = {k: gene_sets(designs[k], parts[k], sizes) for k in with_genes}
    path = SizePath({}, [_ranking(FULL, full, test, years)] if len(test) else [])
    for step, size in enumerate(sizes):
        path.fidelity[size] = min(found[step].fidelity for found in sets.values())
        if len(test):
            short = [
                project_component(part, designs[k], sets[k][step]) if k in sets else part
                for k, part in enumerate(parts)
            ]
            path.rankings.append(_ranking(str(size), replace(full, components=short), test, years))
    return path
