"""The answer, the warnings, and how to read the rest."""

import re
from collections.abc import Iterator, Sequence

from bencox.errors import counted, joined
from bencox.report.blocks import used_blocks
from bencox.report.context import Context
from bencox.report.display import cell
from bencox.report.document import Bullets, Note, Paragraph, Part, Section
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.resolved import HOLDOUT


def _scope(context: Context) -> str:
    counts, labels = context.counts, context.labels
    cohort = labels.cohort(context.resolved.settings.cohort)
    facts = [counted(counts["patients"], "patient"), counted(counts["events"], "event")]
    if studies := context.resolved.studies:
        facts.insert(0, f"{len(studies)} studies")
    if genes := counts.get("genes_kept"):
        facts.append(f"{cell(genes)} genes")
    for block in used_blocks(context.resolved):
        if block != EXPRESSION and (features := counts.get(f"{block}:features_kept")):
            facts.append(f"{cell(features)} features of {labels.block(block, start=False)}")
    return f"{cohort}: {joined(facts)}."


def _not_converged(context: Context) -> Note:
    labels = context.labels
    problems = [
        f"{labels.model(fit.model)}"
        f"{'' if fit.cause == ALL else f' ({labels.cause(fit.cause, start=False)})'}"
        f"{'' if fit.split == HOLDOUT else ', refitted to all patients'}:"
        f" {context.printed(problem)}."
        for fit in context.verdicts
        if not fit.converged
        for problem in fit.problems
    ]
    title = "Not converged. Do not rely on the results of these models."
    return Note(items=problems, title=title, kind="alert")


def _how_to_read(context: Context) -> Iterator[str]:
    yield (
        "C is the share of pairs of patients in which the model gives the earlier event the higher"
        " risk: 0.5 is chance, and 1 is perfect. The AUC is its counterpart at one time."
    )
    yield (
        "Calibration asks whether the risks are right. Observed over expected is above 1 if they"
        " are too low, and the slope is below 1 if they are too extreme. The Brier score is their"
        " mean squared error."
    )
    yield (
        "Performance is measured on patients whom the model has not seen. Ranges are 95% intervals."
        " Compare two models by their paired difference, not by whether their intervals overlap."
    )
    yield (
        "A hazard ratio above 1 means earlier events. It is an association, and not the effect of"
        " changing anything. The models are for research, not for care."
    )


def summary(
    context: Context,
    answer: Sequence[str],
    findings: Sequence[str],
    warnings: Sequence[str],
) -> Iterator[Part]:
    yield Section("findings", "Findings", level=1)
    yield Paragraph(_scope(context))
    if note := context.resolved.settings.note:
        yield Note([note])
    yield _not_converged(context)
    yield Note(answer, kind="answer")
    yield Bullets(findings)
    # The terminal marks a config key with backticks.
    quoted = [re.sub(r"`([^`]+)`", r"“\1”", warning) for warning in warnings]
    yield Note(items=quoted, title="Warnings")
    yield Section("how_to_read", "How to read this")
    yield Bullets(list(_how_to_read(context)))
