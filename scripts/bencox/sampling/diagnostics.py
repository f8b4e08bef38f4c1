"""Convergence diagnostics, and the gate that a fit must pass."""

import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from bencox.arrays import chunks
from bencox.sampling.draws import Draws
from bencox.sampling.mixing import bfmi, median_rhat_and_ess

RHAT_BELOW, ESS_ABOVE, MOST_DIVERGENT, BFMI_ABOVE = 1.01, 400, 0.001, 0.3
IMPLAUSIBLE_SPREAD = 5
COLUMNS = ["median", "rhat", "ess_bulk", "ess_tail"]


def parameter_diagnostics(draws: Draws, workers: int = 1) -> pd.DataFrame:
    beta = draws.beta.transpose(2, 0, 1)
    parts = [values[None] for values in draws.penalties.values()]
    parts += [beta[part] for part in chunks(len(beta), beta[0].size, 50_000)]
    if workers > 1:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            found = list(pool.map(median_rhat_and_ess, parts))
    else:
        found = list(map(median_rhat_and_ess, parts))
    table = pd.DataFrame(np.vstack(found), columns=COLUMNS)
    table.insert(0, "parameter", [*draws.penalties, *draws.terms])
    return table


def chain_diagnostics(draws: Draws, max_treedepth: int) -> pd.DataFrame:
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
            "at_max_tree_depth": (statistics["tree_depth"] >= max_treedepth).sum(axis=1),
            "thin": statistics["thin"],
            "adapt_delta": statistics["adapt_delta"],
            "refusals": statistics["refusals"].sum(axis=1, dtype=int),
            "jumps": statistics["jumps"].sum(axis=1, dtype=int),
        }
    )


def unbounded_penalties(draws: Draws, data: Mapping[str, Any]) -> str | None:
    """With more genes than events, ever larger effects may fit as well, and NUTS crawls there."""
    if len(draws.penalties) < 2 or data["genes"] <= sum(data["risk_sets"][0]):
        return None
    precision = draws.penalties["lambda1"] ** 2 / 2 + draws.penalties["lambda2"]
    spread = np.sqrt(data["genes"] / np.quantile(precision, 0.05))
    if spread < IMPLAUSIBLE_SPREAD:
        return None
    return (
        f"the data do not bound the genes' joint effect (its prior SD reaches {spread:.0f} in log"
        " hazard), so the hyperprior decides the penalties: raise the model's hyperprior_scale, to"
        " about 1000 for 5,000 genes, or fix lambda1 and lambda2"
    )


def verdict(
    parameters: pd.DataFrame, chains: pd.DataFrame, cause: str | None = None
) -> dict[str, Any]:
    """Whether the fit converged, why not (a known `cause` first), and what else was hard."""
    problems, notes = [], []
    longer = "raise sampler.draws and sampler.warmup"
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
            f"{divergent:,} of {total:,} iterations diverged: raise sampler.adapt_delta towards"
            " 0.99"
        )
    if saturated := chains["at_max_tree_depth"].sum():
        notes.append(
            f"{saturated:,} draws reached sampler.max_treedepth, which costs time but not accuracy"
        )
    if (lowest := chains["bfmi"].min()) < BFMI_ABOVE:
        notes.append(f"a chain's BFMI is {lowest:.2f}, so it may explore the tails poorly")
    if problems and cause:
        problems.insert(0, cause)
    return {"converged": not problems, "problems": problems, "warnings": notes}
