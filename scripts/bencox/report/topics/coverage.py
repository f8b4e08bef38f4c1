"""How many of each model's features each study measured."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bencox.model.fitted import Component
from bencox.prepare.scaling import moments
from bencox.report.context import Context
from bencox.report.document import Part, Table
from bencox.report.metric_tables import grid_frame
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import ALL

COLUMNS = ["model", "cause", "study", "block", "features", "measured", "weight"]


def _coverage(part: Component, study: str, sources: Sources) -> Iterator[tuple[object, ...]]:
    """A published signature is measured against all the genes that its file lists."""
    for name, scaling in part.predictors.of_study(study).blocks.items():
        block, measured = sources.cohort.patients.blocks[name], ~np.isnan(scaling.mean)
        if scaling.kind != "continuous" and block.studies:  # these share one scaling
            measured = moments(scaling.columns_of(own := block.take(block.studies[study])))[
                2
            ] < len(own.ids)
        weights = np.abs(part.mean[part.predictors.block_terms[name]])
        share = weights @ measured / weights.sum() if weights.any() else measured.mean()
        listed = part.details.get("listed", len(measured))
        yield study, name, listed, measured.sum(), share * part.details.get("listed_weight", 1)


def tables(sources: Sources) -> Tables:
    resolved = sources.resolved
    rows = [
        (model.name, part.cause, *row)
        for model in sources.models
        if resolved.studies or model.name in resolved.published
        for part in model.components
        for study in resolved.studies or [resolved.settings.cohort]
        for row in _coverage(part, study, sources)
    ]
    return {"coverage": pd.DataFrame(rows, columns=COLUMNS)}


def section(context: Context) -> Iterator[Part]:
    labels, table = context.labels, context.table("coverage")
    grid: dict[str, dict[str, str]] = defaultdict(dict)
    for row in table.to_dict("records"):
        heading = labels.model(row["model"])
        heading += "" if row["cause"] == ALL else f", {labels.cause(row['cause'], False)}"
        heading += f": {labels.block(row['block'], False)}" if table["block"].nunique() > 1 else ""
        text = f"{row['measured']:,} of {row['features']:,}\n{row['weight']:.0%} of the weight"
        grid[labels.study(row["study"])][heading] = text
    yield Table(
        "coverage",
        f"Each model's {context.noun}s that each study measured.",
        grid_frame(grid, "Study"),
        "The others count as the study's average. Weight is the sum of absolute coefficients.",
    )
