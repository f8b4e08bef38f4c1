"""Each block's prior, under a hyperprior that means the same for any number of features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bencox.arrays import Array
from bencox.inputs.expression import term_name
from bencox.prepare.design import Design
from bencox.prepare.hierarchy import Coexpression
from bencox.sampling.candidates import Candidates, describe_prior
from bencox.sampling.directions import Directions, PatientSpace, leading_directions
from bencox.sampling.effort import Effort
from bencox.sampling.laplace import LaplaceFit, block_units
from bencox.sampling.prior_parts import (
    Coordinates,
    GraphNode,
    StanData,
    Tables,
    coefficient_nodes,
    shared_data,
)
from bencox.sampling.prior_table import with_unit_variance
from bencox.sampling.proposals import Proposals
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import BY_STUDY, Ben

EFFECT_SD, LASSO_SHARE, LARGE_EFFECTS = "effect_sd", "lasso_share", "large_effects"
LARGE_VARIANCE = "large_variance"  # a statistic of each draw
FEWEST_LARGE_EFFECTS = 0.5  # that a horseshoe expects; below 1, so that one feature is a block too
# A jump's trajectories, by the number of effect SDs. Two trade off against each other, which takes
# longer trajectories of shorter steps. See stan/native/patient_space.hpp.
JUMPS = {
    1: {"patient_turns": 1, "patient_steps": [0.1, 0.5]},
    2: {"patient_turns": 5, "patient_steps": [0.1, 0.3]},
}
WIDEST_HORSESHOE = 2000  # features; see docs/method.md


def summarise_effect_sds(
    draws: Mapping[str, Array], blocks: Iterable[str]
) -> dict[str, list[float]]:
    """Each block's median and 95% interval, with its large effects. Under another hyperprior,
    there are none."""
    return {
        block: np.quantile(
            np.sqrt(draws[name] ** 2 + draws.get(term_name(block, LARGE_VARIANCE), 0)),
            [0.5, 0.025, 0.975],
        ).tolist()
        for block in blocks
        if (name := term_name(block, EFFECT_SD)) in draws
    }


def _following(found: Directions | PatientSpace, prefix: str = "") -> StanData:
    """What stan/native/following.hpp reads."""
    return {
        f"{prefix}directions": len(found.slope),
        f"{prefix}direction_block": (found.block + 1).tolist(),
        f"{prefix}direction_curvature": found.curvature.tolist(),
        f"{prefix}direction_slope": found.slope.tolist(),
        f"{prefix}covariate_drift": found.covariate_drift.ravel("F").tolist(),
    }


@dataclass(frozen=True)
class ScaledPrior:
    """Each block's effect SD, sqrt(sum of var(beta) var(x)), is exponential.

    For an elastic net, the lasso's share of the prior's precision, (lambda1^2 / 2) /
    (lambda1^2 / 2 + lambda2), is uniform. For a horseshoe, the number of large effects that it
    expects among p features, p tau / (tau + c), is log-uniform.
    """

    settings: Ben
    blocks: dict[str, int]  # each one's number of features
    events: int = 0

    symbols: ClassVar = {
        EFFECT_SD: "Effect SD",
        LASSO_SHARE: "Lasso's share",
        LARGE_EFFECTS: "Large effects",
    }

    @property
    def features(self) -> int:
        return sum(self.blocks.values())

    @property
    def large_effects(self) -> int:
        return self.settings.large_effects

    @property
    def _sparse(self) -> list[str]:
        return [name for name in self.blocks if self.settings.prior_of(name) == "horseshoe"]

    @property
    def effort(self) -> Effort:
        if self._sparse:  # the likelihood is steep in the score of a large effect
            return Effort(thin=2, adapt_delta=0.95, first_step=0.05)
        # As large effects come and go, the effect SD ranges further, into steeper parts.
        return Effort(thin=1, adapt_delta=0.92 if self.large_effects else 0.85, first_step=0.4)

    @property
    def advice(self) -> str | None:
        """What to say before sampling starts."""
        widest = max((self.blocks[name] for name in self._sparse), default=0)
        if widest <= WIDEST_HORSESHOE:
            return None
        return (
            f"the horseshoe is known to converge for up to {WIDEST_HORSESHOE:,} features in a"
            f" block, and this has {widest:,}. If it does not, set filter.top, or use the"
            " default prior"
        )

    def named_draws(self, generated: Array) -> dict[str, Array]:
        """From the Stan program's `hyperparameters`, which run along the last axis."""
        named = {}
        for k, (block, features) in enumerate(self.blocks.items()):
            named[term_name(block, EFFECT_SD)] = generated[..., 2 * k]
            if block in self._sparse:
                named[term_name(block, LARGE_EFFECTS)] = features * generated[..., 2 * k + 1]
            elif not block.endswith(BY_STUDY):  # whose prior is normal, and has no shape
                named[term_name(block, LASSO_SHARE)] = generated[..., 2 * k + 1]
        return named

    def coordinates(
        self,
        design: Design,
        tables: Tables,
        candidates: Candidates | None,
        coexpression: Coexpression | None,
    ) -> Coordinates:
        scale = self.settings.hyperprior_scale
        fit = LaplaceFit(design, scale)
        large = Proposals(fit, candidates, coexpression) if candidates else None
        found = leading_directions(fit, self._sparse)
        data = shared_data(
            {name: with_unit_variance(table) for name, table in tables.items()},
            [(features, self.settings.prior_of(name)) for name, features in self.blocks.items()],
            found.covariate_centre,
            found.covariate_covariance,
        ) | {
            "scaled": 1,
            "hyperprior_scale": scale,
            "learned": [1, 1],
            "block_units": block_units(design).tolist(),
            "log_least_share": [
                np.log(FEWEST_LARGE_EFFECTS / features) if name in self._sparse else 0
                for name, features in self.blocks.items()
            ],
            **_following(found),
        }
        centre = [value for mean, _ in found.sd_scores for value in (mean, 0)]
        variance = [value for _, sd in found.sd_scores for value in (sd**2, 1)]
        followed, by_patient = found.on_axes, tuple[Array, ...]()
        if space := found.patient_space:
            data |= _following(space, "patient_") | JUMPS[len(self.blocks)]
            followed, by_patient = (
                np.vstack([followed, space.on_axes]),
                (space.weights, space.loadings),
            )
        more, parts = large.for_engine(followed) if large else ({}, ())
        return Coordinates(data | more, found.vectors, centre, variance, by_patient, parts)

    def starting_values(self, random: np.random.Generator, chain: int) -> list[float]:
        """In SDs from their centres. Odd chains start with a high share, and even ones low."""
        side = 1 if chain % 2 else -1
        pairs = [(random.uniform(-2, 2), side * random.uniform(0.5, 2)) for _ in self.blocks]
        return [value for pair in pairs for value in pair]

    def describe(self) -> str:
        """For the methods."""
        priors = {name: self.settings.prior_of(name) for name in self.blocks}
        words = {
            name: own.replace("horseshoe", "regularised horseshoe") for name, own in priors.items()
        }
        if len(set(words.values())) == 1:
            which = f"{next(iter(words.values()))} prior"
        else:
            which = ", ".join(f"{own} prior for {name}" for name, own in words.items())
        whose = "the genes'" if list(self.blocks) == [EXPRESSION] else "each block's"
        parts = [
            f"the SD of {whose} joint effect on the log hazard ~ exponential with mean"
            f" {self.settings.hyperprior_scale:g}"
        ]
        if len(self._sparse) < len(self.blocks):
            parts.append("the lasso's share of the penalty ~ uniform")
        if self._sparse:
            parts.append(
                f"the horseshoe's expected number of large effects ~ log-uniform from"
                f" {FEWEST_LARGE_EFFECTS:g} to all of them"
            )
        large = f"; {describe_prior(self.large_effects)}" if self.large_effects else ""
        return f"{which}; {', and '.join(parts)}{large}"

    def graph(self) -> tuple[dict[str, GraphNode], dict[str, GraphNode]]:
        """The nodes that the first block's features share, and those of one feature."""
        prior = self.settings.prior_of(next(iter(self.blocks)))
        share = (
            "Large effects\nLog-uniform" if prior == "horseshoe" else "Lasso's share\nUniform(0, 1)"
        )
        shared = {
            "share": GraphNode(share),
            "sd": GraphNode(f"Effect SD\nExponential, mean {self.settings.hyperprior_scale:g}"),
        }
        if prior == "horseshoe":
            return shared, {
                "z": GraphNode("zⱼ\nHalf-Cauchy(0, 1)"),
                "beta": GraphNode("βⱼ\nNormal(0, (1/τ²zⱼ² + 1/c²)⁻¹)", parents=("z", *shared)),
            }
        # The two together decide both penalties.
        return shared, {
            name: replace(node, parents=tuple(dict.fromkeys([*node.parents, *shared])))
            for name, node in coefficient_nodes(prior, *shared).items()
        }

    def why_hard_to_sample(self, draws: Mapping[str, Array]) -> None:
        return None
