"""Figures of predictions against what happened."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bencox.arrays import DAYS_PER_YEAR
from bencox.evaluation import calibration
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.metrics import resample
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
    FollowUp,
    anyone_event_free,
    kaplan_meier,
    log_log_interval,
)

# From low risk to high, as hue and as darkness.
RISK_COLOURS = ["#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#000000"]
BAND_REPLICATES, EVENTS_FOR_A_CURVE = 200, 30


def risk_groups(predictions: Predictions, groups: int) -> Figure:
    """Kaplan-Meier curves by quantile of the model's ranking, with the numbers at risk."""
    if np.isnan(predictions.ranking).any():
        return nothing_to_show("There are no risk groups: the model gives some patients no risk.")
    years, event = predictions["time_days"] / DAYS_PER_YEAR, predictions["status"] == EVENT
    group = calibration.quantile_groups(predictions.ranking, groups)[0]
    present = np.unique(group)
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
    for row, number in enumerate(present):
        members = group == number
        colour = RISK_COLOURS[row * (max(groups, 5) - 1) // max(len(present) - 1, 1)]
        times, survival, log_variance = kaplan_meier(years[members], event[members])
        axes.step(np.r_[0, times], np.r_[1, survival], where="post", color=colour, label=names[row])
        axes.fill_between(
            times,
            *log_log_interval(survival, log_variance),
            step="post",
            color=colour,
            alpha=0.1,
            linewidth=0,
        )
        censored = years[members & ~event]
        axes.plot(
            censored,
            survival[np.searchsorted(times, censored)],
            "|",
            color=colour,
            markeredgewidth=0.5,
        )
        for tick in ticks:
            table.text(tick, row, f"{(years[members] >= tick).sum():,}", ha="center", va="center")
    axes.set(
        ylim=(0, 1.02),
        xlim=(-0.035 * years.max(), 1.02 * years.max()),
        xticks=ticks,
        xlabel="Years",
        ylabel="Event-free probability, with 95% interval",
    )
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


def calibration_plot(predictions: Predictions) -> Figure:
    time, status, risk, day = (
        predictions["time_days"],
        predictions["status"],
        predictions["risk"],
        predictions.horizon,
    )
    years = predictions.about["horizon_years"]
    if np.isnan(risk).any():
        return nothing_to_show(
            f"Calibration is undefined: the model gives some patients no {years:g}-year risk."
        )
    if not anyone_event_free(time, status, day):
        return nothing_to_show(
            f"Calibration is undefined: no patient is followed beyond {years:g} years."
        )
    figure, (axes, rug) = panels(2, 1, 4.2, 4.9, height_ratios=[7, 1], sharex=True)
    groups = calibration.gnd_groups(time, status == EVENT, risk, day)
    if len(groups) < 3:
        third = calibration.quantile_groups(risk, 3)[0]
        groups = [np.flatnonzero(third == number) for number in np.unique(third)]
    survival, log_variance = np.array(
        [calibration.survival_at(time[rows], status[rows] == EVENT, day) for rows in groups]
    ).T
    expected, (low, high) = (
        [risk[rows].mean() for rows in groups],
        log_log_interval(survival, log_variance),
    )
    axes.errorbar(
        expected,
        1 - survival,
        [high - survival, survival - low],
        fmt="o",
        color=BLUE,
        lw=0.9,
        label="Risk groups (Kaplan–Meier)",
    )

    at = np.linspace(np.quantile(risk, 0.01), np.quantile(risk, 0.99), 60)
    curve = calibration.smooth_calibration(FollowUp(time, status), risk, day, at)[0]
    if (
        not np.isnan(curve).any()
        and ((status == EVENT) & (time <= day)).sum() >= EVENTS_FOR_A_CURVE
    ):
        band = calibration.smooth_calibration(
            FollowUp(time, status, resample(len(time), 0, range(BAND_REPLICATES))), risk, day, at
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
    top = min(1, 1.08 * np.nanmax([*(1 - low), *(1 - survival), at[-1], 0.05]))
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
    axes.plot(
        part["threshold"],
        part["treat_all"],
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
