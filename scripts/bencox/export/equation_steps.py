"""The instructions in a model's CSV: those steps that this model needs, in their order."""

from collections.abc import Iterator

from bencox.export.description import Description
from bencox.export.risk_equation import RiskEquation
from bencox.prepare.imputation_rule import MOST_SDS

Step = tuple[str, str]  # its subject, and what to do
TRANSFORMS = {
    "log2": "Replace each gene's measurement x by log2(x + 1). A slightly negative x counts as 0.",
    "log_cpm": "Divide each gene's count by the sample's total over ALL genes, multiply by a"
    " million, add 1, and take log2.",
}
CODINGS = {
    "calls": "a call from -2 to 2",
    "copies": "a number of copies",
    "ratios": "a log ratio",
    None: "as in training",
}


def _inputs(model: Description) -> Iterator[Step]:
    for block in model["blocks"]:
        name = block["name"]
        if name == "expression" and model["transform"] in TRANSFORMS:
            yield name, f"{TRANSFORMS[model['transform']]} The example's values are after this."
        elif block["kind"] == "mutation":
            yield name, "A value is 1 for a mutation, and 0 for wild type."
        elif block["kind"] == "copy_number":
            yield name, f"A value is {CODINGS[block['coding']]}."
    if model["blocks"]:
        yield "scale", "Features must be measured and normalised as the training data were."
        yield "missing feature", "Its x is 0, which stands for the average training patient."
    if model["is_score"]:
        yield "missing score", "The patient gets no risk."
    elif model["variables"]:
        yield (
            "missing variable",
            "An empty value, or a missing_code, is replaced by `fill`, from the table Variables.",
        )
    if any(cause["imputation"] for cause in model["causes"]):
        yield (
            "imputation",
            "But if the table Imputation has the variable, add up its weights: the one without an"
            " input, those whose input_level the patient has, and each numeric input's times the x"
            " of that input's first term. A missing input adds nothing.",
        )
        yield (
            "imputed value",
            "A categorical variable gets the candidate with the highest sum. For a numeric one, the"
            f" sum, kept between -{MOST_SDS} and {MOST_SDS}, is the x of its first term: undo that"
            " term's scale, centre and any logarithm to get its value.",
        )


def _bases(model: Description) -> Iterator[Step]:
    variables = model["variables"]
    transforms = {item["transform"] for item in variables}
    yield "basis value", "For each row of the table Terms, find b. Here b is the input's value v."
    if "log" in transforms:
        yield "basis log", "b = LN(v)"
    if "log1p" in transforms:
        yield "basis log1p", "b = LN(v + 1)"
    if any(item["levels"] for item in variables):
        yield "basis level", "b = 1 if the patient has the level `which`, and otherwise 0."
    if "spline" in transforms:
        yield (
            "basis spline",
            "b = (MAX(v - k, 0)^3 - MAX(v - p, 0)^3 * (q - k) / (q - p) + MAX(v - q, 0)^3 * (p - k)"
            " / (q - p)) / (q - f)^2. Of the variable's knots, k is number `which`, f the first, q"
            " the last and p the last but one.",
        )
    if any(block["rank_values"] is not None for block in model["blocks"]):
        yield (
            "basis rank",
            "In the table Ranks, find the two knots whose values v lies between, and interpolate"
            " linearly between their scores. Beyond an outer knot, b is that knot's score.",
        )
    if any(cause["interactions"] for cause in model["causes"]):
        yield (
            "interaction",
            "b is the product of two factors, for `input` and `second_input`. A level's factor is 1"
            " or 0. A number's is the x of the covariate's own row with that basis and `which`.",
        )
    yield "x", "x = (b - centre) / scale"


def _risks(model: Description) -> Iterator[Step]:
    causes = model["causes"]
    has_periods = any(cause["cut_days"] for cause in causes)
    own = " Each cause has its own." if len(causes) > 1 else ""
    yield "score", f"score = the sum of coefficient * x.{own}"
    if any(cause["strata"] for cause in causes):
        yield (
            "stratum",
            "In the table Baseline, use only the rows of the patient's stratum. If it has none,"
            " no risk can be given.",
        )
    if has_periods:
        yield (
            "periods",
            "Where a row of the table Baseline has a period, its score is the sum of that period's"
            " coefficient_in_period * x.",
        )
    if len(causes) > 1:
        yield (
            "hazards",
            "Go through the times of the table Baseline in order, starting with S = 1. At each,"
            " every cause has h = hazard * EXP(its score), and H is the sum of the causes' h.",
        )
        yield (
            "risk",
            "If H is above 0, add S * (1 - EXP(-H)) * h / H to each cause's risk, and then multiply"
            " S by EXP(-H). The risk of any event is 1 - S.",
        )
    elif has_periods:
        yield (
            "risk",
            "risk = 1 - EXP(-H), where H is the sum of hazard * EXP(score) over the rows up to the"
            " time that you want.",
        )
    else:
        yield (
            "risk",
            "risk = 1 - survival ^ EXP(score), with survival from the table Baseline at the time"
            " that you want.",
        )
    yield "limit", "No risk can be given after the last time in the table Baseline."


def _spread(model: Description, equation: RiskEquation) -> Iterator[Step]:
    if not equation.has_spread:
        return
    how = "spread = SQRT(least^2 + (slope * (score - centre))^2), from the table Spread."
    if equation.weights:
        how = (
            "For each weight column of the table Spread, add up weight * x over its rows, where the"
            " constant's x is 1. spread = SQRT(the sum of the squares of those sums)."
        )
    if len(model["causes"]) > 1 or model["causes"][0]["cut_days"]:
        how += " Each cause and period that has a score has its own."
    yield "spread", how
    how = (
        "The step `risk` leaves out the score's uncertainty. So work it out five times, with score"
        " + k * spread in place of the score, for k = -2, -1, 0, 1 and 2. The final risk is their"
        " mean with the weights 1/16, 4/16, 6/16, 4/16 and 1/16."
    )
    if equation.together < 1:
        how += (
            f" A score that has periods moves by k * {equation.together:g} * spread +"
            f" {(1 - equation.together**2) / 2:g} * spread^2 instead, with the same k in each."
        )
    if len(model["causes"]) > 1:
        how += " Each cause has its own k: take every combination, and multiply the weights."
    yield "final risk", how


def _groups(model: Description, equation: RiskEquation) -> Iterator[Step]:
    if not model["risk_groups"]:
        yield "risk group", "The model file holds no cut-points."
    elif model["grouped_by"]:
        yield (
            "risk group",
            "This model was recalibrated, and every patient keeps their group. So the table Risk"
            " groups applies to the values of the ORIGINAL model, and not to those from this file.",
        )
    else:
        yield "risk group", "Look it up in the table Risk groups. Group 1 has the lowest risk."
        if equation.weights or any(own["of"] == "risk" for own in model["risk_groups"]):
            yield (
                "near a cut-point",
                "The cut-points are of the values that bencox predict gives. A patient near one"
                " may get the neighbouring group from this equation.",
            )


def steps(model: Description, equation: RiskEquation) -> list[Step]:
    to_risk = [*_inputs(model), *_bases(model), *_risks(model), *_spread(model, equation)]
    return [*to_risk, *_groups(model, equation)]
