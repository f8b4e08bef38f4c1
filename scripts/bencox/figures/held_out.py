"""Figures of predictions against what happened."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.evaluation import calibration
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.metrics import resample
from bencox.evaluation.observation import entry_days, follow_up, why_unobserved
from bencox.evaluation.predictions import Predictions
from bencox.figures.style import (
    BLUE,
    GREY,
    GUIDE,
    ORANGE,
    TWO_COLUMNS,
    line_styles,
    nothing_to_show,
    panels,
)
from bencox.survival.followup import (
    EVENT,
    kaplan_meier,
    log_log_interval,
    number_at_risk,
    premature_zero,
    ratio,
)
from bencox.survival.outcome import Outcome

# From low risk to high, as hue and as darkness.
RISK_COLOURS = ["#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#000000"]
BAND_REPLICATES, EVENTS_FOR_A_CURVE = 200, 30
AT_RISK_TO_START_A_CURVE = 10


def _undefined(what: str, reason: str) -> Figure:
    return nothing_to_show(textwrap.fill(f"{what} is undefined: {reason}.", 110))


def _curve_start(time: Array, entry: Array) -> float:
    """When ten are first at risk or, in a small group, half as many as ever are.

    An event among fewer would pull the whole curve down.
    """
    entries = np.unique(entry)
    at_risk = number_at_risk(time, entry, np.nextafter(entries, np.inf))
    return float(entries[np.argmax(at_risk >= min(AT_RISK_TO_START_A_CURVE, at_risk.max() / 2))])


def _draw_curve(axes: Axes, outcome: Outcome, start: float, colour: str, label: str) -> None:
    """Of those event-free at `start`. The outcome's times are in years."""
    if outcome.entry is not None:
        outcome = outcome.take(np.flatnonzero(outcome.time > start))
    years, event = outcome.time, outcome.event
    times, survival, log_variance = kaplan_meier(years, event, outcome.entry)
    # A curve that has fallen to zero says nothing of those who enter after that.
    survival[times > premature_zero(years, event, outcome.entry)] = np.nan
    axes.step(np.r_[start, times], np.r_[1, survival], where="post", color=colour, label=label)
    limits = log_log_interval(survival, log_variance)
    axes.fill_between(times, *limits, step="post", color=colour, alpha=0.1, linewidth=0)
    censored = years[~event]
    heights = survival[np.searchsorted(times, censored)]
    axes.plot(censored, heights, "|", color=colour, markeredgewidth=0.5)


def risk_groups(predictions: Predictions, groups: int) -> Figure:
    """Kaplan-Meier curves by quantile of the model's ranking, with the numbers at risk."""
    if np.isnan(predictions.ranking).any():
        return nothing_to_show("There are no risk groups: the model gives some patients no risk.")
    years, event = predictions["time_days"] / DAYS_PER_YEAR, predictions["status"] == EVENT
    group = calibration.quantile_groups(predictions.ranking, groups)[0]
    present, entry = np.unique(group), entry_days(predictions)
    outcome = Outcome(years, event, None if entry is None else entry / DAYS_PER_YEAR)
    outcomes = [outcome.take(np.flatnonzero(group == number)) for number in present]
    start = max(0 if own.entry is None else _curve_start(own.time, own.entry) for own in outcomes)
    figure, (axes, table) = panels(
        2,
        1,
        5.6,
        3.6 + 0.15 * len(present),
        height_ratios=[3, 0.15 * (len(present) + 0.5)],
        sharex=True,
    )
    ticks = [
        tick
        for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, years.max())
        if tick <= years.max()
    ]
    names = ["All"]
    if len(present) > 1:
        names = ["1 (lowest)", *map(str, range(2, len(present))), f"{len(present)} (highest)"]
    for row, own in enumerate(outcomes):
        colour = RISK_COLOURS[row * (max(groups, 5) - 1) // max(len(present) - 1, 1)]
        _draw_curve(axes, own, start, colour, names[row])
        for tick in ticks:
            # At the origin, those who enter there.
            day = np.array(tick if own.entry is None else max(tick, np.nextafter(0, 1)))
            count = number_at_risk(own.time, own.entry, day)
            table.text(tick, row, f"{count:,}", ha="center", va="center")
    axes.set(
        ylim=(0, 1.02),
        xlim=(-0.035 * years.max(), 1.02 * years.max()),
        xticks=ticks,
        xlabel="Years",
        ylabel="Event-free probability, with 95% interval",
    )
    if start > 0:
        axes.set_title(f"With delayed entry: of patients who were event-free at {start:.2g} years")
    axes.tick_params(labelbottom=True)
    figure.legend(
        loc="outside upper center",
        ncols=len(present),
        title=f"Risk group by {predictions.about['model']}",
        columnspacing=1.2,
    )
    table.set(title="Number at risk", ylim=(len(present) - 0.5, -0.5))
    table.set_yticks(range(len(present)), names)
    table.tick_params(length=0, labelbottom=False)
    table.spines[:].set_visible(False)
    return figure


def _observed_by_group(predictions: Predictions) -> Array:
    """Rows: each risk group's mean predicted risk, its observed risk, and that one's 95% limits."""
    time, event = predictions["time_days"], predictions["status"] == EVENT
    risk, day, entry = predictions["risk"], predictions.horizon, entry_days(predictions)
    groups = calibration.gnd_groups(time, event, risk, day, entry)
    if len(groups) < 3:
        third = calibration.quantile_groups(risk, 3)[0]
        groups = [np.flatnonzero(third == number) for number in np.unique(third)]
    if entry is None:
        survival, log_variance = np.array(
            [calibration.survival_at(time[rows], event[rows], day) for rows in groups]
        ).T
        low, high = log_log_interval(survival, log_variance)
        return np.array([[risk[rows].mean() for rows in groups], 1 - survival, 1 - high, 1 - low])

    # Early on, a group has too few at risk for a curve of its own. So all share one set of weights.
    counts = np.vstack([np.ones(len(time)), resample(len(time), 0, range(BAND_REPLICATES))])
    case, weights = follow_up(predictions, counts).at_horizon(day)
    points = []
    for rows in (rows for rows in groups if weights[0, rows].any()):
        own = weights[:, rows]
        observed = ratio(own @ case[rows], own.sum(axis=1))
        limits = np.nanquantile(observed, [0.025, 0.975])
        if not np.ptp(case[rows][own[0] > 0].astype(int)):  # no replicate could differ
            limits = np.full(2, np.nan)
        points.append([np.average(risk[rows], weights=own[0]), observed[0], *limits])
    return np.array(points).T


def calibration_plot(predictions: Predictions) -> Figure:
    time, status, risk = predictions["time_days"], predictions["status"], predictions["risk"]
    day, years = predictions.horizon, predictions.about["horizon_years"]
    if np.isnan(risk).any():
        return nothing_to_show(
            f"Calibration is undefined: the model gives some patients no {years:g}-year risk."
        )
    if reason := why_unobserved(predictions, day):
        return _undefined("Calibration", reason)
    figure, (axes, rug) = panels(2, 1, 4.2, 4.9, height_ratios=[7, 1], sharex=True)
    expected, observed, lower, upper = _observed_by_group(predictions)
    method = "Kaplan–Meier" if entry_days(predictions) is None else "weighted for delayed entry"
    axes.errorbar(
        expected,
        observed,
        np.maximum([observed - lower, upper - observed], 0),
        fmt="o",
        color=BLUE,
        lw=0.9,
        label=f"Risk groups ({method})",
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
        lost = ""
        if not defined.all():
            lost = f" ({(~defined).sum()} of {BAND_REPLICATES} replicates undefined)"
        axes.plot(at, curve, color=ORANGE, label=f"Smooth curve{lost}")
        if defined.any():
            axes.fill_between(
                at,
                *np.quantile(band[defined], [0.025, 0.975], axis=0),
                color=ORANGE,
                alpha=0.15,
                linewidth=0,
            )
    top = min(1, 1.08 * np.nanmax([*upper, *observed, at[-1], 0.05]))
    axes.plot([0, 1], [0, 1], **GUIDE, label="Perfect calibration")
    axes.set(
        xlim=(0, top), ylim=(0, top), ylabel=f"Observed {years:g}-year risk, with 95% interval"
    )
    figure.legend(loc="outside upper center", fontsize=7)
    rug.hist(np.minimum(risk, top), np.linspace(0, top, 51).tolist(), color=GREY)
    rug.set(
        xlabel=f"Predicted {years:g}-year risk by {predictions.about['model']}", ylabel="Patients"
    )
    return figure


def accuracy_over_time(models: Sequence[Predictions]) -> Figure:
    curves, styles = time_curves(models), line_styles(part.about["model"] for part in models)
    if entry_days(models[0]) is not None and curves["brier"].isna().all():
        reason = why_unobserved(models[0], models[0].grid[-1])
        return _undefined("Accuracy over time", reason or "some patients are given no risk")
    figure, grid = panels(1, 3, TWO_COLUMNS, 2.7)
    labels = {
        "brier": "Brier score (lower is better)",
        "scaled_brier": "Scaled Brier score",
        "auc": "Time-dependent AUC",
    }
    for axes, (metric, label) in zip(grid, labels.items(), strict=True):
        for name, style in styles.items():
            part = curves[curves["model"] == name]
            axes.plot(part["years"], part[metric], **style)
        axes.set(xlabel="Years", ylabel=label, xlim=(0, curves["years"].max()))
    figure.legend(handles=list(grid[0].lines), loc="outside upper center", ncols=6)
    return figure


def decision_plot(models: Sequence[Predictions]) -> Figure:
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
    figure, (axes,) = panels(1, 1, 5.2, 3.2)
    for name, style in line_styles(part.about["model"] for part in models).items():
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
    axes.legend(loc="upper right")
    return figure
