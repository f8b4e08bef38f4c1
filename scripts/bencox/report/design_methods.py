"""What the methods say of the study's design: who counts, for how long, and what is missing."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from bencox.errors import counted, joined
from bencox.model.fitted import Model
from bencox.report.block_methods import describe_lacking_blocks
from bencox.report.cohort_tables import missing_counts
from bencox.report.saved_text import describe_use_of_patients
from bencox.report.study_text import describe_studies
from bencox.report.summary import event_in_report
from bencox.settings.cohorts import CohortSettings
from bencox.settings.criteria_wording import eligible_in_words
from bencox.settings.labels import Labels
from bencox.settings.models import Ben, Cox, Score, Signature
from bencox.settings.resolved import Resolved
from bencox.settings.wording import capitalised


def _source(cohort: CohortSettings) -> str:
    if portal := cohort.cbioportal:
        return f"cBioPortal's study {portal.study}" if portal.study else "a cBioPortal archive"
    if cohort.builtin:
        return "GEO's series GSE7390 (Desmedt et al. 2007), as scikit-survival ships it"
    files = [PurePath(own).name for own in (cohort.table, cohort.expression) if own]
    return " with ".join(files)


def describe_outcome(resolved: Resolved, counts: Mapping[str, float]) -> Iterator[str]:
    outcome, labels = resolved.cohort.outcome, resolved.labels
    event = event_in_report(resolved, resolved.settings.cohort)
    yield f"The event was {event}, which {counted(counts['events'], 'patient')} had."
    if causes := [own.removeprefix("events_of_") for own in counts if own.startswith("events_of_")]:
        yield f"Its competing causes were {joined([labels.cause(own, False) for own in causes])}."
    if origin := labels.about.get("origin"):
        yield f"Time was counted from {origin}."
    if outcome.entry:
        yield (
            f"Entry was delayed: patients were at risk only after the time in the column"
            f" {outcome.entry}."
        )
    if years := outcome.censor_years:
        yield f"Follow-up was censored at {years:g} years."
    for name in () if years else resolved.studies:
        if own := resolved.cohorts[name].outcome.censor_years:
            yield f"In {labels.study(name)}, follow-up was censored at {own:g} years."
    yield f"Risks were judged at {resolved.horizons().horizon_years:g} years."


def describe_missing(
    resolved: Resolved,
    counts: Mapping[str, float],
    characteristics: pd.DataFrame,
    models: Sequence[Model],
) -> Iterator[str]:
    """Who was left out for it, what else was missing, and what was done about that."""
    lacked = (
        "a covariate or score" if resolved.settings.missing_covariates == "complete" else "a score"
    )
    reasons = {
        "patients_without_expression": "expression data",
        "patients_missing_outcome": "a time or status",
        "patients_incomplete": lacked,
    }
    left_out = [
        f"{counted(counts[k], 'patient')} for lacking {own}"
        for k, own in reasons.items()
        if counts.get(k)
    ]
    yield (
        f"We left out {joined(left_out)}."
        if left_out
        else "Nobody was left out for lacking the outcome or expression."
    )
    if genes := counts.get("genes_missing_values"):
        yield f"We dropped {counted(genes, 'gene')} for missing values."
    if values := counts.get("values_imputed"):
        yield f"{counted(values, 'missing expression value')} counted as average."
    yield from describe_lacking_blocks(resolved, counts)
    fitted = [own for own in models if not own.origin and own.fit_settings.method.develops]
    if not any(item.terms for model in fitted for item in model.covariates):
        return
    each = [
        f"{resolved.labels.covariate(name, False)} for {counted(count, 'patient')}"
        for name, count in missing_counts(characteristics).items()
        if count
    ]
    if each:
        yield f"Among the covariates, we lacked {joined(each)}."
    if each or resolved.settings.missing_covariates == "complete":
        yield describe_missing_covariates(resolved, fitted)
    else:
        yield "No patient of this cohort lacked a covariate."


def describe_patients(resolved: Resolved, counts: Mapping[str, float]) -> Iterator[str]:
    settings, labels, cohort = resolved.settings, resolved.labels, resolved.cohort
    population = f": {own}" if (own := labels.about.get("population")) else ""
    yield (
        f"We analysed {counted(counts['patients'], 'patient')} of the cohort"
        f" “{labels.cohort(settings.cohort)}”{population}."
    )
    yield from describe_studies(resolved)
    sources = dict.fromkeys(
        _source(resolved.cohorts[own]) for own in resolved.studies or [settings.cohort]
    )
    yield f"The data were read from {joined(list(sources))}."
    for name in (entry.cohort for entry in settings.external):
        source = _source(resolved.cohorts[name])
        yield f"Those of {labels.cohort(name, False)} were read from {source}."
    if any(counts.get(f"samples_{own}") for own in ("extra_per_patient", "normal", "cultured")):
        yield (
            "Each patient had one sample: a primary tumour where there was one, and never normal"
            " tissue or a culture."
        )
    if criteria := eligible_in_words(cohort, labels):
        yield f"Patients were eligible if {joined(criteria)}."
    for name in resolved.studies:
        if criteria := eligible_in_words(resolved.cohorts[name], labels):
            yield f"In {labels.study(name)}, patients were eligible if {joined(criteria)}."
    if unlisted := counts["patients_not_in_split"]:
        yield f"We left out {counted(unlisted, 'other patient')}, whom the split file did not list."
    if resolved.all_saved:
        yield describe_use_of_patients(resolved, counts)
    elif counts.get("test"):
        how = "as listed in a file" if settings.split.file else "at random, stratified by event"
        yield (
            f"The patients were split into {counts['train']:,.0f} training and"
            f" {counts['test']:,.0f} test patients, {how}."
        )
    else:
        which = "Apart from the saved ones, the" if resolved.saved else "The"
        yield (
            f"{which} reported models were fitted to all these patients, and their performance was"
            " estimated by resampling."
        )


def describe_missing_covariates(resolved: Resolved, models: Sequence[Model]) -> str:
    settings = resolved.settings
    if settings.missing_covariates == "complete":
        return "Only patients who had every covariate were analysed."
    median, which = "set to the training median or commonest level", "Missing ones"
    if not any(part.predictors.imputation for model in models for part in model.components):
        return f"Missing ones were {median}."
    if share := settings.impute_above:
        which = (
            f"Missing ones were {median}, unless one of a model's covariates lacked over"
            f" {share:.0%} of its values. Then they"
        )
    ways = {
        Ben: "posteriors were judged within each imputation and pooled by their draws",
        Cox: "Cox fits were pooled by Rubin's rules",
    }
    methods = [own.fit_settings.method for own in models if own.covariates]
    kinds = [type(own) for own in methods if not isinstance(own, Signature)]
    pooled = list(dict.fromkeys(ways.get(own, "penalised fits were averaged") for own in kinds))
    return (
        f"{which} were imputed {settings.imputations} times within each training set by"
        " chained equations (scikit-learn's IterativeImputer; multinomial logistic regression for"
        " levels), from the other covariates, each cause's event indicator and Nelson–Aalen"
        f" cumulative hazard, and the features' leading principal components."
        f" {capitalised(joined(pooled))}."
        " Other patients' missing covariates were predicted from"
        " their remaining covariates alone, by regressions learned in the training set."
    )


def describe_score(name: str, score: Score, labels: Labels) -> str:
    cause, others = "", ""
    if score.cause:
        cause = f" for {labels.cause(score.cause, False)}"
        others = ", with a baseline hazard alone for the other causes"
    return (
        f"{labels.the_model(name, True)} is the existing score"
        f" {labels.column(score.column, False)}, which ranks patients as it is{cause}; a Cox model"
        f" of it alone, fitted in each training set, gives its risks{others}."
    )


def describe_ties(models: Sequence[Model], labels: Labels) -> str:
    parts = [(model.name, part) for model in models for part in model.fit_settings.components]
    efron = [(name, part) for name, part in parts if part.ties == "efron"]
    if not efron:
        return "Ties follow Breslow."
    if len(efron) == len(parts):
        return "Ties follow Efron."
    names = [
        labels.the_model(name)
        if all(own.ties == "efron" for of, own in parts if of == name)
        else f"{labels.the_model(name)} ({labels.cause(part.cause, False)})"
        for name, part in efron
    ]
    return f"Ties follow Efron in {joined(list(dict.fromkeys(names)))}, and Breslow otherwise."


def describe_further_analyses(resolved: Resolved) -> Iterator[str]:
    settings = resolved.settings
    if any(cohort.outcome.entry for cohort in resolved.cohorts.values()):
        yield (
            "With delayed entry, concordance compared each event with the patients then at risk,"
            " and the other metrics weighted patients by the inverse probability of being under"
            " observation, which assumes entry and censoring independent of outcome and predictors."
        )
    if subgroups := [resolved.labels.covariate(name, False) for name in settings.subgroups]:
        yield (
            f"The same was done within each level of {joined(subgroups)}, with the added variance"
            " in proportion to the level's share of the patients."
        )
    if settings.treatment:
        treatment = resolved.labels.covariate(settings.treatment, False)
        averaged = ", averaged over repeats," if settings.cross_validation.repeats > 1 else ""
        yield (
            f"Each patient's out-of-fold score{averaged} entered a Cox model with a"
            f" slope for each level of {treatment}, adjusted for it and for the model's"
            " covariates and strata; the slopes were compared by Wald's test. The variance of their"
            " common part was doubled."
        )
