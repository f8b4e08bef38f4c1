"""Whether the gene score's effect differs by treatment, from out-of-fold scores.

A score that was fitted to a patient's own outcome would flatter every effect. See
docs/method.md.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import outcome_of_cause
from bencox.errors import CannotFit, counted
from bencox.evaluation.prediction_table import NO_LEVEL, Repeats, cohort_rows, level_members
from bencox.evaluation.predictions import OUT_OF_FOLD_VARIANCE, Predictions
from bencox.evaluation.score_slopes import adjustment_for, fit_slopes, hazard_ratio
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.labels import label_key
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.resolved import ComponentSettings, TreatmentModel

CAUTION = (
    "Unless the treatment was assigned at random, treated and untreated patients differ in ways"
    " that no covariate records, so a difference in the score's effect does not show who benefits"
    " from it. A wide interval does not show that the effects are equal."
)
COLUMNS = [
    *("model", "cause", "treatment", "level", "patients", "events"),
    *("hazard_ratio", "lower", "upper"),
    *("reference", "ratio", "ratio_lower", "ratio_upper", "p_value", "adjusted_for", "note"),
]
Row = dict[str, object]


def mean_gene_score(repeats: Sequence[Predictions], cohort: Cohort) -> Array:
    """The blocks' part of each patient's score, averaged over the repeats; NaN without any."""
    total, count = np.zeros((2, len(cohort)))
    for part in repeats:
        rows = cohort_rows(cohort, part)
        total[rows] += sum(part.block_scores.values())
        count[rows] += 1
    return total / np.where(count > 0, count, np.nan)


def _effects(levels: Sequence[str], slopes: Array, covariance: Array) -> dict[str, Row]:
    """By level. The first is the reference."""
    each = np.eye(len(levels))
    contrasts, effects = each[1:] - each[0], dict[str, Row]()
    for level, weights in zip(levels, each, strict=True):
        ratios = hazard_ratio(weights, slopes, covariance)
        effects[level] = dict(zip(("hazard_ratio", "lower", "upper"), ratios, strict=True))
    if len(levels) < 2:
        effects[levels[0]]["note"] = "no other level has enough events to compare it with"
        return effects
    for level, weights in zip(levels[1:], contrasts, strict=True):
        ratios = hazard_ratio(weights, slopes, covariance)
        effects[level] |= dict(zip(("ratio", "ratio_lower", "ratio_upper"), ratios, strict=True))
    gaps = contrasts @ slopes
    wald = gaps @ np.linalg.solve(contrasts @ covariance @ contrasts.T, gaps)
    shared = {"reference": levels[0], "p_value": chdtrc(len(gaps), wald)}
    return {level: own | shared for level, own in effects.items()}


def _reference_first(levels: Mapping[str, Array], declared: CovariateSettings) -> dict[str, Array]:
    """The declared reference or, if it is not among these levels, the commonest."""
    wanted = None if declared.reference is None else label_key(declared.reference)
    first = max(levels, key=lambda level: (label_key(level) == wanted, levels[level].sum()))
    return {first: levels[first], **levels}


def _component_rows(
    cohort: Cohort,
    score: Array,
    component: ComponentSettings,
    name: str,
    declared: CovariateSettings,
    model: TreatmentModel,
) -> Iterator[Row]:
    clinical, scored = cohort.patients.clinical, ~np.isnan(score)
    event = outcome_of_cause(clinical, cohort.outcome, component.cause, component.causes).event
    levels, lacking = level_members(clinical, declared)
    results: dict[str, Row] = {NO_LEVEL: {"note": f"these patients lack {name}, and are left out"}}
    usable = {}
    for level, members in levels.items():
        if (events := event[members & scored].sum()) >= FEWEST_FOR_AN_INTERVAL:
            usable[level] = members & scored
        else:
            results[level] = {
                "note": f"it would rest on {counted(events, 'event')}, and needs"
                f" {FEWEST_FOR_AN_INTERVAL}, so these patients are left out"
            }
    treatment = {} if name in component.strata else {name: declared}
    adjustment = adjustment_for(component, component.covariates | treatment, component.strata)
    if usable:
        usable = _reference_first(usable, declared)
        try:
            results |= _effects(
                list(usable),
                *fit_slopes(
                    cohort,
                    score,
                    usable,
                    adjustment,
                    OUT_OF_FOLD_VARIANCE,
                    model.imputations,
                    model.seed,
                ),
            )
        except CannotFit as error:
            results |= {level: {"note": str(error).rstrip(".")} for level in usable}
    for level, members in (levels | ({NO_LEVEL: lacking} if lacking.any() else {})).items():
        notes = [str(results[level].get("note", ""))]
        if unscored := (members & ~scored).sum():
            notes.append(
                f"left out, with no out-of-fold prediction: {counted(unscored, 'patient')}"
            )
        yield results[level] | {
            "level": level,
            "patients": int((members & scored).sum()),
            "events": int(event[members & scored].sum()),
            "adjusted_for": ", ".join([*adjustment.covariates, *adjustment.strata]),
            "note": "; ".join(filter(None, notes)),
        }


def treatment_table(
    repeats: Repeats,
    cohort: Cohort,
    name: str,
    declared: CovariateSettings,
    models: Mapping[str, TreatmentModel],
) -> pd.DataFrame:
    """For each model and cause that has a gene score, a row for each level of the treatment."""
    rows = []
    for model, own in models.items():
        for component in (part for part in own.components if part.used_blocks):
            score = mean_gene_score(repeats.get((model, component.cause), []), cohort)
            rows += [
                row | {"model": model, "cause": component.cause, "treatment": name}
                for row in _component_rows(cohort, score, component, name, declared, own)
            ]
    return pd.DataFrame(rows, columns=COLUMNS)
