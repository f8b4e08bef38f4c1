"""Apply a model to held-out or external patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.cohort.cohort import Cohort
from bencox.cohort.outcome import ALL, events_by_cause
from bencox.evaluation.followup import COMPETING, EVENT
from bencox.evaluation.predictions import Predictions, time_grid
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.new_patients import align, follow_up_warnings
from bencox.model.risk import predict_risks


def _suited(
    model: Model, cohort: Cohort, settings: Mapping[str, Any]
) -> tuple[Patients, dict[str, Any]]:
    if not settings["external"]:
        clinical = cohort.patients.clinical
        unseen = {
            item.name: (item.codes(clinical) == -2).sum()
            for item in model.covariates
            if item.levels
        }
        notes = [
            f"{count} held-out patients have a level of {name} that no training patient has, and"
            " get the commonest one."
            for name, count in unseen.items()
            if count
        ]
        return cohort.patients, {"warnings": notes}
    aligned = align(
        model, cohort.patients, settings.get("standardise"), True, settings["covariates"]
    )
    return aligned.patients, {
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
        },
    }


def apply_model(
    model: Model, cohort: Cohort, settings: Mapping[str, Any]
) -> tuple[list[Predictions], dict[str, Any]]:
    """Predictions for all causes together, and for each cause that the cohort tells apart."""
    patients, record = _suited(model, cohort, settings)
    years = {key: settings[key] for key in ("horizon_years", "ibs_years")}
    record["warnings"] += follow_up_warnings(model, max(years.values()))
    record["warnings"] += [
        f"Model {model.name}: {note}."
        for part in model.components
        for note in part.details.get("warnings", [])
    ]
    horizon = np.array([years["horizon_years"] * DAYS_PER_YEAR])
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
            },
        )
        for cause, risks in predict_risks(
            model, patients, np.r_[horizon, time_grid(years["ibs_years"])], horizon
        ).items()
        if cause in events
    ], record
