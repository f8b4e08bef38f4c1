"""One model of an analysis, applied to every set of patients that judges it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bencox.cohort.cohort import Cohort
from bencox.errors import BencoxError
from bencox.evaluation.apply import apply_model, labelled_as
from bencox.evaluation.folds import Fold, cross_fitted
from bencox.evaluation.prediction_table import PredictionTable, SkippedFold
from bencox.evaluation.predictions import PredictionRecord, Predictions
from bencox.evaluation.signature_sizes import SizePath
from bencox.model.file import load_model
from bencox.model.fitted import Model
from bencox.model.overlap import why_alike
from bencox.settings.models import Saved
from bencox.settings.resolved import RECALIBRATION, TEST, FitSettings, PredictionSettings


@dataclass
class Applied:
    """All that the tables, the figures and the report take from it."""

    model: Model  # without a transcriptome's draws
    settings: FitSettings
    sizes: SizePath | None = None  # of a signature
    parts: list[Predictions] = field(default_factory=list)
    records: dict[str, PredictionRecord] = field(default_factory=dict)  # by dataset
    folds: list[Fold] = field(default_factory=list)

    def _unless_seen(self, parts: list[Predictions], cohort: Cohort, why: str) -> list[Predictions]:
        """A saved model's file cannot say who trained it, so an overlap rules out the whole set."""
        saved = self.settings.method
        original = load_model(saved.path) if isinstance(saved, Saved) else None
        if original and (evidence := why_alike(original, cohort.outcome, by_counts=False)):
            why = f"some of these patients trained it ({evidence}), which is no validation"
        return labelled_as(parts, no_validation=why) if why else parts

    def add(
        self, model: Model, cohort: Cohort, settings: PredictionSettings, no_validation: str = ""
    ) -> None:
        """Its predictions for the test patients, or for an external cohort."""
        saved = self.settings.method
        if settings.external and isinstance(saved, Saved) and not saved.recalibrated:
            model = replace(
                load_model(saved.path), name=model.name, origin=None
            )  # on its own scale
        parts, self.records[settings.dataset] = apply_model(model, cohort, settings)
        self.parts += self._unless_seen(parts, cohort, no_validation)

    def add_folds(self, folds: Sequence[Fold], cohort: Cohort, asked: PredictionSettings) -> None:
        years, parts = asked.within(cohort.record["supported_years"]), []
        for fold in sorted(folds, key=lambda own: own.number):
            parts += fold.predictions(self.settings, years)
            if fold.scheme == RECALIBRATION and fold.why_skipped:
                raise BencoxError(f"model {fold.model}, without {fold.name}: {fold.why_skipped}")
            if fold.scheme != RECALIBRATION:  # only a signature's folds say more than their scores
                fitted = fold.fitted and fold.sizes and replace(fold.fitted, training=None)
                self.folds.append(replace(fold, fitted=fitted or None, scored={}))
        if folds and folds[0].scheme == RECALIBRATION:
            seen = {own.about["cause"]: own for own in self.parts if own.about["dataset"] == TEST}
            others = [own for own in self.parts if own.about["dataset"] != TEST]
            self.parts = cross_fitted(parts, seen) + others
        else:
            self.parts += self._unless_seen(parts, cohort, "")


def prediction_table(applied: Mapping[str, Applied]) -> PredictionTable:
    folds = [fold for own in applied.values() for fold in own.folds]
    names: dict[str, dict[str, None]] = {}
    for fold in folds:
        names.setdefault(fold.scheme, {})[fold.name] = None
    return PredictionTable(
        [part for own in applied.values() for part in own.parts],
        {scheme: list(own) for scheme, own in names.items()},
        [SkippedFold(f.scheme, f.name, f.model, f.why_skipped) for f in folds if f.why_skipped],
    )
