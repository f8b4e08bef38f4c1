# Labels, and the settings of the flow diagram. A job that prints no label depends on none.

from bencox.settings.criteria_wording import ineligible_in_words


def printed_labels(*kinds):
    """A params function for the labels that a job prints, such as "models" and "causes"."""
    return of_analysis(lambda analysis, _: analysis.labels.model_dump(include=set(kinds) or None))


@of_analysis
def has_criteria(analysis, _):
    return bool(analysis.cohort.include)


@of_analysis
def labels_of_model(analysis, wildcards):
    return analysis.labels.of_model(wildcards.model, analysis.model_plan(wildcards.model).variables)


@of_analysis
def labels_of_dataset(analysis, wildcards):
    """Of the cohorts, a figure of predictions names only the external one that it shows."""
    labels, dataset = analysis.labels, wildcards.get("dataset")
    cohorts = {dataset: labels.cohort(dataset, start=False)} if dataset else {}
    return {"models": labels.models, "causes": labels.causes, "cohorts": cohorts}


@of_analysis
def cohort_names(analysis, _):
    return [analysis.settings.cohort, *analysis.external]


@of_analysis
def eligibility_criteria(analysis, _):
    return ineligible_in_words(analysis.cohort, analysis.labels)


@of_analysis
def resampling_to_draw(analysis, _):
    own = analysis.settings.cross_validation
    drawn = {"recalibration_folds": analysis.recalibration_folds}
    if "cross_validation" in analysis.schemes:
        drawn |= {"folds": own.folds, "repeats": own.repeats}
    if "leave_group_out" in analysis.schemes:
        drawn["group"] = own.group
    return drawn
