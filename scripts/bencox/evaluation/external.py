"""An external cohort: who in it is truly external, and which models it can support."""

from dataclasses import replace

import numpy as np

from bencox.arrays import Array
from bencox.cohort.cohort import FEWEST_PATIENTS, Cohort
from bencox.cohort.outcome import event_in_words
from bencox.errors import counted, listing
from bencox.inputs.genes import match_genes
from bencox.labels import name_key
from bencox.model.fitted import Model
from bencox.model.given_score import score_item
from bencox.model.new_patients import Aligned
from bencox.model.overlap import BEYOND_CHANCE, days_match, on_the_same_day, steps_of_the_grid
from bencox.prepare.covariates import covariate_numbers
from bencox.settings.resolved import PredictionSettings
from bencox.survival.outcome import Outcome

# Leaving out strangers for their outcomes would bias the rest, so few may be lost with the copies:
MOST_TIED = 0.05  # at one time, such as the end of both studies
MOST_BY_CHANCE = 0.1  # in all
# Of the patients who share an id. If fewer share their time too, they do so by chance.
LEAST_AGREEING = 0.2


def _matched_by_id(train: Cohort, other: Cohort) -> Array:
    """Two studies may both number their patients from 1, so the times must agree too: by rank, as
    they do after a longer follow-up, or else in a time that is one training patient's alone."""
    row_of = {name_key(name): row for row, name in enumerate(train.patients.ids)}
    rows = np.array([row_of.get(name_key(name), -1) for name in other.patients.ids])
    shared, times = rows >= 0, train.outcome.time
    ranks = [
        np.searchsorted(np.sort(own), own)
        for own in (times[rows[shared]], other.outcome.time[shared])
    ]
    varied = shared.any() and all(map(np.ptp, ranks))
    if varied and np.corrcoef(ranks[0], ranks[1])[0, 1] * np.sqrt(shared.sum()) > BEYOND_CHANCE:
        return shared
    alone = np.isin(times, np.unique(times)[np.unique(times, return_counts=True)[1] == 1])
    same = shared & alone[rows] & (times[rows] == other.outcome.time)
    return same & (same.sum() >= LEAST_AGREEING * shared.sum())


def _same_outcome(train: Outcome, other: Outcome, later: float = 0) -> Array:
    died, censored = (
        on_the_same_day(other.time + later, train.time[own]) for own in (train.event, ~train.event)
    )
    return np.where(other.event, died, censored)


def _matched_by_outcome(train: Outcome, other: Outcome) -> tuple[Array, bool]:
    """Nobody, unless far more of their times match than chance allows; and whether a match tells
    a copy from a stranger. Moved times show how often a stranger matches."""
    pairs = (train.time, other.time), (train.time[train.event], other.time[other.event])
    if not any(days_match(*own) for own in pairs):
        return np.zeros(len(other), bool), True
    same = _same_outcome(train, other)
    tied = np.unique(other.time[same], return_counts=True)[1].max(initial=0) / len(other)
    steps = steps_of_the_grid(np.r_[train.time, other.time], 0.02)
    by_chance = np.mean([_same_outcome(train, other, step).mean() for step in steps])
    return same, tied <= MOST_TIED and by_chance <= MOST_BY_CHANCE


def without_training_patients(other: Cohort, train: Cohort) -> tuple[Cohort, str]:
    """An external cohort, less those of the training cohort, who are counted in its record. If it
    cannot do without them, it stays whole, with the reason that it is no validation."""
    seen = _matched_by_id(train, other)
    rest = np.flatnonzero(~seen)
    seen[rest], told_apart = _matched_by_outcome(train.outcome, other.outcome.take(rest))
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
