"""Several analyses side by side, and each model's validation for its exports."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bencox.errors import counted
from bencox.export.opening import sentences
from bencox.files import checksum
from bencox.report.assessment import assessment
from bencox.report.blocks import block_pairs
from bencox.report.context import Context
from bencox.report.display import with_interval
from bencox.report.document import Document, Facts, Note, Paragraph, Part, Section, Table
from bencox.report.evidence import best_evidence, external_evidence

Row = dict[str, Any]  # of results/summary.tsv


def validation_table(context: Context) -> pd.DataFrame:
    """By model file, which its checksum ties to these words."""
    resolved, tables, rows = context.resolved, context.tables, []
    each = [best_evidence(resolved, tables), *external_evidence(resolved, tables)]
    for file in context.model_files:
        name, refitted, _ = Path(file).name.removesuffix(".bencox").partition(".")
        found = [
            str(assessment(resolved, own, name, "it"))
            for own in each
            if own.about(resolved.leading_cause, name).estimate(name, "c_index") is not None
        ]
        if refitted and context.has_test:
            found.append("Any figures on test or external patients are of its fit to the others.")
        rows.append((Path(file).name, checksum(file), " ".join(found)))
    return pd.DataFrame(rows, columns=["file", "sha256", "validation"])


def summary_row(context: Context, facts: dict[str, str], answer: str, warnings: int) -> Row:
    resolved, labels = context.resolved, context.labels
    featured, best = resolved.featured, best_evidence(resolved, context.tables)
    evidence = best.about(resolved.leading_cause, featured)
    c_index = evidence.estimate(featured, "c_index")
    pairs = [own for own in block_pairs(resolved.models) if own.model == featured]
    others = [name for name in resolved.models if name != featured]
    reference = pairs[0].reference if pairs else next(iter(others), "")
    gain = best.about(evidence.cause, featured, reference).difference(
        featured, reference, "c_index"
    )
    return {
        "analysis": resolved.analysis,
        "cohort": labels.cohort(resolved.settings.cohort),
        "population": labels.about.get("population", ""),
        "event": facts["Event"],
        "origin": labels.about.get("origin", ""),
        "patients": int(context.counts["patients"]),
        "events": int(context.counts.get(f"events_of_{evidence.cause}", context.counts["events"])),
        "model": featured,
        "label": labels.model(featured),
        "cause": evidence.cause,
        "cause_label": labels.cause(evidence.cause),
        "judged": evidence.where,
        **{
            column: math.nan if c_index is None else c_index[key]
            for column, key in (("c_index", "estimate"), ("lower", "lower"), ("upper", "upper"))
        },
        "reference": reference,
        "reference_label": labels.model(reference) if reference else "",
        **dict(zip(("gain", "gain_lower", "gain_upper"), gain, strict=True)),
        "converged": all(fit.converged for fit in context.verdicts),
        "warnings": warnings,
        "answer": answer,
    }


def _side_by_side(rows: Sequence[Row]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Report": f"{row['analysis']}/report.html",
            "Event": row["cause_label"],
            "Events": f"{row['events']:,}\nof {row['patients']:,}",
            "Featured model": row["label"] + ("" if row["converged"] else "\nnot converged"),
            "Harrell's C": with_interval(row["c_index"], row["lower"], row["upper"], 3),
            "Gain in C": with_interval(row["gain"], row["gain_lower"], row["gain_upper"], 3),
            "Over": row["reference_label"],
        }
        for row in rows
    )


def _one_analysis(row: Row) -> Iterator[Part]:
    yield Section(row["analysis"], f"Analysis {row['analysis']}", level=1)
    facts = {
        "Patients": sentences(row["population"], f"{row['cohort']}: {row['patients']:,} patients"),
        "Event": row["event"],
    }
    yield Facts(facts)
    yield Note([row["answer"]], kind="answer")
    yield Paragraph(
        f"Table 1 gives its performance {row['judged']}."
        f" The report, {row['analysis']}/report.html, has {counted(row['warnings'], 'warning')}."
    )


def index_of(rows: Sequence[Row]) -> Document:
    note = (
        "With 95% intervals. C depends on the patients and the event as much as on the model, so"
        " only a gain within one analysis says that a model is better."
    )
    parts = [
        Table("analyses", "The analyses.", _side_by_side(rows), note),
        *(part for row in rows for part in _one_analysis(row)),
    ]
    return Document("Analyses", parts, [f"{row['analysis']}/report.html" for row in rows])
