"""Apply a model to held-out or external patients."""

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import event_in_words, events_by_cause
from bencox.errors import counted
from bencox.evaluation.predictions import About, PredictionRecord, Predictions, time_grid
from bencox.model.fitted import Model
from bencox.model.new_patients import Aligned, align, held_out_warnings
from bencox.model.patient_checks import block_warnings, name_flagged, time_warnings, warnings_column
from bencox.model.risk import predict_risks
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import PredictionSettings
from bencox.survival.followup import COMPETING, EVENT


def _external_row(
    model: Model, cohort: Cohort, aligned: Aligned, settings: PredictionSettings
) -> dict[str, object]:
    counts = cohort.record["counts"]
    return {
        "model": model.name,
        "dataset": settings.dataset,
        "standardise": settings.standardise or "model",
        "genes": sum(len(model.features(name)) for name in model.blocks),
        "genes_missing": len(aligned.absent),
        "weight_missing": aligned.absent_weight,
        **{key: count for key, count in counts.items() if not key.startswith("genes")},
        "event": event_in_words(cohort.record),
        "training_event": event_in_words(model.training),
    }


def apply_model(
    model: Model, cohort: Cohort, settings: PredictionSettings
) -> tuple[list[Predictions], PredictionRecord]:
    """Predictions for all causes together, and for each cause that the cohort tells apart."""
    record = PredictionRecord(warnings=[], named_patients=[])
    if settings.external:
        aligned = align(model, cohort.patients, settings.standardise, True, settings.covariates)
        patients, flags, where = aligned.patients, aligned.patient_warnings, settings.dataset
        record["warnings"] = [
            f"{where}: {note}" for note in cohort.record["warnings"]
        ] + aligned.warnings
        record["external"] = _external_row(model, cohort, aligned, settings)
    else:
        patients, flags, where = (
            cohort.patients,
            held_out_warnings(model, cohort.patients),
            "The held-out set",
        )
    horizon, last_day = np.array([[settings.horizon_years], [settings.ibs_years]]) * DAYS_PER_YEAR
    record["warnings"] += (
        time_warnings(model, patients.clinical, np.r_[horizon, last_day])[1]
        + block_warnings(model, patients)[1]
        + model.warnings
    )
    record["named_patients"] = name_flagged(patients.ids, flags, where)
    if flagged := sum(map(bool, flags)):
        record["warnings"].append(
            f"{where} has {counted(flagged, 'patient')} with values unlike the training patients'."
            " They are part of the metrics; the `warnings` column of tables/predictions.tsv names"
            " them."
        )
    outcome, predictions = cohort.outcome, []
    events = {ALL: outcome.event}
    if settings.causes:
        events |= events_by_cause(cohort.patients.clinical, outcome.event, settings.causes)
    risks = predict_risks(model, patients, np.r_[horizon, time_grid(settings.ibs_years)], horizon)
    for cause in (cause for cause in risks if cause in events):
        about = About(
            model=model.name,
            dataset=settings.dataset,
            cause=cause,
            horizon_years=settings.horizon_years,
            ibs_years=settings.ibs_years,
            converged=model.converged,
            ranked_by="risk_score" if model.proportional else "risk",
        )
        columns = {
            "patient_id": np.array(patients.ids),
            "time_days": outcome.time,
            "status": np.where(events[cause], EVENT, COMPETING * outcome.event),
            "risk_score": risks[cause].score,
            "risk": risks[cause].mean[:, 0],
            "risk_lower": risks[cause].lower[:, 0],
            "risk_upper": risks[cause].upper[:, 0],
            "curve": risks[cause].mean[:, 1:],
            "warnings": np.array(warnings_column(model, patients, flags, horizon)),
        }
        predictions.append(Predictions(about, columns))
    return predictions, record
