"""The elastic net under a hyperprior that means the same for any number of features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bencox.arrays import Array
from bencox.prepare.design import Design
from bencox.sampling.directions import leading_directions
from bencox.sampling.effort import Effort
from bencox.sampling.prior_parts import (
    COVARIATE_PRIOR_SD,
    Coordinates,
    GraphNode,
    coefficient_nodes,
    shared_data,
)
from bencox.sampling.prior_table import with_unit_variance
from bencox.settings.models import Ben

EFFECT_SD = "effect_sd"


@dataclass(frozen=True)
class ScaledPrior:
    """The effect SD, sqrt(sum of var(beta) var(x)), is exponential. The lasso's share of the
    prior's precision, (lambda1^2 / 2) / (lambda1^2 / 2 + lambda2), is uniform."""

    settings: Ben
    features: int
    events: int = 0

    symbols: ClassVar = {EFFECT_SD: "Effect SD", "lasso_share": "Lasso's share"}
    effort: ClassVar = Effort(thin=1, adapt_delta=0.85, first_step=0.4)
    advice: ClassVar = None

    def named_draws(self, generated: Array) -> dict[str, Array]:
        """From the Stan program's `hyperparameters`, which run along the last axis."""
        return dict(zip(self.symbols, np.moveaxis(generated, -1, 0), strict=True))

    def coordinates(self, design: Design, table: Array) -> Coordinates:
        """`table` is what `prior_table.tabulate` gives for this prior."""
        found = leading_directions(design, self.settings.hyperprior_scale, COVARIATE_PRIOR_SD)
        data = shared_data(
            with_unit_variance(table), found.covariate_centre, found.covariate_covariance
        ) | {
            "scaled": 1,
            "hyperprior_scale": self.settings.hyperprior_scale,
            "learned": [1, 1],
            "directions": len(found.vectors),
            "direction_curvature": found.curvature.tolist(),
            "direction_slope": found.slope.tolist(),
            "covariate_drift": found.covariate_drift.ravel("F").tolist(),
        }
        mean, sd = found.sd_score
        return Coordinates(data, found.vectors, centre=[mean, 0], variance=[sd**2, 1])

    def starting_values(self, random: np.random.Generator, chain: int) -> list[float]:
        """In SDs from their centres. Odd chains start lasso-like, and even ones ridge-like."""
        return [random.uniform(-2, 2), random.uniform(0.5, 2) * (1 if chain % 2 else -1)]

    def describe(self) -> str:
        """For the methods."""
        return (
            f"{self.settings.prior} prior; the SD of the genes' joint effect on the log hazard ~"
            f" exponential with mean {self.settings.hyperprior_scale:g}, and the lasso's share of"
            " the penalty ~ uniform"
        )

    def graph(self) -> tuple[dict[str, GraphNode], dict[str, GraphNode]]:
        """The nodes that all features share, and those of one feature."""
        shared = {
            "share": GraphNode("Lasso's share\nUniform(0, 1)"),
            "sd": GraphNode(f"Effect SD\nExponential, mean {self.settings.hyperprior_scale:g}"),
        }
        # The two together decide both penalties.
        return shared, {
            name: replace(node, parents=tuple(dict.fromkeys([*node.parents, *shared])))
            for name, node in coefficient_nodes(self.settings.prior, *shared).items()
        }

    def why_hard_to_sample(self, draws: Mapping[str, Array]) -> None:
        return None
