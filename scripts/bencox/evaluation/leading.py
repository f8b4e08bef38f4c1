"""Which model and cause lead, among those that one set of patients can judge."""

from collections.abc import Sequence

from bencox.settings.cohorts import ALL


def leading_pair(pairs: Sequence[tuple[str, str]], featured: str, cause: str) -> tuple[str, str]:
    """One of the `pairs` of a model and a cause: the featured model and leading cause, if it can.

    An external cohort may not support that model or tell the causes apart, and cross-validation
    may leave the model out.
    """
    if featured not in (models := [model for model, _ in pairs]):
        featured = ([model for model, own in pairs if own == cause] or models)[-1]
    return featured, cause if (featured, cause) in pairs else ALL
