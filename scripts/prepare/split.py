"""Decide who trains and who is held out."""

from collections import Counter

from bencox.cohort.cohort import load_cohort
from bencox.jobs.steps import Job, run_step
from bencox.prepare.split import make_split, save_split
from bencox.settings.resolved import SplitPlan


def main(job: Job) -> None:
    cohort = load_cohort(job.input.cohort, with_features=False)
    labels = make_split(cohort, SplitPlan(**job.params.plan))
    print(dict(Counter(labels.tolist())))
    save_split(cohort, labels, job.output.split)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
