"""How well one model predicts, in a clinician's words and then in figures."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from bencox.errors import joined
from bencox.report.evidence import Evidence, change_in_words, estimate_in_words
from bencox.settings.resolved import Resolved
from bencox.settings.wording import capitalised


class Finding(NamedTuple):
    verdict: str
    figures: str = ""

    def __str__(self) -> str:
        return f"{self.verdict} {self.figures}".rstrip()


def _ranking(c_index: Any) -> str:
    if c_index is None or math.isnan(c_index["estimate"]):
        return "could not be judged on how it ranks patients"
    if math.isnan(c_index["lower"]):
        return "met too few events to show how it ranks patients"
    if c_index["upper"] < 0.5:
        return "ranks patients worse than chance"
    if c_index["lower"] <= 0.5:
        return "does not clearly rank patients better than chance"
    return (
        f"picks which of two patients has the event first {c_index['estimate']:.0%} of the time,"
        " where chance gives 50%"
    )


def _risks(skill: Any, ratio: Any) -> Iterator[str]:
    """Only what is wrong with them."""
    if ratio is not None and (ratio["lower"] > 1 or ratio["upper"] < 1):
        side = "low" if ratio["lower"] > 1 else "high"
        yield f"Its {ratio['years']:g}-year risks are too {side}."
    if skill is not None and skill["estimate"] < 0:
        worse = f"Its {skill['years']:g}-year risks are less accurate than one average risk for all"
        if skill["upper"] < 0:
            yield f"{worse}, so acting on them would do harm."
        else:
            yield f"{worse}. That may be chance, but acting on them could do harm."


def assessment(resolved: Resolved, evidence: Evidence, model: str, subject: str) -> Finding:
    """`subject` names the model."""
    evidence, labels = evidence.about(resolved.leading_cause, model), resolved.labels
    c_index, skill, ratio, slope = (
        evidence.estimate(model, metric)
        for metric in ("c_index", "scaled_brier", "observed_expected", "calibration_slope")
    )
    verdict = [evidence.sentence(f"{evidence.where}, {subject} {_ranking(c_index)}", labels)]
    if resolved.models[model].variables or resolved.models[model].uses_genes:
        verdict += _risks(skill, ratio)
    figures = f"Harrell's C is {estimate_in_words(c_index)}."
    at_horizon = [
        f"{name} is {estimate_in_words(row, digits)}"
        for name, row, digits in (
            ("observed over expected risk", ratio, 2),
            ("the calibration slope", slope, 2),
            ("the scaled Brier score", skill, 3),
        )
        if row is not None and row["years"] > 0
    ]
    if at_horizon:
        figures += f" At {ratio['years']:g} years, {joined(at_horizon)}."
    return Finding(" ".join(verdict), figures)


def better_models(resolved: Resolved, best: Evidence) -> Iterator[Finding]:
    """Those that clearly outrank the featured one."""
    featured, labels = resolved.featured, resolved.labels
    for name in (name for name in resolved.models if name != featured):
        evidence = best.about(resolved.leading_cause, name, featured)
        if (gain := evidence.difference(name, featured, "c_index"))[1] > 0:
            verdict = (
                f"{labels.the_model(name)} ranks patients better than {labels.the_model(featured)}"
            )
            figures = f"{capitalised(evidence.where)}, {change_in_words('C', gain)}."
            yield Finding(evidence.sentence(verdict, labels), figures)
