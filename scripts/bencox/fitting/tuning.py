"""Choose a penalty by cross-validated concordance, within the training patients."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.model.fitted import Details
from bencox.prepare.design import Design
from bencox.prepare.split import fold_numbers
from bencox.survival.concordance import concordance

FOLDS = 5


def inner_folds(design: Design, seed: int) -> list[Array]:
    """A mask of the held-out patients for each fold."""
    numbers = fold_numbers(design.outcome.event, FOLDS, seed, repeat=0)
    return [numbers == fold for fold in range(1, FOLDS + 1)]


def held_out_concordance(design: Design, folds: Sequence[Array], scores: Sequence[Array]) -> float:
    """The mean C over the folds where it is defined. Pairs are compared within a stratum."""
    values = [
        concordance(
            design.outcome.time[fold],
            design.outcome.event[fold],
            score,
            stratum=design.stratum[fold],
        )[0]
        for fold, score in zip(folds, scores, strict=True)
    ]
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else 0.5


def best_penalty(penalties: Sequence[float], scores: Sequence[float]) -> tuple[int, Details]:
    """The best position on a descending grid, the larger penalty winning a tie, and its record."""
    best = int(np.argmax(scores))
    details = Details(
        penalty=float(penalties[best]),
        tuning={"penalty": list(map(float, penalties[: len(scores)])), "c_index": list(scores)},
        warnings=[],
    )
    if best in (0, len(scores) - 1):
        edge = "largest" if best == 0 else "smallest"
        details["warnings"].append(
            f"cross-validation chose the {edge} penalty tried, {penalties[best]:.3g}"
        )
    return best, details
