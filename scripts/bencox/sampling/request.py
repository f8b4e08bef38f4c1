"""What an engine is asked to run, and what it gives back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bencox.arrays import Array
from bencox.sampling.priors import StanData

GRADIENT_COUNT = re.compile(r"^(\d+) gradients$", re.MULTILINE)
# Each stored draw has these, under ArviZ's names where it has one.
STATISTICS = (
    "lp",
    "acceptance_rate",
    "refusals",  # these three are counted over the iterations since the last stored draw
    "jumps",
    "divergences",
    "step_size",
    "tree_depth",
    "n_steps",
    "energy",
)


class EngineStopped(Exception):
    """With what the engine said."""


@dataclass(frozen=True)
class Request:
    binary: Path
    data: StanData
    scratch: Path  # an empty folder
    on_iteration: Callable[[int], None]
    seed: int
    chain: int
    start: dict[str, list[float]]  # by the Stan program's parameters, in its order
    inv_metric: list[float]
    step_size: float
    warmup_phases: list[int]  # step size alone, then the metric too, then step size alone
    draws: int
    thin: int
    adapt_delta: float
    max_treedepth: int


@dataclass(frozen=True)
class Output:
    beta: Array  # draws x terms
    hyperparameters: Array  # draws x those that the Stan program generates
    statistics: Array  # draws x STATISTICS
    gradients: int  # warm-up included
    stan_version: str
