"""The tables and the plot of the benchmark on real cohorts."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from bencox.arrays import Array
from bencox.evaluation.accuracy import integrated_brier
from bencox.evaluation.calibration import recalibration
from bencox.figures.style import BLUE, GREY, GUIDE, TWO_COLUMNS, log_axis, panels, save
from bencox.files import read_tsv, write_tsv
from bencox.survival.concordance import harrell_c
from bencox.survival.followup import FollowUp

OURS, PEER, NULL = "ben_auto", "glmnet_ridge", "null"
LABELS = {
    "ben_auto": "ben_auto",
    "dense": "ben_auto without large effects",
    "fair_ridge": "fair_ridge",
    "ben_auto_unranked": "ben_auto without robust scaling",
    "ben_short": "ben (one short chain)",
    "fair_ridge_unranked": "fair_ridge without robust scaling",
    "glmnet_ridge": "cv.glmnet ridge",
    "glmnet_lasso": "cv.glmnet lasso",
    "forest": "Random survival forest",
    "clinical": "Clinical variables alone",
}
# Each model with blocks, and the one that it is compared with.
BLOCK_PAIRS = [("noise_block", OURS), ("three_blocks", "one_block"), ("three_blocks", OURS)]
Stored = dict[str, Array]


def _fold_row(stored: Stored) -> dict[str, float]:
    followup = FollowUp(stored["time"], stored["event"].astype(int))
    return {
        "c_index": harrell_c(followup, stored["score"])[0],
        "ibs": integrated_brier(followup, stored["risks"], stored["days"])[0],
        **{
            key: float(stored[key])
            for key in ("cpu_seconds", "gradients", "converged", "effect_sd")
        },
    }


def _pooled_row(folds: list[Stored]) -> dict[str, float]:
    """A fold has too few events for a calibration slope, so that is of all folds together."""
    time, event, risks = (
        np.concatenate([own[key] for own in folds]) for key in ("time", "event", "risks")
    )
    slope = recalibration(FollowUp(time, event.astype(int)), risks[:, -1], folds[0]["days"][-1])[1]
    return {
        "patients": len(time),
        "events": event.sum(),
        "genes": int(folds[0]["genes"]),
        "calibration_slope": slope[0],
    }


def fold_table(work: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per cohort, method and fold; and one per cohort and method, of its folds together."""
    rows, stored = [], defaultdict(list)
    for file in sorted(work.glob("[!.]*.npz")):
        cohort, fold, method = file.stem.split(".")
        with np.load(file) as content:
            stored[cohort, method].append(own := dict(content))
        rows.append({"cohort": cohort, "method": method, "fold": int(fold), **_fold_row(own)})
    folds = pd.DataFrame(rows)
    null = folds[folds["method"] == NULL].set_index(["cohort", "fold"])["ibs"]
    folds["skill"] = 100 * (
        1
        - folds["ibs"]
        / null.reindex(pd.MultiIndex.from_frame(folds[["cohort", "fold"]])).to_numpy()
    )
    pooled = [
        {"cohort": key[0], "method": key[1], **_pooled_row(own)} for key, own in stored.items()
    ]
    return folds, pd.DataFrame(pooled)


def corrected_interval(values: Array, test_to_train: float) -> tuple[float, float, float]:
    """The folds' mean, and its corrected resampled t interval (Nadeau and Bengio 2003)."""
    defined = values[~np.isnan(values)]
    if len(defined) < 2:
        return np.nan, np.nan, np.nan
    mean, se = defined.mean(), np.sqrt(defined.var(ddof=1) * (1 / len(defined) + test_to_train))
    half = stats.t.ppf(0.975, len(defined) - 1) * se
    return mean, mean - half, mean + half


def cohort_table(folds: pd.DataFrame, pooled: pd.DataFrame) -> pd.DataFrame:
    """Means over the folds, and ben_auto's lead with its corrected paired interval."""
    rows, by_fold = [], folds.set_index(["cohort", "method", "fold"]).sort_index()
    for (cohort, method), own in by_fold.groupby(["cohort", "method"]):
        row = {
            "cohort": cohort,
            "method": method,
            **own.mean(),
            "most_gradients": own["gradients"].max(),
        }
        for metric in ("c_index", "skill") if (cohort, OURS) in by_fold.index else ():
            paired = by_fold[metric][cohort, OURS] - own[metric].droplevel([0, 1])
            lead = corrected_interval(paired.to_numpy(), 1 / max(len(paired) - 1, 1))
            names = (f"{metric}_lead{end}" for end in ("", "_lower", "_upper"))
            row |= dict(zip(names, lead, strict=True))
        rows.append(row)
    table = pooled.merge(pd.DataFrame(rows))
    peer = table[table["method"] == PEER].set_index("cohort")["cpu_seconds"]
    return table.assign(cpu_over_glmnet=table["cpu_seconds"] / table["cohort"].map(peer))


def _mean_with_interval(name: str, per_cohort: pd.Series) -> dict[str, float]:
    mean, half = per_cohort.mean(), stats.t.ppf(0.975, len(per_cohort) - 1) * per_cohort.sem()
    return {name: mean, f"{name}_lower": mean - half, f"{name}_upper": mean + half}


def block_table(folds: pd.DataFrame) -> pd.DataFrame:
    """Each model with blocks minus its reference, on the folds that both have, over the cohorts."""
    rows, by_fold = [], folds.set_index(["cohort", "fold"])
    for method, reference in BLOCK_PAIRS:
        own, other = (
            by_fold[by_fold["method"] == name].drop(columns="method")
            for name in (method, reference)
        )
        if (shared := own.index.intersection(other.index)).empty:
            continue
        own, other = own.loc[shared], other.loc[shared]
        ours, theirs = (table.groupby("cohort").mean() for table in (own, other))
        row = {"method": method, "reference": reference, "cohorts": len(ours), "fits": len(own)}
        for metric in ("c_index", "skill"):
            row |= {metric: ours[metric].mean(), f"reference_{metric}": theirs[metric].mean()}
            row |= _mean_with_interval(f"{metric}_change", ours[metric] - theirs[metric])
        rows.append(
            row | {"converged": own["converged"].sum(), "most_gradients": own["gradients"].max()}
        )
    return pd.DataFrame(rows)


def summary_table(cohorts: pd.DataFrame) -> pd.DataFrame:
    """Over the cohorts, each of which counts once. Intervals are paired t intervals."""
    rows = []
    for method in (method for method in LABELS if method in set(cohorts["method"])):
        own = cohorts[cohorts["method"] == method]
        row = {
            "method": method,
            "cohorts": len(own),
            **own[["c_index", "skill", "converged"]].mean(),
        }
        for metric in ("c_index", "skill"):
            lead = own[f"{metric}_lead"]
            row |= _mean_with_interval(f"{metric}_lead", lead)
            row[f"{metric}_losses"] = (lead < 0).sum()
        row |= own[["calibration_slope", "cpu_seconds", "cpu_over_glmnet"]].median().to_dict()
        rows.append(
            row
            | {
                "worst_cpu_over_glmnet": own["cpu_over_glmnet"].max(),
                "most_gradients": own["most_gradients"].max(),
            }
        )
    return pd.DataFrame(rows)


def plot(cohorts: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    figure, grid = panels(1, 3, TWO_COLUMNS, 3.1, sharey=True)
    methods = summary["method"].tolist()
    each, y = cohorts[cohorts["method"].isin(methods)], np.arange(len(methods))
    titles = {
        "c_index_lead": "C, minus ben_auto's",
        "skill_lead": "Skill, minus ben_auto's",
        "cpu_over_glmnet": "CPU time / glmnet's",
    }
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        sign = -1 if column.endswith("lead") else 1
        axes.plot(
            sign * each[column],
            each["method"].map(methods.index) + 0.25,
            "|",
            color=GREY,
            markersize=4,
            label="One cohort",
        )
        axes.plot(
            sign * summary[column],
            y,
            "o",
            color=BLUE,
            label="Mean with 95% interval; for time, the median",
        )
        if sign < 0:
            axes.hlines(y, -summary[f"{column}_lower"], -summary[f"{column}_upper"], BLUE)
        axes.axvline(0 if sign < 0 else 1, **GUIDE)
        axes.set(xlabel=title, ylim=(len(methods) - 0.4, -0.5))
    log_axis(grid[2], "x")
    grid[0].set_yticks(y, [LABELS[method] for method in methods])
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def write(work: Path, output: Path) -> None:
    folds, pooled = fold_table(work)
    write_tsv(folds, output / "folds.tsv")
    if not (blocks := block_table(folds)).empty:
        write_tsv(blocks, output / "blocks.tsv")
        print(blocks.round(4).to_string(index=False))
    if not {OURS, PEER, NULL} <= set(folds["method"]):
        print(f"The other tables need the methods {OURS}, {PEER} and {NULL}.")
        return
    write_tsv(cohorts := cohort_table(folds, pooled), output / "cohorts.tsv")
    write_tsv(summary := summary_table(cohorts), output / "summary.tsv")
    save(
        plot(read_tsv(output / "cohorts.tsv"), read_tsv(output / "summary.tsv")),
        output / "cohorts.png",
    )
    print(summary.round(3).to_string(index=False))
