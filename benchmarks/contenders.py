"""The peers, each on the matrix that bencox was fitted to."""

import json
import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from bencox.arrays import Array
from bencox.prepare.design import Design
from bencox.sampling.build import compile_program
from bencox.sampling.diagnostics import parameter_diagnostics, verdict
from bencox.sampling.draws import Draws
from environments import brms_rscript, glmnet_rscript, numpyro_python
from measure import CORES, Row, Run, sampler_row, timed

PEERS = Path(__file__).parent / "peers"
CHAINS = range(1, 5)
BRMS_CAP_SECONDS, GLMNET_CAP_SECONDS = 75, 45  # a chain, and a cross-validation


def _sorted(design: Design) -> dict[str, Array]:
    risk_sets = design.risk_sets
    return {
        "X": design.features[risk_sets.order],
        "event": risk_sets.event,
        "events_closed": risk_sets.events_closed,
    }


def _write_for_r(design: Design, folder: Path) -> None:
    np.ascontiguousarray(design.features, np.float32).tofile(folder / "x.f32")
    outcome = {"time": design.outcome.time, "event": design.outcome.event.astype(int)}
    pd.DataFrame(outcome | {"baseline": design.baseline}).to_csv(folder / "outcome.csv")


def _run_chains(
    command: Callable[[int], list[object]], folder: Path, cap: float = np.inf
) -> list[Run]:
    """Each chain is held to one core, as bencox's chains use one. Only Linux can do that."""
    free: queue.Queue[list[object]] = queue.Queue()
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    for place in range(CORES):
        free.put(["taskset", "--cpu-list", cores[place % len(cores)]] if cores else [])

    def run(number: int) -> Run:
        held = free.get()
        try:
            return timed([*held, *command(number)], folder / f"chain{number}.log", cap)
        finally:
            free.put(held)

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(run, CHAINS))


def _judge(chains: list[Array], divergences: int) -> tuple[float, bool]:
    """The worst bulk ESS, and whether the draws pass bencox's gate."""
    if (length := min(map(len, chains))) < 10:
        return np.nan, False
    draws = np.stack([chain[:length] for chain in chains])
    parameters = parameter_diagnostics(Draws(list(map(str, range(draws.shape[2]))), draws, {}, {}))
    totals = pd.DataFrame(
        {
            "divergences": divergences / len(chains),
            "draws": length,
            "thin": 1,
            "at_max_tree_depth": 0,
            "bfmi": 1.0,
        },
        index=CHAINS,
    )
    return parameters["ess_bulk"].min(), verdict(parameters, totals).converged


def _stan(program: Path, data: Path, parameters: str, iterations: int, cap: float = np.inf) -> Row:
    binary, folder = compile_program(program), data.parent
    settings = ["sample", f"num_warmup={iterations}", f"num_samples={iterations}", "save_warmup=1"]
    runs = _run_chains(
        lambda k: [
            binary,
            f"id={k}",
            *settings,
            "random",
            "seed=1",
            "data",
            f"file={data}",
            "output",
            f"file={folder}/chain{k}.csv",
        ],
        folder,
        cap,
    )
    tables = [pd.read_csv(folder / f"chain{k}.csv", comment="#").dropna() for k in CHAINS]
    kept = [table[iterations:] for table in tables]
    ess, converged = _judge(
        [table.filter(regex=parameters).to_numpy() for table in kept],
        sum(table["divergent__"].sum() for table in kept),
    )
    row = sampler_row(
        [run.seconds for run in runs],
        sum(table["n_leapfrog__"].sum() for table in tables),
        ess,
        converged,
        max(run.peak_mb for run in runs),
    )
    capped, lengths = "", "/".join(str(len(table)) for table in tables)
    if any(run.capped for run in runs):
        capped = f"; stopped at {cap:g} s per chain, after {lengths} iterations"
    return row | {"note": f"4 x ({iterations} + {iterations}){capped}"}


def plain_stan(design: Design, folder: Path) -> Row:
    data = {
        "n": len(design.outcome.time),
        "p": design.feature_count,
        **{key: values.tolist() for key, values in _sorted(design).items()},
    }
    (folder / "plain.json").write_text(json.dumps(data))
    return _stan(PEERS / "plain_baseline.stan", folder / "plain.json", r"^(beta\.|lambda)", 1000)


def brms(design: Design, folder: Path) -> Row:
    _write_for_r(design, folder)
    timed([brms_rscript(), PEERS / "brms_model.R", folder], folder / "brms.log")
    return _stan(
        folder / "brms.stan", folder / "brms.json", r"^(b\.|hs_global)", 500, BRMS_CAP_SECONDS
    )


def numpyro(design: Design, folder: Path) -> Row:
    np.savez(folder / "design.npz", allow_pickle=False, **_sorted(design))
    python = numpyro_python()
    runs = _run_chains(
        lambda k: [
            python,
            PEERS / "numpyro_chain.py",
            folder / "design.npz",
            k,
            folder / f"chain{k}.npz",
        ],
        folder,
    )
    chains = [dict(np.load(folder / f"chain{k}.npz")) for k in CHAINS]
    ess, converged = _judge(
        [chain["draws"] for chain in chains], sum(chain["divergences"] for chain in chains)
    )
    seconds, gradients = (
        [float(chain["seconds"]) for chain in chains],
        sum(int(chain["gradients"]) for chain in chains),
    )
    return sampler_row(seconds, gradients, ess, converged, max(run.peak_mb for run in runs)) | {
        "note": "4 x (500 + 1000)"
    }


def run_glmnet(
    design: Design, folder: Path, alpha: float, cap: float = np.inf
) -> tuple[Run, float]:
    """The process, and the CPU seconds of cv.glmnet alone: NaN if it was stopped at `cap`."""
    _write_for_r(design, folder)
    run = timed(
        [glmnet_rscript(), PEERS / "cv_glmnet.R", folder, alpha], folder / "glmnet.log", cap
    )
    return run, np.nan if run.capped else float((folder / "glmnet.log").read_text().split()[-1])


def cv_glmnet(design: Design, folder: Path) -> Row:
    run, seconds = run_glmnet(design, folder, 0, GLMNET_CAP_SECONDS)
    note = f"stopped at {GLMNET_CAP_SECONDS} s" if run.capped else ""
    return {"seconds": seconds, "peak_mb": run.peak_mb, "note": note}
