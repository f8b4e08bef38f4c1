"""Models that come from a file: how they meet this cohort, and what recalibration changed."""

import math
from collections.abc import Iterator

import pandas as pd

from bencox.report.context import Context
from bencox.report.display import labelled, with_interval
from bencox.report.document import Note, Paragraph, Part, Section, Table
from bencox.report.saved_text import UPDATED

SCALING = {"cohort": "Within this cohort", "model": "As in its file"}
MOST_NAMED = 40  # tables/saved_models.tsv has them all


def validation(context: Context) -> Iterator[Part]:
    if (rows := context.table("saved_models")).empty:
        return
    labels, noun = context.labels, context.noun
    facts = {
        "File": rows["file"],
        "Its training patients": rows["training_patients"],
        "Its training events": rows["training_events"],
        "Event in training": rows["training_event"],
        "Event here": rows["event"],
    }
    if rows["genes"].any():
        facts |= {
            f"{noun.capitalize()}s in the file": rows["genes"],
            "Absent here": rows["genes_missing"],
            "Their weight": rows["weight_missing"].map("{:.0%}".format),
            "Standardised": rows["standardise"].map(SCALING),
        }
    # Models that differ only in their recalibration share a column.
    shared = pd.DataFrame(facts).groupby([rows["sha256"], rows["standardise"]], sort=False)
    table = pd.DataFrame({"Model": list(facts)})
    for _, own in shared:
        table[", ".join(map(labels.model, rows["model"][own.index]))] = own.iloc[0].tolist()
    yield Section("validation", "The saved models")
    yield Table(
        "saved_models",
        "Each saved model beside this cohort.",
        table,
        "Check that the two events mean the same."
        + (
            " Weight is the share of the sum of absolute coefficients."
            if rows["genes"].any()
            else ""
        ),
        [
            f"Of {row['file']}, the cohort lacks {row['missing']}."
            for row in rows.dropna(subset="missing").drop_duplicates("missing").to_dict("records")
            if row["genes_missing"] <= MOST_NAMED
        ],
    )
    if folds := context.resolved.recalibration_folds:
        yield Note(
            [
                "Everyone is a test patient. So that a recalibrated model is not judged on its own"
                f" data, each patient's risk comes from a recalibration in the other {folds - 1} of"
                f" {folds} folds. That alone can move its C a little."
            ]
        )


def recalibration(context: Context) -> Iterator[Part]:
    if (rows := context.table("recalibration")).empty:
        return
    slopes = [
        "not estimated"
        if math.isnan(row["slope"])
        else with_interval(row["slope"], row["lower"], row["upper"], 2)
        for row in rows.to_dict("records")
    ]
    table = rows[["model", "cause"]].assign(
        Updated=rows["recalibrate"].map(UPDATED).str.capitalize(),
        Patients=rows["patients"],
        Events=rows["events"],
    )
    note = ""
    if rows["slope"].notna().any():
        table["Slope"] = slopes
        note = (
            "The slope multiplies every coefficient, and has a 95% Wald interval. Below 1, the"
            " saved model's effects were too strong for this cohort."
        )
    files = ", ".join(f"models/{name}.bencox" for name in rows["model"].unique())
    yield Section("recalibration", "Recalibration")
    yield Table("updates", "The recalibrated models.", labelled(table, context.labels), note)
    yield Paragraph(
        f"These are saved as {files}. They take new patients' values on this cohort's scale, and"
        " keep the original's risk groups. Recalibration suits a model to this cohort, and is no"
        " evidence that it suits another."
    )
