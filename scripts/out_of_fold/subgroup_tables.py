"""Judge the out-of-fold predictions within each subgroup."""

from bencox.cohort.cohort import load_cohort
from bencox.evaluation.out_of_fold import by_repeat
from bencox.evaluation.subgroups import subgroup_tables
from bencox.files import write_tsv
from bencox.jobs.out_of_fold import load_repeats
from bencox.jobs.steps import Job, run_step
from bencox.settings.cohorts import CovariateSettings


def main(job: Job) -> None:
    metrics, differences = subgroup_tables(
        by_repeat(load_repeats(job), job.params.models),
        load_cohort(job.input.cohort, with_features=False),
        {name: CovariateSettings(**own) for name, own in job.params.subgroups.items()},
        job.params.seed,
        job.params.replicates,
    )
    write_tsv(metrics, job.output.subgroups)
    write_tsv(differences, job.output.subgroup_comparisons)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
