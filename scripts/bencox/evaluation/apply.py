"""Apply a model to held-out or external patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import ALL, event_in_words, events_by_cause
from bencox.errors import counted
from bencox.evaluation.followup import COMPETING, EVENT
from bencox.evaluation.predictions import Predictions, time_grid
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.new_patients import align, gene_table
from bencox.model.patient_checks import (
    covariate_warnings,
    gene_warnings,
    name_flagged,
    time_warnings,
)
from bencox.model.risk import predict_risks


def _suited(
    model: Model, cohort: Cohort, settings: Mapping[str, Any]
) -> tuple[Patients, list[list[str]], dict[str, Any]]:
    """The patients on the model's scale, what looks wrong with each, and a record."""
    if not settings["external"]:
        scaling, _ = gene_table(model)
        values = scaling.columns_of(cohort.patients.expression)
        genes = gene_warnings(values, (values - scaling.mean) / scaling.sd, scaling)
        covariates = covariate_warnings(model, cohort.patients.clinical)
        flags = [a + b for a, b in zip(genes, covariates, strict=True)]
        return cohort.patients, flags, {"warnings": []}
    aligned = align(
        model, cohort.patients, settings.get("standardise"), True, settings["covariates"]
    )
    return (
        aligned.patients,
        aligned.patient_warnings,
        {
            "warnings": (
                [f"{settings['dataset']}: {note}" for note in cohort.record["warnings"]]
                + aligned.warnings
            ),
            "external": {
                "model": model.name,
                "dataset": settings["dataset"],
                "standardise": settings.get("standardise", "model"),
                "genes": len(model.genes),
                "genes_missing": len(aligned.absent),
                "weight_missing": aligned.absent_weight,
                **{
                    key: count
                    for key, count in cohort.record["counts"].items()
                    if not key.startswith("genes")
                },
                "event": event_in_words(cohort.record),
                "training_event": event_in_words(model.training),
            },
        },
    )


def apply_model(
    model: Model, cohort: Cohort, settings: Mapping[str, Any]
) -> tuple[list[Predictions], dict[str, Any]]:
    """Predictions for all causes together, and for each cause that the cohort tells apart."""
    patients, flags, record = _suited(model, cohort, settings)
    years = {key: settings[key] for key in ("horizon_years", "ibs_years")}
    horizon = np.array([years["horizon_years"] * DAYS_PER_YEAR])
    unsupported, _ = time_warnings(model, patients.clinical, horizon)
    both_times = np.array(list(years.values())) * DAYS_PER_YEAR
    record["warnings"] += time_warnings(model, patients.clinical, both_times)[1] + model.warnings
    where = settings["dataset"] if settings["external"] else "The held-out set"
    record["named_patients"] = name_flagged(patients.ids, flags, where)
    if flagged := sum(map(bool, flags)):
        record["warnings"].append(
            f"{where} has {counted(flagged, 'patient')} with values unlike the training patients'."
            " They are part of the metrics; the `warnings` column of tables/predictions.tsv names"
            " them."
        )
    events = {ALL: cohort.event}
    if settings.get("causes"):
        events |= events_by_cause(cohort.patients.clinical, cohort.event, settings["causes"])
    about = {
        "model": model.name,
        "dataset": settings["dataset"],
        "converged": model.converged,
        "ranked_by": "risk_score" if model.proportional else "risk",
        **years,
    }
    return [
        Predictions(
            {**about, "cause": cause},
            {
                "patient_id": np.array(patients.ids),
                "time_days": cohort.time,
                "status": np.where(events[cause], EVENT, COMPETING * cohort.event),
                "risk_score": risks.score,
                "risk": risks.mean[:, 0],
                "risk_lower": risks.lower[:, 0],
                "risk_upper": risks.upper[:, 0],
                "curve": risks.mean[:, 1:],
                "warnings": np.array(
                    ["; ".join(a + b) for a, b in zip(flags, unsupported, strict=True)]
                ),
            },
        )
        for cause, risks in predict_risks(
            model, patients, np.r_[horizon, time_grid(years["ibs_years"])], horizon
        ).items()
        if cause in events
    ], record
