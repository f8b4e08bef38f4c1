"""One chain of CmdStan's own NUTS, through cmdstanpy, on the same kernel."""

import json
import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import cmdstanpy
import numpy as np

from bencox.arrays import Array
from bencox.sampling.request import GRADIENT_COUNT, STATISTICS, EngineStopped, Output, Request

STAN_NAMES = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "energy": "energy__",
}
SECONDS_BETWEEN_LOOKS, LINES_OF_A_FAILURE = 0.5, 5

# Its messages would repeat ours: the gate reports divergences, and a failure raises an error.
cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)


def _sample(request: Request) -> cmdstanpy.CmdStanMCMC:
    start, sizes = request.start, request.parameter_sizes
    parts = np.split(start.position, np.cumsum(list(sizes.values()))[:-1])
    files = {
        "data": request.data,
        "inits": {name: part.tolist() for name, part in zip(sizes, parts, strict=True)},
        "inv_metric": {"inv_metric": start.inv_metric.tolist()},
    }
    for name, content in files.items():
        (request.scratch / f"{name}.json").write_text(json.dumps(content))
    first, window, last = request.warmup_phases
    adaptation: dict[str, Any] = {"adapt_engaged": False}
    if window:
        adaptation = {
            "adapt_init_phase": first,
            "adapt_metric_window": window,
            "adapt_step_size": last,
            "adapt_delta": request.adapt_delta,
        }
    return cmdstanpy.CmdStanModel(exe_file=request.binary).sample(
        data=str(request.scratch / "data.json"),
        inits=str(request.scratch / "inits.json"),
        inv_metric=str(request.scratch / "inv_metric.json"),
        chains=1,
        chain_ids=[request.chain],
        seed=request.seed,
        iter_warmup=first + window + last,
        # Thinned here and not by CmdStan, which would drop those iterations' divergences.
        iter_sampling=request.draws * request.thin,
        **adaptation,
        max_treedepth=request.max_treedepth,
        step_size=float(start.step_size),
        output_dir=request.scratch,
        sig_figs=7,
        show_progress=False,
    )


def _follow(running: Future[cmdstanpy.CmdStanMCMC], request: Request) -> None:
    """cmdstanpy has no hook for progress, so count the draws in its file as they come."""
    position, draws = 0, 0
    while wait([running], SECONDS_BETWEEN_LOOKS).not_done:
        for path in request.scratch.glob("*.csv"):
            with path.open("rb") as file:
                file.seek(position)
                draws += sum(line[:1] in b"-0123456789" and b"\n" in line for line in file)
                position = file.tell()
        if draws:
            request.on_iteration(
                sum(request.warmup_phases) + min(draws, request.draws * request.thin)
            )


def run(request: Request) -> Output:
    assert not len(request.start.large), "NUTS cannot choose which effects are large"
    with ThreadPoolExecutor(1) as pool:
        _follow(running := pool.submit(_sample, request), request)
    said = "".join(path.read_text() for path in request.scratch.glob("*stdout*"))
    try:
        fit = running.result()
    except RuntimeError as error:  # its text is mostly the paths of files that are gone by now
        last_lines = GRADIENT_COUNT.sub("", said).strip().splitlines()[-LINES_OF_A_FAILURE:]
        raise EngineStopped("\n".join(last_lines) or str(error)) from None
    table, names = (
        fit.draws()[:, 0],
        np.array([name.partition("[")[0] for name in fit.column_names]),
    )
    stored = table[request.thin - 1 :: request.thin]

    def columns(*variables: str) -> Array:
        return np.hstack([stored[:, names == name] for name in variables], dtype=np.float32)

    counts = dict.fromkeys(("refusals", "jumps"), np.zeros(request.draws))
    counts["divergences"] = table[:, names == "divergent__"].reshape(request.draws, -1).sum(axis=1)
    statistics = [
        counts[name] if name in counts else columns(STAN_NAMES[name]) for name in STATISTICS
    ]
    info = cmdstanpy.CmdStanModel(exe_file=request.binary).exe_info()
    return Output(
        columns("beta", "gamma"),
        columns("hyperparameters"),
        np.column_stack(statistics).astype(np.float32),
        int(GRADIENT_COUNT.findall(said)[-1]),
        ".".join(info[f"stan_version_{part}"] for part in ("major", "minor", "patch")),
        request.start._replace(
            step_size=columns("stepsize__")[-1, 0].astype(float),
            position=columns(*request.parameter_sizes)[-1].astype(float),
            inv_metric=request.start.inv_metric if fit.inv_metric is None else fit.inv_metric[0],
        ),
        np.zeros((request.draws, 0), np.float32),
    )
