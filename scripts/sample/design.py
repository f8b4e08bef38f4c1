"""Write one Cox model's training data for Stan: once, or for each imputation."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bencox.jobs.steps import Job, advise, run_step
from bencox.prepare.gene_filter import load_filtered
from bencox.prepare.split import load_part
from bencox.prepare.training_sets import TrainingSets
from bencox.sampling.problem import Problem, make_problem, save_problems
from bencox.settings.models import Ben
from bencox.settings.resolved import ComponentSettings


def problems(job: Job, matrix: Path) -> Iterator[Problem]:
    train, method = load_part(job.input.cohort, job.input.split, "train"), Ben(**job.params.method)
    sets = TrainingSets(
        train.in_fixed_order(),
        load_filtered(job.input.genes).blocks,
        ComponentSettings(**job.params.component),
        method.scaling,
        **job.params.imputation,
    )
    tables = {Path(table).stem: np.load(table) for table in job.input.splines}
    for design in sets:
        yield (problem := make_problem(design, sets.terms, method, tables, matrix))
    print(f"{len(train):,} patients, {problem.prior.events:,} events, {len(problem.terms):,} terms")
    if problem.prior.advice:
        advise(f"Model {job.wildcards.model}: {problem.prior.advice}.")


def main(job: Job) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        save_problems(
            problems(job, Path(scratch, "design.bin")), job.output.data, job.output.matrix
        )


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
