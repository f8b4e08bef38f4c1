"""Copy a fitted model to where users look for it, with its labels."""

from bencox.jobs.steps import Job, run_step
from bencox.model.label_file import copy_with_labels
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    copy_with_labels(job.input[0], job.output[0], Labels(**job.params.labels))


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
