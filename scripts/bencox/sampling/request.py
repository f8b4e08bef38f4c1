"""What an engine is asked to run, and what it gives back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bencox.arrays import Array
from bencox.sampling.prior_parts import StanData

GRADIENT_COUNT = re.compile(r"^(\d+) gradients$", re.MULTILINE)
STATE = "state_"  # in a chain's file, the prefix of the fields of ChainState
COUNTS = ("refusals", "jumps", "divergences")  # over the iterations since the last stored draw
# Each stored draw has these, under ArviZ's names where it has one.
STATISTICS = (
    "lp",
    "acceptance_rate",
    *COUNTS,
    "step_size",
    "tree_depth",
    "n_steps",
    "energy",
)


class EngineStopped(Exception):
    """With what the engine said."""


class ChainState(NamedTuple):
    """Where a chain stands. The vectors run over the Stan program's parameters."""

    step_size: Array
    position: Array
    inv_metric: Array
    centre: Array  # about which the native engine rotates
    large: Array = np.zeros(
        0
    )  # for each slot of a large effect: its candidate, or -1, and its size


@dataclass(frozen=True)
class Request:
    binary: Path
    data: StanData
    scratch: Path  # an empty folder
    on_iteration: Callable[[int], None]
    seed: int
    chain: int
    start: ChainState
    parameter_sizes: dict[str, int]  # of the Stan program, in its order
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
    end: ChainState
    slots: Array  # draws x the values of `ChainState.large`, whose effects `beta` lacks
