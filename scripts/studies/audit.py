"""The published figures of Yılmaz, Ahmed and Aydın (2026) beside ours, from ordinary analyses."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bencox.evaluation.accuracy import integrated_brier
from bencox.evaluation.predictions import time_grid
from bencox.figures.style import BLUE, ORANGE, TWO_COLUMNS, log_axis, panels
from bencox.files import read_tsv, stored
from bencox.model.file import load_model
from bencox.model.risk import predict_risks
from bencox.prepare.split import part_of
from bencox.survival.followup import FollowUp

IBS_YEARS = (5, 10, 15, 20, 25)
# The paper gives no horizon for its IBS, so each of ours is set beside the same figure.
PUBLISHED = {
    "events": 800,
    "lambda1": 3.08,
    "lambda2": 0.84,
    "genes selected": 48,
    "PAM50 recall": 0.333,
    "C, BEN-Cox": 0.655,
    "C, ridge": 0.647,
    "paper's GND, BEN-Cox": 19,
    "paper's GND, ridge": 89,
    **{
        f"IBS to {years} years, {model}": value
        for model, value in (("BEN-Cox", 0.216), ("ridge", 0.224), ("null", np.nan))
        for years in IBS_YEARS
    },
}
# Each step's analyses, and its BEN-Cox model.
STEPS = {
    "inverted_fixed": ("inverted", "ben_fixed"),
    "inverted_learned": ("inverted", "ben"),
    "death": ("death", "ben"),
}
STEP_LABELS = [
    "(a) Inverted, penalties fixed",
    "(b) Inverted, penalties learned",
    "(c) Death, penalties learned",
]


def _table(folder: Path, name: str, model: str) -> pd.DataFrame:
    table = read_tsv(folder / "tables" / f"{name}.tsv")
    return table[table["model"] == model]


def _fit_figures(folder: Path, model: str) -> dict[str, float]:
    settings = load_model(folder / "models" / f"{model}.bencox").settings
    medians, panel = (
        _table(folder, "diagnostics", model).set_index("parameter")["median"],
        _table(folder, "pam50", model).iloc[0],
    )
    return {
        **{key: settings.get(key) or medians[key] for key in ("lambda1", "lambda2")},
        "genes selected": panel["genes_selected"],
        "PAM50 recall": panel["recall"],
        "converged": float(_table(folder, "performance", model)["converged"].all()),
    }


def _figures(folder: Path, cohort: str, ben: str) -> Iterator[tuple[str, float]]:
    test = part_of(stored(cohort), stored(folder / "work" / "described.pickle").split, "test")
    yield "events", read_tsv(folder / "tables" / "cohort.tsv").set_index("item")["value"]["events"]
    yield from _fit_figures(folder, ben).items()
    for label, name in (("BEN-Cox", ben), ("ridge", "ridge"), ("null", "null_cox")):
        metrics = _table(folder, "performance", name).set_index("metric")["estimate"]
        if label != "null":
            yield from (
                (f"C, {label}", metrics["c_index"]),
                (f"paper's GND, {label}", metrics["gnd_paper"]),
            )
        model = load_model(folder / "models" / f"{name}.bencox")
        for years in IBS_YEARS:
            grid = time_grid(years)
            risks = predict_risks(model, test.patients, grid, grid[:0])["all"].mean
            yield (
                f"IBS to {years} years, {label}",
                integrated_brier(
                    FollowUp(
                        test.outcome.time, test.outcome.event.astype(int), entry=test.outcome.entry
                    ),
                    risks,
                    grid,
                )[0],
            )


def split_table(
    analyses: Mapping[str, Sequence[str]], folders: Mapping[str, Path], cohorts: Mapping[str, str]
) -> pd.DataFrame:
    rows = [
        (step, name, *figure)
        for step, (kind, ben) in STEPS.items()
        for name in analyses[kind]
        for figure in _figures(folders[name], cohorts[name], ben)
    ]
    return pd.DataFrame(rows, columns=["step", "analysis", "figure", "value"])


def audit_table(splits: pd.DataFrame) -> pd.DataFrame:
    """Our mean, least and greatest value over the splits where a figure is defined."""
    table = pd.DataFrame({"published": pd.Series({**PUBLISHED, "converged": np.nan})})
    for step, part in splits.groupby("step", sort=False):
        values = part.groupby("figure")["value"]
        table[[step, f"{step}_min", f"{step}_max", f"{step}_splits"]] = values.agg(
            ["mean", "min", "max", "count"]
        )
    return table.reset_index(names="figure")


def audit_figure(splits: pd.DataFrame) -> Figure:
    shown = [
        "lambda1",
        "genes selected",
        "PAM50 recall",
        "C, BEN-Cox",
        "C, ridge",
        "IBS to 10 years, BEN-Cox",
        "paper's GND, BEN-Cox",
        "paper's GND, ridge",
        "IBS to 20 years, BEN-Cox",
    ]
    figure, grid = panels(3, 3, TWO_COLUMNS, 3.9, sharey=True)
    for axes, name in zip(grid, shown, strict=True):
        part = splits[splits["figure"] == name]
        axes.plot(
            part["value"],
            part["step"].map(list(STEPS).index),
            "o",
            color=BLUE,
            alpha=0.6,
            label="One split of ours",
        )
        axes.axvline(PUBLISHED[name], color=ORANGE, linestyle="--", label="Published")
        axes.set_yticks(range(len(STEPS)), STEP_LABELS)
        axes.set(title=name, ylim=(len(STEPS) - 0.5, -0.5))
    figure.legend(handles=list(grid[0].lines), loc="outside upper center", ncols=2)
    return figure


def prior_table(folder: Path) -> pd.DataFrame:
    """Each model of one analysis, with its coefficients' correlation with the first model's."""
    coefficients = read_tsv(folder / "tables" / "coefficients.tsv")
    means, rows = (
        {name: part["mean"].to_numpy() for name, part in coefficients.groupby("model", sort=False)},
        [],
    )
    for name, mean in means.items():
        settings, metrics = (
            load_model(folder / "models" / f"{name}.bencox").settings,
            _table(folder, "performance", name).set_index("metric")["estimate"],
        )
        rows.append(
            {
                "model": name,
                **{key: settings[key] for key in ("prior", "hyperprior_scale")},
                **{
                    key.replace(" ", "_").lower(): value
                    for key, value in _fit_figures(folder, name).items()
                },
                "divergences": _table(folder, "sampling", name)["divergences"].sum(),
                **metrics[["c_index", "ibs"]],
                "correlation": np.corrcoef(mean, next(iter(means.values())))[0, 1],
            }
        )
    return pd.DataFrame(rows)


def prior_figure(penalties: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    figure, grid = panels(1, len(penalties), TWO_COLUMNS, 2.1, sharex=True, sharey=True)
    for axes, (name, draws) in zip(grid, penalties.items(), strict=True):
        axes.plot(
            draws["lambda1"].ravel(),
            draws["lambda2"].ravel(),
            ".",
            color=BLUE,
            markersize=1,
            alpha=0.25,
            rasterized=True,
        )
        log_axis(axes, "x")
        log_axis(axes, "y")
        axes.set(title=name, xlabel="λ₁", xlim=(0.3, 150), ylim=(0.03, 6000))
    grid[0].set_ylabel("λ₂")
    return figure
