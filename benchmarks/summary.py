"""The benchmark's ratios against their aims, and its plot."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bencox.figures.style import BLUE, GREY, TWO_COLUMNS, log_axis, panels
from risk_sets import CASES, SIZES, analysis_name

WIDE, WIDE_AUTO = "metabric_transcriptome", "metabric_transcriptome_auto"


def ratios(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.set_index(["analysis", "tool"])

    def of(column: str, analysis: str = "metabric", tool: str = "bencox") -> float:
        return cells[column].get((analysis, tool), np.nan) if column in cells else np.nan

    def over_floor(analysis: str) -> float:
        return of("us_per_gradient", analysis) / of("us_per_gradient", analysis, "floor")

    def lead(peer: str) -> float:
        return of("ess_per_second") / of("ess_per_second", tool=peer)

    def over(tool: str, analysis: str) -> float:
        return of("seconds", analysis) / of("seconds", analysis, tool)

    cv = "transcriptome_cv"
    rows = [
        ("CPU time / the release's, tutorial", over("release", "tutorial"), "at most", 1 / 3),
        ("CPU time / the release's, 500 x 20,000", over("release", cv), "at most", 1 / 3),
        ("CPU time / nested cv.glmnet, 500 x 20,000", over("nested_cv_glmnet", cv), "at most", 1),
        ("MB left, 500 x 20,000", of("disk_mb", cv), "at most", 500),
        ("peak MB, 500 x 20,000", of("peak_mb", cv), "at most", 2000),
        ("gradient / floor, METABRIC", over_floor("metabric"), "at most", 1.3),
        ("gradient / floor, DBCD", over_floor("dbcd"), "at most", 2.5),
        ("gradient / floor, 20,000 genes", over_floor(WIDE), "at most", 1.0),
        (
            "sampling / cv.glmnet, ben_auto",
            of("seconds_to_pass_gate", "metabric_auto")
            / of("seconds", "metabric_auto", "cv_glmnet"),
            "at most",
            2,
        ),
        ("sampling / plain Stan", of("seconds") / of("seconds", tool="plain_stan"), "at most", 0.5),
        ("ESS per second / plain Stan", lead("plain_stan"), "at least", 100),
        ("ESS per second / NumPyro", lead("numpyro"), "at least", 1),
        ("ESS per second / brms", lead("brms"), "at least", 1),
        ("bootstrap / sampling", of("bootstrap_seconds") / of("seconds"), "at most", 1),
        (
            "gradient, 10 x the patients",
            of("us_per_gradient", "tall") / of("us_per_gradient"),
            "at most",
            13,
        ),
        (
            "gradient, 10 x the genes",
            of("us_per_gradient", "genes_x10") / of("us_per_gradient"),
            "at most",
            13,
        ),
        (
            "prediction with causes, 10 x the patients",
            of("seconds", "causes_5000") / of("seconds", "causes_500"),
            "at most",
            13,
        ),
        (
            "sampling, ben / ben_auto, METABRIC",
            of("seconds") / of("seconds", "metabric_auto"),
            "at least",
            2,
        ),
        (
            "sampling, ben / ben_auto, 20,000 genes",
            of("seconds", WIDE) / of("seconds", WIDE_AUTO),
            "at least",
            4,
        ),
        (
            "passes the gate, ben_auto, 20,000 genes",
            float(of("converged", WIDE_AUTO)),
            "at least",
            1,
        ),
        ("largest job's MB, ben_auto, 20,000 genes", of("peak_mb", WIDE_AUTO), "at most", 2000),
        ("passes the gate, DBCD", float(of("converged", "dbcd")), "at least", 1),
        ("passes the gate, 20,000 genes", float(of("converged", WIDE)), "at least", 1),
        ("largest job's MB, DBCD", of("peak_mb", "dbcd"), "at most", 2000),
        ("largest job's MB, 20,000 genes", of("peak_mb", WIDE), "at most", 2000),
        (
            "MB to read the panel from 20,000 genes",
            of("peak_mb", "panel_of_simulated_study"),
            "at most",
            1000,
        ),
        ("seconds to read 500 files of 60,000 genes", of("seconds", "sample_files"), "at most", 60),
        ("the same / pandas, one column of each", over("pandas", "sample_files"), "at most", 3),
        ("MB to read them", of("peak_mb", "sample_files"), "at most", 2000),
    ]
    for patients, genes in SIZES:
        name = analysis_name(patients, genes)
        for case in CASES:
            cost = of("us_per_gradient", name, case) / of("us_per_gradient", name, "plain")
            rows.append(
                (f"gradient, {case} / plain, {patients:,} x {genes:,}", cost, "at most", 1.5)
            )
    found = pd.DataFrame(rows, columns=["measure", "value", "aim", "bound"]).dropna()
    return found.assign(
        met=np.where(
            found["aim"] == "at most",
            found["value"] <= found["bound"],
            found["value"] >= found["bound"],
        )
    )


def plot(table: pd.DataFrame) -> Figure:
    metabric, titles = (
        table[table["analysis"] == "metabric"],
        {
            "us_per_gradient": "Microseconds per gradient",
            "seconds": "CPU seconds to fit",
            "ess_per_second": "Worst parameter's ESS per CPU second",
        },
    )
    names = metabric["tool"] + np.where(metabric["converged"].eq(False), " (not converged)", "")
    figure, grid = panels(1, 3, TWO_COLUMNS, 2.1, sharey=True)
    for axes, (column, title) in zip(grid, titles.items(), strict=True):
        values = metabric[column].astype(float)
        bars = axes.barh(names, values, color=np.where(metabric["tool"] == "bencox", BLUE, GREY))
        axes.bar_label(
            bars,
            [
                "" if np.isnan(value) else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
                for value in values
            ],
            padding=2,
        )
        log_axis(axes, "x")
        axes.set(
            xlabel=title, xlim=(values.min() / 3, values.max() * 5), ylim=(len(names) - 0.5, -0.5)
        )
    figure.suptitle("METABRIC's training patients, with the paper's prior", fontsize=8.5)
    return figure
