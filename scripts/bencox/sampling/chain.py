"""Run one NUTS chain, and turn its output into coefficients."""

import logging
import math
import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bencox.arrays import Array, stream
from bencox.errors import BencoxError
from bencox.sampling import prior
from bencox.sampling.progress import reporting_progress
from bencox.sampling.stan_data import write_data_file

# ArviZ's names for CmdStan's columns.
STATISTICS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "diverging": "divergent__",
    "energy": "energy__",
}


def starting_point(data: Mapping[str, Any], seed: int, number: int) -> dict[str, Array]:
    """A dispersed but plausible start. Odd chains start lasso-like and even ones ridge-like."""
    random = stream(seed, "start", number)
    # A prior this tight gives the linear predictor an SD of about one half.
    log_precision = math.log(4 * max(data["genes"], 1)) + random.uniform(-1, 1)
    penalties = {
        (1, 1): [log_precision, random.uniform(2, 4) * (1 if number % 2 else -1)],
        (1, 0): [(log_precision + math.log(2)) / 2],
        (0, 1): [log_precision],
        (0, 0): [],
    }[tuple(data["learned"])]
    return {
        "penalty_raw": np.array(penalties),
        "covariate_raw": random.standard_normal(data["covariates"]),
        "gene_raw": random.standard_normal(data["genes"]),
    }


def _adaptation(data: Mapping[str, Any], warmup: int) -> dict[str, Any]:
    """The coordinates have unit scale by design, so one window is enough to refine the metric."""
    penalties = [0.05, 4.0][: sum(data["learned"])]
    first, last = warmup // 5, warmup // 5
    return {
        "inv_metric": np.r_[penalties, np.ones(data["covariates"] + data["genes"])],
        "step_size": 0.1,
        "adapt_init_phase": first,
        "adapt_metric_window": warmup - first - last,
        "adapt_step_size": last,
    }


def _read_draws(path: str, data: Mapping[str, Any]) -> dict[str, Array]:
    with open(path) as file:
        comments = ""
        while (line := file.readline()).startswith("#"):
            comments += line
        header = line.strip().split(",")
        table = np.loadtxt(file, delimiter=",", dtype=np.float32, ndmin=2)

    def columns(name: str) -> Array:
        found = [index for index, label in enumerate(header) if label.split(".")[0] == name]
        return table[:, found[0] : found[-1] + 1] if found else table[:, :0]

    spline, genes = np.array(data["quantile_spline"]), columns("gene_raw")
    for row, (spread, scale, shape) in zip(genes, columns("geometry").tolist(), strict=True):
        row[:] = scale * prior.quantiles(spline, spread * row.astype(float), shape)
    whitening = np.reshape(data["covariate_whitening"], (data["covariates"],) * 2)
    covariates = data["covariate_centre"] + columns("covariate_raw") @ whitening.T
    return {
        "beta": np.hstack([genes, covariates], dtype=np.float32),
        "stan_version": np.array(".".join(re.findall(r"stan_version_\w+ = (\d+)", comments))),
        "penalties": columns("lambda").copy(),
        "gradients": columns("gradients")[-1, 0].astype(int),
        **{name: columns(column)[:, 0].copy() for name, column in STATISTICS.items()},
    }


def run_chain(
    binary: Path,
    data: Mapping[str, Any],
    matrix: Path,
    sampler: Mapping[str, Any],
    number: int,
    threads: int = 1,
    label: str = "chain",
) -> dict[str, Array]:
    """Draws of `beta` (genes, then covariates), `penalties` and the sampler's statistics."""
    from cmdstanpy import CmdStanModel

    logging.getLogger("cmdstanpy").disabled = True
    os.environ["BENCOX_CHAIN_THREADS"] = str(min(threads, len(os.sched_getaffinity(0))))
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        data_file = Path(scratch, "data.json")
        write_data_file(data, matrix, data_file)
        try:
            with reporting_progress(label):
                fit = CmdStanModel(exe_file=binary.resolve()).sample(
                    data=data_file,
                    chains=1,
                    chain_ids=[number],
                    seed=sampler["seed"],
                    inits=starting_point(data, sampler["seed"], number),
                    iter_warmup=sampler["warmup"],
                    iter_sampling=sampler["draws"] * sampler["thin"],
                    thin=sampler["thin"],
                    adapt_delta=sampler["adapt_delta"],
                    max_treedepth=sampler["max_treedepth"],
                    output_dir=scratch,
                    sig_figs=7,
                    refresh=10,
                    show_progress=False,
                    show_console=True,
                    **_adaptation(data, sampler["warmup"]),
                )
        except (RuntimeError, ValueError) as error:
            raise BencoxError(f"Stan stopped in {label}: {str(error)[:2000]}") from error
        draws = _read_draws(fit.csv_files[0], data)
    return {**draws, "seconds": np.array(time.perf_counter() - started)}
