"""The measurements that every contender shares."""

import contextlib
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from bencox.arrays import Array

CORES = 2
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    capped: bool


def timed(command: Sequence[object], log: Path, cap: float = np.inf) -> Run:
    """Run a command, and stop it after `cap` seconds. A failure ends the benchmark."""
    started, peak = time.perf_counter(), 0
    with (
        log.open("w") as file,
        subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, env=os.environ | ONE_THREAD
        ) as process,
    ):
        while process.poll() is None and time.perf_counter() - started < cap:
            with contextlib.suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
                process.wait(0.05)
        if capped := process.poll() is None:
            process.kill()
    if process.returncode and not capped:
        raise SystemExit(f"{command[0]} failed. See {log}.")
    return Run(time.perf_counter() - started, peak / 1e6, capped)


def floor_microseconds(x: Array, seconds: float = 10) -> float:
    """X @ b plus r @ X, in float32 NumPy on one thread: the two passes that a gradient needs."""
    x = np.ascontiguousarray(x, np.float32)
    b, r, count = np.ones(x.shape[1], np.float32), np.ones(len(x), np.float32), 0
    with threadpool_limits(1):
        started = time.perf_counter()
        while (spent := time.perf_counter() - started) < seconds:
            _ = x @ b, r @ x
            count += 1
    return spent / count * 1e6


def sampler_row(
    seconds: Sequence[float], gradients: int, ess: float, converged: bool, peak_mb: float
) -> Row:
    """The sampling time is that of all chains together, each on one core, as a CPU time is."""
    total = sum(seconds)
    return {
        "seconds": total,
        "us_per_gradient": total / gradients * 1e6 if gradients else np.nan,
        "worst_ess": ess,
        "ess_per_second": ess / total,
        "converged": converged,
        "seconds_to_pass_gate": total if converged else np.nan,
        "peak_mb": peak_mb,
    }
