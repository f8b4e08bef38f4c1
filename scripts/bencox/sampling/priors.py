"""Priors on the features' coefficients.

A prior owns its hyperparameters: their names, their starting values, their part of the Stan data,
and their description. Nothing else knows what they are.
"""

from collections.abc import Mapping

from bencox.errors import CannotFit
from bencox.sampling.paper_prior import PaperPrior
from bencox.sampling.scaled_prior import ScaledPrior
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ben

Prior = PaperPrior | ScaledPrior
# How figures and tables label each hyperparameter that some prior has.
SYMBOLS = PaperPrior.symbols | ScaledPrior.symbols


def symbol_of(parameter: str) -> str | None:
    """The label of a hyperparameter, which may be a block's. A coefficient has none."""
    block, _, name = parameter.rpartition(":")
    if name not in SYMBOLS:
        return None
    return f"{SYMBOLS[name]}, {block}" if block else SYMBOLS[name]


def tables_needed(settings: Ben, blocks: list[str]) -> list[str]:
    """A model without features still hands the Stan program one table."""
    names: set[str] = {settings.prior_of(block) for block in blocks} or {"mixture"}
    return sorted(names)


def prior_of(settings: Ben, features: int | Mapping[str, int], events: int = 0) -> Prior:
    """`features` counts the genes, or each block's features. Without any there is nothing to
    learn, which the paper's prior allows for."""
    counts = features if isinstance(features, Mapping) else {EXPRESSION: features}
    blocks = {name: count for name, count in counts.items() if count}
    if settings.hyperprior == "scaled" and blocks:
        return ScaledPrior(settings, blocks, events)
    if len(blocks) > 1:
        raise CannotFit(
            "blocks get their own penalties only under the scaled hyperprior. Use that."
        )
    return PaperPrior(settings, blocks, events)
