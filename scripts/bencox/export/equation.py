"""`--to csv`: a model's whole equation, as tables below one another. See docs/export.md."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bencox.arrays import DAYS_PER_YEAR
from bencox.export import equation_tables as tables
from bencox.export.description import (
    RESEARCH_ONLY,
    Description,
    cautions,
    describe,
    rewriting_note,
)
from bencox.export.equation_steps import steps
from bencox.export.equation_tables import Row
from bencox.export.invented import DESCRIBED, invented_patients, mean_risks
from bencox.export.opening import opening
from bencox.export.plug_in import baseline_survival
from bencox.export.risk_equation import RiskEquation, risk_equation
from bencox.files import escape_formula
from bencox.inputs.expression import term_name
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.old_formats import migrated
from bencox.model.risk import LinearPredictors
from bencox.model.risk_groups import assign_risk_groups
from bencox.model.studies import for_new_study
from bencox.model.support import supported

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads UTF-8


class Table(NamedTuple):
    title: str
    about: str
    rows: Iterable[Row]


class Equation(NamedTuple):
    text: str
    accuracy: str  # how far its risks lie from `bencox predict`'s, in a sentence


def _example(model: Model, invented: Patients) -> Patients:
    """The first who has a risk at the most times and, if possible, no negative covariate."""
    days, merit = np.array(model.usual_years) * DAYS_PER_YEAR, np.zeros(len(invented.ids))
    for strata, rows in model.strata_of(invented.clinical).items():
        merit[rows] = 2 * supported(model, strata, days).sum()
    merit -= [any(cell.startswith("-") for cell in row) for row in invented.clinical.rows]
    return invented.take([int(merit.argmax())])


def _example_variables(model: Model, example: Patients) -> list[float | str]:
    return [
        cell if item.levels else float(cell)
        for item in model.covariates
        for cell in example.clinical.text(item.declared.column)
    ]


def _term_rows(point: Model, described: Description, example: Patients) -> Iterator[Row]:
    """With the example's way through each term."""
    features = {
        term_name(name, gene.name): value
        for name, block in example.blocks.items()
        for gene, value in zip(block.genes, block.values[0], strict=True)
    }
    names = [item.name for item in point.covariates]
    variables = dict(zip(names, _example_variables(point, example), strict=True))
    for part, cause in zip(point.components, described["causes"], strict=True):
        rows = tables.term_rows(described, cause)
        for row, x in zip(rows, part.predictors.matrix(example)[0], strict=True):
            inputs = variables if row["kind"] in ("covariate", "interaction") else features
            yield row | {
                "example_value": inputs[row["input"]],
                "example_x": x,
                "example_coefficient_times_x": x * row["coefficient"],
            }


def _example_rows(model: Model, equation: RiskEquation, example: Patients) -> Iterator[Row]:
    years, point = model.usual_years, equation.point
    days, causes = np.array(years) * DAYS_PER_YEAR, [part.cause for part in point.components]
    ours, theirs = equation.risks(example, years), mean_risks(model, example, years)
    scores = dict(zip(causes, LinearPredictors.of(point, example).means, strict=True))
    spreads = dict(zip(causes, equation.spreads(example), strict=True))
    groups = assign_risk_groups(model, example)
    strata, survival = {}, {}
    for part in point.components:
        stratum = part.predictors.stratum(example.clinical)[0]
        strata[part.cause] = part.predictors.stratum_name(stratum)
        if stratum in part.baselines:
            survival[part.cause] = baseline_survival(part.baselines[stratum], days)
    for cause in model.causes:
        spread = spreads.get(cause, np.empty(0))
        for k, time in enumerate(years):
            yield {
                "cause": cause,
                "stratum": strata.get(cause) or None,
                "score": scores[cause][0] if cause in scores else None,
                "spread": spread[0, 0] if len(spread) == 1 and equation.has_spread else None,
                "years": time,
                "baseline_survival": survival[cause][k] if cause in survival else None,
                "risk": ours[cause][0, k],
                "risk_from_bencox_predict": theirs[cause][0, k],
                "risk_group_from_bencox_predict": int(groups[cause][0]) or None,
            }


def _about(model: Model, described: Description, notes: list[str], accuracy: str) -> Iterator[Row]:
    items = [(heading.lower(), text) for heading, text in opening(model).items()]
    items += [("name", model.name), *(("caution", note) for note in notes), ("use", RESEARCH_ONLY)]
    if model.has_posterior:
        form = (
            "The coefficients are posterior means, and the baseline is a geometric mean over the"
            " posterior. For intervals, use bencox predict or bencox export --to r."
        )
        items.append(("form", form))
    items += [
        ("accuracy", accuracy),
        ("text", "An apostrophe is put before a name that starts with = + - or @."),
        ("written by", f"bencox {described['version']}"),
    ]
    return ({"item": item, "value": value} for item, value in items)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return escape_formula(value)
    if isinstance(value, float | np.floating):
        # A single-precision value prints as the short number that it stands for.
        return "" if np.isnan(value) else f"{float(str(value)):.10g}"
    return value


def _headings(rows: list[Row]) -> list[str]:
    """Those that some row fills. Numbered ones, such as knot_1 and knot_2, stay together."""
    every = list(dict.fromkeys(heading for row in rows for heading in row))
    filled = {heading for row in rows for heading, value in row.items() if value is not None}
    stems = [heading.rstrip("0123456789") for heading in every]
    return sorted(filled, key=lambda own: (stems.index(own.rstrip("0123456789")), every.index(own)))


def _csv(parts: list[Table]) -> str:
    """A title, a header and rows for each table, and a blank row after it. Every row has as many
    cells, so that a program can read the file too."""
    lines: list[list[object]] = []
    for title, about, some in parts:
        if rows := list(some):
            headings = _headings(rows)
            lines += [[title, about], [*headings]]
            lines += [[_cell(row.get(heading)) for heading in headings] for row in rows] + [[]]
    width, text = max(map(len, lines)), io.StringIO()
    csv.writer(text).writerows(line + [""] * (width - len(line)) for line in lines[:-1])
    return BYTE_ORDER_MARK + text.getvalue()


def equation(loaded: Model) -> Equation:
    model = migrated(for_new_study(loaded))
    notes = cautions(loaded) + rewriting_note(loaded, model)
    form, example = risk_equation(model), _example(model, invented_patients(model))
    point, accuracy = form.point, form.accuracy
    described = describe(point)
    variables = zip(
        tables.variable_rows(described), _example_variables(model, example), strict=True
    )
    parts = [
        Table("Model", "A Cox model as one equation", _about(model, described, notes, accuracy)),
        Table(
            "Steps",
            "From a patient's values to their risk",
            ({"step": step, "how": how} for step, how in steps(described, form)),
        ),
        Table(
            "Worked example",
            "An invented patient, whose values are in the example columns of Variables and Terms",
            _example_rows(model, form, example),
        ),
        Table(
            "Accuracy",
            f"The absolute difference from bencox predict's risks, on {DESCRIBED}",
            (own._asdict() for own in form.distances),
        ),
        Table("Risk groups", "As they were cut in training", tables.group_rows(described)),
        Table(
            "Variables",
            "Covariates and strata; level_1 is the reference",
            ({"variable": None, "example_value": value} | row for row, value in variables),
        ),
        Table("Terms", "One row per coefficient", _term_rows(point, described, example)),
        Table("Spread", "The uncertainty of a score", tables.spread_rows(described, form)),
        Table("Imputation", "Weights for missing variables", tables.imputation_rows(described)),
        Table("Ranks", "The knots of robust scaling", tables.rank_rows(described)),
        Table(
            "Baseline",
            "For a score of 0; hazard is what cumulative_hazard has gained since the row before",
            tables.baseline_rows(described),
        ),
    ]
    return Equation(_csv(parts), accuracy)
