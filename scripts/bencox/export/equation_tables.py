"""The numbers of a plug-in model, as the tables of its CSV."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.export.description import Cause, Description, Variable
from bencox.export.risk_equation import RiskEquation

Row = dict[str, Any]  # by heading; a cell that does not apply is absent
GROUPED_VALUES = {"risk_score": "score", "given_score": "the variable's own value", "risk": "risk"}


def _numbered(heading: str, values: Sequence[Any] | Array) -> Row:
    return {f"{heading}_{number}": value for number, value in enumerate(values, 1)}


def variable_rows(model: Description) -> Iterator[Row]:
    for item in model["variables"]:
        levels = item["levels"]
        row: Row = {
            "variable": item["name"],
            "column": item["column"],
            "type": "categorical" if levels else "numeric",
        }
        if limits := item["limits"]:
            row |= {"unit": item["unit"] or None, "values": limits["hint"] or None}
        if not model["is_score"]:
            row["fill"] = levels[int(item["fill"])] if levels else item["fill"]
        yield (
            row
            | _numbered("missing_code", item["missing_keys"])
            | _numbered("knot", item["knots"])
            | _numbered("level", levels)
        )


def _bases(item: Variable) -> list[Row]:
    """How each of its terms is made."""
    name = item["name"]
    if item["levels"]:
        return [{"basis": "level", "input": name, "which": own} for own in item["levels"][1:]]
    first = {"basis": item["transform"] if item["logged"] else "value", "input": name}
    curved = range(1, len(item["knots"]) - 1)
    return [first, *({"basis": "spline", "input": name, "which": knot} for knot in curved)]


def _definitions(model: Description, cause: Cause) -> Iterator[Row]:
    for position in cause["blocks"]:
        block = model["blocks"][position]
        for j in cause["features"][position]:
            row = {"input": block["terms"][j], "kind": block["kind"]}
            if block["rank_values"] is None:
                yield row | {"basis": "value", "centre": block["mean"][j], "scale": block["sd"][j]}
            else:
                yield row | {"basis": "rank", "centre": 0, "scale": 1}
    variables = model["variables"]
    for item in (variables[position] for position in cause["covariates"]):
        for row, centre, scale in zip(_bases(item), item["centre"], item["scale"], strict=True):
            yield row | {"kind": "covariate", "centre": centre, "scale": scale}
    for own in cause["interactions"]:
        pairs = product(_bases(variables[own["first"]]), _bases(variables[own["second"]]))
        for (first, second), centre in zip(pairs, own["centre"], strict=True):
            other = {f"second_{heading}": value for heading, value in second.items()}
            yield first | other | {"kind": "interaction", "centre": centre, "scale": 1}


def term_rows(model: Description, cause: Cause) -> Iterator[Row]:
    order = ("kind", "input", "basis", "which", "second_input", "second_basis", "second_which")
    for j, own in enumerate(_definitions(model, cause)):
        row: Row = {"cause": cause["cause"], "term": cause["terms"][j]}
        row |= {heading: own.get(heading) for heading in (*order, "centre", "scale")}
        row["coefficient"] = cause["mean"][j]
        if cause["cut_days"]:
            row |= _numbered("coefficient_in_period", cause["draws"][:, 0, j])
        yield row


def spread_rows(model: Description, equation: RiskEquation) -> Iterator[Row]:
    for k, cause in enumerate(model["causes"] if equation.has_spread else ()):
        for period in range(len(cause["draws"])):
            row: Row = {
                "cause": cause["cause"],
                "period": period + 1 if cause["cut_days"] else None,
            }
            if equation.by_score:
                yield row | equation.by_score[k][period]._asdict()
                continue
            terms = ["(constant)", *cause["terms"]]
            for term, weights in zip(terms, equation.weights[k][period], strict=True):
                yield row | {"term": term} | _numbered("weight", weights.tolist())


def rank_rows(model: Description) -> Iterator[Row]:
    for block in model["blocks"]:
        if block["rank_values"] is None or block["rank_scores"] is None:
            continue
        knots = zip(block["terms"], block["rank_values"], block["rank_scores"], strict=True)
        for term, values, scores in knots:
            yield {"input": term, "row": "value"} | _numbered("knot", values)
            yield {"input": term, "row": "score"} | _numbered("knot", scores)


def imputation_rows(model: Description) -> Iterator[Row]:
    variables = model["variables"]
    for cause in model["causes"]:
        for rule in cause["imputation"]:
            item = variables[rule["variable"]]
            candidates = [item["levels"][level] for level in rule["levels"]]
            for k, intercept in enumerate(rule["intercept"]):
                row: Row = {
                    "cause": cause["cause"],
                    "variable": item["name"],
                    "candidate": candidates[k] if candidates else None,
                }
                yield row | {"input": None, "input_level": None, "weight": intercept}
                for position, weights in zip(rule["inputs"], rule["weights"], strict=True):
                    other = variables[position]
                    for j, weight in enumerate(weights[:, k]):
                        level = other["levels"][j] if other["levels"] else None
                        yield row | {"input": other["name"], "input_level": level, "weight": weight}


def group_rows(model: Description) -> Iterator[Row]:
    for own in model["risk_groups"]:
        for group, (above, up_to) in enumerate(pairwise([None, *own["cuts"], None]), 1):
            yield {
                "cause": own["cause"],
                "group": group,
                "of": GROUPED_VALUES[own["of"]],
                "years": own["years"],
                "above": above,
                "up_to": up_to,
            }


def baseline_rows(model: Description) -> Iterator[Row]:
    for cause in model["causes"]:
        for baseline in cause["baselines"]:
            hazard = np.exp(baseline["log_hazard"][:, 0])
            for day, own, total in zip(baseline["time"], hazard, hazard.cumsum(), strict=True):
                if day > baseline["last_day"]:
                    break
                period = int(np.searchsorted(cause["cut_days"], day)) + 1
                yield {
                    "cause": cause["cause"],
                    "stratum": baseline["name"] or None,
                    "years": day / DAYS_PER_YEAR,
                    "period": period if cause["cut_days"] else None,
                    "hazard": own,
                    "cumulative_hazard": total,
                    "survival": np.exp(-total),
                }
