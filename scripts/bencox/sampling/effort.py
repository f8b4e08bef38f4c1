"""The sampler's settings that follow the data, unless the config gives them."""

from typing import NamedTuple

GENES_PER_EVENT, FEW_EVENTS = 10, 200


class Effort(NamedTuple):
    thin: int
    adapt_delta: float
    first_step: float = 0.1


def sampling_effort(genes: int, events: int) -> Effort:
    """Under the paper's hyperprior, the more the genes outnumber the events, the slower the
    penalties mix. With few events they also have a long tail, towards large effects, where the
    likelihood is steep.
    """
    if genes <= GENES_PER_EVENT * events:
        return Effort(thin=1, adapt_delta=0.8)
    if events >= FEW_EVENTS:
        return Effort(thin=2, adapt_delta=0.7)
    return Effort(thin=6, adapt_delta=0.95)
