"""Models that come from a file: how they meet this cohort."""

from collections.abc import Iterator

import pandas as pd

from bencox.report.context import Context
from bencox.report.document import Note, Part, Section, Table
from bencox.report.sources import Sources, Tables

COLUMNS = [
    *("model", "file", "sha256", "format", "saved_name", "training_patients", "training_events"),
    *("event", "training_event", "standardise", "recalibrate"),
    *("genes", "genes_missing", "weight_missing", "missing", "overlap"),
]
SCALING = {"cohort": "Within this cohort", "model": "As in its file"}
MOST_NAMED = 40  # tables/saved_models.tsv has them all


def section(context: Context) -> Iterator[Part]:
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


def tables(sources: Sources) -> Tables:
    """What each file holds, beside what the cohort does."""
    rows = [
        {
            **origin,
            "model": model.name,
            "saved_name": origin["name"],
            "genes": origin["features"],
            "genes_missing": len(origin["absent"]),
            "weight_missing": origin["absent_weight"],
            "missing": ", ".join(origin["absent"]),
        }
        for model in sources.models
        if (origin := model.origin)
    ]
    return {"saved_models": pd.DataFrame(rows, columns=COLUMNS)}
