"""What the findings and the methods say of models that come from a file. None was fitted here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bencox.errors import counted, joined
from bencox.model.fitted import Model
from bencox.model.origin import Origin
from bencox.report.assessment import Finding, assessment
from bencox.report.blocks import feature_noun
from bencox.report.evidence import Evidence, Tables, change_in_words
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.resolved import Resolved

UPDATED = {"baseline": "baseline hazard", "slope": "baseline hazard and slope"}


def saved_answer(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[Finding]:
    """How each saved model predicts in this cohort."""
    labels = resolved.labels
    seen = list(tables["saved_models"].dropna(subset="overlap")["model"]) if resolved.saved else []
    for name, saved in resolved.saved.items():
        evidence = best.about(resolved.leading_cause, name)
        c_index = evidence.estimate(name, "c_index")
        if name in seen and (c_index is None or math.isnan(c_index["estimate"])):
            continue
        how = "applied without refitting"
        if saved.recalibrated:
            how = f"with its {UPDATED[saved.recalibrate]} recalibrated in other patients"
        yield assessment(resolved, evidence, name, f"{labels.the_model(name)}, {how},")
    if seen:
        yield Finding(
            "This may be no validation: the cohort seems to hold training patients of"
            f" {joined(list(map(labels.the_model, seen)))}."
        )


def _slope_finding(row: Mapping[Any, Any], labels: Labels) -> str:
    cause = "" if row["cause"] == ALL else f" for {labels.cause(row['cause'], False)}"
    reading = "1 would keep its effects as they were"
    if row["lower"] > 1:
        reading = "its effects are stronger here than it expects"
    elif row["upper"] < 1:
        reading = "its effects are weaker here than it expects"
    if row["lower"] < 0:
        reading += ", and the interval does not show that its score works here at all"
    slope = f"{row['slope']:.2f} (95% interval {row['lower']:.2f} to {row['upper']:.2f})"
    return (
        f"The slope of {labels.the_model(row['model'])}{cause} is {slope.replace('-', '−')}:"
        f" {reading}."
    )


def saved_findings(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[str]:
    """The slopes, and how a model that was fitted here compares."""
    labels, featured = resolved.labels, resolved.featured
    for row in tables["recalibration"].to_dict("records") if resolved.saved else ():
        if not math.isnan(row["slope"]):
            yield _slope_finding(row, labels)
    for name in resolved.saved if featured not in resolved.saved else ():
        evidence = best.about(resolved.leading_cause, featured, name)
        change = change_in_words("C", evidence.difference(featured, name, "c_index"))
        yield evidence.sentence(
            f"{labels.the_model(featured)} was fitted in this cohort. Against"
            f" {labels.the_model(name)}, {change} {evidence.where}",
            labels,
        )


def describe_use_of_patients(resolved: Resolved, counts: Mapping[str, float]) -> str:
    """For an analysis of saved models alone."""
    recalibrated = any(own.recalibrated for own in resolved.saved.values())
    if resolved.settings.split.tests_everyone:
        return "No model was developed in these patients, and all of them were used for testing."
    if not counts.get("test"):
        return "No model was developed in these patients. Performance was estimated by resampling."
    how = (
        "as listed in a file" if resolved.settings.split.file else "at random, stratified by event"
    )
    use = "were used to recalibrate" if recalibrated else "were set aside"
    return (
        f"No model was developed in these patients. They were split {how}: {counts['train']:,.0f}"
        f" {use}, and {counts['test']:,.0f} were tested."
    )


def _source(model: Model, origin: Origin) -> str:
    """What follows the model's name."""
    before = "recalibrated in" if "earlier" in origin else "trained elsewhere on"
    text = (
        f"was read from the file {origin['file']}, and had been {before}"
        f" {counted(origin['training_patients'], 'patient')}"
    )
    if not model.blocks:
        return f"{text}."
    noun = feature_noun(model.blocks)
    measured = "genes" if noun == "gene" else "continuous features"
    scale = "kept the scaling in that file"
    if origin["standardise"] == "cohort":
        scale = "were standardised within this cohort, without its outcomes"
    text += f". Its {measured} {scale}"
    if origin["absent"]:
        text += (
            f"; the {len(origin['absent']):,} of its {counted(origin['features'], noun)} that were"
            " absent were held at their training means"
        )
    return f"{text}."


def describe_saved(models: Sequence[Model], labels: Labels) -> Iterator[str]:
    """Models that differ only in their recalibration share their first sentences."""
    by_source: dict[tuple[str, str], list[tuple[str, Origin]]] = {}
    for model in models:
        if origin := model.origin:
            key = origin["sha256"], _source(model, origin)
            by_source.setdefault(key, []).append((model.name, origin))
    for (_, source), named in by_source.items():
        names = [labels.the_model(name) for name, _ in named]
        subject = labels.the_model(named[0][0], True)
        if len(names) > 1:
            subject = f"The model behind {joined([f'“{labels.model(own)}”' for own, _ in named])}"
        yield f"{subject} {source}"
        for name, origin in named:
            if origin["recalibrate"] == "none":
                yield f"{labels.the_model(name, True)} was applied without refitting."
                continue
            slope = ""
            if origin["recalibrate"] == "slope":
                slope = ", after its score was multiplied by its Cox coefficient here (the slope)"
            yield (
                f"In {labels.the_model(name)}, the baseline hazard was estimated anew in"
                f" {counted(origin['patients'], 'patient')}{slope}."
            )
    updated = [own for own in models if own.origin and own.origin["updates"]]
    if any(not own.proportional for own in updated):
        yield "Recalibration was by cause, with a baseline hazard for each stratum."
    if any(own.has_posterior for own in updated):
        yield (
            "A recalibrated posterior's intervals hold the uncertainty of its original"
            " coefficients, of the new baseline hazard, and of any slope."
        )
    if any(own.origin and own.covariates for own in models):
        yield "A saved model filled any missing covariates by the rule in its file."


def describe_judging(resolved: Resolved) -> Iterator[str]:
    if folds := resolved.recalibration_folds:
        yield (
            f"To judge a recalibrated model, the patients were dealt into {folds} folds, stratified"
            " by event, and each was predicted after standardising and recalibrating in the other"
            " folds alone. The bootstrap resamples those predictions."
        )
