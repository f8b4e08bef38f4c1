"""Figures of predicted risks against what happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bencox.arrays import Array
from bencox.evaluation import calibration
from bencox.evaluation.bootstrap import percentile_limits, resample
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.observation import entry_days, follow_up, observed_incidence, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.figures.headings import add_heading, add_legend, whom
from bencox.figures.style import (
    BLUE,
    GREY,
    GUIDE,
    ONE_COLUMN,
    ORANGE,
    TWO_COLUMNS,
    line_styles,
    nothing_to_show,
    panels,
)
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.survival.followup import EVENT, ratio

BAND_REPLICATES, EVENTS_FOR_A_CURVE = 200, 30
FEWEST_DEFINED = 0.9  # of the replicates, or the rest would make too narrow a band


def _undefined(what: str, reason: str) -> Figure:
    return nothing_to_show(f"{what} is undefined: {reason}.")


def _styles(models: Sequence[Predictions], labels: Labels) -> dict[str, dict[str, Any]]:
    styles = line_styles(part.about["model"] for part in models)
    return {name: own | {"label": labels.model(name)} for name, own in styles.items()}


def _with_most_patients(models: Sequence[Predictions]) -> Predictions:
    """A model lacks those of a fold that it could not be fitted in."""
    return max(models, key=lambda part: len(part["status"]))


def _observed_by_group(predictions: Predictions) -> Array:
    """Rows: each group's mean predicted risk, its observed risk, and that one's 95% limits."""
    time, event = predictions["time_days"], predictions["status"] == EVENT
    risk, day, entry = predictions["risk"], predictions.horizon, entry_days(predictions)
    groups = calibration.gnd_groups(time, event, risk, day, entry)
    if len(groups) < 3:
        third = calibration.quantile_groups(risk, 3)[0]
        groups = [np.flatnonzero(third == number) for number in np.unique(third)]
    if entry is None:
        observed = [observed_incidence(predictions.take(rows)).at(day) for rows in groups]
        return np.vstack([[risk[rows].mean() for rows in groups], np.transpose(observed)])

    # Early on, a group has too few at risk for a curve of its own. So all share one set of weights.
    counts = np.vstack([np.ones(len(time)), resample(len(time), 0, range(BAND_REPLICATES))])
    case, weights = follow_up(predictions, counts).at_horizon(day)
    points = []
    for rows in (rows for rows in groups if weights[0, rows].any()):
        own = weights[:, rows]
        shares = ratio(own @ case[rows], own.sum(axis=1))
        limits = percentile_limits(
            shares[0], shares[~np.isnan(shares)], predictions.variance_factor
        )
        if not np.ptp(case[rows][own[0] > 0].astype(int)):  # no replicate could differ
            limits = np.full(2, np.nan)
        points.append([np.average(risk[rows], weights=own[0]), shares[0], *limits])
    return np.array(points).T


def calibration_plot(predictions: Predictions, labels: Labels) -> Figure:
    time, status, risk = predictions["time_days"], predictions["status"], predictions["risk"]
    day, years = predictions.horizon, predictions.about["horizon_years"]
    if np.isnan(risk).any():
        return nothing_to_show(
            f"Calibration is undefined: the model gives some patients no {years:g}-year risk."
        )
    if reason := why_unobserved(predictions, day):
        return _undefined("Calibration", reason)
    figure, (axes, rug) = panels(2, 1, ONE_COLUMN, 3.9, height_ratios=[7, 1], sharex=True)
    expected, observed, lower, upper = _observed_by_group(predictions)
    method = "Kaplan–Meier" if predictions.about["cause"] == ALL else "Aalen–Johansen"
    if entry_days(predictions) is not None:
        method = "weighted for delayed entry"
    axes.errorbar(
        expected,
        observed,
        np.maximum([observed - lower, upper - observed], 0),
        fmt="o",
        color=BLUE,
        lw=0.9,
        label=f"Patients of similar risk ({method})",
    )

    at = np.linspace(np.quantile(risk, 0.01), np.quantile(risk, 0.99), 60)
    curve = calibration.smooth_calibration(follow_up(predictions), risk, day, at)[0]
    if (
        not np.isnan(curve).any()
        and ((status == EVENT) & (time <= day)).sum() >= EVENTS_FOR_A_CURVE
    ):
        band = calibration.smooth_calibration(
            follow_up(predictions, resample(len(time), 0, range(BAND_REPLICATES))), risk, day, at
        )
        defined = ~np.isnan(band[:, 0])
        banded = defined.mean() >= FEWEST_DEFINED
        axes.plot(at, curve, color=ORANGE, label="Smooth curve" + ", with 95% band" * int(banded))
        if banded:
            axes.fill_between(
                at,
                *percentile_limits(curve, band[defined], predictions.variance_factor),
                color=ORANGE,
                alpha=0.15,
                linewidth=0,
            )
    top = min(1, 1.08 * np.nanmax([*upper, *observed, at[-1], 0.05]))
    axes.plot([0, 1], [0, 1], **GUIDE, label="Perfect calibration")
    axes.set(
        xlim=(0, top), ylim=(0, top), ylabel=f"Observed {years:g}-year risk, with 95% interval"
    )
    rug.hist(np.minimum(risk, top), np.linspace(0, top, 51).tolist(), color=GREY)
    rug.set(xlabel=f"Predicted {years:g}-year risk", ylabel="Patients")
    rug.yaxis.set_major_locator(MaxNLocator(2, integer=True))
    model = labels.the_model(predictions.about["model"])
    add_heading(figure, whom(predictions, labels), f"Calibration of {model}")
    add_legend(figure, axes.get_legend_handles_labels()[0][::-1])
    return figure


def accuracy_over_time(models: Sequence[Predictions], labels: Labels) -> Figure:
    curves, styles = time_curves(models), _styles(models, labels)
    if entry_days(models[0]) is not None and curves["brier"].isna().all():
        reason = why_unobserved(models[0], models[0].grid[-1])
        return _undefined("Accuracy over time", reason or "some patients are given no risk")
    figure, grid = panels(1, 3, TWO_COLUMNS, 2.5)
    metrics = {
        "brier": "Brier score (lower is better)",
        "scaled_brier": "Scaled Brier score",
        "auc": "Time-dependent AUC",
    }
    for axes, (metric, label) in zip(grid, metrics.items(), strict=True):
        for name, style in styles.items():
            part = curves[curves["model"] == name]
            axes.plot(part["years"], part[metric], **style)
        axes.set(xlabel="Years", ylabel=label, xlim=(0, curves["years"].max()))
    add_heading(figure, whom(_with_most_patients(models), labels))
    add_legend(figure, grid[0].lines)
    return figure


def decision_plot(models: Sequence[Predictions], labels: Labels) -> Figure:
    if entry_days(models[0]) is not None:
        reasons = [why_unobserved(part, part.horizon) for part in models]
        if all(reasons):
            return _undefined("Net benefit", reasons[0])
    curves = decision_curves(models)
    if not (best := curves["treat_all"].max()) > 0:
        return nothing_to_show(
            "Net benefit is undefined: there are too few events, or too little follow-up, at the"
            " horizon."
        )
    figure, (axes,) = panels(1, 1, ONE_COLUMN, 2.8)
    for name, style in _styles(models, labels).items():
        part = curves[curves["model"] == name]
        axes.plot(part["threshold"], part["net_benefit"], **style)
    treat_all = curves.groupby("threshold")["treat_all"].first()
    axes.plot(
        treat_all.index,
        treat_all,
        color=GREY,
        linewidth=3,
        alpha=0.35,
        zorder=0,
        label="Treat all",
    )
    axes.axhline(0, color="black", linewidth=0.7, label="Treat none")
    axes.set(
        xlim=(0, min(0.8, 3 * best + 0.05)), ylim=(-0.25 * best, 1.1 * best), ylabel="Net benefit"
    )
    axes.set_xlabel(f"Threshold of {models[0].about['horizon_years']:g}-year risk")
    add_heading(figure, whom(_with_most_patients(models), labels))
    add_legend(figure, axes.lines)
    return figure
