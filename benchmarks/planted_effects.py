"""Simulated outcomes on TCGA's real matrices: ./run benchmark-planted. See docs/evidence.md."""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

import real_data
from bencox.arrays import Array, stream
from bencox.files import read_tsv, write_tsv
from bencox.fitting.fit import fit
from bencox.fitting.stand_ins import standing_out
from bencox.sampling.build import compile_engine
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import FitSettings
from bencox.survival.concordance import harrell_c
from bencox.survival.followup import FollowUp
from real_methods import BEN_AUTO, DEFAULT_CHAINS, DENSE, FILTER, GENES
from studies.simulate import as_cohort, simulate_outcome

EFFECTS, SIZE, REPLICATES = 4, 0.5, 5
TEST_SHARE, TEST_OUTCOMES = 0.2, 30  # each test patient's outcome is drawn so many times
load = lru_cache(1)(real_data.load)


def _c_index(score: Array, truth: Array, number: int) -> float:
    time, event = simulate_outcome(stream(number, "test"), np.tile(truth, TEST_OUTCOMES))
    return float(harrell_c(FollowUp(time, event.astype(int)), np.tile(score, TEST_OUTCOMES))[0])


def one_cohort(name: str, number: int, tcga: Path, work: Path, seed: int = 1) -> pd.DataFrame:
    if (file := work / f"{name}.{number}.tsv").exists():
        return read_tsv(file)
    x, random = load(name, tcga, work).cohort.patients.expression.values, stream(seed, name, number)
    scores = ndtri((rankdata(x, axis=0) - 0.5) / len(x))
    # A gene that is the same in many patients cannot have an effect of that size per SD.
    planted = random.choice(np.flatnonzero(scores.std(axis=0) > 0.97), EFFECTS, replace=False)
    truth = scores[:, planted] @ random.choice([-SIZE, SIZE], EFFECTS)
    cohort = as_cohort(x, *simulate_outcome(random, truth))
    test, train = map(np.sort, np.split(random.permutation(len(x)), [round(TEST_SHARE * len(x))]))
    row = {
        "cohort": name,
        "patients": len(train),
        "truth": _c_index(truth[test], truth[test], number),
    }
    for label, method in (("dense", DENSE), ("ben_auto", BEN_AUTO)):
        settings = FitSettings(
            method=method, components=[GENES], seed=1, filter=FILTER, sampler=DEFAULT_CHAINS
        )
        fitted = fit(label, cohort.take(train), settings)
        (part,) = fitted.model.components
        row[label] = _c_index(
            part.predictors.matrix(cohort.take(test).patients) @ part.mean, truth[test], number
        )
    terms, real = np.array(part.summary["term"]), {f"G{gene + 1}" for gene in planted}
    calls = [bool(real.intersection(terms[own["features"]])) for own in standing_out(part)]
    row |= {"named": sum(calls), "false": len(calls) - sum(calls)}
    row["converged"] = float(fitted.posteriors[ALL].verdict.converged)
    write_tsv(table := pd.DataFrame([row]), file)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tcga", type=Path, required=True, help="the folder of TCGA's tables")
    parser.add_argument("--jobs", type=int, default=2, help="fits at a time, on one core each")
    parser.add_argument("--output", type=Path, default=Path("results/benchmark_planted"))
    options = parser.parse_args()
    (work := options.output / "work").mkdir(parents=True, exist_ok=True)
    compile_engine("native")
    with ProcessPoolExecutor(options.jobs) as pool:
        tasks = zip(*itertools.product(real_data.TCGA, range(REPLICATES)), strict=True)
        rows = pd.concat(pool.map(partial(one_cohort, tcga=options.tcga, work=work), *tasks))
    table = rows.groupby("cohort").mean()
    table.loc["all"] = table.mean()
    write_tsv(table.reset_index(), options.output / "summary.tsv")
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
