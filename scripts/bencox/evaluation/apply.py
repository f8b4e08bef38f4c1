"""Apply a model to held-out or external patients."""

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
from bencox.model.new_patients import align, held_out_warnings
from bencox.model.patient_checks import block_warnings, name_flagged, time_warnings, warnings_column
from bencox.model.risk import predict_risks
from bencox.model.risk_groups import NOT_STORED, assign_risk_groups
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import PredictionSettings
from bencox.survival.followup import COMPETING, EVENT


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


def _ranked_by_score(model: Model, cause: str) -> bool:
    """An existing score ranks for its own cause, and so for all causes together."""
    if score_item(model):
        return cause in (ALL, model.settings.get("cause"))
    return model.proportional


def apply_model(
    model: Model, cohort: Cohort, settings: PredictionSettings
) -> tuple[list[Predictions], PredictionRecord]:
    """Predictions for all causes together, and for each cause that the cohort tells apart.

    None, if an external cohort cannot support the model: the record says why.
    """
    record = PredictionRecord(warnings=[], named_patients=[])
    if settings.external and (reason := why_unsupported(model, cohort, settings)):
        record["warnings"] = [f"Model {model.name} is not scored in {settings.dataset}: {reason}."]
        record["external"] = external_row(model, cohort, settings, reason)
        return [], record
    if settings.external:
        aligned = align(model, cohort.patients, settings.standardise, True, settings.covariates)
        patients, flags, where = aligned.patients, aligned.patient_warnings, settings.dataset
        record["warnings"] = [
            f"{where}: {note}" for note in cohort.record["warnings"]
        ] + aligned.warnings
        record["external"] = external_row(model, cohort, settings, aligned)
    elif model.origin:  # it has this cohort's scale by now, but its levels may be others
        aligned = align(model, cohort.patients, "model", True)
        patients, flags, where = aligned.patients, aligned.patient_warnings, "The test set"
        record["warnings"] = aligned.warnings
    else:
        patients, flags, where = (
            cohort.patients,
            held_out_warnings(model, cohort.patients),
            "The held-out set",
        )
    years = settings.within(cohort.record["supported_years"])
    horizon, last_day = np.array([[years.horizon_years], [years.ibs_years]]) * DAYS_PER_YEAR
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
    days = np.r_[horizon, time_grid(years.ibs_years)]
    risks = predict_risks(model, patients, days, horizon)
    groups = assign_risk_groups(model, patients, (risks, days))
    if not model.risk_groups:
        record["warnings"].append(f"Model {model.name} {NOT_STORED}.")
    optional = {"entry_days": outcome.entry, "given_score": given_score(model, patients.clinical)}
    for cause in (cause for cause in risks if cause in events):
        about = About(
            model=model.name,
            dataset=settings.dataset,
            cause=cause,
            horizon_years=years.horizon_years,
            ibs_years=years.ibs_years,
            converged=model.converged,
            ranked_by="risk_score" if _ranked_by_score(model, cause) else "risk",
        )
        if rule := model.risk_groups.get(cause):
            about["cuts"] = [rule.cuts]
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
            "risk_group": groups[cause],
            **_block_scores(model, cause, patients),
            **{name: values for name, values in optional.items() if values is not None},
        }
        predictions.append(Predictions(about, columns))
    return predictions, record
