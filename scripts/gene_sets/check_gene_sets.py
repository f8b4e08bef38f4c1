"""Read the GMT file against the cohort, so that a fault shows before any model is fitted."""

from bencox.cohort.cohort import load_cohort
from bencox.files import write_text
from bencox.inputs.gene_sets import read_gene_sets
from bencox.jobs.steps import Job, run_step, warn


def main(job: Job) -> None:
    features = load_cohort(job.input.cohort).patients.features(job.params.blocks)
    sets = read_gene_sets(job.params.file, features)
    warn(sets.warnings)
    write_text("\n".join([sets.summary, *sets.warnings]) + "\n", job.output.summary)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
