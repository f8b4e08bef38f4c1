"""Apply a model to held-out or external patients: first their scores, then their risks."""

from dataclasses import dataclass, replace

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, chunks
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import events_by_cause
from bencox.errors import counted
from bencox.evaluation.external import external_row, why_unsupported
from bencox.evaluation.predictions import (
    BLOCK_SCORE,
    About,
    PredictionRecord,
    Predictions,
    time_grid,
)
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.given_score import given_score, score_item
from bencox.model.limits import interval_notes
from bencox.model.new_patients import align, held_out_warnings
from bencox.model.patient_checks import block_warnings, name_flagged, time_warnings
from bencox.model.risk import LinearPredictors, predict_risks
from bencox.model.risk_groups import NOT_STORED, assign_risk_groups
from bencox.model.studies import for_new_study, for_platform
from bencox.settings.analyses import Horizons
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import PredictionSettings
from bencox.survival.followup import COMPETING, EVENT


@dataclass(frozen=True)
class Scored:
    """All that a model's coefficients have to say of some patients, whatever the horizon."""

    dataset: str
    patients: LinearPredictors
    columns: dict[str, dict[str, Array]]  # of `Predictions`, by each cause that the cohort knows
    notes: list[list[str]]  # for each patient
    record: PredictionRecord


def _block_scores(model: Model, cause: str, patients: Patients) -> dict[str, Array]:
    """Each block's part of a cause's risk score. All causes together have no score."""
    count = len(patients.ids)
    part = next((own for own in model.components if own.cause == cause), None)
    scores = {name: np.full(count, 0.0 if part else np.nan) for name in model.blocks}
    if part:
        for name, scaling in part.predictors.blocks.items():
            coefficients = part.mean[part.predictors.block_terms[name]]
            for rows in chunks(count, len(coefficients)):
                batch = patients.blocks[name].take(range(count)[rows])
                scores[name][rows] = scaling.standardise(batch) @ coefficients
    return {BLOCK_SCORE + name: own.round(10) for name, own in scores.items()}


def _uninformed(model: Model, patients: Patients) -> Array:
    """A mask of those for whom every one of the model's predictors is imputed."""
    lacking = [item.gaps(patients.clinical) for item in model.covariates]
    lacking += [patients.blocks[name].lacking for name in model.blocks]
    return np.all(lacking, axis=0) if lacking else np.zeros(len(patients.ids), bool)


def _for_external(
    model: Model, patients: Patients, settings: PredictionSettings
) -> tuple[Model, PredictionSettings]:
    """A model of several studies has no scale of its own, so by default it takes the cohort's."""
    if not model.studies or settings.standardise == "model":
        return for_new_study(model), settings
    return for_platform(model, patients), settings.only(PredictionSettings, standardise=None)


def score(model: Model, cohort: Cohort, settings: PredictionSettings) -> Scored:
    record, where = PredictionRecord(warnings=[], named_patients=[]), "The held-out set"
    patients, outcome = cohort.patients, cohort.outcome
    if settings.external:
        model, settings = _for_external(model, patients, settings)
        aligned = align(model, patients, settings.standardise, True, settings.covariates)
        patients, flags, where = aligned.patients, aligned.patient_warnings, settings.dataset
        record["warnings"] = [f"{where}: {note}" for note in cohort.record["warnings"]]
        record["warnings"] += aligned.warnings
        record["external"] = external_row(model, cohort, settings, aligned)
    elif model.origin:  # it has this cohort's scale by now, but its levels may be others
        aligned = align(model, patients, "model", True)
        patients, flags, where = aligned.patients, aligned.patient_warnings, "The test set"
        record["warnings"] = aligned.warnings
    else:
        flags = held_out_warnings(model, patients)
    lacking, summary = block_warnings(model, patients)
    record["warnings"] += summary + model.warnings
    record["named_patients"] = name_flagged(patients.ids, flags, where)
    if flagged := sum(map(bool, flags)):
        record["warnings"].append(
            f"{where} has {counted(flagged, 'patient')} with values unlike the training patients'."
            " They are part of the metrics; the column of warnings of tables/predictions.tsv names"
            " them."
        )
    events = {ALL: outcome.event}
    if settings.causes:
        events |= events_by_cause(cohort.patients.clinical, outcome.event, settings.causes)
    strata = {part.cause: part.predictors.stratum(patients.clinical) for part in model.components}
    optional = {"entry_days": outcome.entry, "given_score": given_score(model, patients.clinical)}
    columns = {
        cause: {
            "patient_id": np.array(patients.ids),
            "time_days": outcome.time,
            "status": np.where(events[cause], EVENT, COMPETING * outcome.event),
            "uninformed": _uninformed(model, patients),
            **_block_scores(model, cause, patients),
            **({"stratum": strata[cause]} if cause in strata else {}),
            **{name: values for name, values in optional.items() if values is not None},
        }
        for cause in model.causes
        if cause in events
    }
    each = zip(flags, lacking, interval_notes(model, patients), strict=True)
    notes = [[*own, *blocks, *filter(None, [interval])] for own, blocks, interval in each]
    return Scored(settings.dataset, LinearPredictors.of(model, patients), columns, notes, record)


def _ranked_by_score(model: Model, cause: str) -> bool:
    """An existing score ranks for its own cause, and so for all causes together."""
    if score_item(model):
        return cause in (ALL, model.settings.get("cause"))
    return model.proportional


def predictions_at(
    model: Model, scored: Scored, years: Horizons
) -> tuple[list[Predictions], PredictionRecord]:
    """For all causes together, and for each cause that the cohort tells apart. The model need no
    longer have its coefficients' draws."""
    patients, record = scored.patients, scored.record.copy()
    horizon, last_day = np.array([[years.horizon_years], [years.ibs_years]]) * DAYS_PER_YEAR
    unsupported = time_warnings(model, patients.clinical, np.r_[horizon, last_day])[1]
    no_groups = [] if model.risk_groups else [f"Model {model.name} {NOT_STORED}."]
    record["warnings"] = record["warnings"] + unsupported + no_groups
    notes = zip(scored.notes, time_warnings(model, patients.clinical, horizon)[0], strict=True)
    warnings = np.array(["; ".join(own + more) for own, more in notes])
    days, predictions = np.r_[horizon, time_grid(years.ibs_years)], []
    risks = predict_risks(model, patients, days, horizon)
    groups = assign_risk_groups(model, patients, (risks, days))
    for cause, columns in scored.columns.items():
        about = About(
            model=model.name,
            dataset=scored.dataset,
            cause=cause,
            horizon_years=years.horizon_years,
            ibs_years=years.ibs_years,
            converged=model.converged,
            ranked_by="risk_score" if _ranked_by_score(model, cause) else "risk",
        )
        if rule := model.risk_groups.get(cause):
            about["cuts"] = [rule.cuts]
        columns = columns | {
            "risk_score": risks[cause].score,
            "risk": risks[cause].mean[:, 0],
            "risk_lower": risks[cause].lower[:, 0],
            "risk_upper": risks[cause].upper[:, 0],
            "curve": risks[cause].mean[:, 1:],
            "warnings": warnings,
            "risk_group": groups[cause],
        }
        predictions.append(Predictions(about, columns))
    return predictions, record


def labelled_as(parts: list[Predictions], **about: object) -> list[Predictions]:
    return [replace(own, about=own.about | about) for own in parts]  # type: ignore[arg-type]


def apply_model(
    model: Model, cohort: Cohort, settings: PredictionSettings
) -> tuple[list[Predictions], PredictionRecord]:
    """No predictions, if an external cohort cannot support the model: the record says why."""
    if settings.external and (reason := why_unsupported(model, cohort, settings)):
        return [], PredictionRecord(
            warnings=[f"Model {model.name} is not scored in {settings.dataset}: {reason}."],
            named_patients=[],
            external=external_row(model, cohort, settings, reason),
        )
    years = settings.within(cohort.record["supported_years"])
    return predictions_at(model, score(model, cohort, settings), years)
