"""Write what happened in each risk group: out of fold, and in the test and external patients."""

from bencox.evaluation.predictions import load_predictions
from bencox.evaluation.risk_groups import risk_group_table
from bencox.files import write_tsv
from bencox.jobs.out_of_fold import load_pooled
from bencox.jobs.steps import Job, run_step
from bencox.model.file import load_model


def main(job: Job) -> None:
    parts = load_pooled(job.input.folds) + load_predictions(job.input.predictions)
    models = list(map(load_model, job.input.models))
    write_tsv(risk_group_table(parts, models), job.output.risk_groups)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
