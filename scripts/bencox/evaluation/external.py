"""Which models an external cohort can support, and its rows of tables/external.tsv."""

import numpy as np

from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import event_in_words
from bencox.errors import counted, listing
from bencox.inputs.genes import match_genes
from bencox.model.fitted import Model
from bencox.model.given_score import score_item
from bencox.model.new_patients import Aligned
from bencox.prepare.covariates import covariate_numbers
from bencox.settings.resolved import PredictionSettings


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
    counts = cohort.record["counts"]
    return {
        "model": model.name,
        "dataset": settings.dataset,
        "standardise": settings.standardise or "model",
        "genes": sum(len(model.features(name)) for name in model.blocks),
        "genes_missing": None if isinstance(aligned, str) else len(aligned.absent),
        "weight_missing": None if isinstance(aligned, str) else aligned.absent_weight,
        **{key: count for key, count in counts.items() if not key.startswith("genes")},
        "event": event_in_words(cohort.record),
        "training_event": event_in_words(model.training),
        "not_scored": aligned if isinstance(aligned, str) else "",
    }
