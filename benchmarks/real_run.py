"""Compare methods on real cohorts: ./run benchmark-cohorts. See docs/evidence.md."""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import real_data
import real_results
from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation.predictions import time_grid
from bencox.files import atomic_write
from bencox.prepare.split import fold_numbers
from bencox.sampling.build import compile_engine, quantile_table
from bencox.sampling.draws import import_arviz
from environments import glmnet_rscript
from real_blocks import BLOCK_METHODS
from real_methods import METHODS, Fold

FOLDS, SEED, HORIZON_QUANTILE = 5, 1, 0.8
load = lru_cache(1)(real_data.load)


def run_fold(name: str, number: int, method: str, tcga: Path, work: Path) -> None:
    """Each result is a file of its own, so that an interrupted run goes on where it stopped."""
    if (file := work / f"{name}.{number}.{method}.npz").exists():
        return
    if method in BLOCK_METHODS and name not in real_data.TCGA:
        return
    real = load(name, tcga, work)
    outcome = real.cohort.outcome
    held_out = fold_numbers(outcome.event, FOLDS, SEED) == number
    train, test = (real.cohort.take(np.flatnonzero(rows)) for rows in (~held_out, held_out))
    days = time_grid(np.quantile(outcome.time, HORIZON_QUANTILE) / DAYS_PER_YEAR)
    import_arviz()  # as R has loaded glmnet before its clock starts
    quantile_table("mixture")  # a constant, like the compiled model: no cohort changes it
    fold = Fold(train, test, real.clinical, days)
    with threadpool_limits(1):
        if method in BLOCK_METHODS:
            result = BLOCK_METHODS[method](fold)
        else:
            result = METHODS[method](fold.with_blocks([]))
    about = {"days": days, "time": test.outcome.time, "event": test.outcome.event}
    with atomic_write(file) as unfinished:
        np.savez(unfinished, **vars(result), **about, genes=len(train.patients.expression.genes))  # type: ignore[arg-type]
    print(f"{name}, fold {number}, {method}: {result.cpu_seconds:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tcga", type=Path, required=True, help="the folder of TCGA's tables")
    parser.add_argument(
        "--cohorts", nargs="+", choices=real_data.COHORTS, default=real_data.COHORTS
    )
    methods = [*METHODS, *BLOCK_METHODS]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--jobs", type=int, default=2, help="fits at a time, on one core each")
    parser.add_argument("--output", type=Path, default=Path("results/benchmark_cohorts"))
    options = parser.parse_args()
    (work := options.output / "work").mkdir(parents=True, exist_ok=True)
    # Install, compile and export before anything is timed.
    if any(method.startswith("glmnet") for method in options.methods):
        glmnet_rscript()
    compile_engine("native")
    for name in options.cohorts:
        load(name, options.tcga, work)
    with ProcessPoolExecutor(options.jobs) as pool:
        tasks = itertools.product(options.cohorts, range(1, FOLDS + 1), options.methods)
        run = partial(run_fold, tcga=options.tcga, work=work)
        for running in [pool.submit(run, *task) for task in tasks]:
            running.result()
    real_results.write(work, options.output)


if __name__ == "__main__":
    main()
