"""The folds' predictions, as the rules about out-of-fold results receive them."""

from collections.abc import Sequence
from itertools import islice

from bencox.evaluation.out_of_fold import Folds, pool_folds
from bencox.evaluation.predictions import Predictions, load_predictions
from bencox.files import PathLike, read_json
from bencox.jobs.folds import why_skipped
from bencox.jobs.steps import Job
from bencox.settings.resolved import OUT_OF_FOLD


def load_repeats(job: Job) -> list[Folds]:
    """The files run fold by fold, and within each model by model. A skipped fit is left out."""
    names, files = job.params.folds or read_json(job.input.groups), iter(job.input.predictions)
    folds = []
    for name in names:
        fitted = [file for file in islice(files, len(job.params.models)) if not why_skipped(file)]
        folds.append((name, load_predictions(fitted)))
    size = len(folds) // job.params.repeats
    return [dict(folds[start : start + size]) for start in range(0, len(folds), size)]


def load_pooled(files: Sequence[PathLike]) -> list[Predictions]:
    """One repeat's files, joined for each model and cause."""
    pooled = pool_folds(load_predictions([file for file in files if not why_skipped(file)]))
    for part in pooled:
        part.about["dataset"] = OUT_OF_FOLD
    return pooled
