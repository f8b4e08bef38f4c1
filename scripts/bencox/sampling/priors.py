"""Priors on the features' coefficients.

A prior owns its hyperparameters: their names, their starting values, their part of the Stan data,
and their description. Nothing else knows what they are.
"""

from bencox.sampling.paper_prior import PaperPrior
from bencox.sampling.scaled_prior import ScaledPrior
from bencox.settings.models import Ben

Prior = PaperPrior | ScaledPrior
# How figures and tables label each hyperparameter that some prior has.
SYMBOLS = PaperPrior.symbols | ScaledPrior.symbols


def prior_of(settings: Ben, features: int, events: int = 0) -> Prior:
    """Without features there is nothing to learn, which the paper's prior allows for."""
    kind = ScaledPrior if settings.hyperprior == "scaled" and features else PaperPrior
    return kind(settings, features, events)
