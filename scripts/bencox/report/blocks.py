"""How a report speaks of blocks, and which pairs of models show what a block adds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bencox.errors import joined
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.models import Ben, Method, Published, Saved
from bencox.settings.resolved import ModelPlan, Resolved


def feature_noun(blocks: Iterable[str]) -> str:
    return "gene" if set(blocks) <= {EXPRESSION} else "feature"


def used_blocks(resolved: Resolved) -> list[str]:
    return list(dict.fromkeys(name for own in resolved.models.values() for name in own.used_blocks))


def fitted_blocks(resolved: Resolved) -> list[str]:
    """Those that were filtered and scaled here. A saved model brings its own features."""
    plans = (own for name, own in resolved.models.items() if name not in resolved.saved)
    return list(dict.fromkeys(name for own in plans for name in own.used_blocks))


def only_genes(resolved: Resolved) -> bool:
    """Whether "the genes" names all the features that the analysis is about."""
    cohort = resolved.cohorts[resolved.settings.cohort]
    return cohort.has_expression and set(used_blocks(resolved)) <= {EXPRESSION}


def blocks_in_words(names: Sequence[str], labels: Labels) -> str:
    return joined([labels.block(name, False) for name in names])


class Pair(NamedTuple):
    """The model is its reference with these blocks added."""

    model: str
    reference: str
    added: tuple[str, ...]


def _same_method(one: Method, other: Method, shared_blocks: Sequence[str]) -> bool:
    """The added block may bring a prior of its own."""
    if not (isinstance(one, Ben) and isinstance(other, Ben)):
        return one == other
    same_priors = all(one.prior_of(name) == other.prior_of(name) for name in shared_blocks)
    return same_priors and one.model_dump(exclude={"prior"}) == other.model_dump(exclude={"prior"})


def _added_blocks(model: ModelPlan, reference: ModelPlan) -> tuple[str, ...]:
    """One block, or any number if the reference has none; but none if anything else differs.

    Equal strata, periods and causes also mean that C ranks both by the same rule. Ties may
    differ, as they must beside a lasso, since they hardly move a ranking.
    """
    added = tuple(name for name in model.used_blocks if name not in reference.used_blocks)
    has_predictors = {
        own.cause for own in reference.components if own.covariates or own.used_blocks
    }

    def rest(plan: ModelPlan) -> dict[str, tuple[object, ...]]:
        return {
            part.cause: (
                set(part.covariates),
                set(part.strata),
                set(part.used_blocks) - set(added),
                set(map(frozenset, part.interactions)),
                part.periods if part.cause in has_predictors else None,  # or they change nothing
            )
            for part in plan.components
        }

    if rest(model) != rest(reference):
        return ()
    if not (shared := reference.used_blocks):
        return added
    return added if len(added) == 1 and _same_method(model.method, reference.method, shared) else ()


def block_pairs(models: Mapping[str, ModelPlan]) -> list[Pair]:
    """The most telling first, and only the first that adds the same blocks to the same model."""

    def order(pair: Pair) -> tuple[int, ...]:
        method, reference = models[pair.model].method, models[pair.reference]
        return (
            len(pair.added),
            pair.added == (EXPRESSION,),
            not any(part.covariates for part in reference.components),
            not method.sampled,
            getattr(method, "hyperprior", None) != "scaled",
            -len(reference.used_blocks),
        )

    # An existing score is a rival, and no base that a block is added to.
    # A saved model differs from any other in its training patients too.
    ours = [name for name, own in models.items() if not isinstance(own.method, Saved | Published)]
    fitted = [name for name in ours if models[name].method.develops]
    pairs = [Pair(a, b, _added_blocks(models[a], models[b])) for a in ours for b in fitted]
    first: dict[tuple[str, frozenset[str]], Pair] = {}
    for pair in sorted((pair for pair in pairs if pair.added), key=order):
        first.setdefault((pair.reference, frozenset(pair.added)), pair)
    return list(first.values())
