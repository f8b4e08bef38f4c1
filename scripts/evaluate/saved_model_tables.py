"""Write the tables about the models that come from a file."""

from bencox.evaluation.saved import recalibration_table, saved_model_table
from bencox.files import write_tsv
from bencox.jobs.steps import Job, run_step
from bencox.model.file import load_model


def main(job: Job) -> None:
    models = list(map(load_model, job.input.models))
    write_tsv(saved_model_table(models), job.output.saved_models)
    write_tsv(recalibration_table(models), job.output.recalibration)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
