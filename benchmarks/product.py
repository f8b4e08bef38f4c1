"""bencox itself, measured as users run it."""

import re
import sys
from pathlib import Path

import numpy as np

from bencox.files import read_json, read_tsv, stored
from bencox.pipeline.steps.describe import Described
from bencox.prepare.design import Design
from bencox.prepare.predictors import prepare
from bencox.prepare.split import part_of
from bencox.settings.resolved import ComponentSettings
from measure import CORES, Row, sampler_row, timed

SAMPLING_JOBS = re.compile(r"design|chain\d|merge")


def build(folder: Path, *targets: str) -> float:
    command = [
        sys.executable,
        "-m",
        "bencox",
        "run",
        *targets,
        "--cores",
        CORES,
        "--directory",
        folder,
    ]
    return timed(command, folder / "workflow.log").seconds


def costs(logs: list[Path]) -> tuple[float, float]:
    """The jobs' CPU seconds together, and the largest one's peak memory."""
    found = [
        re.findall(r"CPU time ([\d.]+) s, peak memory (\d+) MB", log.read_text()) for log in logs
    ]
    seconds, memory = np.array([pair for pairs in found for pair in pairs], dtype=float).T
    return seconds.sum(), memory.max()


def measure_workflow(folder: Path, analysis: str) -> Row:
    total, results = build(folder, analysis), folder / "results" / analysis
    chains, diagnostics = (
        read_tsv(results / "tables" / f"{name}.tsv") for name in ("sampling", "diagnostics")
    )
    converged = stored(next(results.glob("work/holdout/*/all/verdict.pickle"))).converged
    logs = [
        *(folder / "logs" / analysis).rglob("*.log"),
        folder / "logs" / "cohorts" / f"{_cohort(results)}.log",
    ]
    row = sampler_row(
        chains["seconds"].tolist(),
        chains["gradients"].sum(),
        diagnostics["ess_bulk"].min(),
        converged,
        costs(logs)[1],
    )
    return row | {
        "workflow_seconds": total,
        "sampling_cpu_seconds": costs([log for log in logs if SAMPLING_JOBS.match(log.name)])[0],
        "bootstrap_seconds": costs([log for log in logs if log.parent.name == "bootstrap"])[0],
    }


def _cohort(results: Path) -> str:
    return read_json(results / "provenance.json")["settings"]["cohort"]


def training_design(folder: Path, analysis: str) -> Design:
    """The matrix that bencox was fitted to, for the peers."""
    results = folder / "results" / analysis
    cohort = stored(folder / "resources" / "cohorts" / f"{_cohort(results)}.pickle")
    described: Described = stored(results / "work/described.pickle")
    train = part_of(cohort, described.split, "train")
    return prepare(train, described.filtered.blocks, ComponentSettings())[1]
