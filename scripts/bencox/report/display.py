"""The tables as the page shows them: rounded, labelled, and cut to a readable length."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bencox.cohort.eligibility import INELIGIBLE, UNKNOWN
from bencox.errors import p_value
from bencox.sampling.priors import symbol_of
from bencox.settings.analyses import Horizons
from bencox.settings.cohorts import ALL

METRICS = {
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "auc": "AUC",
    "ibs": "Integrated Brier score",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "observed_expected": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Intercept fitted jointly with that slope",
    "calibration_in_the_large": "Calibration-in-the-large",
    "ici": "Integrated calibration index",
    "gnd": "GND test, χ²",
    "gnd_df": "GND test, df",
    "gnd_p": "GND test, p",
    "gnd_paper": "Grouped χ² of Yılmaz et al.",
}
ITEMS = {
    "patients_raw": "Patients in the source",
    "rows_repeated": "Rows that repeat another, counted once",
    "samples_annotation": "Annotation among the samples, left out",
    "samples_normal": "Samples left out: normal tissue",
    "patients_only_normal": "Left out: only normal tissue",
    "patients_by_primary": "Represented by a primary sample",
    "patients_by_metastasis": "Represented by a metastasis",
    "patients_by_relapse": "Represented by a relapse",
    "genes_annotation": "Annotation and counters among the genes, left out",
    "genes_barely_expressed": "Genes left out: barely expressed",
    "samples_without_clinical_data": "Samples left out: no clinical data",
    "samples_extra_per_patient": "Samples left out: not the patient's chosen one",
    "patients_without_expression": "Left out: no expression",
    "patients_missing_outcome": "Left out: no time or status",
    "patients_nonpositive_time": "Left out: time of zero or less",
    "patients_missing_entry": "Left out: no time of entry",
    "patients_entry_not_before_exit": "Left out: entered at or after their last time",
    "patients_entry_after_censoring": "Left out: entered after the administrative censoring",
    "patients_entered_late": "Patients with delayed entry",
    "patients_entered_before_origin": "Entered before the origin, and at risk from it",
    "patients_censored_administratively": "Followed beyond the administrative censoring",
    "events_after_censoring": "Later events among them, not counted",
    "patients_in_cohort": "Patients in the cohort",
    "patients_incomplete": "Left out: a missing covariate or score",
    "patients": "Patients analysed",
    "events_unknown_cause": "Events of unknown cause",
    "median_follow_up_years": "Median follow-up, years (reverse Kaplan–Meier)",
    "patients_not_in_split": "Left out: not in the split file",
    "train": "Training patients",
    "train_events": "Training events",
    "test": "Test patients",
    "genes_absent": "Listed genes not in the data",
    "genes_duplicate": "Genes left out: repeated",
    "genes_unnamed": "Genes left out: no name",
    "genes_raw": "Genes read",
    "genes_missing_values": "Genes left out: missing values",
    "genes_constant": "Genes left out: constant",
    "genes_low_variance": "Genes left out: low variance",
    "values_imputed": "Expression values imputed",
}
BLOCK_ITEMS = {  # these follow a block's name and a colon
    "features_raw": "features read",
    "features_rarely_altered": "features left out, rarely altered",
    "features_nearly_always_altered": "features left out, nearly always altered",
    "features_missing_values": "features left out, missing values",
    "features_constant": "features left out, constant",
    "features_low_variance": "features left out, low variance",
    "features_kept": "features kept",
    "patients_lacking": "patients analysed without it",
    "patients_outside": "left out, patients who are not analysed",
    "samples_unmatched": "samples left out, of no known patient",
    "samples_normal": "samples left out, of normal tissue",
    "samples_extra": "samples left out, not the patient's chosen one",
    "samples_later": "patients analysed by a metastasis or relapse",
    "variants_not_counted": "variants left out, silent or in no gene",
}
# For an analysis whose features are not all genes.
FEATURE_HEADINGS = {"gene": "feature", "genes": "features", "genes_missing": "features_missing"}
HEADINGS = {
    "rhat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "bfmi": "BFMI",
    "p_value": "p",
    "df": "df",
    "effect_sd": "Effect SD",
    "chi_square": "χ²",
}
DIGITS = {
    "ibs": 4,
    "brier": 4,
    "gnd": 1,
    "gnd_paper": 1,
    "gnd_df": 0,
    "calibration_slope": 2,
    "calibration_intercept": 2,
    "calibration_in_the_large": 2,
    "observed_expected": 2,
}


def words(key: str) -> str:
    if key.startswith(INELIGIBLE):
        return f"Left out: ineligible by {key.removeprefix(INELIGIBLE)}"
    if key.startswith(UNKNOWN):
        return f"Left out: {key.removeprefix(UNKNOWN)} unknown"
    block, _, item = key.partition(":")
    if item in BLOCK_ITEMS:
        return f"Block {block}: {BLOCK_ITEMS[item]}"
    return (
        ITEMS.get(key)
        or HEADINGS.get(key)
        or key.replace("_", " ").capitalize().replace("Pam50", "PAM50")
    )


def cell(value: Any) -> str:
    """Any cell as text."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    text = f"{value:,.0f}" if abs(value) >= 100 or float(value).is_integer() else f"{value:.3g}"
    return text.replace("-", "−")


def labelled(table: pd.DataFrame, noun: str = "gene") -> pd.DataFrame:
    """Headings in words, without columns that say nothing."""
    if noun != "gene":
        table = table.rename(columns=FEATURE_HEADINGS)
    dull = [
        name
        for name in ("cause", "note", "imputation")
        if name in table and (table[name].isna() | table[name].eq(ALL)).all()
    ]
    if "p_value" in table:
        table = table.assign(p_value=table["p_value"].map(p_value, na_action="ignore"))
    return table.drop(columns=dull).rename(columns=words)


def with_interval(value: float, lower: float, upper: float, digits: int) -> str:
    if math.isnan(value):
        return "undefined"
    interval = "" if math.isnan(lower) else f"\n{lower:.{digits}f} to {upper:.{digits}f}"
    return f"{value:.{digits}f}{interval}".replace("-", "−")


def with_causes(table: pd.DataFrame, horizons: Horizons) -> pd.DataFrame:
    """A table of folds, whose metrics are named like `auc:cancer`, with the columns `cause` and
    `years` of the other tables of metrics."""
    names = [name.partition(":") for name in table["metric"]]
    years = {"c_index": math.nan, "uno_c": horizons.ibs_years, "ibs": horizons.ibs_years}
    return table.assign(
        metric=[metric for metric, _, _ in names],
        cause=[cause or ALL for _, _, cause in names],
        years=[years.get(metric, horizons.horizon_years) for metric, _, _ in names],
    )


def causes_in(table: pd.DataFrame, leading: str) -> list[str]:
    return sorted(table["cause"].unique(), key=lambda cause: cause != leading)


def metric_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Metrics down, models across."""
    grid: dict[str, dict[str, str]] = {}
    for metric, name in METRICS.items():
        rows = table[table["metric"] == metric].to_dict("records")
        years = {row.get("years", math.nan) for row in rows}
        label = (
            f"{name}, {max(years):g} years"
            if metric != "c_index" and years and max(years) > 0
            else name
        )
        for row in rows:
            model = row["model"] + (" (not converged)" if row.get("converged") is False else "")
            text = with_interval(row["estimate"], row["lower"], row["upper"], DIGITS.get(metric, 3))
            if metric == "gnd_p" and not math.isnan(row["estimate"]):
                text = p_value(row["estimate"])
            grid.setdefault(model, {})[label] = text
    return pd.DataFrame(grid).reset_index(names="Metric")


def difference_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Pairs of models down, the main metrics across."""
    grid: dict[str, dict[str, str]] = {}
    for row in table[table["metric"].isin(["c_index", "auc", "ibs", "scaled_brier"])].to_dict(
        "records"
    ):
        text = with_interval(
            row["difference"], row["lower"], row["upper"], DIGITS.get(row["metric"], 3)
        )
        grid.setdefault(METRICS[row["metric"]], {})[f"{row['model']} minus {row['reference']}"] = (
            text
        )
    return pd.DataFrame(grid).reset_index(names="Models")


def subgroup_grid(subgroups: pd.DataFrame, comparisons: pd.DataFrame, model: str) -> pd.DataFrame:
    """Of one cause. Levels down; across, one model's metrics and its gain in C over the others."""
    grid: dict[str, dict[str, object]] = defaultdict(dict)
    for row in subgroups[subgroups["model"] == model].to_dict("records"):
        cells = grid[f"{row['subgroup']}: {row['level']}"]
        cells.update(Patients=row["patients"], Events=row["events"])
        if (metric := row["metric"]) in ("c_index", "auc", "observed_expected"):
            name = METRICS[metric] + ("" if metric == "c_index" else f", {row['years']:g} years")
            limits = row["estimate"], row["lower"], row["upper"]
            cells[name] = with_interval(*limits, DIGITS.get(metric, 3))
    for row in comparisons[comparisons["metric"] == "c_index"].to_dict("records"):
        change, lower, upper, other = (
            row["difference"],
            row["lower"],
            row["upper"],
            row["reference"],
        )
        if other == model:
            change, lower, upper, other = -change, -upper, -lower, row["model"]
        elif row["model"] != model:
            continue
        cells = grid[f"{row['subgroup']}: {row['level']}"]
        cells[f"C minus that of {other}"] = with_interval(change, lower, upper, 3)
    return pd.DataFrame.from_dict(grid, orient="index").reset_index(names="Subgroup")


def treatment_grid(treatment: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            **{name: row[name] for name in ("model", "cause", "level")},
            "Patients": row["patients"],
            "Events": row["events"],
            "hazard_ratio": with_interval(row["hazard_ratio"], row["lower"], row["upper"], 2),
            "ratio_to_the_reference": (
                "reference"
                if row["level"] == row["reference"]
                else with_interval(row["ratio"], row["ratio_lower"], row["ratio_upper"], 2)
            ),
            "p_value": row["p_value"],
            "note": row["note"],
        }
        for row in treatment.to_dict("records")
    ]
    return labelled(pd.DataFrame(rows))


def metric_notes(table: pd.DataFrame, opening: str) -> list[str]:
    """The rows' notes, each once, with the models and metrics that it is about."""
    notes, names = [], METRICS | dict.fromkeys(["gnd", "gnd_df", "gnd_p"], "GND test")
    for reason, rows in table.groupby("note", sort=False):
        models: dict[str, list[str]] = {}
        for model, own in rows.groupby("model", sort=False):
            models.setdefault(", ".join(own["metric"].map(names).unique()), []).append(str(model))
        notes += [
            f"{opening} for {', '.join(those)}, since {reason}: {metrics.removesuffix('.')}."
            for metrics, those in models.items()
        ]
    return notes


def undefined_notes(table: pd.DataFrame, replicates: int) -> list[str]:
    """Why a metric or its interval is empty, and how many replicates had to be left out."""
    notes = metric_notes(table[table["estimate"].isna()], "Undefined")
    resampled = table["estimate"].notna() & table["undefined_replicates"].notna()
    notes += metric_notes(table[resampled], "No interval")
    for model, rows in table[table["lower"].notna() & (table["undefined_replicates"] > 0)].groupby(
        "model", sort=False
    ):
        counts = "; ".join(
            f"{METRICS[m]} {n:,.0f}"
            for m, n in zip(rows["metric"], rows["undefined_replicates"], strict=True)
        )
        notes.append(f"Undefined replicates for {model}, of {replicates:,}: {counts}.")
    return notes


def convergence_summary(diagnostics: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, cause), part in diagnostics.groupby(["model", "cause"], sort=False):
        penalty = part["parameter"].map(symbol_of).notna()
        rest = part[~penalty]
        worst = {
            "rhat": rest["rhat"].max(skipna=False),
            **rest[["ess_bulk", "ess_tail"]].min(skipna=False).to_dict(),
        }
        rows += [
            *part[penalty].to_dict("records"),
            {
                "model": model,
                "cause": cause,
                "parameter": f"worst of {len(rest):,} coefficients",
                **worst,
            },
        ]
    table = pd.DataFrame(rows, columns=diagnostics.columns)
    return labelled(table.assign(rhat=table["rhat"].map("{:.4f}".format)))


def hazard_ratios(coefficients: pd.DataFrame) -> pd.DataFrame:
    """The covariates' hazard ratios: terms down, models across."""
    grid: dict[str, dict[str, str]] = {}
    clinical = coefficients["kind"].isin(["covariate", "period"]) & coefficients["block"].fillna(
        ""
    ).eq("")
    for row in coefficients[clinical].to_dict("records"):
        model = row["model"] + ("" if row["cause"] == "all" else f" ({row['cause']})")
        ratio, lower, upper = (math.exp(min(row[key], 20)) for key in ("mean", "lower", "upper"))
        grid.setdefault(model, {})[row["term"]] = with_interval(ratio, lower, upper, 2)
    return pd.DataFrame(grid).reset_index(names="Term")


def flow(counts: Mapping[str, float]) -> pd.DataFrame:
    """A count of zero is shown only for a step that the config asks for."""
    asked = (":features_kept", "patients_censored_administratively")
    shown = {
        item: value
        for item, value in counts.items()
        if value or item.endswith(asked) or item.startswith(INELIGIBLE)
    }
    names = {item: words(item) for item in shown}
    if "patients_entered_late" in counts and "median_follow_up_years" in shown:
        names["median_follow_up_years"] = (
            "Median follow-up from entry, years (reverse Kaplan–Meier)"
        )
    return pd.DataFrame({"Item": names.values(), "Value": shown.values()})
