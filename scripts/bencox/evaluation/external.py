"""An external cohort: who in it is truly external, and which models it can support."""

from dataclasses import replace

import numpy as np

from bencox.cohort.cohort import FEWEST_PATIENTS, Cohort
from bencox.cohort.outcome import event_in_words
from bencox.cohort.overlap import shared_patients
from bencox.errors import counted, listing
from bencox.inputs.genes import match_genes
from bencox.model.fitted import Model
from bencox.model.given_score import score_item
from bencox.model.new_patients import Aligned
from bencox.prepare.covariates import covariate_numbers
from bencox.settings.resolved import PredictionSettings


def without_training_patients(other: Cohort, train: Cohort) -> tuple[Cohort, str]:
    """An external cohort, less those of the training cohort, who are counted in its record. If it
    cannot do without them, it stays whole, with the reason that it is no validation."""
    each = [shared_patients(own, other) for own in dict(train.studies()).values() or [train]]
    seen, told_apart = np.any([mask for mask, _ in each], axis=0), all(told for _, told in each)
    if not seen.any():
        return other, ""
    kept = other.take(np.flatnonzero(~seen))
    found = (
        f"{seen.sum():,} of its {len(other):,} patients match patients of the training cohort, by"
        " their ids or outcomes"
    )
    if len(kept) < FEWEST_PATIENTS or not kept.outcome.events or not told_apart:
        return other, f"{found}, so it is not external"
    counts = {
        key: n for key, n in other.record["counts"].items() if key not in ("patients", "events")
    }
    counts |= {
        "patients_in_training": int(seen.sum()),
        "patients": len(kept),
        "events": kept.outcome.events,
    }
    note = f"{found}, and are left out."
    record = other.record.copy()
    record.update({"counts": counts, "warnings": [*record["warnings"], note]})
    return replace(kept, record=record), ""


def _why_no_score(model: Model, cohort: Cohort, settings: PredictionSettings) -> str | None:
    if not (item := score_item(model)):
        return None
    declared, clinical = settings.covariates.get(item.name, item.declared), cohort.patients.clinical
    if item.name not in settings.covariates and not clinical.has(declared.column):
        return f"the cohort has no column '{declared.column}'"
    if lacking := np.isnan(covariate_numbers(clinical, declared)).sum():
        return (
            f"the score is missing for {counted(lacking, 'patient')}, whom the cohort's `include`"
            " can leave out"
        )
    return None


def why_unsupported(model: Model, cohort: Cohort, settings: PredictionSettings) -> str | None:
    """What the cohort lacks altogether. Values that look wrong are errors, and no such reason."""
    if settings.undeclared:
        return f"the cohort lacks {settings.undeclared}"
    for name, block in cohort.patients.blocks.items():
        features = model.features(name)
        unmatched = all(at is None for at in match_genes(features, block.genes))
        if features and unmatched and not block.absent_is_zero:
            names = listing((feature.name for feature in features), 3)
            return f"the cohort's block {name} has none of the model's features, {names}"
    return _why_no_score(model, cohort, settings)


def external_row(
    model: Model, cohort: Cohort, settings: PredictionSettings, aligned: Aligned | str
) -> dict[str, object]:
    """`aligned` holds the patients as they were scored, or the reason that they were not."""
    counts, rescaled = cohort.record["counts"], model.platform
    lost, weight = (rescaled["absent"], rescaled["absent_weight"]) if rescaled else ([], 0)
    return {
        "model": model.name,
        "dataset": settings.dataset,
        "standardise": "cohort" if rescaled else settings.standardise or "model",
        "genes": len(lost) + sum(len(model.features(name)) for name in model.blocks),
        "genes_missing": None if isinstance(aligned, str) else len(lost + aligned.absent),
        "weight_missing": None if isinstance(aligned, str) else weight + aligned.absent_weight,
        **{key: count for key, count in counts.items() if not key.startswith("genes")},
        "event": event_in_words(cohort.record),
        "training_event": event_in_words(model.training),
        "not_scored": aligned if isinstance(aligned, str) else "",
    }
