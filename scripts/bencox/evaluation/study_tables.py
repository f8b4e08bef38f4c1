"""The figures of each study, as views of `evaluate`'s table, and their summary over the studies."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bencox.errors import listing
from bencox.evaluation.evaluate import dependence_factor
from bencox.evaluation.meta_analysis import FEWEST_TO_PREDICT, random_effects
from bencox.evaluation.metrics import METRICS, SCORE_SLOPE
from bencox.evaluation.prediction_table import SkippedFold
from bencox.evaluation.predictions import OUT_OF_FOLD_VARIANCE
from bencox.evaluation.scales import IDENTITY
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.evaluation.views import SKIPPED
from bencox.settings.cohorts import ALL

# How the studies were judged, by the scheme. An external cohort has none.
LEFT_OUT, OWN_PATIENTS, EXTERNAL = "left_out", "cross_validation", "external"
VALIDATIONS = {"leave_group_out": LEFT_OUT, "cross_validation": OWN_PATIENTS, "": EXTERNAL}
# By study, the calibration slope is the score's over the whole follow-up, as is usual there.
FILE_NAMES = {SCORE_SLOPE: "calibration_slope"}
KEY = ["validation", "model", "reference", "cause", "metric"]
SUMMARY = [
    *("studies", "estimate", "lower", "upper", "prediction_lower", "prediction_upper"),
    *("tau", "i_squared", "scale", "years", "note"),
]
Row = dict[str, object]


def _summary(rows: pd.DataFrame) -> Row:
    """Of one figure's rows, one for each study."""
    first = rows.iloc[0]
    metric, is_difference = METRICS[first["metric"]], bool(first["reference"])
    scale = IDENTITY if is_difference else metric.scale
    row: Row = {"scale": scale.name, "years": rows["years"].max(), "studies": 0}
    notes = []
    if rows["years"].nunique() > 1:
        row["years"], notes = np.nan, ["each is at its own horizon"]
    values, errors = scale.apply(rows["estimate"].to_numpy(float), rows["plain_se"].to_numpy(float))
    enough = (rows["events"] >= FEWEST_FOR_AN_INTERVAL).to_numpy() & np.isfinite(values)
    if enough.any() and not np.ptp(values[enough]) and not (errors[enough] > 1e-12).any():
        same = rows["estimate"][enough].iloc[0]  # as C is without any predictor
        return row | {"studies": int(enough.sum()), "estimate": same}
    usable = enough & (errors > 1e-12) & np.isfinite(errors)
    if usable.sum() < 2:
        return row | {
            "note": f"it takes two studies with {FEWEST_FOR_AN_INTERVAL} events and a value"
        }
    found, factor = random_effects(values[usable], errors[usable]), 1.0
    if first["validation"] != EXTERNAL:  # each study helps to predict the others
        chance = 0 if is_difference else metric.by_chance
        if chance is not None:
            factor = dependence_factor(OUT_OF_FOLD_VARIANCE, (found.estimate - chance) / found.se)
    limits = np.r_[found.estimate, found.interval(factor), found.prediction_interval(factor)]
    reach = np.ptp(metric.limits)
    limits = scale.inverse(limits).clip(*((-reach, reach) if is_difference else metric.limits))
    if len(others := rows["study"][~usable]):
        notes.append(
            f"this leaves out {listing(others, 50)}, for too few events or no spread of values"
        )
    if found.studies < FEWEST_TO_PREDICT:
        notes.append(f"a prediction interval needs {FEWEST_TO_PREDICT} studies")
    return (
        row
        | dict(zip(SUMMARY[1:6], limits, strict=True))
        | {"studies": found.studies, "tau": found.tau, "i_squared": found.i_squared}
        | {"note": "; ".join(notes)}
    )


def _summaries(each: pd.DataFrame) -> Iterator[Row]:
    for key, rows in each.groupby(KEY, sort=False):
        yield dict(zip(KEY, key, strict=True)) | _summary(rows)


def study_tables(results: pd.DataFrame, skipped: Sequence[SkippedFold]) -> dict[str, pd.DataFrame]:
    """The studies that are left out come first, and external cohorts last."""
    each = results[results["study"] != ""]
    each = each.assign(validation=each["scheme"].map(VALIDATIONS), se=each["plain_se"])
    each = each.sort_values("validation", key=lambda own: own == EXTERNAL, kind="stable")
    overall = pd.DataFrame(_summaries(each), columns=[*KEY, *SUMMARY])
    not_fitted = [
        {"model": own.model, "reference": "", "study": own.fold, "note": SKIPPED + own.reason}
        | {"cause": ALL, "metric": "c_index", "validation": VALIDATIONS[own.scheme]}
        for own in skipped
        if (each["scheme"] == own.scheme).any()
    ]
    each = pd.DataFrame([*each.to_dict("records"), *not_fitted], columns=each.columns)
    of_a_study = [
        "patients",
        "events",
        "estimate",
        "lower",
        "upper",
        "note",
        "se",
        "years",
        "converged",
    ]
    found = {}
    for table, names, key, values in (
        (each, ("studies", "study_comparisons"), ["cause", "study", "metric"], of_a_study),
        (overall, ("meta_analysis", "meta_analysis_comparisons"), ["cause", "metric"], SUMMARY),
    ):
        table, own = table.replace({"metric": FILE_NAMES}), table["reference"] == ""
        found[names[0]] = table.loc[own, ["model", *key, *values, "validation"]]
        differences = table.loc[~own, ["model", "reference", *key, *values, "validation"]]
        found[names[1]] = differences.rename(columns={"estimate": "difference"})
    return found
