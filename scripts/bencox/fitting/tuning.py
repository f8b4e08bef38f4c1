"""Choose a penalty by cross-validated concordance, within the training patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.evaluation.concordance import concordance
from bencox.fitting.likelihood import Design
from bencox.prepare.split import fold_numbers

FOLDS = 5


def inner_folds(design: Design, seed: int) -> list[Array]:
    """A mask of the held-out patients for each fold."""
    numbers = fold_numbers(design.event, FOLDS, seed, repeat=0)
    return [numbers == fold for fold in range(1, FOLDS + 1)]


def held_out_concordance(design: Design, folds: Sequence[Array], scores: Sequence[Array]) -> float:
    """The mean C over the folds where it is defined. Pairs are compared within a stratum."""
    values = [
        concordance(design.time[fold], design.event[fold], score, stratum=design.stratum[fold])[0]
        for fold, score in zip(folds, scores, strict=True)
    ]
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else 0.5


def best_penalty(penalties: Sequence[float], scores: Sequence[float]) -> tuple[int, dict[str, Any]]:
    """The best position on a descending grid, the larger penalty winning a tie, and its record."""
    best = int(np.argmax(scores))
    at_edge = best in (0, len(scores) - 1)
    return best, {
        "penalty": float(penalties[best]),
        "tuning": {"penalty": list(map(float, penalties[: len(scores)])), "c_index": list(scores)},
        "warnings": (
            [
                f"cross-validation chose the {'largest' if best == 0 else 'smallest'} penalty"
                f" tried, {penalties[best]:.3g}"
            ]
            * at_edge
        ),
    }
