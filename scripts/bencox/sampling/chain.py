"""Run one chain, through stan/kernel/chain.hpp."""

import math
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bencox.arrays import Array, stream
from bencox.errors import BencoxError
from bencox.sampling.data_file import write_data_file
from bencox.sampling.progress import Progress

# The first columns of a draw, under ArviZ's names where it has one.
STATISTICS = (
    "lp",
    "acceptance_rate",
    "refusals",
    "jumps",
    "divergences",  # like the two above, counted over the iterations since the last stored draw
    "step_size",
    "tree_depth",
    "n_steps",
    "diverging",
    "energy",
)
LAST_LINE = re.compile(r"(\d+) gradients in Stan (\S+)")


def starting_point(data: Mapping[str, Any], seed: int, number: int) -> Array:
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
    return np.r_[penalties, random.standard_normal(data["covariates"] + data["genes"])]


def _adaptation(data: Mapping[str, Any], warmup: int) -> dict[str, Any]:
    """The coordinates have unit scale by design, so one window is enough to refine the metric."""
    penalties = [0.05, 4.0][: sum(data["learned"])]
    fifth = warmup // 5
    return {
        "inv_metric": penalties + [1.0] * (data["covariates"] + data["genes"]),
        "step_size": 0.1,
        "warmup_phases": [fifth, warmup - 2 * fifth, fifth],
    }


def _follow(command: list[Any], threads: int, progress: Progress) -> re.Match[str]:
    """Run the chain to its last line. Before that, it prints the numbers of its iterations."""
    usable = min(threads, len(os.sched_getaffinity(0)))
    said = ""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"BENCOX_CHAIN_THREADS": str(usable)},
    ) as process:
        for line in process.stdout or ():
            if line.strip().isdigit():
                progress.reach(int(line))
            else:
                said += line
    if process.returncode or not (found := LAST_LINE.search(said)):
        reason = said.strip()[:2000] or f"it ended with status {process.returncode}"
        raise BencoxError(f"Stan stopped in {progress.label}: {reason}")
    return found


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
    started = time.perf_counter()
    settings = {
        **sampler,
        **_adaptation(data, sampler["warmup"]),
        "chain": number,
        "start": starting_point(data, sampler["seed"], number).tolist(),
    }
    progress = Progress(label, sampler["warmup"], sampler["draws"] * sampler["thin"])
    with tempfile.TemporaryDirectory() as scratch:
        data_file, draws_file = Path(scratch, "data.json"), Path(scratch, "draws.bin")
        write_data_file({**data, **settings}, matrix, data_file)
        command = [binary.resolve(), "chain", data_file, draws_file]
        gradients, version = _follow(command, threads, progress).groups()
        table = np.fromfile(draws_file, np.float32).reshape(sampler["draws"], -1)
    statistics, penalties, beta = np.split(table, [len(STATISTICS), len(STATISTICS) + 2], axis=1)
    return {
        "beta": beta,
        "penalties": penalties,
        **dict(zip(STATISTICS, statistics.T, strict=True)),
        **{key: np.array(sampler[key]) for key in ("thin", "adapt_delta")},
        "stan_version": np.array(version),
        "gradients": np.array(int(gradients)),
        "seconds": np.array(time.perf_counter() - started),
    }
