"""Decide who trains and who is held out."""

from typing import Any

from bencox.steps import need_no_pandas, run_step
from bencox.cohort.cohort import load_cohort
from bencox.prepare.split import make_split, save_split


def main(job: Any) -> None:
    cohort = load_cohort(job.input.cohort, with_expression=False)
    labels = make_split(cohort, job.params.plan)
    print({name: int((labels == name).sum()) for name in ("train", "test", "unused")})
    need_no_pandas()
    save_split(cohort, labels, job.output.split)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
