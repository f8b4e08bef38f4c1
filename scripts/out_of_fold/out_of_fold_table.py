"""Write every patient's out-of-fold predictions."""

from bencox.evaluation.out_of_fold import out_of_fold_table
from bencox.files import write_tsv
from bencox.jobs.out_of_fold import load_repeats
from bencox.jobs.steps import Job, run_step


def main(job: Job) -> None:
    write_tsv(out_of_fold_table(load_repeats(job), job.params.blocks), job.output.out_of_fold)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
