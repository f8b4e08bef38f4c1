"""Predict for the held-out patients, or for an external cohort."""

from bencox.cohort.cohort import load_cohort
from bencox.evaluation.apply import apply_model
from bencox.evaluation.predictions import save_predictions
from bencox.evaluation.saved import as_in_its_file, out_of_its_folds
from bencox.files import read_json
from bencox.jobs.steps import Job, run_step, warn
from bencox.model.file import load_model
from bencox.prepare.split import load_part
from bencox.settings.resolved import PredictionSettings


def main(job: Job) -> None:
    source, split = job.input.cohort, job.input.split
    cohort = load_part(source, split, "test") if split else load_cohort(source)
    model, settings = load_model(job.input.model), PredictionSettings(**job.params.settings)
    if settings.external:  # its horizons go no further than the analysis's own
        limit = min(
            read_json(job.input.record)["supported_years"], cohort.record["supported_years"]
        )
        settings = settings.only(PredictionSettings, **settings.within(limit).plain())
    if settings.saved_file:
        model = as_in_its_file(model, settings.saved_file, settings.external)
    predictions, record = apply_model(model, cohort, settings)
    if settings.recalibration:  # the model has seen these patients, so only its warnings count
        predictions = out_of_its_folds(model.name, cohort, settings, settings.recalibration)
    if job.wildcards.split == "holdout":
        warn(record["warnings"] + record["named_patients"])
    save_predictions(predictions, record, job.output.predictions)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
