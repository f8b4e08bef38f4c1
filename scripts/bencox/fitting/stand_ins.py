"""Each feature's probability of a large effect, and the groups that stand in for each other."""

from dataclasses import replace

import numpy as np

from bencox.arrays import Array
from bencox.model.fitted import Component, LargeGroup

STANDS_OUT = 0.9  # a group's probability, above which the report names it and a signature keeps it
LEAST_LISTED, LEAST_OF_A_MEMBER, ENOUGH = 0.1, 0.01, 0.95
LEAST_CORRELATION = 0.5  # with the group's likeliest feature
MOST_TOGETHER = 0.25  # the share of a member's draws in which the group has a large effect already


def stand_in_groups(large: Array, probability: Array, features: Array) -> list[LargeGroup]:
    """The likeliest first. `large` is draws x slots, and `features` patients x features.

    A group's probability is that of a large effect in any of its members. Two correlated features
    that both have one are in the same draws, and so stay apart.
    """
    order = np.argsort(-probability, kind="stable")
    left = order[probability[order] >= LEAST_OF_A_MEMBER].tolist()
    drawn, groups = {j: (large == j).any(axis=1) for j in left}, []
    while left:
        members = [left.pop(0)]
        found = drawn[members[0]]
        for j in list(left):
            if found.mean() >= ENOUGH:
                break
            correlation = np.corrcoef(features[:, members[0]], features[:, j])[0, 1]
            if abs(correlation) >= LEAST_CORRELATION and found[drawn[j]].mean() <= MOST_TOGETHER:
                members.append(left.pop(left.index(j)))
                found = found | drawn[j]
        if found.mean() >= LEAST_LISTED:
            groups.append(LargeGroup(features=members, probability=float(found.mean())))
    return sorted(groups, key=lambda own: -own["probability"])


def with_probabilities(part: Component, of_features: list[float]) -> Component:
    """The summary's rows start with the features."""
    others = [None] * (len(part.summary["term"]) - len(of_features))
    return replace(part, summary=part.summary | {"probability_large": [*of_features, *others]})


def with_large_effects(part: Component, large: Array, features: Array) -> Component:
    """`large` is that of `Draws`."""
    large = large.reshape(-1, large.shape[-1])
    counts = np.bincount(large[large >= 0], minlength=len(part.predictors.features))
    groups = stand_in_groups(large, probability := counts / len(large), features)
    part = replace(part, details={**part.details, "large_effects": groups})
    return with_probabilities(part, probability.tolist())


def standing_out(part: Component) -> list[LargeGroup]:
    return [own for own in part.details.get("large_effects", []) if own["probability"] > STANDS_OUT]
