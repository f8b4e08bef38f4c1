"""The elastic net under the paper's hyperprior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bencox.arrays import Array
from bencox.prepare.design import Design
from bencox.sampling import prior_table
from bencox.sampling.effort import Effort, sampling_effort
from bencox.sampling.prior_parts import (
    COVARIATE_PRIOR_SD,
    Coordinates,
    GraphNode,
    Tables,
    coefficient_nodes,
    shared_data,
)
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ben
from bencox.survival.cox import fit_cox

INFORMATION_PER_EVENT = 0.5  # below 1, since correlated genes share their information
IMPLAUSIBLE_EFFECT_SD = 5
WIDE_FROM = 1000  # genes
INSTEAD = "use the model ben_auto, or set `hyperprior` to scaled"


@dataclass(frozen=True)
class PaperPrior:
    """Each penalty that is not fixed has a half-Cauchy prior, whatever the number of features."""

    settings: Ben
    blocks: dict[str, int]  # one at most, with its number of features
    events: int = 0

    symbols: ClassVar = {"lambda1": "λ₁", "lambda2": "λ₂"}
    large_effects: ClassVar = 0

    @property
    def features(self) -> int:
        return sum(self.blocks.values())

    @property
    def _name(self) -> str:
        return self.settings.prior_of(EXPRESSION) if self.features else "mixture"

    @property
    def effort(self) -> Effort:
        return sampling_effort(self.features, self.events)

    @property
    def advice(self) -> str | None:
        """What to say before sampling starts."""
        if not self.parameters or self.features < max(WIDE_FROM, 2 * self.events):
            return None
        return (
            f"the paper's hyperprior suits a panel of genes. With {self.features:,} genes and"
            f" {self.events:,} events, it samples slowly and tends to overfit: {INSTEAD}"
        )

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

    def coordinates(self, design: Design, tables: Tables, *of_large_effects: object) -> Coordinates:
        covariates = fit_cox(design.covariates, design.risk_sets, COVARIATE_PRIOR_SD**-2)
        share_informed = min(1, self.events / max(self.features, 1))
        data = shared_data(tables, [(self.features, self._name)], *covariates) | {
            "scaled": 0,
            "hyperprior_scale": self.settings.hyperprior_scale,
            "learned": [int(name in self.parameters) for name in self._fixed],
            "fixed_penalties": [value or 1.0 for value in self._fixed.values()],
            "peak_excess": prior_table.PEAK_EXCESS[self._name],
            "information": [INFORMATION_PER_EVENT * self.events, share_informed],
        }
        # A prior this tight gives the linear predictor an SD of about one half.
        first = math.log(4 * max(self.features, 1))
        if self.parameters == ["lambda1"]:
            first = (first + math.log(2)) / 2
        count = len(self.parameters)
        return Coordinates(
            data, np.zeros((0, self.features)), [first, 0][:count], [0.05, 4.0][:count]
        )

    def starting_values(self, random: np.random.Generator, chain: int) -> list[float]:
        """In SDs from their centres. Odd chains start lasso-like, and even ones ridge-like."""
        shape = random.uniform(1, 2) * (1 if chain % 2 else -1)
        return [random.uniform(-4, 4), shape][: len(self.parameters)]

    def describe(self) -> str:
        """For the methods."""
        penalties = [
            f"{self.symbols[name]} fixed at {value:g}"
            if value
            else f"{self.symbols[name]} ~ {self._hyperprior}"
            for name, value in self._fixed.items()
        ]
        return f"{self._name} prior; {', '.join(penalties)}"

    @property
    def _hyperprior(self) -> str:
        return f"half-Cauchy(0, {self.settings.hyperprior_scale:g})"

    def graph(self) -> tuple[dict[str, GraphNode], dict[str, GraphNode]]:
        """The nodes that all features share, and those of one feature."""
        shared = {
            name: GraphNode(f"{self.symbols[name]} = {value:g}", given=True)
            if value
            else GraphNode(f"{self.symbols[name]}\n{self._hyperprior}")
            for name, value in self._fixed.items()
        }
        return shared, coefficient_nodes(self._name, *shared)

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
            f"the data do not bound the genes' joint effect (its SD reaches {spread:.0f} in log"
            f" hazard), so the hyperprior decides the penalties: {INSTEAD}"
        )
