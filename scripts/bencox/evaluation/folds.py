"""Cross-validation: each fold's whole pipeline, through the one `fit`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bencox.cohort.cohort import Cohort
from bencox.errors import CannotFit
from bencox.evaluation.apply import Scored, labelled_as, predictions_at, score
from bencox.evaluation.prediction_table import pool_folds
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.signature_sizes import SizePath, size_path
from bencox.fitting.fit import Fit, fit
from bencox.model.fitted import Model
from bencox.model.studies import for_new_study, for_patients_of, for_study
from bencox.prepare.split import fold_plans, make_split, part_of
from bencox.settings.analyses import Horizons
from bencox.settings.models import Signature
from bencox.settings.resolved import (
    OUT_OF_FOLD,
    FitSettings,
    FoldSettings,
    PredictionSettings,
    SplitPlan,
)


@dataclass(frozen=True)
class Fold:
    """One model in one fold. It keeps its held-out patients' scores, and no coefficient's draws."""

    scheme: str
    number: int  # among all the scheme's folds
    repeat: int
    name: str
    model: str
    why_skipped: str = ""  # if its training patients cannot give the model
    fitted: Fit | None = None
    scored: dict[str, Scored] = field(default_factory=dict)  # by study, or else under ""
    sizes: SizePath | None = None  # of a signature

    def predictions(self, settings: FitSettings, years: Horizons) -> list[Predictions]:
        """`settings` say how the risk groups are cut."""
        if not (self.fitted and self.scored):
            return []
        model, found = replace(self.fitted, settings=settings).model, []
        for study, scored in self.scored.items():
            own = for_study(model, study) if study in (model.studies or ()) else model
            parts, _ = predictions_at(own, scored, years)
            found += labelled_as(parts, study=study) if study else parts
        return self.labelled(found)

    def labelled(self, parts: list[Predictions]) -> list[Predictions]:
        place = {"scheme": self.scheme, "repeat": self.repeat, "folds": [self.name]}
        return labelled_as(parts, dataset=OUT_OF_FOLD, **place)


def _scored(model: Model, test: Cohort, settings: PredictionSettings) -> dict[str, Scored]:
    by_study = {
        name: score(for_patients_of(model, name, own.patients), own, settings)
        for name, own in test.studies()
    }
    return by_study or {"": score(model, test, settings)}


def _fit_fold(
    fold: Fold, cohort: Cohort, plan: SplitPlan, settings: FoldSettings, label: str, workers: int
) -> Iterator[Fold]:
    """The first of the models, and then any signatures of it."""
    full = None
    for name, own in settings.models.items():
        try:
            if fold.why_skipped:
                raise CannotFit(fold.why_skipped)
            labels = make_split(cohort, plan)
            train, test = (part_of(cohort, labels, part) for part in ("train", "test"))
            progress = label and f"{label}, {fold.name}"
            fitted = fit(
                name,
                train,
                own,
                full=full,
                held_out=test.patients,
                workers=workers,
                show_progress=progress,
            )
        except CannotFit as error:
            skipped = replace(fold, model=name, why_skipped=str(error))
            fold = fold if full else skipped
            yield skipped
            continue
        scored, sizes = _scored(fitted.ungrouped, test, settings.scoring), None
        # Of several studies, the sizes are compared only on those that are left out.
        if full and isinstance(own.method, Signature) and not (full.studies and plan.folds):
            sizes = size_path(full, train, test, own.method.max_genes, settings.ibs_years)
        full, fitted = full or fitted.ungrouped, fitted.without_draws()
        if plan.column:  # nobody here is of a training study
            fitted = replace(fitted, ungrouped=for_new_study(fitted.ungrouped))
        yield replace(fold, model=name, fitted=fitted, scored=scored, sizes=sizes)


def fit_folds(
    cohort: Cohort,
    settings: FoldSettings,
    shard: int = 1,
    shards: int = 1,
    label: str = "",
    workers: int = 1,
) -> Iterator[Fold]:
    """This shard's share of the folds. No result depends on how they are shared out."""
    for number, (name, plan) in enumerate(fold_plans(cohort, settings.split)):
        if number % shards == shard - 1:
            fold = Fold(settings.scheme, number, plan.repeat or 1, name, model="")
            yield from _fit_fold(fold, cohort, plan, settings, label, workers)


def cross_fitted(
    parts: Sequence[Predictions], like: Mapping[str, Predictions]
) -> list[Predictions]:
    """A recalibrated model's folds, in place of its predictions for the same patients, by cause.

    The folds share their coefficients, so all pairs of patients are ranked, as for other models.
    """
    found = []
    for pooled in pool_folds(parts):
        whole = like[pooled.about["cause"]]
        row_of = {patient: row for row, patient in enumerate(pooled["patient_id"])}
        columns = pooled.take(np.array([row_of[own] for own in whole["patient_id"]])).columns
        columns["fold"] = np.zeros(len(row_of), int)
        cuts = {"cuts": pooled.about["cuts"]} if "cuts" in pooled.about else {}
        found += labelled_as([Predictions(whole.about, columns)], **cuts)
    return found
