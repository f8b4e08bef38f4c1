"""What the methods say of the study's design: who counts, for how long, and what is missing."""

from collections.abc import Iterator, Mapping, Sequence

from bencox.errors import counted, joined
from bencox.model.fitted import Model
from bencox.report.saved_text import describe_use_of_patients
from bencox.settings.criteria_wording import eligible_in_words
from bencox.settings.labels import Labels
from bencox.settings.models import Score
from bencox.settings.resolved import Resolved


def describe_patients(resolved: Resolved, counts: Mapping[str, float]) -> Iterator[str]:
    settings = resolved.settings
    cohort = resolved.cohorts[settings.cohort]
    if criteria := eligible_in_words(cohort, resolved.labels):
        yield f"Patients were eligible if {joined(criteria)}."
    for name in resolved.studies:
        study, own = resolved.labels.study(name), resolved.cohorts[name]
        if criteria := eligible_in_words(own, resolved.labels):
            yield f"In {study}, patients were eligible if {joined(criteria)}."
        if (years := own.outcome.censor_years) and not cohort.outcome.censor_years:
            yield f"In {study}, follow-up was censored at {years:g} years."
    if incomplete := counts.get("patients_incomplete"):
        lacked = "a covariate or score" if settings.missing_covariates == "complete" else "a score"
        yield f"We left out {counted(incomplete, 'other patient')} for lacking {lacked}."
    if cohort.outcome.entry:
        yield (
            f"Entry was delayed: patients were at risk only after the time in the column"
            f" {cohort.outcome.entry}."
        )
    if years := cohort.outcome.censor_years:
        yield f"Follow-up was censored at {years:g} years."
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
    median, which = "set to the training median or commonest level", "Any missing ones"
    if not any(part.predictors.imputation for model in models for part in model.components):
        return f"Any missing ones were {median}."
    if share := settings.impute_above:
        which = (
            f"Missing ones were {median}, unless one of a model's covariates lacked over"
            f" {share:.0%} of its values. Then they"
        )
    return (
        f"{which} were imputed {settings.imputations} times within each training set by"
        " chained equations (scikit-learn's IterativeImputer; multinomial logistic regression for"
        " levels), from the other covariates, each cause's event indicator and Nelson–Aalen"
        " cumulative hazard, and the features' leading principal components. Posteriors were judged"
        " within each imputation and pooled by their draws, Cox fits were pooled by Rubin's rules,"
        " and penalised fits were averaged. Other patients' missing covariates were predicted from"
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
        yield (
            "Each patient's out-of-fold score, averaged over repeats, entered a Cox model with a"
            f" slope for each level of {treatment}, adjusted for it and for the model's"
            " covariates and strata; the slopes were compared by Wald's test. The variance of their"
            " common part was doubled."
        )
