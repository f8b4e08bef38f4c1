"""Whether the fits can be trusted: convergence and tuning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bencox.figures.fit import traced_terms, traces
from bencox.figures.style import Drawings, nothing_to_show
from bencox.report.context import Context
from bencox.report.display import labelled
from bencox.report.document import Part, Section, Table
from bencox.report.sources import Sources, Tables, stacked
from bencox.sampling.draws import load_traces
from bencox.sampling.gate import GATE_IN_WORDS
from bencox.sampling.paper_prior import PaperPrior
from bencox.sampling.priors import symbol_of
from bencox.settings.labels import Labels

DIAGNOSTICS = ["parameter", "median", "rhat", "ess_bulk", "ess_tail"]
SAMPLING = [
    *("chain", "seconds", "gradients", "divergences", "bfmi", "draws", "step_size"),
    *("mean_tree_depth", "at_max_tree_depth", "thin", "adapt_delta", "refusals", "jumps"),
    *("warmup", "continuations", "imputation"),
]


def _hyperparameter(name: str, labels: Labels) -> str:
    block, _, bare = name.rpartition(":")
    return (
        f"{symbol_of(bare)}, {labels.block(block, start=False)}" if block else f"{symbol_of(bare)}"
    )


def _mixing(diagnostics: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Each fit's hyperparameters, and the worst of its coefficients."""
    rows = []
    for (model, cause), part in diagnostics.groupby(["model", "cause"], sort=False):
        shared = part["parameter"].map(symbol_of).notna()
        rows += [
            row | {"parameter": _hyperparameter(row["parameter"], labels)}
            for row in part[shared].to_dict("records")
        ]
        rest = part[~shared]
        rows.append(
            {
                "model": model,
                "cause": cause,
                "parameter": f"Worst of {len(rest):,} coefficients",
                "rhat": rest["rhat"].max(skipna=False),
                **rest[["ess_bulk", "ess_tail"]].min(skipna=False).to_dict(),
            }
        )
    table = pd.DataFrame(rows, columns=diagnostics.columns)
    return labelled(table.assign(rhat=table["rhat"].map("{:.4f}".format, "ignore")), labels)


def _chains(sampling: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    table = sampling.groupby(["model", "cause"], sort=False).agg(
        **{
            "Chains": ("chain", "size"),
            "Draws": ("draws", "sum"),
            "Divergences": ("divergences", "sum"),
            "Lowest BFMI": ("bfmi", "min"),
            "Seconds": ("seconds", "sum"),
        }
    )
    return labelled(table.reset_index(), labels)


def _about_traces(context: Context) -> Iterator[str]:
    if context.of_featured("diagnostics")["parameter"].isin(PaperPrior.symbols).any():
        yield "Excursions of λ₁ down and λ₂ up are visits to the ridge-like regime."
    if context.of_featured("sampling")["imputation"].notna().any():
        yield "Each chain runs through the imputations in turn, so steps are expected."


def section(context: Context) -> Iterator[Part]:
    labels, sampling = context.labels, context.table("sampling")
    featured = labels.the_model(context.resolved.featured)
    yield Section("fitting", "Fitting")
    if not sampling.empty:
        gate = f"The gate is {GATE_IN_WORDS}."
        if sampling["imputation"].notna().any():
            gate += " R-hat and ESS are the worst over the imputations."
        yield Table(
            "convergence", "Convergence.", _mixing(context.tables["diagnostics"], labels), gate
        )
        note = "Totals over each fit's chains. Seconds include warm-up."
        yield Table("chains", "Sampling.", _chains(sampling, labels), note)
        if context.resolved.featured in sampling["model"].values:
            title = f"Traces of {featured}."
            yield from context.figure("traces", title, *_about_traces(context))
    if not (tuning := context.table("tuning")).empty:
        chosen = tuning[tuning["chosen"]].drop(columns="chosen").dropna(axis=1, how="all")
        yield Table(
            "tuning",
            "Tuned penalties.",
            labelled(chosen, labels),
            "On the scale of the summed log likelihood, with their cross-validated scores in the"
            " training patients.",
        )


def tables(sources: Sources) -> Tables:
    tuning = [
        pd.DataFrame(tried).assign(
            model=model.name,
            cause=part.cause,
            chosen=np.equal(tried["penalty"], part.details["penalty"]),
        )
        for model in sources.models
        for part in model.components
        if (tried := part.details.get("tuning"))
    ]
    return {
        "diagnostics": stacked([own["parameters"] for own in sources.diagnostics], DIAGNOSTICS),
        "sampling": stacked([own["chains"] for own in sources.diagnostics], SAMPLING),
        "tuning": stacked(tuning, ["penalty", "c_index", "chosen", "deviance"]),
    }


def figures(context: Context) -> Drawings:
    if not context.draws:
        yield "traces", nothing_to_show("This model has no chains of its own.")
        return
    cause = max(context.draws, key=lambda own: own == context.leading_cause)
    rows = context.of_featured("diagnostics").query("cause == @cause")
    yield (
        "traces",
        traces(load_traces(context.draws[cause], traced_terms(rows)), rows, context.labels, cause),
    )
