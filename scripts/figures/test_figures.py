"""Draw the figures about one dataset's predictions, or about those made out of fold."""

from bencox.evaluation.leading import leading_pair
from bencox.evaluation.predictions import load_predictions
from bencox.figures.held_out import accuracy_over_time, calibration_plot, decision_plot
from bencox.figures.risk_groups import risk_groups
from bencox.figures.style import nothing_to_show, save
from bencox.jobs.out_of_fold import load_pooled
from bencox.jobs.steps import Job, run_step
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    load = load_pooled if job.params.out_of_fold else load_predictions
    parts = {(own.about["model"], own.about["cause"]): own for own in load(job.input.predictions)}
    if parts:
        name, cause = leading_pair(list(parts), job.params.name, job.params.cause)
        models = [own for own in parts.values() if own.about["cause"] == cause]
        labels = Labels(**job.params.labels)
        figures = {
            "risk_groups": risk_groups(parts[name, cause], labels),
            "calibration": calibration_plot(parts[name, cause], labels),
            "accuracy": accuracy_over_time(models, labels),
            "decision": decision_plot(models, labels),
        }
    else:
        names = ("risk_groups", "calibration", "accuracy", "decision")
        figures = {name: nothing_to_show("No model could score these patients.") for name in names}
    for name, figure in figures.items():
        save(figure, job.output[name], job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
