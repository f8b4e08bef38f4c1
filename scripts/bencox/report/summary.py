"""What was studied, the answer, the warnings, and how to read the rest."""

from collections.abc import Iterator, Sequence

from bencox.cohort.outcome import event_in_words
from bencox.errors import counted
from bencox.export.opening import model_in_words, sentences, what_was_studied
from bencox.report.assessment import Finding
from bencox.report.context import Context
from bencox.report.document import Bullets, Facts, Note, Part, Section
from bencox.settings.cohorts import ALL
from bencox.settings.resolved import HOLDOUT, Resolved


def event_in_report(resolved: Resolved, cohort: str) -> str:
    """By its label or, without one, as the cohort's file codes it."""
    labels, outcome = resolved.labels, resolved.cohorts[cohort].outcome
    label = labels.causes.get(ALL) if cohort == resolved.settings.cohort else labels.events[cohort]
    codes = {"event": " or ".join(map(str, outcome.event)), "status": outcome.status}
    return label or f"recorded as {event_in_words(codes)}"


def title_of(context: Context) -> str:
    labels, name = context.labels, context.resolved.analysis
    if not (population := labels.about.get("population")):
        return f"Analysis {name}"
    if context.leading_cause == ALL and not labels.causes.get(ALL):
        return f"Prognosis of {population}"
    return f"{labels.cause(context.leading_cause)} in {population}"


def facts_of(context: Context) -> dict[str, str]:
    resolved, counts, labels = context.resolved, context.counts, context.labels
    cohort = resolved.settings.cohort
    studies = f" in {len(resolved.studies)} studies" if resolved.studies else ""
    size = f"{labels.cohort(cohort)}: {counted(counts['patients'], 'patient')}{studies}"
    event = event_in_report(resolved, cohort)
    if years := resolved.cohort.outcome.censor_years:
        event += f", within {years:g} years"
    event += f": {counted(counts['events'], 'event')}"
    if by_cause := counts.get(f"events_of_{context.leading_cause}"):
        event += (
            f". The findings are about {labels.cause(context.leading_cause, False)}"
            f" ({by_cause:,.0f}), with the other causes as competing risks"
        )
    return what_was_studied(labels, size, event) | {
        "Featured model": sentences(model_in_words(context.featured_model, labels))
    }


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
        " mean squared error. Scaled, it is the share of that error which a model saves against one"
        " average risk for everyone, so below 0 the model is worse than none."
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
    facts: dict[str, str],
    answer: Sequence[Finding],
    findings: Sequence[str],
    warnings: Sequence[str],
) -> Iterator[Part]:
    yield Section("findings", "Findings", level=1)
    yield Facts(facts)
    yield _not_converged(context)
    yield Note([f"{own.verdict}\n{own.figures}" for own in answer], kind="answer")
    if note := context.resolved.settings.note:
        yield Note([note])
    yield Bullets(findings)
    yield Note(items=warnings, title="Warnings")
    yield Section("how_to_read", "How to read this")
    yield Bullets(list(_how_to_read(context)))
