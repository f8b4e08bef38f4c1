"""The sampler's settings that follow the data, unless the config gives them."""

from typing import Any

GENES_AN_EVENT, FEW_EVENTS = 10, 200


def sampling_effort(genes: int, events: int) -> dict[str, Any]:
    """The more the genes outnumber the events, the slower the penalties mix. With few events they
    also have a long tail, towards large effects, where the likelihood is steep."""
    if genes <= GENES_AN_EVENT * events:
        return {"thin": 1, "adapt_delta": 0.8}
    if events >= FEW_EVENTS:
        return {"thin": 2, "adapt_delta": 0.7}
    return {"thin": 6, "adapt_delta": 0.95}
