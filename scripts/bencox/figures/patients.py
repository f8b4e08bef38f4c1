"""Predicted survival curves of single patients."""

import numpy as np
from matplotlib.figure import Figure

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.figures.style import line_styles, panels
from bencox.figures.text import wrapped
from bencox.inputs.patients import Patients
from bencox.model.fitted import Model
from bencox.model.risk import predict_risks
from bencox.settings.cohorts import ALL

MOST_CURVES = 6


def survival_curves(model: Model, patients: Patients, years: Array) -> Figure:
    """Of many patients, a few that span the range of risk."""
    days, count = years * DAYS_PER_YEAR, len(patients.ids)
    by_risk = np.argsort(
        predict_risks(model, patients, days[-1:], days[:0])[ALL].mean[:, 0], kind="stable"
    )
    shown = patients.take(
        by_risk[np.linspace(0, count - 1, min(count, MOST_CURVES)).round().astype(int)]
    )
    risks = predict_risks(model, shown, days, days)[ALL]
    figure, (axes,) = panels(1, 1, 6.4, 3.6)
    for row, style in enumerate(line_styles(shown.ids).values()):
        axes.plot(years, 1 - risks.mean[row], **style)
        axes.fill_between(
            years,
            1 - risks.upper[row],
            1 - risks.lower[row],
            color=style["color"],
            alpha=0.15,
            linewidth=0,
        )
    interval = "" if np.isnan(risks.lower).all() else ", with 95% interval"
    axes.set(
        xlabel="Years",
        ylabel=f"Event-free probability{interval}",
        ylim=(0, 1.02),
        xlim=(0, years[-1] or 1),
    )
    title = model.labels.model(model.name)
    if count > MOST_CURVES:
        title += f"\n{MOST_CURVES} of {count:,} patients, from lowest to highest risk"
    axes.set_title(title)
    names = [wrapped(name, 1.6) for name in shown.ids]
    figure.legend(axes.lines, names, loc="outside right center", title="Patient")
    return figure
