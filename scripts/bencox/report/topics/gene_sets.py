"""A user's gene sets: their finding, their section and their methods."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bencox.errors import counted, joined
from bencox.evaluation.gene_sets import DATE, NOT_IN_MODEL, REPEATED, gene_set_tables, rows_to_show
from bencox.figures.gene_sets import gene_set_figure
from bencox.figures.style import Drawings
from bencox.inputs.gene_sets import FEWEST_GENES, read_gene_sets
from bencox.model.set_contributions import HIGHER, LOWER, stands_out
from bencox.prepare.split import training_part
from bencox.report.context import Context
from bencox.report.display import for_cause, with_interval
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import EXPRESSION

MOST_ROWS, MOST_NAMED = 20, 3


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


def _number(value: float) -> str:
    return f"{value:.2f}".replace("-", "\N{MINUS SIGN}")


def gene_set_findings(context: Context) -> Iterator[str]:
    for which, sets in _groups(context):
        if sets["lower"].isna().all():
            continue
        opening = f"Of the {counted(len(sets), 'gene set')} for {which},"
        clear = sets[sets["direction"].isin([HIGHER, LOWER])]
        if clear.empty:
            yield (
                f"{opening} none has a contribution whose 95% interval excludes zero. That does not"
                " show that they have no effect."
            )
            continue
        named = [
            f"“{row['gene_set']}” ({row['direction']}: log hazard ratio"
            f" {_number(row['contribution'])} per SD, {_number(row['lower'])} to"
            f" {_number(row['upper'])})"
            for row in clear[:MOST_NAMED].to_dict("records")
        ]
        if len(clear) > MOST_NAMED:
            named.append(f"{len(clear) - MOST_NAMED:,} more")
        sentence = (
            f"{opening} {len(clear):,} {'has' if len(clear) == 1 else 'have'} a contribution whose"
            f" 95% interval excludes zero: {joined(named)}."
        )
        if len(sets) > 1:
            firm = int(stands_out(sets).sum())
            remain = f"{firm:,} remain" if firm > 1 else ["none remains", "1 remains"][firm]
            sentence += f" After allowing for the number of sets, {remain}."
        yield sentence


def _table(which: str, sets: pd.DataFrame) -> Table:
    shown, has_intervals = sets[:MOST_ROWS], sets["lower"].notna().any()
    rows = [
        {
            "Gene set": row["gene_set"],
            "Genes used": f"{row['genes_used']:,} of {row['genes_listed']:,}",
            "Contribution": with_interval(row["contribution"], row["lower"], row["upper"], 2),
            "Direction": f"{row['direction']}{'*' if firm else ''}",
            "Association": with_interval(
                row["association"], row["association_lower"], row["association_upper"], 2
            ),
            "Leading genes": "" if pd.isna(row["leading_genes"]) else row["leading_genes"],
        }
        for row, firm in zip(shown.to_dict("records"), stands_out(shown), strict=True)
    ]
    frame = pd.DataFrame(rows)
    note = "Log hazard ratios per SD of a set's activity"
    if has_intervals:
        note += ", with 95% credible intervals. The most certain directions come first."
    else:
        note += ". This model is a point estimate, so nothing here tells a signal from noise."
        frame = frame.drop(columns="Direction")
    if len(shown) < len(sets):
        note += f" These are {len(shown)} of the {len(sets):,} in tables/gene_sets.tsv."
    footnotes = ["* Also after allowing for the number of sets."] if stands_out(shown).any() else []
    return Table("gene_sets", f"Gene sets of {which}.", frame, note, footnotes)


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
        yield Paragraph(
            f"No gene set has {FEWEST_GENES} genes in a model. tables/gene_sets_left_out.tsv says"
            " why."
        )
        return
    yield Paragraph(
        "A set's contribution is what its own genes add to the risk score as they rise together."
        " It describes the model, whose coefficients are shrunk, so it understates a true effect."
        " It is also near zero if the set's genes pull in opposite directions, or if many"
        " correlated genes outside the set share the credit. An unclear set may therefore matter,"
        " and a clear one may only be closely correlated with the genes that do."
    )
    model = context.labels.the_model(groups[0][1]["model"].iloc[0])
    yield from context.figure("gene_sets", f"Gene sets of {model}.", 95)
    for which, sets in groups:
        yield _table(which, sets)
        yield Paragraph(_left_out(context, sets), small=True)


def gene_set_methods(context: Context) -> str:
    if not (groups := list(_groups(context))):
        return ""
    patients = "training patients" if context.counts.get("train") else "patients"
    text = (
        f"Gene sets with at least {FEWEST_GENES} genes in the model were summarised after fitting."
        " A patient's activity of a set was the sum of its scaled genes. The set's contribution"
        " was the least-squares slope of its genes' part of the linear predictor on that activity,"
        f" among the {patients} and per SD of activity; its association was the same slope for the"
        " part of all the genes."
    )
    if groups[0][1]["lower"].notna().any():
        text += (
            " Both were computed in each posterior draw. To allow for the number of sets, a"
            " simultaneous 95% band was taken from the largest standardised deviation of any set's"
            " contribution in each draw."
        )
    shown = next(own for own in context.models if own.name == groups[0][1]["model"].iloc[0])
    if any(part.predictors.periods for part in shown.components):
        text += " Each gene's coefficient was its mean over the periods."
    return text


def tables(sources: Sources) -> Tables:
    plans = {name: own for name, own in sources.resolved.models.items() if own.has_gene_sets}
    patients = training_part(sources.cohort, sources.split).patients
    features = patients.features(
        dict.fromkeys(name for own in plans.values() for name in own.used_blocks)
    )
    sets = read_gene_sets(
        str(Path(str(sources.resolved.settings.gene_sets)).expanduser()), features
    )
    table, left_out = gene_set_tables(sets, map(sources.with_draws, plans), patients)
    return {"gene_sets": table, "gene_sets_left_out": left_out}


def figures(context: Context) -> Drawings:
    rows = rows_to_show(
        context.tables["gene_sets"], context.resolved.featured, context.leading_cause
    )
    yield "gene_sets", gene_set_figure(rows, context.labels)
