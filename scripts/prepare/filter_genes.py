"""Filter the genes, and take their training moments."""

from bencox.cohort.cohort import load_cohort
from bencox.jobs.steps import Job, run_step, warn
from bencox.prepare.gene_filter import filter_genes, save_filtered, unfiltered
from bencox.prepare.split import load_split
from bencox.settings.analyses import FilterSettings


def main(job: Job) -> None:
    train = load_split(job.input.split) == "train"
    patients, settings = load_cohort(job.input.cohort).patients, job.params.settings
    if settings:
        filtered = filter_genes(patients, train, FilterSettings(**settings))
    else:
        filtered = unfiltered(patients)
    print(filtered.counts)
    if job.wildcards.split == "holdout":
        warn(filtered.warnings)
    save_filtered(filtered, job.output.genes)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
