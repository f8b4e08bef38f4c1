"""What happened over time in each of a model's stored risk groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import counted, p_in_words
from bencox.evaluation.observation import entry_days, observed_incidence
from bencox.evaluation.predictions import Predictions
from bencox.evaluation.risk_groups import group_count, group_name, log_rank_of, why_no_groups
from bencox.figures.headings import add_heading, add_legend, whom
from bencox.figures.style import ONE_COLUMN, panels
from bencox.model.risk_groups import NO_GROUP
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.survival.followup import CENSORED, number_at_risk, premature_zero

# From low risk to high, as hue and as darkness.
RISK_COLOURS = ["#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#000000"]
AT_RISK_TO_START_A_CURVE, FEWEST_FOR_A_SOLID_LINE = 10, 5


def _own_start(own: Predictions) -> float:
    """The day when ten are first at risk or, in a small group, half as many as ever are.

    An event among fewer would pull the whole curve down.
    """
    if (entry := entry_days(own)) is None:
        return 0.0
    entries = np.unique(entry)
    at_risk = number_at_risk(own["time_days"], entry, np.nextafter(entries, np.inf))
    return float(entries[np.argmax(at_risk >= min(AT_RISK_TO_START_A_CURVE, at_risk.max() / 2))])


def _common_start(groups: list[Predictions]) -> float:
    """A handful of late entrants must not cut the other groups' curves short."""
    sizes = [len(own["status"]) for own in groups]
    enough = min(AT_RISK_TO_START_A_CURVE, max(sizes))
    return max(_own_start(own) for own in groups if len(own["status"]) >= enough)


def _draw_curve(axes: Axes, own: Predictions, start: float, colour: str) -> None:
    """Of those event-free on the day `start`: survival, or else one cause's incidence."""
    if start > 0:
        own = own.take(np.flatnonzero(own["time_days"] > start))
    days, status, entry = own["time_days"], own["status"], entry_days(own)
    curve = observed_incidence(own)
    # Once all who are at risk have had an event, a curve says nothing of those who enter later.
    known = curve.times <= premature_zero(days, status != CENSORED, entry)
    values = np.where(known, [curve.risk, curve.lower, curve.upper], np.nan)
    values = np.pad(values, ((0, 0), (1, 0)))
    heights, low, high = 1 - values if own.about["cause"] == ALL else values
    years = np.r_[start, curve.times] / DAYS_PER_YEAR
    # Among the last few patients, one event moves a curve across the whole figure.
    remaining = number_at_risk(days, None, curve.times)
    firm = 1 + (remaining >= min(FEWEST_FOR_A_SOLID_LINE, len(days) / 2)).sum()
    axes.step(years[:firm], heights[:firm], where="post", color=colour)
    axes.step(years[firm - 1 :], heights[firm - 1 :], ":", where="post", color=colour, lw=0.7)
    band = years[:firm], low[:firm], high[:firm]
    axes.fill_between(*band, step="post", color=colour, alpha=0.1, linewidth=0)
    censored = np.searchsorted(curve.times, days[status == CENSORED]) + 1
    axes.plot(years[censored], heights[censored], "|", color=colour, markeredgewidth=0.5)


def _draw_numbers_at_risk(table: Axes, groups: dict[str, Predictions], ticks: Array) -> None:
    for row, own in enumerate(groups.values()):
        entry = entry_days(own)
        # At the origin, those who enter there.
        days = np.maximum(ticks * DAYS_PER_YEAR, 0 if entry is None else np.nextafter(0, 1))
        for tick, count in zip(ticks, number_at_risk(own["time_days"], entry, days), strict=True):
            table.text(tick, row, f"{count:,}", ha="center", va="center")
    table.set(title="Number at risk", ylim=(len(groups) - 0.5, -0.5))
    table.set_yticks(range(len(groups)), list(groups))
    table.tick_params(length=0, labelbottom=False)
    table.spines[:].set_visible(False)


def _log_rank(part: Predictions) -> str:
    if why_no_groups(part) or np.isnan(p := log_rank_of(part).p_value):
        return ""
    return (
        f"{'Log-rank' if part.about['cause'] == ALL else 'Cause-specific log-rank'} {p_in_words(p)}"
    )


def group_colour(row: int, count: int) -> str:
    return RISK_COLOURS[row * (max(count, 5) - 1) // max(count - 1, 1)]


def draw_groups(
    axes: Axes, part: Predictions
) -> tuple[dict[str, Predictions], list[Line2D], float]:
    """Returns the groups by name, their keys for a legend, and the day when the curves start."""
    groups = {"All patients": part}
    if not why_no_groups(part):
        groups = {
            group_name(number, group_count(part)): part.take(np.flatnonzero(part.groups == number))
            for number in range(1, group_count(part) + 1)
        }
    start, handles = _common_start(list(groups.values())), []
    for row, (name, own) in enumerate(groups.items()):
        colour = group_colour(row, len(groups))
        if not len(own["status"]):
            name += ": no patients"
        elif _own_start(own) > start or (start > 0 and own["time_days"].max() <= start):
            name += ": too few at risk"
        else:
            _draw_curve(axes, own, start, colour)
        handles.append(Line2D([], [], color=colour, label=name))
    return groups, handles, start


def risk_groups(part: Predictions, labels: Labels) -> Figure:
    """Kaplan-Meier curves or, for a competing cause, its cumulative incidence."""
    count = 1 if why_no_groups(part) else group_count(part)
    figure, (axes, table) = panels(
        2, 1, ONE_COLUMN, 2.9 + 0.15 * count, height_ratios=[3, 0.17 * (count + 0.5)], sharex=True
    )
    groups, handles, start = draw_groups(axes, part)
    longest = part["time_days"].max() / DAYS_PER_YEAR
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, longest))
    ticks = ticks[ticks <= longest]
    axes.set(xlim=(-0.045 * longest, 1.03 * longest), xticks=ticks, xlabel="Years")
    if part.about["cause"] == ALL:
        axes.set(ylim=(0, 1.02), ylabel=labels.survival)
    else:
        top = np.clip(1.05 * axes.dataLim.y1, 0.05, 1.02)
        axes.set(ylim=(0, top), ylabel="Cumulative incidence")
    if start > 0:
        axes.set_xlabel(f"Years, among those event-free at {start / DAYS_PER_YEAR:.2g} years")
    axes.set_title(_log_rank(part), size=8)
    axes.tick_params(labelbottom=True)
    _draw_numbers_at_risk(table, groups, ticks)
    lines = [whom(part, labels), f"Risk groups of {labels.the_model(part.about['model'])}"]
    if count > 1 and (left_out := int((part.groups == NO_GROUP).sum())):
        lines.append(f"Not shown: {counted(left_out, 'patient')} without a group")
    add_heading(figure, *lines)
    if count > 1:
        add_legend(figure, handles)
    return figure
