"""The gene score's effect in each level of a treatment."""

from collections.abc import Iterator

import pandas as pd

from bencox.evaluation.treatment import CAUTION, treatment_table
from bencox.report.context import Context
from bencox.report.display import labelled, with_interval
from bencox.report.document import Note, Part, Section, Table
from bencox.report.sources import Sources, Tables
from bencox.settings.resolved import TreatmentModel


def tables(sources: Sources) -> Tables:
    settings = sources.resolved.settings
    models = {
        name: TreatmentModel(
            components=plan.components,
            imputations=plan.imputations_under(settings),
            seed=settings.seed,
        )
        for name, plan in sources.resolved.models.items()
    }
    name, repeats = str(settings.treatment), sources.predictions.repeats()
    declared = sources.resolved.cohort.covariates[name]
    return {"treatment": treatment_table(repeats, sources.cohort, name, declared, models)}


def section(context: Context) -> Iterator[Part]:
    if (table := context.table("treatment")).empty:
        return
    labels, name = context.labels, table["treatment"].iloc[0]
    table = table.sort_values("cause", key=lambda own: own != context.leading_cause, kind="stable")
    rows = [
        {
            "model": row["model"],
            "cause": row["cause"],
            "Level": labels.level(name, row["level"]),
            "Patients": row["patients"],
            "Events": row["events"],
            "Hazard ratio": with_interval(row["hazard_ratio"], row["lower"], row["upper"], 2),
            "Ratio to the reference": (
                "reference"
                if row["level"] == row["reference"]
                else with_interval(row["ratio"], row["ratio_lower"], row["ratio_upper"], 2)
            ),
            "p_value": row["p_value"],
            "note": row["note"],
        }
        for row in table.to_dict("records")
    ]
    by = f"{context.noun} score by {labels.covariate(name, start=False)}"
    yield Section("treatment", f"The {by}")
    yield Table(
        "treatment_effects",
        f"Hazard ratios per SD of the out-of-fold {by}.",
        labelled(pd.DataFrame(rows), labels),
        "With 95% intervals. The p value tests that all levels have the same.",
    )
    yield Note([CAUTION])
