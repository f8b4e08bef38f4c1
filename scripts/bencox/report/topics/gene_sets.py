"""A user's gene sets: their finding, their section and their methods."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bencox.errors import counted, joined
from bencox.evaluation.gene_sets import DATE, NOT_IN_MODEL, REPEATED, gene_set_tables, rows_to_show
from bencox.evaluation.set_effects import stands_out
from bencox.figures.gene_sets import gene_set_figure
from bencox.figures.style import Drawings
from bencox.inputs.gene_sets import FEWEST_GENES, read_gene_sets
from bencox.prepare.split import training_part
from bencox.report.context import Context
from bencox.report.display import for_cause, with_interval
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import EXPRESSION

MOST_ROWS, MOST_NAMED = 20, 3
STAND_IN = "A set can stand in for correlated genes that are in no listed set."


def _groups(context: Context) -> Iterator[tuple[str, pd.DataFrame]]:
    """The shown model's sets, by cause and block, each with the words that end its title."""
    if (table := context.table("gene_sets")).empty:
        return
    rows = rows_to_show(table, context.resolved.featured, context.leading_cause)
    for (cause, block), sets in rows.groupby(["cause", "block"], sort=False):
        which = context.labels.the_model(sets["model"].iloc[0])
        if set(rows["block"]) != {EXPRESSION}:
            which = f"{context.labels.block(str(block), start=False)} in {which}"
        yield which + for_cause(str(cause), context.labels), sets


def _effect(row: pd.Series, between: str = "\n") -> str:
    return with_interval(row["effect"], row["lower"], row["upper"], 2).replace("\n", between)


def gene_set_findings(context: Context) -> Iterator[str]:
    for which, sets in _groups(context):
        firm, reasons = sets[stands_out(sets)], sets["reason"].dropna()
        named = [
            f"“{row['gene_set']}” ({row['direction']}: log hazard ratio"
            f" {_effect(row, ' per SD, 95% interval ')})"
            for _, row in firm[:MOST_NAMED].iterrows()
        ] + [f"{len(firm) - MOST_NAMED:,} more"] * (len(firm) > MOST_NAMED)
        verb = f"{len(firm) or 'none'} {'stand' if len(firm) > 1 else 'stands'} out"
        text, why = f"{verb} after allowing for the number of sets", "; ".join(reasons.unique())
        text += f": {joined(named)}. {STAND_IN}" if named else ". That does not rule out an effect."
        text += f" No effect could be estimated for {len(reasons):,} ({why})." if why else ""
        text = f"none could be tested: {why}." if len(reasons) == len(sets) else text
        yield f"Of the {counted(len(sets), 'gene set')} for {which}, {text}"


def _table(which: str, sets: pd.DataFrame) -> Table:
    shown, firm = sets[:MOST_ROWS].fillna({"direction": "", "leading_genes": ""}), stands_out(sets)
    rows = [
        {
            "Gene set": row["gene_set"],
            "Genes used": f"{row['genes_used']:,} of {row['genes_listed']:,}",
            "Effect": row["reason"] if pd.isna(row["effect"]) else _effect(row),
            "Direction": f"{row['direction']}{'*' if starred else ''}",
            "Contribution": f"{row['contribution']:z.2f}".replace("-", "\N{MINUS SIGN}"),
            "Leading genes": row["leading_genes"],
        }
        for (_, row), starred in zip(shown.iterrows(), firm, strict=False)
    ]
    note = (
        "Log hazard ratios per SD of a set's activity. Effects have 95% confidence intervals, from"
        f" {counted(sets['patients'].iloc[0], 'patient')} with"
        f" {counted(sets['events'].iloc[0], 'event')}. The clearest come first."
    )
    if len(rows) < len(sets):
        note += f" These are {len(rows)} of the {len(sets):,} in tables/gene_sets.tsv."
    footnotes = ["* Stands out after allowing for the number of sets."] if firm.any() else []
    return Table("gene_sets", f"Gene sets of {which}.", pd.DataFrame(rows), note, footnotes)


def _left_out(context: Context, sets: pd.DataFrame) -> str:
    table, key = context.table("gene_sets_left_out"), ["model", "cause", "block"]
    own = table[(table[key] == sets[key].iloc[0]).all(axis=1)]
    genes, reasons = own["kind"] == "gene", own["reason"]
    within = "" if set(table["block"]) == {EXPRESSION} else " in this block"
    counts = {
        f"with under {FEWEST_GENES} genes in the model": ("set", ~genes & (reasons != REPEATED)),
        "given twice": ("set", reasons == REPEATED),
        f"that the cohort lacks{within}": ("gene", genes & ~reasons.isin([NOT_IN_MODEL, DATE])),
        "that the cohort has and the model does not": ("gene", reasons == NOT_IN_MODEL),
        "that a spreadsheet turned into a date": ("gene", reasons == DATE),
    }
    parts = [
        f"{counted(rows.sum(), noun)} {why}" for why, (noun, rows) in counts.items() if rows.any()
    ]
    return f"Left out: {joined(parts)}. tables/gene_sets_left_out.tsv names them." if parts else ""


def section(context: Context) -> Iterator[Part]:
    if not context.resolved.settings.gene_sets:
        return
    yield Section("gene_sets", "Gene sets")
    if not (groups := list(_groups(context))):
        yield Paragraph("No set has enough genes in a model: see tables/gene_sets_left_out.tsv.")
        return
    yield Paragraph(
        "A set's effect is adjusted for the model's covariates and for the other sets that stand"
        " out. About 1 in 20 sets without an effect get a direction by chance, so rely on those"
        f" that stand out. {STAND_IN} Its contribution, what its own genes add to the fitted score,"
        " and its leading genes only describe the model, whose coefficients are shrunk."
    )
    model = context.labels.the_model(groups[0][1]["model"].iloc[0])
    yield from context.figure("gene_sets", f"Gene sets of {model}.")
    for which, sets in groups:
        yield _table(which, sets)
        yield Paragraph(_left_out(context, sets), small=True)


def gene_set_methods(context: Context) -> str:
    if context.table("gene_sets").empty:
        return ""
    patients = "training patients" if context.counts.get("train") else "patients"
    return (
        f"A gene set needed {FEWEST_GENES} genes in the model. Its activity was the sum of those"
        " scaled genes, and its effect the log hazard ratio per SD of activity, over all follow-up."
        " That came from an unpenalised Cox model with the model's covariates and strata, and the"
        " other sets that stood out in stepwise selection at a Bonferroni level of 5%, among the"
        f" {patients} with complete data for it. Intervals used Student's t, and the larger of the"
        " Wald and likelihood-ratio standard errors. A set's contribution was the least-squares"
        " slope, on its activity, of its genes' part of the fitted linear predictor."
    )


def tables(sources: Sources) -> Tables:
    models = [own for own in sources.models if sources.resolved.models[own.name].has_gene_sets]
    train = training_part(sources.cohort, sources.split)
    blocks = (name for own in models for name in sources.resolved.models[own.name].used_blocks)
    file = Path(str(sources.resolved.settings.gene_sets)).expanduser()
    sets = read_gene_sets(str(file), train.patients.features(dict.fromkeys(blocks)))
    table, left_out = gene_set_tables(sets, models, train)
    return {"gene_sets": table, "gene_sets_left_out": left_out}


def figures(context: Context) -> Drawings:
    table = context.tables["gene_sets"]
    rows = rows_to_show(table, context.resolved.featured, context.leading_cause)
    yield "gene_sets", gene_set_figure(rows, context.labels)
