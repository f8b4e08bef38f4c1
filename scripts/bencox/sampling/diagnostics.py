"""Convergence diagnostics, and the verdict that follows from them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bencox.arrays import Array, chunks
from bencox.sampling.draws import Draws, import_arviz
from bencox.sampling.gate import ESS_ABOVE, MOST_DIVERGENT, RHAT_BELOW, Verdict
from bencox.sampling.mixing import bfmi, median_rhat_and_ess
from bencox.sampling.priors import Prior

BFMI_ABOVE = 0.3
WORST_CONFIRMED = 3
DISPUTED_ABOVE = 0.5  # between two chains' probabilities of one feature's large effect
COLUMNS = ["median", "rhat", "ess_bulk", "ess_tail"]


@dataclass(frozen=True)
class Posterior:
    draws: Draws
    parameters: pd.DataFrame  # the rows of tables/diagnostics.tsv
    chains: pd.DataFrame  # the rows of tables/sampling.tsv
    verdict: Verdict


def _by_arviz(values: Array) -> list[float]:
    """R-hat, bulk ESS and tail ESS of chains x draws."""
    arviz, values = import_arviz(), values.astype(float)
    return [
        float(arviz.rhat(values, method="rank")),
        float(arviz.ess(values, method="bulk")),
        float(arviz.ess(values, method="tail", prob=(0.05, 0.95))),
    ]


def parameter_diagnostics(draws: Draws, workers: int = 1, reported: bool = True) -> pd.DataFrame:
    """Our vectorised code screens every parameter. If they are `reported`, the hyperparameters'
    figures and the worst coefficients' are then ArviZ's own."""
    beta = draws.beta.transpose(2, 0, 1)
    parts = [values[None] for values in draws.hyperparameters.values()]
    parts += [beta[part] for part in chunks(len(beta), beta[0].size, 50_000)]
    with ThreadPoolExecutor(workers) as pool:
        found = list(pool.map(median_rhat_and_ess, parts))
    table = pd.DataFrame(np.vstack(found), columns=COLUMNS)
    table.insert(0, "parameter", [*draws.hyperparameters, *draws.terms])
    if not reported:
        return table
    series = [*draws.hyperparameters.values(), *beta]
    defined = table.dropna()
    worst = [
        defined.nlargest(WORST_CONFIRMED, "rhat"),
        *(defined.nsmallest(WORST_CONFIRMED, name) for name in ("ess_bulk", "ess_tail")),
    ]
    for row in set(pd.concat([defined[defined.index < len(draws.hyperparameters)], *worst]).index):
        table.loc[row, COLUMNS[1:]] = _by_arviz(series[row])
    return table


def chain_diagnostics(draws: Draws) -> pd.DataFrame:
    statistics = draws.statistics
    return pd.DataFrame(
        {
            "chain": np.arange(len(draws.beta)) + 1,
            "seconds": statistics["seconds"].round(2),
            "gradients": statistics["gradients"],
            "divergences": statistics["divergences"].sum(axis=1, dtype=int),
            "bfmi": bfmi(statistics["energy"]),
            "draws": draws.beta.shape[1],
            "step_size": statistics["step_size"][:, -1].astype(float),
            "mean_tree_depth": statistics["tree_depth"].mean(axis=1, dtype=float),
            "at_max_tree_depth": (
                statistics["tree_depth"] >= statistics["max_treedepth"][:, None]
            ).sum(axis=1),
            "thin": statistics["thin"],
            "adapt_delta": statistics["adapt_delta"],
            "refusals": statistics["refusals"].sum(axis=1, dtype=int),
            "jumps": statistics["jumps"].sum(axis=1, dtype=int),
            "warmup": statistics["warmup"],
            "continuations": statistics["continuations"],
        }
    )


def too_divergent(draws: Draws) -> bool:
    counts = draws.statistics["divergences"]
    return bool(counts.mean() / draws.statistics["thin"][0] > MOST_DIVERGENT)


def hyperparameters_fail(draws: Draws) -> bool:
    """A quick look, since they are most often what holds a fit back."""
    found = [median_rhat_and_ess(values[None])[0] for values in draws.hyperparameters.values()]
    return not all(rhat < RHAT_BELOW and min(ess) > ESS_ABOVE for _, rhat, *ess in found)


def verdict(parameters: pd.DataFrame, chains: pd.DataFrame, cause: str | None = None) -> Verdict:
    """Whether the fit converged, why not (a known `cause` first), and what else was hard."""
    problems, notes = [], []
    longer = "raise sampler.draws or sampler.continuations"
    for column, name, passed, limit in (
        ("rhat", "R-hat", parameters["rhat"] < RHAT_BELOW, f"below {RHAT_BELOW}"),
        ("ess_bulk", "bulk ESS", parameters["ess_bulk"] > ESS_ABOVE, f"above {ESS_ABOVE}"),
        ("ess_tail", "tail ESS", parameters["ess_tail"] > ESS_ABOVE, f"above {ESS_ABOVE}"),
    ):
        if not passed.all():
            worst = parameters.sort_values(
                column, ascending=column != "rhat", na_position="first"
            ).iloc[0]
            value = "undefined" if np.isnan(worst[column]) else f"{worst[column]:.4g}"
            fix = "use at least two chains" if column == "rhat" and len(chains) < 2 else longer
            problems.append(
                f"{name} is not {limit} for {(~passed).sum():,} parameters (worst:"
                f" {worst['parameter']}, {value}): {fix}"
            )
    if (divergent := chains["divergences"].sum()) > MOST_DIVERGENT * (
        total := (chains["draws"] * chains["thin"]).sum()
    ):
        problems.append(
            f"{divergent:,} of {total:,} iterations diverged: raise sampler.continuations, or"
            " sampler.adapt_delta towards 0.99"
        )
    if saturated := chains["at_max_tree_depth"].sum():
        notes.append(
            f"{saturated:,} draws reached sampler.max_treedepth, which costs time but not accuracy"
        )
    if (lowest := chains["bfmi"].min()) < BFMI_ABOVE:
        notes.append(f"a chain's BFMI is {lowest:.2f}, so it may explore the tails poorly")
    if problems and cause:
        problems.insert(0, cause)
    return Verdict(not problems, problems, notes)


def disputed_large_effect(draws: Draws) -> str | None:
    """In a small panel, one very strong gene can be explained by a large effect or by a large
    effect SD. A chain may keep to one of the two, however long it runs."""
    if draws.large is None:
        return None
    counts = [np.bincount(own[own >= 0], minlength=len(draws.terms)) for own in draws.large]
    spread = np.ptp(counts, axis=0) / draws.large.shape[1]
    if spread.max(initial=0) < DISPUTED_ABOVE:
        return None
    return (
        f"the chains disagree on whether {draws.terms[spread.argmax()]} has a large effect:"
        " set `large_effects: 0` on the model"
    )


def judge(draws: Draws, prior: Prior, workers: int = 1, held_out: Array | None = None) -> Posterior:
    """Given the `held_out` patients' predictors (rows x terms), their scores are judged in place
    of the coefficients. Of thousands of those, the worst would fail by chance."""
    judged = draws
    if held_out is not None:
        names = [f"held-out score {row + 1}" for row in range(len(held_out))]
        judged = replace(draws, terms=names, beta=draws.beta @ held_out.T)
    parameters = parameter_diagnostics(judged, workers, reported=held_out is None)
    chains = chain_diagnostics(draws)
    cause = prior.why_hard_to_sample(draws.hyperparameters) or disputed_large_effect(draws)
    return Posterior(draws, parameters, chains, verdict(parameters, chains, cause))
