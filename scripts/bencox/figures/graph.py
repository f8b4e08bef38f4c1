"""The model as a graph: what depends on what."""

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle

from bencox.figures.style import BLUE, GREY, TWO_COLUMNS, shortened
from bencox.sampling.prior_parts import COVARIATE_PRIOR_SD
from bencox.sampling.priors import prior_of
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.models import Ben, Method
from bencox.settings.resolved import ModelPlan

FILLS = {"unknown": "#DCEBF5", "observed": "#DDDDDD", "derived": "white"}
Node = tuple[float, float, str, str]


def _prior_nodes(method: Method, block: str) -> tuple[dict[str, Node], list[tuple[str, str]]]:
    """Hyperparameters in the first column, and one feature's own nodes in the second."""
    if not isinstance(method, Ben):
        return {"beta": (4.3, 2.2, f"βⱼ\n{method.method.replace('_', ' ')}", "unknown")}, []
    nodes, edges = {}, []
    for x, column in zip((1.2, 4.3), prior_of(method, {block: 1}).graph(), strict=True):
        for y, (key, node) in zip((2.2, 3.2), reversed(column.items()), strict=False):
            nodes[key] = (x, y, node.text, "observed" if node.given else "unknown")
            edges += [(parent, key) for parent in node.parents]
    return nodes, edges


def model_graph(plan: ModelPlan, labels: Labels) -> Figure:
    genes, only_expression = plan.uses_genes, plan.used_blocks == [EXPRESSION]
    noun = "genes" if only_expression else "features"
    covariates = any(part.covariates for part in plan.components)
    baseline = "h₀(t) per stratum" if any(part.strata for part in plan.components) else "h₀(t)"
    nodes, edges = _prior_nodes(plan.method, plan.used_blocks[0]) if genes else ({}, [])
    effects = "xᵢᵀβ"
    if genes and isinstance(plan.method, Ben) and (most := plan.method.large_effects):
        nodes["large"], effects = (
            (4.3, 1.05, f"a\nLarge effects, at most {most}", "unknown"),
            "xᵢᵀ(β + a)",
        )
        edges.append(("large", "eta"))
    terms = (
        " + ".join(term for term, used in ((effects, genes), ("wᵢᵀγ", covariates)) if used) or "0"
    )
    alone = "standardised genes" if only_expression else noun
    nodes["x"] = (
        7.5,
        3.2,
        f"xᵢ, wᵢ\n{noun}, covariates" if covariates else f"xᵢ\n{alone}",
        "observed",
    )
    nodes["eta"] = (7.5, 2.2, f"ηᵢ = {terms}\nlinear predictor", "derived")
    nodes["y"] = (7.5, 1.2, "yᵢ, δᵢ\ntime and status", "observed")
    nodes["h"] = (10.4, 1.2, f"{baseline}\nbaseline hazard", "unknown")
    edges += [("x", "eta"), ("eta", "y"), ("h", "y")]
    plates = [("patients i", 6.2, 0.55, 2.6)]
    if genes:
        edges.append(("beta", "eta"))
        plates.append((f"{noun} j", 2.75, 1.55, 3.1))
    if covariates:
        nodes["gamma"] = (
            10.4,
            2.2,
            "γ\n" + (f"Normal(0, {COVARIATE_PRIOR_SD}²)" if plan.method.sampled else "unpenalised"),
            "unknown",
        )
        edges.append(("gamma", "eta"))

    figure = Figure(figsize=(TWO_COLUMNS, 2.92))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.1, 11.8), ylim=(-0.2, 3.85))
    axes.axis("off")
    boxes = {}
    for key, (x, y, text, kind) in nodes.items():
        half = 1.3 if key in ("z", "beta", "large") else 1.05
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
    for label, left, bottom, width in plates:
        axes.add_patch(
            Rectangle((left, bottom), width, 3.7 - bottom, fill=False, ec=GREY, lw=0.7, ls="--")
        )
        axes.text(left + width - 0.1, bottom + 0.08, label, ha="right", color=GREY)
    key = "Blue: estimated. Grey: given. White: derived."
    if len(plan.used_blocks) > 1 and plan.method.sampled:
        block = shortened(labels.block(plan.used_blocks[0], False), 40)
        key += f"\nEach block has its own prior; this is that of {block}."
    scaled = isinstance(plan.method, Ben) and plan.method.hyperprior == "scaled"
    if scaled and genes and "λ" in "".join(text for _, _, text, _ in nodes.values()):
        key += "\nThe penalties λ follow from the effect SD and the lasso's share."
    if len(plan.components) > 1:
        key = f"One such model for each cause. {key}"
    axes.text(0.1, 0.42, key, color=GREY, va="top")
    return figure
