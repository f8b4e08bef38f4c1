"""Priors on the features' coefficients.

A prior owns its hyperparameters: their names, their starting values, their part of the Stan data,
and their description. Nothing else knows what they are.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bencox.arrays import Array
from bencox.sampling import prior_table
from bencox.settings.models import Ben

COVARIATE_PRIOR_SD = 2.5  # log hazard ratio per SD of a numeric term, or per level of a factor
INFORMATION_PER_EVENT = 0.5  # below 1, since correlated genes share their information
IMPLAUSIBLE_EFFECT_SD = 5
# How figures and tables label each hyperparameter that some prior has.
SYMBOLS = {"lambda1": "λ₁", "lambda2": "λ₂"}

StanData = dict[str, object]


@dataclass(frozen=True)
class GraphNode:
    """A box in the model's graph."""

    text: str
    given: bool = False
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class ElasticNetPrior:
    """The paper's: an elastic net, with a half-Cauchy prior on each penalty that is not fixed."""

    settings: Ben
    features: int
    events: int = 0

    @property
    def _fixed(self) -> dict[str, float | None]:
        return {"lambda1": self.settings.lambda1, "lambda2": self.settings.lambda2}

    @property
    def parameters(self) -> list[str]:
        """The hyperparameters that have draws."""
        return [name for name, value in self._fixed.items() if self.features and value is None]

    def named_draws(self, generated: Array) -> dict[str, Array]:
        """From the Stan program's `hyperparameters`, which run along the last axis."""
        columns = dict(zip(self._fixed, np.moveaxis(generated, -1, 0), strict=True))
        return {name: columns[name] for name in self.parameters}

    def stan_data(self, table: Array) -> StanData:
        """`table` is what `prior_table.tabulate` gives for this prior."""
        share_informed = min(1, self.events / max(self.features, 1))
        return {
            "score_knots": table.shape[0],
            "shape_knots": table.shape[1],
            "quantile_spline": table.tolist(),
            "quantile_grid": prior_table.GRID,
            "peak_excess": prior_table.PEAK_EXCESS[self.settings.prior],
            "learned": [int(name in self.parameters) for name in self._fixed],
            "fixed_penalties": [value or 1.0 for value in self._fixed.values()],
            "hyperprior_scale": self.settings.hyperprior_scale,
            "information": [INFORMATION_PER_EVENT * self.events, share_informed],
        }

    def starting_values(self, random: np.random.Generator, chain: int) -> list[float]:
        """Dispersed but plausible. Odd chains start lasso-like, and even ones ridge-like."""
        # A prior this tight gives the linear predictor an SD of about one half.
        log_precision = math.log(4 * max(self.features, 1)) + random.uniform(-1, 1)
        shape = random.uniform(2, 4) if chain % 2 else random.uniform(-4, -2)
        if self.parameters == ["lambda1"]:
            return [(log_precision + math.log(2)) / 2]
        return [log_precision, shape][: len(self.parameters)]

    @property
    def starting_variances(self) -> list[float]:
        """Of the sampled coordinates, for the metric before it adapts."""
        return [0.05, 4.0][: len(self.parameters)]

    def describe(self) -> str:
        """For the methods."""
        penalties = [
            f"{SYMBOLS[name]} fixed at {value:g}"
            if value
            else f"{SYMBOLS[name]} ~ {self._hyperprior}"
            for name, value in self._fixed.items()
        ]
        return f"{self.settings.prior} prior; {', '.join(penalties)}"

    @property
    def _hyperprior(self) -> str:
        return f"half-Cauchy(0, {self.settings.hyperprior_scale:g})"

    def graph(self) -> tuple[dict[str, GraphNode], dict[str, GraphNode]]:
        """The nodes that all features share, and those of one feature, which end with `beta`."""
        shared = {
            name: GraphNode(f"{SYMBOLS[name]} = {value:g}", given=True)
            if value
            else GraphNode(f"{SYMBOLS[name]}\n{self._hyperprior}")
            for name, value in self._fixed.items()
        }
        if self.settings.prior == "exact":
            return shared, {
                "beta": GraphNode("βⱼ\n∝ exp(−λ₁|βⱼ| − λ₂βⱼ²/2)", parents=tuple(shared))
            }
        return shared, {
            "z": GraphNode("zⱼ\nExponential(λ₁²/2)", parents=("lambda1",)),
            "beta": GraphNode("βⱼ\nNormal(0, (1/zⱼ + λ₂)⁻¹)", parents=("z", "lambda2")),
        }

    def why_hard_to_sample(self, draws: Mapping[str, Array]) -> str | None:
        """With more genes than events, ever larger effects fit as well, and NUTS crawls there."""
        if len(draws) < 2 or self.features <= self.events:
            return None
        precision = draws["lambda1"] ** 2 / 2 + draws["lambda2"]
        if (
            spread := np.sqrt(self.features / np.quantile(precision, 0.05))
        ) < IMPLAUSIBLE_EFFECT_SD:
            return None
        return (
            f"the data do not bound the genes' joint effect (its prior SD reaches {spread:.0f} in"
            " log hazard), so the hyperprior decides the penalties: raise the model's"
            " hyperprior_scale, to about 1000 for 5,000 genes, or fix lambda1 and lambda2"
        )


Prior = ElasticNetPrior


def prior_of(settings: Ben, features: int, events: int = 0) -> Prior:
    return ElasticNetPrior(settings, features, events)
