"""What recalibration changed in a saved model."""

import math
from collections.abc import Iterator

import pandas as pd

from bencox.arrays import Z_95
from bencox.report.context import Context
from bencox.report.display import labelled, with_interval
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.saved_text import UPDATED
from bencox.report.sources import Sources, Tables


def tables(sources: Sources) -> Tables:
    """With each slope's Wald interval."""
    rows = [
        {**origin, "model": model.name, "cause": cause, **update}
        for model in sources.models
        if (origin := model.origin)
        for cause, update in origin["updates"].items()
    ]
    columns = ["model", "cause", "recalibrate", "patients", "events", "slope", "se"]
    table = pd.DataFrame(rows, columns=columns)
    half = Z_95 * table["se"]
    return {"recalibration": table.assign(lower=table["slope"] - half, upper=table["slope"] + half)}


def section(context: Context) -> Iterator[Part]:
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
