"""Whether the fits can be trusted: convergence, tuning and proportional hazards."""

from collections.abc import Iterator

import pandas as pd

from bencox.evaluation.proportional_hazards import GLOBAL, OVERALL_TESTS
from bencox.report.context import Context
from bencox.report.display import labelled
from bencox.report.document import Part, Section, Table
from bencox.sampling.gate import GATE_IN_WORDS
from bencox.sampling.priors import symbol_of
from bencox.settings.labels import Labels
from bencox.settings.wording import capitalised

TESTED_IN = {"train": "Training", "test": "Held out", "out of fold": "Out of fold"}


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


def convergence(context: Context) -> Iterator[Part]:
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
            yield from context.figure("traces", f"Traces of {featured}.", 95)
    if not (tuning := context.table("tuning")).empty:
        chosen = tuning[tuning["chosen"]].drop(columns="chosen").dropna(axis=1, how="all")
        yield Table(
            "tuning",
            "Tuned penalties.",
            labelled(chosen, labels),
            "On the scale of the summed log likelihood, with their cross-validated C or deviance in"
            " the training patients, whichever chose them.",
        )


def _tested(term: str, labels: Labels) -> str:
    if term in OVERALL_TESTS:
        return "All covariates" if term == GLOBAL else capitalised(term)
    return labels.term(term)


def proportional_hazards(context: Context) -> Iterator[Part]:
    if (tests := context.table("proportional_hazards")).empty:
        return
    labels, featured = context.labels, context.resolved.featured
    shown = tests[tests["model"].eq(featured) | tests["term"].isin(OVERALL_TESTS)]
    # With one term, the global test repeats it.
    repeats = shown.duplicated(["model", "cause", "chi_square"]) & shown["term"].eq(GLOBAL)
    shown = shown[~repeats].sort_values(
        "cause", key=lambda own: own != context.leading_cause, kind="stable"
    )
    shown = shown.assign(
        term=[_tested(term, labels) for term in shown["term"]],
        chi_square=shown["chi_square"].map("{:.1f}".format, na_action="ignore"),
        patients=shown["patients"].map(TESTED_IN),
    )
    yield Section("hazards", "Proportional hazards")
    yield Table(
        "schoenfeld",
        "Schoenfeld tests.",
        labelled(shown, labels),
        f"A small p says that the hazard ratio changes with time. The {context.noun} score is"
        " tested in patients to whom it was not fitted.",
    )
    drawn = context.tables["hazard_ratios_over_time"].query("model == @featured")
    if terms := drawn["term"].nunique():
        title = f"Hazard ratios of {labels.the_model(featured)} over time."
        yield from context.figure("proportional_hazards", title, 52 if terms == 1 else 95)
