"""What a gradient costs with delayed entry and with Efron's ties, on simulated cohorts."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bencox.prepare.design import Design
from bencox.sampling.chain import run_chain
from bencox.sampling.problem import make_problem
from bencox.settings.analyses import ChainSettings
from bencox.settings.models import Ben
from bencox.survival.outcome import Outcome
from cohorts import simulated
from measure import Row

SIZES = [(1522, 440), (300, 5000), (1584, 20000)]
CASES = ["entry", "efron", "entry_and_efron"]
ROUNDS, CELLS_PER_CHAIN = 5, 1e9


def analysis_name(patients: int, genes: int) -> str:
    return f"risk_sets_{patients}x{genes}"


def _designs(patients: int, genes: int) -> dict[str, Design]:
    x, time, event = simulated(patients, genes)
    plain = Design(x.astype(np.float32), x[:, :0], Outcome(time, event), np.zeros(patients, int))
    entry = time * np.random.default_rng(1).uniform(0, 0.5, patients)
    late = replace(plain, outcome=Outcome(time, event, entry))
    others = [late, replace(plain, ties="efron"), replace(late, ties="efron")]
    return {"plain": plain, **dict(zip(CASES, others, strict=True))}


def gradient_rows() -> Iterator[Row]:
    """The cases take turns, and each one's quickest chain counts."""
    method = Ben(hyperprior="scaled")
    for patients, genes in SIZES:
        draws = int(CELLS_PER_CHAIN / patients / genes)
        settings = ChainSettings(warmup=50, draws=max(draws, 50), seed=1)
        with tempfile.TemporaryDirectory() as folder:
            problems = {
                case: make_problem(design, [""] * genes, method, Path(folder, case))
                for case, design in _designs(patients, genes).items()
            }
            costs = dict.fromkeys(problems, np.inf)
            for _ in range(ROUNDS):
                for case, problem in problems.items():
                    chain = run_chain(problem, settings, "all", 1)
                    cost = 1e6 * float(chain["seconds"] / chain["gradients"])
                    costs[case] = min(costs[case], cost)
        for case, cost in costs.items():
            name = analysis_name(patients, genes)
            yield {"analysis": name, "tool": case, "us_per_gradient": cost}
