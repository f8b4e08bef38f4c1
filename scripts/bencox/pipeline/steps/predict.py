"""One model's predictions: for the test patients, for external cohorts, and out of fold."""

from itertools import groupby

from bencox.evaluation.applied import Applied
from bencox.evaluation.external import without_training_patients
from bencox.files import each_stored, store, stored
from bencox.pipeline.job import Job, warn
from bencox.pipeline.reported import Reported
from bencox.prepare.split import part_of
from bencox.settings.resolved import FitSettings, PredictionSettings


def main(job: Job) -> None:
    reported: Reported = stored(job.input.fitted[0])
    cohort, settings = stored(job.input.cohort), FitSettings(**job.params.settings)
    on_test, *external = (PredictionSettings(**own) for own in job.params.datasets)
    applied, test = (
        Applied(reported.grouped(settings), settings, reported.sizes),
        part_of(cohort, reported.split, "test"),
    )
    model = reported.whole(applied.model) if len(test) or external else applied.model
    if len(test):
        applied.add(model, test, on_test)
    for asked, other in zip(external, map(stored, job.input.external), strict=True):
        years = asked.within(cohort.record["supported_years"], other.record["supported_years"])
        reason = ""
        if job.params.trains:
            other, reason = without_training_patients(other, cohort)
        applied.add(model, other, asked.only(PredictionSettings, **years.plain()), reason)
    folds = (
        own for file in job.input.folds for own in each_stored(file) if own.model == model.name
    )
    for _, of_scheme in groupby(folds, lambda own: own.scheme):
        applied.add_folds(list(of_scheme), cohort, on_test)
    if model.studies:
        applied.model = applied.model.without_draws()
    for record in applied.records.values():
        warn(job.wildcards.analysis, record["warnings"] + record["named_patients"])
    store(applied, job.output.predictions)
