"""How often the log-rank test of out-of-fold risk groups rejects, in simulated cohorts whose
predictors are noise: python benchmarks/out_of_fold_log_rank.py. See docs/risk-groups.md."""

import numpy as np

from bencox.arrays import Array
from bencox.fitting.cut_points import cut_points
from bencox.survival.cox import fit_cox
from bencox.survival.group_tests import log_rank
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets

COHORTS, PATIENTS, PREDICTORS, FOLDS, GROUPS = 1000, 250, 5, 5, 3


def simulated_outcome(random: np.random.Generator) -> Outcome:
    event, censoring = random.exponential(size=(2, PATIENTS))
    return Outcome(np.minimum(event, censoring), event < censoring)


def out_of_fold_groups(x: Array, outcome: Outcome) -> Array:
    fold, group = np.arange(PATIENTS) % FOLDS, np.zeros(PATIENTS, int)
    for number in range(FOLDS):
        train = np.flatnonzero(fold != number)
        scores = x @ fit_cox(x[train], RiskSets(outcome.take(train)))[0]
        cuts = cut_points(scores[train], GROUPS)
        group[fold == number] = np.searchsorted(cuts, scores[fold == number])
    return group


def main() -> None:
    random, p_values = np.random.default_rng(1), []
    for _ in range(COHORTS):
        x, outcome = random.standard_normal((PATIENTS, PREDICTORS)), simulated_outcome(random)
        group, unseen = out_of_fold_groups(x, outcome), simulated_outcome(random)
        p_values.append([log_rank(own, group).p_value for own in (outcome, unseen)])
    pooled, independent = (np.array(p_values) < 0.05).mean(axis=0)
    print(f"p < 0.05 in {pooled:.1%} out of fold, and in {independent:.1%} with unseen outcomes")


if __name__ == "__main__":
    main()
