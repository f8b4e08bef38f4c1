"""What the findings and the methods say of several studies, and of published signatures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from bencox.errors import joined
from bencox.evaluation.leading import leading_pair
from bencox.evaluation.meta_analysis import FEWEST_TO_PREDICT
from bencox.evaluation.study_tables import EXTERNAL, LEFT_OUT, OWN_PATIENTS
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.model.fitted import Model
from bencox.prepare.hierarchy import COEXPRESSED_TO_OWN
from bencox.report.assessment import Finding
from bencox.report.evidence import Evidence, Tables, on_studies
from bencox.settings.labels import Labels
from bencox.settings.models import Published
from bencox.settings.resolved import Resolved

WHOM = {
    LEFT_OUT: "studies, each left out in turn",
    OWN_PATIENTS: "studies' own patients, in cross-validation",
    EXTERNAL: "external cohorts",
}


def _span(row: Any, prefix: str, digits: int) -> str:
    ends = (f"{row[prefix + end]:z.{digits}f}" for end in ("lower", "upper"))
    return " to ".join(ends).replace("-", "−")


def _summarised(row: Any, digits: int, predicted: bool = True) -> str:
    """As in "0.91 (0.70 to 1.12; in a new study, 0.52 to 1.30)"."""
    if row is None or math.isnan(row["estimate"]):
        return "undefined"
    intervals = {"": ""} | ({"prediction_": "in a new study, "} if predicted else {})
    spans = [
        words + _span(row, prefix, digits)
        for prefix, words in intervals.items()
        if not math.isnan(row[f"{prefix}lower"])
    ]
    estimate = f"{row['estimate']:.{digits}f}".replace("-", "−")
    return f"{estimate} ({'; '.join(spans)})" if spans else estimate


def _in_a_new_study(evidence: Evidence, model: str, whom: str, labels: Labels) -> Finding:
    row, name = evidence.estimate(model, "c_index"), labels.the_model(model)
    mean = f"Over {row['studies']} {whom}, its mean C is {row['estimate']:.3f}"
    figures = f"{mean} (95% interval {_span(row, '', 3)}; I² = {row['i_squared']:.0%})."
    if math.isnan(row["estimate"]):
        verdict = f"The C of {name} cannot be summarised over the {whom}, since {row['note']}"
        figures = ""
    elif math.isnan(row["lower"]):
        verdict, figures = f"{name} ranks no patients", f"{mean}."
    elif math.isnan(row["prediction_lower"]):
        verdict = f"It takes {FEWEST_TO_PREDICT} studies to predict {name} in a new one"
    else:
        low, high = row["prediction_lower"], row["prediction_upper"]
        chance = "which includes" if low <= 0.5 <= high else "against"
        verdict = (
            f"In a new study, {name} is expected to pick which of two patients has the event first"
            f" {low:.0%} to {high:.0%} of the time, {chance} the 50% of chance"
        )
        figures = f"The 95% prediction interval of C is {_span(row, 'prediction_', 3)}. {figures}"
    return Finding(evidence.sentence(verdict, labels), figures)


def study_findings(resolved: Resolved, tables: Tables) -> tuple[list[Finding], list[str]]:
    """Those that open the answer, and the others."""
    answer, others, labels = [], [], resolved.labels
    for validation in tables["meta_analysis"]["validation"].unique() if "studies" in tables else ():
        found, whom = on_studies(tables, validation), WHOM[validation]
        pairs = list(zip(found.means["model"], found.means["cause"], strict=True))
        model, cause = leading_pair(pairs, resolved.featured, resolved.leading_cause)
        evidence = found.about(cause, model)
        if validation == OWN_PATIENTS:
            mean = _summarised(evidence.estimate(model, "c_index"), 3, predicted=False)
            text = f"among the {whom}, {labels.the_model(model)} has a mean C of {mean}"
            others.append(evidence.sentence(text, labels))
            continue
        answer.append(_in_a_new_study(evidence, model, whom, labels))
        wording = {
            "hazard_ratio_per_sd": "a hazard ratio per SD of its score of",
            "calibration_slope": "a calibration slope of",
            "observed_expected": "a ratio of observed to expected risk of",
        }
        rows = {words: evidence.estimate(model, metric) for metric, words in wording.items()}
        figures = [
            f"{words} {_summarised(row, 2)}" for words, row in rows.items() if row is not None
        ]
        text = f"over the {whom}, {labels.the_model(model)} has {joined(figures)}"
        others.append(evidence.sentence(text, labels))
    return answer, others


def describe_published(model: Model, method: Published, labels: Labels) -> str:
    part = next(own for own in model.components if "listed" in own.details)
    cause = f" for {labels.cause(method.cause, False)}" if method.cause else ""
    return (
        f"{labels.the_model(model.name, True)} is the published signature in {method.path.name}"
        f"{cause}: the sum of its weights times the genes' z-scores, over the"
        f" {len(part.predictors.features):,} of its {part.details['listed']:,} genes that the"
        " cohort has. A Cox model of that score alone, fitted in each training set, gives its"
        " risks."
    )


def describe_studies(resolved: Resolved) -> Iterator[str]:
    if resolved.studies:
        names = [resolved.labels.study(name) for name in resolved.studies]
        yield (
            f"They came from {len(names)} studies ({joined(names)}), among which we found no"
            " patient twice. Genes were matched by their ids and symbols, and one that a study"
            " lacked counted as that study's average."
        )


def describe_pooling(models: Sequence[Model], labels: Labels) -> Iterator[str]:
    if not any(model.studies for model in models):
        return
    hierarchical = [
        model.name
        for model in models
        if any(own.heterogeneity is not None for own in model.components)
    ]
    yield "Every model had a baseline hazard for each study."
    if hierarchical:
        yield (
            f"In {joined(list(map(labels.the_model, hierarchical)))}, a study's feature effects"
            " were shared ones plus a normal deviation of its own, whose SD on the log hazard (the"
            " heterogeneity) had the same exponential prior as the shared effects'. Under an"
            " elastic net, the shared gene effects were (I + cR)^½ times coefficients with that"
            f" prior, where R is the genes' correlation and c gives R's term {COEXPRESSED_TO_OWN}"
            " times the identity's share of the score's variance."
        )
    yield (
        "A patient from elsewhere was given the shared effects, and a baseline hazard from a"
        " random-effects model of the studies' log cumulative hazards. Their interval includes the"
        " variation between studies."
    )


def describe_meta_analysis(resolved: Resolved) -> Iterator[str]:
    if not (resolved.studies or len(resolved.settings.external) > 1):
        return
    yield (
        "In each study, the calibration slope is the Cox coefficient of the risk score over the"
        " whole follow-up; it and the hazard ratio per SD have Wald intervals. Studies with at"
        f" least {FEWEST_FOR_AN_INTERVAL} events were combined by random-effects meta-analysis"
        " (REML, with Hartung and Knapp's adjustment where it widens the interval): C and the AUC"
        " as logits, ratios as logarithms, and the rest as they are. Prediction intervals use"
        " Student's t on two degrees of freedom fewer than there are studies, and a between-study"
        " variance of no less than its own standard error at zero."
    )
    if resolved.studies:
        yield (
            "Since each study helps to predict the others, the variance of a mean was multiplied by"
            " 1 + 1/(1 + z²/9), where it lay z standard errors from chance; that of observed over"
            " expected was not."
        )


def describe_leaving_out(resolved: Resolved) -> Iterator[str]:
    years, settings = resolved.horizons(), resolved.settings
    yield (
        "Each study was left out in turn, and the whole pipeline repeated on the others. The study"
        " was then scaled within itself, without its outcomes, and scored as one from elsewhere."
        f" We report Harrell's C, the hazard ratio per SD and the calibration slope of the score,"
        f" observed over expected risk at {years.horizon_years:g} years, and paired differences in"
        f" the integrated Brier score to {years.ibs_years:g} years. tables/studies.tsv adds the"
        f" AUC. Intervals come from {settings.bootstrap.replicates:,} paired bootstrap replicates"
        " within each study."
    )
    if settings.cross_validation.folds:
        yield (
            f"The studies' own patients were judged by {settings.cross_validation.in_words},"
            " each with their own study's effects and baseline, and"
            " with variances up to doubled for the folds' shared patients."
        )
