"""The model as a graph: what depends on what."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle

from bencox.figures.style import BLUE, GREY, TWO_COLUMNS

FILLS = {"unknown": "#DCEBF5", "observed": "#DDDDDD", "derived": "white"}
Node = tuple[float, float, str, str]


def _prior_nodes(method: Mapping[str, Any]) -> tuple[dict[str, Node], list[tuple[str, str]]]:
    if method["method"] != "ben":
        return {"beta": (4.3, 2.2, f"βⱼ\n{method['method'].replace('_', ' ')}", "unknown")}, []
    nodes: dict[str, Node] = {}
    for key, symbol, y in (("lambda1", "λ₁", 3.2), ("lambda2", "λ₂", 2.2)):
        learned = f"{symbol}\nhalf-Cauchy(0, {method['hyperprior_scale']:g})", "unknown"
        nodes[key] = (
            1.2,
            y,
            *((f"{symbol} = {method[key]:g}", "observed") if key in method else learned),
        )
    if method["prior"] == "exact":
        nodes["beta"] = (4.3, 2.2, "βⱼ\n∝ exp(−λ₁|βⱼ| − λ₂βⱼ²/2)", "unknown")
        return nodes, [("lambda1", "beta"), ("lambda2", "beta")]
    nodes["z"] = (4.3, 3.2, "zⱼ\nExponential(λ₁²/2)", "unknown")
    nodes["beta"] = (4.3, 2.2, "βⱼ\nNormal(0, (1/zⱼ + λ₂)⁻¹)", "unknown")
    return nodes, [("lambda1", "z"), ("z", "beta"), ("lambda2", "beta")]


def model_graph(method: Mapping[str, Any], components: Sequence[Mapping[str, Any]]) -> Figure:
    genes, covariates, strata = (
        any(part[key] for part in components) for key in ("genes", "covariates", "strata")
    )
    nodes, edges = _prior_nodes(method) if genes else ({}, [])
    terms = " + ".join(["xᵢᵀβ"] * genes + ["wᵢᵀγ"] * covariates) or "0"
    nodes["x"] = (
        7.5,
        3.2,
        "xᵢ, wᵢ\ngenes, covariates" if covariates else "xᵢ\nstandardised genes",
        "observed",
    )
    nodes["eta"] = (7.5, 2.2, f"ηᵢ = {terms}\nlinear predictor", "derived")
    nodes["y"] = (7.5, 1.2, "yᵢ, δᵢ\ntime and status", "observed")
    nodes["h"] = (10.4, 1.2, f"h₀(t){' per stratum' * strata}\nbaseline hazard", "unknown")
    edges += [("x", "eta"), ("eta", "y"), ("h", "y")] + [("beta", "eta")] * genes
    if covariates:
        nodes["gamma"] = (
            10.4,
            2.2,
            "γ\n" + ("Normal(0, 2.5²)" if method["method"] == "ben" else "unpenalised"),
            "unknown",
        )
        edges.append(("gamma", "eta"))

    figure = Figure(figsize=(TWO_COLUMNS, 2.7))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.1, 11.8), ylim=(0.1, 3.85))
    axes.axis("off")
    boxes = {}
    for key, (x, y, text, kind) in nodes.items():
        half = 1.3 if key in ("z", "beta") else 1.05
        boxes[key] = axes.add_patch(
            FancyBboxPatch(
                (x - half, y - 0.24),
                2 * half,
                0.48,
                "round,pad=0.07",
                fc=FILLS[kind],
                ec=BLUE if kind == "unknown" else GREY,
            )
        )
        axes.text(x, y, text, ha="center", va="center")
    for start, end in edges:
        arrow = {
            "arrowstyle": "-|>",
            "color": "black",
            "linewidth": 0.8,
            "patchA": boxes[start],
            "patchB": boxes[end],
        }
        axes.annotate("", nodes[end][:2], nodes[start][:2], arrowprops=arrow)
    for label, left, bottom, width in [("genes j", 2.75, 1.55, 3.1)] * genes + [
        ("patients i", 6.2, 0.55, 2.6)
    ]:
        axes.add_patch(
            Rectangle((left, bottom), width, 3.7 - bottom, fill=False, ec=GREY, lw=0.7, ls="--")
        )
        axes.text(left + width - 0.1, bottom + 0.08, label, ha="right", color=GREY)
    key = "Blue: estimated. Grey: given. White: derived." + " One such model for each cause." * (
        len(components) > 1
    )
    axes.text(0.1, 0.2, key, color=GREY)
    return figure
