"""The share of held-out patients in each of five risk groups that were cut in training.

python benchmarks/risk_group_sizes.py --tcga FOLDER. See docs/evidence.md.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import real_data
from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.fitting.fit import fit
from bencox.model.risk_groups import assign_risk_groups
from bencox.prepare.split import fold_numbers
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.models import Ben, Lasso, Method, Ridge
from bencox.settings.resolved import FitSettings

FOLDS, GROUPS, SEED = 5, 5, 1
METHODS: dict[str, Method] = {
    "ben_auto": Ben(hyperprior="scaled", scaling="robust"),
    "fair_ridge": Ridge(tune="deviance", scaling="robust"),
    "ridge": Ridge(tune="c_index"),
    "lasso": Lasso(),
    "ben": Ben(),
}
# The scores are posterior means, which short chains give well enough.
SAMPLER = PosteriorSettings(seed=SEED, chains=2, draws=400, continuations=0)


def held_out_groups(cohort: Cohort, method: Method) -> Array:
    settings = FitSettings(
        method=method,
        seed=SEED,
        filter=FilterSettings(patients="train"),
        sampler=SAMPLER,
        risk_groups=GROUPS,
    )
    fold, groups = fold_numbers(cohort.outcome.event, FOLDS, SEED), []
    for number in range(1, FOLDS + 1):
        train, test = (cohort.take(np.flatnonzero(own)) for own in (fold != number, fold == number))
        groups.append(assign_risk_groups(fit("m", train, settings).model, test.patients)[ALL])
    return np.concatenate(groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tcga", type=Path, required=True, help="the folder of TCGA's tables")
    parser.add_argument("--cohorts", nargs="+", choices=real_data.TCGA, default=real_data.TCGA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = parser.parse_args()
    print("cohort", "method", "none", *range(1, GROUPS + 1), sep="\t")
    for name in options.cohorts:
        cohort = real_data.load(name, options.tcga, Path()).cohort
        genes = replace(cohort.patients, blocks={EXPRESSION: cohort.patients.expression})
        for method in options.methods:
            groups = held_out_groups(replace(cohort, patients=genes), METHODS[method])
            shares = np.bincount(groups, minlength=GROUPS + 1) / len(groups)
            print(name, method, *shares.round(3), sep="\t", flush=True)


if __name__ == "__main__":
    main()
