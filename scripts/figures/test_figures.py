"""Draw the figures about one dataset's predictions."""

from bencox.evaluation.predictions import load_predictions
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot, risk_groups
from bencox.figures.style import save
from bencox.jobs.steps import Job, run_step


def main(job: Job) -> None:
    models = [
        part for part in load_predictions(job.input.predictions) if part.about["cause"] == "all"
    ]
    featured = next(part for part in models if part.about["model"] == job.params.name)
    figures = {
        "risk_groups": risk_groups(featured, job.params.groups),
        "calibration": calibration_plot(featured),
        "accuracy": accuracy_over_time(models),
        "decision": decision_plot(models),
    }
    for name, figure in figures.items():
        save(figure, job.output[name], job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
