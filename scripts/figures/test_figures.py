"""Draw the figures about one dataset's predictions, or about those made out of fold."""

from bencox.evaluation.out_of_fold import pool_folds
from bencox.evaluation.predictions import load_predictions
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot, risk_groups
from bencox.figures.style import nothing_to_show, save
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job, run_step
from bencox.settings.cohorts import ALL


def main(job: Job) -> None:
    parts = load_predictions([file for file in job.input.predictions if not why_skipped(file)])
    if job.params.out_of_fold:
        parts = pool_folds(parts)
    if models := [part for part in parts if part.about["cause"] == ALL]:
        # An external cohort may not support the featured model.
        featured = next(
            (own for own in models if own.about["model"] == job.params.name), models[-1]
        )
        figures = {
            "risk_groups": risk_groups(featured, job.params.groups),
            "calibration": calibration_plot(featured),
            "accuracy": accuracy_over_time(models),
            "decision": decision_plot(models),
        }
    else:
        names = ("risk_groups", "calibration", "accuracy", "decision")
        figures = {name: nothing_to_show("No model could score these patients.") for name in names}
    for name, figure in figures.items():
        save(figure, job.output[name], job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
