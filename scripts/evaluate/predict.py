"""Predict for the held-out patients, or for an external cohort."""

from collections.abc import Sequence

from bencox.cohort.cohort import Cohort, load_cohort
from bencox.errors import BencoxError
from bencox.evaluation.apply import apply_model
from bencox.evaluation.predictions import Predictions, load_predictions, save_predictions
from bencox.evaluation.saved import as_in_its_file, in_place_of_test
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model
from bencox.model.fitted import Model
from bencox.prepare.split import load_part
from bencox.settings.resolved import PredictionSettings


def _from_folds(files: Sequence[str], model: Model, cohort: Cohort) -> list[Predictions]:
    if reason := next(filter(None, map(why_skipped, files)), None):
        raise BencoxError(
            f"model {model.name} could not be recalibrated without one of the folds, whose"
            f" patients would then have no prediction: {reason}"
        )
    return in_place_of_test(load_predictions(files), cohort.patients.ids)


def main(job: Job) -> None:
    source, split = job.input.cohort, job.input.split
    cohort = load_part(source, split, "test") if split else load_cohort(source)
    model, settings = load_model(job.input.model), PredictionSettings(**job.params.settings)
    if settings.saved_file:
        model = as_in_its_file(model, settings.saved_file, settings.external)
    predictions, record = apply_model(model, cohort, settings)
    if job.input.folds:  # the model has seen these patients, so only its warnings count
        predictions = _from_folds(job.input.folds, model, cohort)
    if job.wildcards.split == "holdout":
        warn(record["warnings"] + record["named_patients"])
    save_predictions(predictions, record, job.output.predictions)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
